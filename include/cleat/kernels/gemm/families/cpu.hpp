// The cpu family: each work-item is a whole thread, which packs panels for its caches and keeps a block of C in
// vector registers.
#pragma once

#include <cleat/kernels/gemm/families/cpu_vectors.hpp>
#include <cleat/kernels/gemm/launch.hpp>

#include <algorithm>

namespace cleat::detail {

/// A panel of B, BK by at most BN, stays in the second-level cache, while strips of A, PM by BK, pass through the
/// first. Sums that more of k will add to wait in scratch memory, so C is touched once, and in any type.
///
/// A complex product runs as a real one of twice the width and depth: A keeps its parts side by side, and each element
/// of B is packed as the matrix ((re, im), (-im, re)).
inline constexpr char gemm_cpu_panels_source[] = R"(
#define PARTS (IS_COMPLEX ? 2 : 1)
#define VECTORS (PN / WIDTH)
#define COLS (PN / PARTS)   // of C in a block
#define DEPTH (BK / PARTS)  // of the inputs in a panel
#define PITCH (BK + 16)     // of a strip's rows, which must not share cache sets
#define ROW_STEP (STRIP_BY_DEPTH ? 1 : PITCH)
#define DEPTH_STEP (STRIP_BY_DEPTH ? PM : 1)
#define PER_LINE (64 / (int)sizeof(T))

INLINE void pack_element(__global Real* block, int d, int x, Value value) {
#if IS_COMPLEX
  vstore2(value, x, block + 2 * d * PN);
  vstore2((Value)(-value.y, value.x), x, block + (2 * d + 1) * PN);
#else
  block[d * PN + x] = value;
#endif
}

// Lays the panel out as blocks of PN columns, one after the other, with zeros beyond the edge.
INLINE void pack_panel(__global Real* restrict to, __global const T* restrict from, const Matrix* b, int cols, int depth) {
  const int whole = !IS_COMPLEX && b->row == 1 ? cols / PN : 0;
  for (int d = 0; d < depth && whole > 0; ++d) {
    for (int block = 0; block < whole; ++block) {
      UNROLL for (int j = 0; j < VECTORS; ++j) {
        __global const T* const source = from + d * b->col + block * PN + j * WIDTH;
        hint(source + 4 * b->col);
        ((__global Vector*)to)[(block * depth + d) * VECTORS + j] = load_vector(source);
      }
    }
  }
  for (int first = whole * COLS; first < cols; first += COLS) {
    __global Real* const block = to + first * PARTS * depth * PARTS;
    const int count = min(COLS, cols - first);
    if (count < COLS)
      for (int i = 0; i < depth * PARTS * VECTORS; ++i) ((__global Vector*)block)[i] = 0;
    for (int near = 0; near < depth; near += 16)
      for (int x = 0; x < count; ++x)
        for (int d = near; d < min(near + 16, depth); ++d)
          pack_element(block, d, x, conjugate_if(b->conjugate, load(from + (first + x) * b->row + d * b->col)));
  }
}
)";

/// A loader defines `Loader`, start_pass(), which packs the panel for a part of k, pack_next_strip(), and
/// hint_next_strip(), which asks for a share of it, so that it has arrived by the time that it is packed.
inline constexpr char gemm_cpu_loader_source[] = R"(
// Beyond the edge the last row is packed again.
INLINE void pack_strip(__global Real* restrict to, __global const T* restrict from, const Matrix* a, int rows, int depth) {
  const int whole = a->col == 1 && !a->conjugate ? depth * PARTS / WIDTH : 0;
  for (int i = 0; i < PM; ++i)
    for (int v = 0; v < whole; ++v)
      ((__global Vector*)(to + i * PITCH))[v] = load_vector(from + min(i, rows - 1) * a->row + v * (WIDTH / PARTS));
  for (int d = whole * WIDTH / PARTS; d < depth; ++d) {
    UNROLL for (int i = 0; i < PM; ++i)
      ((__global Value*)(to + i * PITCH))[d] = conjugate_if(a->conjugate, load(from + min(i, rows - 1) * a->row + d * a->col));
  }
}

