// What the grouped reduction and scan use on NVIDIA devices: warp shuffles, and a scan in one pass over memory.
#pragma once

namespace cleat::detail {

/// Stands in for `group_scan_source`. CLEAT_GROUP is a multiple of 32.
inline constexpr char warp_scan_source[] = R"CLC(
#define SCRATCH (CLEAT_GROUP / 32)
#define WORDS ((int)(sizeof(cleat_part) + 3) / 4)
typedef union { cleat_part part; uint word[WORDS]; } cleat_words;

// The part held by the lane `distance` below this one.
CLEAT_FUNCTION cleat_part cleat_shuffle_up(cleat_part part, int distance) {
  cleat_words words;
  words.part = part;
#pragma unroll
  for (int w = 0; w < WORDS; ++w)
    asm volatile("shfl.sync.up.b32 %0, %0, %1, 0, 0xffffffff;" : "+r"(words.word[w]) : "r"(distance));
  return words.part;
}

CLEAT_FUNCTION cleat_part cleat_warp_scan(CLEAT_PARAMS, cleat_part mine) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const cleat_part other = cleat_shuffle_up(mine, distance);
    if (get_local_id(0) % 32 >= distance) mine = JOIN(other, mine);
  }
  return mine;
}

CLEAT_FUNCTION cleat_part cleat_group_scan(CLEAT_PARAMS, cleat_part mine, __local cleat_part* scratch,
                                           cleat_part* total) {
  const int lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
  const cleat_part scanned = cleat_warp_scan(CLEAT_ARGS, mine);
  const cleat_part lanes_before = cleat_shuffle_up(scanned, 1);
  if (lane == 31) scratch[warp] = scanned;
  barrier(CLK_LOCAL_MEM_FENCE);
  cleat_part before = NOTHING, run = scratch[0];
#pragma unroll
  for (int w = 1; w < SCRATCH; ++w) {
    if (w == warp) before = run;
    run = JOIN(run, scratch[w]);
  }
  *total = run;
  if (lane > 0) before = JOIN(before, lanes_before);
  return before;
}
)CLC";

/// Tiles post their totals on a board in global memory, in a tree of fan-out 32: level 0 has an entry for each tile,
/// level 1 for each 32 tiles, and so on. What precedes a tile is the combination of its older siblings at every level.
/// That is a fixed formula, so unlike a look-back that takes whichever prefix is ready, it always rounds alike.
///
/// A tile waits only for tiles before it, which is safe where groups start in order and keep running.
inline constexpr char look_back_source[] = R"CLC(
#define LEVELS 4

// Each word travels with its own "posted" flag in one 64-bit access, so no fence is needed. The board starts as zeros.
CLEAT_FUNCTION void cleat_post(__global ulong* entry, cleat_part part) {
  cleat_words words;
  words.part = part;
#pragma unroll
  for (int w = 0; w < WORDS; ++w)
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(entry + w), "l"(1ul << 32 | words.word[w]) : "memory");
}

CLEAT_FUNCTION cleat_part cleat_await(__global const ulong* entry) {
  cleat_words words;
#pragma unroll
  for (int w = 0; w < WORDS; ++w) {
    ulong posted;
    do {
      asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(posted) : "l"(entry + w) : "memory");
    } while (posted >> 32 == 0);
    words.word[w] = (uint)posted;
  }
  return words.part;
}

// Posts this tile's total and returns the combination of the tiles before it. Warp l handles level l.
CLEAT_FUNCTION cleat_part cleat_look_back(CLEAT_PARAMS, cleat_part total, __global ulong* board,
                                          __local cleat_part* found) {
  const uint lane = get_local_id(0) % 32, level = get_local_id(0) / 32, tile = get_group_id(0);
  if (get_local_id(0) == 0) cleat_post(board + tile * WORDS, total);
  if (level < LEVELS) {
    uint entries = (get_num_groups(0) + 31) / 32 * 32;
    for (uint below = 0; below < level; ++below) {
      board += entries * WORDS;
      entries = (entries / 32 + 31) / 32 * 32;
    }
    const uint node = tile >> 5 * level, older = node % 32;
    const bool completes_parent = (tile + 1) % (32u << 5 * level) == 0;
    cleat_part sibling = NOTHING;
    if (level == 0 && lane == older) sibling = total;
    else if (lane < older || completes_parent) sibling = cleat_await(board + (node - older + lane) * WORDS);
    const cleat_part scanned = cleat_warp_scan(CLEAT_ARGS, sibling);
    if (completes_parent && lane == 31 && level + 1 < LEVELS)
      cleat_post(board + (entries + node / 32) * WORDS, scanned);
    if (lane + 1 == older) found[level] = scanned;
    if (lane == 0 && older == 0) found[level] = NOTHING;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  cleat_part before = found[LEVELS - 1];
#pragma unroll
  for (int l = LEVELS - 2; l >= 0; --l) before = JOIN(before, found[l]);
  return before;
}
)CLC";

}  // namespace cleat::detail
