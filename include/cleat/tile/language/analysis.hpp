// Checks a parsed program against the shapes of its inputs, and builds its graph.
#pragma once

#include <cleat/codegen/nest/index_analysis.hpp>
#include <cleat/tile/language/scope.hpp>

#include <algorithm>
#include <cstddef>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// Evaluates the polys of one statement, numbering its indices as they appear.
class PolyReader {
 public:
  explicit PolyReader(Scope& scope) : scope_(scope) {}

  size_t indices() const { return indices_.size(); }

  Fraction read(const Postfix& poly) {
    std::vector<Operand> stack;
    for (const Item& item : poly.items) {
      if (item.arity == 0) {
        stack.push_back(operand(item.token));
      } else if (item.arity == 1) {
        stack.back().value = stack.back().value.scaled(-1, 1);
      } else {
        const Operand right = std::move(stack.back());
        stack.pop_back();
        stack.back() = {combine(item.token, stack.back(), right), stack.back().has_index || right.has_index};
      }
    }
    return stack.back().value;
  }

 private:
  struct Operand {
    Fraction value;
    bool has_index = false;  // even if it cancels out
  };

  Operand operand(const Token& token) {
    if (token.kind != TokenKind::lower) return {{{{}, scope_.integer(scope_.operand(token))}}, false};
    const auto v = static_cast<size_t>(std::find(indices_.begin(), indices_.end(), token.text) - indices_.begin());
    if (v == max_indices) scope_.fail(token.at, cat({"a statement has at most ", max_indices, " indices"}));
    if (v == indices_.size()) indices_.push_back(token.text);
    return {{Affine::variable(v)}, true};
  }

  Fraction combine(const Token& op, const Operand& a, const Operand& b) const {
    if (op.is("+") || op.is("-")) return a.value.added(b.value, op.is("+") ? 1 : -1);
    if (op.is("*")) {
      if (a.has_index && b.has_index) scope_.fail(op.at, "the poly is not affine: both factors mention an index");
      const Fraction& number = (a.has_index ? b : a).value;
      return (a.has_index ? a : b).value.scaled(number.numerator.constant, number.denominator);
    }
    if (b.has_index) scope_.fail(op.at, "the poly is not affine: the divisor mentions an index");
    if (b.value.numerator.constant == 0) scope_.fail(op.at, "division by zero");
    return a.value.scaled(b.value.denominator, b.value.numerator.constant);
  }

  Scope& scope_;
  std::vector<std::string_view> indices_;
};

class Analysis {
 public:
  Analysis(const Syntax& syntax, DType type, const std::optional<Queue>& queue)
      : syntax_(syntax), type_(type), scope_(syntax.source, computed_type(type), queue) {}

  std::vector<NodePtr> run(const std::vector<NodePtr>& inputs) {
    std::vector<NodePtr> outputs;
    if (inputs.size() != syntax_.inputs.size()) {
      scope_.fail(syntax_.keyword.at,
                  cat({"the function takes ", syntax_.inputs.size(), syntax_.inputs.size() == 1 ? " input" : " inputs",
                       ", but got ", inputs.size()}));
    }
    try {
      for (size_t i = 0; i < inputs.size(); ++i) bind(syntax_.inputs[i], inputs[i]);
      std::set<std::string_view> defined;
      for (const Statement& statement : syntax_.statements) {
        scope_.define(statement.name, statement.contraction ? contract(statement.name, *statement.contraction)
                                                            : scope_.evaluate(statement.value));
        defined.insert(statement.name.text);
      }
      for (const Token& output : syntax_.outputs) {
        if (defined.count(output.text) == 0) {
          scope_.fail(output.at, "no statement defines the output " + quote(output.text));
        }
        const Value value = scope_.operand(output);
        scope_.check_positions(value, type_);
        outputs.push_back(cast_node(scope_.array(value), type_));
      }
    } catch (const Overflow&) {
      scope_.fail(scope_.place, Overflow::reason);
    }
    return outputs;
  }

 private:
  void bind(const InputSyntax& input, const NodePtr& node) {
    const Token& name = input.name;
    const Ints shape = ints_of(node->shape);
    const auto refuse = [&](size_t at, const std::string& reason) {
      scope_.fail(at,
                  cat({"the input ", quote(name.text), " has the shape ", to_string(node->shape), ", but ", reason}));
    };
    scope_.place = name.at;
    for (const Int size : shape) {
      if (size < 1) refuse(name.at, "a size must be at least 1");
    }
    scope_.define(name, {{}, node});
    if (!input.dimensions) return;

    if (input.dimensions->size() != shape.size()) {
      refuse(name.at, cat({"the header demands rank ", input.dimensions->size()}));
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Token& dimension = (*input.dimensions)[axis];
      const std::optional<Value> earlier = scope_.find(dimension);
      if (!earlier || !earlier->integer) {
        scope_.define(dimension, {shape[axis]});
      } else if (*earlier->integer != shape[axis]) {
        refuse(dimension.at, cat({quote(dimension.text), " is already ", *earlier->integer}));
      }
    }
  }

