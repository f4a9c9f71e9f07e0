// The OpenCL C of attention on NVIDIA's tensor cores. mma.sync and wgmma give a lane the same share of a product, so
// one kernel serves both.
#pragma once

namespace cleat::detail {

/// Operands in local memory. A tile is a row of boxes, each 64 depths wide and swizzled as wgmma wants it.
///
/// A warp has BLOCKS blocks of 16 rows, 64 apart. Of a block's results, a lane holds in element `e` the row
/// `LANE / 4 + ROW_OF(e)` and the column `LANE % 4 * 2 + COL_OF(e)`.
inline constexpr char attention_tiles_source[] = R"(
#define BLOCKS (BM * 2 / ITEMS)
#define EACH_BLOCK(i) UNROLL for (int i = 0; i < BLOCKS; ++i)
#define ROW_OF(e) ((e) / 2 % 2 * 8)
#define COL_OF(e) ((e) / 4 * 8 + (e) % 2)
#define STEPS(depth) (((depth) + 15) / 16)
#define WIDE(depth) (((depth) + 63) / 64 * 64)

// Starts to copy `height` rows, with zeros after the first `rows`, and from `depth` to the end of its step.
INLINE void copy_rows(__local ushort* to, __global const ushort* from, long stride, int height, int depth, int rows) {
  const int row = (uint)get_local_id(0) / 8, col = (uint)get_local_id(0) % 8 * 8;
  to += row * 64 + (col ^ row % 8 * 8);
  from += row * stride + col;
  UNROLL for (int y = 0; y < height; y += ITEMS / 8, from += ITEMS / 8 * stride) {
    UNROLL for (int x = 0; x < depth; x += 64) {
      const int bytes = x + 64 <= depth ? 16 : 2 * clamp(depth - x - col, 0, 8);
      if (height % (ITEMS / 8) == 0 || row + y < height)
        copy_async(to + x * height + y * 64, from + x, 16, rows == height || row + y < rows ? bytes : 0);
    }
  }
}

// Loads a block of 16 by 16. Its four matrices go down first, or else across first.
INLINE void load_block(uint to[4], __local const ushort* tile, int height, int row, int col, bool goes_down, bool transposes) {
  const uint inner = LANE / 8 % 2 * 8, outer = LANE / 16 * 8;
  tile += (LANE % 8 + (goes_down ? inner : outer)) * 64 + ((col % 64 + (goes_down ? outer : inner)) ^ LANE % 8 * 8);
  tile += col / 64 * 64 * height + row * 64;
  if (transposes) {
    load_matrices_transposed(to, tile);
  } else {
    load_matrices(to, tile);
  }
}

INLINE void pack(uint to[BLOCKS][BN / 4], const float from[BLOCKS][BN / 2]) {
  EACH_BLOCK(i) UNROLL for (int e = 0; e < BN / 4; ++e) to[i][e] = pack_narrow(from[i][2 * e], from[i][2 * e + 1]);
}
)";

/// The two products on mma.sync, which are done when they return.
inline constexpr char attention_warp_products_source[] = R"(
#define uniform_warp() ((uint)get_local_id(0) / 32)
#define begin_products()
#define commit_products()
#define wait_for_products(pending)
#define PIN(kind, array)
#define AFTER(kind, array, statement)
#define sync_group() barrier(CLK_LOCAL_MEM_FENCE)

// `top` is the warp's first row.
INLINE void score(float sums[BLOCKS][BN / 2], __local const ushort* rows, int top, __local const ushort* cols, int depth) {
  EACH_BLOCK(i) UNROLL for (int e = 0; e < BN / 2; ++e) sums[i][e] = 0;
  UNROLL for (int step = 0; step < STEPS(depth); ++step) {
    uint a[BLOCKS][4], b[4];
    EACH_BLOCK(i) load_block(a[i], rows, BM, top + 64 * i, 16 * step, true, false);
    UNROLL for (int j = 0; j < BN / 8; ++j) {
      if (j % 2 == 0) load_block(b, cols, BN, 8 * j, 16 * step, false, false);
      EACH_BLOCK(i) mma_narrow(sums[i] + 4 * j, a[i], b[j % 2 * 2], b[j % 2 * 2 + 1]);
    }
  }
}

