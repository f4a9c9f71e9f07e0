// How a window slides over an array: what convolution and pooling share.
#pragma once

#include <cleat/base/error.hpp>
#include <cleat/core/shape.hpp>
#include <cleat/kernels/conv/geometry.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

namespace cleat {
namespace nn {

/// The border around an input: `Padding::valid`, `Padding::same`, or the widths before and after each axis, such as
/// `{{1, 1}, {0, 2}}`. One pair stands for every axis.
class Padding {
 public:
  enum Rule {
    valid,  ///< None.
    same,   ///< What gives `ceil(size / stride)` outputs. As in Keras, an odd cell goes at the end.
  };
  using Width = std::pair<std::int64_t, std::int64_t>;

  Padding(Rule rule = valid) : is_same_(rule == same) {}
  Padding(std::vector<Width> widths) : widths_(std::move(widths)) {}
  Padding(std::initializer_list<Width> widths) : widths_(widths) {}

  bool is_same() const { return is_same_; }
  /// Empty unless they were given.
  const std::vector<Width>& widths() const { return widths_; }

 private:
  bool is_same_ = false;
  std::vector<Width> widths_;
};

}  // namespace nn

namespace detail {

/// `strides` and `dilation` have a number for each axis, or one for all, or none, which means 1.
struct Sliding {
  Shape window, strides, dilation;
  nn::Padding padding;
};

/// The most cells along an axis, border included. Kernels count them in an int.
inline constexpr std::int64_t longest_window_axis = INT32_MAX;

/// The cells from a window's first tap to its last.
inline std::int64_t span_of(const WindowAxis& axis) { return (axis.window - 1) * axis.dilation + 1; }

/// The number for one of `rank` axes in a list such as the strides.
inline std::int64_t number_along(const Shape& numbers, size_t axis, size_t rank, std::int64_t least, const char* name,
                                 std::string_view operation) {
  if (numbers.empty()) return least;
  if (numbers.rank() != 1 && numbers.rank() != rank)
    refuse({operation, ": ", name, " ", to_string(numbers), " must have one number, or one for each of the ", rank,
            " axes"});
  const std::int64_t number = numbers[numbers.rank() == 1 ? 0 : axis];
  if (number < least || number > longest_window_axis)
    refuse({operation, ": each number in ", name, " ", to_string(numbers), " must be from ", least, " to ",
            longest_window_axis});
  return number;
}

/// One axis without its sizes, and its explicit border.
inline std::pair<WindowAxis, nn::Padding::Width> checked_axis_of(const Sliding& how, size_t axis,
                                                                 std::string_view operation) {
  const size_t rank = how.window.rank();
  WindowAxis own;
  own.window = number_along(how.window, axis, rank, 1, "the window", operation);
  own.stride = number_along(how.strides, axis, rank, 1, "strides", operation);
  own.dilation = number_along(how.dilation, axis, rank, 1, "dilation", operation);
  const std::vector<nn::Padding::Width>& widths = how.padding.widths();
  if (widths.size() > 1 && widths.size() != rank)
    refuse({operation, ": padding has ", widths.size(), " pairs, and must have one, or one for each of the ", rank,
            " axes"});
  const nn::Padding::Width width = widths.empty() ? nn::Padding::Width{} : widths[widths.size() == 1 ? 0 : axis];
  if (std::min(width.first, width.second) < 0 || std::max(width.first, width.second) > longest_window_axis)
    refuse({operation, ": the padding (", width.first, ", ", width.second, ") must be from 0 to ", longest_window_axis,
            ". Take a slice to crop."});
  return {own, width};
}

inline void check_window_rank(const Shape& sizes, const Shape& window, std::string_view operation) {
  if (window.rank() < 1 || window.rank() > 3 || sizes.rank() != window.rank())
    refuse({operation, ": a window of ", to_string(window), " cannot slide over sizes ", to_string(sizes),
            ". Both need the same one to three axes."});
}

inline void check_axis_length(std::int64_t cells, std::string_view operation) {
  if (cells > longest_window_axis)
    fail<Unsupported>({operation, ": an axis of ", cells, " cells with its padding is longer than the limit of ",
                       longest_window_axis, ". Work on smaller pieces."});
}

/// The axes for an input of these `sizes`, which leave out the batch and the channels. They come last in the result.
/// `operation` starts a refusal, so it should name the arrays' shapes.
inline std::array<WindowAxis, 3> window_axes(const Shape& sizes, const Sliding& how, std::string_view operation) {
  check_window_rank(sizes, how.window, operation);
  std::array<WindowAxis, 3> axes{};
  for (size_t i = 0; i < sizes.rank(); ++i) {
    auto [axis, width] = checked_axis_of(how, i, operation);
    check_axis_length(axis.input = sizes[i], operation);
    if (how.padding.is_same() && axis.input > 0) {
      const std::int64_t last_start = (axis.input - 1) / axis.stride * axis.stride;
      const std::int64_t border = std::max<std::int64_t>(0, last_start + span_of(axis) - axis.input);
      width = {border / 2, border - border / 2};
    }
    const std::int64_t cells = width.first + axis.input + width.second;
    check_axis_length(cells, operation);
    if (cells < span_of(axis) && axis.input > 0)
      refuse({operation, ": along axis ", i + 1, " the window spans ", span_of(axis), " cells, and the input has ",
              cells, " with its padding"});
    axis.before = width.first;
    axis.output = cells < span_of(axis) ? 0 : (cells - span_of(axis)) / axis.stride + 1;
    axes[3 - sizes.rank() + i] = axis;
  }
  return axes;
}

/// The axes whose outputs have these `sizes`, by Keras's rules for a transposed convolution. `extra` is its
/// `output_padding`, which may be empty.
inline std::array<WindowAxis, 3> transposed_window_axes(const Shape& sizes, const Sliding& how, const Shape& extra,
                                                        std::string_view operation) {
  check_window_rank(sizes, how.window, operation);
  std::array<WindowAxis, 3> axes{};
  for (size_t i = 0; i < sizes.rank(); ++i) {
    auto [axis, width] = checked_axis_of(how, i, operation);
    const std::int64_t span = span_of(axis),
                       more = number_along(extra, i, sizes.rank(), 0, "output_padding", operation);
    check_axis_length(std::max(axis.output = sizes[i], span), operation);
    if (more >= std::max(axis.stride, axis.dilation))
      refuse({operation, ": output_padding ", to_string(extra), " must be less than the stride or the dilation"});
    // A negative width adds cells that no window reaches.
    if (how.padding.is_same()) {
      const std::int64_t border = extra.empty() ? span - axis.stride : span / 2 * 2 - more;
      width.first = std::max<std::int64_t>(0, border) / 2;
      width.second = border - width.first;
    } else if (extra.empty() && how.padding.widths().empty()) {
      width.second = std::min<std::int64_t>(0, span - axis.stride);
    } else {
      width.second -= more;
    }
    const std::int64_t reached = (axis.output - 1) * axis.stride + span;
    check_axis_length(reached - std::min<std::int64_t>(0, width.second), operation);
    axis.before = width.first;
    axis.input = axis.output == 0 ? 0 : reached - width.first - width.second;
    if (axis.input < 0)
      refuse({operation, ": along axis ", i + 1, " the padding is more than the ", reached, " cells of the result"});
    axes[3 - sizes.rank() + i] = axis;
  }
  return axes;
}

}  // namespace detail
}  // namespace cleat
