// Running sums down the columns of matrices. Walking down them reads memory in order, where a scan would jump about.
#pragma once

#include <cleat/kernels/index/routine.hpp>

#include <algorithm>
#include <optional>

namespace cleat::detail {

// A work-item walks down one chunk of the rows, in up to STRIP neighbouring columns. Blocks of 8 rows are summed
// pairwise, their sums in 8s, those in 8s, and so on. With TOTALS it writes only the chunk's sums, and with CARRIES it
// starts from `carry`, the running sums of those.
inline constexpr char column_sums_source[] = R"CLC(
#define FOR_COLUMNS(k) for (int k = 0; k < (STRIP == 1 ? 1 : columns); ++k)
#define FOR_BLOCK(r) _Pragma("unroll") for (int r = 0; r < 8; ++r)

CLEAT_FUNCTION total sum_block(CLEAT_PARAMS, long at, int rows, total earlier) {
  total sum[8];
  FOR_BLOCK(r) {
    sum[r] = zero();
    if (r < rows) sum[r] = x_get(at + r * width);
  }
  FOR_BLOCK(r) if (r & 1) sum[r] = plus(sum[r & 6], sum[r]);
  FOR_BLOCK(r) if (r & 2) sum[r] = plus(sum[r & 4 | 1], sum[r]);
  FOR_BLOCK(r) if (r & 4) sum[r] = plus(sum[3], sum[r]);
#if !TOTALS
  FOR_BLOCK(r) if (r < rows) out_set(at + r * width, plus(earlier, sum[r]));
#endif
  return sum[7];
}

__kernel void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  if (get_global_id(0) >= cleat_n) return;
  const INDEX id = get_global_id(0), strips = (width + STRIP - 1) / STRIP;
  const INDEX piece = id / strips, plane = piece / (INDEX)chunks, chunk = piece - plane * (INDEX)chunks;
  const long column = (long)(id - piece * strips) * STRIP;
  const int columns = min((long)STRIP, width - column), rows = min(chunk_length, length - (long)chunk * chunk_length);
  long at = (plane * length + chunk * chunk_length) * width + column;

  total blocks[STRIP], earlier[STRIP], base[STRIP], closed[4][STRIP];
  FOR_COLUMNS(k) {
    base[k] = blocks[k] = closed[0][k] = closed[1][k] = closed[2][k] = closed[3][k] = zero();
#if CARRIES
    if (chunk > 0) base[k] = carry_get((piece - 1) * width + column + k);
#endif
    earlier[k] = base[k];
  }
  int row = 8;
  for (; row <= rows; row += 8, at += 8 * width) {
#if STRIP > 1 && defined(__clang__)
#pragma clang loop vectorize(assume_safety)
#endif
    FOR_COLUMNS(k) blocks[k] = plus(blocks[k], sum_block(CLEAT_ARGS, at + k, 8, plus(earlier[k], blocks[k])));
    if (row % 64 != 0) continue;
    FOR_COLUMNS(k) {
      closed[0][k] = plus(closed[0][k], blocks[k]), blocks[k] = zero();
      if (row % 512 == 0) closed[1][k] = plus(closed[1][k], closed[0][k]), closed[0][k] = zero();
      if (row % 4096 == 0) closed[2][k] = plus(closed[2][k], closed[1][k]), closed[1][k] = zero();
      if (row % 32768 == 0) closed[3][k] = plus(closed[3][k], closed[2][k]), closed[2][k] = zero();
      earlier[k] = plus(base[k], plus(closed[3][k], plus(closed[2][k], plus(closed[1][k], closed[0][k]))));
    }
  }
  if (rows % 8 != 0)
    FOR_COLUMNS(k) blocks[k] = plus(blocks[k], sum_block(CLEAT_ARGS, at + k, rows % 8, plus(earlier[k], blocks[k])));
#if TOTALS
  FOR_COLUMNS(k) out_set(piece * width + column + k, plus(earlier[k], blocks[k]));
#endif
}
)CLC";

struct ColumnPlan {
  size_t strip, chunk_length;  // the columns and the rows of one work-item
  size_t chunks;
};

/// Chunks cost a second reading of the input, so they are for when the columns alone would leave the device idle.
/// Nothing if a scan is better: for one column, and for what a GPU has in its cache, where launches take the time.
inline std::optional<ColumnPlan> plan_columns(const DeviceInfo& info, const Traits& traits, const AxisSplit& split) {
  if (split.width == 1) return std::nullopt;
  const bool on_cpu = traits.style == Style::cpu;
  const size_t strip = on_cpu ? 256 : 1, walks = split.planes * ceil_div(split.width, strip);
  const size_t longest = prefers_few_items(traits) ? 512 : 262144;
  const size_t shortest = on_cpu ? (size_t{1} << 19) / std::min(split.width, strip) : 64;
  const size_t enough = size_t{info.compute_units} * (on_cpu ? 1 : 384);
  const bool fills_device = walks * (on_cpu ? 3 : 1) >= enough;
  if (split.length <= (fills_device ? longest : std::min(shortest, longest))) return ColumnPlan{strip, split.length, 1};
  if (!on_cpu && split.planes * split.length * split.width <= 16 * enough) return std::nullopt;
  const size_t wanted = round_up(ceil_div(split.length, ceil_div(4 * enough, walks)), 8);
  const size_t chunk_length = std::min(std::max(wanted, shortest), longest);
  return ColumnPlan{strip, chunk_length, ceil_div(split.length, chunk_length)};
}

/// One launch. With `carry`, the running sums of the chunks, each chunk starts from the one before. With
/// `gives_totals`, `out` gets only the sum of each chunk.
inline void walk_columns(const View& x, const View& out, const AxisSplit& split, const ColumnPlan& plan, Op op,
                         bool gives_totals, const View* carry) {
  const Traits& of_device = traits(out.queue.device());
  const size_t items = split.planes * plan.chunks * ceil_div(split.width, plan.strip);
  const size_t group = of_device.style == Style::cpu ? 1 : of_device.group_size;
  const DType total = summed_type(out.dtype);
  Routine routine(out.queue, "cumsum_columns", {column_sums_source});
  routine.adds_in(total, op).input("x", x, total).output("out", out, total);
  if (carry != nullptr) routine.input("carry", *carry, total);
  routine.count("length", split.length).count("width", split.width);
  routine.count("chunks", plan.chunks).count("chunk_length", plan.chunk_length);
  routine.define("STRIP", plan.strip).define("TOTALS", gives_totals).define("CARRIES", carry != nullptr);
  routine.define("INDEX", cl_name(counter_type(items)));
  routine.run(routine.kernel({}), groups_of(ceil_div(items, group), group), items);
}

}  // namespace cleat::detail
