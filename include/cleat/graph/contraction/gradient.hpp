// The gradient of a contraction by an operand is another over the same terms, with that operand's place as its target.
#pragma once

#include <cleat/codegen/nest/contraction.hpp>
#include <cleat/codegen/nest/index_analysis.hpp>
#include <cleat/graph/gradient/reverse.hpp>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

inline NodePtr contraction_node(Contraction contraction, std::vector<NodePtr> operands, DType type,
                                const std::optional<Queue>& queue);

/// 1 or more at each cell that gets a term, and 0 elsewhere.
inline NodePtr term_counts(const Nest& nest, DType type, const std::optional<Queue>& queue) {
  Contraction counting{&reducers::sum, TermKind::single, nest};
  counting.nest.positions.clear();
  return contraction_node(std::move(counting), {}, type, queue);
}

class ContractionGradient {
 public:
  ContractionGradient(const Contraction& contraction, const Backward& backward)
      : contraction_(contraction), nest_(contraction.nest), backward_(backward), node_(*backward.node) {}

  std::vector<NodePtr> operator()() const {
    const bool is_linear = contraction_.reducer->op == Op::add || nest_.variables() == nest_.rank;
    const bool selects = rule_of(contraction_.reducer->op) == Rule::extremum && contraction_.term == TermKind::single;
    std::vector<NodePtr> found(node_.operands.size());
    if (!is_linear && !selects) found = pull_back_through(backward_, [this](const auto& x) { return from_terms(x); });
    for (size_t k = 0; k < found.size(); ++k) {
      if (!backward_.is_wanted[k]) continue;
      if (k == contraction_.accesses()) {
        found[k] = calculus::choose(term_counts(nest_, computed_type(node_.type), node_.queue), 0, cotangent()).node;
      } else if (is_linear || selects) {
        found[k] = is_linear ? of_sum(k) : of_extremum();
      }
    }
    return found;
  }

 private:
  struct Factor {
    NodePtr tensor;
    std::vector<Affine> positions;
  };

  const NodePtr& cotangent() const { return backward_.cotangents[0]; }
  Factor operand(size_t k) const { return {node_.operands[k], nest_.positions[k]}; }
  Factor by_cell(const NodePtr& tensor) const { return {tensor, plain_nest(nest_.shape(), nest_.rank).positions[0]}; }

  NodePtr of_sum(size_t k) const {
    switch (contraction_.term) {
      case TermKind::times:
        return sum_into(operand(k), TermKind::times, {by_cell(cotangent()), operand(1 - k)});
      case TermKind::equal:
        return nullptr;
      case TermKind::equal_then:
        return k < 2 ? nullptr
                     : sum_into(operand(k), TermKind::equal_then, {operand(0), operand(1), by_cell(cotangent())});
      default:
        return sum_into(operand(k), TermKind::single, {by_cell(cotangent())});
    }
  }

  /// Equal terms share it.
  NodePtr of_extremum() const {
    const Factor x = operand(0), y = by_cell(constant(backward_.node));
    Contraction ties{&reducers::sum, TermKind::equal, nest_};
    ties.nest.positions.push_back(y.positions);
    const NodePtr count =
        contraction_node(std::move(ties), {constant(x.tensor), y.tensor}, computed_type(node_.type), node_.queue);
    const NodePtr share = (calculus::Term(cotangent()) / count).node;
    return sum_into(x, TermKind::equal_then, {{constant(x.tensor), x.positions}, y, by_cell(share)});
  }

  NodePtr sum_into(const Factor& target, TermKind term, const std::vector<Factor>& factors) const {
    const auto polys_of = [](const Factor& factor) {
      std::vector<BoundedPoly> polys;
      polys.reserve(factor.positions.size());
      for (const Affine& position : factor.positions) polys.push_back({{position}, factor.tensor->shape[polys.size()]});
      return polys;
    };
    IndexSystem system{nest_.variables(), polys_of(target), {}, {}};
    std::vector<NodePtr> operands;
    for (const Factor& factor : factors) {
      system.accesses.push_back(polys_of(factor));
      operands.push_back(factor.tensor);
    }
    for (const Limit& limit : nest_.limits) system.constraints.push_back({{limit.form}, limit.bound});
    for (size_t v = nest_.rank; v < nest_.variables(); ++v)
      system.constraints.push_back({{Affine::variable(v).shifted(-nest_.ranges[v].first)}, nest_.ranges[v].count()});
    return contraction_node({&reducers::sum, term, analyse_indices(system).value()}, std::move(operands),
                            target.tensor->type, node_.queue);
  }

  /// The same value from an array of all the terms.
  std::vector<NodePtr> from_terms(std::vector<NodePtr> operands) const {
    if (nest_.variables() > Shape::max_rank)
      refuse({"the gradient of a ", contraction_.reducer->name, " contraction takes at most ", Shape::max_rank,
              " indices, and this one has ", nest_.variables()});
    Contraction terms{contraction_.reducer, contraction_.term, nest_, Unreached::neutral};
    for (Nest& nest = terms.nest; nest.rank < nest.variables(); ++nest.rank) {
      Interval& range = nest.ranges[nest.rank];
      nest.substitute(nest.rank, Affine::variable(nest.rank).shifted(range.first));
      range = {0, range.count() - 1};
    }
    operands.resize(terms.accesses());
    const NodePtr all = contraction_node(std::move(terms), std::move(operands), computed_type(node_.type), node_.queue);
    return {reshaped(reduced(*contraction_.reducer, all, node_.type, (1U << nest_.variables()) - (1U << nest_.rank)),
                     node_.shape)};
  }

  const Contraction& contraction_;
  const Nest& nest_;
  const Backward& backward_;
  const Node& node_;
};

}  // namespace cleat::detail::tile
