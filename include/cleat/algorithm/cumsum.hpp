// Running sums.
#pragma once

#include <cleat/algorithm/operands.hpp>

#include <cstdint>
#include <optional>

namespace cleat {
namespace detail {

CLEAT_API View running_sums(const View& x, std::optional<std::int64_t> axis);

template <class T>
Array<RunningSum<T>> cumsum_as(const View& x, std::optional<std::int64_t> axis) {
  static_assert(dtype_of<T>().kind != Kind::opaque, "cleat: cumsum adds numbers. For a struct, use ScanKernel.");
  return array_of<RunningSum<T>>(running_sums(x, axis));
}

}  // namespace detail

/// The running sums of all the elements in row-major order, on one axis. Integers and bools give 64-bit integers.
template <class A, detail::if_arrays<A> = 0>
auto cumsum(const A& x) {
  return detail::cumsum_as<typename A::value_type>(detail::view_of(x), std::nullopt);
}

/// The running sums along one axis, in the shape of `x`.
template <class A, detail::if_arrays<A> = 0>
auto cumsum(const A& x, detail::Axis axis) {
  return detail::cumsum_as<typename A::value_type>(detail::view_of(x), axis.number);
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/kernels/scan/cumsum.hpp>

namespace cleat::detail {

CLEAT_API View running_sums(const View& x, std::optional<std::int64_t> axis) { return cumsum_view(x, axis); }

}  // namespace cleat::detail
#endif
