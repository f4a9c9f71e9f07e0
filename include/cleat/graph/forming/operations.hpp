// Forms any operation on elements. Floating-point functions that take integers to integers do so exactly.
#pragma once

#include <cleat/graph/forming/promotion.hpp>

namespace cleat::detail {

/// The operand that `op` picks by magnitude, or else by value.
inline NodePtr by_magnitude(Op op, const char* name, DType type, const NodePtr& a, const NodePtr& b) {
  const NodePtr p = magnitude_of(a), q = magnitude_of(b), first_is_less = promoted_node({Op::less, name}, p, q);
  return choice_node(type, promoted_node({Op::equal, name}, p, q), promoted_node({op, name}, a, b),
                     op == Op::minimum ? where_node(first_is_less, a, b) : where_node(first_is_less, b, a));
}

/// What is left after the nearest multiple, or of two the even one.
inline NodePtr whole_remainder(const char* name, DType type, const NodePtr& a, const NodePtr& b) {
  const auto apply = [name](Op op, const NodePtr& x, const NodePtr& y) {
    return typed_node({op, name}, ulong_type, x, y);
  };
  const NodePtr p = magnitude_of(a), q = magnitude_of(b), rest = apply(Op::modulo, p, q);
  const NodePtr is_odd = apply(Op::bit_and, apply(Op::divide, p, q), constant_node(1));
  const NodePtr rounds_up = apply(Op::less, apply(Op::subtract, q, rest), apply(Op::add, rest, is_odd));
  return negated_where(is_negative(a), choice_node(type, rounds_up, apply(Op::subtract, rest, q), rest), type);
}

/// `type` is the form's `exact_type`.
inline NodePtr exact_node(Whole form, const char* name, DType type, const NodePtr& a, const NodePtr& b,
                          const NodePtr& c) {
  const auto apply = [&](Op op, const NodePtr& x, const NodePtr& y) { return typed_node({op, name}, type, x, y); };
  switch (form) {
    case Whole::magnitude:
      return cast_node(magnitude_of(a), type);
    case Whole::copysign:
      return negated_where(is_negative(b), magnitude_of(a), type);
    case Whole::excess:
      return choice_node(type, promoted_node({Op::less, name}, b, a), apply(Op::subtract, a, b), constant_node(0));
    case Whole::maximum:
      return promoted_node({Op::maximum, name}, a, b);
    case Whole::minimum:
      return promoted_node({Op::minimum, name}, a, b);
    case Whole::modulo:
      return promoted_node({Op::modulo, name}, a, b);
    case Whole::greater_magnitude:
      return by_magnitude(Op::maximum, name, type, a, b);
    case Whole::lesser_magnitude:
      return by_magnitude(Op::minimum, name, type, a, b);
    case Whole::remainder:
      return whole_remainder(name, type, a, b);
    case Whole::power:
      return apply(Op::integer_power, a, b);
    case Whole::multiply_add:
      return apply(Op::add, apply(Op::multiply, a, b), c);
    case Whole::mix:
      return apply(Op::add, apply(Op::multiply, apply(Op::subtract, b, a), c), a);
    default:
      return a;
  }
}

inline void require_numbers(const Node& node, const char* operation) {
  if (!is_number(node.type))
    refuse({operation, " needs elements that are numbers, and was given ", describe(node.type)});
}

#if CLEAT_DEFINES_API
CLEAT_API NodePtr operation_node(Operator operation, NodePtr a, NodePtr b, NodePtr c) {
  for (const NodePtr* operand : {&a, &b, &c})
    if (*operand) require_numbers(**operand, operation.name);
  if (operation.op == Op::where) return where_node(std::move(a), std::move(b), std::move(c));
  const OperandType first = operand_type_of(a), second = b ? operand_type_of(b) : first;
  const OperandTypes types = c ? OperandTypes(first, second, operand_type_of(c)) : OperandTypes(first, second);
  if (!is_exact(operation.op, types)) return promoted_node(operation, std::move(a), std::move(b), std::move(c));
  return exact_node(operation_of(operation.op).whole, operation.name, type_of(operation.op, types), a, b, c);
}
#endif

}  // namespace cleat::detail