INLINE void add_product(float sums[], const uint weights[BLOCKS][BN / 4], __local const ushort* cols, int depth) {
  UNROLL for (int step = 0; step < BN / 16; ++step) {
    uint b[4];
    UNROLL for (int j = 0; j < 2 * STEPS(depth); ++j) {
      if (j % 2 == 0) load_block(b, cols, BN, 16 * step, 8 * j, true, true);
      EACH_BLOCK(i) mma_narrow(sums + 8 * i * STEPS(depth) + 4 * j, weights[i] + 4 * step, b[j % 2 * 2], b[j % 2 * 2 + 1]);
    }
  }
}
#define accumulate(sums, weights, cols, depth) add_product(sums[0], weights, cols, depth)
)";

/// The two products on wgmma, which only start.
inline constexpr char attention_warpgroup_products_source[] = R"(
#define begin_products() sm90a("wgmma.fence.sync.aligned;")
#define commit_products() sm90a("wgmma.commit_group.sync.aligned;")
#define wait_for_products(pending) sm90a("wgmma.wait_group.sync.aligned %0;", "n"(pending))
#define PIN(kind, array) \
  EACH_BLOCK(i_) UNROLL for (int e_ = 0; e_ < (int)sizeof(array[0]) / 4; ++e_) pin_##kind(array[i_][e_])
#define AFTER(kind, array, statement) PIN(kind, array); fence_schedule(p->splits); statement
// Unlike barrier(), this may stand in different branches for different warps.
#define sync_group() ptx("fence.proxy.async.shared::cta; bar.sync 1, %0;", "n"(ITEMS))

// As describe(), for boxes of any height. All that varies at run time is one sum in the low word.
INLINE ulong describe_tile(__local const ushort* tile, int height, bool along_k, int step) {
  const ulong first = describe(tile, along_k, 0);
  const uint moved = along_k ? step / 4 * height * 8 + step % 4 * 2 : step * 128 + ((uint)(height - 64) * 8 << 16);
  return upsample((uint)(first >> 32), (uint)first + moved);
}

INLINE void score(float sums[BLOCKS][BN / 2], __local const ushort* rows, int top, __local const ushort* cols, int depth) {
  EACH_BLOCK(i) {
    UNROLL for (int step = 0; step < STEPS(depth); ++step) {
      const ulong b = describe_tile(cols, BN, true, step);
      wgmma(sums[i], describe_tile(rows + (top / 64 + i) * 64 * 64, BM, true, step), b, step, true, true);
    }
  }
}

#define accumulate(sums, weights, cols, depth)                 \
  EACH_BLOCK(i_) UNROLL for (int s_ = 0; s_ < BN / 16; ++s_) \
    wgmma_##sums(sums[i_], weights[i_] + 4 * s_, describe_tile(cols, BN, false, s_), 1, false)
)";

/// What happens to single scores, between the products and after them. A lane's rows are numbered `2 * block + half`.
inline constexpr char attention_weights_source[] = R"(
#define EACH_ROW(r) UNROLL for (int r = 0; r < 2 * BLOCKS; ++r)
#define EACH_SCORE(i, e) EACH_BLOCK(i) UNROLL for (int e = 0; e < BN / 2; ++e)
#define ROW_NUMBER(i, e) (2 * (i) + (e) / 2 % 2)
#define OWN_ROW(top, r) ((top) + (r) / 2 * 64 + (r) % 2 * 8 + (int)(LANE / 4))
#define OWN_COL ((int)(LANE % 4 * 2))

// Unless PRESCALED, scores stay bare, and one multiply-add scales them, subtracts, and changes to base 2.
#define SCALE_LEFT (PRESCALED ? 1 : scale)

INLINE void apply_mask(float scores[BLOCKS][BN / 2], const Problem* p, const Place* place, __global const uchar* mask,
                       long start, int top, int first, float scale, bool is_edge) {
  EACH_SCORE(i, e) {
    const int row = OWN_ROW(top, ROW_NUMBER(i, e)), col = first + OWN_COL;
    float score = PRESCALED ? scale * scores[i][e] : scores[i][e];
    if (MASK != NO_MASK) {
      const long across = is_edge ? min(col + COL_OF(e), place->cols - 1) : (long)col + COL_OF(e);
      const float bias = bias_at(p, mask, start + min(row, place->rows - 1) * MASK_ROW + across * MASK_COL);
      score = bias == -INFINITY ? -INFINITY : IS_ADDITIVE ? score + bias : score;
    }
    const int crossing = row + place->diagonal - col, end = place->cols - col;
    const bool is_seen = ROWS_ARE_KEYS ? COL_OF(e) >= crossing && COL_OF(e) < end : COL_OF(e) < min(crossing + 1, end);
    scores[i][e] = !is_edge || is_seen ? score : -INFINITY;
  }
}

