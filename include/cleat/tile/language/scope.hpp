// The names of a Tile function, and the values of its expressions.
#pragma once

#include <cleat/tile/graph.hpp>

#include <algorithm>
#include <cstddef>
#include <locale>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// An integer, which is known now, or a tensor, which is a node of the graph.
struct Value {
  std::optional<Int> integer;
  NodeId node = 0;
  size_t at = 0;
};

/// The result of an operation on integers alone, or nothing if that operation always gives a tensor.
inline std::optional<Int> integer_result(std::string_view name, const Ints& x) {
  if (name == "-") return x.size() == 1 ? -x[0] : plus(x[0], -x[1]);
  if (name == "+") return plus(x[0], x[1]);
  if (name == "*") return times(x[0], x[1]);
  if (name == "/") return x[0] / x[1];
  if (name == "<") return x[0] < x[1];
  if (name == "<=") return x[0] <= x[1];
  if (name == ">") return x[0] > x[1];
  if (name == ">=") return x[0] >= x[1];
  if (name == "==") return x[0] == x[1];
  if (name == "!=") return x[0] != x[1];
  if (name == "?" || name == "cond") return x[0] != 0 ? x[1] : x[2];
  if (name == "abs") return magnitude(x[0]);
  if (name == "min") return std::min(x[0], x[1]);
  if (name == "max") return std::max(x[0], x[1]);
  return std::nullopt;
}

/// Evaluates expressions: integers at once, tensors by adding nodes to a graph.
class Scope {
 public:
  Scope(std::string_view source, Graph& graph) : source_(source), graph_(graph) {}

  [[noreturn]] void fail(size_t at, const std::string& message) const { reject(source_, at, message); }

  void define(const Token& name, const Value& value) {
    if (!names_.emplace(name.text, value).second) fail(name.at, quote(name.text) + " is already defined");
  }

  std::optional<Value> find(const Token& name) const {
    const auto found = names_.find(name.text);
    if (found == names_.end()) return std::nullopt;
    return Value{found->second.integer, found->second.node, name.at};
  }

  /// The value of a name or a number.
  Value operand(const Token& token) {
    if (token.kind == TokenKind::integer) return {integer_literal(token), 0, token.at};
    if (token.kind == TokenKind::real) return {{}, graph_.constant(real_literal(token)), token.at};
    const std::optional<Value> value = find(token);
    if (!value) fail(token.at, quote(token.text) + " is not defined before this statement");
    return *value;
  }

  Value evaluate(const Formula& formula) {
    std::vector<Value> stack;
    for (const Item& item : formula.items) {
      const std::vector<Value> arguments(stack.end() - static_cast<std::ptrdiff_t>(item.arity), stack.end());
      stack.resize(stack.size() - item.arity);
      place = item.token.at;
      stack.push_back(item.arity == 0 ? operand(item.token) : apply(item.token, arguments));
    }
    return {stack.back().integer, stack.back().node, formula.at};
  }

  NodeId tensor(const Value& value) {
    return value.integer ? graph_.constant(static_cast<double>(*value.integer)) : value.node;
  }

  Int integer(const Value& value) const {
    if (!value.integer) fail(value.at, "an integer is needed here, but this is a tensor");
    return *value.integer;
  }

  Int size(const Value& value) const {
    if (integer(value) < 1) fail(value.at, cat({"a size must be at least 1, but this one is ", *value.integer}));
    return *value.integer;
  }

  void check_rank(size_t rank, size_t at) const {
    if (rank > max_rank) fail(at, cat({"a tensor has at most ", max_rank, " axes, but this one has ", rank}));
  }

  size_t place = 0;  // of what is being evaluated, for the errors that arithmetic throws

 private:
  Int integer_literal(const Token& token) const {
    Int value = 0;
    for (const char digit : token.text) {
      if (value > (int_limit - (digit - '0')) / 10) fail(token.at, Overflow::reason);
      value = value * 10 + (digit - '0');
    }
    return value;
  }

  double real_literal(const Token& token) const {
    std::istringstream stream{std::string(token.text)};
    stream.imbue(std::locale::classic());
    double value = 0;
    stream >> value;
    if (stream.fail() && value > 1) fail(token.at, quote(token.text) + " is too large for a double");
    return value;
  }

