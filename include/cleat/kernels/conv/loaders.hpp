// The loaders by which each GEMM family reads a convolution's implicit matrices. Its main loop stays as it is.
#pragma once

#include <cleat/kernels/gemm/options.hpp>

namespace cleat::detail {

/// Beyond the edge of C the last row or column is read again. An operand is wide only if its channels fill whole runs,
/// so a run never crosses from one tap into the next.
inline constexpr char conv_loader_source[] = R"(
// Of the `run` rows of A or columns of B that start `own` into the tile.
INLINE Spot own_side_spot(const Problem* p, const Place* place, bool is_a, uint own, uint run) {
  const uint index = min((uint)(is_a ? place->row : place->col) + own, (uint)(is_a ? p->m : p->n) - run);
  return side_spot(&p->windows, &place->layer, is_a, (uint)(is_a ? p->first_row : p->first_col) + index);
}
)";

inline constexpr char conv_direct_loader_source[] = R"(
INLINE Value gather(const Problem* p, const Place* place, __global const T* data, bool is_a, uint index) {
  const Spot side = own_side_spot(p, place, is_a, 0, 1), depth = depth_spot(&p->windows, &place->layer, is_a, index);
  data += is_a ? place->layer.a_start : place->layer.b_start;
  return is_stored(&p->windows, is_a, side, depth) ? load(data + (side.offset + depth.offset)) : 0;
}
)";

/// A is copied in runs of GATHER channels.
inline constexpr char conv_cpu_loader_source[] = R"(
typedef struct {
  __global const T* a;
  uint row;
  Offset offsets[BK];
  uint cells[RANK][BK];
} Loader;

#define TABLE_STEP (STRIP_BY_DEPTH ? 1 : GATHER)
// Vector gathers are no faster here, and take long to compile.
#define SCALAR_LOOP _Pragma("clang loop vectorize(disable) unroll(disable) ")

INLINE Spot listed_spot(const Loader* loader, int at) {
  Spot spot = {loader->offsets[at]};
  EACH_AXIS spot.cells[i] = loader->cells[i][at];
  return spot;
}

INLINE void start_pass(Loader* loader, __global Real* panel, const Problem* p, const Place* place, __global const T* a,
                       __global const T* b, int first, int cols, int depth) {
  const uint start = place->first + first;
  loader->a = a + place->layer.a_start;
  loader->row = 0;
  SCALAR_LOOP for (int at = 0; at < depth / TABLE_STEP; ++at) {
    const Spot spot = depth_spot(&p->windows, &place->layer, true, start + at * TABLE_STEP);
    loader->offsets[at] = spot.offset;
    EACH_AXIS loader->cells[i][at] = spot.cells[i];
  }
#if ADJOINT
  b += place->layer.b_start;
  for (int d = 0; d < depth; ++d) {
    __global const T* const from = b + depth_spot(&p->windows, &place->layer, false, start + d).offset;
    for (int left = 0; left < cols; left += PN)
      SCALAR_LOOP for (int x = 0; x < PN; ++x)
        panel[left * depth + d * PN + x] = load(from + own_side_spot(p, place, false, left + x, 1).offset);
  }
#else
  pack_panel(panel, b + start_of(p, &p->b, place->batch, place->col, start), &p->b, cols, depth);
#endif
}

#if GATHER == 1
typedef Real Gathered;
#define load_gathered load
#else
typedef JOIN(Real, GATHER) Gathered;
#if IS_NARROW
#define load_gathered(from) JOIN(widen, GATHER)(JOIN(vload, GATHER)(0, (__global const ushort*)(from)))
#elif defined(__clang__)
typedef Gathered __attribute__((aligned(sizeof(Real)))) UnalignedRun;
#define load_gathered(from) (*(__global const UnalignedRun*)(from))
#else
#define load_gathered(from) JOIN(vload, GATHER)(0, from)
#endif
#endif

INLINE void pack_next_strip(__global Real* restrict strip, Loader* loader, const Problem* p, const Place* place, int rows,
                            int depth) {
  __global const T* restrict const a = loader->a;
  const int tall = STRIP_BY_DEPTH ? GATHER : 1, count = depth / TABLE_STEP;
  for (int row = 0; row < min(rows, PM); row += tall) {
    const Spot side = own_side_spot(p, place, true, loader->row + row, tall);
    SCALAR_LOOP for (int at = 0; at < count; ++at) {
      const Spot deep = listed_spot(loader, at);
      __global Gathered* const to = (__global Gathered*)(strip + row * ROW_STEP + at * TABLE_STEP * DEPTH_STEP);
      *to = is_stored(&p->windows, true, side, deep) ? load_gathered(a + (side.offset + deep.offset)) : (Gathered)(0);
    }
  }
  // What is left in the other rows could be denormal, and so slow.
  for (int row = rows; row < PM; ++row)
    SCALAR_LOOP for (int d = 0; d < depth; ++d) strip[row * ROW_STEP + d * DEPTH_STEP] = 0;
  loader->row += PM;
}

#define hint_next_strip(loader, p, depth, share, shares)
)";

inline constexpr char conv_portable_loader_source[] = R"(
typedef struct {
  Spot sides[RUN];
  uint depth;
} Loader;

INLINE long start_loader(Loader* loader, const Problem* p, const Place* place, bool is_a) {
  const uint id = get_local_id(0), width = is_a ? BM : BN, run = WIDE && !ALONG_K ? RUN : 1;
  loader->depth = place->first + OWN_DEPTH(width, ALONG_K);
  UNROLL for (int j = 0; j < RUN; ++j) loader->sides[j] = own_side_spot(p, place, is_a, OWN_SIDE(width, ALONG_K) + j, run);
  return is_a ? place->layer.a_start : place->layer.b_start;
}

