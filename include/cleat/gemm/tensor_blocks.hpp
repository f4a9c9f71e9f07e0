// How a warp holds, multiplies and stores blocks of 16 by 16 results on NVIDIA's tensor cores. Each text defines:
//
//   Bits, Block, STEP  an element in memory; a lane's share of 16 rows of an operand; their depth
//   swizzle()          what to XOR into a column so that load_block() has no bank conflicts. It repeats every 8 rows.
//   load_block()       from a slice, at the side `base + side` and at `depth`. Only `base` varies at run time.
//   multiply_blocks(), finish_block()
#pragma once

namespace cleat::detail {

inline constexpr char gemm_ptx_source[] = R"(
#define CHUNK (16 / (int)sizeof(Bits))  // elements in the widest copy
#define LINE (8 * CHUNK)                // elements across all the banks
#define LANE ((uint)get_local_id(0) % 32)
#define shared(pointer) ((uint)(size_t)(pointer))
)";

/// For double, and for float: widened, and so summed in double and rounded once, or rounded to TF32.
///
/// A lane holds a square of two rows by two depths, which is two vector loads whichever way the operand lies. That is
/// not the order that the instruction expects, but a sum does not mind the order of its depths, and finish_block()
/// undoes that of the rows. The instruction is given C' = B' A', so that a lane's results are adjacent in a row of C.
inline constexpr char gemm_wide_blocks_source[] = R"(
typedef T Bits;
typedef JOIN(Real, 2) Pair;
#define STEP 8
#ifndef SCALAR
#define SCALAR 1
#endif

#if TF32
typedef uint Operand;
INLINE Operand operand(float x) {
  uint rounded;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(x));
  return rounded;
}
#else
typedef double Operand;
INLINE Operand operand(Real x) { return x; }
#endif

typedef struct {
  Operand at[2][2];  // by row, then by depth
} Block;

INLINE int swizzle(uint row, int cols, bool along_k) {
  return along_k ? row / 2 % (LINE / 8) * 8 : row / 2 % 4 * (LINE / 4);
}

INLINE Block load_block(__local const Bits* from, uint width, bool along_k, bool is_a, uint base, uint side, uint depth) {
  const uint own_side = LANE / 4 * 2, own_depth = LANE % 4 * 2, cols = along_k ? BK : width;
  if (along_k) {
    from += (base + own_side) * BK + ((depth % LINE + own_depth) ^ swizzle(own_side, cols, true));
    from += side * BK + depth / LINE * LINE;
  } else {
    from += own_depth * width + ((base + side % LINE + own_side) ^ swizzle(own_depth, cols, false));
    from += depth * width + side / LINE * LINE;
  }
  Pair first, second;
  if (sizeof(Real) == 8 && along_k != is_a && (SCALAR >> is_a & 1)) {
    // The instruction wants these in registers that are not adjacent. Loading them singly is cheaper than moving them.
    __local const volatile Real* const singly = from;
    first = (Pair)(singly[0], singly[1]);
    second = (Pair)(singly[cols], singly[cols + 1]);
  } else {
    first = *(__local const Pair*)from;
    second = *(__local const Pair*)(from + cols);
  }
  const Block block = {{{operand(first.x), operand(along_k ? first.y : second.x)},
                        {operand(along_k ? second.x : first.y), operand(second.y)}}};
  return block;
}

INLINE void multiply_blocks(Sum sums[8], Block a, Block b) {
  UNROLL for (int i = 0; i < 2; ++i) {
    Sum* const s = sums + 4 * i;
#if TF32
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
                 : "r"(b.at[0][0]), "r"(b.at[1][0]), "r"(b.at[0][1]), "r"(b.at[1][1]), "r"(a.at[i][0]), "r"(a.at[i][1]));
#elif CAPABILITY >= 90
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+d"(s[0]), "+d"(s[1]), "+d"(s[2]), "+d"(s[3])
                 : "d"(b.at[0][0]), "d"(b.at[1][0]), "d"(b.at[0][1]), "d"(b.at[1][1]), "d"(a.at[i][0]), "d"(a.at[i][1]));
#else
    UNROLL for (int d = 0; d < 2; ++d)
      UNROLL for (int j = 0; j < 2; ++j)
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                     : "+d"(s[2 * j]), "+d"(s[2 * j + 1]) : "d"(b.at[j][d]), "d"(a.at[i][d]));
#endif
  }
}

INLINE void finish_block(const Output* out, uint row, uint col, const Sum sums[8]) {
  UNROLL for (uint r = 0; r < 4; ++r) {
    const Sum pair[2] = {sums[r % 2 * 4 + r / 2], sums[r % 2 * 4 + r / 2 + 2]};
    finish_run(out, row + LANE % 4 * 4 + r, col + LANE / 4 * 2, pair);
  }
}
)";

/// For half, summed in float. Halves are only moved, so cl_khr_fp16 is not needed.
inline constexpr char gemm_half_blocks_source[] = R"(
typedef ushort Bits;
#define STEP 16

typedef struct {
  uint quarters[4];  // matrices of 8 by 8
} Block;

INLINE int swizzle(uint row, int cols, bool along_k) { return (cols < LINE ? row / 2 % 4 : row % 8) * CHUNK; }

#define load_quarters(layout, to, from)                                                  \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" layout ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(shared(from)) : "memory")

// Each 8 lanes point at the rows of one quarter. A's quarters go by row first, and B's by depth.
INLINE Block load_block(__local const Bits* from, uint width, bool along_k, bool is_a, uint base, uint side, uint depth) {
  const uint line = LANE % 8, inner = LANE / 8 % 2 * 8, outer = LANE / 16 * 8;
  const uint own_side = is_a ? inner : outer, own_depth = is_a ? outer : inner;
  Block block;
  if (along_k) {
    from += (base + own_side + line) * BK + ((depth % LINE + own_depth) ^ swizzle(line, BK, true));
    load_quarters("", block.quarters, from + side * BK + depth / LINE * LINE);
  } else {
    from += (own_depth + line) * width + ((base + side % LINE + own_side) ^ swizzle(line, width, false));
    load_quarters(".trans", block.quarters, from + depth * width + side / LINE * LINE);
  }
  return block;
}

INLINE void multiply_blocks(Sum sums[8], Block a, Block b) {
  UNROLL for (int j = 0; j < 2; ++j) {
    Sum* const s = sums + 4 * j;
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
                 : "r"(a.quarters[0]), "r"(a.quarters[1]), "r"(a.quarters[2]), "r"(a.quarters[3]),
                   "r"(b.quarters[2 * j]), "r"(b.quarters[2 * j + 1]));
  }
}

INLINE void finish_block(const Output* out, uint row, uint col, const Sum sums[8]) {
  UNROLL for (uint r = 0; r < 2; ++r)
    UNROLL for (uint j = 0; j < 2; ++j)
      finish_run(out, row + r * 8 + LANE / 4, col + j * 8 + LANE % 4 * 2, sums + 4 * j + 2 * r);
}
)";

}  // namespace cleat::detail
