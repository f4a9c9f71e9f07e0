// Counting how often each index occurs, or summing a weight for each.
#pragma once

#include <cleat/kernels/index/scatter.hpp>
#include <cleat/kernels/scan/cumsum.hpp>

#include <algorithm>
#include <cstdint>

namespace cleat::detail {

// A group takes `span` indices, and tallies the first TALLIES bins in local memory. Integers add up alike in any order.
inline constexpr char bincount_source[] = R"CLC(
#define FOR_ITEMS(k) _Pragma("unroll") for (int k = 0; k < CLEAT_ITEMS; ++k)
#define TILE (CLEAT_GROUP * CLEAT_ITEMS)
#ifdef __ENDIAN_LITTLE__
#define LOW 0
#else
#define LOW 1
#endif

// Atomics on 64 bits are an extension.
CLEAT_FUNCTION void add_count(__global long* bin, uint more) {
  volatile __global uint* halves = (volatile __global uint*)bin;
#if IS_HUGE
  if (atomic_add(halves + LOW, more) > UINT_MAX - more) atomic_inc(halves + 1 - LOW);
#else
  atomic_add(halves + LOW, more);
#endif
}

CLEAT_FUNCTION void count_index(CLEAT_PARAMS, __local uint* tally, uint tallied, index_type given) {
  const ulong place = (long)given;
  if (place < tallied) {
#if CLEAT_GROUP == 1
    ++tally[place];
#else
    atomic_inc(tally + (uint)place);
#endif
  } else if (place < extent) {
    add_count(&out_at(place), 1);
  } else {
    NOTE_STRAY(given);
  }
}

__kernel __attribute__((reqd_work_group_size(CLEAT_GROUP, 1, 1))) void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  __local uint tally[TALLIES];
  const uint id = get_local_id(0), tallied = min(extent, (long)TALLIES);
  for (uint bin = id; bin < tallied; bin += CLEAT_GROUP) tally[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  long first = get_group_id(0) * span;
  const long end = min(first + span, cleat_n);
  for (; first + TILE <= end; first += TILE) {
    index_type given[CLEAT_ITEMS];
    FOR_ITEMS(k) given[k] = index_at(first + id + k * CLEAT_GROUP);
    FOR_ITEMS(k) count_index(CLEAT_ARGS, tally, tallied, given[k]);
  }
  for (long i = first + id; i < end; i += CLEAT_GROUP) count_index(CLEAT_ARGS, tally, tallied, index_at(i));
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint bin = id; bin < tallied; bin += CLEAT_GROUP)
    if (tally[bin] != 0) add_count(&out_at(bin), tally[bin]);
}
)CLC";

struct BincountPlan {
  Tiling tiling;  // its tile is a group's span
  size_t tallies;
};

inline BincountPlan plan_bincount(const DeviceInfo& info, const Traits& traits, size_t n, size_t bins) {
  const bool on_cpu = traits.style == Style::cpu;
  const size_t group = on_cpu ? 1 : traits.group_size, items = on_cpu || prefers_few_items(traits) ? 1 : 8;
  // Few bins leave a GPU room for more groups. Two sizes keep the builds few.
  const size_t room = std::min<size_t>(static_cast<size_t>(info.local_memory) / 4 * 15 / 16, size_t{1} << 18);
  const size_t tallies = on_cpu || bins > 2048 ? room : std::min<size_t>(room, 2048);
  // A group's tallies are worth adding to the result only after several times as many indices.
  const size_t shortest = std::max<size_t>(4 * std::min(bins, tallies), on_cpu ? 65536 : 1);
  const size_t longest = prefers_few_items(traits) ? 4096 * group : size_t{1} << 30;
  const size_t span = std::min(std::max(ceil_div(n, size_t{info.compute_units} * 4), shortest), longest);
  return {{on_cpu, false, group, items, round_up(span, group * items)}, tallies};
}

inline void count_bins(const View& out, const View& bins, Strays strays) {
  if (bins.size() == 0) return;
  const Queue& queue = out.queue;
  for (Traits fitted = traits(queue.device());;) {
    const auto [tiling, tallies] = plan_bincount(info(queue.device()), fitted, bins.size(), out.size());
    Routine routine(queue, "bincount", {indices_source, bincount_source});
    bind_indices(routine.output("out", out), bins, {out.size(), false});
    routine.count("span", tiling.tile).define("TALLIES", tallies).define("IS_HUGE", bins.size() > UINT32_MAX);
    if (strays == Strays::posted) routine.posts_strays("bincount", "bins");
    BuiltKernel& kernel = routine.kernel(tiling);
    if (narrow_groups(fitted, tiling.group, kernel, queue)) continue;
    return routine.run(kernel, groups_of(ceil_div(bins.size(), tiling.tile), tiling.group), bins.size());
  }
}

/// `weights`, which may be null, broadcast to the bins. Those of 16 bits are summed in float, and integers in 64 bits.
inline ArraySpec bincount_spec(const ArraySpec& bins, const ArraySpec* weights, std::int64_t length) {
  require_indices(bins.dtype, "bincount");
  if (length < 0) refuse({"bincount: the length cannot be negative, and is ", length});
  if (weights == nullptr) return {{length}, long_type};
  if (!is_number(weights->dtype))
    refuse({"bincount: weights must be numbers, and these are of ", describe(weights->dtype)});
  broadcast(row_major(weights->shape), bins.shape, "bincount");
  return {{length}, computed_type(sum_type(weights->dtype))};
}

/// A bin that is negative, or not below `length`, is a stray index.
inline View bincount_view(const View& bins, const View* weights, std::int64_t length, Strays strays = Strays::posted) {
  if (weights != nullptr) require_same_context(bins, *weights, "bincount");
  const ArraySpec of_weights = weights != nullptr ? spec_of(*weights) : ArraySpec{};
  const ArraySpec spec = bincount_spec(spec_of(bins), weights != nullptr ? &of_weights : nullptr, length);
  View out = allocate_view(bins.queue, spec.dtype, spec.shape);
  const IndexBounds bounds{out.size(), false};
  const std::uint64_t zeros[2] = {};
  fill_elements(out, zeros);
  if (weights != nullptr) {
    add_rows(out, sorted_places(out.queue, bins, bounds, strays, "bincount"),
             weights->with(broadcast(*weights, bins.shape, "bincount")), nullptr);
  } else {
    if (strays == Strays::refused) check_indices(bins, bounds, "bincount");
    count_bins(out, bins, strays);
  }
  return out;
}

}  // namespace cleat::detail