// Turns scores into weights, and gives the factor by which each row's earlier weights have shrunk.
INLINE void online_softmax(float scores[BLOCKS][BN / 2], float peak[], float sum[], float decay[], float scale) {
  const float rate = SCALE_LEFT * M_LOG2E_F;
  float base[2 * BLOCKS];
  EACH_ROW(r) base[r] = peak[r];
  EACH_SCORE(i, e) base[ROW_NUMBER(i, e)] = fmax(base[ROW_NUMBER(i, e)], scores[i][e]);
  EACH_ROW(r) {
    float top = fmax(base[r], shuffle_xor(base[r], 1));
    top = fmax(top, shuffle_xor(top, 2));
    base[r] = top == -INFINITY ? 0 : top;
    decay[r] = fast_exp2((peak[r] - base[r]) * rate);
    peak[r] = top;
    sum[r] *= decay[r];
  }
  EACH_SCORE(i, e) {
    const float score = scores[i][e], top = base[ROW_NUMBER(i, e)];
    sum[ROW_NUMBER(i, e)] += scores[i][e] = fast_exp2(PRESCALED ? (score - top) * rate : fma(score, rate, -top * rate));
  }
}

INLINE float weight_of(const Problem* p, float score, float peak, float log_sum, float scale) {
  return fast_exp2(fma(IS_ADDITIVE ? score - peak : score, SCALE_LEFT * M_LOG2E_F, log_sum * -M_LOG2E_F));
}

// Neighbours trade pairs to get runs of four, since stores that fill part of a 32-byte sector are several times slower.
INLINE void store_rows(const Problem* p, const Place* place, __global uchar* results, const float* sums, int depth,
                       int top, const float factor[]) {
  const bool is_odd = LANE % 2;
  EACH_ROW(r) {
    const int row = OWN_ROW(top, r);
    const long start = (place->result + row) * depth;
    UNROLL for (int step = 0; step < STEPS(depth); ++step) {
      const float* const own = sums + (r / 2 * STEPS(depth) + step) * 8 + r % 2 * 2;
      if (SPLIT || depth % 4 != 0) {
        UNROLL for (int e = 0; e < 4; ++e) {
          const int at = 16 * step + e / 2 * 8 + OWN_COL + e % 2;
          if (row < place->rows && at < depth) store_result(p, results, start + at, factor[r] * own[e / 2 * 4 + e % 2]);
        }
        continue;
      }
      const uint left = pack_narrow(factor[r] * own[0], factor[r] * own[1]);
      const uint right = pack_narrow(factor[r] * own[4], factor[r] * own[5]);
      const uint traded = as_uint(shuffle_xor(as_float(is_odd ? left : right), 1));
      const int at = 16 * step + (int)(LANE % 2 * 8 + LANE % 4 / 2 * 4);
      if (row < place->rows && (depth % 16 == 0 || at < depth))
        *(__global uint2*)((__global ushort*)results + start + at) = (uint2)(is_odd ? traded : left, is_odd ? right : traded);
    }
  }
}
)";

/// Tiles of columns pass through a ring of STAGES slots. It also takes DEPTH, VALUE_DEPTH and PRESCALED,
/// and LAGGED or STAGGERED as in Overlap. Either puts off a tile's last products until the next tile's first have
/// started, which keeps its slot for one more turn.
inline constexpr char attention_tensor_source[] = R"(
#define DEFERS (LAGGED || STAGGERED)
#define AHEAD (STAGES - 1 - DEFERS)
#define HAS_STATISTICS (BACKWARD && ROWS_ARE_KEYS)

typedef struct {
  ushort q[BM * WIDE(DEPTH)];
#if GIVES_DQ
  ushort g[BM * WIDE(VALUE_DEPTH)];
#endif
  ushort k[STAGES][BN * WIDE(DEPTH)], v[STAGES][BN * WIDE(VALUE_DEPTH)];
#if HAS_STATISTICS
  float log_sums[STAGES][BN], deltas[STAGES][BN], peaks[STAGES][BN];
#endif
} Shared;

