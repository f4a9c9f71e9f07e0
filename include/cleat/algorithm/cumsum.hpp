// Running sums.
#pragma once

#include <cleat/algorithm/element.hpp>
#include <cleat/algorithm/own_templates.hpp>

#include <cstdint>
#include <type_traits>

namespace cleat {
namespace detail {

/// Integers and bools add up in 64 bits, as in `sum`.
template <class T>
using RunningSum = std::conditional_t<
    std::is_integral_v<T>,
    std::conditional_t<std::is_unsigned_v<T> && !std::is_same_v<T, bool>, std::uint64_t, std::int64_t>, T>;

inline std::string input_pointer(const View& x, const View& out) {
  return cat({"const ", x.dtype == out.dtype ? "stored" : cl_name(x.dtype), " *"});
}

/// Writes the running sums of `x` to `out`, both in row-major order, starting afresh every `length` elements.
CLEAT_NOINLINE inline void running_sums(const View& x, const View& out, size_t length) {
  const Addition addition = addition_in("cumsum", out.dtype);
  const std::string index = cl_name(counter_type(x.size()));
  const std::string arguments = cat({input_pointer(x, out), "x, stored *out, ", index, " period"});
  const std::string segments = length < x.size() ? cat({"(", index, ")i % period == 0"}) : "";
  own_fold("cumsum", addition.total,
           {arguments, "widen(x[i])", "plus(a, b)", "zero()", "out[i] = narrow(item)", segments}, addition.options)
      ->scan({x, out, length});
}

// Each `i` walks down STRIP neighbouring columns of one plane. Rows are added up in 16s, those sums in 16s, and so on.
inline constexpr char column_sums_operation[] = R"CLC(
  const long strips = (width + STRIP - 1) / STRIP, plane = i / strips;
  const long first = i * STRIP + plane * (length * width - strips * STRIP);
  const int count = STRIP == 1 ? 1 : min((long)STRIP, (plane * length + 1) * width - first);
  total sums[STRIP], earlier[STRIP], closed[3][STRIP];
  for (int k = 0; k < count; ++k) sums[k] = earlier[k] = zero();
  for (int k = 0; k < count && length > 16; ++k) closed[0][k] = closed[1][k] = closed[2][k] = zero();
  for (long row = 0; row < length;) {
    for (const long stop = min(row + 16, length); row < stop; ++row) {
      for (int k = 0; k < count; ++k) {
        sums[k] = plus(sums[k], widen(x[first + row * width + k]));
        out[first + row * width + k] = narrow(plus(earlier[k], sums[k]));
      }
    }
    for (int k = 0; k < count && row < length; ++k) {
      closed[0][k] = plus(closed[0][k], sums[k]), sums[k] = zero();
      if (row % 256 == 0) closed[1][k] = plus(closed[1][k], closed[0][k]), closed[0][k] = zero();
      if (row % 4096 == 0) closed[2][k] = plus(closed[2][k], closed[1][k]), closed[1][k] = zero();
      earlier[k] = plus(closed[2][k], plus(closed[1][k], closed[0][k]));
    }
  }
)CLC";

/// Whether an axis is best summed by walking down it, which reads memory in order where a scan would jump about. It
/// takes enough columns to fill the device, and an axis short enough to add in sequence.
inline bool sums_by_columns(Style style, size_t size, size_t length, size_t width) {
  return width >= 16 && length <= 16384 && size / length >= (style == Style::cpu ? 16U : 8192U);
}

CLEAT_NOINLINE inline void column_sums(const View& x, const View& out, size_t length, size_t width) {
  const size_t strip = traits(x.queue.device()).style == Style::cpu ? 256 : 1;
  KernelOptions options = addition_in("cumsum_columns", out.dtype).options;
  append(options.preamble, {"#define STRIP ", strip});
  const size_t strips = x.size() / length / width * ceil_div(width, strip);
  own_elementwise(cat({input_pointer(x, out), "x, stored *out, long length, long width"}), column_sums_operation,
                  options)
      ->run({x.queue, strips, x, out, length, width});
}

CLEAT_NOINLINE inline View cumsum_of(const View& x, DType type) {
  View out = allocate_view(x.queue, type, {x.size()});
  running_sums(x, out, x.size());
  return out;
}

CLEAT_NOINLINE inline View cumsum_of(const View& x, DType type, std::int64_t given_axis) {
  const size_t axis = checked_axis(given_axis, x.shape, "cumsum");
  View out = allocate_view(x.queue, type, x.shape);
  const size_t length = static_cast<size_t>(x.shape[axis]), width = size_after(x.shape, axis);
  if (x.size() != 0 && sums_by_columns(traits(x.queue.device()).style, x.size(), length, width)) {
    column_sums(x, out, length, width);
  } else {
    running_sums(with_axis_last(x, axis), with_axis_last(out, axis), length);
  }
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
auto cumsum(const A& x, detail::Axis axis) {
  return detail::cumsum_as<typename A::value_type>(detail::view_of(x), axis.number);
}

}  // namespace cleat
