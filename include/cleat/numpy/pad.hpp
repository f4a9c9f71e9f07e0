// Borders around an array.
#pragma once

#include <cleat/numpy/views.hpp>

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace cleat {

/// What fills a border, here of two on each side of `1 2 3`.
enum class PadMode {
  constant,     ///< `0 0 1 2 3 0 0`
  edge,         ///< `1 1 1 2 3 3 3`
  reflect,      ///< `3 2 1 2 3 2 1`
  symmetric,    ///< `2 1 1 2 3 3 2`
  wrap,         ///< `2 3 1 2 3 1 2`
  linear_ramp,  ///< From the edge to 0.
  maximum,      ///< This and the rest are statistics of the whole line.
  minimum,
  mean,
  median,
};

namespace detail {

/// One width, one pair of them before and after, or a pair for each axis.
struct Widths {
  using Pair = std::pair<std::int64_t, std::int64_t>;

  template <class Integer, if_integers<Integer> = 0>
  Widths(Integer width) : Widths(width, width) {}
  template <class Before, class After, if_integers<Before, After> = 0>
  Widths(Before before, After after) : pairs{{to_index(before), to_index(after)}} {}
  Widths(std::initializer_list<Pair> each) : pairs(each) {}
  Widths(std::vector<Pair> each) : pairs(std::move(each)) {}

  std::vector<Pair> pairs;
};

CLEAT_API Tensor padded(const Tensor& x, const Widths& widths, PadMode mode, const Scalar& value = scalar_of(0));

}  // namespace detail

/// With a border: `pad(x, 1)`, `pad(x, {1, 2})`, or with a pair for each axis `pad(x, {{0, 0}, {1, 2}})`.
template <class A, detail::if_array_or_tensor<A> = 0>
auto pad(const A& x, const detail::Widths& widths, PadMode mode = PadMode::constant) {
  return detail::result_like<A>(detail::padded(x, widths, mode));
}

/// With a border of `value`.
template <class A, class Number, detail::if_array_or_tensor<A> = 0,
          std::enable_if_t<detail::is_host_number<Number>, int> = 0>
auto pad(const A& x, const detail::Widths& widths, const Number& value) {
  return detail::result_like<A>(detail::padded(x, widths, PadMode::constant, detail::scalar_of(value)));
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/numpy/elementwise.hpp>
#include <cleat/numpy/statistics.hpp>

namespace cleat::detail {

/// Where each position of a padded line of `n` elements is read from.
inline Tensor source_positions(const Tensor& at, std::int64_t n, PadMode mode) {
  if (mode == PadMode::edge || n == 1) return clip(at, 0, n - 1);
  if (mode == PadMode::wrap) return mod(at, n);
  const std::int64_t period = mode == PadMode::reflect ? 2 * n - 2 : 2 * n;
  const Tensor phase = mod(at, period);
  return where(phase < n, phase, (mode == PadMode::reflect ? period : period - 1) - phase);
}

/// `width` slices along the last axis, the outermost first. Integers are rounded as NumPy rounds them.
inline Tensor border_of(const Tensor& lines, const Tensor& edge, std::int64_t width, PadMode mode) {
  const bool is_integer = is_whole(lines.dtype());
  const Tensor exact = is_integer ? cast(lines, widest_real(lines)) : lines;
  Tensor border;
  if (mode == PadMode::linear_ramp) {
    const DType type = computed_type(exact.dtype());
    border = cast(edge, type) * cast(counting(lines, width), real_type(type)) / std::max<std::int64_t>(width, 1);
    if (is_integer) border = floor(border);
  } else if (mode == PadMode::maximum || mode == PadMode::minimum) {
    border = mode == PadMode::maximum ? max(lines, -1, keepdims) : min(lines, -1, keepdims);
  } else {
    border = mode == PadMode::mean ? mean(exact, -1, keepdims) : median(exact, -1, keepdims);
    if (is_integer) {
      const Tensor nearest = floor(border + 0.5);
      border = cast(nearest, long_type) - (nearest - border == 0.5 && (cast(nearest, long_type) & 1) != 0);
    }
  }
  return broadcast_to(cast(border, lines.dtype()), with_axis_replaced(lines.shape(), lines.ndim() - 1, width));
}

CLEAT_API Tensor padded(const Tensor& x, const Widths& widths, PadMode mode, const Scalar& value) {
  const PadWidths each = widths.pairs.size() == 1 ? PadWidths(x.ndim(), widths.pairs[0]) : widths.pairs;
  const Shape shape = pad_spec({x.shape(), x.dtype()}, each).shape;
  if (mode == PadMode::constant) return as_tensor(pad_node(node_of(x), each, value));
  const bool copies =
      mode == PadMode::edge || mode == PadMode::reflect || mode == PadMode::symmetric || mode == PadMode::wrap;
  Tensor result = x;
  for (std::int64_t axis = 0; axis < to_index(x.ndim()); ++axis) {
    const auto [before, after] = each[static_cast<size_t>(axis)];
    if (before == 0 && after == 0) continue;
    if (x.shape()[axis] == 0)
      refuse({"pad of ", to_string(x.shape()), ": axis ", axis, " is empty, so only a constant can fill its border"});
    if (copies) {
      result = take(result, source_positions(counting(x, shape[axis]) - before, x.shape()[axis], mode), axis);
      continue;
    }
    const Tensor lines = moveaxis(result, axis, -1), first = border_of(lines, part_of(lines, -1, {0, 1}), before, mode),
                 last = flip(border_of(lines, part_of(lines, -1, {-1, {}}), after, mode), -1);
    result = concatenate({moveaxis(first, -1, axis), result, moveaxis(last, -1, axis)}, axis);
  }
  return result;
}

}  // namespace cleat::detail
#endif
