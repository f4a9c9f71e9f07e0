// The kernels behind ReductionKernel and ScanKernel. All of them combine values strictly left to right, in a shape that
// depends only on the size, so operators need not commute and floats repeat bit for bit.
//
// They follow the user's snippets, which arrive as the functions cleat_neutral, cleat_input, cleat_operator,
// cleat_starts_segment and cleat_output. Each kernel serves every level of the recursion: level 0 reads the user's
// input, and a higher level reads the totals of the tiles below it.
#pragma once

namespace cleat::detail {

/// A `part` is the combination of a run of elements. With segments it also tells whether one starts in the run.
inline constexpr char fold_common_source[] = R"CLC(
#if CLEAT_SEGMENTED
// The flag is first, since rusticl miscopies a struct that starts with a byte.
typedef struct { CLEAT_FLAG starts; cleat_value value; } cleat_part;
#define VALUE(part) ((part).value)
#define STARTS(part) ((int)(part).starts)

CLEAT_FUNCTION cleat_part cleat_make_part(cleat_value value, int starts) {
  cleat_part part;
  part.value = value;
  part.starts = starts;
  return part;
}

CLEAT_FUNCTION cleat_part cleat_join(CLEAT_PARAMS, cleat_part a, cleat_part b) {
#if CLEAT_OPERATOR_SEES_SEGMENTS
  return cleat_make_part(cleat_operator(CLEAT_ARGS, a.value, b.value, b.starts), a.starts | b.starts);
#else
  if (b.starts) return b;
  return cleat_make_part(cleat_operator(CLEAT_ARGS, a.value, b.value, false), a.starts);
#endif
}

CLEAT_FUNCTION cleat_part cleat_element(CLEAT_PARAMS, long i) {
  const cleat_value value = cleat_input(CLEAT_ARGS, i);
  return cleat_make_part(value, cleat_starts_segment(CLEAT_ARGS, i, value));
}

#define JOIN(a, b) cleat_join(CLEAT_ARGS, a, b)
#define ELEMENT(i) cleat_element(CLEAT_ARGS, i)
#define NOTHING cleat_make_part(cleat_neutral(CLEAT_ARGS), 0)
#else
typedef cleat_value cleat_part;
#define VALUE(part) (part)
#define STARTS(part) 0
#define JOIN(a, b) cleat_operator(CLEAT_ARGS, a, b, false)
#define ELEMENT(i) cleat_input(CLEAT_ARGS, i)
#define NOTHING cleat_neutral(CLEAT_ARGS)
#endif

// What a kernel reads: `count` elements if `from_input`, or else `count` parts.
#define LEVEL_PARAMS int from_input, __global cleat_part* parts, long count
#define LEVEL_ARGS from_input, parts, count

CLEAT_FUNCTION cleat_part cleat_fetch(CLEAT_PARAMS, LEVEL_PARAMS, long i) {
  if (i >= count) return NOTHING;
  if (from_input) return ELEMENT(i);
  return parts[i];
}

#if CLEAT_SCANS
CLEAT_FUNCTION void cleat_emit(CLEAT_PARAMS, long i, cleat_part item, cleat_part before, bool starts, cleat_part last) {
  if (starts) before = NOTHING;
#if CLEAT_USES_LAST_ITEM
  if (i == cleat_n - 1) item = last;  // The two are rounded in different orders.
#endif
  cleat_output(CLEAT_ARGS, i, VALUE(item), VALUE(before), VALUE(last));
}
#endif

// Evaluates the input on its own, for a scan whose output would otherwise overwrite what other groups have yet to read.
#if CLEAT_STAGES_INPUT
__kernel void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS, __global cleat_part* parts) {
  const long i = get_global_id(0);
  if (i < cleat_n) parts[i] = ELEMENT(i);
}
#endif
)CLC";

/// The CPU shape: one work-item takes a tile of CLEAT_ITEMS blocks, each of CLEAT_ITEMS groups of four elements.
inline constexpr char fold_serial_source[] = R"CLC(
#define BLOCK (4 * CLEAT_ITEMS)
#define TILE (CLEAT_ITEMS * BLOCK)

#if CLEAT_SCANS
#define RUN 8

