// The names of a Tile function, and the values of its expressions.
#pragma once

#include <cleat/graph/contraction/node.hpp>
#include <cleat/graph/forming/statistics.hpp>
#include <cleat/graph/primitives/calls.hpp>
#include <cleat/tile/language/syntax.hpp>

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
  NodePtr node{};
  size_t at = 0;
  Int positions = 0;  // if it holds what `index` gave: the highest of that
};

/// An operator or builtin that is one operation of the table.
struct Builtin {
  std::string_view name;
  Op op;
  bool swaps = false;  // its operands
};

inline constexpr Builtin builtins[] = {{"-", Op::negative},    {"+", Op::add},        {"-", Op::subtract},
                                       {"*", Op::multiply},    {"/", Op::divide},     {"<", Op::less},
                                       {"<=", Op::less_equal}, {">", Op::less, true}, {">=", Op::less_equal, true},
                                       {"==", Op::equal},      {"!=", Op::not_equal}, {"?", Op::where},
                                       {"cond", Op::where},    {"abs", Op::abs},      {"sqrt", Op::sqrt},
                                       {"exp", Op::exp},       {"log", Op::log},      {"sin", Op::sin},
                                       {"cos", Op::cos},       {"tanh", Op::tanh},    {"floor", Op::floor},
                                       {"ceil", Op::ceil},     {"pow", Op::pow},      {"min", Op::minimum},
                                       {"max", Op::maximum}};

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

/// Evaluates expressions: integers at once, tensors as nodes. Those are of one type, which is never narrow.
class Scope {
 public:
  Scope(std::string_view source, DType type, std::optional<Queue> home)
      : queue(std::move(home)), source_(source), type_(type) {}

  [[noreturn]] void fail(size_t at, const std::string& message) const { reject(source_, at, message); }

  void define(const Token& name, const Value& value) {
    if (!names_.emplace(name.text, value).second) fail(name.at, quote(name.text) + " is already defined");
  }

  std::optional<Value> find(const Token& name) const {
    const auto found = names_.find(name.text);
    if (found == names_.end()) return std::nullopt;
    return Value{found->second.integer, found->second.node, name.at, found->second.positions};
  }

  /// The value of a name or a number.
  Value operand(const Token& token) {
    if (token.kind == TokenKind::integer) return {integer_literal(token), {}, token.at};
    if (token.kind == TokenKind::real) return {{}, constant(real_literal(token)), token.at};
    const std::optional<Value> value = find(token);
    if (!value) fail(token.at, quote(token.text) + " is not defined before this statement");
    return *value;
  }

  Value evaluate(const Postfix& formula) {
    std::vector<Value> stack;
    for (const Item& item : formula.items) {
      const std::vector<Value> arguments(stack.end() - static_cast<std::ptrdiff_t>(item.arity), stack.end());
      stack.resize(stack.size() - item.arity);
      place = item.token.at;
      stack.push_back(item.arity == 0 ? operand(item.token) : apply(item.token, arguments));
    }
    return {stack.back().integer, stack.back().node, formula.at, stack.back().positions};
  }

  /// A node that is no host number. An input keeps its own type.
  NodePtr array(const Value& value) const {
    const NodePtr node = value.integer ? constant(static_cast<double>(*value.integer)) : value.node;
    return node->on_host ? full_node(node, {}, queue) : node;
  }

