// Shapes and views, as the routines that work along one axis see them.
#pragma once

#include <cleat/codegen/copy.hpp>
#include <cleat/core/view.hpp>

#include <cstdint>
#include <optional>

namespace cleat::detail {

/// All that a routine's checks need to know of an operand, and all that they tell of its result.
struct ArraySpec {
  Shape shape;
  DType dtype;
};

inline ArraySpec spec_of(const View& view) { return {view.shape, view.dtype}; }

/// An axis, which may be counted from the end, or none for all the elements in row-major order.
using AxisOrFlat = std::optional<std::int64_t>;

/// A shape as `planes` matrices of `length` rows, along the axis, by `width` columns.
struct AxisSplit {
  size_t planes = 1, length = 1, width = 1;
};

inline AxisSplit split_at(const Shape& shape, AxisOrFlat given_axis, std::string_view operation) {
  if (!given_axis) return {1, element_count(shape), 1};
  const size_t axis = checked_axis(*given_axis, shape, operation);
  AxisSplit split;
  for (size_t k = 0; k < shape.rank(); ++k) {
    size_t& count = k < axis ? split.planes : k == axis ? split.length : split.width;
    count = saturating_multiply(count, static_cast<size_t>(shape[k]));
  }
  return split;
}

/// `shape` with one axis replaced by all those of `inserted`.
inline Shape with_axis_replaced(const Shape& shape, size_t axis, const Shape& inserted) {
  Shape result;
  for (size_t k = 0; k < axis; ++k) result.push_back(shape[k]);
  for (const std::int64_t extent : inserted) result.push_back(extent);
  for (size_t k = axis + 1; k < shape.rank(); ++k) result.push_back(shape[k]);
  return result;
}

/// `shape` with more axes before its axis `at`, which may be its rank.
inline Shape with_axes_inserted(const Shape& shape, size_t at, const Shape& inserted) {
  Shape result;
  for (size_t k = 0; k < shape.rank() + inserted.rank(); ++k)
    result.push_back(k < at ? shape[k] : k < at + inserted.rank() ? inserted[k - at] : shape[k - inserted.rank()]);
  return result;
}

/// The same view with one axis moved to the end.
inline View with_axis_last(const View& view, size_t axis) {
  Shape axes;
  for (size_t other = 0; other < view.rank(); ++other)
    if (other != axis) axes.push_back(to_index(other));
  axes.push_back(to_index(axis));
  return view.with(transposed(view, axes));
}

/// The elements in row-major order, contiguous and on one axis.
inline View flattened(const View& view) {
  const View dense = contiguous(view);
  return dense.with(row_major({dense.size()}, dense.offset));
}

/// The same bytes as another type of the same size.
inline View reinterpreted(View view, DType type) {
  view.dtype = type;
  return view;
}

/// For a kernel that only moves elements, so that types of one size share it.
inline View as_bytes(const View& view) { return reinterpreted(view, {Kind::opaque, 1, view.dtype.size}); }

/// The same elements, with any work on them going to a queue that must be of their context.
inline View on_queue(View view, const Queue& queue, std::string_view operation) {
  require_same_context(queue.context(), view.context(), operation);
  view.queue = queue;
  return view;
}

/// The narrower of `uint` and `ulong` that can count to `most`.
inline DType counter_type(size_t most) { return unsigned_type(most <= UINT32_MAX ? 4 : 8); }

}  // namespace cleat::detail
