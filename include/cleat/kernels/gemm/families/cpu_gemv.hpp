// The direct family's kernel for a real matrix times a vector on a CPU.
#pragma once

#include <cleat/device/traits.hpp>
#include <cleat/kernels/gemm/families/cpu_vectors.hpp>
#include <cleat/kernels/gemm/launch.hpp>

#include <algorithm>

namespace cleat::detail {

/// C has one column. A work-item takes at most BM rows, and reads A in the order that it lies, four lines at a time.
inline constexpr char gemm_cpu_gemv_source[] = R"(
typedef union {
  Vector whole;
  Real parts[WIDTH];
} Lanes;

INLINE void dot_rows(Real* sums, __global const T* a, long stride, __global const T* x, int rows, int depth) {
  for (int row = 0; row < rows; row += 4) {
    __global const T* lines[4];
    Lanes lanes[4];
    UNROLL for (int i = 0; i < 4; ++i) lines[i] = a + min(row + i, rows - 1) * stride, lanes[i].whole = 0;
    int d = 0;
    for (; d + WIDTH <= depth; d += WIDTH)
      UNROLL for (int i = 0; i < 4; ++i) lanes[i].whole += load_vector(lines[i] + d) * load_vector(x + d);
    UNROLL for (int i = 0; i < 4; ++i) {
      Real sum = 0;
      UNROLL for (int j = 0; j < WIDTH; ++j) sum += lanes[i].parts[j];
      for (int rest = d; rest < depth; ++rest) sum += load(lines[i] + rest) * load(x + rest);
      sums[row + i] = sum;
    }
  }
}

INLINE void add_columns(Vector* sums, __global const T* a, long stride, __global const T* x, long step, int rows, int count) {
  Real factors[4];
  UNROLL for (int i = 0; i < count; ++i) factors[i] = load(x + i * step);
  for (int v = 0; v < rows / WIDTH; ++v)
    UNROLL for (int i = 0; i < count; ++i) sums[v] += factors[i] * load_vector(a + i * stride + v * WIDTH);
  for (int row = rows / WIDTH * WIDTH; row < rows; ++row)
    UNROLL for (int i = 0; i < count; ++i) ((Real*)sums)[row] += factors[i] * load(a + i * stride + row);
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void gemm_cpu_gemv(PARAMETERS(T)) {
  const ulong height = (p.m + p.tiles_m - 1) / p.tiles_m;
  const uint task = get_global_id(0), layer = task / p.tiles_m;
  const Place place = place_at(&p, task % p.tiles_m * height, 0, layer / p.splits, layer % p.splits);
  const Output out = OUTPUT_AT(place);
  const int rows = min(height, (ulong)out.rows);
  a += start_of(&p, &p.a, place.batch, place.row, place.first);
  b += start_of(&p, &p.b, place.batch, 0, place.first);

  Vector sums[BM / WIDTH];
  if (p.lanes_adjacent) {
    dot_rows((Real*)sums, a, p.a.row, b, rows, place.depth);
  } else {
    for (int v = 0; v * WIDTH < rows; ++v) sums[v] = 0;
    int d = 0;
    for (; d + 4 <= place.depth; d += 4) add_columns(sums, a + d * p.a.col, p.a.col, b + d * p.b.col, p.b.col, rows, 4);
    for (; d < place.depth; ++d) add_columns(sums, a + d * p.a.col, p.a.col, b + d * p.b.col, p.b.col, rows, 1);
  }
  for (int row = 0; row < rows; ++row) finish(&out, row, 0, ((Real*)sums)[row]);
}
)";

inline bool dots_rows(const GemmProblem& p) { return p.a.col_stride == 1 && p.b.row_stride == 1; }

inline bool suits_cpu_gemv(const GemmProblem& p, const Traits& traits) {
  return traits.style == Style::cpu && !is_pair(p.type) && p.implicit == nullptr && p.n == 1 && p.k > 0 &&
         (dots_rows(p) || p.a.row_stride == 1);
}

inline GemmLaunch cpu_gemv_launch(const GemmProblem& p, const GemmPlan& plan, const DeviceInfo& device) {
  constexpr size_t most_rows = 2048;
  GemmLaunch spec;
  spec.name = "gemm_cpu_gemv";
  spec.sources = {gemm_vectors_source, gemm_cpu_gemv_source};
  spec.options = cat({"-DBM=", most_rows, " -DBN=1 -DWIDTH=", vector_width(p.type, device)});
  spec.sum = computed_type(p.type);
  spec.lanes_adjacent = dots_rows(p);
  const size_t shares = ceil_div(device.compute_units, p.batches() * plan.splits);
  spec.tile_m = even_part(p.m, round_up(ceil_div(p.m, most_rows), shares), 16);
  spec.groups = count_tiles(p, spec.tile_m, 1, plan.splits);
  return spec;
}

}  // namespace cleat::detail
