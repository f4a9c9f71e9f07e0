// Stable sorts. Equal keys keep their order, and NaN comes last, in both directions.
#pragma once

#include <cleat/algorithm/operands.hpp>
#include <cleat/kernels/sort/order.hpp>

#include <cstdint>
#include <utility>

namespace cleat {
namespace detail {

CLEAT_API View sorted_keys(const View& x, std::int64_t axis, Order order);
CLEAT_API View sorting_indices(const View& x, std::int64_t axis, Order order);
CLEAT_API std::pair<View, View> sorted_by_key(const View& keys, const View& values, Order order);

}  // namespace detail

/// A copy of `x`, sorted along an axis.
template <class A, detail::if_arrays<A> = 0>
Array<typename A::value_type> sort(const A& x, detail::Axis axis, Order order = Order::ascending) {
  return detail::array_of<typename A::value_type>(detail::sorted_keys(detail::key_view(x), axis.number, order));
}

/// A copy of `x`, sorted along its last axis.
template <class A, detail::if_arrays<A> = 0>
Array<typename A::value_type> sort(const A& x, Order order = Order::ascending) {
  return cleat::sort(x, -1, order);
}

/// The indices that would sort `x` along an axis.
template <class A, detail::if_arrays<A> = 0>
auto argsort(const A& x, detail::Axis axis, Order order = Order::ascending) {
  return detail::array_of<std::int64_t>(detail::sorting_indices(detail::key_view(x), axis.number, order));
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
  const auto sorted = detail::sorted_by_key(detail::key_view(keys), detail::view_of(values), order);
  return {detail::array_of<typename K::value_type>(sorted.first),
          detail::array_of<typename V::value_type>(sorted.second)};
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/kernels/sort/sort.hpp>

namespace cleat::detail {

CLEAT_API View sorted_keys(const View& x, std::int64_t axis, Order order) { return sort_view(x, axis, order); }
CLEAT_API View sorting_indices(const View& x, std::int64_t axis, Order order) { return argsort_view(x, axis, order); }

CLEAT_API std::pair<View, View> sorted_by_key(const View& keys, const View& values, Order order) {
  const SortedPairs sorted = sort_by_key_views(keys, values, order);
  return {sorted.keys, sorted.values};
}

}  // namespace cleat::detail
#endif
