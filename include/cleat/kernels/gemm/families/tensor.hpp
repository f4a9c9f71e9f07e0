// The tensor family: NVIDIA's mma.sync instructions through inline PTX, fed by a pipeline of asynchronous copies.
#pragma once

#include <cleat/kernels/gemm/families/tensor_blocks.hpp>
#include <cleat/kernels/gemm/launch.hpp>
#include <cleat/kernels/gemm/repack.hpp>
#include <cleat/kernels/matrix/instructions.hpp>

namespace cleat::detail {

/// A warp computes PM by PN results, in the blocks of 16 by 16 that tensor_blocks.hpp defines.
inline constexpr char gemm_tensor_slices_source[] = R"(
#define STEPS (BK / STEP)

typedef struct {
  Bits a[BM * BK];
  Bits b[BN * BK];
} Slice;

// One lane's operands for STEP depths.
typedef struct {
  Block a[PM / 16];
  Block b[PN / 16];
} Operands;

// Starts a copy of `run` elements, of which `valid` are read and the rest are zero.
INLINE void copy_run(__local Bits* to, __global const Bits* from, int run, int valid) {
  const uint bytes = valid * (int)sizeof(Bits);
  if (run == CHUNK) {
    copy_async(to, from, 16, bytes);
  } else {
#if IS_NARROW
    *to = valid ? *from : 0;  // too small for cp.async
#else
    copy_async_cached(to, from, sizeof(Bits), bytes);
#endif
  }
}

// A block keeps the order that it has in global memory, so a row is along k or along the side of C. The work-items
// cover 8 rows or more at a time, so the swizzle of their first run holds for the rest.
#define COPY_SHAPE(width, along_k, run)                                                      \
  const int cols = along_k ? BK : width, rows = along_k ? width : BK;                        \
  const int across = cols / run < ITEMS / 8 ? cols / run : ITEMS / 8, down = ITEMS / across; \
  const int row = (uint)get_local_id(0) / across, col = (uint)get_local_id(0) % across * run
)";

/// A loader defines `Loader`, start_loader(), advance() to the next slice, and copy_slice(), which starts a work-item's
/// copies. `ahead` is what is left of k, and may be negative. An operand of 16 bits is LOOSE if its elements are
/// adjacent, but its rows are not aligned.
inline constexpr char gemm_tensor_loader_source[] = R"(
#define MATRIX_SHAPE                          \
  const int run = wide || loose ? CHUNK : 1; \
  COPY_SHAPE(width, along_k, run);            \
  const long row_stride = along_k ? matrix->row : matrix->col, col_stride = wide || loose ? 1 : along_k ? matrix->col : matrix->row

INLINE long own_start(const Matrix* matrix, int width, bool along_k, bool wide, bool loose) {
  MATRIX_SHAPE;
  return row * row_stride + col * col_stride;
}

// `side` and `depth` are what is left of the matrix. Beyond them nothing is read.
INLINE void copy_block(__local Bits* to, __global const Bits* from, const Matrix* matrix, int width, bool along_k,
                       bool wide, bool loose, bool is_whole, int side, int depth) {
  MATRIX_SHAPE;
  to += row * cols + (col ^ swizzle(row, cols, along_k));
  const int rows_left = (along_k ? side : depth) - row, cols_left = (along_k ? depth : side) - col;
  UNROLL for (int y = 0; y < rows; y += down) {
    UNROLL for (int x = 0; x < cols; x += across * run) {
      // Where runs are short, one step along a row may be shorter than the swizzle's reach.
      const int moved = across * run >= LINE ? x : ((col + x) ^ swizzle(row, cols, along_k)) - (col ^ swizzle(row, cols, along_k));
      const int valid = is_whole ? run : y < rows_left ? clamp(cols_left - x, 0, run) : 0;
      __global const Bits* const source = from + y * row_stride + x * col_stride;
      if (down > rows && row >= rows) continue;
      if (loose) {
        *(__local uint4*)(to + y * cols + moved) = load_loose((__global const ushort*)source, valid);
      } else {
        copy_run(to + y * cols + moved, source, run, valid);
      }
    }
  }
}

typedef struct {
  __global const Bits *a, *b;
  int rows, cols, whole_from;
} Loader;

INLINE void start_loader(Loader* loader, const Problem* p, const Place* place, __global const Bits* a, __global const Bits* b) {
  loader->rows = min(p->m - place->row, (ulong)BM), loader->cols = min(p->n - place->col, (ulong)BN);
  loader->a = a + (start_of(p, &p->a, place->batch, place->row, place->first) + own_start(&p->a, BM, A_ALONG_K, A_WIDE, A_LOOSE));
  loader->b = b + (start_of(p, &p->b, place->batch, place->col, place->first) + own_start(&p->b, BN, B_ALONG_K, B_WIDE, B_LOOSE));
  loader->whole_from = loader->rows == BM && loader->cols == BN ? BK : INT_MAX;
}

