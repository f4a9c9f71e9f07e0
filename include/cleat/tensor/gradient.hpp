// Gradients by reverse mode. They are tensors like any other: nothing is launched, and they can be differentiated.
#pragma once

#include <cleat/tensor/control.hpp>

#include <functional>

namespace cleat {

/// The gradient of a real tensor of one element by each input, with that input's shape and type.
CLEAT_API Tensors grad(const Tensor& scalar, const Tensors& inputs);

/// The gradients of the sum of `outputs[k] * cotangents[k]`, with the cotangents as constants. Each has its output's
/// shape.
CLEAT_API Tensors vjp(const Tensors& outputs, const Tensors& inputs, const Tensors& cotangents);

/// The same value, as a constant.
CLEAT_API Tensor stop_gradient(const Tensor& x);

/// Gives a gradient for each input, from a cotangent for each output.
using GradientFunction =
    std::function<Tensors(const Tensors& inputs, const Tensors& outputs, const Tensors& cotangents)>;

/// The function `forward`, whose gradient is `backward` whatever it is made of. Tensors that it captures are constants.
CLEAT_API TensorFunction custom_gradient(TensorFunction forward, GradientFunction backward);

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/gradient/checks.hpp>

namespace cleat {
namespace detail {

/// The values, each passing its cotangent to one node that is never computed, and from there to the inputs.
inline std::vector<NodePtr> with_gradient(const std::vector<NodePtr>& inputs, const std::vector<NodePtr>& values,
                                          const std::shared_ptr<const GradientFunction>& backward) {
  const auto rule = [values, backward](const Backward& given) {
    const std::vector<NodePtr>& own = given.node->operands;
    std::vector<NodePtr> cotangents = given.cotangents;
    cotangents.resize(values.size());
    for (size_t k = 0; k < values.size(); ++k)
      if (!cotangents[k]) cotangents[k] = calculus::filled(0, values[k]->type, values[k]->shape, *values[k]);
    std::vector<NodePtr> found = nodes_of(
        (*backward)(as_tensors(own), as_tensors(with_gradient(own, values, backward)), as_tensors(cotangents)));
    if (found.size() != own.size())
      refuse({"custom_gradient: the function has ", own.size(), " inputs, and its gradient gives ", found.size()});
    for (size_t k = 0; k < own.size(); ++k)
      if (found[k]->shape != own[k]->shape)
        refuse({"custom_gradient: input ", k, " has the shape ", to_string(own[k]->shape), ", and its gradient ",
                to_string(found[k]->shape)});
    for (NodePtr& each : found) each = cast_node(each, floating(each->type));
    return found;
  };
  const NodePtr hub = call_node("custom_gradient", bool_type, {}, inputs, {}, rule);
  std::vector<NodePtr> results;
  results.reserve(values.size());
  for (const NodePtr& value : values) {
    const NodePtr source = result_node(hub, results.size(), value->type, value->shape);
    results.push_back(is_floating(value->type) ? differentiated_as(same_value(value), source) : value);
  }
  return results;
}

}  // namespace detail

CLEAT_API Tensors grad(const Tensor& scalar, const Tensors& inputs) {
  const detail::NodePtr node = detail::node_of(scalar);
  const detail::Node& maker = node->op() == detail::Op::view ? *node->operands[0] : *node;
  if (node->size() != 1 || !detail::is_floating(node->type) || node->type.kind == detail::Kind::complex)
    detail::refuse({"grad needs one real floating-point element, and was given ", to_string(node->type), " of shape ",
                    to_string(node->shape), " from ", maker.operation.name, ". Reduce it, or use cleat::vjp."});
  return detail::as_tensors(detail::calculus::gradients(
      {node}, detail::nodes_of(inputs), {detail::calculus::filled(1, node->type, node->shape, *node)}, "grad"));
}

CLEAT_API Tensors vjp(const Tensors& outputs, const Tensors& inputs, const Tensors& cotangents) {
  if (outputs.size() != cotangents.size())
    detail::refuse({"vjp: there are ", outputs.size(), " outputs and ", cotangents.size(), " cotangents"});
  const std::vector<detail::NodePtr> nodes = detail::nodes_of(outputs);
  std::vector<detail::NodePtr> seeds = detail::nodes_of(cotangents);
  for (size_t k = 0; k < nodes.size(); ++k) {
    if (seeds[k]->shape != nodes[k]->shape)
      detail::refuse({"vjp: output ", k, " has the shape ", to_string(nodes[k]->shape), ", and its cotangent ",
                      to_string(seeds[k]->shape)});
    detail::require_same_context(outputs[k].queue().context(), cotangents[k].queue().context(), "vjp");
    if (detail::is_floating(nodes[k]->type)) seeds[k] = detail::values_for(nodes[k], seeds[k], "vjp");
  }
  return detail::as_tensors(detail::calculus::gradients(nodes, detail::nodes_of(inputs), seeds, "vjp"));
}

CLEAT_API Tensor stop_gradient(const Tensor& x) { return detail::as_tensor(detail::constant(detail::node_of(x))); }

CLEAT_API TensorFunction custom_gradient(TensorFunction forward, GradientFunction backward) {
  if (!forward || !backward) detail::refuse({"custom_gradient was given an empty function"});
  return [forward = std::move(forward),
          backward = std::make_shared<const GradientFunction>(std::move(backward))](const Tensors& inputs) {
    const std::vector<detail::NodePtr> nodes = detail::nodes_of(inputs);
    return detail::as_tensors(detail::with_gradient(nodes, detail::nodes_of(forward(inputs)), backward));
  };
}

}  // namespace cleat
#endif
