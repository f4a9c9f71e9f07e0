// The nodes of attention and of its gradients.
#pragma once

#include <cleat/graph/gradient/reverse.hpp>
#include <cleat/graph/primitives/product.hpp>
#include <cleat/kernels/attention/attention.hpp>

#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace cleat::detail {

/// The operands of a backward node. With P and dS as in AttentionPass, it gives `scale dS k`, `scale dS' q` or `P' g`.
///
/// To it the log-sums and the deltas are inputs like any other. The forward node in turn has a gradient for its
/// log-sums, with the peaks as constants, so derivatives of any order follow from these two nodes.
class AttentionBackward {
 public:
  enum Operand : size_t { q, k, v, g, peaks, log_sums, deltas, mask };

  AttentionBackward(std::vector<NodePtr> operands, const AttentionTerms& terms)
      : in_(std::move(operands)),
        terms_(terms),
        scores_(scores_shape(in_[q]->shape, in_[k]->shape, in_[v]->shape, nullptr)) {}

  /// The gradient of the queries, and those of the keys and of the values, each null unless it is wanted.
  std::vector<NodePtr> gradients(bool of_queries, bool of_keys, bool of_values) const {
    std::vector<NodePtr> found(3);
    if (of_queries) add_routine(found, {q}, [](Attention& call) { return std::vector<View>{call.query_gradient()}; });
    std::vector<Operand> others;
    if (of_keys) others.push_back(k);
    if (of_values) others.push_back(v);
    if (!others.empty())
      add_routine(found, others, [=](Attention& call) { return call.key_and_value_gradients(of_keys, of_values); });
    return found;
  }

  /// dS, which is an additive mask's gradient. Its memory is that of all the scores.
  NodePtr slopes() const { return slopes(weights()).node; }

 private:
  using Term = calculus::Term;

  static NodePtr flipped(const NodePtr& x) {
    Layout layout = row_major(x->shape);
    std::swap(layout.shape[-2], layout.shape[-1]);
    std::swap(layout.strides[-2], layout.strides[-1]);
    return view_node(x, layout);
  }
  static Term product(const Term& a, const Term& b) { return product_node(a.node, b.node, {}); }

  NodePtr positions(const Shape& shape) const {
    return reshaped(counting_node(long_type, shape[0], in_[q]->queue), shape);
  }

  Term weights() const {
    const Term nothing = -std::numeric_limits<double>::infinity();
    Term scores = product(in_[q], flipped(in_[k])) * terms_.scale;
    if (in_.size() > mask)
      scores = in_[mask]->type == bool_type ? choose(in_[mask], scores, nothing) : scores + like(scores, in_[mask]);
    if (terms_.is_causal)
      scores = choose(Term(positions({scores_[-2], 1})) < positions({scores_[-1]}), nothing, scores);
    return call(Op::exp, scores - in_[peaks] - in_[log_sums]);
  }

  Term slopes(const Term& p) const { return p * (product(in_[g], flipped(in_[v])) - in_[deltas]); }

  /// What the kernels give, from ordinary nodes.
  std::vector<NodePtr> composed(const std::vector<Operand>& which) const {
    const Term p = weights(), ds = slopes(p) * terms_.scale;
    const Term all[] = {product(ds, in_[k]), product(flipped(ds.node), in_[q]), product(flipped(p.node), in_[g])};
    std::vector<NodePtr> results;
    results.reserve(which.size());
    for (const Operand operand : which) results.push_back(cast_node(all[operand].node, in_[operand]->type));
    return results;
  }

  /// `run` gives the gradients of the operands `which`.
  template <class Run>
  void add_routine(std::vector<NodePtr>& found, const std::vector<Operand>& which, const Run& run) const {
    const Call fused = [run, terms = terms_](const Queue&, const std::vector<View>& in) {
      Attention attention(in[q], in[k], in[v], in.size() > mask ? &in[mask] : nullptr, terms);
      attention.set_cotangent(in[g], in[peaks], in[log_sums], in[deltas]);
      return run(attention);
    };
    const Pullback second_order = [which, terms = terms_](const Backward& backward) {
      return pull_back_through(backward, [&](const std::vector<NodePtr>& operands) {
        return AttentionBackward(operands, terms).composed(which);
      });
    };
    const NodePtr routine = call_node("attention's gradient", bool_type, {}, in_, fused, second_order);
    for (size_t i = 0; i < which.size(); ++i) {
      const Node& operand = *in_[which[i]];
      found[which[i]] =
          result_node(routine, i, operand.type, with_matrix(scores_, {operand.shape[-2], operand.shape[-1]}));
    }
  }

