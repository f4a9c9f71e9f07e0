// Copies an operand into aligned rows, for kernels that can only read those, or that read them much faster.
#pragma once

#include <cleat/kernels/gemm/plan.hpp>
#include <cleat/runtime/launch/launch.hpp>

#include <algorithm>

namespace cleat::detail {

/// A work-item writes 16 bytes, with zeros beyond the end of a row.
inline constexpr char gemm_repack_source[] = R"(
#define RUN (16 / (int)sizeof(Bits))
__kernel void gemm_repack(__global uint4* restrict to, __global const Bits* restrict from, long offset, uint cols,
                          long col_stride, uint rows, long row_stride, long batch_stride, uint runs_in_row, uint runs) {
  const uint i = get_global_id(0), col = i % runs_in_row * RUN, row = i / runs_in_row;
  if (i >= runs) return;
  from += offset + (long)(row / rows) * batch_stride + (long)(row % rows) * row_stride + (long)col * col_stride;
  union { uint4 whole; Bits parts[RUN]; } run;
  _Pragma("unroll") for (int j = 0; j < RUN; ++j) run.parts[j] = col + j < cols ? from[j * col_stride] : 0;
  to[i] = run.whole;
}
)";

/// An operand's rows as they lie in memory: `side` is its extent along C.
struct PackedShape {
  size_t rows, cols, pitch, batches;
  size_t bytes;
};

inline PackedShape packed_shape(const GemmProblem& p, const GemmMatrix& matrix, size_t side, bool along_k) {
  const size_t rows = along_k ? side : p.k, cols = along_k ? p.k : side, pitch = round_up(cols, 128 / p.type.size);
  const size_t batches = matrix.batch_strides[0] != 0 ? p.batch[0] : 1;
  return {rows, cols, pitch, batches, saturating_multiply(batches * rows, pitch * p.type.size)};
}

/// `matrix` is A, or the transpose of B, in a batch of one axis. Its copy must be within the scratch limit.
inline GemmMatrix repacked(const Queue& queue, const GemmProblem& p, const GemmMatrix& matrix, size_t side,
                           Event* done) {
  const bool along_k = form_of(matrix, matrix.row_stride, matrix.col_stride, 1).along_k;
  const PackedShape shape = packed_shape(p, matrix, side, along_k);
  const GemmMatrix from = along_k ? matrix : transposed(matrix);
  GemmMatrix to{allocate(queue.context(), shape.bytes), 0, static_cast<std::int64_t>(shape.pitch), 1};
  to.batch_strides[0] = shape.batches > 1 ? static_cast<std::int64_t>(shape.rows * shape.pitch) : 0;

  const std::string options = cat({"-DBits=", cl_name({Kind::unsigned_integer, 1, p.type.size})});
  BuiltKernel& kernel = cached_kernel(queue, "gemm_repack" + options, [&] {
    return Source{gemm_repack_source, options};
  });
  const auto count = [](size_t n) { return value(static_cast<cl_uint>(n)); };
  const size_t runs = shape.bytes / 16, items = traits(queue.device()).group_size;
  launch(queue, kernel, groups_of(ceil_div(runs, items), items),
         {writes(to.storage), reads(from.storage), value<cl_long>(from.offset), count(shape.cols),
          value<cl_long>(from.col_stride), count(shape.rows), value<cl_long>(from.row_stride),
          value<cl_long>(from.batch_strides[0]), count(shape.pitch / chunk_of(p.type)), count(runs)},
         done);
  return along_k ? to : transposed(to);
}

}  // namespace cleat::detail
