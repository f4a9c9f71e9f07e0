// The sizes of a convolution or of pooling, as plain values. Channels come last.
#pragma once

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

}  // namespace cleat::detail
