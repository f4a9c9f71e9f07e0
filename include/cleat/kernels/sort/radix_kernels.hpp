// One pass of a stable radix sort on 8-bit digits. `radix_count` tallies each span of the keys into a table that has a
// row for each digit; its exclusive scan tells `radix_scatter` where each span's keys go. Where the keys are rows that
// are sorted apart, each has a table of its own, and one scan goes through them all.
//
// KEY and VALUE are unsigned integers as wide as the elements, which travel unchanged. POSITION indexes the array.
#pragma once

namespace cleat::detail {

inline constexpr char radix_common_source[] = R"CLC(
#define DIGITS 256
#define PASS_PARAMS                                                                                              \
  __global const KEY* restrict keys, long key_offset, long length, long span, uint spans, ulong flip, int shift, \
      __global POSITION* table
#define DIGIT(key) ((uint)(ordered_key(key, (KEY)flip) >> shift) & (DIGITS - 1))

// One row has a kernel of its own, since a few more registers cost a GPU a fifth of its speed.
#if HAS_ROWS
#define KEY_ROW ((uint)get_group_id(0) / spans)
#define SPANS spans
#else
#define KEY_ROW 0
#define SPANS get_num_groups(0)
#endif
#define ROW_START (KEY_ROW * length)
#define SPAN (get_group_id(0) - KEY_ROW * SPANS)
#define SPAN_START (ROW_START + (long)SPAN * span)
#define SPAN_END (ROW_START + min(length, (long)(SPAN + 1) * span))
#define TABLE(digit) table[((long)KEY_ROW * DIGITS + (digit)) * SPANS + SPAN]

// With `numbers`, the values are the keys' positions in their row. With `finishes_indices`, they leave as longs,
// without the keys.
#ifdef VALUE
#define SCATTER_PARAMS                                                                                       \
  PASS_PARAMS, __global KEY* restrict out_keys, long out_key_offset, __global const VALUE* restrict values, \
      long value_offset, __global VALUE* restrict out_values, long out_value_offset, int numbers, int finishes_indices
#define STORE_VALUE(to, value)                                      \
  do {                                                              \
    if (finishes_indices) ((__global long*)out_values)[to] = value; \
    else out_values[out_value_offset + (to)] = value;               \
  } while (0)
#else
#define SCATTER_PARAMS PASS_PARAMS, __global KEY* restrict out_keys, long out_key_offset
#define finishes_indices 0
#endif
)CLC";

/// The CPU shape: a work-item walks its span in order.
inline constexpr char radix_serial_source[] = R"CLC(
#ifdef COUNTS
__kernel void radix_count(PASS_PARAMS) {
  // Four tallies, so that a run of equal digits does not wait on one counter.
  uint tally[4][DIGITS];
  for (int d = 0; d < DIGITS; ++d) tally[0][d] = tally[1][d] = tally[2][d] = tally[3][d] = 0;
  const long first = SPAN_START, end = SPAN_END;
  for (long i = first; i < end; ++i) ++tally[i & 3][DIGIT(keys[key_offset + i])];
  for (int d = 0; d < DIGITS; ++d) TABLE(d) = tally[0][d] + tally[1][d] + tally[2][d] + tally[3][d];
}
#else
// A CPU's prefetcher cannot follow 256 streams. With values there are twice as many, whose pages no longer stay at
// hand, so those leave in batches.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define FETCH(pointer) __builtin_prefetch((const void*)(size_t)(pointer), 1, 2)
#ifdef VALUE
#define BATCH 16
#endif
#else
#define FETCH(pointer)
#endif
#define AHEAD (BATCH + 16)
#ifndef BATCH
#define BATCH 1
#endif

#ifdef VALUE
#define FLUSH_VALUES(d, count)                                                                         \
  FETCH(out_values + out_value_offset + (to + AHEAD) * (finishes_indices ? 8 / sizeof(VALUE) : 1));    \
  for (int k = 0; k < count; ++k) STORE_VALUE(to + k, held_values[d][k])
#else
#define FLUSH_VALUES(d, count)
#endif
#define FLUSH(d, count)                                                                    \
  const long to = next[d];                                                                 \
  if (!finishes_indices) {                                                                 \
    FETCH(out_keys + out_key_offset + to + AHEAD);                                         \
    for (int k = 0; k < count; ++k) out_keys[out_key_offset + to + k] = held_keys[d][k];   \
  }                                                                                        \
  FLUSH_VALUES(d, count)

__kernel void radix_scatter(SCATTER_PARAMS) {
  POSITION next[DIGITS];
  int held[DIGITS];
  KEY held_keys[DIGITS][BATCH];
#ifdef VALUE
  VALUE held_values[DIGITS][BATCH];
#endif
  const long first = SPAN_START, end = SPAN_END;
  for (int d = 0; d < DIGITS; ++d) next[d] = TABLE(d), held[d] = 0;
  for (long i = first; i < end; ++i) {
    const KEY key = keys[key_offset + i];
    const uint d = DIGIT(key), place = held[d] % BATCH;
    if (BATCH > 1) held[d] = (place + 1) % BATCH;
    held_keys[d][place] = key;
#ifdef VALUE
    held_values[d][place] = numbers ? (VALUE)(i - ROW_START) : values[value_offset + i];
#endif
    if (place < BATCH - 1) continue;
    FLUSH(d, BATCH);
    next[d] += BATCH;
  }
  for (int d = 0; d < DIGITS; ++d) {
    FLUSH(d, held[d]);
  }
}
#endif
)CLC";

