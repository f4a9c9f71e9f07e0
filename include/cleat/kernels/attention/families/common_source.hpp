// The OpenCL C that the attention kernels share.
#pragma once

namespace cleat::detail {

/// A query's weights are `exp(score - peak - log_sum)`. The peak is kept apart only with an additive mask, whose huge
/// entries would swallow the logarithm. It is 0 otherwise, and both are 0 for a query that attends to nothing.
inline constexpr char attention_statistics_source[] = R"(
INLINE Real reciprocal_or_zero(Real sum) { return sum == 0 ? 0 : 1 / sum; }

INLINE void save_statistics(__global Real* peaks, __global Real* log_sums, Real peak, Real sum, bool is_additive) {
  *peaks = sum == 0 || !is_additive ? 0 : peak;
  *log_sums = sum == 0 ? 0 : log(sum) + (is_additive ? 0 : peak);
}
)";

/// The description of a pass, a work-group's place in it, its mask, and the way out for its results. It takes:
///
///   BM, BN   the rows that a work-group keeps, and the columns that it takes at a time
///   AXES     of the batch, the innermost first
///   ON_GPU   0 if the code runs on a CPU, whatever the device calls itself
///
/// These are read from the Problem, unless they are defined as constants:
///
///   BACKWARD, ROWS_ARE_KEYS, GIVES_OUT, GIVES_DQ   as in AttentionPass
///   MASK, MASK_ROW, MASK_COL, SPLIT                the mask's type and strides, and whether there are splits
inline constexpr char attention_frame_source[] = R"(
// Each copy of a loop or a function takes a CPU's compiler a good part of a second.
#if ON_GPU
#define UNROLL_ON_GPU UNROLL
#define INLINE_ON_GPU INLINE
#define ZERO 0
#else
#define UNROLL_ON_GPU _Pragma("unroll 1")
#define INLINE_ON_GPU static __attribute__((noinline))
#define ZERO ((int)get_global_offset(0))  // Mesa unrolls any short loop whose start it knows
#endif
#define REPEAT(i, count) UNROLL_ON_GPU for (int i = ZERO; i < (count); ++i)

typedef struct {
  long offset, row, col, batch[AXES];
} Matrix;

typedef struct {
  long rows, cols, depth, value_depth, batches, tiles, splits, span, band, is_causal, mask_type;
  long is_backward, rows_are_keys, gives_out, gives_dq, extents[AXES];
  Matrix q, k, v, g, mask;
} Problem;

enum { NO_MASK, BOOL_MASK, STORED_MASK, COMPUTED_MASK };
#ifndef BACKWARD
#define BACKWARD (p->is_backward != 0)
#define ROWS_ARE_KEYS (p->rows_are_keys != 0)
#define GIVES_OUT (p->gives_out != 0)
#define GIVES_DQ (p->gives_dq != 0)
#endif
#ifndef MASK
#define MASK (p->mask_type)
#define SPLIT (p->splits > 1)
#endif
#ifndef MASK_ROW
#define MASK_ROW (p->mask.row)
#endif
#ifndef MASK_COL
#define MASK_COL (p->mask.col)
#endif
#define IS_ADDITIVE (MASK >= STORED_MASK)

#define PARAMETERS(In)                                                                                              \
  const Problem problem, const Real scale, __global const In* restrict q, __global const In* restrict k,            \
      __global const In* restrict v, __global const In* restrict g, __global const uchar* restrict mask,            \
      __global Real* restrict peaks, __global Real* restrict log_sums, __global const Real* restrict deltas,        \
      __global uchar* restrict out, __global uchar* restrict dq, __global uchar* restrict scratch

// Rows and columns count from here on. A query sees the keys up to the diagonal, where `col - row` is `diagonal`.
typedef struct {
  long row, col;
  long result;  // the first row's, among those of all the splits and batches
  long query;   // the first one's, among the statistics
  uint batch;
  int rows, cols, diagonal;
} Place;

