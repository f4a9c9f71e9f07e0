// How a product is to be run.
#pragma once

#include <cleat/base/arithmetic.hpp>
#include <cleat/kernels/gemm/problem.hpp>

#include <cstdint>
#include <cstdlib>

namespace cleat::detail {

/// One shape of one kernel family.
struct GemmTile {
  GemmKernel family = GemmKernel::direct;
  unsigned m = 1, n = 1, k = 1;     // a work-group's share of C, and the depth that it takes at a time
  unsigned part_m = 1, part_n = 1;  // a work-item's or a warp's part of that share
  unsigned stages = 1;              // slices of A and B that local memory holds at once
  unsigned resident = 1;            // work-groups that are meant to share a compute unit
  double rate = 1;                  // of a busy compute unit, in multiply-adds a nanosecond
};

struct GemmPlan {
  GemmTile tile;
  size_t splits = 1;                        // parts of k that are summed apart, and then added in a fixed order
  size_t depth = 0;                         // of each part
  bool repack_a = false, repack_b = false;  // first copy it to aligned rows
};

/// The most scratch memory that one launch may take. Two such are alive at most, and the pool adds 6%.
inline constexpr size_t gemm_scratch_limit = size_t{112} << 20;

/// Whether every row of every matrix starts on a multiple of `run` elements.
inline bool starts_align(const GemmMatrix& matrix, std::int64_t stride, size_t run) {
  std::int64_t all = matrix.offset | stride;
  for (const std::int64_t batch_stride : matrix.batch_strides) all |= batch_stride;
  return (all & static_cast<std::int64_t>(run - 1)) == 0;
}

/// How a kernel walks A or B.
struct OperandForm {
  bool along_k;  // neighbours in memory differ in depth, and not in their row or column of C
  bool wide;     // they are adjacent, and may be read in aligned runs
};

/// `across` is the stride along the operand's own side of C, and `run` a power of two.
inline OperandForm form_of(const GemmMatrix& matrix, std::int64_t across, std::int64_t deep, size_t run) {
  const bool along_k = deep == 1 || (across != 1 && std::abs(deep) <= std::abs(across));
  return {along_k, (along_k ? deep : across) == 1 && starts_align(matrix, along_k ? across : deep, run)};
}
inline OperandForm form_of_a(const GemmProblem& p, size_t run) {
  return form_of(p.a, p.a.row_stride, p.a.col_stride, run);
}
inline OperandForm form_of_b(const GemmProblem& p, size_t run) {
  return form_of(p.b, p.b.col_stride, p.b.row_stride, run);
}

/// Whether the rows of C may be written in aligned runs.
inline bool writes_runs(const GemmProblem& p, size_t run) {
  return p.c.col_stride == 1 && p.n % run == 0 && starts_align(p.c, p.c.row_stride, run);
}

/// Elements in 16 bytes, the widest access that GPUs have.
inline size_t chunk_of(DType type) { return 16 / type.size; }

}  // namespace cleat::detail
