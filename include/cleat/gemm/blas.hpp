// GEMM on buffers, with the arguments and the meaning of the BLAS.
#pragma once

#include <cleat/kernels/gemm/product.hpp>
#include <cleat/runtime/buffer.hpp>

#include <algorithm>

namespace cleat {
namespace blas {

enum class Layout { row_major, column_major };

/// For a real type, `conjugate` is the same as `yes`.
enum class Transpose { no, yes, conjugate };

}  // namespace blas

namespace detail {

/// One matrix of a BLAS call, which is `rows` by `cols` after its `transpose`.
struct BlasMatrix {
  char name;
  const Storage& storage;
  size_t offset, leading;
  blas::Transpose transpose;
  size_t rows, cols;
};

/// Checks the matrix against its buffer.
CLEAT_API View blas_view(const Queue& queue, DType type, blas::Layout layout, const BlasMatrix& x,
                         const char* routine = "blas::gemm");

#if CLEAT_DEFINES_API
CLEAT_API View blas_view(const Queue& queue, DType type, blas::Layout layout, const BlasMatrix& x,
                         const char* routine) {
  require_same_context(queue.context(), x.storage.context(), routine);
  if (std::max({x.rows, x.cols, x.offset, x.leading}) > size_t{INT64_MAX})
    refuse({routine, ": a size, the offset or the leading dimension of ", x.name, " is negative"});
  const bool rows_adjacent = (layout == blas::Layout::row_major) == (x.transpose == blas::Transpose::no);
  const size_t lines = rows_adjacent ? x.rows : x.cols, length = rows_adjacent ? x.cols : x.rows;
  if (x.leading < length)
    refuse({routine, ": ld", x.name, " is ", x.leading, ", and must be at least ", length, ", the length of a stored ",
            layout == blas::Layout::row_major ? "row" : "column", " of ", x.name});
  // The last line needs no padding after it.
  const size_t end = saturating_add(saturating_add(x.offset, length), saturating_multiply(lines - 1, x.leading));
  if (lines != 0 && length != 0 && end > x.storage.bytes() / type.size)
    refuse({routine, ": ", x.name, ", which is ", x.rows, " by ", x.cols, " with offset ", x.offset, " and ld", x.name,
            " ", x.leading, ", needs ", end, " elements, and its buffer has ", x.storage.bytes() / type.size});
  const Shape strides = rows_adjacent ? Shape{x.leading, 1} : Shape{1, x.leading};
  return {{{x.rows, x.cols}, strides, to_index(x.offset)}, queue, x.storage, type};
}
#endif

}  // namespace detail

namespace blas {

/// `C = alpha * op(A) * op(B) + beta * C`, where C is `m` by `n` and the inner size is `k`. Offsets and leading
/// dimensions count elements. With a beta of 0 C is not read, and with an alpha of 0 A and B are not.
template <class T>
Event gemm(const Queue& queue, Layout layout, Transpose transpose_a, Transpose transpose_b, size_t m, size_t n,
           size_t k, detail::GemmFactor<T> alpha, const Buffer<T>& a, size_t a_offset, size_t lda, const Buffer<T>& b,
           size_t b_offset, size_t ldb, detail::GemmFactor<T> beta, const Buffer<T>& c, size_t c_offset, size_t ldc,
           const GemmOptions& options = {}) {
  static_assert(detail::is_gemm_type<T>, "cleat: blas::gemm needs floating-point or complex elements");
  using detail::storage_of;
  constexpr detail::DType type = detail::dtype_of<T>();
  constexpr bool is_complex = type.kind == detail::Kind::complex;
  detail::require_type(queue.device(), type, "blas::gemm");
  const auto a_view = detail::blas_view(queue, type, layout, {'a', storage_of(a), a_offset, lda, transpose_a, m, k});
  const auto b_view = detail::blas_view(queue, type, layout, {'b', storage_of(b), b_offset, ldb, transpose_b, k, n});
  const auto c_view = detail::blas_view(queue, type, layout, {'c', storage_of(c), c_offset, ldc, Transpose::no, m, n});
  return detail::gemm_views(a_view, b_view, c_view,
                            {alpha, beta, options, is_complex && transpose_a == Transpose::conjugate,
                             is_complex && transpose_b == Transpose::conjugate});
}

}  // namespace blas
}  // namespace cleat
