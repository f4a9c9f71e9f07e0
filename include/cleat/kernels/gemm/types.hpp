// The element types that GEMM kernels take.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/base/error.hpp>

namespace cleat::detail {

constexpr bool is_gemm_dtype(DType type) {
  return type.lanes == 1 && (type.kind == Kind::real || type.kind == Kind::bfloat || is_pair(type));
}

/// In a product of bytes, an element of A or B is four of them along k. Both operands lie along k, in aligned runs.
inline constexpr DType four_bytes_type = int_type;

template <class T>
inline constexpr bool is_gemm_type = is_gemm_dtype(dtype_of<T>());

[[noreturn]] inline void refuse_gemm_type(DType type, std::string_view operation) {
  refuse({operation, " of ", describe(type),
          ": its kernels need half, bfloat16, float, double, df64 or complex elements. Use cast."});
}

/// Refuses operands that differ in type, or whose type no kernel takes.
inline void check_gemm_types(DType a, DType b, std::string_view operation) {
  if (a != b)
    refuse(
        {operation, " of ", describe(a), " and ", describe(b), ": the arrays must have one element type. Use cast."});
  if (!is_gemm_dtype(a)) refuse_gemm_type(a, operation);
}

}  // namespace cleat::detail
