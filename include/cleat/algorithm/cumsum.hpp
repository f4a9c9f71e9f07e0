// Running sums.
#pragma once

#include <cleat/algorithm/element.hpp>
#include <cleat/algorithm/fold.hpp>

#include <cstdint>
#include <type_traits>

namespace cleat {
namespace detail {

/// Integers and bools add up in 64 bits, as in `sum`.
template <class T>
using RunningSum = std::conditional_t<
    std::is_integral_v<T>,
    std::conditional_t<std::is_unsigned_v<T> && !std::is_same_v<T, bool>, std::uint64_t, std::int64_t>, T>;

/// Writes the running sums of `x` to `out`, both in row-major order, starting afresh every `length` elements.
CLEAT_NOINLINE inline void running_sums(const View& x, const View& out, size_t length) {
  const Addition addition = addition_in("cumsum", out.dtype);
  const std::string index = cl_name(counter_type(x.size()));
  const std::string arguments =
      cat({"const ", x.dtype == out.dtype ? "stored" : cl_name(x.dtype), " *x, stored *out, ", index, " period"});
  const std::string segments = length < x.size() ? cat({"(", index, ")i % period == 0"}) : "";
  Fold("cumsum", addition.total, {arguments, "widen(x[i])", "plus(a, b)", "zero()", "out[i] = narrow(item)", segments},
       addition.options)
      .scan({x, out, length});
}

CLEAT_NOINLINE inline View cumsum_of(const View& x, DType type) {
  View out = allocate_view(x.queue, type, {x.size()});
  running_sums(x, out, x.size());
  return out;
}

CLEAT_NOINLINE inline View cumsum_of(const View& x, DType type, std::int64_t given_axis) {
  const size_t axis = checked_axis(given_axis, x.shape, "cumsum");
  View out = allocate_view(x.queue, type, x.shape);
  running_sums(with_axis_last(x, axis), with_axis_last(out, axis), static_cast<size_t>(x.shape[axis]));
  return out;
}

template <class T, class... Axis>
Array<RunningSum<T>> cumsum_as(const View& x, Axis... axis) {
  static_assert(dtype_of<T>().kind != Kind::opaque, "cleat: cumsum adds numbers. For a struct, use ScanKernel.");
  return array_of<RunningSum<T>>(cumsum_of(x, dtype_of<RunningSum<T>>(), axis...));
}

}  // namespace detail

/// The running sums of all the elements in row-major order, on one axis. Integers and bools give 64-bit integers.
template <class A, detail::if_arrays<A> = 0>
auto cumsum(const A& x) {
  return detail::cumsum_as<typename A::value_type>(detail::view_of(x));
}

/// The running sums along one axis, in the shape of `x`.
template <class A, detail::if_arrays<A> = 0>
auto cumsum(const A& x, std::int64_t axis) {
  return detail::cumsum_as<typename A::value_type>(detail::view_of(x), axis);
}

}  // namespace cleat
