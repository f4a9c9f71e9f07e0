// An expression as a graph of shared nodes, and as the list of distinct steps that one kernel computes.
#pragma once

#include <cleat/base/scalar.hpp>
#include <cleat/codegen/operation.hpp>
#include <cleat/core/view.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace cleat::detail {

struct Node;
using NodePtr = std::shared_ptr<const Node>;

/// What a graph asks of a kernel.
struct Weight {
  size_t nodes = 0, loads = 0, parameter_bytes = 0;

  void operator+=(const Weight& other) {
    nodes += other.nodes;
    loads += other.loads;
    parameter_bytes += other.parameter_bytes;
  }
};

/// It never changes once it is shared. The operands of an operation have been converted to the types that it takes.
struct Node {
  Node(Operator what, DType result, const Shape& extents) : operation(what), type(result), shape(extents) {}

  Operator operation;
  DType type;
  Shape shape;
  NodePtr operands[3];
  const Queue* queue = nullptr;  // of the first array in the graph, if it has one
  Weight weight;                 // an upper bound

  Scalar scalar;               // of `Op::scalar`
  std::optional<View> view;    // of `Op::load`
  std::optional<Watch> watch;  // on that view, since the node was made
  // If the view holds part of an expression that was too large for one kernel: the arrays which that part read.
  std::vector<NodePtr> absorbed;
};

/// What a node itself adds to a kernel: a pointer, an offset and strides for a load, or a scalar with its padding.
inline Weight own_weight(const Node& node) {
  if (node.operation.op == Op::scalar) return {1, 0, node.type.size > 8 ? 24U : 8U};
  if (!node.view) return {1, 0, 0};
  Weight weight{1, 1, 16};
  for (size_t axis = 0; axis < node.shape.rank(); ++axis)
    if (broadcast_stride(*node.view, node.shape.rank(), axis) != 0) weight.parameter_bytes += 8;
  return weight;
}

CLEAT_NOINLINE inline std::shared_ptr<Node> load_node(const View& view) {
  auto node = std::make_shared<Node>(Operator{Op::load, ""}, view.dtype, view.shape);
  node->view = view;
  node->watch.emplace(view.storage.watches(), region_of(view));
  node->queue = &node->view->queue;
  node->weight = own_weight(*node);
  return node;
}

CLEAT_NOINLINE inline NodePtr scalar_node(const Scalar& scalar) {
  auto node = std::make_shared<Node>(Operator{Op::scalar, ""}, scalar.type, Shape());
  node->scalar = scalar;
  node->weight = own_weight(*node);
  return node;
}

/// Refuses a load whose elements cleat has written since the expression was formed.
inline void check_current(const Node& load) {
  if (load.watch->was_written())
    refuse({"an Expr is evaluated after its operand of shape ", to_string(load.shape), " was written to. An Expr, ",
            "which is what auto gives, is computed only when used: call cleat::eval on it, or store it in an Array, ",
            "before the write."});
  for (const NodePtr& earlier : load.absorbed) check_current(*earlier);
}

/// Whether the node is an integer to a negative power from the host. It has a value only once it is floating-point.
inline bool is_reciprocal_power(const Node& node) {
  return node.operation.op == Op::power && node.operands[1]->operation.op == Op::scalar &&
         node.operands[1]->scalar.whole > INT64_MAX;
}

struct Step {
  static constexpr size_t none = SIZE_MAX;
  const Node* node = nullptr;
  size_t operands[3] = {none, none, none};  // earlier steps
};

/// The steps in an order in which they can be computed. Equal loads and equal operations appear once, but equal scalars
/// do not, or else a new value would change the kernel. The nodes must outlive it.
class Formula {
 public:
  Formula() { steps_.reserve(16); }

  const std::vector<Step>& steps() const { return steps_; }
  const Weight& weight() const { return weight_; }

  /// Adds a graph, and gives the step of its result.
  CLEAT_NOINLINE size_t add(const NodePtr& node) {
    const bool is_shared = node.use_count() > 1;
    if (is_shared) {
      for (const Step& seen : shared_)
        if (seen.node == node.get()) return seen.operands[0];
    }
    if (node->view) check_current(*node);
    if (is_reciprocal_power(*node))
      refuse({node->operation.name, " of integers to a negative power is no integer. Give a floating-point exponent."});
    Step step{node.get()};
    size_t place = 0;
    for (size_t i = 0; i < 3 && node->operands[i]; ++i) {
      step.operands[i] = add(node->operands[i]);
      place = std::max(place, step.operands[i] + 1);
    }
    while (place < steps_.size() && !same(steps_[place], step)) ++place;
    weight_ += place == steps_.size() ? own_weight(*node) : Weight{1, 0, 0};
    if (place == steps_.size()) steps_.push_back(step);
    if (is_shared) shared_.push_back({node.get(), {place}});
    return place;
  }

  /// Appends bytes that tell the structure from any other.
  CLEAT_NOINLINE void append_key(std::string& key) const {
    for (const Step& step : steps_) {
      const Node& node = *step.node;
      key.push_back(static_cast<char>(node.operation.op));
      append_type(key, node.type);
      if (node.operation.op >= Op::math) key.append(node.operation.name).push_back('(');
      for (size_t i = 0; i < 3 && step.operands[i] != Step::none; ++i) append_index(key, step.operands[i]);
    }
  }

  static void append_type(std::string& key, DType type) {
    key.push_back(static_cast<char>(static_cast<unsigned>(type.kind) * 32 + type.size));
  }

  /// Two bytes with their top bits set, so that they cannot be taken for an operation.
  static void append_index(std::string& key, size_t index) {
    key.push_back(static_cast<char>(0x80 | (index >> 7)));
    key.push_back(static_cast<char>(0x80 | (index & 0x7f)));
  }

 private:
  static bool same(const Step& a, const Step& b) {
    const Node &p = *a.node, &q = *b.node;
    if (p.operation.op != q.operation.op || p.type != q.type || p.operation.op == Op::scalar) return false;
    if (p.view) return p.view->storage == q.view->storage && p.shape == q.shape && same_elements(*p.view, *q.view);
    return a.operands[0] == b.operands[0] && a.operands[1] == b.operands[1] && a.operands[2] == b.operands[2] &&
           (p.operation.op < Op::math || std::string_view(p.operation.name) == q.operation.name);
  }

  std::vector<Step> steps_;
  std::vector<Step> shared_;  // nodes that may be met again, each with its step as the first operand
  Weight weight_;
};

}  // namespace cleat::detail