// Batches are walked in bands whose columns fit in the cache together. In a band the longest tasks go first.
INLINE_ON_GPU Place place_of(const Problem* p, uint index) {
  const uint split = SPLIT ? index % (uint)p->splits : 0, task = SPLIT ? index / (uint)p->splits : index;
  const uint tiles = p->tiles, band = p->band, first = task / (band * tiles) * band, rest = task - first * tiles;
  const uint width = min(band, (uint)p->batches - first), tile = rest / width;
  const long far = 1 << 30;
  Place place;
  place.batch = first + rest % width;
  place.row = (long)(ROWS_ARE_KEYS ? tile : tiles - 1 - tile) * BM;
  place.rows = min(p->rows - place.row, (long)BM);
  place.col = split * p->span;
  long end = min(place.col + p->span, p->cols);
  if (p->is_causal && ROWS_ARE_KEYS) place.col = max(place.col, place.row);
  if (p->is_causal && !ROWS_ARE_KEYS) end = min(end, place.row + place.rows);
  place.cols = max(end - place.col, 0L);
  place.diagonal = p->is_causal ? clamp(place.row - place.col, -far, far) : ROWS_ARE_KEYS ? -far : far;
  place.result = (split * p->batches + place.batch) * p->rows + place.row;
  place.query = ROWS_ARE_KEYS ? place.batch * p->cols + place.col : place.batch * p->rows + place.row;
  return place;
}

INLINE_ON_GPU long start_of(const Problem* p, const Matrix* matrix, uint batch, long row) {
  long start = matrix->offset + row * matrix->row;
  UNROLL for (int axis = 0; axis < AXES - 1; ++axis) {
    start += (long)(batch % (uint)p->extents[axis]) * matrix->batch[axis];
    batch /= (uint)p->extents[axis];
  }
  return start + (long)batch * matrix->batch[AXES - 1];
}

INLINE long mask_start(const Problem* p, const Place* place) {
  return MASK == NO_MASK ? 0 : start_of(p, &p->mask, place->batch, place->row) + place->col * MASK_COL;
}

// What the mask adds to a score.
INLINE Real bias_at(const Problem* p, __global const uchar* mask, long at) {
  if (MASK == BOOL_MASK) return mask[at] ? 0 : -INFINITY;
  return MASK == STORED_MASK ? load((__global const T*)mask + at) : ((__global const Real*)mask)[at];
}

// A split stores its bare peak, sum and results, for attention_merge.
INLINE Real normaliser(const Problem* p, Real sum) { return SPLIT ? 1 : reciprocal_or_zero(sum); }

INLINE void store_statistics(const Problem* p, __global Real* peaks, __global Real* log_sums, long at, Real peak, Real sum) {
  if (SPLIT) {
    peaks[at] = peak;
    log_sums[at] = sum;
  } else {
    save_statistics(peaks + at, log_sums + at, peak, sum, IS_ADDITIVE);
  }
}

INLINE void store_result(const Problem* p, __global uchar* results, long at, Real value) {
  if (SPLIT) {
    ((__global Real*)results)[at] = value;
  } else {
    store(value, (__global T*)results + at);
  }
}
)";

/// For the kernels that keep WIDTH adjacent rows in the lanes of a Vector, so that a softmax never crosses lanes.
inline constexpr char attention_lanes_source[] = R"(
typedef union {
  Vector whole;
  Real lanes[WIDTH];
} Lanes;

#define NOTHING ((Vector)(-INFINITY))
__constant Real lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// The scaled scores of one column, as the softmax takes them. `start` is the mask's.
INLINE Vector masked(Vector scores, const Problem* p, const Place* place, __global const uchar* mask, long start,
                     int row, int col) {
  if (col >= place->cols) return NOTHING;
  if (MASK != NO_MASK) {
    Lanes bias;
    if (MASK_ROW == 0) {
      bias.whole = bias_at(p, mask, start + col * MASK_COL);
    } else {
      REPEAT(i, WIDTH) bias.lanes[i] = bias_at(p, mask, start + min(row + i, place->rows - 1) * MASK_ROW + col * MASK_COL);
    }
    scores = bias.whole == NOTHING ? NOTHING : scores + bias.whole;
  }
  const int crossing = col - row - place->diagonal;  // the lane that is on the diagonal
  if (ROWS_ARE_KEYS ? crossing >= WIDTH : crossing <= 0) return scores;
  const Vector beyond = JOIN(vload, WIDTH)(0, lane_numbers) - (Real)crossing;
  return (ROWS_ARE_KEYS ? -beyond : beyond) < (Vector)(0) ? NOTHING : scores;
}

