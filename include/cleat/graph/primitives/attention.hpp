// The nodes of attention and of its gradients.
#pragma once

#include <cleat/graph/forming/reductions.hpp>
#include <cleat/graph/primitives/product.hpp>
#include <cleat/kernels/attention/attention.hpp>
#include <cleat/kernels/ramp.hpp>

#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace cleat::detail {

/// The operands of a backward node. With P and dS as in AttentionPass, it gives `scale dS k`, `scale dS' q` or `P' g`.
///
/// To it the log-sums and the deltas are inputs like any other, and the peaks are constants. The forward node in turn
/// has a gradient for its log-sums, so derivatives of any order follow from these two nodes.
class AttentionBackward {
 public:
  enum Operand : size_t { q, k, v, g, peaks, log_sums, deltas, mask };

  AttentionBackward(std::vector<NodePtr> operands, const AttentionTerms& terms)
      : in_(std::move(operands)),
        terms_(terms),
        real_(computed_type(in_[q]->type)),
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
  NodePtr slopes() const { return times(weights(), excess()); }

 private:
  static NodePtr apply(Op op, const NodePtr& a, const NodePtr& b = {}) {
    return operation_node({op, "attention"}, a, b);
  }
  static NodePtr times(const NodePtr& a, const NodePtr& b) { return a && b ? apply(Op::multiply, a, b) : nullptr; }
  /// In these, null stands for zeros.
  static NodePtr plus(const NodePtr& a, const NodePtr& b) { return a && b ? apply(Op::add, a, b) : a ? a : b; }
  static NodePtr flipped(const NodePtr& x) {
    if (!x) return x;
    Layout layout = row_major(x->shape);
    std::swap(layout.shape[-2], layout.shape[-1]);
    std::swap(layout.strides[-2], layout.strides[-1]);
    return view_node(x, layout);
  }
  NodePtr product(const NodePtr& a, const NodePtr& b) const {
    return a && b ? product_node(cast_node(a, real_), cast_node(b, real_), {}) : nullptr;
  }
  NodePtr scaled(const NodePtr& x) const { return times(x, cast_node(constant_node(terms_.scale), real_)); }
  NodePtr negated_row_sums(const NodePtr& x) const {
    return x ? apply(Op::negative, reduced(reducers::sum, x, real_, 1U << (x->shape.rank() - 1))) : nullptr;
  }

  NodePtr positions(std::int64_t count) const {
    const std::shared_ptr<Node> node = new_node({Op::primitive, "arange"}, long_type, {count}, {});
    node->queue = in_[q]->queue;
    node->call = std::make_shared<const Call>([count](const Queue& queue, const std::vector<View>&) {
      return std::vector<View>{ramp(queue, long_type, count, scalar_of(0), scalar_of(1))};
    });
    return node;
  }

  NodePtr weights() const {
    const NodePtr nothing = constant_node(-std::numeric_limits<float>::infinity());
    NodePtr scores = scaled(product(in_[q], flipped(in_[k])));
    if (in_.size() > mask)
      scores = in_[mask]->type == bool_type ? where_node(in_[mask], scores, nothing)
                                            : plus(scores, cast_node(in_[mask], real_));
    if (terms_.is_causal) {
      const NodePtr is_later = apply(Op::less, reshaped(positions(scores_[-2]), {scores_[-2], 1}), positions(scores_[-1]));
      scores = where_node(is_later, nothing, scores);
    }
    return apply(Op::exp, apply(Op::subtract, apply(Op::subtract, scores, in_[peaks]), in_[log_sums]));
  }

  NodePtr excess() const { return apply(Op::subtract, product(in_[g], flipped(in_[v])), in_[deltas]); }

  /// The operands' cotangents, from those of the three gradients.
  std::vector<NodePtr> pullback(const std::vector<NodePtr>& of) const {
    const NodePtr p = weights(), e = excess(), ds = times(p, e);
    const NodePtr of_ds = scaled(plus(product(of[q], flipped(in_[k])), product(in_[q], flipped(of[k]))));
    const NodePtr of_excess = times(of_ds, p);
    const NodePtr of_scores = times(p, plus(times(of_ds, e), product(in_[g], flipped(of[v]))));
    std::vector<NodePtr> cotangents(in_.size());
    cotangents[q] = scaled(plus(product(of_scores, in_[k]), product(ds, of[k])));
    cotangents[k] = scaled(plus(product(flipped(of_scores), in_[q]), product(flipped(ds), of[q])));
    cotangents[v] = product(flipped(of_excess), in_[g]);
    cotangents[g] = plus(product(of_excess, in_[v]), product(p, of[v]));
    cotangents[log_sums] = negated_row_sums(of_scores);
    cotangents[deltas] = negated_row_sums(of_excess);
    if (in_.size() > mask && in_[mask]->type != bool_type) cotangents[mask] = of_scores;
    return cotangents;
  }

  /// `run` gives the gradients of the operands `which`.
  template <class Run>
  void add_routine(std::vector<NodePtr>& found, const std::vector<Operand>& which, const Run& run) const {
    const Call call = [run, terms = terms_](const Queue&, const std::vector<View>& in) {
      Attention attention(in[q], in[k], in[v], in.size() > mask ? &in[mask] : nullptr, terms);
      attention.set_cotangent(in[g], in[peaks], in[log_sums], in[deltas]);
      return run(attention);
    };
    const Pullback second_order = [which, terms = terms_](const Backward& backward) {
      std::vector<NodePtr> of(3);
      for (size_t i = 0; i < which.size() && i < backward.cotangents.size(); ++i) of[which[i]] = backward.cotangents[i];
      return AttentionBackward(backward.node->operands, terms).pullback(of);
    };
    const NodePtr routine = call_node("attention's gradient", bool_type, {}, in_, call, second_order);
    for (size_t i = 0; i < which.size(); ++i) {
      const Node& operand = *in_[which[i]];
      found[which[i]] = result_node(routine, i, operand.type, with_matrix(scores_, {operand.shape[-2], operand.shape[-1]}));
    }
  }

  std::vector<NodePtr> in_;
  AttentionTerms terms_;
  DType real_;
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
  const DType real = computed_type(out->type);
  std::vector<NodePtr> of = backward.cotangents;
  of.resize(results.size());
  if (!of[0]) of[0] = full_node(cast_node(constant_node(0), out->type), out->shape, out->queue);
  const NodePtr terms_of_delta = typed_node({Op::multiply, "attention"}, real, of[0], out);
  NodePtr deltas = reduced(reducers::sum, terms_of_delta, real, 1U << (out->shape.rank() - 1));
  // A log-sum's gradient by a score is that score's weight.
  if (of[2]) deltas = typed_node({Op::subtract, "attention"}, real, deltas, of[2]);

  std::vector<NodePtr> operands{in[0], in[1], in[2], of[0], results[1], results[2], deltas};
  operands.insert(operands.end(), in.begin() + 3, in.end());
  const AttentionBackward formulas(std::move(operands), terms);
  std::vector<NodePtr> cotangents = formulas.gradients(backward.is_wanted[0], backward.is_wanted[1], backward.is_wanted[2]);
  if (in.size() > 3) cotangents.push_back(backward.is_wanted[3] && in[3]->type != bool_type ? formulas.slopes() : nullptr);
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
    refuse({"attention with a mask of ", describe(mask->type), ": it needs bool, or floating-point numbers to add. Use cast."});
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
