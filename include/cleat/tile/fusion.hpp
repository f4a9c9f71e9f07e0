// Groups a graph's nodes into kernels, and drops those that no output needs.
#pragma once

#include <cleat/codegen/nest/target.hpp>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// The work of one kernel: at most one contraction, and the cell-by-cell operations that lead to one stored tensor.
struct Group {
  NodeIds members;  // in order; the last is the one that is stored
  NodeIds loads;    // the stored tensors that the members read cell by cell
  std::optional<NodeId> contraction;

  NodeId root() const { return members.back(); }
};

/// Constants and coordinates cost less to compute than to load, so each kernel computes its own.
inline bool is_free(const Node& node) { return node.kind == NodeKind::constant || node.kind == NodeKind::coordinate; }

/// The groups in the order in which they run. A node joins its readers if they are all in one group.
inline std::vector<Group> fuse(const Graph& graph) {
  // These keep a kernel's arguments within the 1,024 bytes that every device allows, and its build short.
  constexpr size_t max_loads = 12;
  constexpr size_t max_members = 128;

  std::vector<Group> groups;
  std::vector<std::optional<size_t>> reader(graph.nodes.size());
  std::vector<bool> stored(graph.nodes.size());
  for (const NodeId output : graph.outputs) stored[graph.owner(output)] = true;

  const auto may_join = [&](const Node& node, const Group& group) {
    if (group.members.size() >= max_members || group.loads.size() + node.operands.size() > max_loads) return false;
    return node.kind != NodeKind::contraction || (!group.contraction && node.shape == graph[group.members[0]].shape);
  };
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph[id];
    if (node.kind == NodeKind::input || node.kind == NodeKind::reshape || (!stored[id] && !reader[id])) continue;
    const size_t home = !stored[id] && may_join(node, groups[*reader[id]]) ? *reader[id] : groups.size();
    if (home == groups.size()) groups.emplace_back();
    Group& group = groups[home];
    group.members.push_back(id);
    group.loads.erase(std::remove(group.loads.begin(), group.loads.end(), id), group.loads.end());

    if (node.kind == NodeKind::contraction) {
      group.contraction = id;
      for (const NodeId tensor : node.contraction->tensors) stored[graph.owner(tensor)] = true;
      if (!needs_reach(*node.contraction, graph[node.operands[0]])) continue;
    }
    for (const NodeId operand : node.operands) {
      if (is_free(graph[operand]) || reader[operand] == home) continue;
      if (reader[operand] || graph.owner(operand) != operand) stored[graph.owner(operand)] = true;
      reader[operand] = home;
      if (std::count(group.loads.begin(), group.loads.end(), operand) == 0) group.loads.push_back(operand);
    }
  }

  std::reverse(groups.begin(), groups.end());
  for (Group& group : groups) std::reverse(group.members.begin(), group.members.end());
  return groups;
}

/// The element of each of a group's loads that stands beside a cell of its root.
inline std::vector<Affine> load_addresses(const Graph& graph, const std::vector<Placement>& inputs,
                                          const Group& group) {
  std::vector<Affine> addresses;
  addresses.reserve(group.loads.size());
  for (const NodeId id : group.loads) {
    addresses.push_back(
        broadcast_address(graph[id].shape, placement_of(graph, inputs, id).strides, graph[group.root()].shape.size()));
  }
  return addresses;
}

/// The root's shape, with each axis that every load steps over evenly folded into a later one and left at size 1.
/// Vectors then run across short rows.
inline Ints merged_shape(const Graph& graph, const std::vector<Placement>& inputs, const Group& group) {
  Ints shape = graph[group.root()].shape;
  const auto is_coordinate = [&](NodeId id) { return graph[id].kind == NodeKind::coordinate; };
  for (const NodeId id : group.members) {
    const NodeIds& operands = graph[id].operands;
    if (is_coordinate(id) || std::any_of(operands.begin(), operands.end(), is_coordinate)) return shape;
  }
  const std::vector<Affine> addresses = load_addresses(graph, inputs, group);
  std::optional<size_t> inner;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const auto is_even = [&](const Affine& at) { return at[axis] == times(at[*inner], shape[*inner]); };
    if (inner && std::all_of(addresses.begin(), addresses.end(), is_even)) {
      shape[*inner] *= std::exchange(shape[axis], 1);
    } else if (shape[axis] > 1) {
      inner = axis;
    }
  }
  return shape;
}

}  // namespace cleat::detail::tile
