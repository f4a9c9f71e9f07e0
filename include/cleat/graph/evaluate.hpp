// Computes nodes now. A small expression, or one reduction of one, is a kernel as it stands; the rest is planned.
#pragma once

#include <cleat/codegen/copy.hpp>
#include <cleat/graph/plan/planner.hpp>

#include <algorithm>
#include <vector>

namespace cleat::detail {

/// The fusion of a small node, with the memory that it reads. Equal loads and equal operations appear once.
class SmallFusion {
 public:
  /// Whether the node makes one kernel over `shape`, within the parameters that every device allows.
  static bool suits(const Node& node, const Shape& shape) {
    return node.is_small && node.weight.loads * (2 + shape.rank()) <= 48 &&
           !is_wasted_on(node, element_count(shape), 0);
  }

  explicit SmallFusion(const Shape& shape) : fusion{shape} {
    // A statement on a small array spends much of its time in the allocator.
    fusion.instructions.reserve(16);
    fusion.loads.reserve(3);
    nodes_.reserve(16);
    bindings.reserve(8);
    bindings.emplace_back();
  }

  Fusion fusion;
  std::vector<Binding> bindings;  // the first is for the store

  std::uint16_t add(const Node& node) {
    check_computable(node);
    for (size_t k = 0; k < nodes_.size(); ++k)
      if (nodes_[k] == &node || (node.op() == Op::load && is_same_load(*nodes_[k], node)))
        return static_cast<std::uint16_t>(k);
    if (node.op() == Op::load) bindings.push_back({&node.storage});
    if (node.operands.empty())
      return noted(node,
                   node.op() == Op::load ? fusion.add_load({node.layout, node.type}) : fusion.add_scalar(node.scalar));
    Instruction instruction{node.op(), node.type};
    for (size_t k = 0; k < node.operands.size(); ++k) instruction.operands[k] = add(*node.operands[k]);
    for (size_t k = 0; k < nodes_.size(); ++k) {
      const Instruction& other = fusion.instructions[k];
      if (other.op == node.op() && other.type == node.type &&
          std::equal(other.operands, other.operands + 3, instruction.operands))
        return static_cast<std::uint16_t>(k);
    }
    return noted(node, fusion.add(instruction));
  }

  /// Stores an instruction in `target`, whose elements `layout` places in the fusion's shape.
  void run(std::uint16_t result, const View& target, const Layout& layout, Event* done, bool in_place = false) {
    if (target.size() == 0) return;
    fusion.add_store(layout, result);
    bindings[0] = {&target.storage, 0, region_of(target)};
    Builder builder(target.queue);
    if (fusion.reducers.empty())
      return map_launch(fusion, builder, in_place).enqueue(target.queue, bindings.data(), done);
    const bool has_whole_rows =
        count_along(fusion.shape, fusion.reduced) > 1 && suits_rows(fusion.shape, fusion.reduced, builder.target());
    launches_for(fusion, has_whole_rows, builder)(target.queue, bindings.data(), done);
  }

 private:
  static bool is_same_load(const Node& a, const Node& b) {
    return a.op() == Op::load && a.storage == b.storage && a.type == b.type && a.layout == b.layout;
  }

  std::uint16_t noted(const Node& node, std::uint16_t instruction) {
    nodes_.push_back(&node);
    return instruction;
  }

  std::vector<const Node*> nodes_;  // of each instruction
};

/// The node's value in a new contiguous array on a queue.
inline View evaluate(const NodePtr& node, const Queue& queue, Event* done) {
  const bool is_reshaped =
      node->op() == Op::view && is_identity(node->layout) && node->size() == node->operands[0]->size();
  const Node& root = is_reshaped ? *node->operands[0] : *node;
  const Node& elements = root.op() == Op::reduce ? *root.operands[0] : root;
  if (!SmallFusion::suits(elements, elements.shape)) return make_plan({{node}}, queue).run(queue, {}, nullptr, done)[0];

  SmallFusion work(elements.shape);
  std::uint16_t last = work.add(elements);
  const View result = allocate_view(queue, node->type, root.shape);
  if (root.op() == Op::reduce) {
    work.fusion.reduced = root.axes;
    last = work.fusion.add_reduction(*root.reducer, root.type, last);
  }
  if (root.op() == Op::load) {
    copy_elements(result, view_in(root), done);
  } else {
    work.run(last, result, result, done);
  }
  return is_reshaped ? result.with(row_major(node->shape)) : result;
}

#if CLEAT_DEFINES_API
CLEAT_API View evaluate(const NodePtr& node) { return evaluate(node, queue_of(node), nullptr); }

CLEAT_API View view_of(const NodePtr& node) {
  if (node->op() != Op::load) return evaluate(node);
  check_computable(*node);
  return view_in(*node);
}
#endif

}  // namespace cleat::detail
