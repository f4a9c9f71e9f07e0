// Taking views of expressions.
#pragma once

#include <cleat/graph/assign.hpp>
#include <cleat/graph/forming/promotion.hpp>

#include <utility>
#include <vector>

namespace cleat::detail {

/// Takes the same view of every array in an expression. It stays lazy, so only the elements in the view are computed.
class Viewer {
 public:
  /// `change(from, to)` sets `to` to the view of `from`, or returns false if there is none.
  template <class Change>
  static NodePtr apply(const NodePtr& root, const Change& change) {
    Viewer viewer(*root, &change, [](const void* context, const Layout& from, Layout& to) {
      return (*static_cast<const Change*>(context))(from, to);
    });
    const NodePtr viewed = viewer.visit(root);
    return viewed ? viewed : viewer.visit(computed_part(root));
  }

 private:
  using Call = bool (*)(const void*, const Layout&, Layout&);
  Viewer(const Node& root, const void* context, Call call)
      : shape_(root.shape), stays_lazy_(root.operation.provisional), context_(context), call_(call) {}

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
    const Layout whole = broadcast(*node.view, shape_, "a view");
    Layout layout;
    if (call_(context_, whole, layout)) return load_of(node, layout);
    return stays_lazy_ ? visit_load(*computed_part(load_of(node, whole))) : nullptr;
  }

  /// Other elements of a load, which are as stale as it is.
  static NodePtr load_of(const Node& node, const Layout& layout) {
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
  bool stays_lazy_;  // its type is not settled, so an operand that has no such view is copied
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
