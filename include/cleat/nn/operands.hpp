// The functions of `cleat::nn` work on tensors. Given only arrays, they compute their result as an array.
#pragma once

#include <cleat/algorithm/operands.hpp>
#include <cleat/tensor/tensor.hpp>

namespace cleat::detail {

/// `result` as an array of the operands' common type.
template <class First, class... Rest>
auto array_from(const Tensor& result) {
  using Sum = decltype((std::declval<const First&>() + ... + std::declval<const Rest&>()));
  return result.as<typename std::decay_t<Sum>::value_type>();
}

inline void require_real_floats(DType type, const char* operation) {
  if (!is_number(type) || is_whole(type) || is_pair(type))
    refuse({operation, " of ", describe(type), ": it needs half, bfloat16, float or double elements. Use cast."});
}

}  // namespace cleat::detail
