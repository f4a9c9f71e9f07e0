// Checks a parsed program against the shapes of its inputs, and builds its graph.
#pragma once

#include <cleat/tile/language/index_analysis.hpp>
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

  Fraction read(const Formula& poly) {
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
  explicit Analysis(const Syntax& syntax) : syntax_(syntax), scope_(syntax.source, graph_) {}

  Graph run(const std::vector<Ints>& shapes) {
    if (shapes.size() != syntax_.inputs.size()) {
      scope_.fail(syntax_.keyword.at,
                  cat({"the function takes ", syntax_.inputs.size(), syntax_.inputs.size() == 1 ? " input" : " inputs",
                       ", but got ", shapes.size()}));
    }
    try {
      for (size_t i = 0; i < shapes.size(); ++i) bind(syntax_.inputs[i], shapes[i]);
      std::set<std::string_view> defined;
      for (const Statement& statement : syntax_.statements) {
        scope_.define(statement.name, statement.contraction
                                          ? Value{{}, contract(statement.name, *statement.contraction)}
                                          : scope_.evaluate(statement.value));
        defined.insert(statement.name.text);
      }
      for (const Token& output : syntax_.outputs) {
        if (defined.count(output.text) == 0) {
          scope_.fail(output.at, "no statement defines the output " + quote(output.text));
        }
        graph_.outputs.push_back(scope_.tensor(scope_.operand(output)));
      }
    } catch (const Overflow&) {
      scope_.fail(scope_.place, Overflow::reason);
    }
    return std::move(graph_);
  }

 private:
  void bind(const InputSyntax& input, const Ints& shape) {
    const Token& name = input.name;
    const auto refuse = [&](size_t at, const std::string& reason) {
      scope_.fail(at, cat({"the input ", quote(name.text), " has the shape ", to_string(shape), ", but ", reason}));
    };
    scope_.place = name.at;
    scope_.check_rank(shape.size(), name.at);
    for (const Int size : shape) {
      if (size < 1) refuse(name.at, "a size must be at least 1");
    }
    scope_.define(name, {{}, graph_.add(NodeKind::input, shape)});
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

  NodeId contract(const Token& name, const ContractionSyntax& syntax) {
    if (syntax.polys.size() != syntax.sizes.size()) {
      scope_.fail(name.at, cat({"the target needs one size for each poly, but has ", syntax.polys.size(),
                                " before ':' and ", syntax.sizes.size(), " after it"}));
    }
    scope_.check_rank(syntax.sizes.size(), name.at);
    if (syntax.constraints.size() > max_constraints) {
      scope_.fail(name.at, cat({"a statement has at most ", max_constraints, " constraints"}));
    }

    Ints shape;
    for (const Formula& size : syntax.sizes) shape.push_back(scope_.size(scope_.evaluate(size)));
    Contraction contraction{syntax.aggregation, syntax.term, {}, {}};
    PolyReader reader(scope_);
    IndexSystem system;
    system.target = read_polys(reader, syntax.polys, shape);
    for (const Access& access : syntax.accesses) {
      contraction.tensors.push_back(scope_.tensor(scope_.operand(access.tensor)));
      const Ints& sizes = graph_[contraction.tensors.back()].shape;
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
    contraction.nest = std::move(*nest);
    return graph_.contract(std::move(contraction), fallback(syntax, shape));
  }

  std::vector<BoundedPoly> read_polys(PolyReader& reader, const std::vector<Formula>& polys, const Ints& bounds) {
    std::vector<BoundedPoly> result;
    for (size_t i = 0; i < polys.size(); ++i) {
      scope_.place = polys[i].at;
      result.push_back({reader.read(polys[i]), bounds[i]});
    }
    return result;
  }

  NodeId fallback(const ContractionSyntax& syntax, const Ints& shape) {
    if (!syntax.fallback) return graph_.constant(0);
    const NodeId id = scope_.tensor(scope_.operand(*syntax.fallback));
    if (graph_[id].shape != shape) {
      scope_.fail(syntax.fallback->at, cat({"the default has the shape ", to_string(graph_[id].shape),
                                            ", but the target has ", to_string(shape)}));
    }
    return id;
  }

  const Syntax& syntax_;
  Graph graph_;
  Scope scope_;
};

/// The graph of a program for inputs of these shapes. Every statement is checked, used or not.
inline Graph analyse(const Syntax& syntax, const std::vector<Ints>& shapes) { return Analysis(syntax).run(shapes); }

}  // namespace cleat::detail::tile