#define COPY_BLOCKS(is_whole)                                                                   \
  copy_block(slice->a, loader->a, &p->a, BM, A_ALONG_K, A_WIDE, A_LOOSE, is_whole, loader->rows, ahead); \
  copy_block(slice->b, loader->b, &p->b, BN, B_ALONG_K, B_WIDE, B_LOOSE, is_whole, loader->cols, ahead)

// Whole slices skip the bounds, except in doubles, whose tiles have no registers to spare for two versions.
INLINE void copy_slice(__local Slice* slice, const Loader* loader, const Problem* p, const Place* place, int ahead) {
  if (sizeof(Real) == 4 && ahead >= loader->whole_from) {
    COPY_BLOCKS(true);
  } else {
    COPY_BLOCKS(false);
  }
}

INLINE void advance(Loader* loader, const Problem* p) {
  loader->a += A_WIDE && A_ALONG_K ? BK : BK * p->a.col, loader->b += B_WIDE && B_ALONG_K ? BK : BK * p->b.col;
}
)";

inline constexpr char gemm_tensor_source[] = R"(
#define COPY_NEXT(slice)                          \
  copy_slice(slice, &loader, &p, &place, ahead); \
  commit_copies();                                \
  advance(&loader, &p), ahead -= BK

INLINE void load_operands(Operands* to, __local const Slice* slice, uint step, uint y, uint x) {
  UNROLL for (uint i = 0; i < PM / 16; ++i) to->a[i] = load_block(slice->a, BM, A_ALONG_K, true, y, i * 16, step * STEP);
  UNROLL for (uint j = 0; j < PN / 16; ++j) to->b[j] = load_block(slice->b, BN, B_ALONG_K, false, x, j * 16, step * STEP);
}

__kernel void gemm_tensor(PARAMETERS(Bits)) {
  __local union {
    Slice slices[STAGES];
#if STAGES_RESULTS && !TF32
    Staged results[ITEMS / 32];
#endif
  } memory __attribute__((aligned(128)));
  __local Slice* const slices = memory.slices;
  const Place place = place_of(&p, get_group_id(0));
  if (SKIPS(place)) return;
  Loader loader;
  start_loader(&loader, &p, &place, a, b);
  const uint warp = (uint)get_local_id(0) / 32, y = warp / (BN / PN) * PM, x = warp % (BN / PN) * PN;

  int ahead = place.depth;  // what is left to copy
  UNROLL for (int slot = 0; slot < STAGES; ++slot) {
    COPY_NEXT(&slices[slot]);
  }
  wait_until_pending(STAGES - 1);
  barrier(CLK_LOCAL_MEM_FENCE);

  // Operands are loaded one step ahead. So by a slice's last step its slot is free to be refilled, and that step's
  // arithmetic hides the first loads from the next slice.
  Sum sums[PM / 16][PN / 16][8] = {{{0}}};
  Operands operands[2];
  load_operands(&operands[0], &slices[0], 0, y, x);
  for (int slot = 0; ahead > -STAGES * BK;) {
    __local Slice* const current = &slices[slot];
    UNROLL for (uint s = 0; s < STEPS; ++s) {
      if (s == STEPS - 1) {
        wait_until_pending(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        slot = slot == STAGES - 1 ? 0 : slot + 1;
      }
      load_operands(&operands[(s + 1) % 2], &slices[slot], (s + 1) % STEPS, y, x);
      UNROLL for (uint j = 0; j < PN / 16; ++j)
        UNROLL for (uint i = 0; i < PM / 16; ++i) multiply_blocks(sums[i][j], operands[s % 2].a[i], operands[s % 2].b[j]);
    }
    COPY_NEXT(current);
  }
  wait_until_pending(0);

  const Output out = OUTPUT_AT(place);
#if STAGES_RESULTS && !TF32
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  UNROLL for (uint i = 0; i < PM / 16; ++i) {
#if STORES_BYTES && PN >= 64
    UNROLL for (uint j = 0; j < PN / 16; j += 4) finish_bytes(&out, y + i * 16, x + j * 16, LANE, sums[i][j]);
#elif STAGES_RESULTS && !TF32
    UNROLL for (uint j = 0; j < PN / 16; j += STAGED / 16)
      finish_staged(&out, &memory.results[warp], y + i * 16, x + j * 16, LANE, sums[i][j]);
#else
    UNROLL for (uint j = 0; j < PN / 16; ++j) finish_block(&out, y + i * 16, x + j * 16, sums[i][j]);
#endif
  }
}
)";