  Value apply(const Token& op, const std::vector<Value>& arguments) {
    if (op.text == "reshape") return {{}, reshape(op, arguments), op.at};
    if (op.text == "index") return {{}, coordinate(op, arguments), op.at};
    if (op.text == "builtin_softmax") return {{}, softmax(op, arguments), op.at};
    if (find_operation(op.text, arguments.size()) == nullptr) {
      for (const CellOperation& operation : cell_operations) {
        if (operation.name == op.text) check_count(op, arguments, operation.arity);
      }
      fail(op.at, "there is no builtin named " + quote(op.text));
    }

    Ints integers;
    for (const Value& argument : arguments) {
      if (argument.integer) integers.push_back(*argument.integer);
    }
    if (integers.size() == arguments.size()) {
      if (op.text == "/" && integers[1] == 0) fail(op.at, "division by zero");
      if (const std::optional<Int> result = integer_result(op.text, integers)) return {result, 0, op.at};
    }
    NodeIds operands;
    Ints shape;
    for (const Value& argument : arguments) {
      operands.push_back(tensor(argument));
      shape = broadcast(op, shape, graph_[operands.back()].shape);
    }
    return {{}, graph_.cellwise(op.text, shape, operands), op.at};
  }

  void check_count(const Token& op, const std::vector<Value>& arguments, size_t count) const {
    if (arguments.size() == count) return;
    fail(op.at,
         cat({quote(op.text), " takes ", count, count == 1 ? " argument" : " arguments", ", not ", arguments.size()}));
  }

  Ints broadcast(const Token& op, const Ints& a, const Ints& b) const {
    Ints shape = a.size() > b.size() ? a : b;
    for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
      const Int x = a[a.size() - back];
      const Int y = b[b.size() - back];
      if (x != y && x != 1 && y != 1) {
        fail(op.at, cat({"the shapes ", to_string(a), " and ", to_string(b), " do not broadcast: sizes ", x, " and ", y,
                         " meet"}));
      }
      shape[shape.size() - back] = std::max(x, y);
    }
    return shape;
  }

  NodeId reshape(const Token& op, const std::vector<Value>& arguments) {
    const NodeId x = tensor(arguments[0]);
    check_rank(arguments.size() - 1, op.at);
    Ints shape;
    for (size_t i = 1; i < arguments.size(); ++i) shape.push_back(size(arguments[i]));
    if (product(shape) != product(graph_[x].shape)) {
      fail(op.at,
           cat({"cannot reshape ", to_string(graph_[x].shape), " to ", to_string(shape), ": the cell counts differ"}));
    }
    return graph_.add(NodeKind::reshape, shape, {graph_.owner(x)});
  }

  NodeId coordinate(const Token& op, const std::vector<Value>& arguments) {
    check_count(op, arguments, 2);
    const Ints shape = graph_[tensor(arguments[0])].shape;
    const Int axis = integer(arguments[1]);
    if (axis < 0 || axis >= static_cast<Int>(shape.size())) {
      fail(arguments[1].at, cat({"the shape ", to_string(shape), " has no axis ", axis}));
    }
    const NodeId id = graph_.add(NodeKind::coordinate, shape);
    graph_.nodes[id].axis = static_cast<size_t>(axis);
    return id;
  }

  NodeId softmax(const Token& op, const std::vector<Value>& arguments) {
    check_count(op, arguments, 3);
    const NodeId x = tensor(arguments[0]);
    const Ints shape{integer(arguments[1]), integer(arguments[2])};
    if (graph_[x].shape != shape) {
      fail(op.at, cat({"'builtin_softmax' is told the shape ", to_string(shape), ", but its tensor has ",
                       to_string(graph_[x].shape)}));
    }
    Nest rows = plain_nest(shape, 1);
    rows.insert_variable(rows.rank++, {0, 0});  // a column, which broadcasts along the rows
    tighten(rows);
    const NodeId zero = graph_.constant(0);
    const NodeId top = graph_.contract({Aggregation::maximum, TermKind::single, {x}, rows}, zero);
    const NodeId powers = graph_.cellwise("exp", shape, {graph_.cellwise("-", shape, {x, top})});
    const NodeId total = graph_.contract({Aggregation::sum, TermKind::single, {powers}, rows}, zero);
    return graph_.cellwise("/", shape, {powers, total});
  }

  std::string_view source_;
  Graph& graph_;
  std::map<std::string_view, Value> names_;
};

}  // namespace cleat::detail::tile
