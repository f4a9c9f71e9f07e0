// Diagonals, triangles, and the products of two vectors.
#pragma once

#include <cleat/numpy/views.hpp>

#include <cstdint>

namespace cleat {
namespace detail {

CLEAT_API Tensor diagonal_or_matrix(const Tensor& x, std::int64_t offset);
CLEAT_API Tensor triangle_of(const Tensor& x, std::int64_t offset, bool is_lower);
CLEAT_API Tensor cross_product(const Tensor& a, const Tensor& b, std::int64_t axis);

}  // namespace detail

/// A copy of a matrix's diagonal, or the matrix that has a vector as its diagonal. A positive offset is above the main
/// one.
template <class A, detail::if_array_or_tensor<A> = 0>
auto diag(const A& x, std::int64_t offset = 0) {
  return detail::result_like<A>(detail::diagonal_or_matrix(x, offset));
}

/// The sum of `diagonal`.
template <class A, detail::if_array_or_tensor<A> = 0>
auto trace(const A& x, std::int64_t offset = 0, detail::Axis axis1 = 0, detail::Axis axis2 = 1) {
  return sum(diagonal(x, offset, axis1, axis2), -1);
}

/// With zeros above, or below, a diagonal of the last two axes.
template <class A, detail::if_array_or_tensor<A> = 0>
auto tril(const A& x, std::int64_t offset = 0) {
  return detail::result_like<A>(detail::triangle_of(x, offset, true));
}
template <class A, detail::if_array_or_tensor<A> = 0>
auto triu(const A& x, std::int64_t offset = 0) {
  return detail::result_like<A>(detail::triangle_of(x, offset, false));
}

/// The matrix of each element of `a` times each of `b`.
template <class A, class B, detail::if_arrays_or_tensors<A, B> = 0>
auto outer(const A& a, const B& b) {
  return detail::result_of<detail::promoted, A, B>(Tensor(a).reshape({a.size(), 1}) * Tensor(b).reshape(b.size()));
}

/// The cross products of the vectors of three along an axis. The other axes broadcast.
template <class A, class B, detail::if_arrays_or_tensors<A, B> = 0>
auto cross(const A& a, const B& b, detail::Axis axis = -1) {
  return detail::result_of<detail::promoted, A, B>(detail::cross_product(a, b, axis.number));
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/gradient/cotangent.hpp>
#include <cleat/numpy/joining.hpp>

namespace cleat::detail {

CLEAT_API Tensor diagonal_or_matrix(const Tensor& x, std::int64_t offset) {
  require_rank(x, 1, 2, "diag", "a vector or a matrix");
  if (x.ndim() == 2) return diagonal(x, offset);
  const auto skipped = static_cast<size_t>(magnitude(std::max(offset, -INT64_MAX)));
  const Shape shape{x.size() + skipped, x.size() + skipped};
  check_countable(shape, "diag");
  return as_tensor(calculus::embedded({node_of(x)}, {diagonal_of(row_major(shape), offset, 0, 1)}, shape));
}

CLEAT_API Tensor triangle_of(const Tensor& x, std::int64_t offset, bool is_lower) {
  require_rank(x, 1, Shape::max_rank, is_lower ? "tril" : "triu", "at least one axis");
  const Tensor above = counting(x, x.shape()[-1]) - counting(x, x.shape()[x.ndim() == 1 ? -1 : -2], 1);
  return where(is_lower ? above <= offset : above >= offset, x, as_tensor(scalar_node({x.dtype()})));
}

CLEAT_API Tensor cross_product(const Tensor& a, const Tensor& b, std::int64_t axis) {
  if (a.shape()[checked_axis(axis, a.shape(), "cross")] != 3 || b.shape()[checked_axis(axis, b.shape(), "cross")] != 3)
    refuse({"cross of ", to_string(a.shape()), " and ", to_string(b.shape()), ": both need the extent 3 along axis ",
            axis});
  const DType type = promoted(common_dtype(a, b));
  const Tensor p = cast(moveaxis(a, axis, -1), computed_type(type)),
               q = cast(moveaxis(b, axis, -1), computed_type(type));
  broadcast_shapes(p.shape(), q.shape(), "cross");
  const auto component = [&](int i, int j) {
    return cast(p(ellipsis, i) * q(ellipsis, j) - p(ellipsis, j) * q(ellipsis, i), type);
  };
  return stack({component(1, 2), component(2, 0), component(0, 1)}, axis);
}

}  // namespace cleat::detail
#endif
