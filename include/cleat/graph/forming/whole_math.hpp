// The math functions whose values at integers are integers. A float would round those beyond 2^24.
#pragma once

#include <cleat/graph/forming/promotion.hpp>

namespace cleat::detail {

// Each has the `type` of its result, and builds its `node` in that type.

struct WholeRounding {
  static constexpr DType type(OperandType a) { return a.type; }
  static NodePtr node(const char*, DType, const NodePtr& a) { return a; }
};

template <Op op>
struct WholeOperator {
  static constexpr DType type(OperandType a, OperandType b) { return operand_type(op, a, b); }
  static NodePtr node(const char* name, DType, const NodePtr& a, const NodePtr& b) {
    return operation_node({op, name}, a, b);
  }
};

/// The type of an operand under arithmetic, in 64 bits.
constexpr DType long_type_of(OperandType a) { return sum_type(common_type(a, {int_type, true}).type); }

struct WholePower {
  static constexpr DType type(OperandType a, OperandType) { return long_type_of(a); }
  static NodePtr node(const char* name, DType type, const NodePtr& a, const NodePtr& b) {
    return typed_node({Op::power, name}, type, a, b);
  }
};

struct WholeMagnitude {
  static constexpr DType type(OperandType a) { return long_type_of(a); }
  static NodePtr node(const char*, DType type, const NodePtr& a) { return cast_node(magnitude_of(a), type); }
};

struct WholeMultiplyAdd {
  static constexpr DType type(OperandType a, OperandType b, OperandType c) {
    return long_type_of(common_type(common_type(a, b), c));
  }
  static NodePtr node(const char* name, DType type, const NodePtr& a, const NodePtr& b, const NodePtr& c) {
    return typed_node({Op::add, name}, type, typed_node({Op::multiply, name}, type, a, b), c);
  }
};

struct WholeMix : WholeMultiplyAdd {
  static NodePtr node(const char* name, DType type, const NodePtr& a, const NodePtr& b, const NodePtr& c) {
    return WholeMultiplyAdd::node(name, type, typed_node({Op::subtract, name}, type, b, a), c, a);
  }
};

struct WholeCopysign {
  static constexpr DType type(OperandType, OperandType) { return long_type; }
  static NodePtr node(const char*, DType type, const NodePtr& a, const NodePtr& b) {
    return negated_where(is_negative(b), magnitude_of(a), type);
  }
};

struct WholeExcess {
  static constexpr DType type(OperandType a, OperandType b) { return sum_type(operand_type(Op::subtract, a, b)); }
  static NodePtr node(const char* name, DType type, const NodePtr& a, const NodePtr& b) {
    return choice_node(type, operation_node({Op::less, name}, b, a), typed_node({Op::subtract, name}, type, a, b),
                       constant_node(0));
  }
};

/// The operand that `op` picks by magnitude, or else by value.
template <Op op>
struct WholeByMagnitude {
  static constexpr DType type(OperandType a, OperandType b) { return common_type(a, b).type; }
  static NodePtr node(const char* name, DType type, const NodePtr& a, const NodePtr& b) {
    const NodePtr p = magnitude_of(a), q = magnitude_of(b), first_is_less = operation_node({Op::less, name}, p, q);
    return choice_node(type, operation_node({Op::equal, name}, p, q), operation_node({op, name}, a, b),
                       op == Op::minimum ? where_node(first_is_less, a, b) : where_node(first_is_less, b, a));
  }
};

/// What is left after the nearest multiple, or of two the even one.
struct WholeRemainder {
  static constexpr DType type(OperandType, OperandType) { return long_type; }
  CLEAT_COLD static NodePtr node(const char* name, DType type, const NodePtr& a, const NodePtr& b) {
    const auto apply = [name](Op op, const NodePtr& x, const NodePtr& y) {
      return typed_node({op, name}, ulong_type, x, y);
    };
    const NodePtr p = magnitude_of(a), q = magnitude_of(b), rest = apply(Op::modulo, p, q);
    const NodePtr is_odd = apply(Op::bit_and, apply(Op::divide, p, q), constant_node(1));
    const NodePtr rounds_up = apply(Op::less, apply(Op::subtract, q, rest), apply(Op::add, rest, is_odd));
    return negated_where(is_negative(a), choice_node(type, rounds_up, apply(Op::subtract, rest, q), rest), type);
  }
};

}  // namespace cleat::detail
