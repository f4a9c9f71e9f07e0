// The layouts of NumPy's views that drop, add, move, reverse or overlap axes.
#pragma once

#include <cleat/core/axes.hpp>
#include <cleat/core/layout.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cleat::detail {

inline Layout sliced(Layout layout, size_t axis, const Slice& slice) {
  const Picked range = picked_by(slice, layout.shape[axis]);
  layout.offset += range.first * layout.strides[axis];
  layout.shape[axis] = range.count;
  layout.strides[axis] *= range.step;
  return layout;
}

inline Layout without_axes(const Layout& from, AxisSet axes) {
  Layout to{{}, {}, from.offset};
  for (size_t axis = 0; axis < from.rank(); ++axis)
    if (!has_axis(axes, axis)) to.add_axis(from.shape[axis], from.strides[axis]);
  return to;
}

/// In these, null stands for all the axes that qualify.
inline Layout squeezed(const Layout& from, const Shape* axes) {
  AxisSet dropped = axis_set(axes, from.shape, "squeeze");
  for (size_t axis = 0; axis < from.rank(); ++axis) {
    if (!has_axis(dropped, axis) || from.shape[axis] == 1) continue;
    if (axes != nullptr) refuse({"squeeze of ", to_string(from.shape), ": the extent of axis ", axis, " is not 1"});
    dropped &= ~(1U << axis);
  }
  return without_axes(from, dropped);
}

inline Layout flipped(Layout layout, const Shape* axes) {
  const AxisSet set = axis_set(axes, layout.shape, "flip");
  for (size_t axis = 0; axis < layout.rank(); ++axis)
    if (has_axis(set, axis)) layout = sliced(layout, axis, {{}, {}, -1});
  return layout;
}

inline Layout expanded(const Layout& from, const Shape& axes) {
  Shape longer = from.shape;
  for (size_t k = 0; k < axes.rank(); ++k) longer.push_back(1);
  const AxisSet added = axis_set(&axes, longer, "expand_dims");
  Layout to{{}, {}, from.offset};
  for (size_t axis = 0, old = 0; axis < longer.rank(); ++axis) {
    const bool is_new = has_axis(added, axis);
    to.add_axis(is_new ? 1 : from.shape[old], is_new ? 0 : from.strides[old]);
    old += is_new ? 0 : 1;
  }
  return to;
}

inline Layout moved(const Layout& from, const Shape& source, const Shape& destination) {
  if (source.rank() != destination.rank())
    refuse({"moveaxis: the axes ", to_string(source), " need as many places, and were given ", to_string(destination)});
  const AxisSet leaving = axis_set(&source, from.shape, "moveaxis"),
                taken = axis_set(&destination, from.shape, "moveaxis");
  Shape order = from.shape;
  for (size_t k = 0; k < source.rank(); ++k) order[destination[k]] = source[k];
  for (size_t axis = 0, old = 0; axis < from.rank(); ++axis) {
    if (has_axis(taken, axis)) continue;
    while (has_axis(leaving, old)) ++old;
    order[axis] = to_index(old++);
  }
  return transposed(from, order);
}

inline Layout diagonal_of(Layout from, std::int64_t offset, std::int64_t rows, std::int64_t cols) {
  const Shape axes{rows, cols};
  const AxisSet both = axis_set(&axes, from.shape, "diagonal");
  const std::int64_t skipped = magnitude(std::max(offset, -INT64_MAX));
  from = sliced(from, checked_axis(offset < 0 ? rows : cols, from.shape, "diagonal"), {skipped, {}});
  Layout to = without_axes(from, both);
  to.add_axis(std::min(from.shape[rows], from.shape[cols]), from.strides[rows] + from.strides[cols]);
  return to;
}

/// No axes stand for all, in order. One may be named twice.
inline Layout windowed(Layout layout, const Shape& window, const Shape& axes) {
  const Shape whole = layout.shape;
  if (window.rank() != (axes.empty() ? whole : axes).rank())
    refuse({"sliding_window_view of ", to_string(whole), ": the window ", to_string(window),
            " needs a size for each axis. To slide along some, name them."});
  for (size_t k = 0; k < window.rank(); ++k) {
    const size_t axis = axes.empty() ? k : checked_axis(axes[k], whole, "sliding_window_view");
    if (window[k] < 0 || window[k] > layout.shape[axis])
      refuse({"sliding_window_view of ", to_string(whole), ": the window ", to_string(window), " does not fit"});
    layout.shape[axis] -= window[k] - 1;
    layout.add_axis(window[k], layout.strides[axis]);
  }
  check_countable(layout.shape, "sliding_window_view");
  return layout;
}

/// The positions that cut an axis into equal parts.
inline std::vector<std::int64_t> equal_cuts(const Shape& shape, std::int64_t sections, std::int64_t axis) {
  constexpr std::int64_t most_parts = 1 << 22;
  if (sections > most_parts) refuse({"split gives at most ", most_parts, " parts, and was asked for ", sections});
  const std::int64_t extent = shape[checked_axis(axis, shape, "split")];
  if (sections < 1 || extent % sections != 0)
    refuse({"split of ", to_string(shape), ": axis ", axis, " does not divide into ", sections,
            " equal parts. Give a list of positions."});
  std::vector<std::int64_t> cuts;
  for (std::int64_t k = 1; k < sections; ++k) cuts.push_back(k * (extent / sections));
  return cuts;
}

}  // namespace cleat::detail
