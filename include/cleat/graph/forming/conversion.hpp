// Converting an expression to another type, without the loss that its own type would cause on the way.
#pragma once

#include <cleat/graph/forming/views.hpp>

#include <unordered_map>
#include <utility>

namespace cleat::detail {

/// Converts the node's value as it is. For a `provisional` operation, a host number keeps its digits until the launch.
inline NodePtr plain_cast(NodePtr node, DType type, bool provisional = false) {
  if (node->type == type) return node;
  if (node->op() != Op::scalar) return make_node({Op::cast, "cast"}, type, std::move(node));
  const Scalar& number = node->scalar;
  return scalar_node(provisional ? Scalar{type, 0, number.real, number.imag} : converted(number, type));
}

/// Forms a provisional expression again, in double or in df64.
class Widener {
 public:
  explicit Widener(DType real) : real_(real) {}

  NodePtr visit(const NodePtr& node) {
    // What is whole here is a condition or an exponent.
    if (!node || is_whole(node->type)) return node;
    NodePtr& known = seen_[node.get()];
    if (!known) known = widened(node);
    return known;
  }

 private:
  NodePtr widened(const NodePtr& node) {
    const DType type = node->type.kind == Kind::complex ? dtype_of<std::complex<double>>() : real_;
    const Operator operation{node->op(), node->operation.name};
    const auto operand = [&node](size_t k) { return k < node->operands.size() ? node->operands[k] : nullptr; };
    const NodePtr a = operand(0), b = operand(1), c = operand(2);
    if (operation.op == Op::view && node->operation.provisional) return view_node(visit(a), node->layout);
    // A cast that changes nothing has settled its operand.
    if (operation.op == Op::cast && a->type != node->type) return plain_cast(visit(a), type);
    if (!node->operation.provisional) return plain_cast(node, type);
    if (real_ == double_type || operation.op == Op::where ||
        (a->type == float_type && pattern_of(operation.op, real_) != nullptr))
      return make_node(operation, type, visit(a), visit(b), visit(c));
    if (!node->queue->device().has_fp64())
      refuse({operation.name, " of integers cannot have df64's accuracy on '", node->queue->device().name(),
              "', which lacks FP64. For float's, convert it with cleat::cast<float>."});
    return plain_cast(Widener(double_type).visit(node), type);
  }

  DType real_;
  std::unordered_map<const Node*, NodePtr> seen_;
};

/// An integer power as a provisional float: the integer where that is exact, and `pow` where it has wrapped or is a
/// truncated fraction.
inline NodePtr floating_power(const NodePtr& power) {
  const NodePtr exponent = plain_cast(power->operands[1], long_type);
  const bool widens = power->queue->device().has_fp64();  // df64 has no `pow`
  NodePtr estimate = make_node({Op::pow, "pow", widens}, float_type, plain_cast(power->operands[0], float_type, true),
                               plain_cast(exponent, float_type, true));
  if (is_reciprocal_power(*power)) return estimate;
  const NodePtr is_exact =
      make_node({Op::bit_and, "pow"}, bool_type,
                make_node({Op::less_equal, "pow"}, bool_type, constant_node(std::int64_t{0}), exponent),
                make_node({Op::less, "pow"}, bool_type, make_node({Op::abs, "pow"}, float_type, estimate),
                          constant_node(0x1p62F)));
  return make_node({Op::where, "pow", true}, float_type, is_exact, plain_cast(power, float_type), estimate);
}

#if CLEAT_DEFINES_API
CLEAT_API NodePtr settled(const NodePtr& node) {
  return node->operation.provisional ? make_node({Op::cast, "cast"}, node->type, node) : node;
}

CLEAT_API NodePtr cast_node(NodePtr node, DType type, bool provisional) {
  if (node->type == type) return node;
  require_convertible(node->type, type);
  if (node->op() == Op::view && node->operands[0]->op() == Op::integer_power)
    return view_node(cast_node(node->operands[0], type, provisional), node->layout);
  if (node->op() == Op::integer_power && !is_whole(type)) node = floating_power(node);
  if (node->operation.provisional && precision(type) > precision(float_type))
    node = Widener(real_type(type)).visit(node);
  return plain_cast(std::move(node), type, provisional);
}
#endif

}  // namespace cleat::detail
