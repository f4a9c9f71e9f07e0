// Running sums of a view.
#pragma once

#include <cleat/kernels/scan/columns.hpp>
#include <cleat/kernels/scan/fold_routine.hpp>

namespace cleat::detail {

inline constexpr char cumsum_source[] = R"CLC(
INPUT { return x_get(i); }
STARTS_SEGMENT { return (INDEX)i % (INDEX)length == 0; }
OUTPUT { out_set(i, item); }
)CLC";

/// Integers and bools add up in 64 bits, as in `sum`.
inline DType running_sum_type(DType type) {
  return !is_whole(type) ? type : type.kind == Kind::unsigned_integer ? ulong_type : long_type;
}

inline ArraySpec cumsum_spec(const ArraySpec& x, AxisOrFlat axis) {
  if (!is_number(x.dtype))
    refuse({"cumsum adds numbers, and was given elements of ", describe(x.dtype), ". For those, use ScanKernel."});
  if (axis) checked_axis(*axis, x.shape, "cumsum");
  return {axis ? x.shape : Shape{element_count(x.shape)}, running_sum_type(x.dtype)};
}

inline View cumsum_view(const View& x, AxisOrFlat axis) {
  const ArraySpec spec = cumsum_spec(spec_of(x), axis);
  View out = allocate_view(x.queue, spec.dtype, spec.shape);
  if (out.size() == 0) return out;
  const AxisSplit split = split_at(x.shape, axis, "cumsum");
  if (split.width > 1) {
    sum_columns(x, out, split);
    return out;
  }
  const DType total = summed_type(out.dtype);
  Routine routine(x.queue, "cumsum", {summing_source, cumsum_source});
  routine.adds_in(total).input("x", x, total).output("out", out, total).count("length", split.length);
  routine.define("INDEX", cl_name(counter_type(x.size()))).define("HAS_ROWS", split.planes > 1);
  run_scan(routine, {total, split.planes > 1}, x.size());
  return out;
}

}  // namespace cleat::detail
