// The operators on arrays, expressions and numbers. Each builds a lazy Expr.
#pragma once

#include <cleat/array/array.hpp>

#include <type_traits>

namespace cleat {
namespace detail {

/// Enables a function for arrays, expressions, tensors and numbers, unless all are numbers.
template <class... A>
using if_operands =
    std::enable_if_t<((is_operand<A> || is_tensor<A>)&&...) && ((is_array_like<A> || is_tensor<A>) || ...), int>;

template <class A>
constexpr OperandType checked_operand_type() {
  if constexpr (is_array_like<A>) {
    static_assert(
        is_host_number<typename A::value_type>,
        "cleat: expressions need elements that are numbers. Use an ElementwiseKernel for structs and vectors.");
  }
  return operand_type_of<A>();
}

/// An Expr of the operation's type, or a Tensor if an operand is one.
template <Op op, class... A>
auto apply(const char* name, const A&... operands) {
  if constexpr (has_tensor<A...>) {
    return tensor_of<A...>(operation_node({op, name}, node_of(operands)...));
  } else {
    constexpr OperandTypes types{checked_operand_type<A>()...};
    constexpr DType taken = operand_type(op, types.a, types.b), type = type_of(op, types);
    constexpr Rule rule = rule_of(op);
    static_assert((rule != Rule::shift && rule != Rule::bitwise) || is_whole(taken),
                  "cleat: bit operators need integers or bools");
    static_assert((rule != Rule::comparison && rule != Rule::extremum) || pattern_of(op, taken) != nullptr,
                  "cleat: complex numbers have no order. Compare their cleat::abs or cleat::real.");
    return expr_of<TypeOf<type.kind, type.size>>(operation_node({op, name}, bounded_node_of(operands)...));
  }
}

/// As bools, unless it is a host number.
template <class A>
auto truth_of(const A& operand) {
  if constexpr (is_tensor<A>) {
    return tensor_of<A>(cast_node(node_of(operand), bool_type));
  } else if constexpr (is_array_like<A>) {
    return expr_of<bool>(cast_node(node_of(operand), bool_type));
  } else {
    return converted(scalar_of(operand), bool_type).whole != 0;
  }
}

}  // namespace detail

#define CLEAT_BINARY_OPERATOR(symbol, op, first, second)                     \
  template <class A, class B, detail::if_operands<A, B> = 0>                 \
  auto operator symbol(const A& a, const B& b) {                             \
    return detail::apply<detail::Op::op>("operator" #symbol, first, second); \
  }
CLEAT_BINARY_OPERATOR(+, add, a, b)
CLEAT_BINARY_OPERATOR(-, subtract, a, b)
CLEAT_BINARY_OPERATOR(*, multiply, a, b)
CLEAT_BINARY_OPERATOR(/, divide, a, b)
CLEAT_BINARY_OPERATOR(%, modulo, a, b)
CLEAT_BINARY_OPERATOR(&, bit_and, a, b)
CLEAT_BINARY_OPERATOR(|, bit_or, a, b)
CLEAT_BINARY_OPERATOR(^, bit_xor, a, b)
CLEAT_BINARY_OPERATOR(<<, shift_left, a, b)
CLEAT_BINARY_OPERATOR(>>, shift_right, a, b)
CLEAT_BINARY_OPERATOR(==, equal, a, b)
CLEAT_BINARY_OPERATOR(!=, not_equal, a, b)
CLEAT_BINARY_OPERATOR(<, less, a, b)
CLEAT_BINARY_OPERATOR(<=, less_equal, a, b)
CLEAT_BINARY_OPERATOR(>, less, b, a)
CLEAT_BINARY_OPERATOR(>=, less_equal, b, a)
#undef CLEAT_BINARY_OPERATOR

/// Both sides are always computed.
template <class A, class B, detail::if_operands<A, B> = 0>
auto operator&&(const A& a, const B& b) {
  return detail::apply<detail::Op::bit_and>("operator&&", detail::truth_of(a), detail::truth_of(b));
}

template <class A, class B, detail::if_operands<A, B> = 0>
auto operator||(const A& a, const B& b) {
  return detail::apply<detail::Op::bit_or>("operator||", detail::truth_of(a), detail::truth_of(b));
}

template <class A, detail::if_array_or_tensor<A> = 0>
auto operator!(const A& a) {
  return detail::apply<detail::Op::logical_not>("operator!", a);
}

template <class A, detail::if_array_or_tensor<A> = 0>
auto operator~(const A& a) {
  return detail::apply<detail::Op::bit_not>("operator~", a);
}

template <class A, detail::if_array_or_tensor<A> = 0>
auto operator-(const A& a) {
  return detail::apply<detail::Op::negative>("operator-", a);
}

/// Each element converted to `T`. Integers wrap; a floating-point number is truncated and saturates; NaN gives 0.
template <class T, class A, detail::if_array_or_tensor<A> = 0>
auto cast(const A& a) {
  return detail::Inside::wrap<std::conditional_t<detail::is_tensor<A>, A, Expr<T>>>(
      detail::settled(detail::cast_node(detail::node_of(a), dtype_of<T>())));
}

template <class A, detail::if_array_or_tensor<A> = 0>
auto operator+(const A& a) {
  using Result = decltype(-a);
  const detail::NodePtr node = detail::node_of(a);
  return detail::Inside::wrap<Result>(detail::cast_node(node, detail::promoted(detail::type_of(node))));
}

/// `a` where the condition holds, and `b` elsewhere.
template <class Condition, class A, class B, detail::if_operands<Condition, A, B> = 0>
auto where(const Condition& condition, const A& a, const B& b) {
  constexpr detail::Operator choice{detail::Op::where, "where"};
  if constexpr (detail::has_tensor<Condition, A, B>) {
    return detail::tensor_of<Condition, A, B>(
        operation_node(choice, detail::node_of(condition), detail::node_of(a), detail::node_of(b)));
  } else {
    constexpr DType type = common_type(detail::checked_operand_type<A>(), detail::checked_operand_type<B>()).type;
    return detail::expr_of<detail::TypeOf<type.kind, type.size>>(operation_node(
        choice, detail::bounded_node_of(condition), detail::bounded_node_of(a), detail::bounded_node_of(b)));
  }
}

/// `x` repeated along new leading axes and along its axes of extent 1. Nothing is stored.
template <class A, detail::if_array_like<A> = 0>
Expr<typename A::value_type> broadcast_to(const A& x, const Shape& shape) {
  return detail::expr_of<typename A::value_type>(
      broadcast(detail::node_of(x), shape, "broadcast_to", detail::Front::expr));
}

}  // namespace cleat
