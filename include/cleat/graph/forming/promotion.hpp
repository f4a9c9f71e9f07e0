// Applying an operator to operands of any types: their conversion, and the values that no conversion would keep.
#pragma once

#include <cleat/graph/forming/conversion.hpp>

#include <cstdint>
#include <initializer_list>
#include <utility>

namespace cleat::detail {

inline OperandType operand_type_of(const NodePtr& node) { return {node->type, node->on_host}; }

/// Whether an operation is in float only because a math function was applied to integers.
inline bool is_provisional(Op op, DType type, std::initializer_list<const Node*> operands) {
  if (real_type(type) != float_type || is_whole(result_type(op, type))) return false;
  constexpr size_t tallest = 512;  // widening recurses
  bool has_cause = rule_of(op) == Rule::floating || rule_of(op) == Rule::with_int;
  for (const Node* operand : operands) {
    if (operand == nullptr || operand->on_host || is_whole(operand->type)) continue;
    if (!operand->operation.provisional || operand->provisional_height >= tallest) return false;
    has_cause = true;
  }
  return has_cause;
}

/// A power of a real number to a small whole exponent from the host as products, or null. `pow` takes 50 times as long.
inline NodePtr power_by_products(Operator operation, const NodePtr& base, const Node& exponent) {
  if (exponent.op() != Op::scalar || computed_type(base->type).kind != Kind::real) return nullptr;
  const auto times = [&](const NodePtr& a, const NodePtr& b) {
    return make_node({Op::multiply, operation.name, operation.provisional}, base->type, a, b);
  };
  const double n = exponent.scalar.real;
  if (n != 2 && ((n != 3 && n != 4) || is_narrow(base->type))) return nullptr;
  const NodePtr square = times(base, base);
  return n == 2 ? square : times(square, n == 3 ? base : square);
}

/// Converts the operands to `type`, and applies the operation.
inline NodePtr typed_node(Operator operation, DType type, NodePtr a, NodePtr b = {}, NodePtr c = {}) {
  if (pattern_of(operation.op, type) == nullptr)
    refuse({operation.name, " is not defined for ", describe(type), ". Convert the operands with cleat::cast."});
  const bool provisional = operation.provisional = is_provisional(operation.op, type, {a.get(), b.get(), c.get()});
  if (b && rule_of(operation.op) != Rule::with_int) b = cast_node(std::move(b), type, provisional);
  if (c) c = cast_node(std::move(c), type, provisional);
  a = cast_node(std::move(a), type, provisional);
  if (operation.op == Op::pow || operation.op == Op::pown)
    if (NodePtr products = power_by_products(operation, a, *b)) return products;
  return make_node(operation, result_type(operation.op, type), std::move(a), std::move(b), std::move(c));
}

/// `a` or `b`, converted to `type`.
inline NodePtr choice_node(DType type, NodePtr condition, NodePtr a, NodePtr b) {
  const bool provisional = is_provisional(Op::where, type, {a.get(), b.get()});
  return make_node({Op::where, "where", provisional}, type, cast_node(std::move(condition), bool_type),
                   cast_node(std::move(a), type, provisional), cast_node(std::move(b), type, provisional));
}

/// Refuses a host number that would be a result, if the integer `type` cannot hold it.
inline void check_result(const Node& node, DType type, const char* operation) {
  if (node.op() == Op::scalar && type.is_integer() && !holds(type, node.scalar))
    refuse({operation, " gives ", describe(type), " here, which cannot hold ", describe(node.scalar),
            ". Convert the array with cleat::cast."});
}

inline NodePtr where_node(NodePtr condition, NodePtr a, NodePtr b) {
  const DType type = common_type(operand_type_of(a), operand_type_of(b)).type;
  check_result(*a, type, "where");
  check_result(*b, type, "where");
  return choice_node(type, std::move(condition), std::move(a), std::move(b));
}

/// Whether an integer type holds every value that a whole node may have.
inline bool holds(DType type, const Node& node) {
  if (node.op() == Op::scalar) return holds(type, node.scalar);
  if (node.type.kind == type.kind) return node.type.size <= type.size;
  return node.type == bool_type || (type.kind == Kind::signed_integer && node.type.size < type.size);
}

/// These two take any whole node. The magnitude is a ulong.
inline NodePtr is_negative(const NodePtr& x) {
  return typed_node({Op::less, "operator<"}, promoted(x->type), x, constant_node(0));
}
inline NodePtr magnitude_of(const NodePtr& x) {
  return cast_node(typed_node({Op::abs, "abs"}, sum_type(x->type), x), ulong_type);
}

/// The integer `x` as `type`, negated where the condition holds.
inline NodePtr negated_where(const NodePtr& condition, const NodePtr& x, DType type) {
  return choice_node(type, condition, typed_node({Op::negative, "operator-"}, x->type, x), x);
}

/// Compares a signed and an unsigned integer by value.
inline NodePtr mixed_comparison(Operator operation, const NodePtr& a, const NodePtr& b) {
  if (a->type != ulong_type && b->type != ulong_type) return typed_node(operation, long_type, a, b);
  const bool signed_first = a->type != ulong_type;
  const bool if_negative = operation.op == Op::not_equal || (operation.op != Op::equal && signed_first);
  return choice_node(bool_type, is_negative(signed_first ? a : b), constant_node(if_negative),
                     typed_node(operation, ulong_type, a, b));
}

/// An operation on a signed and an unsigned integer, one of which `type` does not hold.
inline NodePtr mixed_operation(Operator operation, DType type, const NodePtr& a, const NodePtr& b) {
  const Op op = operation.op;
  if (rule_of(op) == Rule::comparison) return mixed_comparison(operation, a, b);
  const NodePtr& with_sign = a->type.kind == Kind::signed_integer ? a : b;
  if (op == Op::minimum || op == Op::maximum) {
    // Only the signed operand can be too small for the type, and only the other too large.
    check_result((op == Op::minimum) == (with_sign == a) ? *a : *b, type, operation.name);
    const NodePtr first_is_less = mixed_comparison({Op::less, operation.name}, a, b);
    return op == Op::minimum ? choice_node(type, first_is_less, a, b) : choice_node(type, first_is_less, b, a);
  }
  // Sums, products and bits are the same whether the operands wrap or the result does.
  if (op != Op::divide && op != Op::modulo) return typed_node(operation, type, a, b);
  const NodePtr size = typed_node(operation, ulong_type, magnitude_of(a), magnitude_of(b));
  if (op == Op::modulo && with_sign == b) return cast_node(size, type);
  check_result(*with_sign, type, operation.name);
  return negated_where(is_negative(with_sign), size, type);
}

/// The count of a shift in `type`, which must not wrap back into range.
inline NodePtr shift_count(const NodePtr& count, DType type) {
  if (count->type.size <= type.size || holds(type, *count)) return count;
  return typed_node({Op::minimum, "a shift"}, ulong_type, count, constant_node(64));
}

/// The second operand of `ldexp` and its kin, as an int. An array's integers saturate, and stay odd or even.
inline NodePtr int_operand(const NodePtr& n, const char* name) {
  if (n->op() == Op::scalar) return scalar_node(checked_as(n->scalar, int_type, name));
  if (!is_whole(n->type) || holds(int_type, *n)) return cast_node(n, int_type);
  NodePtr bounded = typed_node({Op::minimum, name}, n->type, n, constant_node(INT32_MAX - 1));
  if (n->type == long_type) bounded = typed_node({Op::maximum, name}, long_type, bounded, constant_node(INT32_MIN));
  return typed_node({Op::bit_or, name}, int_type, bounded,
                    typed_node({Op::bit_and, name}, int_type, n, constant_node(1)));
}

/// Whether an operation on halves must take a host number as a float. The count in `sum(x) / x.size()` soon does.
inline bool overflows_half(DType type, const NodePtr& operand) {
  return is_narrow(type) && operand && operand->op() == Op::scalar && !holds(type, operand->scalar);
}

/// The type that `+=` adds values to elements in. Integers wrap alike in any.
inline DType added_type(DType elements, const NodePtr& values) {
  const DType type = is_floating(values->type) ? operand_type(Op::add, {elements}, operand_type_of(values)) : elements;
  return overflows_half(type, values) ? float_type : type;
}

/// An operation by its own type rule.
inline NodePtr promoted_node(Operator operation, NodePtr a, NodePtr b = {}, NodePtr c = {}) {
  const Op op = operation.op;
  const OperandType first = operand_type_of(a), second = b ? operand_type_of(b) : first;
  const DType type =
      c ? operand_type(op, common_type(first, second), operand_type_of(c)) : operand_type(op, first, second);
  if (rule_of(op) == Rule::with_int) {
    b = int_operand(b, operation.name);
  } else if (type.is_integer() && rule_of(op) == Rule::shift) {
    b = shift_count(b, type);
  } else if (type.is_integer() && b && !(holds(type, *a) && holds(type, *b))) {
    return mixed_operation(operation, type, a, b);
  } else if (overflows_half(type, a) || overflows_half(type, b) || overflows_half(type, c)) {
    return cast_node(typed_node(operation, float_type, a, b, c), result_type(op, type));
  }
  return typed_node(operation, type, std::move(a), std::move(b), std::move(c));
}

}  // namespace cleat::detail