  Value contract(const Token& name, const ContractionSyntax& syntax) {
    if (syntax.polys.size() != syntax.sizes.size()) {
      scope_.fail(name.at, cat({"the target needs one size for each poly, but has ", syntax.polys.size(),
                                " before ':' and ", syntax.sizes.size(), " after it"}));
    }
    scope_.check_rank(syntax.sizes.size(), name.at);
    if (syntax.constraints.size() > max_constraints) {
      scope_.fail(name.at, cat({"a statement has at most ", max_constraints, " constraints"}));
    }

    Ints shape;
    for (const Postfix& size : syntax.sizes) shape.push_back(scope_.size(scope_.evaluate(size)));
    scope_.place = name.at;
    product(shape);  // refuses a cell count that overflows
    std::vector<NodePtr> operands;
    Int positions = 0;
    PolyReader reader(scope_);
    IndexSystem system;
    system.target = read_polys(reader, syntax.polys, shape);
    for (const Access& access : syntax.accesses) {
      const Value tensor = scope_.operand(access.tensor);
      operands.push_back(scope_.array(tensor));
      const bool is_compared =
          (syntax.term == TermKind::equal || syntax.term == TermKind::equal_then) && operands.size() <= 2;
      if (is_compared) scope_.check_positions(tensor, computed_type(type_));
      if (!is_compared) positions = std::max(positions, tensor.positions);
      const Ints sizes = ints_of(operands.back()->shape);
      if (sizes.size() != access.polys.size()) {
        scope_.fail(access.tensor.at,
                    cat({quote(access.tensor.text), " has the shape ", to_string(sizes),
                         ", so the access needs a poly count of ", sizes.size(), ", not ", access.polys.size()}));
      }
      system.accesses.push_back(read_polys(reader, access.polys, sizes));
    }
    for (const Constraint& constraint : syntax.constraints) {
      const Int bound = scope_.integer(scope_.evaluate(constraint.bound));
      system.constraints.push_back(read_polys(reader, {constraint.poly}, {bound})[0]);
    }
    system.indices = reader.indices();

    scope_.place = name.at;
    std::optional<Nest> nest = analyse_indices(system);
    if (!nest) scope_.fail(name.at, "the indices are unbounded: endlessly many combinations qualify. Add a constraint");
    if (syntax.fallback) operands.push_back(fallback(*syntax.fallback, shape));
    // A sum of plain positions is a number like any other, but one that a comparison selects is still a position.
    const bool selects = rule_of(syntax.aggregation->op) == Rule::extremum || syntax.term == TermKind::equal_then;
    return {{},
            contraction_node({syntax.aggregation, syntax.term, std::move(*nest),
                              syntax.fallback ? Unreached::last_operand : Unreached::zero},
                             std::move(operands), computed_type(type_), scope_.queue),
            name.at,
            selects ? positions : 0};
  }

  std::vector<BoundedPoly> read_polys(PolyReader& reader, const std::vector<Postfix>& polys, const Ints& bounds) {
    std::vector<BoundedPoly> result;
    for (size_t i = 0; i < polys.size(); ++i) {
      scope_.place = polys[i].at;
      result.push_back({reader.read(polys[i]), bounds[i]});
    }
    return result;
  }

  NodePtr fallback(const Token& name, const Shape& shape) {
    NodePtr node = scope_.array(scope_.operand(name));
    if (node->shape != shape)
      scope_.fail(name.at, cat({"the default has the shape ", to_string(node->shape), ", but the target has ",
                                to_string(shape)}));
    return node;
  }

  const Syntax& syntax_;
  DType type_;
  Scope scope_;
};

/// The outputs of a program for inputs of `type`. Every statement is checked, used or not. `queue` may be empty.
inline std::vector<NodePtr> analyse(const Syntax& syntax, const std::vector<NodePtr>& inputs, DType type,
                                    const std::optional<Queue>& queue = {}) {
  return Analysis(syntax, type, queue).run(inputs);
}

}  // namespace cleat::detail::tile
