// Stable sorts. Equal keys keep their order, and NaN comes last, in both directions.
#pragma once

#include <cleat/algorithm/indices.hpp>
#include <cleat/algorithm/own_templates.hpp>
#include <cleat/kernels/sort/radix_sort.hpp>

#include <cstdint>
#include <utility>

namespace cleat {
namespace detail {

template <class A>
View key_view(const A& keys) {
  constexpr DType type = dtype_of<typename A::value_type>();
  static_assert(type.lanes == 1 && type.kind != Kind::opaque && type.kind != Kind::complex,
                "cleat: keys must be real numbers. Sort other elements with sort_by_key.");
  return view_of(keys);
}

/// The positions that sort each row of `length` keys: all the keys are sorted, and then stably by their row.
CLEAT_NOINLINE inline View order_of_rows(const View& keys, size_t length, Order order) {
  const View positions = RadixSort(keys, order).indices();
  const size_t rows = keys.size() / length;
  const View row = allocate_view(keys.queue, counter_type(rows), {keys.size()});
  own_elementwise(cat({cl_name(row.dtype), " *row, const long *position, long width"}), "row[i] = position[i] / width",
                  {"sort_rows"})
      ->run({row, positions, length});
  return RadixSort(row, Order::ascending, rows).pairs(positions).values;
}

enum class SortResult { keys, indices };

CLEAT_NOINLINE inline View sorted_along(const View& x, std::int64_t given_axis, Order order, SortResult result) {
  const bool indices = result == SortResult::indices;
  const size_t axis = checked_axis(given_axis, x.shape, indices ? "argsort" : "sort");
  const auto length = static_cast<size_t>(x.shape[axis]);
  const View keys = flattened(with_axis_last(x, axis));
  if (keys.size() == 0 || keys.size() == length)
    return (indices ? RadixSort(keys, order).indices() : RadixSort(keys, order).keys()).with(row_major(x.shape));

  const View positions = order_of_rows(keys, length, order);
  View out = allocate_view(x.queue, indices ? positions.dtype : x.dtype, x.shape);
  if (indices) {
    own_elementwise("long *out, const long *position, long width", "out[i] = position[i] % width", {"argsort_rows"})
        ->run({with_axis_last(out, axis), positions, length});
  } else {
    own_elementwise("element *out, const long *position, const element *key", "out[i] = key[position[i]]",
                    moving("sort_rows", x.dtype))
        ->run({with_axis_last(out, axis), positions, keys});
  }
  return out;
}

CLEAT_NOINLINE inline SortedPairs sorted_by_key(const View& keys, const View& values, Order order) {
  require_same_context(keys, values, "sort_by_key");
  if (keys.rank() != 1 || values.rank() == 0 || values.shape[0] != keys.shape[0])
    refuse({"sort_by_key of ", to_string(keys.shape), " and ", to_string(values.shape),
            ": the keys must have one axis, and the values' first axis must be as long"});
  const View dense = contiguous(keys);
  if (values.rank() == 1 && (values.dtype.size == 4 || values.dtype.size == 8))
    return RadixSort(dense, order).pairs(contiguous(values));
  const View positions = RadixSort(dense, order).indices();
  return {gather(dense, dense.shape, 0, positions), gather(values, values.shape, 0, positions)};
}

}  // namespace detail

/// A copy of `x`, sorted along an axis.
template <class A, detail::if_arrays<A> = 0>
Array<typename A::value_type> sort(const A& x, detail::Axis axis, Order order = Order::ascending) {
  return detail::array_of<typename A::value_type>(
      detail::sorted_along(detail::key_view(x), axis.number, order, detail::SortResult::keys));
}

/// A copy of `x`, sorted along its last axis.
template <class A, detail::if_arrays<A> = 0>
Array<typename A::value_type> sort(const A& x, Order order = Order::ascending) {
  return cleat::sort(x, -1, order);
}

/// The indices that would sort `x` along an axis.
template <class A, detail::if_arrays<A> = 0>
auto argsort(const A& x, detail::Axis axis, Order order = Order::ascending) {
  return detail::array_of<std::int64_t>(
      detail::sorted_along(detail::key_view(x), axis.number, order, detail::SortResult::indices));
}

/// The indices that would sort `x` along its last axis.
template <class A, detail::if_arrays<A> = 0>
auto argsort(const A& x, Order order = Order::ascending) {
  return cleat::argsort(x, -1, order);
}

/// The sorted keys, which have one axis, and the values, of any type, with their first axis in the same order.
template <class K, class V, detail::if_arrays<K, V> = 0>
std::pair<Array<typename K::value_type>, Array<typename V::value_type>> sort_by_key(const K& keys, const V& values,
                                                                                    Order order = Order::ascending) {
  const detail::SortedPairs sorted = detail::sorted_by_key(detail::key_view(keys), detail::view_of(values), order);
  return {detail::array_of<typename K::value_type>(sorted.keys),
          detail::array_of<typename V::value_type>(sorted.values)};
}

}  // namespace cleat
