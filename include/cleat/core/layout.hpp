// Where the elements of a view lie, and the views that can be taken of it. No device is involved.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/base/span.hpp>
#include <cleat/core/shape.hpp>
#include <cleat/core/slice.hpp>

#include <cstdint>

namespace cleat::detail {

/// Element `(i, j, ...)` is at `offset + i * strides[0] + j * strides[1] + ...`, counted in elements.
/// A stride may be negative, or 0 on a broadcast axis. That of an axis of extent 1 means nothing.
struct Layout {
  Shape shape, strides;
  std::int64_t offset = 0;

  size_t rank() const { return shape.rank(); }
  size_t size() const { return element_count(shape); }
  void add_axis(std::int64_t extent, std::int64_t stride) {
    shape.push_back(extent);
    strides.push_back(stride);
  }

  /// Whether the elements lie in row-major order with no gaps.
  bool is_contiguous() const {
    std::uint64_t expected = 1;
    for (size_t axis = rank(); axis-- > 0; expected *= static_cast<std::uint64_t>(shape[axis]))
      if (shape[axis] != 1 && static_cast<std::uint64_t>(strides[axis]) != expected) return size() == 0;
    return true;
  }
};

inline std::int64_t magnitude(std::int64_t x) { return x < 0 ? -x : x; }

inline Layout row_major(const Shape& shape, std::int64_t offset = 0) {
  Layout layout{shape, shape, offset};
  std::uint64_t stride = 1;
  for (size_t axis = shape.rank(); axis-- > 0; stride *= static_cast<std::uint64_t>(shape[axis]))
    layout.strides[axis] = static_cast<std::int64_t>(stride);
  return layout;
}

/// NumPy's basic indexing.
inline Layout indexed(const Layout& from, Span<Index> indices) {
  size_t named = 0, ellipses = 0;
  for (const Index& index : indices) {
    if (index.form == Index::Form::position || index.form == Index::Form::slice) ++named;
    if (index.form == Index::Form::rest) ++ellipses;
  }
  if (named > from.rank()) refuse({named, " indices are too many for the shape ", to_string(from.shape)});
  if (ellipses > 1) refuse({"an index may hold only one ellipsis"});

  Layout to;
  to.offset = from.offset;
  size_t axis = 0;
  const auto keep_axes = [&](size_t count) {
    for (; count > 0; --count, ++axis) to.add_axis(from.shape[axis], from.strides[axis]);
  };
  for (const Index& index : indices) {
    if (index.form == Index::Form::new_axis) {
      to.add_axis(1, 0);
    } else if (index.form == Index::Form::rest) {
      keep_axes(from.rank() - named);
    } else if (index.form == Index::Form::slice) {
      const Picked range = picked_by(index, from.shape[axis]);
      to.offset += range.first * from.strides[axis];
      to.add_axis(range.count, range.step * from.strides[axis++]);
    } else {
      const std::int64_t position = index.start.value, extent = from.shape[axis];
      if (position < -extent || position >= extent)
        refuse({"index ", position, " is out of range for axis ", axis, " of the shape ", to_string(from.shape)});
      to.offset += (position < 0 ? position + extent : position) * from.strides[axis++];
    }
  }
  keep_axes(from.rank() - axis);
  return to;
}

/// With the axes in reverse order.
inline Layout transposed(const Layout& from) {
  Layout to;
  to.offset = from.offset;
  for (size_t axis = from.rank(); axis-- > 0;) to.add_axis(from.shape[axis], from.strides[axis]);
  return to;
}

/// Axis `i` of the result is axis `axes[i]` of `from`.
inline Layout transposed(const Layout& from, const Shape& axes) {
  Layout to;
  to.offset = from.offset;
  unsigned seen = 0;
  for (const std::int64_t given : axes) {
    const size_t axis = checked_axis(given, from.shape, "transpose");
    seen |= 1U << axis;
    to.add_axis(from.shape[axis], from.strides[axis]);
  }
  if (axes.rank() != from.rank() || seen + 1 != 1U << from.rank())
    refuse({"transpose of ", to_string(from.shape), ": the axes ", to_string(axes), " must name each axis once"});
  return to;
}

/// `wanted` with its -1, if any, worked out. It must have as many elements as `from`.
inline Shape resolved_shape(const Shape& from, const Shape& wanted) {
  Shape result = wanted;
  size_t unknown = Shape::max_rank;
  for (size_t axis = 0; axis < result.rank(); ++axis) {
    if (result[axis] >= 0) continue;
    if (result[axis] != -1 || unknown != Shape::max_rank)
      refuse({"reshape to ", to_string(wanted), ": only one extent may be negative, and it must be -1"});
    unknown = axis;
    result[axis] = 1;
  }
  const size_t count = element_count(from), known = element_count(result);
  if (unknown != Shape::max_rank && known != 0) result[unknown] = to_index(count / known);
  if (element_count(result) != count || (unknown != Shape::max_rank && known == 0))
    refuse({"reshape of ", to_string(from), " to ", to_string(wanted), ": ", count, " elements do not fit that shape"});
  check_countable(result, "reshape");
  return result;
}

/// Whether strides exist that give the same elements, in row-major order, the resolved `shape`. If so, sets `to`.
inline bool try_reshape(const Layout& from, const Shape& shape, Layout& to) {
  to = row_major(shape, from.offset);
  if (from.size() <= 1) return true;
  // From the last axis back, new axes are cut from a run of evenly spaced elements, which may span old axes.
  size_t old_axis = from.rank();
  std::int64_t run = 1, stride = 1;
  for (size_t axis = shape.rank(); axis-- > 0;) {
    while (run % shape[axis] != 0) {
      if (from.shape[--old_axis] == 1) continue;
      if (run == 1) stride = from.strides[old_axis];
      if (from.strides[old_axis] != run * stride) return false;
      run *= from.shape[old_axis];
    }
    to.strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return true;
}

inline Layout reshaped(const Layout& from, const Shape& shape) {
  Layout to;
  if (!try_reshape(from, resolved_shape(from.shape, shape), to))
    refuse({"reshape of ", to_string(from.shape), " with strides ", to_string(from.strides), " to ", to_string(shape),
            ": no view has that shape. Use copy().reshape(...)."});
  return to;
}

/// The same bytes as elements of another type. If that has another size, the last axis grows or shrinks.
inline Layout retyped(Layout layout, DType from, DType to) {
  const auto require = [&](bool holds, const char* reason) {
    if (!holds)
      refuse({"a view of ", to_string(layout.shape), " of ", describe(from), " as ", describe(to), ": ", reason});
  };
  require(to != bool_type || from == to, "a bool may hold only 0 or 1. Use cast.");
  if (from.size == to.size) return layout;
  require(layout.rank() > 0 && (layout.shape[-1] <= 1 || layout.strides[-1] == 1 || layout.size() == 0),
          "it needs a last axis that is contiguous. Use copy() or reshape.");
  const auto converted = [&](std::int64_t count) {
    require(count * from.size % to.size == 0, "its rows do not start and end on whole elements");
    return count * from.size / to.size;
  };
  Layout result{layout.shape, layout.strides, layout.size() == 0 ? 0 : converted(layout.offset)};
  result.shape[-1] = converted(layout.shape[-1]), result.strides[-1] = 1;
  for (size_t axis = 0; axis + 1 < layout.rank(); ++axis)
    result.strides[axis] = layout.shape[axis] <= 1 ? 0 : converted(layout.strides[axis]);
  return result;
}

inline bool broadcasts_to(const Shape& from, const Shape& to) {
  if (from.rank() > to.rank()) return false;
  for (size_t axis = 0; axis < from.rank(); ++axis)
    if (from[axis] != 1 && from[axis] != to[axis + to.rank() - from.rank()]) return false;
  return true;
}

/// The stride of `from` along an axis of a shape of `rank` axes to which it broadcasts.
inline std::int64_t broadcast_stride(const Layout& from, size_t rank, size_t axis) {
  if (axis + from.rank() < rank) return 0;
  axis -= rank - from.rank();
  return from.shape[axis] == 1 ? 0 : from.strides[axis];
}

inline Layout broadcast(const Layout& from, const Shape& shape, std::string_view operation) {
  if (!broadcasts_to(from.shape, shape))
    refuse({operation, ": the shape ", to_string(from.shape), " does not broadcast to ", to_string(shape)});
  check_countable(shape, operation);
  Layout to{shape, shape, from.offset};
  for (size_t axis = 0; axis < shape.rank(); ++axis) to.strides[axis] = broadcast_stride(from, shape.rank(), axis);
  return to;
}

/// Whether `source`, broadcast to the shape of `target`, has the same element at every position.
inline bool same_elements(const Layout& target, const Layout& source) {
  if (target.offset != source.offset || !broadcasts_to(source.shape, target.shape)) return false;
  for (size_t axis = 0; axis < target.rank(); ++axis)
    if (target.shape[axis] != 1 && target.strides[axis] != broadcast_stride(source, target.rank(), axis)) return false;
  return true;
}

/// The positions of the lowest and the highest element of a layout that is not empty.
struct Reach {
  std::int64_t lowest, highest;
};

inline Reach reach_of(const Layout& layout) {
  Reach reach{layout.offset, layout.offset};
  for (size_t axis = 0; axis < layout.rank(); ++axis)
    (layout.strides[axis] < 0 ? reach.lowest : reach.highest) += (layout.shape[axis] - 1) * layout.strides[axis];
  return reach;
}

/// The positions of a layout's elements modulo `period`: at most `length` of them, from `first` on.
struct Footprint {
  std::int64_t first, length;
};

inline Footprint footprint_of(const Layout& layout, std::int64_t period) {
  Reach reach{layout.offset, layout.offset};
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    const std::int64_t stride = layout.strides[axis];
    if (stride % period != 0) (stride < 0 ? reach.lowest : reach.highest) += (layout.shape[axis] - 1) * stride;
  }
  return {reach.lowest % period, reach.highest - reach.lowest + 1};
}

/// False only if no element is in both. It tells apart ranges, blocks of columns, and interleaved views.
inline bool may_overlap(const Layout& a, const Layout& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const Reach of_a = reach_of(a), of_b = reach_of(b);
  if (of_a.highest < of_b.lowest || of_b.highest < of_a.lowest) return false;
  for (const std::int64_t stride : a.strides) {
    const std::int64_t period = magnitude(stride);
    if (period < 2) continue;
    const Footprint p = footprint_of(a, period), q = footprint_of(b, period);
    const std::int64_t gap = (q.first - p.first + period) % period;
    if (gap >= p.length && gap + q.length <= period) return false;
  }
  return true;
}

}  // namespace cleat::detail