typedef __global const T* Loader;  // the next strip

INLINE void start_pass(Loader* loader, __global Real* panel, const Problem* p, const Place* place, __global const T* a,
                       __global const T* b, int first, int cols, int depth) {
  pack_panel(panel, b + start_of(p, &p->b, place->batch, place->col, place->first + first), &p->b, cols, depth);
  *loader = a + start_of(p, &p->a, place->batch, place->row, place->first + first);
}

INLINE void pack_next_strip(__global Real* strip, Loader* loader, const Problem* p, const Place* place, int rows, int depth) {
  pack_strip(strip, *loader, &p->a, rows, depth);
  *loader += PM * p->a.row;
}

INLINE void hint_next_strip(const Loader* loader, const Problem* p, int depth, int share, int shares) {
  __global const T* const next = *loader;
  const Matrix* const a = &p->a;
  if (a->col == 1) {
    for (int i = share; i < PM; i += shares)
      for (int d = 0; d < depth; d += PER_LINE) hint(next + i * a->row + d);
  } else {
    for (int d = share; d < depth; d += shares) hint(next + (PM - 1) * a->row + d * a->col);
  }
}
)";

inline constexpr char gemm_cpu_source[] = R"(
INLINE void multiply(Vector sums[PM][VECTORS], __global const Real* strip, __global const Vector* block, int depth) {
  _Pragma("unroll 4") for (int d = 0; d < depth; ++d, block += VECTORS, strip += DEPTH_STEP) {
    Vector b[VECTORS];
    UNROLL for (int j = 0; j < VECTORS; ++j) b[j] = block[j];
    UNROLL for (int i = 0; i < PM; ++i) {
      const Vector a = strip[i * ROW_STEP];
      UNROLL for (int j = 0; j < VECTORS; ++j) sums[i][j] = a * b[j] + sums[i][j];
    }
  }
}

INLINE void finish_row(const Output* out, int row, int col, __global const Sum* restrict sums, int count) {
  if (MOVES_ROWS && !has_row(out, row)) return;
  __global Out* restrict const to = address_in(out, row, col);
  // The first loop is the usual case, in a form that compilers vectorise.
  if (out->col_stride == 1 && count == COLS && !reads_c(out)) {
    for (int x = 0; x < COLS; ++x) finish_at(out, to + x, row, col + x, sums[x], false);
  } else {
    for (int x = 0; x < count; ++x) finish_at(out, to + x * out->col_stride, row, col + x, sums[x], reads_c(out));
  }
}

INLINE void finish_block(const Output* out, int row, int col, Vector sums[PM][VECTORS], __global Vector* spare) {
#if !IS_COMPLEX && !HAS_EPILOGUE && !SPLIT && !MOVES_ROWS
  if (out->col_stride == 1 && row + PM <= out->rows && col + PN <= out->cols) {
    UNROLL for (int i = 0; i < PM; ++i) {
      UNROLL for (int j = 0; j < VECTORS; ++j) {
        __global T* const to = out->c + (row + i) * out->row_stride + col + j * WIDTH;
        Vector result = out->alpha * sums[i][j];
        if (reads_c(out)) result += out->beta * load_vector(to);
        store_vector(result, to);
      }
    }
    return;
  }
#endif
  UNROLL for (int i = 0; i < PM; ++i)
    UNROLL for (int j = 0; j < VECTORS; ++j) spare[i * VECTORS + j] = sums[i][j];
  for (int i = 0; i < min((uint)PM, out->rows - row); ++i)
    finish_row(out, row + i, col, (__global const Sum*)spare + i * COLS, min((uint)COLS, out->cols - col));
}

// PoCL would compile this three times if it were inlined. Apart, it must ask for its vectors not to be halved.
#if defined(__clang__) && __clang_major__ >= 7
#define NOT_INLINE static __attribute__((noinline, min_vector_width(512)))
#else
#define NOT_INLINE INLINE
#endif