#if HAS_STATISTICS
INLINE float half_of(float2 pair, bool is_second) { return is_second ? pair.y : pair.x; }
#define STATISTIC(all, own, i, e) half_of(*(__local const float2*)&s.all[slot][COL_OF(e) / 2 * 2 + OWN_COL], e % 2)
#define COPY_STATISTIC(all, count)                                                         \
  UNROLL for (int at = get_local_id(0), n = 0; n < BN; n += ITEMS, at += ITEMS)            \
    if (at < BN) copy_async_cached(&s.all[free][at], all + place.query + copied + at, 4, at < count ? 4 : 0)
#else
#define STATISTIC(all, own, i, e) own[ROW_NUMBER(i, e)]
#define COPY_STATISTIC(all, count)
#endif

#define COPY_COLS(count)                                        \
  copy_rows(s.k[free], k, p->k.row, BN, DEPTH, count);          \
  copy_rows(s.v[free], v, p->v.row, BN, VALUE_DEPTH, count);    \
  COPY_STATISTIC(log_sums, count);                              \
  if (GIVES_DQ) { COPY_STATISTIC(deltas, count); }              \
  if (IS_ADDITIVE) { COPY_STATISTIC(peaks, count); }

#define COPY_NEXT()                                                                                  \
  if (copied + BN <= place.cols) {                                                                   \
    COPY_COLS(BN)                                                                                    \
  } else if (copied < place.cols) {                                                                  \
    COPY_COLS(place.cols - copied)                                                                   \
  }                                                                                                  \
  commit_copies();                                                                                   \
  copied += BN, k += BN * p->k.row, v += BN * p->v.row, free = free == STAGES - 1 ? 0 : free + 1

#define AWAIT_NEXT()             \
  wait_until_pending(AHEAD - 1); \
  sync_group()

#if GIVES_OUT
#define START_OUTS(slot) accumulate(outs, weights, s.v[slot], VALUE_DEPTH)
#define PIN_OUTS PIN(float, outs); PIN(uint, weights)
#else
#define START_OUTS(slot)
#define PIN_OUTS
#endif
#if GIVES_DQ
#define START_DQS(slot) accumulate(dqs, packed_slopes, s.k[slot], DEPTH)
#define PIN_DQS PIN(float, dqs); PIN(uint, packed_slopes)
#else
#define START_DQS(slot)
#define PIN_DQS
#endif
#define START_TILE(slot) PIN_OUTS; PIN_DQS; begin_products(); START_OUTS(slot); START_DQS(slot); commit_products()
#define FINISH_TILE(slot) START_TILE(slot); wait_for_products(0); PIN_OUTS; PIN_DQS

