// The operators on arrays, expressions and numbers. Each builds a lazy Expr.
#pragma once

#include <cleat/array/array.hpp>

#include <type_traits>

namespace cleat {
namespace detail {

/// Enables a function for arrays, expressions and numbers, unless all are numbers.
template <class... A>
using if_operands = std::enable_if_t<(is_operand<A> && ...) && (is_array_like<A> || ...), int>;

template <class A>
constexpr OperandType checked_operand_type() {
  if constexpr (is_array_like<A>) {
    static_assert(
        is_host_number<typename A::value_type>,
        "cleat: expressions need elements that are numbers. Use an ElementwiseKernel for structs and vectors.");
  }
  return operand_type_of<A>();
}

/// The type to which `op` converts its operands.
template <Op op, class A, class B = A, class C = void>
constexpr DType converted_type() {
  if constexpr (std::is_void_v<C>) {
    return operand_type(op, checked_operand_type<A>(), checked_operand_type<B>());
  } else {
    return operand_type(op, common_type(checked_operand_type<A>(), checked_operand_type<B>()),
                        checked_operand_type<C>());
  }
}

template <Op op, class... A>
auto apply(const char* name, const A&... operands) {
  constexpr DType taken = converted_type<op, A...>(), type = result_type(op, taken);
  static_assert(op < Op::shift_left || op > Op::bit_not || is_whole(taken),
                "cleat: bit operators need integers or bools");
  static_assert(
      taken.kind != Kind::complex || (op != Op::less && op != Op::less_equal && op != Op::minimum && op != Op::maximum),
      "cleat: complex numbers have no order. Compare their cleat::abs or cleat::real.");
  return expr_of<TypeOf<type.kind, type.size>>(operation_node({op, name}, node_of(operands)...));
}

template <class A>
NodePtr truth_of(const A& operand) {
  return cast_node(node_of(operand), bool_type);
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
Expr<bool> operator&&(const A& a, const B& b) {
  return detail::expr_of<bool>(
      detail::operation_node({detail::Op::bit_and, "operator&&"}, detail::truth_of(a), detail::truth_of(b)));
}
template <class A, class B, detail::if_operands<A, B> = 0>
Expr<bool> operator||(const A& a, const B& b) {
  return detail::expr_of<bool>(
      detail::operation_node({detail::Op::bit_or, "operator||"}, detail::truth_of(a), detail::truth_of(b)));
}
template <class A, detail::if_array_like<A> = 0>
Expr<bool> operator!(const A& a) {
  return detail::apply<detail::Op::logical_not>("operator!", a);
}
template <class A, detail::if_array_like<A> = 0>
auto operator~(const A& a) {
  return detail::apply<detail::Op::bit_not>("operator~", a);
}
template <class A, detail::if_array_like<A> = 0>
auto operator-(const A& a) {
  return detail::apply<detail::Op::negative>("operator-", a);
}

/// Each element converted to `T`. Integers wrap; a floating-point number is truncated and saturates; NaN gives 0.
template <class T, class A, detail::if_array_like<A> = 0>
Expr<T> cast(const A& a) {
  return detail::expr_of<T>(detail::settled(detail::cast_node(detail::node_of(a), detail::dtype_of<T>())));
}

template <class A, detail::if_array_like<A> = 0>
auto operator+(const A& a) {
  constexpr detail::DType type = detail::converted_type<detail::Op::negative, A>();
  return Expr<detail::TypeOf<type.kind, type.size>>(Expr<typename A::value_type>(a));
}

/// `a` where the condition holds, and `b` elsewhere.
template <class Condition, class A, class B, detail::if_operands<Condition, A, B> = 0>
auto where(const Condition& condition, const A& a, const B& b) {
  constexpr detail::DType type = detail::converted_type<detail::Op::where, A, B>();
  return detail::expr_of<detail::TypeOf<type.kind, type.size>>(
      detail::where_node(detail::node_of(condition), detail::node_of(a), detail::node_of(b)));
}

/// `x` repeated along new leading axes and along its axes of extent 1. Nothing is stored.
template <class A, detail::if_array_like<A> = 0>
Expr<typename A::value_type> broadcast_to(const A& x, const Shape& shape) {
  return detail::expr_of<typename A::value_type>(detail::broadcast(detail::node_of(x), shape));
}

}  // namespace cleat