// `p.lanes` is the number of vectors of scratch memory that each work-item has.
NOT_INLINE void run_tasks(size_t id, size_t items, PARAMETERS(T)) {
  __global Vector* const spare = (__global Vector*)scratch + id * p.lanes;
  __global Real* const strip = (__global Real*)(spare + PM * VECTORS);
  __global Real* const panel = strip + PM * PITCH;
  const ulong height = ((p.m + p.tiles_m - 1) / p.tiles_m + PM - 1) / PM * PM;
  const ulong width = ((p.n + p.tiles_n - 1) / p.tiles_n + COLS - 1) / COLS * COLS;

  for (ulong task = id; task < (ulong)p.tiles_m * p.tiles_n * p.splits * p.batches; task += items) {
    const uint tile = task % (p.tiles_m * p.tiles_n), layer = task / (p.tiles_m * p.tiles_n);
    const Place place = place_at(&p, tile % p.tiles_m * height, tile / p.tiles_m * width, layer / p.splits, layer % p.splits);
    const Output out = OUTPUT_AT(place);
    const int rows = min(height, (ulong)out.rows), cols = min(width, (ulong)out.cols), blocks = (cols + COLS - 1) / COLS;
    // A phase of a convolution may have no depth, and is finished all the same.
    const int reach = max(place.depth, 1), passes = (reach + DEPTH - 1) / DEPTH;
    const int even_depth = min(DEPTH, ((reach + passes - 1) / passes + 15) / 16 * 16);

    for (int first = 0; first < reach; first += even_depth) {
      const int depth = min(even_depth, place.depth - first);
      const bool is_last = first + depth == place.depth;
      Loader loader;
      start_pass(&loader, panel, &p, &place, a, b, first, cols, depth);
      __global Vector* waiting = (__global Vector*)(panel + BK * width * PARTS);

      for (int row = 0; row < rows; row += PM) {
        pack_next_strip(strip, &loader, &p, &place, rows - row, depth);
        for (int block = 0; block < blocks; ++block, waiting += PM * VECTORS) {
          hint_next_strip(&loader, &p, depth, block, blocks);
          Vector sums[PM][VECTORS];
          UNROLL for (int i = 0; i < PM; ++i) {
            UNROLL for (int j = 0; j < VECTORS; ++j) {
              sums[i][j] = 0;
              if (passes > 1) hint(waiting + i * VECTORS + j);
              if (is_last && !MOVES_ROWS) hint(address_in(&out, row + i, block * COLS + j * (WIDTH / PARTS)));
            }
          }
          multiply(sums, strip, (__global const Vector*)panel + block * depth * PARTS * VECTORS, depth * PARTS);
          if (first > 0) {
            UNROLL for (int i = 0; i < PM; ++i)
              UNROLL for (int j = 0; j < VECTORS; ++j) sums[i][j] += waiting[i * VECTORS + j];
          }
          if (is_last) {
            finish_block(&out, row, block * COLS, sums, spare);
          } else {
            UNROLL for (int i = 0; i < PM; ++i)
              UNROLL for (int j = 0; j < VECTORS; ++j) waiting[i * VECTORS + j] = sums[i][j];
          }
        }
      }
    }
  }
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void gemm_cpu(PARAMETERS(T)) {
  run_tasks(get_global_id(0), get_global_size(0), p, alpha, beta, a, b, c, scratch INPUTS(AS_INITIALISER));
}
)";

/// A tile counts reals, so a complex product has half as many columns and depths in it.
inline bool cpu_fits(const GemmTile& tile, DType type, const DeviceInfo& device, const Traits& traits) {
  return type.kind != Kind::extended && type != four_bytes_type && traits.max_turns == unlimited_turns &&
         tile.k % 32 == 0 && tile.part_n % vector_width(type, device) == 0 && tile.part_m * tile.part_n <= 1024 &&
         tile.n % tile.part_n == 0 && tile.m >= tile.part_m;
}

