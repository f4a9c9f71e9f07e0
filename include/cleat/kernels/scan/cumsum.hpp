// Running sums of a view, or with `Op::multiply` its running products.
#pragma once

#include <cleat/kernels/scan/columns.hpp>
#include <cleat/kernels/scan/fold_routine.hpp>

namespace cleat::detail {

inline constexpr char cumsum_source[] = R"CLC(
INPUT { return x_get(i); }
STARTS_SEGMENT { return (INDEX)i % (INDEX)length == 0; }
OUTPUT { out_set(i, item); }
)CLC";

inline ArraySpec cumsum_spec(const ArraySpec& x, AxisOrFlat axis) {
  if (!is_number(x.dtype))
    refuse({"cumsum adds numbers, and was given elements of ", describe(x.dtype), ". For those, use ScanKernel."});
  if (axis) checked_axis(*axis, x.shape, "cumsum");
  return {axis ? x.shape : Shape{element_count(x.shape)}, sum_type(x.dtype)};
}

/// Starts afresh after every `length` elements, in row-major order.
inline void scan_rows(const View& x, const View& out, size_t length, Op op) {
  const DType total = summed_type(out.dtype);
  const bool has_rows = length < x.size();
  Routine routine(out.queue, "cumsum", {summing_source, cumsum_source});
  routine.adds_in(total, op).input("x", x, total).output("out", out, total).count("length", length);
  routine.define("INDEX", cl_name(counter_type(x.size()))).define("HAS_ROWS", has_rows);
  run_scan(routine, {total, has_rows}, x.size());
}

/// `x` is not empty.
inline void sum_along(const View& x, const View& out, size_t axis, Op op) {
  const Queue& queue = out.queue;
  const AxisSplit split = split_at(x.shape, to_index(axis), "cumsum");
  const std::optional<ColumnPlan> plan = plan_columns(info(queue.device()), traits(queue.device()), split);
  if (!plan) return scan_rows(with_axis_last(x, axis), with_axis_last(out, axis), split.length, op);
  if (plan->chunks == 1) return walk_columns(x, out, split, *plan, op, false, nullptr);
  const View totals = allocate_view(queue, summed_type(out.dtype), {split.planes, plan->chunks, split.width});
  const View carry = allocate_view(queue, totals.dtype, totals.shape);
  walk_columns(x, totals, split, *plan, op, true, nullptr);
  sum_along(totals, carry, 1, op);
  walk_columns(x, out, split, *plan, op, false, &carry);
}

inline View cumsum_view(const View& x, AxisOrFlat axis, Op op = Op::add) {
  const ArraySpec spec = cumsum_spec(spec_of(x), axis);
  View out = allocate_view(x.queue, spec.dtype, spec.shape);
  if (out.size() == 0) return out;
  if (axis) {
    sum_along(x, out, checked_axis(*axis, x.shape, "cumsum"), op);
  } else {
    scan_rows(x, out, x.size(), op);
  }
  return out;
}

}  // namespace cleat::detail
