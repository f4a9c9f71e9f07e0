// Binary search, in the order that the sorts give.
#pragma once

#include <cleat/kernels/index/each.hpp>
#include <cleat/kernels/sort/keys.hpp>

#include <cstdint>

namespace cleat::detail {

// Every search takes the same turns, with no branch, so that a work-item's several searches overlap their loads.
inline constexpr char search_source[] = R"CLC(
#define KEY_AT(at) ordered_key(sorted_at(at), (KEY)flip)
// Adds to `first` how many of the `count` keys from there on come before `wanted`.
#define SEARCH(key_at, first, count)                                                                  \
  for (INDEX rest = count; rest > 1; rest -= rest / 2)                                                \
    first += rest / 2 & -(INDEX)(key_at(first + rest / 2 - 1) BEFORE wanted);                         \
  first += (count) > 0 && key_at(first) BEFORE wanted ? 1 : 0

CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long i) {
  const KEY wanted = ordered_key(values_at(i), (KEY)flip);
  INDEX first = 0;
  SEARCH(KEY_AT, first, length);
  out_at(i) = first;
}
)CLC";

// A GPU's cache serves scattered reads one at a time. So a group first searches every `gap`-th key, in local memory.
inline constexpr char sampled_search_source[] = R"CLC(
#define SAMPLE_AT(at) samples[at]
__kernel __attribute__((reqd_work_group_size(CLEAT_GROUP, 1, 1))) void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  __local KEY samples[SAMPLES];
  const INDEX gap = (length + SAMPLES - 1) / SAMPLES, count = length / gap;
  for (INDEX at = get_local_id(0); at < count; at += CLEAT_GROUP) samples[at] = KEY_AT((at + 1) * gap - 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (long i = get_global_id(0); i < cleat_n; i += get_global_size(0)) {
    const KEY wanted = ordered_key(values_at(i), (KEY)flip);
    INDEX first = 0;
    SEARCH(SAMPLE_AT, first, count);
    first = min(first * gap, (INDEX)length - (gap - 1));
    SEARCH(KEY_AT, first, gap - 1);
    out_at(i) = first;
  }
}
)CLC";

/// For each value, how many of `sorted` come before it, with `counts_equal` also those that equal it. The two have one
/// type.
inline View search_view(const View& sorted, const View& values, bool counts_equal) {
  View out = allocate_view(values.queue, long_type, values.shape);
  const Queue& queue = values.queue;
  const View packed = as_bytes(contiguous(sorted));
  const auto bound = [&](Routine& routine) -> Routine& {
    routine.input("sorted", packed).input("values", as_bytes(values)).output("out", out);
    routine.count("length", sorted.size()).scalar("flip", cl_ulong{flipped_bits(sorted.dtype, Order::ascending)});
    routine.define(key_macros(sorted.dtype)).define("INDEX", cl_name(counter_type(sorted.size())));
    return routine.define("BEFORE", counts_equal ? "<=" : "<");
  };
  Traits fitted = traits(queue.device());
  const size_t groups = size_t{8} * info(queue.device()).compute_units;
  const size_t samples =
      16000 / std::max(sorted.dtype.size, 4U);  // not a power of two, whose halves would all fall in one bank
  if (fitted.style == Style::gpu && !prefers_few_items(fitted) && info(queue.device()).local_memory >= 16384 &&
      sorted.size() >= 64 && out.size() >= samples * groups) {
    Routine routine(queue, "sampled_search", {ordered_key_source, search_source, sampled_search_source});
    BuiltKernel& kernel = bound(routine).define("SAMPLES", samples).kernel(elementwise_tiling(fitted));
    if (!narrow_groups(fitted, fitted.group_size, kernel, queue))
      return routine.run(kernel, groups_of(groups, fitted.group_size), out.size()), out;
  }
  Routine routine(queue, "searchsorted", {ordered_key_source, search_source});
  run_each(bound(routine), out.size());
  return out;
}

}  // namespace cleat::detail
