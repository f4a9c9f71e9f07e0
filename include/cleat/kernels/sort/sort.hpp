// Stable sorts of views. Equal keys keep their order, and NaN comes last, in both directions.
#pragma once

#include <cleat/kernels/index/compact.hpp>
#include <cleat/kernels/index/each.hpp>
#include <cleat/kernels/index/take.hpp>
#include <cleat/kernels/sort/network.hpp>
#include <cleat/kernels/sort/radix_sort.hpp>

#include <cstdint>

namespace cleat::detail {

inline ArraySpec sort_spec(const ArraySpec& x, std::int64_t axis) {
  require_keys(x.dtype, "sort");
  checked_axis(axis, x.shape, "sort");
  return x;
}

inline ArraySpec argsort_spec(const ArraySpec& x, std::int64_t axis) {
  require_keys(x.dtype, "argsort");
  checked_axis(axis, x.shape, "argsort");
  return {x.shape, long_type};
}

inline View sorted_along(const View& x, std::int64_t given_axis, Order order, bool gives_indices) {
  const ArraySpec spec = gives_indices ? argsort_spec(spec_of(x), given_axis) : sort_spec(spec_of(x), given_axis);
  if (x.size() == 0) return allocate_view(x.queue, spec.dtype, spec.shape);
  const size_t axis = checked_axis(given_axis, x.shape, "sort");
  const View rows = with_axis_last(x, axis);
  if (const NetworkSort network(rows, gives_indices); network.fits()) {
    View out = allocate_view(x.queue, spec.dtype, spec.shape);
    if (network.run(with_axis_last(out, axis), order)) return out;
  }
  const View sorted = [&] {
    const RadixSort radix(contiguous(rows), order);
    return gives_indices ? radix.indices() : radix.keys();
  }();
  if (split_at(x.shape, given_axis, "sort").width == 1) return sorted.with(row_major(x.shape));
  View out = allocate_view(x.queue, spec.dtype, spec.shape);
  copy_elements(with_axis_last(out, axis), sorted);
  return out;
}

inline View sort_view(const View& x, std::int64_t axis, Order order) { return sorted_along(x, axis, order, false); }
inline View argsort_view(const View& x, std::int64_t axis, Order order) { return sorted_along(x, axis, order, true); }

inline SortedPairs sort_by_key_views(const View& keys, const View& values, Order order) {
  require_same_context(keys, values, "sort_by_key");
  require_keys(keys.dtype, "sort_by_key");
  if (keys.rank() != 1 || values.rank() == 0 || values.shape[0] != keys.shape[0])
    refuse({"sort_by_key of ", to_string(keys.shape), " and ", to_string(values.shape),
            ": the keys must have one axis, and the values' first axis must be as long"});
  if (values.rank() == 1 && (values.dtype.size == 4 || values.dtype.size == 8) && !NetworkSort(keys, true).fits())
    return RadixSort(contiguous(keys), order).pairs(contiguous(values));
  const View positions = argsort_view(keys, 0, order);
  return {take_view(keys, positions, 0, Strays::absent), take_view(values, positions, 0, Strays::absent)};
}

inline constexpr char mark_firsts_source[] = R"CLC(
CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long i) {
  is_first_at(i) = i == 0 || ordered_key(sorted_at(i), 0) != ordered_key(sorted_at(i - 1), 0);
}
)CLC";

/// The distinct values in ascending order. Blocks to count them.
inline View unique_view(const View& x) {
  require_keys(x.dtype, "unique");
  const View sorted = sort_view(flattened(x), 0, Order::ascending);
  const View is_first = allocate_view(x.queue, bool_type, sorted.shape);
  Routine routine(x.queue, "unique", {ordered_key_source, mark_firsts_source});
  routine.input("sorted", as_bytes(sorted)).output("is_first", is_first).define(key_macros(x.dtype));
  run_each(routine, sorted.size());
  return compact_view(sorted, is_first);
}

}  // namespace cleat::detail
