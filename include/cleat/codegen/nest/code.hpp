// Pieces of OpenCL C. Every name in it is made here; none comes from the Tile source.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/tile/fusion.hpp>

#include <cmath>
#include <initializer_list>
#include <limits>
#include <locale>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace cleat::detail::tile {

/// Indented statements, in which an expression that comes up twice in a block is computed once.
class Code {
 public:
  const std::string& text() const { return text_; }

  void line(std::initializer_list<Piece> pieces) {
    text_.append(2 * blocks_.size(), ' ');
    append(text_, pieces);
    text_ += '\n';
  }

  void open(std::initializer_list<Piece> head) {
    line({cat(head), " {"});
    blocks_.emplace_back();
  }

  void close() {
    blocks_.pop_back();
    line({"}"});
  }

  /// The name of a constant that holds `expression`.
  std::string let(const std::string& type, const std::string& expression) {
    const std::string key = type + ' ' + expression;
    for (const auto& block : blocks_) {
      if (const auto found = block.find(key); found != block.end()) return found->second;
    }
    std::string name = cat({"t", count_++});
    line({"const ", type, " ", name, " = ", expression, ";"});
    blocks_.back().emplace(key, name);
    return name;
  }

 private:
  std::string text_;
  std::vector<std::map<std::string, std::string>> blocks_ = std::vector<std::map<std::string, std::string>>(1);
  size_t count_ = 0;
};

/// A constant of type float or double, with enough digits to be exact.
inline std::string real_text(double value, DType type) {
  const bool single = type.size == 4;
  constexpr double beyond_float = 0x1.ffffffp127;  // the least that rounds to infinity
  if (std::isinf(value) || (single && std::fabs(value) >= beyond_float)) return value < 0 ? "-INFINITY" : "INFINITY";
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream.precision(single ? std::numeric_limits<float>::max_digits10 : std::numeric_limits<double>::max_digits10);
  stream << (single ? static_cast<double>(static_cast<float>(value)) : value);
  const std::string digits = stream.str();
  return cat({digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "", single ? "f" : ""});
}

/// `text + amount`, tidily.
inline std::string offset_text(const std::string& text, Int amount) {
  if (text == "0") return cat({amount});
  return amount == 0 ? text : cat({text, amount < 0 ? " - " : " + ", magnitude(amount)});
}

/// `text + factor * name`, tidily.
inline std::string sum_text(const std::string& text, Int factor, const std::string& name) {
  if (factor == 0) return text;
  const std::string term = magnitude(factor) == 1 ? name : cat({magnitude(factor), " * ", name});
  if (text == "0") return factor < 0 ? "-" + term : term;
  return cat({text, factor < 0 ? " - " : " + ", term});
}

/// Reads one element, which may be a half on a device that cannot compute in half.
inline std::string element_text(DType stored, const std::string& pointer, const std::string& at) {
  return stored.size == 2 ? cat({"vload_half(", at, ", ", pointer, ")"}) : cat({pointer, "[", at, "]"});
}

inline std::string operation_text(const CellOperation& operation, const std::string& type,
                                  const std::vector<std::string>& operands) {
  std::string text;
  for (size_t i = 0; i < operation.code.size(); ++i) {
    if (operation.code[i] != '$') {
      text += operation.code[i];
    } else {
      const char which = operation.code[++i];
      text += which == 'T' ? type : operands[static_cast<size_t>(which - '0')];
    }
  }
  return text;
}

/// Where the operations of a group find what they do not compute, for one cell or one vector of cells.
struct CellSource {
  virtual ~CellSource() = default;
  /// The value of `group.loads[i]`.
  virtual std::string load(size_t i) = 0;
  /// The cell's coordinate along an axis of the group's root.
  virtual std::string coordinate(size_t axis) = 0;
};

/// The contraction's part in a cell.
struct Aggregate {
  std::string value;
  std::string reached;  // not 0 where the cell got a term; empty if there is no need to ask
};

/// Writes the members of a group in `type`, which is `scalar` or a vector of it, and returns the name of the result.
inline std::string write_cell(Code& code, const Graph& graph, const Group& group, const Aggregate& aggregate,
                              DType scalar, const std::string& type, CellSource& source) {
  std::map<NodeId, std::string> names;
  for (size_t i = 0; i < group.loads.size(); ++i) names[group.loads[i]] = source.load(i);
  const auto name_of = [&](NodeId id) {
    const Node& node = graph[id];
    if (!is_free(node)) return names.at(id);
    if (node.kind == NodeKind::coordinate && node.shape[node.axis] > 1) {
      return source.coordinate(graph[group.root()].shape.size() - node.shape.size() + node.axis);
    }
    return code.let(type, cat({"(", type, ")(", real_text(node.value, scalar), ")"}));
  };
  for (const NodeId id : group.members) {
    const Node& node = graph[id];
    if (node.kind == NodeKind::cellwise) {
      std::vector<std::string> operands;
      for (const NodeId operand : node.operands) operands.push_back(name_of(operand));
      names[id] = code.let(type, operation_text(*node.operation, type, operands));
    } else if (node.kind == NodeKind::contraction && aggregate.reached.empty()) {
      names[id] = aggregate.value;
    } else if (node.kind == NodeKind::contraction) {
      names[id] = code.let(type, operation_text(*find_operation("cond", 3), type,
                                                {aggregate.reached, aggregate.value, name_of(node.operands[0])}));
    }
  }
  return name_of(group.root());
}

}  // namespace cleat::detail::tile