// Takes the place of a peak in subtractions, so that a row with no keys yet gives no NaN.
INLINE Vector finite_peak(Vector peak) { return peak == NOTHING ? (Vector)(0) : peak; }

typedef struct {
  Vector peak, log_sum, delta;
} Statistics;

INLINE Statistics load_statistics(const Problem* p, const Place* place, __global const Real* peaks,
                                  __global const Real* log_sums, __global const Real* deltas, int row, int col) {
  Lanes peak, log_sum, delta;
  if (ROWS_ARE_KEYS) {
    const long at = place->query + min(col, place->cols - 1);
    peak.whole = peaks[at], log_sum.whole = log_sums[at], delta.whole = deltas[at];
  } else {
    REPEAT(i, WIDTH) {
      const long at = place->query + min(row + i, place->rows - 1);
      peak.lanes[i] = peaks[at], log_sum.lanes[i] = log_sums[at], delta.lanes[i] = deltas[at];
    }
  }
  const Statistics all = {peak.whole, log_sum.whole, delta.whole};
  return all;
}
#define LOAD_STATISTICS(row, col) load_statistics(p, &place, peaks, log_sums, deltas, row, col)

// Stores the statistics if `owns`, and gives what to multiply `out` by.
INLINE_ON_GPU Vector finish_rows(const Problem* p, const Place* place, __global Real* peaks, __global Real* log_sums, int row,
                          Vector peak, Vector sum, bool owns) {
  Lanes tops, sums, factors;
  tops.whole = peak;
  sums.whole = sum;
  REPEAT(i, WIDTH) {
    if (owns && row + i < place->rows)
      store_statistics(p, peaks, log_sums, place->result + row + i, tops.lanes[i], sums.lanes[i]);
    factors.lanes[i] = normaliser(p, sums.lanes[i]);
  }
  return factors.whole;
}

INLINE_ON_GPU void store_lanes(const Problem* p, const Place* place, __global uchar* results, long depth, int row, long at,
                        Vector vector) {
  Lanes values;
  values.whole = vector;
  REPEAT(i, WIDTH)
    if (row + i < place->rows && at < depth) store_result(p, results, (place->result + row + i) * depth + at, values.lanes[i]);
}
)";

/// Adds up the splits' results in order, one element for each work-item. Those of a forward pass have peaks of their
/// own. It takes BACKWARD.
inline constexpr char attention_merge_source[] = R"(
__kernel void attention_merge(__global T* restrict results, __global Real* restrict peaks, __global Real* restrict log_sums,
                              __global const Real* restrict parts, __global const Real* restrict part_peaks,
                              __global const Real* restrict part_sums, long rows, long depth, int splits, int is_additive) {
  const long at = get_global_id(0), row = at / max(depth, 1L);
  if (row >= rows) return;
  Real peak = -INFINITY, sum = 0, total = 0;
  for (int split = 0; split < splits && !BACKWARD; ++split) peak = fmax(peak, part_peaks[split * rows + row]);
  for (int split = 0; split < splits; ++split) {
    const Real weight = BACKWARD || peak == -INFINITY ? 1 : exp(part_peaks[split * rows + row] - peak);
    if (!BACKWARD) sum += weight * part_sums[split * rows + row];
    if (depth > 0) total += weight * parts[split * rows * depth + at];
  }
  if (depth > 0) store(BACKWARD ? total : total * reciprocal_or_zero(sum), results + at);
  if (!BACKWARD && at == row * max(depth, 1L)) save_statistics(peaks + row, log_sums + row, peak, sum, is_additive);
}
)";

}  // namespace cleat::detail
