// New arrays made of the elements of others: by mask, by index, by value, and end to end.
#pragma once

#include <cleat/algorithm/indices.hpp>
#include <cleat/algorithm/own_templates.hpp>
#include <cleat/algorithm/sort.hpp>

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace cleat {
namespace detail {

CLEAT_NOINLINE inline View selected(const View& x, const View& given_mask) {
  require_same_context(x, given_mask, "copy_if");
  const View bools = converted(given_mask, dtype_of<bool>());
  View mask = bools.with(broadcast(bools, x.shape, "copy_if"));
  mask.queue = x.queue;
  const Fold* count =
      own_fold("copy_if_count", dtype_of<std::int64_t>(), {"const bool *keep", "keep[i] != 0", "a + b", "0"});
  View out = allocate_view(x.queue, x.dtype, {x.size() == 0 ? 0 : read_long(count->reduce({mask}))});
  if (out.size() == 0) return out;
  own_fold("copy_if", counter_type(x.size()),
           {"const bool *keep, const element *x, element *out", "keep[i] != 0", "a + b", "0",
            "if (item != prev_item) out[prev_item] = x[i]"},
           moving("copy_if", x.dtype))
      ->scan({mask, x, out});
  return out;
}

CLEAT_NOINLINE inline View distinct_values(const View& x) {
  const View sorted = RadixSort(flattened(x), Order::ascending).keys();
  const View is_first = allocate_view(x.queue, dtype_of<bool>(), sorted.shape);
  own_elementwise("bool *is_first, const KEY *sorted",
                  "is_first[i] = i == 0 || ordered_key(sorted[i], 0) != ordered_key(sorted[i - 1], 0)",
                  {"unique", ordered_key_source, key_options(x.dtype)})
      ->run({is_first, sorted});
  return selected(sorted, is_first);
}

CLEAT_NOINLINE inline View taken(const View& x, const Shape& regarded, std::int64_t given_axis, const View& indices) {
  require_same_context(x, indices, "take");
  const size_t axis = checked_axis(given_axis, regarded, "take");
  return gather(x, regarded, axis, checked_indices(indices, -regarded[axis], regarded[axis], "take"));
}

/// Adds one more array's extent to the shape of a concatenation that starts with `first`.
CLEAT_NOINLINE inline void extend_shape(Shape& shape, size_t axis, const View& first, const View& part) {
  require_same_context(first, part, "concatenate");
  Shape rest = part.shape;
  if (rest.rank() == shape.rank()) rest[axis] = first.shape[axis];
  if (rest != first.shape)
    refuse({"concatenate of ", to_string(first.shape), " and ", to_string(part.shape),
            ": the shapes may differ only along axis ", axis});
  shape[axis] = to_index(static_cast<std::uint64_t>(shape[axis]) + static_cast<std::uint64_t>(part.shape[axis]));
  check_countable(shape, "concatenate");
}

template <class T>
Array<T> concatenated(const Array<T>* begin, const Array<T>* end, std::int64_t given_axis) {
  if (begin == end) refuse({"concatenate needs at least one array"});
  const View& first = view_of(*begin);
  const size_t axis = checked_axis(given_axis, first.shape, "concatenate");
  Shape shape = first.shape;
  for (const Array<T>* part = begin + 1; part != end; ++part) extend_shape(shape, axis, first, view_of(*part));
  const View out = allocate_view(first.queue, first.dtype, shape);
  View slot = out;
  for (const Array<T>* part = begin; part != end; ++part) {
    slot.shape = part->shape();
    copy(slot, view_of(*part));
    slot.offset += slot.shape[axis] * slot.strides[axis];
  }
  return array_of<T>(out);
}

}  // namespace detail

/// The elements of `x`, in row-major order, where `mask` is not zero. The mask broadcasts to `x`. Blocks.
template <class A, class M, detail::if_arrays<A, M> = 0>
Array<typename A::value_type> copy_if(const A& x, const M& mask) {
  return detail::array_of<typename A::value_type>(detail::selected(detail::view_of(x), detail::view_of(mask)));
}

/// The distinct values of `x` in ascending order, with at most one NaN, at the end. Blocks.
template <class A, detail::if_arrays<A> = 0>
Array<typename A::value_type> unique(const A& x) {
  return detail::array_of<typename A::value_type>(detail::distinct_values(detail::key_view(x)));
}

/// The slices of `x` at `indices` along an axis. A negative index counts from the end. Blocks to check them.
template <class A, class I, detail::if_arrays<A, I> = 0>
Array<typename A::value_type> take(const A& x, const I& indices, detail::Axis axis) {
  const detail::View view = detail::view_of(x);
  return detail::array_of<typename A::value_type>(
      detail::taken(view, view.shape, axis.number, detail::index_view(indices)));
}

/// The elements of `x` at row-major `indices`, in their shape.
template <class A, class I, detail::if_arrays<A, I> = 0>
Array<typename A::value_type> take(const A& x, const I& indices) {
  const detail::View view = detail::view_of(x);
  return detail::array_of<typename A::value_type>(detail::taken(view, {view.size()}, 0, detail::index_view(indices)));
}

/// The arrays end to end along an axis. They must agree in all the others.
template <class T>
Array<T> concatenate(std::initializer_list<Array<T>> arrays, detail::Axis axis = 0) {
  return detail::concatenated(arrays.begin(), arrays.end(), axis.number);
}

template <class T>
Array<T> concatenate(const std::vector<Array<T>>& arrays, detail::Axis axis = 0) {
  return detail::concatenated(arrays.data(), arrays.data() + arrays.size(), axis.number);
}

}  // namespace cleat