// `totals` holds the scanned totals of the tiles. No value is combined with more than 7 of its own size in a row:
// `runs` holds up to 8 runs, `closed[0]` up to 8 of those, and so on.
__kernel void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS, LEVEL_PARAMS, int emits, __global const cleat_part* totals) {
  const long tile = get_global_id(0);
  const long end = (tile + 1) * TILE < count ? (tile + 1) * TILE : count;
  cleat_part base = NOTHING, last = NOTHING, closed[3];
  for (int level = 0; level < 3; ++level) closed[level] = NOTHING;
  if (tile > 0) base = totals[tile - 1];
  if (CLEAT_USES_LAST_ITEM && emits) last = totals[get_global_size(0) - 1];
  cleat_part before = base;
  for (long i = tile * TILE, turns = 1; i < end; ++turns) {
    const long stop = i + 8 * RUN < end ? i + 8 * RUN : end;
    const cleat_part earlier = JOIN(base, JOIN(closed[2], JOIN(closed[1], closed[0])));
    cleat_part runs = NOTHING;
    // A run is scanned apart from what precedes it, which also lets the core overlap successive runs.
    for (; from_input && i + RUN <= stop; i += RUN) {
      cleat_part element[RUN];
#pragma unroll
      for (int k = 0; k < RUN; ++k) element[k] = ELEMENT(i + k);
      const cleat_part carry = JOIN(earlier, runs);
      cleat_part run = element[0];
#pragma unroll
      for (int k = 0; k < RUN; ++k) {
        if (k > 0) run = JOIN(run, element[k]);
        const cleat_part item = JOIN(carry, run);
        cleat_emit(CLEAT_ARGS, i + k, item, before, STARTS(element[k]), last);
        before = item;
      }
      runs = JOIN(runs, run);
    }
    for (cleat_part run = NOTHING; i < stop; ++i) {
      const cleat_part element = cleat_fetch(CLEAT_ARGS, LEVEL_ARGS, i);
      run = JOIN(run, element);
      const cleat_part sum = JOIN(runs, run), item = JOIN(earlier, sum);
      if (emits) cleat_emit(CLEAT_ARGS, i, item, before, STARTS(element), last);
      else parts[i] = item;
      before = item;
      if (i % RUN == RUN - 1) runs = sum, run = NOTHING;
    }
    closed[0] = JOIN(closed[0], runs);
    if (turns % 8 == 0) closed[1] = JOIN(closed[1], closed[0]), closed[0] = NOTHING;
    if (turns % 64 == 0) closed[2] = JOIN(closed[2], closed[1]), closed[1] = NOTHING;
  }
}
#else
// Combines the first CLEAT_ITEMS entries pairwise, each level written after the one before: a form that vectorises.
CLEAT_FUNCTION cleat_part cleat_fold_tree(CLEAT_PARAMS, cleat_part* tree) {
#pragma unroll
  for (int width = CLEAT_ITEMS / 2; width > 0; width /= 2) {
    for (int k = 0; k < width; ++k) tree[2 * width + k] = JOIN(tree[2 * k], tree[2 * k + 1]);
    tree += 2 * width;
  }
  return tree[0];
}

__kernel void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS, LEVEL_PARAMS, __global cleat_part* totals) {
  cleat_part blocks[2 * CLEAT_ITEMS], block[2 * CLEAT_ITEMS];
  for (int b = 0; b < CLEAT_ITEMS; ++b) {
    const long first = (long)get_global_id(0) * TILE + b * BLOCK;
    if (first >= count) {
      blocks[b] = NOTHING;
      continue;
    }
    if (from_input && first + BLOCK <= count) {
      for (int k = 0; k < CLEAT_ITEMS; ++k) {
        const long i = first + 4 * k;
        block[k] = JOIN(JOIN(ELEMENT(i), ELEMENT(i + 1)), JOIN(ELEMENT(i + 2), ELEMENT(i + 3)));
      }
    } else {
      for (int k = 0; k < BLOCK; ++k) {
        const cleat_part next = cleat_fetch(CLEAT_ARGS, LEVEL_ARGS, first + k);
        block[k / 4] = k % 4 == 0 ? next : JOIN(block[k / 4], next);
      }
    }
    blocks[b] = cleat_fold_tree(CLEAT_ARGS, block);
  }
  totals[get_global_id(0)] = cleat_fold_tree(CLEAT_ARGS, blocks);
}
#endif
)CLC";

/// `cleat_group_scan` in plain OpenCL C: returns the combination of the work-items before this one, and of all.
inline constexpr char group_scan_source[] = R"CLC(
#define ROW (CLEAT_GROUP < 16 ? CLEAT_GROUP : 16)
#define ROWS (CLEAT_GROUP / ROW)
#define SCRATCH (ROWS * (ROW + 1))  // A row's total follows it, which also spreads the rows over the banks.

CLEAT_FUNCTION cleat_part cleat_group_scan(CLEAT_PARAMS, cleat_part mine, __local cleat_part* scratch,
                                           cleat_part* total) {
  const int id = get_local_id(0);
  scratch[id + id / ROW] = mine;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < ROWS) {
    __local cleat_part* row = scratch + id * (ROW + 1);
    cleat_part run = NOTHING;
    for (int k = 0; k < ROW; ++k) {
      const cleat_part next = row[k];
      row[k] = run;
      run = JOIN(run, next);
    }
    row[ROW] = run;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  cleat_part before = NOTHING, run = NOTHING;
  for (int r = 0; r < ROWS; ++r) {
    if (r == id / ROW) before = run;
    run = JOIN(run, scratch[r * (ROW + 1) + ROW]);
  }
  *total = run;
  return JOIN(before, scratch[id + id / ROW]);
}
)CLC";

/// The GPU shape: a group reads a tile in coalesced order, and each work-item then combines CLEAT_ITEMS neighbours
/// from local memory. CLEAT_ITEMS is odd, so they meet in no bank. No loop's length depends on the size.
inline constexpr char fold_grouped_source[] = R"CLC(
#define TILE (CLEAT_GROUP * CLEAT_ITEMS)
#define GROUP_KERNEL __kernel __attribute__((reqd_work_group_size(CLEAT_GROUP, 1, 1)))

