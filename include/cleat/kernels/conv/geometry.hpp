// The sizes of a convolution or of pooling, as plain values. Channels come last.
#pragma once

#include <cleat/base/arithmetic.hpp>
#include <cleat/core/shape.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

namespace cleat::detail {

/// Output `o` and tap `t` meet at input `o * stride + t * dilation - before`. Outside `[0, input)` there is no term.
struct WindowAxis {
  std::int64_t input = 1, output = 1, window = 1, stride = 1, dilation = 1, before = 0;
};

/// The three arrays are x (batch, inputs..., groups * channels), w (windows..., channels, groups * filters) and
/// y (batch, outputs..., groups * filters).
struct ConvGeometry {
  std::int64_t batch = 1, groups = 1, channels = 1, filters = 1;
  unsigned rank = 2;  // the last `rank` axes are used
  std::array<WindowAxis, 3> axes{};
};

/// Which of the three arrays is computed from the other two.
enum class ConvRole {
  forward,          // y from x and w
  input_gradient,   // x from y and w, which is also the transposed convolution
  weight_gradient,  // w from x and y
};

/// The shape of the array that a role computes.
inline Shape conv_shape(const ConvGeometry& g, ConvRole role) {
  const bool is_weights = role == ConvRole::weight_gradient, is_input = role == ConvRole::input_gradient;
  Shape shape;
  if (!is_weights) shape.push_back(g.batch);
  for (size_t i = 3 - g.rank; i < 3; ++i)
    shape.push_back(is_weights ? g.axes[i].window : is_input ? g.axes[i].input : g.axes[i].output);
  if (is_weights) shape.push_back(g.channels);
  shape.push_back(g.groups * (is_input ? g.channels : g.filters));
  return shape;
}

/// `count` times one of the sizes of each axis. It stops at the largest number.
inline std::int64_t times_axes(std::int64_t count, const ConvGeometry& g, std::int64_t WindowAxis::*size) {
  auto product = static_cast<size_t>(count);
  for (const WindowAxis& axis : g.axes) product = saturating_multiply(product, static_cast<size_t>(axis.*size));
  return static_cast<std::int64_t>(std::min<std::uint64_t>(product, INT64_MAX));
}

inline std::int64_t input_pixels(const ConvGeometry& g) { return times_axes(g.batch, g, &WindowAxis::input); }
inline std::int64_t output_pixels(const ConvGeometry& g) { return times_axes(g.batch, g, &WindowAxis::output); }
inline std::int64_t taps_of(const ConvGeometry& g) { return times_axes(1, g, &WindowAxis::window); }

/// Whether each output reads just the input at its own place, which makes it a plain matrix product.
inline bool is_pointwise(const ConvGeometry& g) {
  return std::all_of(g.axes.begin(), g.axes.end(), [](const WindowAxis& axis) {
    return axis.window == 1 && axis.stride == 1 && axis.before == 0 && axis.input == axis.output;
  });
}

/// Kernels count the rows, columns and matrices of the implicit products in 31 bits. Addresses have 64.
inline bool fits_kernels(const ConvGeometry& g) {
  std::int64_t layers = std::min<std::int64_t>(g.groups, INT32_MAX + std::int64_t{1});
  for (const WindowAxis& axis : g.axes)
    if (layers <= INT32_MAX) layers *= std::min({axis.stride, axis.input, INT32_MAX + std::int64_t{1}});
  return is_pointwise(g) ||
         std::max({input_pixels(g), output_pixels(g), layers,
                   times_axes(std::max(g.channels, g.filters), g, &WindowAxis::window)}) <= INT32_MAX;
}

}  // namespace cleat::detail
