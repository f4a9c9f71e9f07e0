// Pooling on one to three axes. Channels come last.
#pragma once

#include <cleat/nn/operands.hpp>
#include <cleat/nn/window.hpp>

namespace cleat::nn {

struct PoolOptions {
  Shape strides{};  ///< One for each axis, or one for all. The window if empty.
  Padding padding = Padding::valid;
};

/// The greatest or the mean of each window of `x`, which is (batch, sizes..., C). `window` has a number for each size,
/// or one for all. Padding counts for neither.
CLEAT_API Tensor max_pool(const Tensor& x, const Shape& window, const PoolOptions& options = {});
CLEAT_API Tensor avg_pool(const Tensor& x, const Shape& window, const PoolOptions& options = {});

template <class X, detail::if_arrays<X> = 0>
auto max_pool(const X& x, const Shape& window, const PoolOptions& options = {}) {
  return detail::array_from<X>(max_pool(Tensor(x), window, options));
}

template <class X, detail::if_arrays<X> = 0>
auto avg_pool(const X& x, const Shape& window, const PoolOptions& options = {}) {
  return detail::array_from<X>(avg_pool(Tensor(x), window, options));
}

}  // namespace cleat::nn

#if CLEAT_DEFINES_API
#include <cleat/graph/contraction/windows.hpp>

namespace cleat {
namespace detail {

inline ConvGeometry pool_geometry(const char* name, const Node& x, const Shape& window,
                                  const nn::PoolOptions& options) {
  const std::string call = cat({name, " of ", to_string(x.shape), " by ", to_string(window)});
  require_real_floats(x.type, name);
  if (x.shape.rank() < 3 || x.shape.rank() > 5 || window.empty())
    refuse({call, ": the input must be (batch, sizes..., channels), with one to three sizes, and a window over those"});
  Shape sizes;
  Sliding how{{}, options.strides.empty() ? window : options.strides, {}, options.padding};
  for (size_t axis = 1; axis + 1 < x.shape.rank(); ++axis) sizes.push_back(x.shape[axis]);
  for (size_t k = 0; k < sizes.rank(); ++k)
    how.window.push_back(number_along(window, k, sizes.rank(), 1, "the window", call));
  const ConvGeometry g{
      x.shape[0], x.shape[-1], 1, 1, static_cast<unsigned>(sizes.rank()), window_axes(sizes, how, call)};
  for (const WindowAxis& axis : g.axes)
    if (axis.output > 0 && (axis.before >= axis.window || (axis.output - 1) * axis.stride - axis.before >= axis.input))
      refuse({call, ": a window would hold nothing but padding"});
  return g;
}

}  // namespace detail

CLEAT_API Tensor nn::max_pool(const Tensor& x, const Shape& window, const PoolOptions& options) {
  const detail::NodePtr node = detail::node_of(x);
  return detail::as_tensor(detail::tile::window_node(detail::pool_geometry("max_pool", *node, window, options),
                                                     detail::ConvRole::forward, detail::reducers::max, {node},
                                                     node->type, node->queue));
}

CLEAT_API Tensor nn::avg_pool(const Tensor& x, const Shape& window, const PoolOptions& options) {
  using namespace detail;
  const NodePtr node = node_of(x);
  ConvGeometry g = pool_geometry("avg_pool", *node, window, options);
  const auto sum_of = [&](std::vector<NodePtr> operands) {
    return as_tensor(detail::tile::window_node(g, ConvRole::forward, reducers::sum, std::move(operands),
                                               computed_type(node->type), node->queue));
  };
  const Tensor sums = sum_of({node});
  double taps = 1;
  bool has_border = false;
  for (const WindowAxis& axis : g.axes) {
    taps *= static_cast<double>(axis.window);
    has_border |= axis.before > 0 || (axis.output - 1) * axis.stride + axis.window > axis.input;
  }
  g.batch = g.groups = 1;
  return cast(has_border ? sums / sum_of({}) : sums / taps, node->type);
}

}  // namespace cleat
#endif