INLINE long advance(Loader* loader, const Problem* p, bool is_a) {
  loader->depth += BK;
  return 0;
}

INLINE void fetch(Run* runs, __global const T* data, const Loader* loader, const Problem* p, const Place* place, bool is_a,
                  int skipped, bool is_short) {
  const uint width = is_a ? BM : BN, end = place->first + place->depth;
  UNROLL for (int i = 0; i < LOADS(width); ++i) {
    UNROLL for (int j = 0; j < (WIDE ? 1 : RUN); ++j) {
      const uint index = loader->depth + skipped * BK + i * APART(width) + (ALONG_K ? j : 0);
      const Spot side = loader->sides[ALONG_K ? 0 : j], depth = depth_spot(&p->windows, &place->layer, is_a, index);
      const bool is_inside = (!is_short || index < end) & is_stored(&p->windows, is_a, side, depth);
      __global const T* const from = data + (side.offset + depth.offset);
      if (WIDE) {
        runs[i].whole = is_inside ? load_run(from) : (ValueRun)(0);
      } else {
        runs[i].parts[j] = is_inside ? load(from) : 0;
      }
    }
  }
}
)";

/// A work-item fills whole chunks, with one copy if the operand is wide, and otherwise an element at a time. With
/// BOXES, a block is cut into boxes of 64 columns, as wgmma reads it.
inline constexpr char conv_tensor_loader_source[] = R"(
#define CHUNK_SHAPE COPY_SHAPE((is_a ? BM : BN), ALONG_K, CHUNK)
#define MOST_SIDES (((BM > BN ? BM : BN) * BK / CHUNK + ITEMS - 1) / ITEMS * CHUNK)

typedef struct {
  __global const Bits* data;
  Spot sides[MOST_SIDES];
} Reader;

typedef struct {
  Reader a, b;
} Loader;

INLINE void start_reader(Reader* reader, const Problem* p, const Place* place, __global const Bits* data, bool is_a) {
  CHUNK_SHAPE;
  reader->data = data + (is_a ? place->layer.a_start : place->layer.b_start);
  if (ALONG_K) {
    UNROLL for (int y = 0; y < rows; y += down) reader->sides[y / down] = own_side_spot(p, place, is_a, row + y, 1);
  } else {
    UNROLL for (int x = 0; x < cols; x += across * CHUNK)
      UNROLL for (int j = 0; j < (WIDE ? 1 : CHUNK); ++j)
        reader->sides[x / across + j] = own_side_spot(p, place, is_a, col + x + j, WIDE ? CHUNK : 1);
  }
}

INLINE void start_loader(Loader* loader, const Problem* p, const Place* place, __global const Bits* a, __global const Bits* b) {
  start_reader(&loader->a, p, place, a, true);
  start_reader(&loader->b, p, place, b, false);
}

INLINE void gather(__local Bits* block, const Reader* reader, const Problem* p, const Place* place, bool is_a, int ahead) {
  CHUNK_SHAPE;
  const uint first = (uint)place->first + place->depth - ahead;
  UNROLL for (int y = 0; y < rows; y += down) {
    if (down > rows && row >= rows) break;
    UNROLL for (int x = 0; x < cols; x += across * CHUNK) {
      const uint at = (col + x) ^ swizzle(row, cols, ALONG_K);
#if BOXES
      __local Bits* const to = block + at / 64 * 64 * rows + (row + y) * 64 + at % 64;
#else
      __local Bits* const to = block + (row + y) * cols + at;
#endif
      uint pairs[4] = {0, 0, 0, 0};
      UNROLL for (int j = 0; j < (WIDE ? 1 : CHUNK); ++j) {
        const int deep = ALONG_K ? col + x + j : row + y;
        const Spot side = reader->sides[ALONG_K ? y / down : x / across + j];
        const Spot depth = depth_spot(&p->windows, &place->layer, is_a, first + deep);
        const bool is_inside = (deep < ahead) & is_stored(&p->windows, is_a, side, depth);
        __global const Bits* const from = reader->data + (side.offset + depth.offset);
        if (WIDE && is_a && CACHES_A) {
          copy_async_cached(to, from, 16, is_inside ? 16 : 0);
        } else if (WIDE || !IS_NARROW) {
          copy_run(to + j, from, WIDE ? CHUNK : 1, is_inside ? (WIDE ? CHUNK : 1) : 0);
        } else {
          pairs[j / 2] |= (is_inside ? (uint)*from : 0) << j % 2 * 16;
        }
      }
      if (!WIDE && IS_NARROW) *(__local uint4*)to = (uint4)(pairs[0], pairs[1], pairs[2], pairs[3]);
    }
  }
}

INLINE void copy_slice(__local Slice* slice, const Loader* loader, const Problem* p, const Place* place, int ahead) {
  if (ahead <= 0) return;
  gather(slice->a, &loader->a, p, place, true, ahead);
  gather(slice->b, &loader->b, p, place, false, ahead);
}

INLINE void advance(Loader* loader, const Problem* p) {}
)";

inline const char* conv_loader_for(GemmKernel family) {
  switch (family) {
    case GemmKernel::cpu:
      return conv_cpu_loader_source;
    case GemmKernel::portable:
      return conv_portable_loader_source;
    case GemmKernel::tensor:
    case GemmKernel::warpgroup:
      return conv_tensor_loader_source;
    default:
      return conv_direct_loader_source;
  }
}

}  // namespace cleat::detail