/// The elements of an implicit A that are packed at once.
inline size_t gathered_run(const GemmProblem& p, const GemmTile& tile, size_t width) {
  size_t run = p.implicit == nullptr ? 1 : form_of_a(p, 1).along_k ? width : tile.part_m;
  while (run > 1 && !form_of_a(p, run).wide) run /= 2;
  return run;
}

/// The tile for implicit operands. Their columns are few, so its blocks are as wide as wastes least, and their height
/// is a power of two, like a run of channels.
inline GemmTile cpu_tile_for_implicit(GemmTile tile, const GemmProblem& p, const DeviceInfo& device) {
  const auto width = static_cast<unsigned>(vector_width(p.type, device));
  const auto cost = [&](unsigned vectors) {
    return round_up(p.n, size_t{vectors} * width) * (vectors == 1 ? 15 : 13 - vectors);
  };
  tile.part_m = device.native_float_width >= 16 ? 8 : 4;
  tile.part_n = width * std::min({3U, 2U, 1U}, [&](unsigned a, unsigned b) { return cost(a) < cost(b); });
  tile.n = static_cast<unsigned>(round_up(tile.n, tile.part_n));
  tile.m = std::max(tile.m, tile.part_m);
  return tile;
}

inline GemmLaunch cpu_launch(const GemmProblem& p, const GemmPlan& plan, const DeviceInfo& device) {
  const GemmTile& tile = plan.tile;
  const size_t parts = p.type.kind == Kind::complex ? 2 : 1, width = vector_width(p.type, device);
  const size_t cols = tile.part_n / parts, threads = device.compute_units, layers = p.batches() * plan.splits;
  const bool has_passes = plan.depth * parts > tile.k;

  // Cut C until the threads have equal shares. Each cut across rows packs B once more, and each across columns A.
  const size_t most_rows =
      std::max<size_t>(tile.part_m, gemm_scratch_limit / 2 / threads / (tile.n * real_size(p.type)));
  size_t down = ceil_div(p.m, std::min<size_t>(tile.m, most_rows)), across = ceil_div(p.n, tile.n / parts);
  const auto is_uneven = [&](size_t tasks) { return 10 * tasks < 9 * round_up(tasks, threads); };
  while (is_uneven(down * across * layers)) {
    const bool may_cut_rows = p.m > down * 2 * tile.part_m, may_cut_cols = p.n > across * 2 * cols;
    if (!may_cut_rows && !may_cut_cols) break;
    ++(may_cut_rows && (!may_cut_cols || p.m / down > p.n / across) ? down : across);
  }

  GemmLaunch spec = tiled_launch("gemm_cpu", p, plan, 1);
  spec.sources = {gemm_vectors_source, gemm_cpu_panels_source, loader_for(p, GemmKernel::cpu, gemm_cpu_loader_source),
                  gemm_cpu_source};
  const size_t gathered = gathered_run(p, tile, width);
  append(spec.options,
         {" -DWIDTH=", width, " -DGATHER=", gathered, " -DSTRIP_BY_DEPTH=", gathered > 1 && !form_of_a(p, 1).along_k});
  spec.tile_m = even_part(p.m, down, tile.part_m);
  spec.tile_n = even_part(p.n, across, cols);
  const size_t reals = size_t{tile.part_m} * (tile.part_n + tile.k + 16) +
                       spec.tile_n * parts * (tile.k + (has_passes ? spec.tile_m : 0));
  const size_t bytes = round_up(reals * real_size(p.type), 128);
  spec.lanes = static_cast<unsigned>(bytes / (width * real_size(p.type)));
  spec.groups = std::min({threads, count_tiles(p, spec.tile_m, spec.tile_n, plan.splits),
                          std::max<size_t>(1, gemm_scratch_limit / bytes)});
  spec.scratch_bytes = spec.groups * bytes;
  return spec;
}

}  // namespace cleat::detail