/// What a chip's tensor cores do well, by compute capability.
struct TensorCores {
  bool half_and_tf32 = false;    // and bytes
  bool fp64 = false;             // faster than its other FP64 units: consumer chips have these cores too, but slow
  bool fp64_beats_fp32 = false;  // so floats are best widened
  size_t local_memory = 0;       // that a group may declare, whatever the driver reports
  double share_of_h100 = 1;      // of the speed of bytes and of memory, for each compute unit
  double fp64_rate = 0;          // as a tile's, if FP64 is cut down
};

inline TensorCores tensor_cores(unsigned capability) {
  constexpr double cut_fp64 = 4;
  if (capability == 80) return {true, true, false, size_t{163} << 10, 0.7};
  if (capability == 90) return {true, true, true, size_t{227} << 10, 1};
  if (capability == 100) return {true, true, false, size_t{227} << 10, 1};
  if (capability > 80) return {true, false, false, size_t{99} << 10, 0.6, cut_fp64};
  return {false, false, false, 0, 0.6, capability == 0 || capability == 60 || capability == 70 ? 0 : cut_fp64};
}

/// The H800 and the H20 have an H100's capability, with FP64 cut to about 1 TFLOP/s. No query tells them apart, and a
/// timing must not choose between families that round differently. Their names may go on: "H800XM-80C", "H20-3e".
inline TensorCores tensor_cores(const DeviceInfo& device) {
  TensorCores cores = tensor_cores(device.nvidia_capability);
  const std::string name = lower(device.name);
  if (contains(name, "h800") || (contains(name, "h20") && !contains(name, "h200")))
    cores.fp64 = cores.fp64_beats_fp32 = false, cores.fp64_rate = 4;
  return cores;
}

inline size_t tensor_local_bytes(const GemmTile& tile, DType type) {
  return size_t{tile.stages} * (tile.m + tile.n) * tile.k * type.size;
}

inline size_t tensor_items(const GemmTile& tile) {
  return size_t{32} * (tile.m / tile.part_m) * (tile.n / tile.part_n);
}

/// Whether the kernel can be built with this tile, whose sizes are powers of two, and fits the device.
inline bool tensor_fits(const GemmTile& tile, DType type, const DeviceInfo& device) {
  const unsigned shortest = type == four_bytes_type ? 16 : std::min(32U, 128 / type.size);  // of a row in local memory
  return type.kind != Kind::extended && std::min({tile.m, tile.n, tile.k}) >= shortest && tile.stages >= 2 &&
         std::min(tile.part_m, tile.part_n) >= 16 && tensor_items(tile) >= 32 && tensor_items(tile) <= 512 &&
         tensor_local_bytes(tile, type) <= tensor_cores(device.nvidia_capability).local_memory;
}

inline bool uses_tf32(const GemmProblem& p) { return p.options.allow_tf32 && p.type == dtype_of<float>(); }

/// Whether an operand's elements are adjacent halves, in rows that are not aligned.
inline bool is_loose(const GemmProblem& p, OperandForm (*form)(const GemmProblem&, size_t)) {
  return is_narrow(p.type) && form(p, 1).wide && !form(p, 8).wide;
}

inline GemmLaunch tensor_launch(const GemmProblem& p, const GemmPlan& plan, const DeviceInfo& device) {
  GemmLaunch spec = tiled_launch("gemm_tensor", p, plan, tensor_items(plan.tile));
  const bool is_complex = p.type.kind == Kind::complex, is_packed = is_narrow(p.type) || p.type == four_bytes_type;
  const char* const blocks = is_complex  ? gemm_complex_blocks_source
                             : is_packed ? gemm_narrow_blocks_source
                                         : gemm_wide_blocks_source;
  spec.instructions = matrix_instructions_source;
  spec.sources = {loose_load_source,
                  gemm_blocks_source,
                  blocks,
                  gemm_tensor_slices_source,
                  loader_for(p, GemmKernel::tensor, gemm_tensor_loader_source),
                  gemm_tensor_source};
  if (!is_packed && !uses_tf32(p)) spec.sum = is_complex ? dtype_of<std::complex<double>>() : dtype_of<double>();
  spec.run = is_complex ? 1 : is_packed ? 4 : 2;
  append(spec.options, {" -DTF32=", uses_tf32(p), " -DCAPABILITY=", device.nvidia_capability});
  if (is_complex) append(spec.options, {" -DCONJUGATE_A=", p.a.conjugate, " -DCONJUGATE_B=", p.b.conjugate});
  add_forms(spec, form_of_a(p, chunk_of(p.type)), form_of_b(p, chunk_of(p.type)));
  if (p.implicit == nullptr)
    append(spec.options, {" -DA_LOOSE=", is_loose(p, form_of_a), " -DB_LOOSE=", is_loose(p, form_of_b)});
  limit_registers(spec, plan.tile, device);
  return spec;
}

}  // namespace cleat::detail
