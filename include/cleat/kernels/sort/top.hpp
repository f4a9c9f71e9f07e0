// The first few elements of each row in sorted order, without sorting the row.
#pragma once

#include <cleat/kernels/index/take.hpp>
#include <cleat/kernels/sort/keys.hpp>

#include <algorithm>
#include <cstdint>

namespace cleat::detail {

// Each row of `length` is cut into `chunks`, and a group gives the row-major positions of the first `k` in its chunk.
inline constexpr char top_chunk_source[] = R"CLC(
#define PRECEDES(key, at, other_key, other_at) ((key) < (other_key) || ((key) == (other_key) && (at) < (other_at)))
#define KEY_AT(i) ordered_key(x_at(first + (i)), (KEY)flip)
#define FIND_CHUNK(number)                                                                   \
  const long chunk = (number) % chunks, span = length / chunks, longer = length % chunks;    \
  const long first = (number) / chunks * length + chunk * span + min(chunk, longer);         \
  const uint count = span + (chunk < longer)
)CLC";

inline constexpr char top_serial_source[] = R"CLC(
__kernel void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  const long number = get_global_id(0);
  FIND_CHUNK(number);
  KEY keys[MOST], last = 0;
  uint places[MOST];
  for (uint i = 0; i < count; ++i) {
    const KEY key = KEY_AT(i);
    if (i >= k && key >= last) continue;
    uint slot = min(i, k - 1);
    for (; slot > 0 && keys[slot - 1] > key; --slot) keys[slot] = keys[slot - 1], places[slot] = places[slot - 1];
    keys[slot] = key, places[slot] = i;
    last = keys[min(i, k - 1)];
  }
  for (uint rank = 0; rank < k; ++rank) out_at(number * k + rank) = first + places[rank];
}
)CLC";

// Each work-item finds the first of its own elements. The k-th of those bounds the result, and only the work-items up
// to it have any element within that bound. Those few are listed, and ranked by counting.
inline constexpr char top_grouped_source[] = R"CLC(
CLEAT_FUNCTION uint rank_among(__local const KEY* keys, __local const uint* places, uint count, KEY key, uint at) {
  uint rank = 0;
  for (uint j = 0; j < count; ++j) rank += PRECEDES(keys[j], places[j], key, at);
  return rank;
}

__kernel __attribute__((reqd_work_group_size(CLEAT_GROUP, 1, 1))) void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  __local KEY keys[ROOM], last;
  __local uint places[ROOM], owners[CLEAT_GROUP], last_at, listed;
  const long number = get_group_id(0);
  FIND_CHUNK(number);
  const uint id = get_local_id(0);

  KEY best = (KEY)~(KEY)0;
  uint best_at = id, next = id;
  for (; next + (CLEAT_ITEMS - 1) * CLEAT_GROUP < count; next += CLEAT_ITEMS * CLEAT_GROUP) {
    KEY loaded[CLEAT_ITEMS];
    _Pragma("unroll") for (int j = 0; j < CLEAT_ITEMS; ++j) loaded[j] = KEY_AT(next + j * CLEAT_GROUP);
    _Pragma("unroll") for (int j = 0; j < CLEAT_ITEMS; ++j)
      if (loaded[j] < best) best = loaded[j], best_at = next + j * CLEAT_GROUP;
  }
  for (; next < count; next += CLEAT_GROUP) {
    const KEY key = KEY_AT(next);
    if (key < best) best = key, best_at = next;
  }
  keys[id] = best, places[id] = best_at;
  if (id == 0) listed = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint own_rank = rank_among(keys, places, CLEAT_GROUP, best, best_at);
  owners[own_rank] = id;
  if (own_rank == k - 1) last = best, last_at = best_at;
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint j = id; j < k * ((count + CLEAT_GROUP - 1) / CLEAT_GROUP); j += CLEAT_GROUP) {
    const uint at = owners[j % k] + j / k * CLEAT_GROUP;
    if (at >= count) continue;
    const KEY key = KEY_AT(at);
    if (PRECEDES(last, last_at, key, at)) continue;
    const uint slot = atomic_inc(&listed);
    keys[slot] = key, places[slot] = at;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint j = id; j < listed; j += CLEAT_GROUP) {
    const uint rank = rank_among(keys, places, listed, keys[j], places[j]);
    if (rank < k) out_at(number * k + rank) = first + places[j];
  }
}
)CLC";

/// Whether picking `k` of a row beats sorting it.
inline bool selection_suits(size_t length, size_t k, const Traits& traits) {
  const bool on_cpu = traits.style == Style::cpu;
  return k > 0 && k <= (on_cpu ? 64 : std::min<size_t>(traits.group_size / 2, 128)) && length > (on_cpu ? 16 * k : 512);
}

struct TopPlan {
  Tiling tiling;  // its tile is the longest chunk
  size_t room;    // for the listed elements
};

inline TopPlan plan_top(const DeviceInfo& info, const Traits& traits, size_t k, size_t key_bytes) {
  const size_t group = std::min<size_t>(traits.group_size, 256);
  const size_t room = std::min<size_t>(prefers_few_items(traits) ? 512 : 2048, info.local_memory / 2 / (key_bytes + 4));
  if (traits.style == Style::cpu || group < k || room < 2 * group) return {{true, false, 1, 1, 65536}, 0};
  return {{false, false, group, prefers_few_items(traits) ? 1U : 8U, std::min<size_t>(room / k * group, 32768)}, room};
}

/// The row-major positions in `x` of the first `k` of each row, as a stable sort would order them.
inline View top_positions(const View& x, size_t k, Order order) {
  const Queue& queue = x.queue;
  const auto length = static_cast<size_t>(x.shape.back());
  const size_t rows = x.size() / length;
  View found = allocate_view(queue, long_type, {0, k});
  for (Traits fitted = traits(queue.device()); rows > 0;) {
    const auto [tiling, room] = plan_top(info(queue.device()), fitted, k, x.dtype.size);
    const size_t chunks = ceil_div(length, tiling.tile);
    found = allocate_view(queue, long_type, {rows, chunks * k});
    Routine routine(queue, "topk",
                    {ordered_key_source, top_chunk_source, tiling.serial ? top_serial_source : top_grouped_source});
    routine.input("x", as_bytes(x)).output("out", found).count("length", length).count("chunks", chunks);
    routine.scalar("k", static_cast<cl_uint>(k)).scalar("flip", cl_ulong{flipped_bits(x.dtype, order)});
    routine.define(key_macros(x.dtype)).define("ROOM", room).define("MOST", 128);
    BuiltKernel& kernel = routine.kernel(tiling);
    if (narrow_groups(fitted, tiling.group, kernel, queue)) continue;
    routine.run(kernel, groups_of(rows * chunks, tiling.group), rows * chunks);
    if (chunks == 1) break;
    const View best = top_positions(take_view(x, found, std::nullopt, Strays::absent), k, order);
    found = take_view(found, best, std::nullopt, Strays::absent);
    break;
  }
  return found.with(row_major(with_axis_replaced(x.shape, x.rank() - 1, k)));
}

}  // namespace cleat::detail
