// What follows from the singular values: least squares, the pseudo-inverse, rank and norms.
#pragma once

#include <cleat/linalg/decompose.hpp>

#include <optional>

namespace cleat {
namespace linalg {

/// NumPy's `ord`: "fro", "nuc", 1, -1, 2, -2, inf and -inf.
enum class Norm { frobenius, nuclear, one, minus_one, two, minus_two, infinity, minus_infinity };

template <class X, class Real, class Count>
struct Lstsq {
  X x;
  Real residuals;  ///< The sum of squares for each right side, whatever the rank.
  Count rank;
  Real s;
};

}  // namespace linalg

namespace detail {

CLEAT_API Tensor pseudo_inverse(const Tensor& a, const std::optional<Tensor>& rtol);
CLEAT_API Tensor rank_of(const Tensor& a, const std::optional<Tensor>& rtol);
CLEAT_API Tensors least_squares(const Tensor& a, const Tensor& b, const std::optional<Tensor>& rtol);
CLEAT_API Tensor matrix_norm_of(const Tensor& a, linalg::Norm order);

inline std::optional<Tensor> tolerance_of(std::optional<double> rtol) {
  return rtol ? std::optional(operand_tensor(*rtol)) : std::nullopt;
}

}  // namespace detail

namespace linalg {

/// In these three, singular values up to `rtol` times the largest count as zero. By default it is the longer side times
/// the type's epsilon.
template <class A, detail::if_array_or_tensor<A> = 0>
auto pinv(const A& a, std::optional<double> rtol = std::nullopt) {
  return detail::awaited<detail::factored_type, A>(detail::pseudo_inverse(a, detail::tolerance_of(rtol)));
}

template <class A, detail::if_array_or_tensor<A> = 0>
auto matrix_rank(const A& a, std::optional<double> rtol = std::nullopt) {
  return detail::awaited<detail::index_type, A>(detail::rank_of(a, detail::tolerance_of(rtol)));
}

/// The shortest `x` that brings `matmul(a, x)` nearest to `b`.
template <class A, class B, detail::if_arrays_or_tensors<A, B> = 0>
auto lstsq(const A& a, const B& b, std::optional<double> rtol = std::nullopt) {
  const Tensors found = detail::together<A, B>(detail::least_squares(a, b, detail::tolerance_of(rtol)));
  const auto reals = [&](size_t k) { return detail::awaited<detail::factored_real_type, A, B>(found[k]); };
  auto x = detail::awaited<detail::factored_type, A, B>(found[0]);
  auto rank = detail::awaited<detail::index_type, A, B>(found[2]);
  return Lstsq<decltype(x), decltype(reals(1)), decltype(rank)>{x, reals(1), rank, reals(3)};
}

template <class A, detail::if_array_or_tensor<A> = 0>
auto matrix_norm(const A& a, Norm order = Norm::frobenius) {
  return detail::awaited<detail::factored_real_type, A>(detail::matrix_norm_of(a, order));
}

}  // namespace linalg
}  // namespace cleat

#if CLEAT_DEFINES_API
namespace cleat::detail {
namespace dense {

/// Which of the singular values of `a` count.
inline Tensor above_tolerance(const Tensor& a, const Tensor& s, const std::optional<Tensor>& rtol) {
  const double usual = std::ldexp(static_cast<double>(std::max(rows_of(a), cols_of(a))), 1 - precision(s.dtype()));
  const Tensor largest = sum(columns(s, 0, 1), -1);
  return s > as_column(rtol ? largest * cast(*rtol, s.dtype()) : largest * usual);
}

inline Tensor inverted_rows(const Tensor& x, const Tensor& s, const Tensor& counts) {
  return where(as_column(counts), x / as_column(s), 0);
}

inline Tensors pinv_gradient(const Tensors& in, const Tensors& out, const Tensors& g) {
  const Tensor &a = in[0], &p = out[0], ph = adjoint(p), gh = adjoint(g[0]);
  const Tensor left = matmul(gh, matmul(p, ph)), right = matmul(matmul(ph, p), gh);
  return {left - matmul(a, matmul(p, left)) + right - matmul(matmul(right, p), a) - matmul(matmul(ph, g[0]), ph)};
}

inline Tensor pseudo_inverse_from(const Tensor& a, const Tensors& svd, const Tensor& counts) {
  return with_rule({a}, {matmul(adjoint(svd[2]), inverted_rows(adjoint(svd[0]), svd[1], counts))}, pinv_gradient)[0];
}

}  // namespace dense

CLEAT_API Tensor pseudo_inverse(const Tensor& given, const std::optional<Tensor>& rtol) {
  const Tensor a = dense::checked(given, dense::Needs::matrices, "pinv");
  const Tensors svd = svd_of(a, false);
  return dense::pseudo_inverse_from(a, svd, dense::above_tolerance(a, svd[1], rtol));
}

CLEAT_API Tensor rank_of(const Tensor& given, const std::optional<Tensor>& rtol) {
  const Tensor a = dense::checked(given, dense::Needs::matrices, "matrix_rank");
  return cast(sum(dense::above_tolerance(a, svd_of(a, false)[1], rtol), -1), long_type);
}

CLEAT_API Tensors least_squares(const Tensor& given, const Tensor& right, const std::optional<Tensor>& rtol) {
  using namespace dense;
  const DType type = factored_type(common_dtype(given, right));
  const Tensor a = checked(cast(given, type), Needs::matrices, "lstsq");
  const Tensor b = checked(cast(right.ndim() == 1 ? as_column(right) : right, type), Needs::matrices, "lstsq");
  if (rows_of(a) != rows_of(b))
    refuse({"lstsq of ", to_string(a.shape()), " and ", to_string(right.shape()), ": their numbers of rows differ"});
  const Tensors svd = svd_of(a, false);
  const Tensor counts = above_tolerance(a, svd[1], rtol);
  // Applying the factors in turn is stable. A product with the pseudo-inverse is not, and only lends its gradient.
  const Tensor value = matmul(adjoint(svd[2]), inverted_rows(matmul(adjoint(svd[0]), b), svd[1], counts));
  const Tensor x =
      as_tensor(differentiated_as(same_value(node_of(value)), node_of(matmul(pseudo_inverse_from(a, svd, counts), b))));
  const Tensor misses = b - matmul(a, x);
  return {right.ndim() == 1 ? squeeze(x, -1) : x, sum(real(misses * conj(misses)), -2),
          cast(sum(counts, -1), long_type), svd[1]};
}

CLEAT_API Tensor matrix_norm_of(const Tensor& given, linalg::Norm order) {
  using linalg::Norm;
  require_rank(given, 2, Shape::max_rank, "matrix_norm", "a matrix, or a batch of them");
  const Tensor a = cast(given, factored_type(given.dtype()));
  if (order == Norm::frobenius) return norm(a, {-2, -1});
  const Tensor sizes = order == Norm::one || order == Norm::minus_one             ? sum(abs(a), -2)
                       : order == Norm::infinity || order == Norm::minus_infinity ? sum(abs(a), -1)
                                                                                  : svd_of(a, false)[1];
  if (order == Norm::minus_one || order == Norm::minus_two || order == Norm::minus_infinity) return min(sizes, -1);
  return order == Norm::nuclear || sizes.shape()[-1] == 0 ? sum(sizes, -1) : max(sizes, -1);
}

}  // namespace cleat::detail
#endif
