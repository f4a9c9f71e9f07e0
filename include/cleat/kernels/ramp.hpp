// Evenly spaced numbers: `arange` and `linspace`.
#pragma once

#include <cleat/codegen/builder.hpp>
#include <cleat/codegen/copy.hpp>
#include <cleat/codegen/spelling.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

namespace cleat::detail {

/// The type in which `first + i * step` is computed, wide enough that only the result is rounded or wrapped.
constexpr DType ramp_type(DType type) { return is_whole(type) ? long_type : computed_type(type); }

inline constexpr char ramp_kernel[] = R"(
kernel void ramp(global @element* out, long count, @parameter first, @parameter step, @parameter unit) {
  for (long i = get_global_id(0); i < count; i += get_global_size(0)) {
    const @wide a = @first, d = @step, u = @unit, n = @position, rise = @rise, sum = @sum, x = @product;
    out[i] = @result;
  }
}
)";

inline std::string ramp_source(DType type) {
  std::string prelude;
  const Speller speller(prelude, 1);
  const DType wide = ramp_type(type);
  const std::string kernel = with_fields(ramp_kernel, {{"wide", speller.type(wide)},
                                                       {"element", speller.stored_type(type)},
                                                       {"parameter", speller.stored_type(wide)},
                                                       {"first", speller.unpack(wide, "first")},
                                                       {"step", speller.unpack(wide, "step")},
                                                       {"unit", speller.unpack(wide, "unit")},
                                                       {"product", speller.apply(Op::multiply, wide, "sum", "u")},
                                                       {"position", speller.cast(long_type, wide, "i")},
                                                       {"rise", speller.apply(Op::multiply, wide, "n", "d")},
                                                       {"sum", speller.apply(Op::add, wide, "a", "rise")},
                                                       {"result", speller.pack(type, speller.cast(wide, type, "x"))}});
  return prelude + kernel;
}

/// `first`, `first + step` and so on, each times `unit`.
inline View ramp(const Queue& queue, DType type, std::int64_t count, const Scalar& first, const Scalar& step,
                 double unit = 1) {
  View view = allocate_view(queue, type, count);
  if (count == 0) return view;
  BuiltKernel& kernel =
      cached_kernel(queue, "ramp " + describe(type), [&] { return generated_source(queue, ramp_source(type)); });
  const size_t group = traits(queue.device()).group_size, items = std::min(view.size(), size_t{1} << 30);
  const auto argument = [type](const Scalar& x) {
    const ScalarBytes bytes = bytes_of(converted(x, ramp_type(type)), ramp_type(type));
    return value_bytes(bytes.data, bytes.size);
  };
  launch(queue, kernel, groups_of(ceil_div(items, group), group),
         {writes(view.storage), value<cl_long>(count), argument(first), argument(count > 1 ? step : scalar_of(0)),
          argument(scalar_of(unit))});
  return view;
}

/// A power of two in whose multiples the distance between two numbers does not overflow, nor a part of it underflow.
inline double ramp_unit(DType type, double a, double b) {
  const double size = std::max(std::abs(a), std::abs(b));
  return size > (type.needs_fp64() ? 0x1p1021 : 0x1p125) ? 4 : size < 0x1p-60 ? 0x1p-60 : 1;
}

inline Scalar in_units(const Scalar& x, double unit) { return {double_type, 0, x.real / unit, x.imag / unit}; }

/// The number as a 64-bit integer, if it is one.
inline Scalar whole_if_possible(const Scalar& x) {
  const DType type = x.real < 0 ? long_type : ulong_type;
  return x.imag == 0 && holds(type, x) ? converted(x, type) : x;
}

/// The number of steps that start short of `stop`. It is exact for integers, which a double cannot all tell apart.
inline std::int64_t step_count(const Scalar& start, const Scalar& stop, const Scalar& step) {
  const bool rises = step.real > 0;
  const Scalar &low = rises ? start : stop, &high = rises ? stop : start;
  const double span = high.real - low.real, stride = std::abs(step.real);
  const double steps = std::isinf(span) ? high.real / stride - low.real / stride : span / stride;
  if (step.real == 0 || !(steps < 0x1p62))
    refuse({"arange from ", start.real, " to ", stop.real, " in steps of ", step.real, " never ends"});
  const bool span_wraps = low.real < 0 && high.real >= 0 && high.whole >= low.whole;
  if (!is_whole(low.type) || !is_whole(high.type) || !is_whole(step.type) || span < 0 || span_wraps)
    return span > 0 ? static_cast<std::int64_t>(std::max(std::ceil(steps), 1.0)) : 0;
  if (span == 0 && high.whole <= low.whole) return 0;
  return to_index((high.whole - low.whole - 1) / (rises ? step.whole : 0 - step.whole) + 1);
}

inline View whole_arange(const Queue& queue, DType type, const Scalar& start, const Scalar& stop, const Scalar& step) {
  if (start.real != std::trunc(start.real) || step.real != std::trunc(step.real))
    refuse({"arange of ", describe(type), " from ", start.real, " in steps of ", step.real,
            ": both must be whole numbers. Use a floating-point type."});
  const bool rises = step.real > 0;
  const Scalar end =
      is_whole(stop.type) ? stop : whole_if_possible(scalar_of(rises ? std::ceil(stop.real) : std::floor(stop.real)));
  const std::int64_t count = step_count(start, end, step);
  if (count > 0) checked_as(start, type, "arange");
  const std::uint64_t limit = extreme(type, rises).whole, room = rises ? limit - start.whole : start.whole - limit;
  if (count > 1 &&
      (!is_whole(step.type) || static_cast<std::uint64_t>(count - 1) > room / (rises ? step.whole : 0 - step.whole)))
    refuse({"arange from ", describe(start), " to ", describe(stop), ": the type ", describe(type),
            " cannot hold the last elements. Use a wider one."});
  return ramp(queue, type, count, start, step);
}

inline View arange(const Queue& queue, DType type, const Scalar& start, const Scalar& stop, const Scalar& step) {
  const Scalar first = whole_if_possible(start), end = whole_if_possible(stop), stride = whole_if_possible(step);
  if (is_whole(type)) return whole_arange(queue, type, first, end, stride);
  const std::int64_t count = step_count(first, end, stride);
  if (count > 0) checked_as(start, type, "arange");
  if (count <= 1) return ramp(queue, type, count, start, step);
  const double last = 4 * (start.real / 4 + static_cast<double>(count - 1) * (step.real / 4));
  checked_as(scalar_of(last), type, "arange");
  const double unit = ramp_unit(type, std::hypot(start.real, start.imag), std::hypot(last, step.imag));
  return ramp(queue, type, count, in_units(start, unit), in_units(step, unit), unit);
}

inline View linspace(const Queue& queue, DType type, double start, double stop, std::int64_t count) {
  if (!std::isfinite(start) || !std::isfinite(stop))
    refuse({"linspace from ", start, " to ", stop, ": both ends must be finite"});
  const Scalar first = checked_as(scalar_of(start), type, "linspace"),
               last = checked_as(scalar_of(stop), type, "linspace");
  const double unit = ramp_unit(type, start, stop);
  const double step = count > 1 ? (stop / unit - start / unit) / static_cast<double>(count - 1) : 0;
  View view = ramp(queue, type, count, scalar_of(start / unit), scalar_of(step), unit);
  if (count > 0 && (unit != 1 || is_narrow(type)))
    fill_elements(view.with(indexed(view, {0})), bytes_of(first, type).data);
  if (count > 1) fill_elements(view.with(indexed(view, {-1})), bytes_of(last, type).data);
  return view;
}

}  // namespace cleat::detail
