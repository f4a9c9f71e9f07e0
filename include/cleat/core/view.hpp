// An array without its C++ type: what every routine under the templates works on.
#pragma once

#include <cleat/core/layout.hpp>
#include <cleat/device/fp64.hpp>
#include <cleat/runtime/memory/storage.hpp>
#include <cleat/runtime/queue.hpp>

#include <algorithm>

namespace cleat::detail {

struct View : Layout {
  Queue queue;
  Storage storage;
  DType dtype;

  /// Other elements of the same memory.
  View with(const Layout& layout) const { return {layout, queue, storage, dtype}; }
  const Context& context() const { return queue.context(); }
  /// These two describe a contiguous view as a range of its storage.
  size_t byte_offset() const { return size() == 0 ? 0 : static_cast<size_t>(offset) * dtype.size; }
  size_t bytes() const { return size() * dtype.size; }
};

inline void check_new_view(const Queue& queue, DType dtype, const Shape& shape) {
  require_type(queue.device(), dtype, "Array");
  check_extents(shape);
  if (element_count(shape) == 0) check_countable(shape, "Array");
}

/// A new contiguous array with any contents, from the pool.
inline View allocate_view(const Queue& queue, DType dtype, const Shape& shape) {
  check_new_view(queue, dtype, shape);
  const size_t bytes = saturating_multiply(element_count(shape), dtype.size);
  return {row_major(shape), queue, allocate(queue.context(), bytes), dtype};
}

/// A contiguous array at the start of a buffer.
inline View view_over(const Queue& queue, const Storage& storage, DType dtype, const Shape& shape) {
  require_same_context(queue.context(), storage.context(), "Array");
  check_new_view(queue, dtype, shape);
  if (element_count(shape) > storage.bytes() / dtype.size)
    refuse({"an Array of shape ", to_string(shape), " needs ", element_count(shape), " elements, and the buffer has ",
            storage.bytes() / dtype.size});
  return {row_major(shape), queue, storage, dtype};
}

/// The bytes that a view may touch: a range, and within it the same part of each step along its widest stride.
inline Region region_of(const View& view) {
  if (view.is_contiguous()) return {view.byte_offset(), view.byte_offset() + view.bytes()};
  std::int64_t period = 0;
  for (size_t axis = 0; axis < view.rank(); ++axis)
    if (view.shape[axis] > 1) period = std::max(period, magnitude(view.strides[axis]));
  const Reach reach = reach_of(view);
  const auto bytes = [&view](std::int64_t elements) { return static_cast<size_t>(elements) * view.dtype.size; };
  return {bytes(reach.lowest), bytes(reach.highest + 1), bytes(period),
          period == 0 ? 0 : bytes(footprint_of(view, period).length)};
}

inline void require_same_context(const View& a, const View& b, std::string_view operation) {
  require_same_context(a.context(), b.context(), operation);
}

/// False only if no byte is in both.
inline bool may_overlap(const View& a, const View& b) {
  if (!same_memory(a.storage, b.storage)) return false;
  return a.dtype.size != b.dtype.size || may_overlap(static_cast<const Layout&>(a), static_cast<const Layout&>(b));
}

/// Whether writing `target` element by element could change an element of `source` before it is read.
inline bool clobbers(const View& target, const View& source) {
  return may_overlap(target, source) && !(target.dtype.size == source.dtype.size && same_elements(target, source));
}

}  // namespace cleat::detail
