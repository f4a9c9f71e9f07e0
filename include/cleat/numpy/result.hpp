// Each function of this folder is written once, on tensors. Given only arrays, it computes its result as a new array.
#pragma once

#include <cleat/tensor/operations.hpp>

#include <type_traits>

namespace cleat::detail {

template <class... A>
using if_arrays_or_tensors = std::enable_if_t<((is_array_like<A> || is_tensor<A>)&&...), int>;

template <class... A>
inline constexpr Front front_of = has_tensor<A...> ? Front::tensor : Front::expr;

/// `A`, unless an operand that has no part in the result's type is a tensor.
template <class A, class... Others>
using Lead = std::conditional_t<has_tensor<Others...>, Tensor, A>;

constexpr DType index_type(DType) { return long_type; }
constexpr DType complex_type(DType type) { return {Kind::complex, 1, type.needs_fp64() ? 16U : 8U}; }

template <class First, class... Rest>
constexpr DType common_type_of() {
  OperandType type = checked_operand_type<First>();
  ((type = common_type(type, checked_operand_type<Rest>())), ...);
  return type.type;
}

/// The value itself if an operand is a tensor, or else a new array. `rule` gives its type from the operands' common
/// one.
template <DType (*rule)(DType), class... A>
auto result_of(const Tensor& value) {
  if constexpr (has_tensor<A...>) {
    return value;
  } else {
    constexpr DType type = rule(common_type_of<A...>());
    return array_of<TypeOf<type.kind, type.size>>(evaluate(cast_node(node_of(value), type)));
  }
}

/// For a result that has the elements of `A`.
template <class A>
auto result_like(const Tensor& value) {
  if constexpr (is_tensor<A>) {
    return value;
  } else {
    return array_of<typename A::value_type>(evaluate(node_of(value)));
  }
}

/// An array, a tensor or a host number, for a definition on tensors.
template <class A>
Tensor operand_tensor(const A& operand) {
  return as_tensor(bounded_node_of(operand));
}

template <class... Tensors>
DType common_dtype(const Tensor& first, const Tensors&... rest) {
  OperandType type{first.dtype()};
  ((type = common_type(type, {rest.dtype()})), ...);
  return type.type;
}

inline void require_rank(const Tensor& x, size_t least, size_t most, const char* operation, const char* wanted) {
  if (x.ndim() < least || x.ndim() > most)
    refuse({operation, " needs ", wanted, ", and was given the shape ", to_string(x.shape())});
}

inline void require_real(const Tensor& x, const char* operation) {
  if (x.dtype().kind == Kind::complex)
    refuse(
        {operation, " needs real numbers, and was given ", to_string(x.dtype()), ". Use cleat::real or cleat::abs."});
}

/// The `int64_t`s from 0 to below `count`, with `trailing` axes of extent 1 after theirs.
CLEAT_API Tensor counting(const Tensor& beside, std::int64_t count, size_t trailing = 0);

/// The floating-point type with the most digits on a tensor's device, for positions and counts.
inline DType widest_real(const Tensor& beside) {
  return beside.queue().device().has_fp64() ? double_type : dtype_of<df64>();
}

}  // namespace cleat::detail

#if CLEAT_DEFINES_API
#include <cleat/graph/primitives/indexing.hpp>

namespace cleat::detail {

CLEAT_API Tensor counting(const Tensor& beside, std::int64_t count, size_t trailing) {
  Shape shape{count};
  while (shape.rank() <= trailing) shape.push_back(1);
  return as_tensor(counting_node(long_type, count, beside.queue())).reshape(shape);
}

inline PadWidths last_axis_widths(size_t rank, std::int64_t before, std::int64_t after) {
  PadWidths widths(rank);
  widths.back() = {before, after};
  return widths;
}

}  // namespace cleat::detail
#endif
