// New arrays made of the elements of others: by mask, by index, by value, and end to end.
#pragma once

#include <cleat/algorithm/operands.hpp>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

namespace cleat {
namespace detail {

CLEAT_API View selected(const View& x, const View& mask);
CLEAT_API View distinct_values(const View& x);
CLEAT_API View taken(const View& x, const View& indices, std::optional<std::int64_t> axis);
CLEAT_API View joined_views(const std::vector<View>& parts, std::int64_t axis);

template <class T, class Arrays>
Array<T> concatenate_as(const Arrays& arrays, std::int64_t axis) {
  std::vector<View> parts;
  parts.reserve(arrays.size());
  for (const Array<T>& array : arrays) parts.push_back(view_of(array));
  return array_of<T>(joined_views(parts, axis));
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
  return detail::array_of<typename A::value_type>(
      detail::taken(detail::view_of(x), detail::index_view(indices), axis.number));
}

/// The elements of `x` at row-major `indices`, in their shape.
template <class A, class I, detail::if_arrays<A, I> = 0>
Array<typename A::value_type> take(const A& x, const I& indices) {
  return detail::array_of<typename A::value_type>(
      detail::taken(detail::view_of(x), detail::index_view(indices), std::nullopt));
}

/// The arrays end to end along an axis. They must agree in all the others.
template <class T>
Array<T> concatenate(std::initializer_list<Array<T>> arrays, detail::Axis axis = 0) {
  return detail::concatenate_as<T>(arrays, axis.number);
}

template <class T>
Array<T> concatenate(const std::vector<Array<T>>& arrays, detail::Axis axis = 0) {
  return detail::concatenate_as<T>(arrays, axis.number);
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/kernels/index/compact.hpp>
#include <cleat/kernels/index/join.hpp>
#include <cleat/kernels/index/take.hpp>
#include <cleat/kernels/sort/sort.hpp>

namespace cleat::detail {

CLEAT_API View selected(const View& x, const View& mask) { return compact_view(x, converted(mask, bool_type)); }
CLEAT_API View distinct_values(const View& x) { return unique_view(x); }

CLEAT_API View taken(const View& x, const View& indices, std::optional<std::int64_t> axis) {
  return take_view(x, indices, axis, Strays::refused);
}

CLEAT_API View joined_views(const std::vector<View>& parts, std::int64_t axis) {
  return concatenate_views(parts, axis);
}

}  // namespace cleat::detail
#endif
