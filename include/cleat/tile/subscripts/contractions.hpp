// Forms the nodes of an einsum: contractions of one or two tensors, in a cheap order.
#pragma once

#include <cleat/graph/contraction/node.hpp>
#include <cleat/graph/primitives/product.hpp>
#include <cleat/tile/subscripts/order.hpp>
#include <cleat/tile/subscripts/subscripts.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace cleat::detail::tile {

class EinsumFormer {
 public:
  /// No size may be 0.
  EinsumFormer(const Einsum& einsum, const std::vector<NodePtr>& operands)
      : einsum_(einsum), type_(operands[0]->type), queue_(operands[0]->queue) {
    for (size_t i = 0; i < operands.size(); ++i) tensors_.push_back(factor_of(operands[i], einsum.operands[i]));
    for (const size_t label : einsum.output) output_ |= bit(label);
  }

  NodePtr run() {
    if (tensors_.size() == 1) return contract({tensors_[0]}, einsum_.output, true).node;
    sum_lone_labels();
    multiply_pairs();
    return tensors_.back().node;
  }

 private:
  struct Factor {
    NodePtr node;
    Labels axes;
    Labels labels{};  // each once, without those of axes of size 1
    LabelSet set = 0;
  };

  static LabelSet bit(size_t label) { return LabelSet{1} << label; }

