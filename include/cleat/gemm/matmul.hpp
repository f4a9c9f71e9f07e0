// Matrix products of arrays.
#pragma once

#include <cleat/array/array.hpp>
#include <cleat/array/create.hpp>
#include <cleat/array/operators.hpp>
#include <cleat/kernels/gemm/product.hpp>

#include <type_traits>

namespace cleat {
namespace detail {

template <class A, class B>
inline constexpr DType product_dtype = product_type(common_type(operand_type_of<A>(), operand_type_of<B>()).type);
template <class A, class B>
using ProductType = TypeOf<product_dtype<A, B>.kind, product_dtype<A, B>.size>;

CLEAT_API View whole_product(const NodePtr& a, const NodePtr& b, const GemmOptions& options);

/// An operand of a product in `T`.
template <class T, class A>
View gemm_operand(const A& operand) {
  static_assert(is_gemm_type<T>, "cleat: a matrix product needs floating-point or complex elements. Use cast.");
  if constexpr (std::is_same_v<T, typename A::value_type>) {
    return view_of(operand);
  } else {
    return view_of(cast<T>(operand));
  }
}

}  // namespace detail

/// NumPy's matmul, on the queue of `a`: a vector is a row on the left and a column on the right, and axes before the
/// last two are a batch, which broadcasts. Integers give the type that `*` does, and wrap.
template <class A, class B, detail::if_array_like<A> = 0, detail::if_array_like<B> = 0>
Array<detail::ProductType<A, B>> matmul(const A& a, const B& b, const GemmOptions& options = {}) {
  using T = detail::ProductType<A, B>;
  if constexpr (std::is_integral_v<T>) {
    return detail::array_of<T>(detail::whole_product(detail::node_of(a), detail::node_of(b), options));
  } else {
    return detail::array_of<T>(detail::matmul_views(detail::gemm_operand<T>(a), detail::gemm_operand<T>(b), options));
  }
}

/// `c = alpha * matmul(a, b) + beta * c`, on the queue of `c`, which may be any view and may overlap the inputs.
/// With a beta of 0 `c` is not read, and with an alpha of 0 `a` and `b` are not.
template <class A, class B, class T, detail::if_array_like<A> = 0, detail::if_array_like<B> = 0>
Event gemm(detail::GemmFactor<T> alpha, const A& a, const B& b, detail::GemmFactor<T> beta, const Array<T>& c,
           const GemmOptions& options = {}) {
  static_assert(std::is_same_v<typename A::value_type, T> && std::is_same_v<typename B::value_type, T>,
                "cleat: the three arrays of gemm must have one element type. Use cast.");
  return detail::gemm_views(detail::gemm_operand<T>(a), detail::gemm_operand<T>(b), detail::view_of(c),
                            {alpha, beta, options});
}

/// The family that `matmul(a, b, options)` runs on.
template <class A, class B, detail::if_array_like<A> = 0, detail::if_array_like<B> = 0>
GemmKernel gemm_kernel(const A& a, const B& b, const GemmOptions& options = {}) {
  using T = detail::ProductType<A, B>;
  return detail::kernel_for(detail::gemm_operand<T>(a), detail::gemm_operand<T>(b), options);
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/primitives/product.hpp>

namespace cleat::detail {

CLEAT_API View whole_product(const NodePtr& a, const NodePtr& b, const GemmOptions& options) {
  return evaluate(product_node(a, b, options));
}

}  // namespace cleat::detail
#endif
