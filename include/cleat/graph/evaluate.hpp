// Making nodes that always fit one kernel, and computing them.
#pragma once

#include <cleat/codegen/copy.hpp>
#include <cleat/runtime/launch/argument.hpp>

#include <memory>
#include <utility>

namespace cleat::detail {

/// Whether one kernel with loops over `rank` axes can take a graph. Beyond these limits compilers slow down or spill.
inline bool fits(const Weight& weight, const Queue& queue, size_t rank) {
  constexpr size_t most_nodes = 512, most_loads = 48, least_bytes = 1024, most_bytes = 2048, other_bytes = 128;
  const size_t bytes = std::clamp(info(queue.device()).max_parameter_bytes, least_bytes, most_bytes);
  return weight.nodes <= most_nodes && weight.loads <= most_loads &&
         weight.parameter_bytes + other_bytes + 16 * rank <= bytes;
}

/// The node's value in a new contiguous array.
CLEAT_NOINLINE inline View evaluate(const NodePtr& node, const Queue& queue, Event* done = nullptr) {
  Formula formula;
  formula.add(node);
  View result = allocate_view(queue, node->type, node->shape);
  if (node->view) {
    copy_elements(result, *node->view, done);
  } else {
    run_elementwise(result, formula, done);
  }
  return result;
}

inline View evaluate(const NodePtr& node) { return evaluate(node, *node->queue); }

/// The node's value for reading: the array itself if the node is one.
inline View view_of(const NodePtr& node) {
  if (!node->view) return evaluate(node);
  check_current(*node);
  return *node->view;
}

/// Computes the node now, and gives a load of the result that goes stale when the node would have.
CLEAT_COLD inline NodePtr computed_part(const NodePtr& node, Event* done = nullptr) {
  const std::shared_ptr<Node> part = load_node(evaluate(node, *node->queue, done));
  Formula formula;
  formula.add(node);
  for (const Step& step : formula.steps()) {
    const Node& read = *step.node;
    if (read.view && read.absorbed.empty()) part->absorbed.push_back(load_node(*read.view));
    for (const NodePtr& earlier : read.absorbed) part->absorbed.push_back(earlier);
  }
  return part;
}

/// The node, or a load of its value if it does not fit a kernel over `rank` axes.
inline NodePtr fitted(const NodePtr& node, size_t rank, Event* done = nullptr) {
  return node->queue == nullptr || fits(node->weight, *node->queue, rank) ? node : computed_part(node, done);
}

/// Counts exactly what the node needs, and computes its heaviest operands until the rest fits.
CLEAT_COLD inline void lighten(const std::shared_ptr<Node>& node) {
  for (;;) {
    Formula formula;
    formula.add(node);
    node->weight = formula.weight();
    if (fits(node->weight, *node->queue, node->shape.rank())) return;
    NodePtr* heaviest = &node->operands[0];
    for (NodePtr& operand : node->operands)
      if (operand && operand->weight.nodes > (*heaviest)->weight.nodes) heaviest = &operand;
    const NodePtr whole = *heaviest, part = computed_part(whole);
    node->queue = nullptr;
    for (NodePtr& operand : node->operands) {
      if (operand == whole) operand = part;
      if (operand && node->queue == nullptr) node->queue = operand->queue;
    }
  }
}

/// An operation on operands that have the right types already. Splitting here, as the graph grows, bounds its depth.
CLEAT_NOINLINE inline NodePtr make_node(Operator operation, DType type, NodePtr a, NodePtr b = {}, NodePtr c = {}) {
  auto node = std::make_shared<Node>(operation, type, a->shape);
  node->operands[0] = std::move(a);
  node->operands[1] = std::move(b);
  node->operands[2] = std::move(c);
  node->weight = own_weight(*node);
  for (const NodePtr& operand : node->operands) {
    if (!operand) break;
    node->weight += operand->weight;
    if (operand->queue == nullptr) continue;
    if (node->queue == nullptr) node->queue = operand->queue;
    require_same_context(node->queue->context(), operand->queue->context(), operation.name);
    if (operand->shape != node->shape) node->shape = broadcast_shapes(node->shape, operand->shape, operation.name);
  }
  if (node->queue == nullptr) return node;
  require_type(node->queue->device(), type, "Expr");
  if (!fits(node->weight, *node->queue, node->shape.rank())) lighten(node);
  return node;
}

}  // namespace cleat::detail