  std::vector<NodePtr> in_;
  AttentionTerms terms_;
  Shape scores_;
};

/// The three results of a forward node, as `Attention::forward` gives them.
inline std::vector<NodePtr> attention_results(const NodePtr& routine) {
  const std::vector<NodePtr>& in = routine->operands;
  const Shape scores = scores_shape(in[0]->shape, in[1]->shape, in[2]->shape, nullptr);
  const Shape statistics = with_matrix(scores, {scores[-2], 1});
  const DType real = computed_type(in[0]->type);
  return {result_node(routine, 0, in[0]->type, with_matrix(scores, {scores[-2], in[2]->shape[-1]})),
          result_node(routine, 1, real, statistics), result_node(routine, 2, real, statistics)};
}

inline std::vector<NodePtr> attention_pullback(const Backward& backward, const AttentionTerms& terms) {
  const std::vector<NodePtr>&in = backward.node->operands, results = attention_results(backward.node);
  const NodePtr& out = results[0];
  std::vector<NodePtr> of = backward.cotangents;
  of.resize(results.size());
  if (!of[0]) of[0] = calculus::filled(0, out->type, out->shape, *out);
  calculus::Term deltas = calculus::summed_along((calculus::Term(of[0]) * out).node, 1U << (out->shape.rank() - 1));
  // A log-sum's derivative by a score is that score's weight.
  if (of[2]) deltas = deltas - of[2];

  std::vector<NodePtr> operands{in[0], in[1], in[2], of[0], results[1], results[2], deltas.node};
  operands.insert(operands.end(), in.begin() + 3, in.end());
  const AttentionBackward formulas(std::move(operands), terms);
  std::vector<NodePtr> cotangents =
      formulas.gradients(backward.is_wanted[0], backward.is_wanted[1], backward.is_wanted[2]);
  if (in.size() > 3)
    cotangents.push_back(backward.is_wanted[3] && in[3]->type != bool_type ? formulas.slopes() : nullptr);
  return cotangents;
}

/// `mask` may be null. The other operands are converted to their common type.
inline NodePtr attention_node(const NodePtr& q, const NodePtr& k, const NodePtr& v, const NodePtr& mask, bool is_causal,
                              std::optional<double> scale, AttentionFamily family = AttentionFamily::automatic) {
  scores_shape(q->shape, k->shape, v->shape, mask ? &mask->shape : nullptr);
  const auto is_plain_float = [](DType type) { return is_number(type) && !is_whole(type) && !is_pair(type); };
  const bool are_numbers = is_number(q->type) && is_number(k->type) && is_number(v->type);
  const DType type =
      are_numbers ? common_type(common_type(operand_type_of(q), operand_type_of(k)), operand_type_of(v)).type : DType{};
  if (!is_plain_float(type))
    refuse({"attention of ", describe(q->type), ", ", describe(k->type), " and ", describe(v->type),
            ": it needs float, double, half or bfloat16. Use cast."});
  if (mask && mask->type != bool_type && !is_plain_float(mask->type))
    refuse({"attention with a mask of ", describe(mask->type),
            ": it needs bool, or floating-point numbers to add. Use cast."});
  const double depth = static_cast<double>(std::max<std::int64_t>(q->shape[-1], 1));
  const AttentionTerms terms{is_causal, scale.value_or(1 / std::sqrt(depth)), family};

  std::vector<NodePtr> operands{cast_node(q, type), cast_node(k, type), cast_node(v, type)};
  if (mask) operands.push_back(mask);
  const Call call = [terms](const Queue&, const std::vector<View>& in) {
    return Attention(in[0], in[1], in[2], in.size() > 3 ? &in[3] : nullptr, terms).forward();
  };
  const Pullback pullback = [terms](const Backward& backward) { return attention_pullback(backward, terms); };
  return attention_results(call_node("attention", bool_type, {}, std::move(operands), call, pullback))[0];
}

}  // namespace cleat::detail
