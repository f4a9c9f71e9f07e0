// The cpu family of attention: each work-item is a whole thread, with a row in each lane of its vectors.
#pragma once

#include <cleat/kernels/attention/families/common_source.hpp>
#include <cleat/kernels/attention/problem.hpp>
#include <cleat/kernels/gemm/families/cpu_vectors.hpp>

#include <algorithm>
#include <string>

namespace cleat::detail {

/// The rows are transposed once into scratch memory, and their scores and results stay so. Every product then
/// multiplies vectors of rows by single elements of the columns' operands, PN of them at a time. One kernel
/// runs every pass, since a CPU's compiler is slow and its branches are cheap.
inline constexpr char attention_cpu_source[] = R"(
#define VECTORS (BM / WIDTH)
#define EACH_VECTOR(j) UNROLL for (int j = 0; j < VECTORS; ++j)
#define LOOP UNROLL_ON_GPU for
// Clang would halve the vectors of a function that has none among its parameters.
#if defined(__clang__) && defined(__x86_64__)
#define WHOLE_VECTORS __attribute__((min_vector_width(512)))
#else
#define WHOLE_VECTORS
#endif
#define PADDED(depth) ((depth + PN - 1) / PN * PN)
#define PITCH(depth) ((PADDED(depth) + WIDTH - 1) / WIDTH * WIDTH)

// Beyond the edge the last row is packed again.
INLINE_ON_GPU void pack_rows(__global Vector* to, __global const T* from, const Matrix* matrix, int rows, long depth) {
  LOOP (int i = 0; i < BM; ++i) {
    __global const T* const row = from + min(i, rows - 1) * matrix->row;
    LOOP (long d = 0; d < depth; ++d) ((__global Real*)to)[d * BM + i] = load(row + d * matrix->col);
  }
}

WHOLE_VECTORS INLINE_ON_GPU void pack_cols(__global Real* to, __global const T* from, const Matrix* matrix, int cols, long depth) {
  const long whole = matrix->col == 1 ? depth / WIDTH * WIDTH : 0;
  LOOP (int i = 0; i < PADDED(cols); ++i, to += PITCH(depth)) {
    __global const T* const col = from + min(i, cols - 1) * matrix->row;
    LOOP (long d = 0; d < whole; d += WIDTH) {
      hint(col + BN * matrix->row + d);
      *(__global Vector*)(to + d) = load_vector(col + d);
    }
    LOOP (long d = whole; d < PADDED(depth); ++d) to[d] = d < depth ? load(col + d * matrix->col) : 0;
  }
}

// Sets `to[i]` to the sum over t of `a[i * across + t * along] * b[t]`, and adds `kept` times what it held, if given.
WHOLE_VECTORS INLINE_ON_GPU void multiply(__global Vector* restrict to, long count, __global const Real* restrict a, long across, long along,
                     __global const Vector* restrict b, long terms, const Vector* kept) {
  LOOP (long first = 0; first < count; first += PN, a += PN * across, to += PN * VECTORS) {
    Vector sums[PN][VECTORS];
    UNROLL for (int i = 0; i < PN; ++i) EACH_VECTOR(j) sums[i][j] = 0;
    _Pragma("unroll 2") for (long t = 0; t < terms; ++t) {
      UNROLL for (int i = 0; i < PN; ++i) {
        const Vector element = a[i * across + t * along];
        EACH_VECTOR(j) sums[i][j] = element * b[t * VECTORS + j] + sums[i][j];
      }
    }
    UNROLL for (int i = 0; i < PN; ++i)
      EACH_VECTOR(j) to[i * VECTORS + j] = kept ? kept[j] * to[i * VECTORS + j] + sums[i][j] : sums[i][j];
  }
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void attention_cpu(PARAMETERS(T)) {
  const Problem* const p = &problem;
  const long pitch = PITCH(p->depth), value_pitch = PITCH(p->value_depth), both = pitch + value_pitch;
  const long own_vectors = (2 * both + 2 * BN) * VECTORS + both * BN / WIDTH;
  __global Vector* const own_q = (__global Vector*)scratch + get_global_id(0) * own_vectors;
  __global Vector* const own_g = own_q + pitch * VECTORS;
  __global Vector* const outs = own_g + value_pitch * VECTORS;
  __global Vector* const dqs = outs + value_pitch * VECTORS;
  __global Vector* const scores = dqs + pitch * VECTORS;
  __global Vector* const slopes = scores + BN * VECTORS;
  __global Real* const own_k = (__global Real*)(slopes + BN * VECTORS);
  __global Real* const own_v = own_k + BN * pitch;

  LOOP (long task = get_global_id(0); task < p->batches * p->tiles * p->splits; task += get_global_size(0)) {
    const Place place = place_of(p, task);
    const long mask_at = mask_start(p, &place);
    pack_rows(own_q, q + start_of(p, &p->q, place.batch, place.row), &p->q, place.rows, p->depth);
    if (GIVES_DQ) pack_rows(own_g, g + start_of(p, &p->g, place.batch, place.row), &p->g, place.rows, p->value_depth);
    LOOP (long i = 0; i < both * VECTORS; ++i) outs[i] = 0;
    Vector peak[VECTORS], sum[VECTORS], decay[VECTORS];
    Statistics known[VECTORS];
    LOOP (int j = 0; j < VECTORS; ++j) {
      peak[j] = NOTHING, sum[j] = 0, decay[j] = 1;
      if (BACKWARD && !ROWS_ARE_KEYS) known[j] = LOAD_STATISTICS(j * WIDTH, 0);
    }

    LOOP (int first = 0; first < place.cols; first += BN) {
      const int cols = min(place.cols - first, BN);
      pack_cols(own_k, k + start_of(p, &p->k, place.batch, place.col + first), &p->k, cols, p->depth);
      pack_cols(own_v, v + start_of(p, &p->v, place.batch, place.col + first), &p->v, cols, p->value_depth);
      multiply(scores, cols, own_k, pitch, 1, own_q, p->depth, 0);
      if (GIVES_DQ) multiply(slopes, cols, own_v, value_pitch, 1, own_g, p->value_depth, 0);
      LOOP (int j = 0; j < VECTORS; ++j) {
        Vector top = peak[j], added = 0;
        LOOP (int i = 0, at = j; i < cols; ++i, at += VECTORS) {
          const Vector score = scores[at] = masked(scale * scores[at], p, &place, mask, mask_at, j * WIDTH, first + i);
          top = score > top ? score : top;
        }
        Statistics own = {finite_peak(top), (Vector)(0), (Vector)(0)};
        if (BACKWARD && !ROWS_ARE_KEYS) own = known[j];
        LOOP (int i = 0, at = j; i < cols; ++i, at += VECTORS) {
          if (ROWS_ARE_KEYS) own = LOAD_STATISTICS(0, first + i);
          const Vector weight = scores[at] = exp(scores[at] - own.peak - own.log_sum);
          if (GIVES_DQ) slopes[at] = weight * (slopes[at] - own.delta);
          added += weight;
        }
        if (BACKWARD) continue;
        decay[j] = exp(peak[j] - own.peak);
        sum[j] = sum[j] * decay[j] + added;
        peak[j] = top;
      }
      if (GIVES_OUT) multiply(outs, p->value_depth, own_v, 1, value_pitch, scores, cols, decay);
      if (GIVES_DQ) multiply(dqs, p->depth, own_k, 1, pitch, slopes, cols, decay);
    }

    LOOP (int j = 0; j < VECTORS; ++j) {
      const Vector factor = BACKWARD ? (Vector)(1) : finish_rows(p, &place, peaks, log_sums, j * WIDTH, peak[j], sum[j], true);
      LOOP (long d = 0; d < p->value_depth && GIVES_OUT; ++d)
        store_lanes(p, &place, out, p->value_depth, j * WIDTH, d, factor * outs[d * VECTORS + j]);
      LOOP (long d = 0; d < p->depth && GIVES_DQ; ++d)
        store_lanes(p, &place, dq, p->depth, j * WIDTH, d, scale * dqs[d * VECTORS + j]);
    }
  }
}
)";

/// With six of these, the sums take three quarters of the registers.
inline constexpr size_t cpu_attention_block = 6;

inline AttentionTile cpu_tile(const AttentionProblem& p, const DeviceInfo& device) {
  const size_t width = vector_width(p.type, device), vectors = p.rows <= width                   ? 1
                                                               : device.native_float_width >= 16 ? 4
                                                                                                 : 2;
  return {static_cast<unsigned>(width * vectors), 8 * cpu_attention_block};
}

inline std::string cpu_attention_source(const AttentionProblem&, const AttentionTile&) {
  return cat({gemm_vectors_source, attention_lanes_source, attention_cpu_source});
}

inline AttentionLaunch cpu_launch(const AttentionProblem& p, const AttentionPlan& plan, const DeviceInfo& device) {
  const AttentionTile& tile = plan.tile;
  const size_t width = vector_width(p.type, device);
  const auto pitch = [width](size_t depth) { return round_up(round_up(depth, cpu_attention_block), width); };
  const size_t both = pitch(p.depth) + pitch(p.value_depth);
  const size_t reals = 2 * (both + tile.cols) * tile.rows + both * tile.cols;
  // More work-items than cores even out causal tasks, whose lengths differ.
  const size_t groups = std::min(count_tasks(p, tile) * plan.splits, size_t{4} * device.compute_units);
  return {cat({" -DWIDTH=", width, " -DPN=", cpu_attention_block}), cpu_attention_source, nullptr, groups,
          groups * reals * real_size(p.type)};
}

}  // namespace cleat::detail
