// Merging the axes along which layouts run on, and taking one layout of another's elements.
#pragma once

#include <cleat/core/layout.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace cleat::detail {

/// Runs of axes that are each walked as one, the innermost first.
struct MergedAxes {
  Shape extents;
  Shape axes;  // the innermost of each run, whose stride is the run's
};

/// The axes of a shape of this rank, the last first.
inline Shape axes_inside_out(size_t rank) {
  Shape axes;
  for (size_t axis = rank; axis-- > 0;) axes.push_back(to_index(axis));
  return axes;
}

/// Joins each axis of `order`, which starts with the innermost, to the run before it if a step along it goes on where
/// that run ends in all the layouts. They broadcast to `shape`. Axes of extent 1 are left out.
inline MergedAxes merge_axes(const Shape& shape, const Shape& order, const Layout* const* layouts, size_t count) {
  MergedAxes merged;
  for (const std::int64_t axis : order) {
    if (shape[axis] == 1) continue;
    bool runs_on = !merged.axes.empty();
    for (size_t k = 0; k < count && runs_on; ++k) {
      const auto stride = [&](std::int64_t at) {
        return broadcast_stride(*layouts[k], shape.rank(), static_cast<size_t>(at));
      };
      runs_on = stride(axis) == stride(merged.axes.back()) * merged.extents.back();
    }
    if (runs_on) {
      merged.extents[-1] *= shape[axis];
    } else {
      merged.extents.push_back(shape[axis]);
      merged.axes.push_back(axis);
    }
  }
  return merged;
}

inline MergedAxes merge_axes(const Layout& layout, const Shape& order) {
  const Layout* const only = &layout;
  return merge_axes(layout.shape, order, &only, 1);
}

/// The same elements in the same order, on as few axes as can be.
inline Layout with_merged_axes(const Layout& from) {
  const MergedAxes merged = merge_axes(from, axes_inside_out(from.rank()));
  Layout to;
  to.offset = from.offset;
  for (size_t run = merged.axes.rank(); run-- > 0;) to.add_axis(merged.extents[run], from.strides[merged.axes[run]]);
  return to;
}

/// With a stride of 0 on each axis of extent 1, so that equal layouts have equal members.
inline Layout canonical(Layout layout) {
  for (size_t axis = 0; axis < layout.rank(); ++axis)
    if (layout.shape[axis] == 1) layout.strides[axis] = 0;
  return layout;
}

inline bool operator==(const Layout& a, const Layout& b) {
  return a.offset == b.offset && a.strides == b.strides && a.shape == b.shape;
}

/// Whether it has the first elements of its memory, in order.
inline bool is_identity(const Layout& layout) { return layout.offset == 0 && layout.is_contiguous(); }

/// `outer` picks among the elements of `inner`, which it counts in row-major order. Gives where those lie, canonical,
/// if strides can say so: no step may carry from one of `inner`'s merged axes into the next.
inline std::optional<Layout> compose(const Layout& outer, const Layout& inner) {
  if (outer.size() == 0) return row_major(outer.shape);
  const Layout runs = with_merged_axes(inner);
  const auto digits_of = [&runs](std::int64_t index) {
    Shape digits = runs.shape;
    for (size_t run = runs.rank(); run-- > 1; index /= runs.shape[run]) digits[run] = index % runs.shape[run];
    if (runs.rank() > 0) digits[0] = index;
    return digits;
  };
  const Shape first = digits_of(outer.offset);
  Shape lowest = first, highest = first;
  Layout result{outer.shape, outer.shape, runs.offset};
  for (size_t run = 0; run < runs.rank(); ++run) result.offset += first[run] * runs.strides[run];
  for (size_t axis = 0; axis < outer.rank(); ++axis) {
    result.strides[axis] = 0;
    const std::int64_t steps = outer.shape[axis] - 1;
    if (steps == 0 || outer.strides[axis] == 0) continue;
    const Shape second = digits_of(outer.offset + outer.strides[axis]);
    for (size_t run = 0; run < runs.rank(); ++run) {
      const std::int64_t step = second[run] - first[run];
      if (step == 0) continue;
      if (magnitude(step) > (runs.shape[run] - 1) / steps) return std::nullopt;
      (step < 0 ? lowest : highest)[run] += step * steps;
      if (lowest[run] < 0 || highest[run] >= runs.shape[run]) return std::nullopt;
      result.strides[axis] += step * runs.strides[run];
    }
  }
  return result;
}

/// A set of axes, as a bit for each.
using AxisSet = unsigned;

inline bool has_axis(AxisSet axes, size_t axis) { return (axes >> axis & 1U) != 0; }

/// Null stands for all.
inline AxisSet axis_set(const Shape* axes, const Shape& shape, std::string_view operation) {
  if (axes == nullptr) return (1U << shape.rank()) - 1;
  AxisSet set = 0;
  for (const std::int64_t axis : *axes) {
    const unsigned bit = 1U << checked_axis(axis, shape, operation);
    if ((set & bit) != 0) refuse({operation, ": the axes ", to_string(*axes), " name one axis twice"});
    set |= bit;
  }
  return set;
}

/// The shape with extent 1 along the axes.
inline Shape collapsed(Shape shape, AxisSet axes) {
  for (size_t axis = 0; axis < shape.rank(); ++axis)
    if (has_axis(axes, axis)) shape[axis] = 1;
  return shape;
}

/// The product of the extents along the axes.
inline size_t count_along(const Shape& shape, AxisSet axes) { return element_count(collapsed(shape, ~axes)); }

/// The axes along which a layout repeats its elements.
inline AxisSet repeating_axes(const Layout& layout) {
  AxisSet axes = 0;
  for (size_t axis = 0; axis < layout.rank(); ++axis)
    if (layout.shape[axis] > 1 && layout.strides[axis] == 0) axes |= 1U << axis;
  return axes;
}

}  // namespace cleat::detail
