// Rewrites a graph for a device, so that each of its contractions is one launch of a good kernel.
#pragma once

#include <cleat/codegen/nest/split.hpp>
#include <cleat/graph/contraction/matrix_product.hpp>

#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// Moves the loops that no limit mentions innermost, the one with the shortest steps through memory last.
inline void order_loops(Nest& nest, const std::vector<Affine>& addresses) {
  Ints steps(nest.variables());
  for (size_t v = nest.rank; v < nest.variables(); ++v) {
    for (const Affine& address : addresses) steps[v] = plus(steps[v], magnitude(address[v]));
    if (nest.is_limited(v)) steps[v] = int_limit;
    for (size_t u = v; u > nest.rank && steps[u - 1] < steps[u]; --u) {
      nest.swap_variables(u - 1, u);
      std::swap(steps[u - 1], steps[u]);
    }
  }
}

class Rewriter {
 public:
  Rewriter(const std::vector<Placement>& inputs, const Target& target) : inputs_(inputs), target_(target) {}

  Graph run(const Graph& old) {
    NodeIds renamed;
    for (Node node : old.nodes) {
      for (NodeId& operand : node.operands) operand = renamed[operand];
      if (node.kind == NodeKind::contraction) {
        Contraction contraction = *node.contraction;
        for (NodeId& tensor : contraction.tensors) tensor = renamed[tensor];
        renamed.push_back(contract(std::move(contraction), node.operands[0]));
        continue;
      }
      if (node.kind == NodeKind::reshape && !is_row_major(node.operands[0])) node.operands[0] = copy(node.operands[0]);
      renamed.push_back(graph_.add(std::move(node)));
    }

    // An output shares its memory with no input and no other output.
    std::set<NodeId> claimed;
    for (const NodeId output : old.outputs) {
      const NodeId id = renamed[output];
      const NodeId owner = graph_.owner(id);
      graph_.outputs.push_back(owner >= inputs_.size() && claimed.insert(owner).second ? id : copy(id));
    }
    return std::move(graph_);
  }

 private:
  NodeId copy(NodeId id) { return graph_.copy(id, graph_[id].shape); }

  bool is_row_major(NodeId id) const {
    const Ints& shape = graph_[id].shape;
    return broadcast_address(shape, placement_of(graph_, inputs_, id).strides, shape.size()).factors ==
           broadcast_address(shape, row_major_strides(shape), shape.size()).factors;
  }

  NodeId contract(Contraction contraction, NodeId fallback) {
    if (contraction.nest.empty) return graph_.contract(std::move(contraction), fallback);
    order_loops(contraction.nest, addresses_of(graph_, inputs_, contraction.tensors, contraction.nest));
    const std::vector<Affine> addresses = addresses_of(graph_, inputs_, contraction.tensors, contraction.nest);
    if (!as_matrix_product(contraction, addresses)) {
      if (const std::optional<NodeId> packed = add_packed_product(graph_, contraction, addresses)) return *packed;
      if (const std::optional<Split> split = split_nest(contraction.nest, addresses, target_)) {
        return contract_in_stages(contraction, *split, fallback);
      }
    }
    return graph_.contract(std::move(contraction), fallback);
  }

  NodeId contract_in_stages(const Contraction& whole, const Split& split, NodeId fallback) {
    const NodeId neutral = graph_.constant(neutral_value(whole.aggregation));
    const NodeId parts = graph_.contract({whole.aggregation, whole.term, whole.tensors, split.parts}, neutral);
    graph_.nodes[parts].partial = true;
    const NodeId value = contract({whole.aggregation, TermKind::single, {parts}, split.fold}, neutral);
    if (!needs_reach(whole, graph_[fallback])) return value;

    Contraction reach{Aggregation::sum, TermKind::single, {}, whole.nest};
    reach.nest.positions.clear();
    const NodeId terms = contract(std::move(reach), graph_.constant(0));
    return graph_.cellwise("cond", whole.nest.shape(), {terms, value, fallback});
  }

  const std::vector<Placement>& inputs_;
  const Target& target_;
  Graph graph_;
};

}  // namespace cleat::detail::tile
