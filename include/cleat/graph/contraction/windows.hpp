// Windows that keep each channel apart: pooling and depthwise convolution. They are bound by memory, not by arithmetic,
// so they are loop nests, which keep a window's loads in registers.
#pragma once

#include <cleat/graph/contraction/node.hpp>
#include <cleat/kernels/conv/geometry.hpp>

#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// The places in the array that a role computes. The indices are the image, the group, the filter, and then the output
/// and the tap along each axis. The groups and the filters have an axis each.
inline std::vector<BoundedPoly> window_polys(const ConvGeometry& g, ConvRole array) {
  std::vector<BoundedPoly> polys;
  const auto add = [&](const Affine& position, Int bound) { polys.push_back({{position}, bound}); };
  if (array != ConvRole::weight_gradient) add(Affine::variable(0), g.batch);
  for (size_t k = 0; k < g.rank; ++k) {
    const WindowAxis& axis = g.axes[3 - g.rank + k];
    const Affine output = Affine::variable(3 + 2 * k), tap = Affine::variable(4 + 2 * k);
    if (array == ConvRole::forward) add(output, axis.output);
    if (array == ConvRole::weight_gradient) add(tap, axis.window);
    if (array == ConvRole::input_gradient)
      add(output.scaled(axis.stride).add(tap, axis.dilation).shifted(-axis.before), axis.input);
  }
  add(Affine::variable(1), g.groups);
  if (array != ConvRole::input_gradient) add(Affine::variable(2), g.filters);
  return polys;
}

/// Combines the terms of one or two operands, or with none counts them. Each group has one channel.
inline NodePtr window_node(const ConvGeometry& g, ConvRole role, const Reducer& reducer, std::vector<NodePtr> operands,
                           DType type, const std::optional<Queue>& queue) {
  const Shape shape = conv_shape(g, role);
  for (const NodePtr& operand : operands)
    if (operand->size() == 0) return value_of_nothing(scalar_node({type}), shape, operand);
  if (element_count(shape) == 0) return full_node(scalar_node({type}), shape, queue);
  IndexSystem system{3 + 2 * size_t{g.rank}, window_polys(g, role), {}, {}};
  for (const ConvRole array : operand_roles(role)) {
    const std::vector<BoundedPoly> polys = window_polys(g, array);
    const size_t k = system.accesses.size();
    if (k == operands.size()) {
      system.constraints.insert(system.constraints.end(), polys.begin(), polys.end());
      continue;
    }
    Shape extents;
    for (const BoundedPoly& poly : polys) extents.push_back(poly.bound);
    operands[k] = reshaped(operands[k], extents);
    system.accesses.push_back(polys);
  }
  const TermKind term = operands.size() == 2 ? TermKind::times : TermKind::single;
  return reshaped(contraction_node({&reducer, term, analyse_indices(system).value(), Unreached::neutral},
                                   std::move(operands), type, queue),
                  shape);
}

}  // namespace cleat::detail::tile
