// The same product in other terms: in the form that kernels like best, or in two halves.
#pragma once

#include <cleat/base/arithmetic.hpp>
#include <cleat/kernels/gemm/problem.hpp>

#include <cstdint>
#include <cstdlib>

namespace cleat::detail {

/// A stride along an extent of 1 means nothing, and must not make an operand look strided or unaligned.
inline void clear_idle_strides(GemmMatrix& matrix, size_t rows, size_t cols, const size_t* batch) {
  constexpr std::int64_t aligned = 128;
  if (cols == 1) matrix.col_stride = matrix.row_stride == 1 && rows != 1 ? aligned : 1;
  if (rows == 1) matrix.row_stride = matrix.col_stride == 1 ? aligned : 1;
  for (size_t axis = 0; axis < batch_axes; ++axis)
    if (batch[axis] == 1) matrix.batch_strides[axis] = 0;
}

/// A batch that shares B, and whose rows of A and of C simply run on, is one tall product.
inline void fold_batch(GemmProblem& p) {
  if (p.epilogue != nullptr || p.batch[0] == 1 || p.batches() != p.batch[0] || p.b.batch_strides[0] != 0) return;
  const auto m = static_cast<std::int64_t>(p.m);
  for (const GemmMatrix* matrix : {&p.a, &p.c})
    if (m != 1 && matrix->batch_strides[0] != m * matrix->row_stride) return;
  for (GemmMatrix* matrix : {&p.a, &p.c}) matrix->row_stride = matrix->batch_strides[0] / m;
  p.m *= std::exchange(p.batch[0], 1);
}

/// Afterwards a vector result is a column, any other C is as near to row-major as it gets, and a product that BLAS
/// says does not read A and B has a k of 0.
inline void simplify(GemmProblem& p) {
  if (p.alpha == 0.0 || p.k == 0) {
    p.alpha = 0;
    p.k = 0;
  }
  fold_batch(p);
  if (p.n > 1 && (p.m == 1 || std::abs(p.c.row_stride) < std::abs(p.c.col_stride))) transpose(p);
  clear_idle_strides(p.a, p.m, p.k, p.batch);
  clear_idle_strides(p.b, p.k, p.n, p.batch);
  clear_idle_strides(p.c, p.m, p.n, p.batch);
}

/// Half of a product that has several results: of its batch if it has one, or else of its rows or its columns.
inline GemmProblem half_of(GemmProblem p, bool prefers_rows, bool second) {
  // Keeps the part, and gives how much was skipped. Cuts fall on whole tiles, and so keep the alignment.
  const auto cut = [second](size_t& extent) {
    const size_t first = extent > 512 ? round_up(extent / 2, 256) : floor_power_of_two(extent - 1);
    extent = second ? extent - first : first;
    return second ? first : 0;
  };
  const auto skip = [](GemmMatrix& matrix, size_t count, std::int64_t stride) {
    matrix.offset += static_cast<std::int64_t>(count) * stride;
  };
  for (size_t axis = batch_axes; axis-- > 0;) {
    if (p.batch[axis] == 1) continue;
    const size_t inner = p.batches() / p.batch[axis], skipped = cut(p.batch[axis]);
    for (GemmMatrix* matrix : {&p.a, &p.b, &p.c}) skip(*matrix, skipped, matrix->batch_strides[axis]);
    p.first_batch += skipped * inner;
    return p;
  }
  if (p.n == 1 || (prefers_rows && p.m > 1)) {
    const size_t skipped = cut(p.m);
    for (GemmMatrix* matrix : {&p.a, &p.c}) skip(*matrix, skipped, matrix->row_stride);
    p.first_row += skipped;
  } else {
    const size_t skipped = cut(p.n);
    for (GemmMatrix* matrix : {&p.b, &p.c}) skip(*matrix, skipped, matrix->col_stride);
    p.first_col += skipped;
  }
  return p;
}

}  // namespace cleat::detail
