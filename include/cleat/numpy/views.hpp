// Views that rearrange axes. Of an array they share its memory, and of an expression or a tensor they stay lazy.
#pragma once

#include <cleat/core/rearrange.hpp>
#include <cleat/numpy/result.hpp>

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace cleat {
namespace detail {

/// The view of `x` whose layout `change` makes of its own.
template <class A, class Change>
A viewed(const A& x, const Change& change) {
  if constexpr (is_array<A>) {
    return Inside::wrap<A>(view_of(x).with(change(view_of(x))));
  } else {
    return Inside::wrap<A>(view_node(node_of(x), change(row_major(x.shape())), front_of<A>));
  }
}

/// A slice along one axis.
template <class A>
A part_of(const A& x, std::int64_t axis, const Slice& slice) {
  return viewed(x, [&](const Layout& from) { return sliced(from, checked_axis(axis, from.shape, "a slice"), slice); });
}

}  // namespace detail

/// Without the given axes, whose extents must be 1, or without all such axes.
template <class A, detail::if_array_or_tensor<A> = 0>
A squeeze(const A& x, const Shape& axes) {
  return detail::viewed(x, [&](const detail::Layout& from) { return detail::squeezed(from, &axes); });
}
template <class A, detail::if_array_or_tensor<A> = 0>
A squeeze(const A& x) {
  return detail::viewed(x, [](const detail::Layout& from) { return detail::squeezed(from, nullptr); });
}

/// With axes of extent 1 at these places of the result.
template <class A, detail::if_array_or_tensor<A> = 0>
A expand_dims(const A& x, const Shape& axes) {
  return detail::viewed(x, [&](const detail::Layout& from) { return detail::expanded(from, axes); });
}

/// With some axes at new places, and the others in their order.
template <class A, detail::if_array_or_tensor<A> = 0>
A moveaxis(const A& x, const Shape& source, const Shape& destination) {
  return detail::viewed(x, [&](const detail::Layout& from) { return detail::moved(from, source, destination); });
}

/// Backwards along the given axes, or along all.
template <class A, detail::if_array_or_tensor<A> = 0>
A flip(const A& x, const Shape& axes) {
  return detail::viewed(x, [&](const detail::Layout& from) { return detail::flipped(from, &axes); });
}
template <class A, detail::if_array_or_tensor<A> = 0>
A flip(const A& x) {
  return detail::viewed(x, [](const detail::Layout& from) { return detail::flipped(from, nullptr); });
}

/// The diagonals of the matrices that two axes span, as the last axis. A positive offset is above the main one.
template <class A, detail::if_array_or_tensor<A> = 0>
A diagonal(const A& x, std::int64_t offset = 0, detail::Axis axis1 = 0, detail::Axis axis2 = 1) {
  return detail::viewed(
      x, [&](const detail::Layout& from) { return detail::diagonal_of(from, offset, axis1.number, axis2.number); });
}

/// The parts between the given positions along an axis.
template <class A, class Integer = std::int64_t, detail::if_array_or_tensor<A> = 0>
std::vector<A> split(const A& x, const std::vector<Integer>& positions, detail::Axis axis = 0) {
  detail::checked_axis(axis.number, x.shape(), "split");
  std::vector<A> parts;
  parts.reserve(positions.size() + 1);
  detail::Bound start;
  for (const Integer stop : positions) parts.push_back(detail::part_of(x, axis.number, {start, stop})), start = stop;
  parts.push_back(detail::part_of(x, axis.number, {start, {}}));
  return parts;
}

/// So many parts of equal length.
template <class A, class Integer, detail::if_array_or_tensor<A> = 0, detail::if_integers<Integer> = 0>
std::vector<A> split(const A& x, Integer sections, detail::Axis axis = 0) {
  return cleat::split(x, detail::equal_cuts(x.shape(), detail::to_index(sections), axis.number), axis);
}

/// Every window along the given axes, or along all. The windows' own axes come last. They overlap, so of an array this
/// is an `Expr`, which cannot be written.
template <class A, detail::if_array_or_tensor<A> = 0>
auto sliding_window_view(const A& x, const Shape& window, const Shape& axes = {}) {
  return detail::viewed(broadcast_to(x, x.shape()),
                        [&](const detail::Layout& from) { return detail::windowed(from, window, axes); });
}

}  // namespace cleat
