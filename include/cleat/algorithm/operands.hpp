// What the algorithms accept, as far as the compiler can tell. Their untemplated code checks it again.
#pragma once

#include <cleat/array/array.hpp>

#include <cstdint>
#include <type_traits>

namespace cleat::detail {

template <class... A>
using if_arrays = std::enable_if_t<(is_array_like<A> && ...), int>;

template <class I>
View index_view(const I& indices) {
  using T = typename I::value_type;
  static_assert(std::is_integral_v<T> && !std::is_same_v<T, bool>,
                "cleat: indices must be integers. To select by a mask, use copy_if.");
  return view_of(indices);
}

template <class A>
View key_view(const A& keys) {
  constexpr DType type = dtype_of<typename A::value_type>();
  static_assert(is_number(type) && type.kind != Kind::complex,
                "cleat: keys must be real numbers. Sort other elements with sort_by_key.");
  return view_of(keys);
}

/// Integers and bools add up in 64 bits, as in `sum`.
template <class T>
using RunningSum = std::conditional_t<
    std::is_integral_v<T>,
    std::conditional_t<std::is_unsigned_v<T> && !std::is_same_v<T, bool>, std::uint64_t, std::int64_t>, T>;

}  // namespace cleat::detail