__kernel void attention_tensor(PARAMETERS(ushort)) {
  __local Shared s __attribute__((aligned(1024)));
  const Problem* const p = &problem;
  const Place place = place_of(p, get_group_id(0));
  const int warp = uniform_warp(), top = warp / 4 * 64 * BLOCKS + warp % 4 * 16;
  const bool is_behind = STAGGERED && warp / 4 % 2 == 1;
  const long mask_at = mask_start(p, &place);

  copy_rows(s.q, q + start_of(p, &p->q, place.batch, place.row), p->q.row, BM, DEPTH, place.rows);
#if GIVES_DQ
  copy_rows(s.g, g + start_of(p, &p->g, place.batch, place.row), p->g.row, BM, VALUE_DEPTH, place.rows);
#endif
  k += start_of(p, &p->k, place.batch, place.col);
  v += start_of(p, &p->v, place.batch, place.col);
  int copied = 0, free = 0;
  UNROLL for (int i = 0; i < AHEAD; ++i) {
    COPY_NEXT();
  }

  float peak[2 * BLOCKS], sum[2 * BLOCKS], log_sum[2 * BLOCKS], delta[2 * BLOCKS];
  EACH_ROW(r) {
    peak[r] = -INFINITY, sum[r] = 0;
    if (!BACKWARD || ROWS_ARE_KEYS) continue;
    const long query = place.query + min(OWN_ROW(top, r), place.rows - 1);
    peak[r] = peaks[query], log_sum[r] = log_sums[query], delta[r] = deltas[query];
  }
  float outs[BLOCKS][8 * STEPS(VALUE_DEPTH)] = {{0}}, dqs[BLOCKS][8 * STEPS(DEPTH)] = {{0}};
  uint weights[BLOCKS][BN / 4] = {{0}}, packed_slopes[BLOCKS][BN / 4] = {{0}};
  AWAIT_NEXT();
  if (is_behind) {
    COPY_NEXT();
  }

  int slot = 0, last = 0;
  _Pragma("unroll 1") for (int first = 0; first < place.cols; first += BN, last = slot, slot = slot == STAGES - 1 ? 0 : slot + 1) {
    float scores[BLOCKS][BN / 2], slopes[BLOCKS][BN / 2];
    begin_products();
    score(scores, s.q, top, s.k[slot], DEPTH);
    commit_products();
#if GIVES_DQ
    score(slopes, s.g, top, s.v[slot], VALUE_DEPTH);
    commit_products();
#endif
#if DEFERS
    if (first > 0) {
      START_TILE(last);
    } else {
      commit_products();
    }
#endif
    if (!is_behind) {
      COPY_NEXT();
    }
    wait_for_products(STAGGERED ? 0 : GIVES_DQ + LAGGED);
    PIN(float, scores);
    if (is_behind) {
      AWAIT_NEXT();
      COPY_NEXT();
    }

    const int crossing = top + place.diagonal - first;
    if (first + BN > place.cols || (ROWS_ARE_KEYS ? crossing + 64 * BLOCKS - 49 > 0 : crossing < BN - 1)) {
      apply_mask(scores, p, &place, mask, mask_at, top, first, scale, true);
    } else {
      apply_mask(scores, p, &place, mask, mask_at, top, first, scale, false);
    }
#if BACKWARD
    EACH_SCORE(i, e)
      scores[i][e] = weight_of(p, scores[i][e], STATISTIC(peaks, peak, i, e), STATISTIC(log_sums, log_sum, i, e), scale);
#else
    float decay[2 * BLOCKS];
    online_softmax(scores, peak, sum, decay, scale);
#endif
#if GIVES_DQ
    if (!STAGGERED) {
      AFTER(float, scores, wait_for_products(LAGGED));
    }
    PIN(float, slopes);
    EACH_SCORE(i, e) slopes[i][e] = scores[i][e] * (slopes[i][e] - STATISTIC(deltas, delta, i, e));
#endif
#if LAGGED && GIVES_DQ
    AFTER(float, slopes, wait_for_products(0));
#elif LAGGED
    AFTER(float, scores, wait_for_products(0));
#endif
#if DEFERS
    PIN_OUTS;
    PIN_DQS;
#endif
#if !BACKWARD
    EACH_BLOCK(i) UNROLL for (int e = 0; e < 8 * STEPS(VALUE_DEPTH); ++e) outs[i][e] *= decay[ROW_NUMBER(i, e)];
#endif
    if (GIVES_OUT) pack(weights, scores);
    if (GIVES_DQ) pack(packed_slopes, slopes);
#if !DEFERS
    FINISH_TILE(slot);
#endif
#if STAGGERED
    PIN_OUTS;
    PIN_DQS;
    fence_schedule(p->splits);
#endif
    if (!is_behind) {
      AWAIT_NEXT();
    }
  }
  if (DEFERS && place.cols > 0) {
    FINISH_TILE(last);
  }

  float factor[2 * BLOCKS];
  EACH_ROW(r) {
    factor[r] = 1;
    if (BACKWARD) continue;
    sum[r] += shuffle_xor(sum[r], 1);
    sum[r] += shuffle_xor(sum[r], 2);
    factor[r] = normaliser(p, sum[r]);
    if (LANE % 4 == 0 && OWN_ROW(top, r) < place.rows)
      store_statistics(p, peaks, log_sums, place.result + OWN_ROW(top, r), peak[r] * SCALE_LEFT, sum[r]);
  }
  if (GIVES_OUT) store_rows(p, &place, out, outs[0], VALUE_DEPTH, top, factor);
  EACH_ROW(r) factor[r] = scale;
  if (GIVES_DQ) store_rows(p, &place, dq, dqs[0], DEPTH, top, factor);
}
)";

}  // namespace cleat::detail
