// The gradients of reductions.
#pragma once

#include <cleat/graph/gradient/derivatives.hpp>
#include <cleat/graph/primitives/calls.hpp>

#include <vector>

namespace cleat::detail::calculus {

/// For each element, the product of the others along the axes. It goes up and down a tree of pairs and divides by
/// nothing, so that it and its own gradients are right where elements are 0.
inline NodePtr product_of_others(const NodePtr& x, AxisSet axes) {
  Shape order, back = x->shape;
  for (const bool is_reduced : {true, false})
    for (size_t axis = 0; axis < x->shape.rank(); ++axis)
      if (has_axis(axes, axis) == is_reduced) back[axis] = to_index(order.rank()), order.push_back(to_index(axis));
  const NodePtr moved = transposed(x, &order, Front::tensor);
  const size_t length = count_along(x->shape, axes), rows = count_along(x->shape, ~axes);

  std::vector<NodePtr> levels;
  NodePtr level =
      pad_node(reshaped(moved, {length, rows}), {{0, ceil_power_of_two(length) - length}, {0, 0}}, scalar_of(1));
  while (level->shape[0] > 1) {
    const NodePtr& pairs = levels.emplace_back(reshaped(level, {2, level->shape[0] / 2, rows}));
    level = (Term(indexed(pairs, {0}, Front::tensor)) * indexed(pairs, {1}, Front::tensor)).node;
  }
  NodePtr others = filled(1, x->type, level->shape, *x);
  for (auto pairs = levels.rbegin(); pairs != levels.rend(); ++pairs)
    others = reshaped((Term(flipped(*pairs, 0)) * others).node, {-1, rows});
  return transposed(reshaped(view_node(others, row_major({length, rows})), moved->shape), &back, Front::tensor);
}

/// The slope of the result `y` by each element of `x`.
inline Term reduction_slope(const Reducer& reducer, AxisSet axes, const NodePtr& x, const Term& y) {
  if (reducer.finish == Finish::divide) return 1 / static_cast<double>(count_along(x->shape, axes));
  if (reducer.finish == Finish::root) return direction(x, y);
  if (reducer.op == Op::add) return 1;
  if (reducer.op == Op::multiply) return product_of_others(x, axes);
  const Term is_extreme = like(y, y == x);  // equal elements share it
  return is_extreme / reduced(reducers::sum, is_extreme.node, y.node->type, axes);
}

inline std::vector<NodePtr> pull_back_reduction(const Backward& backward) {
  const Node& node = *backward.node;
  const NodePtr& x = node.operands[0];
  const Term slope = reduction_slope(*node.reducer, node.axes, x, backward.node), cotangent = backward.cotangents[0];
  const Term product = slope.is(1) ? cotangent : chain(cotangent, conjugate(slope));
  return {broadcast(product.node, x->shape, "a gradient")};
}

}  // namespace cleat::detail::calculus
