// Levels 2 and 3 of the BLAS, on buffers, with the arguments of `blas::gemm`. Each routine has one name for the four
// types, and the Hermitian ones take real types too. An input that overlaps the output is copied first.
#pragma once

#include <cleat/linalg/blas/vectors.hpp>

#include <vector>

namespace cleat {
namespace blas {

/// The triangle that holds a matrix. The other is never used or written.
enum class Uplo { upper, lower };
/// Where the special matrix stands in a product.
enum class Side { left, right };
/// With `unit` the diagonal counts as ones.
enum class Diag { non_unit, unit };

}  // namespace blas

namespace detail {

enum class Symmetry { symmetric, hermitian };

/// In these a vector is a view with one axis, and stands for a column.
CLEAT_API Event blas_symmetric(const View& a, const View& b, const View& c, blas::Side side, blas::Uplo uplo,
                               Symmetry symmetry, std::complex<double> alpha, std::complex<double> beta);
/// `a` has been transposed already, and `uplo` is as it was before.
CLEAT_API Event blas_triangular(const View& a, const View& b, blas::Side side, blas::Uplo uplo,
                                blas::Transpose transpose, blas::Diag diag, std::complex<double> alpha, bool solves);
/// One triangle of `alpha a a* + beta c`, or with `b` of `alpha a b* + conj(alpha) b a* + beta c`.
CLEAT_API Event blas_update(const View& a, const View* b, const View& c, blas::Uplo uplo, blas::Transpose transpose,
                            Symmetry symmetry, std::complex<double> alpha, std::complex<double> beta);
CLEAT_API Event blas_outer(const View& x, const View& y, const View& a, std::complex<double> alpha, bool conjugates);

}  // namespace detail

namespace blas {

// NOLINTBEGIN(bugprone-macro-parentheses): these are lists of parameters and of arguments
#define CLEAT_MATRIX(a) const Buffer<T>&a, size_t a##_offset, size_t ld##a
#define CLEAT_MATRIX_OF(a, transpose, rows, cols) \
  call.matrix({#a[0], detail::storage_of(a), a##_offset, ld##a, transpose, rows, cols})

/// `y = alpha * op(A) * x + beta * y`, where A is `m` by `n`. As in the BLAS, an empty A leaves `y` as it is.
template <class T>
Event gemv(const Queue& queue, Layout layout, Transpose transpose, size_t m, size_t n, detail::GemmFactor<T> alpha,
           CLEAT_MATRIX(a), CLEAT_VECTOR(x), detail::GemmFactor<T> beta, CLEAT_VECTOR(y)) {
  const auto call = detail::blas_call<T>(queue, "blas::gemv", layout);
  const size_t rows = transpose == Transpose::no ? m : n, cols = transpose == Transpose::no ? n : m;
  const bool conjugates = transpose == Transpose::conjugate && call.type.kind == detail::Kind::complex;
  return detail::gemm_views(CLEAT_MATRIX_OF(a, transpose, rows, cols), call.vector(CLEAT_VECTOR_OF(x, cols)),
                            call.vector(CLEAT_VECTOR_OF(y, rows)), {alpha, cols == 0 ? 1 : beta, {}, conjugates});
}

/// `ger` is `A = alpha * x * y' + A`, and `gerc` conjugates `y`.
#define CLEAT_OUTER(name, conjugates)                                                                             \
  template <class T>                                                                                              \
  Event name(const Queue& queue, Layout layout, size_t m, size_t n, detail::GemmFactor<T> alpha, CLEAT_VECTOR(x), \
             CLEAT_VECTOR(y), CLEAT_MATRIX(a)) {                                                                  \
    const auto call = detail::blas_call<T>(queue, "blas::" #name, layout);                                        \
    return detail::blas_outer(call.vector(CLEAT_VECTOR_OF(x, m)), call.vector(CLEAT_VECTOR_OF(y, n)),             \
                              CLEAT_MATRIX_OF(a, Transpose::no, m, n), alpha, conjugates);                        \
  }
CLEAT_OUTER(ger, false)
CLEAT_OUTER(gerc, true)

/// With a symmetric or Hermitian matrix, these are `mv`: `y = alpha * A * x + beta * y`;
/// `mm`: `C = alpha * A * B + beta * C`, or with A on the right; `r`: `A += alpha * x * x'`;
/// `r2`: `A += alpha * x * y' + alpha' * y * x'`; and `rk` and `r2k`: the same with `op(A)` and `op(B)`, which are `n`
/// by `k`, added to `beta * C`. For `he` the prime also conjugates, and a `Factor` is real.
#define CLEAT_SYMMETRIC(prefix, symmetry, Factor)                                                                     \
  template <class T>                                                                                                  \
  Event prefix##mv(const Queue& queue, Layout layout, Uplo uplo, size_t n, detail::GemmFactor<T> alpha,               \
                   CLEAT_MATRIX(a), CLEAT_VECTOR(x), detail::GemmFactor<T> beta, CLEAT_VECTOR(y)) {                   \
    const auto call = detail::blas_call<T>(queue, "blas::" #prefix "mv", layout);                                     \
    return detail::blas_symmetric(CLEAT_MATRIX_OF(a, Transpose::no, n, n), call.vector(CLEAT_VECTOR_OF(x, n)),        \
                                  call.vector(CLEAT_VECTOR_OF(y, n)), Side::left, uplo, symmetry, alpha, beta);       \
  }                                                                                                                   \
  template <class T>                                                                                                  \
  Event prefix##mm(const Queue& queue, Layout layout, Side side, Uplo uplo, size_t m, size_t n,                       \
                   detail::GemmFactor<T> alpha, CLEAT_MATRIX(a), CLEAT_MATRIX(b), detail::GemmFactor<T> beta,         \
                   CLEAT_MATRIX(c)) {                                                                                 \
    const auto call = detail::blas_call<T>(queue, "blas::" #prefix "mm", layout);                                     \
    const size_t order = side == Side::left ? m : n;                                                                  \
    return detail::blas_symmetric(CLEAT_MATRIX_OF(a, Transpose::no, order, order),                                    \
                                  CLEAT_MATRIX_OF(b, Transpose::no, m, n), CLEAT_MATRIX_OF(c, Transpose::no, m, n),   \
                                  side, uplo, symmetry, alpha, beta);                                                 \
  }                                                                                                                   \
  template <class T>                                                                                                  \
  Event prefix##r(const Queue& queue, Layout layout, Uplo uplo, size_t n, Factor alpha, CLEAT_VECTOR(x),              \
                  CLEAT_MATRIX(a)) {                                                                                  \
    const auto call = detail::blas_call<T>(queue, "blas::" #prefix "r", layout);                                      \
    return detail::blas_update(call.vector(CLEAT_VECTOR_OF(x, n)), nullptr, CLEAT_MATRIX_OF(a, Transpose::no, n, n),  \
                               uplo, Transpose::no, symmetry, alpha, 1);                                              \
  }                                                                                                                   \
  template <class T>                                                                                                  \
  Event prefix##r2(const Queue& queue, Layout layout, Uplo uplo, size_t n, detail::GemmFactor<T> alpha,               \
                   CLEAT_VECTOR(x), CLEAT_VECTOR(y), CLEAT_MATRIX(a)) {                                               \
    const auto call = detail::blas_call<T>(queue, "blas::" #prefix "r2", layout);                                     \
    const detail::View second = call.vector(CLEAT_VECTOR_OF(y, n));                                                   \
    return detail::blas_update(call.vector(CLEAT_VECTOR_OF(x, n)), &second, CLEAT_MATRIX_OF(a, Transpose::no, n, n),  \
                               uplo, Transpose::no, symmetry, alpha, 1);                                              \
  }                                                                                                                   \
  template <class T>                                                                                                  \
  Event prefix##rk(const Queue& queue, Layout layout, Uplo uplo, Transpose transpose, size_t n, size_t k,             \
                   Factor alpha, CLEAT_MATRIX(a), Factor beta, CLEAT_MATRIX(c)) {                                     \
    const auto call = detail::blas_call<T>(queue, "blas::" #prefix "rk", layout);                                     \
    return detail::blas_update(CLEAT_MATRIX_OF(a, transpose, n, k), nullptr, CLEAT_MATRIX_OF(c, Transpose::no, n, n), \
                               uplo, transpose, symmetry, alpha, beta);                                               \
  }                                                                                                                   \
  template <class T>                                                                                                  \
  Event prefix##r2k(const Queue& queue, Layout layout, Uplo uplo, Transpose transpose, size_t n, size_t k,            \
                    detail::GemmFactor<T> alpha, CLEAT_MATRIX(a), CLEAT_MATRIX(b), Factor beta, CLEAT_MATRIX(c)) {    \
    const auto call = detail::blas_call<T>(queue, "blas::" #prefix "r2k", layout);                                    \
    const detail::View second = CLEAT_MATRIX_OF(b, transpose, n, k);                                                  \
    return detail::blas_update(CLEAT_MATRIX_OF(a, transpose, n, k), &second, CLEAT_MATRIX_OF(c, Transpose::no, n, n), \
                               uplo, transpose, symmetry, alpha, beta);                                               \
  }
CLEAT_SYMMETRIC(sy, detail::Symmetry::symmetric, detail::GemmFactor<T>)
CLEAT_SYMMETRIC(he, detail::Symmetry::hermitian, double)

/// `trmv` is `x = op(A) * x`, and `trmm` is `B = alpha * op(A) * B`, or with A on the right. `trsv` and `trsm` have the
/// inverse of A in its place. As in the BLAS, they do not look for zeros on the diagonal.
#define CLEAT_TRIANGULAR(prefix, solves)                                                                             \
  template <class T>                                                                                                 \
  Event prefix##v(const Queue& queue, Layout layout, Uplo uplo, Transpose transpose, Diag diag, size_t n,            \
                  CLEAT_MATRIX(a), CLEAT_VECTOR(x)) {                                                                \
    const auto call = detail::blas_call<T>(queue, "blas::" #prefix "v", layout);                                     \
    return detail::blas_triangular(CLEAT_MATRIX_OF(a, transpose, n, n), call.vector(CLEAT_VECTOR_OF(x, n)),          \
                                   Side::left, uplo, transpose, diag, 1, solves);                                    \
  }                                                                                                                  \
  template <class T>                                                                                                 \
  Event prefix##m(const Queue& queue, Layout layout, Side side, Uplo uplo, Transpose transpose, Diag diag, size_t m, \
                  size_t n, detail::GemmFactor<T> alpha, CLEAT_MATRIX(a), CLEAT_MATRIX(b)) {                         \
    const auto call = detail::blas_call<T>(queue, "blas::" #prefix "m", layout);                                     \
    const size_t order = side == Side::left ? m : n;                                                                 \
    return detail::blas_triangular(CLEAT_MATRIX_OF(a, transpose, order, order),                                      \
                                   CLEAT_MATRIX_OF(b, Transpose::no, m, n), side, uplo, transpose, diag, alpha,      \
                                   solves);                                                                          \
  }
CLEAT_TRIANGULAR(trm, false)
CLEAT_TRIANGULAR(trs, true)
// NOLINTEND(bugprone-macro-parentheses)

#undef CLEAT_TRIANGULAR
#undef CLEAT_SYMMETRIC
#undef CLEAT_OUTER
#undef CLEAT_MATRIX_OF
#undef CLEAT_MATRIX
#undef CLEAT_VECTOR_OF
#undef CLEAT_VECTOR

}  // namespace blas
}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/kernels/linalg/triangular.hpp>

namespace cleat::detail {
namespace dense {

inline View as_batch(const View& x) {
  const bool is_vector = x.rank() == 1;
  return x.with(
      {{1, x.shape[0], is_vector ? 1 : x.shape[1]}, {0, x.strides[0], is_vector ? 1 : x.strides[1]}, x.offset});
}

inline constexpr char copy_triangle_source[] = R"CLC(
CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long at) {
  const long line = at / n, place = at - line * n, i = to_col == 1 ? line : place, j = to_col == 1 ? place : line;
  if (i < j && !mirrors) return;
  const T x = from_at(0, max(i, j), min(i, j));
  to_at(0, i, j) = !is_hermitian || i > j ? x : i == j ? real_part(x) : conjugate(x);
}
)CLC";

/// Copies the lower triangle, and if it `mirrors`, makes the upper one from it.
inline void copy_triangle(const View& to, const View& from, Symmetry symmetry, bool mirrors) {
  Routine routine(to.queue, "copy_triangle", {numbers_source, copy_triangle_source});
  with_numbers(routine, to.dtype).matrices("to", to, Access::write).matrices("from", from, Access::read);
  routine.scalar("is_hermitian", int{symmetry == Symmetry::hermitian}).scalar("mirrors", int{mirrors});
  run_each(routine.scalar("n", rows_of(to)), to.size());
}

}  // namespace dense

CLEAT_API Event blas_symmetric(const View& a, const View& b, const View& c, blas::Side side, blas::Uplo uplo,
                               Symmetry symmetry, std::complex<double> alpha, std::complex<double> beta) {
  using namespace dense;
  const View whole = allocate_view(a.queue, a.dtype, a.shape);
  const auto lower = [&](const View& x) { return uplo == blas::Uplo::lower ? as_batch(x) : turned(as_batch(x)); };
  copy_triangle(lower(whole), lower(a), symmetry, true);
  return side == blas::Side::left ? gemm_views(whole, b, c, {alpha, beta, {}})
                                  : gemm_views(b, whole, c, {alpha, beta, {}});
}

CLEAT_API Event blas_triangular(const View& a, const View& b, blas::Side side, blas::Uplo uplo,
                                blas::Transpose transpose, blas::Diag diag, std::complex<double> alpha, bool solves) {
  using namespace dense;
  if (alpha == 0.0) return stored(b, as_tensor(node_of(0)));
  const Triangle triangle{as_batch(apart_from(b, a)), (uplo == blas::Uplo::lower) == (transpose == blas::Transpose::no),
                          diag == blas::Diag::unit, transpose == blas::Transpose::conjugate};
  if (alpha != 1.0) blas_scale(alpha, b);
  const bool is_left = side == blas::Side::left;
  apply_triangle(is_left ? triangle : triangle.transposed(), is_left ? as_batch(b) : turned(as_batch(b)), solves);
  return b.queue.marker();
}

CLEAT_API Event blas_update(const View& a, const View* b, const View& c, blas::Uplo uplo, blas::Transpose transpose,
                            Symmetry symmetry, std::complex<double> alpha, std::complex<double> beta) {
  using namespace dense;
  const bool is_complex = c.dtype.kind == Kind::complex, is_hermitian = is_complex && symmetry == Symmetry::hermitian;
  if (is_complex && transpose == (is_hermitian ? blas::Transpose::yes : blas::Transpose::conjugate))
    refuse(
        {is_hermitian ? "blas::herk and her2k take no plain" : "blas::syrk and syr2k take no conjugate", " transpose"});
  if (c.size() == 0 || ((alpha == 0.0 || a.size() == 0) && beta == 1.0)) return c.queue.marker();
  const View x = as_batch(apart_from(c, a)), y = b != nullptr ? as_batch(apart_from(c, *b)) : x;
  const bool is_lower = uplo == blas::Uplo::lower, is_plain = transpose == blas::Transpose::no;
  cover_triangle(c.queue, 0, c.shape[0], [&](Extent top, Extent bottom, Extent left, Extent right) {
    if (!is_lower) std::swap(top, left), std::swap(bottom, right);
    const View part = block(as_batch(c), top, bottom, left, right), target = top == left ? copy_of(part) : part;
    const auto add = [&](const View& first, const View& second, std::complex<double> factor,
                         std::complex<double> kept) {
      multiply_views(rows(first, top, bottom), turned(rows(second, left, right)), target,
                     {factor, kept, {}, is_hermitian && !is_plain, is_hermitian && is_plain}, nullptr);
    };
    add(x, y, alpha, beta);
    if (b != nullptr) add(y, x, is_hermitian ? std::conj(alpha) : alpha, 1);
    if (top == left) copy_triangle(is_lower ? part : turned(part), is_lower ? target : turned(target), symmetry, false);
  });
  return c.queue.marker();
}

CLEAT_API Event blas_outer(const View& x, const View& y, const View& a, std::complex<double> alpha, bool conjugates) {
  using namespace dense;
  return gemm_views(as_batch(x), turned(as_batch(y)), as_batch(a),
                    {alpha, 1, {}, false, conjugates && a.dtype.kind == Kind::complex});
}

}  // namespace cleat::detail
#endif
