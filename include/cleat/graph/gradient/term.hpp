// Nodes with operators, so that derivatives read as formulas. Arithmetic on 16-bit floats is done in float.
#pragma once

#include <cleat/graph/forming/reductions.hpp>

#include <utility>

namespace cleat::detail::calculus {

struct Term {
  Term() = default;
  Term(const NodePtr& value) : node(value && is_narrow(value->type) ? cast_node(value, float_type) : value) {}
  /// It takes the type of the term that it meets.
  Term(double number) : node(constant_node(number)), is_literal(true) {}

  bool is(double number) const { return is_literal && node->scalar.real == number; }

  NodePtr node;
  bool is_literal = false;
};

inline DType type_for(const Term& a, const Term& b) {
  return a.is_literal ? b.node->type : b.is_literal ? a.node->type : common_type({a.node->type}, {b.node->type}).type;
}

inline Term call(Op op, const Term& a) { return typed_node({op, "a gradient"}, a.node->type, a.node); }
inline Term call(Op op, const Term& a, const Term& b) {
  return typed_node({op, "a gradient"}, type_for(a, b), a.node, b.node);
}
inline Term choose(const Term& condition, const Term& a, const Term& b) {
  return choice_node(type_for(a, b), condition.node, a.node, b.node);
}
/// `x` in the type of `other`.
inline Term like(const Term& other, const Term& x) { return cast_node(x.node, other.node->type); }

inline Term operator-(const Term& a) { return call(Op::negative, a); }
inline Term operator+(const Term& a, const Term& b) { return call(Op::add, a, b); }
inline Term operator-(const Term& a, const Term& b) { return call(Op::subtract, a, b); }
inline Term operator*(const Term& a, const Term& b) { return call(Op::multiply, a, b); }
inline Term operator/(const Term& a, const Term& b) { return call(Op::divide, a, b); }
inline Term operator<(const Term& a, const Term& b) { return call(Op::less, a, b); }
inline Term operator==(const Term& a, const Term& b) { return call(Op::equal, a, b); }
inline Term operator!=(const Term& a, const Term& b) { return call(Op::not_equal, a, b); }

/// The product, with 0 times anything as 0.
inline Term chain(const Term& a, const Term& b) { return call(Op::chain, a, b); }

inline Term conjugate(const Term& a) { return a.node->type.kind == Kind::complex ? call(Op::conj, a) : a; }

inline NodePtr filled(double value, DType type, const Shape& shape, const Node& beside) {
  return full_node(scalar_node(converted(scalar_of(value), type)), shape, beside.queue);
}

/// The last position first, along one axis.
inline NodePtr flipped(const NodePtr& x, size_t axis) {
  return view_node(x, sliced(row_major(x->shape), axis, {{}, {}, -1}));
}

}  // namespace cleat::detail::calculus
