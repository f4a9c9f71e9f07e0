// Making nodes that always fit one kernel, and computing them.
#pragma once

#include <cleat/array/copy.hpp>
#include <cleat/runtime/argument.hpp>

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

CLEAT_NOINLINE inline NodePtr cast_node(NodePtr node, DType type) {
  if (node->type == type) return node;
  if (!is_number(node->type) || !is_number(type))
    refuse({"elements of ", describe(node->type), " cannot be converted to ", describe(type)});
  if (node->operation.op == Op::scalar) return scalar_node(converted(node->scalar, type));
  return make_node({Op::cast, "cast"}, type, std::move(node));
}

/// The view itself, or a copy with elements of another type.
inline View converted(const View& view, DType type) { return view_of(cast_node(load_node(view), type)); }

/// Converts the node's value to the target's type, and broadcasts it there. All is read before anything is written.
CLEAT_NOINLINE inline void assign(const View& target, const NodePtr& source, Event* done) {
  if (source->queue != nullptr) require_same_context(target.context(), source->queue->context(), "assign");
  if (!broadcasts_to(source->shape, target.shape))
    refuse({"assign: a value of shape ", to_string(source->shape), " does not broadcast to the array's shape ",
            to_string(target.shape)});
  const NodePtr node = fitted(cast_node(source, target.dtype), target.rank(), done);
  if (node->operation.op == Op::scalar && target.is_contiguous())
    return fill_elements(target, bytes_of(node->scalar, target.dtype).data, done);

  Formula formula;
  formula.add(node);
  for (const Step& step : formula.steps())
    if (step.node->view && clobbers(target, *step.node->view))
      return copy_elements(target, evaluate(node, target.queue, done), done);
  if (!node->view) return run_elementwise(target, formula, done);
  if (!may_overlap(target, *node->view)) copy_elements(target, *node->view, done);
}

CLEAT_NOINLINE inline Event assign(const View& target, const NodePtr& source) {
  Event done;
  assign(target, source, &done);
  return or_marker(target.queue, done);
}

/// Broadcasts, converts and minds overlap, as `assign` does. Structs are copied too.
inline Event copy(const View& to, const View& from) { return assign(to, load_node(from)); }
inline Event fill(const View& view, const Scalar& scalar) { return assign(view, scalar_node(scalar)); }

}  // namespace cleat::detail
