// A Tile function for given input shapes: tensors and the operations that make them, with no names left.
#pragma once

#include <cleat/codegen/nest/nest.hpp>
#include <cleat/tile/language/syntax.hpp>

#include <cstddef>
#include <limits>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// An operation that works cell by cell. In its OpenCL C, `$0` to `$2` are the operands and `$T` is their type, a
/// scalar or a vector.
struct CellOperation {
  std::string_view name;
  size_t arity;
  std::string_view code;
};

inline constexpr CellOperation cell_operations[] = {
    {"", 1, "$0"},  // a copy
    {"-", 1, "-$0"},
    {"+", 2, "$0 + $1"},
    {"-", 2, "$0 - $1"},
    {"*", 2, "$0 * $1"},
    {"/", 2, "$0 / $1"},
    {"<", 2, "$0 < $1 ? ($T)(1) : ($T)(0)"},
    {"<=", 2, "$0 <= $1 ? ($T)(1) : ($T)(0)"},
    {">", 2, "$0 > $1 ? ($T)(1) : ($T)(0)"},
    {">=", 2, "$0 >= $1 ? ($T)(1) : ($T)(0)"},
    {"==", 2, "$0 == $1 ? ($T)(1) : ($T)(0)"},
    {"!=", 2, "$0 != $1 ? ($T)(1) : ($T)(0)"},
    {"?", 3, "$0 != ($T)(0) ? $1 : $2"},
    {"cond", 3, "$0 != ($T)(0) ? $1 : $2"},
    {"abs", 1, "fabs($0)"},
    {"sqrt", 1, "sqrt($0)"},
    {"exp", 1, "exp($0)"},
    {"log", 1, "log($0)"},
    {"sin", 1, "sin($0)"},
    {"cos", 1, "cos($0)"},
    {"tanh", 1, "tanh($0)"},
    {"floor", 1, "floor($0)"},
    {"ceil", 1, "ceil($0)"},
    {"pow", 2, "pow($0, $1)"},
    {"min", 2, "$1 < $0 ? $1 : $0"},
    {"max", 2, "$1 > $0 ? $1 : $0"},
    {"relu", 1, "$0 < ($T)(0) ? ($T)(0) : $0"},
    {"sigmoid", 1, "($T)(1) / (($T)(1) + exp(-$0))"},
};

inline const CellOperation* find_operation(std::string_view name, size_t arity) {
  for (const CellOperation& operation : cell_operations) {
    if (operation.name == name && operation.arity == arity) return &operation;
  }
  return nullptr;
}

/// A node's place in its graph.
using NodeId = size_t;
using NodeIds = std::vector<NodeId>;

struct Contraction {
  Aggregation aggregation = Aggregation::sum;
  TermKind term = TermKind::single;
  NodeIds tensors;  // one for each access; with none, every term is 1
  Nest nest;
};

enum class NodeKind { input, constant, coordinate, cellwise, reshape, contraction };

struct Node {
  NodeKind kind = NodeKind::input;
  Ints shape;
  NodeIds operands;  // read cell by cell, with broadcasting; a contraction's only operand is its default
  double value = 0;  // of a constant
  size_t axis = 0;   // of a coordinate
  const CellOperation* operation = nullptr;
  std::shared_ptr<const Contraction> contraction;
  bool partial = false;  // holds partial results, which are never rounded to half
};

/// The inputs come first, and every node follows those it reads.
struct Graph {
  std::vector<Node> nodes;
  NodeIds outputs;

  const Node& operator[](NodeId id) const { return nodes[id]; }

  NodeId add(Node node) {
    product(node.shape);  // refuses a cell count that overflows
    nodes.push_back(std::move(node));
    return nodes.size() - 1;
  }

  NodeId add(NodeKind kind, Ints shape, NodeIds operands = {}) {
    Node node;
    node.kind = kind;
    node.shape = std::move(shape);
    node.operands = std::move(operands);
    return add(std::move(node));
  }

  NodeId constant(double value) {
    const NodeId id = add(NodeKind::constant, {});
    nodes[id].value = value;
    return id;
  }

  NodeId cellwise(std::string_view name, Ints shape, const NodeIds& operands) {
    const NodeId id = add(NodeKind::cellwise, std::move(shape), operands);
    nodes[id].operation = find_operation(name, operands.size());
    return id;
  }

  /// A copy of `operand`, broadcast to `shape`.
  NodeId copy(NodeId operand, Ints shape) { return cellwise("", std::move(shape), {operand}); }

  /// Cells that get no term take the value of `fallback`.
  NodeId contract(Contraction contraction, NodeId fallback) {
    const Ints shape = contraction.nest.shape();
    if (contraction.nest.empty) return copy(fallback, shape);
    contraction.nest.terms();  // refuses a term count that overflows
    const NodeId id = add(NodeKind::contraction, shape, {fallback});
    nodes[id].contraction = std::make_shared<const Contraction>(std::move(contraction));
    return id;
  }

  /// The node whose memory holds `id`: reshaping moves nothing.
  NodeId owner(NodeId id) const { return nodes[id].kind == NodeKind::reshape ? nodes[id].operands[0] : id; }
};

/// What an aggregation starts from. `=` is computed as a maximum: of one value, or of several that clash.
inline double neutral_value(Aggregation aggregation) {
  if (aggregation == Aggregation::sum) return 0;
  if (aggregation == Aggregation::product) return 1;
  return (aggregation == Aggregation::minimum ? 1 : -1) * std::numeric_limits<double>::infinity();
}

/// Whether a contraction must note which cells got a term, because the others do not take the neutral value.
inline bool needs_reach(const Contraction& contraction, const Node& fallback) {
  const bool neutral = fallback.kind == NodeKind::constant && fallback.value == neutral_value(contraction.aggregation);
  return !neutral && !contraction.nest.limits.empty();
}

}  // namespace cleat::detail::tile