  /// Refuses positions that a type would round.
  void check_positions(const Value& value, DType type) const {
    const Int exact = Int{1} << element_type(type).digits;
    if (value.positions > exact)
      fail(value.at, cat({"this holds positions up to ", value.positions, ", and ", describe(type),
                          " is exact only up to ", exact, ". Use a wider type, or cleat::argmax."}));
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

  std::optional<Queue> queue;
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

  NodePtr constant(double number) const { return scalar_node(converted(scalar_of(number), type_)); }
  NodePtr number(const Value& value) const {
    return value.integer ? constant(static_cast<double>(*value.integer)) : cast_node(value.node, type_);
  }

  Value apply(const Token& op, const std::vector<Value>& arguments) {
    if (op.text == "reshape") return {{}, reshape(op, arguments), op.at, arguments[0].positions};
    if (op.text == "index") return coordinate(op, arguments);
    if (op.text == "builtin_softmax") return {{}, softmax(op, arguments, Statistic::softmax), op.at};
    if (op.text == "builtin_logsoftmax") return {{}, softmax(op, arguments, Statistic::log_softmax), op.at};
    if (op.text == "relu" || op.text == "sigmoid") {
      check_count(op, arguments, 1);
      const NodePtr x = number(arguments[0]);
      return {
          {}, op.text == "relu" ? typed_node({Op::maximum, "relu"}, type_, x, constant(0)) : sigmoid_node(x), op.at};
    }
    const Builtin* builtin = nullptr;
    for (const Builtin& each : builtins)
      if (each.name == op.text && (builtin == nullptr || operation_of(each.op).arity == arguments.size()))
        builtin = &each;
    if (builtin == nullptr) fail(op.at, "there is no builtin named " + quote(op.text));
    check_count(op, arguments, operation_of(builtin->op).arity);

    Ints integers;
    for (const Value& argument : arguments) {
      if (argument.integer) integers.push_back(*argument.integer);
    }
    if (integers.size() == arguments.size()) {
      if (op.text == "/" && integers[1] == 0) fail(op.at, "division by zero");
      if (const std::optional<Int> result = integer_result(op.text, integers)) return {result, {}, op.at};
    }
    return operate(op, *builtin, arguments);
  }

  Value operate(const Token& op, const Builtin& builtin, const std::vector<Value>& arguments) const {
    const Rule rule = rule_of(builtin.op);
    NodePtr x[3];
    Ints shape;
    Int positions = 0;
    for (size_t k = 0; k < arguments.size(); ++k) {
      x[k] = number(arguments[k]);
      shape = broadcast(op, shape, ints_of(x[k]->shape));
      if (rule == Rule::comparison) check_positions(arguments[k], type_);
      const bool is_chosen = rule == Rule::extremum || (builtin.op == Op::where && k > 0);
      // Masking, and counting from elsewhere, leave a position one.
      const bool is_kept = arguments.size() == 2 &&
                           (builtin.op == Op::multiply
                                ? is_mask(arguments[1 - k])
                                : (builtin.op == Op::add || builtin.op == Op::subtract) && arguments[1 - k].integer);
      if (is_chosen || is_kept) positions = std::max(positions, arguments[k].positions);
    }
    product(shape);  // refuses a cell count that overflows
    if (builtin.swaps) std::swap(x[0], x[1]);
    const NodePtr node = builtin.op == Op::where
                             ? choice_node(type_, x[0], x[1], x[2])
                             : typed_node({builtin.op, operation_of(builtin.op).name}, type_, x[0], x[1]);
    return {{}, cast_node(node, type_), op.at, positions};
  }

  static bool is_mask(const Value& value) {
    return value.node && value.node->op() == Op::cast && value.node->operands[0]->type == bool_type;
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

  NodePtr reshape(const Token& op, const std::vector<Value>& arguments) const {
    const NodePtr x = array(arguments[0]);
    check_rank(arguments.size() - 1, op.at);
    Ints shape;
    for (size_t i = 1; i < arguments.size(); ++i) shape.push_back(size(arguments[i]));
    if (product(shape) != to_index(x->size()))
      fail(op.at, cat({"cannot reshape ", to_string(x->shape), " to ", to_string(shape), ": the cell counts differ"}));
    return reshaped(x, shape);
  }

  Value coordinate(const Token& op, const std::vector<Value>& arguments) const {
    check_count(op, arguments, 2);
    const Shape shape = array(arguments[0])->shape;
    const Int axis = integer(arguments[1]);
    if (axis < 0 || axis >= to_index(shape.rank()))
      fail(arguments[1].at, cat({"the shape ", to_string(shape), " has no axis ", axis}));
    Layout layout{shape, shape};
    for (size_t other = 0; other < shape.rank(); ++other) layout.strides[other] = to_index(other) == axis ? 1 : 0;
    return {{}, view_node(counting_node(type_, shape[axis], queue), layout), op.at, shape[axis] - 1};
  }

  NodePtr softmax(const Token& op, const std::vector<Value>& arguments, Statistic which) const {
    check_count(op, arguments, 3);
    const NodePtr x = cast_node(array(arguments[0]), type_);
    const Shape shape{integer(arguments[1]), integer(arguments[2])}, last{1};
    if (x->shape != shape)
      fail(op.at, cat({quote(op.text), " is told the shape ", to_string(shape), ", but its tensor has ",
                       to_string(x->shape)}));
    return statistic_node(which, x, {&last});
  }

  std::string_view source_;
  DType type_;
  std::map<std::string_view, Value> names_;
};

}  // namespace cleat::detail::tile
