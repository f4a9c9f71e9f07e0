// Binary search, in the order that the sorts give.
#pragma once

#include <cleat/kernels/index/each.hpp>
#include <cleat/kernels/sort/keys.hpp>

#include <cstdint>

namespace cleat::detail {

// Every search takes the same turns, with no branch, so that a work-item's several searches overlap their loads.
inline constexpr char search_source[] = R"CLC(
CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long i) {
  const KEY wanted = ordered_key(values_at(i), (KEY)flip);
#define IS_BEFORE(at) (ordered_key(sorted_at(at), (KEY)flip) BEFORE wanted)
  INDEX first = 0;
  for (INDEX rest = length; rest > 1; rest -= rest / 2) first += rest / 2 & -(INDEX)IS_BEFORE(first + rest / 2 - 1);
  out_at(i) = first + (length > 0 && IS_BEFORE(first) ? 1 : 0);
}
)CLC";

/// For each value, how many of `sorted` come before it, with `counts_equal` also those that equal it. The two have one
/// type.
inline View search_view(const View& sorted, const View& values, bool counts_equal) {
  View out = allocate_view(values.queue, long_type, values.shape);
  Routine routine(values.queue, "searchsorted", {ordered_key_source, search_source});
  routine.input("sorted", as_bytes(contiguous(sorted))).input("values", as_bytes(values)).output("out", out);
  routine.count("length", sorted.size()).scalar("flip", cl_ulong{flipped_bits(sorted.dtype, Order::ascending)});
  routine.define(key_macros(sorted.dtype)).define("INDEX", cl_name(counter_type(sorted.size())));
  run_each(routine.define("BEFORE", counts_equal ? "<=" : "<"), out.size());
  return out;
}

}  // namespace cleat::detail