// With few items a second, unrolled copy of the snippets gains nothing, and rusticl drops its stores of structs.
#define IS_WHOLE_TILE(first) (CLEAT_ITEMS > 5 && (first) + TILE <= count)

// Fills `tile`. Bit k of the result tells whether a segment starts at the k-th element that this work-item fetched.
CLEAT_FUNCTION uint cleat_load_tile(CLEAT_PARAMS, LEVEL_PARAMS, __local cleat_part* tile) {
  const int id = get_local_id(0);
  const long first = (long)get_group_id(0) * TILE;
  uint starts = 0;
  if (from_input && IS_WHOLE_TILE(first)) {
    cleat_part element[CLEAT_ITEMS];
#pragma unroll
    for (int k = 0; k < CLEAT_ITEMS; ++k) element[k] = ELEMENT(first + id + k * CLEAT_GROUP);
#pragma unroll
    for (int k = 0; k < CLEAT_ITEMS; ++k) {
      tile[id + k * CLEAT_GROUP] = element[k];
      starts |= STARTS(element[k]) << k;
    }
  } else {
    for (int k = 0; k < CLEAT_ITEMS; ++k) {
      const cleat_part element = cleat_fetch(CLEAT_ARGS, LEVEL_ARGS, first + id + k * CLEAT_GROUP);
      tile[id + k * CLEAT_GROUP] = element;
      starts |= STARTS(element) << k;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return starts;
}

// In fours, so that no long chain of roundings forms.
CLEAT_FUNCTION cleat_part cleat_fold_run(CLEAT_PARAMS, __local const cleat_part* run) {
  cleat_part total = run[0], four = total;
#pragma unroll
  for (int k = 1; k < CLEAT_ITEMS; ++k) {
    if (k % 4 == 1) four = run[k];
    else four = JOIN(four, run[k]);
    if (k % 4 == 0 || k == CLEAT_ITEMS - 1) total = JOIN(total, four);
  }
  return total;
}

#if CLEAT_SCANS
// `totals` holds the scanned totals of the tiles, or with CLEAT_LOOKS_BACK the board on which they post them.
GROUP_KERNEL void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS, LEVEL_PARAMS, int emits, __global cleat_part* totals) {
  __local cleat_part scanned[1 + TILE], scratch[SCRATCH];  // Entry 0 is what precedes the tile.
  const int id = get_local_id(0);
  const long first = (long)get_group_id(0) * TILE;
  const uint starts = cleat_load_tile(CLEAT_ARGS, LEVEL_ARGS, scanned + 1);
  __local cleat_part* run = scanned + 1 + id * CLEAT_ITEMS;
  cleat_part total, base = NOTHING, last = NOTHING;
  const cleat_part earlier = cleat_group_scan(CLEAT_ARGS, cleat_fold_run(CLEAT_ARGS, run), scratch, &total);
#if CLEAT_LOOKS_BACK
  __local cleat_part found[LEVELS];
  base = cleat_look_back(CLEAT_ARGS, total, (__global ulong*)totals, found);
#else
  if (first > 0) base = totals[get_group_id(0) - 1];
  if (CLEAT_USES_LAST_ITEM && emits) last = totals[get_num_groups(0) - 1];
#endif
  if (id == 0) scanned[0] = base;
  cleat_part carry = JOIN(base, earlier), so_far = run[0];
#pragma unroll
  for (int k = 0; k < CLEAT_ITEMS; ++k) {
    if (k > 0) so_far = JOIN(so_far, run[k]);
    run[k] = JOIN(carry, so_far);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (emits && IS_WHOLE_TILE(first)) {
#pragma unroll
    for (int k = 0; k < CLEAT_ITEMS; ++k) {
      const int at = id + k * CLEAT_GROUP;
      cleat_emit(CLEAT_ARGS, first + id + k * CLEAT_GROUP, scanned[at + 1], scanned[at], starts >> k & 1, last);
    }
  } else {
    for (int k = 0, at = id; k < CLEAT_ITEMS && first + at < count; ++k, at += CLEAT_GROUP) {
      if (emits) cleat_emit(CLEAT_ARGS, first + at, scanned[at + 1], scanned[at], starts >> k & 1, last);
      else parts[first + at] = scanned[at + 1];
    }
  }
}
#else
GROUP_KERNEL void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS, LEVEL_PARAMS, __global cleat_part* totals) {
  __local cleat_part tile[TILE], scratch[SCRATCH];
  cleat_load_tile(CLEAT_ARGS, LEVEL_ARGS, tile);
  cleat_part total;
  cleat_group_scan(CLEAT_ARGS, cleat_fold_run(CLEAT_ARGS, tile + get_local_id(0) * CLEAT_ITEMS), scratch, &total);
  if (get_local_id(0) == 0) totals[get_group_id(0)] = total;
}
#endif
)CLC";

}  // namespace cleat::detail
