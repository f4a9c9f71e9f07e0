// Sorts short rows in local memory with a bitonic network, in one launch and with no scratch.
//
// A network is not stable, so each key becomes an item that is equal to another only if their order cannot show. Rows
// are padded to 2^BITS items with ones that are greater. Every comparison puts the lesser item first, so the padding
// never moves, and work on it is skipped.
#pragma once

namespace cleat::detail {

/// A work-item holds CLEAT_ITEMS slots of the tile at a time, whose numbers differ in LOG neighbouring bits, and makes
/// all the comparisons along those bits in registers. On a CPU, a slot is a vector with the items of LANES rows.
inline constexpr char network_source[] = R"CLC(
#define PASTE(a, b) a##b
#define VECTOR_OF(type, lanes) PASTE(type, lanes)
#if LANES == 1
typedef ITEM slot;
typedef int truth;
typedef uint held_tie;
typedef ushort tie_slot;
#else
typedef VECTOR_OF(ITEM, LANES) slot;
typedef VECTOR_OF(long, LANES) truth;
typedef slot held_tie;
typedef slot tie_slot;
#endif

#define FOR_ITEMS(k) _Pragma("unroll") for (int k = 0; k < CLEAT_ITEMS; ++k)
#define FOR_SHARES(t) for (int t = get_local_id(0); t < SLOTS / CLEAT_ITEMS; t += CLEAT_GROUP)
#define PADDED(s) ((s) + ((s) >> LOG))  // Spreads every round over the banks, or a cache's sets.
#define COLUMN(s) ((s) & ((1 << BITS) - 1))
#if CLEAT_GROUP == 1
#define BARRIER()
#else
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif

#define EXCHANGE(type, held, a, b, condition)                \
  {                                                          \
    const type lesser = (condition) ? held[b] : held[a];     \
    held[b] = (condition) ? held[a] : held[b], held[a] = lesser; \
  }
#if HAS_TIES
#define WITH_TIES(statement) statement
#define IS_BEFORE(b, a) ((item[b] < item[a]) | ((item[b] == item[a]) & (tie[b] < tie[a])))
#define ORDER(a, b)                                  \
  {                                                  \
    const truth swaps = IS_BEFORE(b, a);             \
    EXCHANGE(slot, item, a, b, swaps)                \
    EXCHANGE(held_tie, tie, a, b, swaps)             \
  }
#else
#define WITH_TIES(statement)
#define ORDER(a, b) EXCHANGE(slot, item, a, b, item[b] < item[a])
#endif
// Compares each item that lacks the highest bit of `mask` with the one whose number differs by `mask`.
#define STAGE(mask) FOR_ITEMS(k) if (k < (k ^ (mask))) ORDER(k, k ^ (mask))

#define TILE_PARAMS __local slot *tile, __local tie_slot *ties

// Sorts each run of CLEAT_ITEMS slots, or each row if those are shorter.
CLEAT_FUNCTION void sort_runs(CLEAT_PARAMS, TILE_PARAMS) {
  FOR_SHARES(t) {
    if (COLUMN(t * CLEAT_ITEMS) >= length) continue;
    const int at = PADDED(t * CLEAT_ITEMS);
    slot item[CLEAT_ITEMS];
    held_tie tie[CLEAT_ITEMS];
    FOR_ITEMS(k) {
      item[k] = tile[at + k];
      WITH_TIES(tie[k] = ties[at + k]);
    }
#pragma unroll
    for (int phase = 1; phase <= LOG; ++phase) {
      if (phase <= BITS) {
        STAGE((1 << phase) - 1)
#pragma unroll
        for (int bit = LOG - 2; bit >= 0; --bit)
          if (bit < phase - 1) STAGE(1 << bit)
      }
    }
    FOR_ITEMS(k) {
      tile[at + k] = item[k];
      WITH_TIES(ties[at + k] = tie[k]);
    }
  }
}

// The stages of a merge along the bits below `top`, as far as LOG of them go. The first stage of a merge `mirrors`: it
// compares the two sorted runs end against start.
CLEAT_FUNCTION void merge_round(CLEAT_PARAMS, TILE_PARAMS, int top, bool mirrors) {
  const int low = top > LOG ? top - LOG : 0, below = (1 << low) - 1;
  FOR_SHARES(t) {
    const int first = (t & ~below) << LOG | (t & below);
    if (COLUMN(first) + (1 << low) >= length) continue;
    const int lower = PADDED(first), upper = mirrors ? PADDED(first ^ below) : lower;
#define PLACE(k) ((k < CLEAT_ITEMS / 2 ? lower : upper) + PADDED(k << low))
    slot item[CLEAT_ITEMS];
    held_tie tie[CLEAT_ITEMS];
    FOR_ITEMS(k) {
      item[k] = tile[PLACE(k)];
      WITH_TIES(tie[k] = ties[PLACE(k)]);
    }
    if (mirrors) STAGE(CLEAT_ITEMS - 1)
#pragma unroll
    for (int bit = LOG - 1; bit >= 0; --bit)
      if (bit < (mirrors ? LOG - 1 : top)) STAGE(1 << bit)
    FOR_ITEMS(k) {
      tile[PLACE(k)] = item[k];
      WITH_TIES(ties[PLACE(k)] = tie[k]);
    }
  }
}
)CLC";

/// Follows `load_tile` and `store_tile`. There are `cleat_n` rows.
inline constexpr char network_kernel_source[] = R"CLC(
__kernel __attribute__((reqd_work_group_size(CLEAT_GROUP, 1, 1))) void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  __local slot tile[PADDED(MOST_SLOTS)];
  __local tie_slot ties[HAS_TIES ? PADDED(MOST_SLOTS) : 1];
  load_tile(CLEAT_ARGS, tile, ties);
  BARRIER();
  sort_runs(CLEAT_ARGS, tile, ties);
  BARRIER();
  UNROLL for (int phase = LOG + 1; phase <= BITS; ++phase) {
    merge_round(CLEAT_ARGS, tile, ties, phase, true);
    BARRIER();
    UNROLL for (int top = phase - LOG; top > 0; top -= LOG) {
      merge_round(CLEAT_ARGS, tile, ties, top, false);
      BARRIER();
    }
  }
  store_tile(CLEAT_ARGS, tile, ties);
}
)CLC";

}  // namespace cleat::detail