/// The GPU shape: a group sorts each tile of its span by digit in local memory, and so writes runs of neighbours.
inline constexpr char radix_grouped_source[] = R"CLC(
#define GROUP_KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define TILE (GROUP * ITEMS)
#define FOR_DIGITS(d) for (int d = id; d < DIGITS; d += GROUP)
#define FOR_ITEMS(k) _Pragma("unroll") for (int k = 0; k < ITEMS; ++k)

#ifdef COUNTS
GROUP_KERNEL void radix_count(PASS_PARAMS) {
  __local uint tally[DIGITS];
  const int id = get_local_id(0);
  FOR_DIGITS(d) tally[d] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const long end = SPAN_END;
  long first = SPAN_START;
  for (; first + TILE <= end; first += TILE) {
    KEY key[ITEMS];
    FOR_ITEMS(k) key[k] = keys[key_offset + first + id + k * GROUP];
    FOR_ITEMS(k) atomic_inc(&tally[DIGIT(key[k])]);
  }
  for (long i = first + id; i < end; i += GROUP) atomic_inc(&tally[DIGIT(keys[key_offset + i])]);
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_DIGITS(d) TABLE(d) = tally[d];
}
#else
// A warp is up to 32 work-items that rank a contiguous piece of the tile, one key each at a time.
#define LANES (GROUP < 32 ? GROUP : 32)
#define WARPS (GROUP / LANES)
#ifdef HAS_WARP_BARRIER
#define WARP_BARRIER() asm volatile("bar.warp.sync 0xffffffff;" : : : "memory")
#else
#define WARP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif

GROUP_KERNEL void radix_scatter(SCATTER_PARAMS) {
  __local uint holders[WARPS][DIGITS];   // A bit for each lane whose current key has this digit.
  __local ushort ranked[WARPS][DIGITS];  // A warp's count of a digit, and later its first place in the sorted tile.
  __local ushort tally[DIGITS], sixteens[DIGITS / 16];
  __local POSITION next[DIGITS], origin[DIGITS];
  __local WIDEST sorted[TILE];
  const int id = get_local_id(0), lane = get_local_id(0) % LANES, warp = get_local_id(0) / LANES;
  const int piece = warp * LANES * ITEMS + lane;
  FOR_DIGITS(d) next[d] = TABLE(d);
  for (int d = lane; d < DIGITS; d += LANES) holders[warp][d] = 0;

  const long end = SPAN_END;
  for (long first = SPAN_START; first < end; first += TILE) {
    const int size = (int)min((long)TILE, end - first);
    // Items are found by constant offsets from these, or each would hold registers of its own.
    const int unread = size - piece, unwritten = size - id;
    __global const KEY* my_keys = keys + key_offset + first + piece;
    __local const WIDEST* my_sorted = sorted + id;
    KEY key[ITEMS];
    FOR_ITEMS(k) key[k] = k * LANES < unread ? my_keys[k * LANES] : 0;
    for (int d = lane; d < DIGITS; d += LANES) ranked[warp][d] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // The digit is in the high half of a rank. Places past the end take the last digit, so they stay past the end.
    uint rank[ITEMS];
    FOR_ITEMS(k) {
      const uint digit = k * LANES < unread ? DIGIT(key[k]) : DIGITS - 1;
      atomic_xor(&holders[warp][digit], 1u << lane);
      WARP_BARRIER();
      const uint peers = holders[warp][digit], earlier = ranked[warp][digit];
      WARP_BARRIER();
      const uint place = popcount(peers & ((1u << lane) - 1));
      if (place == 0) {
        atomic_xor(&holders[warp][digit], peers);  // Clears them, and commutes with the next turn's marks.
        ranked[warp][digit] = earlier + popcount(peers);
      }
      rank[k] = digit << 16 | (earlier + place);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_DIGITS(d) {
      uint total = 0;
      for (int w = 0; w < WARPS; ++w) total += ranked[w][d];
      tally[d] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = id; row < DIGITS / 16; row += GROUP) {
      uint total = 0;
      for (int d = 16 * row; d < 16 * row + 16; ++d) {
        const uint here = tally[d];
        tally[d] = total;
        total += here;
      }
      sixteens[row] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_DIGITS(d) {
      uint start = tally[d];
      for (int row = 0; row < DIGITS / 16; ++row) start += row < d / 16 ? sixteens[row] : 0;
      origin[d] = next[d] - start;
      for (int w = 0; w < WARPS; ++w) {
        const uint here = ranked[w][d];
        ranked[w][d] = start;
        start += here;
      }
      next[d] = origin[d] + start;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_ITEMS(k) {
      rank[k] = (rank[k] & 0xffff) + ranked[warp][rank[k] >> 16];
      sorted[rank[k]] = key[k];
    }
#ifdef VALUE
    VALUE value[ITEMS];
    if (numbers) {
      FOR_ITEMS(k) value[k] = (VALUE)(first - ROW_START) + piece + k * LANES;
    } else {
      __global const VALUE* my_values = values + value_offset + first + piece;
      FOR_ITEMS(k) value[k] = k * LANES < unread ? my_values[k * LANES] : 0;
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    POSITION to[ITEMS];
    FOR_ITEMS(k) {
      const KEY moved = (KEY)my_sorted[k * GROUP];
      to[k] = origin[DIGIT(moved)] + id + k * GROUP;
      if (k * GROUP < unwritten && !finishes_indices) out_keys[out_key_offset + to[k]] = moved;
    }
#ifdef VALUE
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_ITEMS(k) sorted[rank[k]] = value[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_ITEMS(k) {
      if (k * GROUP < unwritten) STORE_VALUE(to[k], (VALUE)my_sorted[k * GROUP]);
    }
#endif
  }
}
#endif
)CLC";

}  // namespace cleat::detail
