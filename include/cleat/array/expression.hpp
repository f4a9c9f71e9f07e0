// Applying operators and views to expressions: promotion, and what each type supports.
#pragma once

#include <cleat/array/evaluate.hpp>

#include <utility>
#include <vector>

namespace cleat::detail {

inline OperandType operand_type_of(const NodePtr& node) { return {node->type, node->queue == nullptr}; }

/// Converts the operands to `type`, and applies the operation.
CLEAT_NOINLINE inline NodePtr typed_node(Operator operation, DType type, NodePtr a, NodePtr b = {}, NodePtr c = {}) {
  if (pattern_of(operation, type) == nullptr)
    refuse({operation.name, " is not defined for ", describe(type), ". Convert the operands with cleat::cast."});
  if (b) b = cast_node(std::move(b), operation.op == Op::math_with_int ? int_type : type);
  if (c) c = cast_node(std::move(c), type);
  return make_node(operation, result_type(operation.op, type), cast_node(std::move(a), type), std::move(b),
                   std::move(c));
}

CLEAT_NOINLINE inline NodePtr where_node(NodePtr condition, NodePtr a, NodePtr b) {
  const DType type = common_type(operand_type_of(a), operand_type_of(b)).type;
  return make_node({Op::where, "where"}, type, cast_node(std::move(condition), bool_type),
                   cast_node(std::move(a), type), cast_node(std::move(b), type));
}

/// Compares a signed and an unsigned integer by value, where C++ would make both unsigned.
CLEAT_COLD inline NodePtr mixed_comparison(Operator operation, const NodePtr& a, const NodePtr& b) {
  if (a->type != ulong_type && b->type != ulong_type) return typed_node(operation, long_type, a, b);
  const bool signed_first = a->type != ulong_type;
  const NodePtr negative =
      typed_node({Op::less, operation.name}, long_type, signed_first ? a : b, scalar_node(scalar_of(0)));
  const bool if_negative = operation.op == Op::not_equal || (operation.op != Op::equal && signed_first);
  return where_node(negative, scalar_node(scalar_of(if_negative)), typed_node(operation, ulong_type, a, b));
}

/// An operation on one to three operands of any types.
CLEAT_NOINLINE inline NodePtr operation_node(Operator operation, NodePtr a, NodePtr b = {}, NodePtr c = {}) {
  const Op op = operation.op;
  const OperandType first = operand_type_of(a), second = b ? operand_type_of(b) : first;
  const DType type =
      c ? operand_type(op, common_type(first, second), operand_type_of(c)) : operand_type(op, first, second);
  const bool loses_sign = type.kind == Kind::unsigned_integer &&
                          (first.type.kind == Kind::signed_integer || second.type.kind == Kind::signed_integer);
  if (loses_sign && is_comparison(op)) return mixed_comparison(operation, a, b);
  if (loses_sign && (op == Op::minimum || op == Op::maximum)) {
    const NodePtr first_is_less = mixed_comparison({Op::less, operation.name}, a, b);
    return op == Op::minimum ? where_node(first_is_less, a, b) : where_node(first_is_less, b, a);
  }
  return typed_node(operation, type, std::move(a), std::move(b), std::move(c));
}

/// Takes the same view of every array in an expression. It stays lazy, so only the elements in the view are computed.
class Viewer {
 public:
  /// `change(from, to)` sets `to` to the view of `from`, or returns false if there is none.
  template <class Change>
  static NodePtr apply(const NodePtr& root, const Change& change) {
    Viewer viewer(root->shape, &change, [](const void* context, const Layout& from, Layout& to) {
      return (*static_cast<const Change*>(context))(from, to);
    });
    const NodePtr viewed = viewer.visit(root);
    return viewed ? viewed : viewer.visit(computed_part(root));
  }

 private:
  using Call = bool (*)(const void*, const Layout&, Layout&);
  Viewer(const Shape& shape, const void* context, Call call) : shape_(shape), context_(context), call_(call) {}

  CLEAT_NOINLINE NodePtr visit(const NodePtr& node) {
    if (!node || node->queue == nullptr) return node;
    for (size_t i = 0; i < seen_.size(); i += 2)
      if (seen_[i] == node) return seen_[i + 1];
    NodePtr viewed = node->view ? visit_load(*node) : visit_operation(*node);
    seen_.push_back(node);
    seen_.push_back(viewed);
    return viewed;
  }

  NodePtr visit_load(const Node& node) const {
    Layout layout;
    if (!call_(context_, broadcast(*node.view, shape_, "a view"), layout)) return nullptr;
    const std::shared_ptr<Node> viewed = load_node(node.view->with(layout));
    if (node.watch->was_written()) viewed->watch->note_write();
    viewed->absorbed = node.absorbed;
    return viewed;
  }

  NodePtr visit_operation(const Node& node) {
    NodePtr operands[3];
    for (size_t i = 0; i < 3; ++i) {
      operands[i] = visit(node.operands[i]);
      if (node.operands[i] && !operands[i]) return nullptr;
    }
    return make_node(node.operation, node.type, operands[0], operands[1], operands[2]);
  }

  Shape shape_;
  const void* context_;
  Call call_;
  std::vector<NodePtr> seen_;  // nodes, each followed by its view
};

/// `view(layout)` gives the view, which must exist whatever the strides.
template <class TakeView>
NodePtr viewed(const NodePtr& node, const TakeView& view) {
  return Viewer::apply(node, [&view](const Layout& from, Layout& to) {
    to = view(from);
    return true;
  });
}

CLEAT_NOINLINE inline NodePtr indexed(const NodePtr& node, std::initializer_list<Index> indices) {
  return viewed(node, [indices](const Layout& from) { return indexed(from, indices); });
}

CLEAT_NOINLINE inline NodePtr transposed(const NodePtr& node) {
  return viewed(node, [](const Layout& from) { return transposed(from); });
}

CLEAT_NOINLINE inline NodePtr transposed(const NodePtr& node, const Shape& axes) {
  return viewed(node, [&axes](const Layout& from) { return transposed(from, axes); });
}

CLEAT_NOINLINE inline NodePtr broadcast(const NodePtr& node, const Shape& shape) {
  check_extents(shape);
  return viewed(node, [&shape](const Layout& from) { return broadcast(from, shape, "broadcast_to"); });
}

/// An expression whose operands have no view of that shape is computed first.
CLEAT_NOINLINE inline NodePtr reshaped(const NodePtr& node, const Shape& wanted) {
  const Shape shape = resolved_shape(node->shape, wanted);
  return Viewer::apply(node, [&shape](const Layout& from, Layout& to) { return try_reshape(from, shape, to); });
}

/// NumPy assigns a value that has more axes than the target, if the extra ones come first and have extent 1.
inline NodePtr without_leading_ones(NodePtr node, size_t rank) {
  while (node->shape.rank() > rank && node->shape[0] == 1) node = indexed(node, {0});
  return node;
}

}  // namespace cleat::detail
