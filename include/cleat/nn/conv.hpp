// Convolution on one to three axes, and its transpose. Channels come last.
#pragma once

#include <cleat/kernels/gemm/options.hpp>
#include <cleat/nn/operands.hpp>
#include <cleat/nn/window.hpp>

#include <cstdint>

namespace cleat {
namespace nn {

/// `strides`, `dilation` and `output_padding` have a number for each axis, or one for all.
struct ConvOptions {
  Shape strides{};   ///< 1 if empty.
  Shape dilation{};  ///< The distance between taps; 1 if empty.
  Padding padding = Padding::valid;
  /// The channels and the filters are each cut into this many parts, and a filter reads only its own part.
  std::int64_t groups = 1;
  /// Cells that `conv_transpose` adds at the end of each axis. If empty, `padding` decides the size, as in Keras.
  Shape output_padding{};
  /// These are as in `GemmOptions`, and hold for the gradients too.
  GemmKernel kernel = GemmKernel::automatic;
  bool allow_tf32 = false;
};

/// The cross-correlation of `x`, which is (batch, sizes..., C), with `w`, which is (window..., C / groups, F).
/// The result is (batch, outputs..., F).
CLEAT_API Tensor conv(const Tensor& x, const Tensor& w, const ConvOptions& options = {});

/// The gradient of `conv` by its input. `x` is (batch, sizes..., C), and `w` is (window..., F / groups, C), as in
/// Keras. The result is (batch, outputs..., F).
CLEAT_API Tensor conv_transpose(const Tensor& x, const Tensor& w, const ConvOptions& options = {});

template <class X, class W, detail::if_arrays<X, W> = 0>
auto conv(const X& x, const W& w, const ConvOptions& options = {}) {
  return detail::array_from<X, W>(conv(Tensor(x), Tensor(w), options));
}

template <class X, class W, detail::if_arrays<X, W> = 0>
auto conv_transpose(const X& x, const W& w, const ConvOptions& options = {}) {
  return detail::array_from<X, W>(conv_transpose(Tensor(x), Tensor(w), options));
}

}  // namespace nn
}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/contraction/windows.hpp>
#include <cleat/graph/primitives/convolution.hpp>

namespace cleat {
namespace detail {

/// `role` is forward, or the gradient of the input for the transposed convolution.
inline ConvGeometry conv_geometry(const Shape& x, const Shape& w, const nn::ConvOptions& options, ConvRole role) {
  const bool is_transposed = role == ConvRole::input_gradient;
  const std::string call =
      cat({is_transposed ? "conv_transpose of " : "conv of ", to_string(x), " and ", to_string(w)});
  if (x.rank() < 3 || x.rank() > 5 || w.rank() != x.rank())
    refuse({call, ": the input must be (batch, sizes..., channels), with one to three sizes, and the weights must ",
            "have as many axes"});
  const std::int64_t groups = options.groups;
  if (groups < 1 || w[-1] % groups != 0)
    refuse({call, ": groups is ", groups, ", and must be a positive divisor of the weights' last size, ", w[-1]});
  if (is_transposed ? x[-1] != w[-1] : x[-1] % groups != 0 || x[-1] / groups != w[-2])
    refuse({call, ": the input has ", x[-1], " channels, and the weights take ", w[is_transposed ? -1 : -2],
            is_transposed || groups == 1 ? "" : cat({" in each of ", groups, " groups"})});
  if (!is_transposed && !options.output_padding.empty())
    refuse({call, ": output_padding is only for conv_transpose. Use padding."});

  Shape sizes;
  Sliding how{{}, options.strides, options.dilation, options.padding};
  for (size_t axis = 0; axis + 2 < x.rank(); ++axis) sizes.push_back(x[axis + 1]), how.window.push_back(w[axis]);
  return {
      x[0],
      groups,
      w[-2],
      w[-1] / groups,
      static_cast<unsigned>(sizes.rank()),
      is_transposed ? transposed_window_axes(sizes, how, options.output_padding, call) : window_axes(sizes, how, call)};
}

inline Tensor conv_tensor(const Tensor& x, const Tensor& w, const nn::ConvOptions& options, ConvRole role) {
  const ConvGeometry g = conv_geometry(x.shape(), w.shape(), options, role);
  const NodePtr node = convolution_node(g, role, node_of(x), node_of(w), {options.kernel, options.allow_tf32});
  const bool is_depthwise = g.channels == 1 && g.groups > 1 && options.kernel == GemmKernel::automatic;
  return as_tensor(is_depthwise ? tile::window_node(g, role, reducers::sum, node->operands, node->type, node->queue)
                                : node);
}

}  // namespace detail

namespace nn {

CLEAT_API Tensor conv(const Tensor& x, const Tensor& w, const ConvOptions& options) {
  return detail::conv_tensor(x, w, options, detail::ConvRole::forward);
}

CLEAT_API Tensor conv_transpose(const Tensor& x, const Tensor& w, const ConvOptions& options) {
  return detail::conv_tensor(x, w, options, detail::ConvRole::input_gradient);
}

}  // namespace nn
}  // namespace cleat
#endif