  static Factor factor_of(NodePtr node, const Labels& axes) {
    Factor tensor{std::move(node), axes};
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (tensor.node->shape[axis] == 1 || (tensor.set & bit(axes[axis])) != 0) continue;
      tensor.labels.push_back(axes[axis]);
      tensor.set |= bit(axes[axis]);
    }
    return tensor;
  }

  /// A factor as a view with an axis for each of the labels, of extent 1 for one that it lacks.
  NodePtr laid_out(const Factor& factor, const Labels& labels) const {
    const Layout own = row_major(factor.node->shape);
    Layout layout;
    for (const size_t label : labels) {
      std::int64_t stride = 0;
      for (size_t axis = 0; axis < own.rank(); ++axis)
        stride += factor.axes[axis] == label && own.shape[axis] != 1 ? own.strides[axis] : 0;
      layout.add_axis((factor.set & bit(label)) != 0 ? einsum_.sizes[label] : 1, stride);
    }
    return view_node(factor.node, layout);
  }

  /// The same as a sum or a matrix product, for the types that contractions do not take.
  NodePtr by_products(const std::vector<Factor>& factors, const Labels& axes) const {
    const Factor &a = factors.front(), &b = factors.back();
    LabelSet kept = 0;
    for (const size_t label : axes) kept |= bit(label);
    Labels order;  // of the result: batch, rows, columns
    keep(order, a, kept & b.set);
    const size_t batch = count_of(a, kept & b.set);
    Labels left = order, right = order;
    keep(left, a, kept & ~b.set), keep(left, a, ~kept), keep(right, a, ~kept), keep(right, b, kept & ~a.set);
    keep(order, a, kept & ~b.set), keep(order, b, kept & ~a.set);
    const size_t inner = count_of(a, ~kept);
    const NodePtr rows = reshaped(laid_out(a, left), {batch, count_of(a, kept & ~b.set), inner});
    const NodePtr sums = factors.size() == 1
                             ? reduced(type_ == bool_type ? reducers::any : reducers::sum, rows, type_, 1U << 2)
                             : product_node(rows, reshaped(laid_out(b, right), {batch, inner, -1}), {});
    return laid_out(factor_of(reshaped(sums, einsum_.shape_of(order)), order), axes);
  }

  size_t count_of(const Factor& factor, LabelSet wanted) const {
    Labels labels;
    keep(labels, factor, wanted);
    return element_count(einsum_.shape_of(labels));
  }

  /// Only the last result is rounded to 16 bits.
  Factor contract(const std::vector<Factor>& factors, const Labels& axes, bool is_last = false) const {
    if (axes.size() > max_rank) refuse({"einsum: a partial result would have more than ", max_rank, " axes"});
    if (computed_type(type_).kind != Kind::real) return factor_of(by_products(factors, axes), axes);
    Labels variables = axes;
    Contraction contraction{&reducers::sum, factors.size() == 1 ? TermKind::single : TermKind::times, {}};
    Nest& nest = contraction.nest;
    std::vector<NodePtr> operands;
    for (const Factor& factor : factors) {
      operands.push_back(factor.node);
      std::vector<Affine>& positions = nest.positions.emplace_back(factor.axes.size());
      for (size_t axis = 0; axis < positions.size(); ++axis) {
        if (factor.node->shape[axis] == 1) continue;
        const auto v =
            static_cast<size_t>(std::find(variables.begin(), variables.end(), factor.axes[axis]) - variables.begin());
        if (v == variables.size()) variables.push_back(factor.axes[axis]);
        positions[axis] = Affine::variable(v);
      }
    }
    nest.rank = axes.size();
    for (const size_t label : variables) nest.ranges.push_back({0, einsum_.sizes[label] - 1});
    product(nest.shape());  // refuses a cell count that overflows
    tighten(nest);
    return factor_of(
        contraction_node(std::move(contraction), std::move(operands), is_last ? type_ : computed_type(type_), queue_),
        axes);
  }

  /// The labels that the output or a tensor other than these two still needs.
  LabelSet wanted_beyond(size_t a, size_t b) const {
    LabelSet wanted = output_;
    for (size_t i = 0; i < tensors_.size(); ++i) wanted |= i == a || i == b ? 0 : tensors_[i].set;
    return wanted;
  }

  static void keep(Labels& kept, const Factor& tensor, LabelSet wanted) {
    for (const size_t label : tensor.labels) {
      if ((wanted & bit(label)) != 0) kept.push_back(label);
    }
  }

  void sum_lone_labels() {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      Labels kept;
      keep(kept, tensors_[i], wanted_beyond(i, i));
      if (kept.size() < tensors_[i].labels.size()) tensors_[i] = contract({tensors_[i]}, kept);
    }
  }

  void multiply_pairs() {
    std::vector<LabelSet> sets;
    sets.reserve(tensors_.size());
    for (const Factor& tensor : tensors_) sets.push_back(tensor.set);
    const Order order = choose_order(sets, output_, einsum_.sizes);
    for (const auto& [first, second] : order) {
      const Factor a = tensors_[first], b = tensors_[second];
      const LabelSet wanted = wanted_beyond(first, second);
      Labels axes;  // batch, rows, columns: the order of a matrix product
      keep(axes, a, wanted & b.set);
      keep(axes, a, wanted & ~b.set);
      keep(axes, b, wanted & ~a.set);
      tensors_[first].set = tensors_[second].set = 0;
      const bool last = tensors_.size() + 1 == sets.size() + order.size();
      tensors_.push_back(contract({a, b}, last ? einsum_.output : axes, last));
    }
  }

  const Einsum& einsum_;
  DType type_;
  std::optional<Queue> queue_;
  LabelSet output_ = 0;
  std::vector<Factor> tensors_;  // numbered as in an Order; those that are used up have no labels
};

inline NodePtr einsum_node(std::string_view subscripts, std::vector<NodePtr> operands) {
  OperandType common{operands[0]->type};
  for (const NodePtr& operand : operands)
    require_numbers(*operand, "einsum"), common = common_type(common, {operand->type});
  for (NodePtr& operand : operands) operand = cast_node(operand, product_type(common.type));
  std::vector<Ints> shapes;
  shapes.reserve(operands.size());
  for (const NodePtr& operand : operands) shapes.push_back(ints_of(operand->shape));
  const Einsum einsum = read_subscripts(subscripts, shapes);
  for (const NodePtr& operand : operands)
    if (operand->size() == 0)
      return full_node(scalar_node({operand->type}), einsum.shape_of(einsum.output), operand->queue);
  return EinsumFormer(einsum, operands).run();
}

}  // namespace cleat::detail::tile
