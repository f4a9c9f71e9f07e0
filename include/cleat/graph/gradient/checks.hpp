// The gradients that users ask for. Where the answer would be zeros, or lack a part, for a reason that they did not
// intend, it is refused.
#pragma once

#include <cleat/graph/gradient/reverse.hpp>
#include <cleat/graph/lineage.hpp>
#include <cleat/kernels/random/state.hpp>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace cleat::detail::calculus {

/// The positions of the inputs, by the serials of their nodes or by their memory.
class InputFinder {
 public:
  InputFinder(const Sweep& sweep, const std::vector<NodePtr>& inputs) {
    for (size_t k = 0; k < inputs.size(); ++k) {
      positions_.emplace(inputs[k]->serial, k);
      if (inputs[k]->former != 0) positions_.emplace(inputs[k]->former, k);
      if (sweep.goes_by_memory(*inputs[k])) positions_.emplace(memory_serial(*inputs[k]), k);
    }
  }

  /// `nowhere` for what is no input.
  size_t operator()(std::uint64_t serial) const {
    const auto found = positions_.find(serial);
    return found != positions_.end() ? found->second : nowhere;
  }
  size_t operator()(const Node& node) const {
    return std::min((*this)(node.serial), node.op() == Op::load ? (*this)(memory_serial(node)) : nowhere);
  }

 private:
  std::unordered_map<std::uint64_t, size_t> positions_;
};

inline void check_uncut(const Sweep& sweep, const InputFinder& position_of, const char* operation) {
  std::unordered_set<const Lineage*> seen{nullptr};
  for (const Node* load : sweep.constants()) {
    if (!seen.insert(load->lineage.get()).second) continue;
    for (const std::uint64_t serial : *load->lineage)
      if (const size_t input = position_of(serial); input != nowhere)
        refuse({operation, ": a tensor of shape ", to_string(load->shape), " was computed from input ", input,
                " and has let go of its graph. Form the gradient before asking for any value, and inside ",
                "cleat::compile if it goes through a compiled function. To treat that tensor as a constant, use ",
                "cleat::stop_gradient."});
  }
}

/// An input that no floating-point value leads from has a gradient of zeros, if it is unused, stopped or compared.
inline void check_unreached(const std::vector<NodePtr>& outputs, const std::vector<NodePtr>& inputs,
                            const InputFinder& position_of, const char* operation) {
  std::vector<bool> is_used(inputs.size());
  std::vector<NodePtr> barriers;
  for_each_node(outputs, [&](const NodePtr& node) {
    if (const size_t input = position_of(*node); input != nowhere) is_used[input] = true;
    const bool is_barrier = node->type.is_integer() && !node->operands.empty() && is_floating(node->operands[0]->type);
    if (is_barrier) barriers.push_back(node);
    return !is_barrier;
  });
  for (const NodePtr& barrier : barriers) {
    for_each_node({barrier}, [&](const NodePtr& node) {
      if (const size_t input = position_of(*node); input != nowhere && !is_used[input])
        refuse({operation, ": input ", input, " is used only through ", barrier->operation.name,
                ", which gives integers and has no gradient"});
      return true;
    });
  }
  const bool is_any_used = is_tracing() || std::count(is_used.begin(), is_used.end(), true) > 0;
  for (size_t k = 0; k < inputs.size(); ++k) {
    const Node& input = *inputs[k];
    if (!is_used[position_of(input)] && !(is_any_used && (input.op() == Op::load || input.op() == Op::input)))
      refuse({operation, ": nothing that is differentiated was formed from input ", k, ", of shape ",
              to_string(input.shape), ". Give the very tensor that was used. Reductions and products of arrays are ",
              "computed at once: make an operand a cleat::Tensor first."});
  }
}

inline std::vector<NodePtr> gradients(const std::vector<NodePtr>& outputs, const std::vector<NodePtr>& inputs,
                                      const std::vector<NodePtr>& cotangents, const char* operation) {
  for (size_t k = 0; k < inputs.size(); ++k) {
    if (!is_floating(inputs[k]->type))
      refuse({operation, ": input ", k, " is of ", describe(inputs[k]->type),
              ", and only floating-point and complex tensors have gradients"});
    for (size_t j = 0; j < std::min<size_t>(outputs.size(), 1); ++j)
      require_same_context(queue_of(outputs[j]).context(), queue_of(inputs[k]).context(), operation);
  }
  Sweep sweep(outputs, inputs);
  const InputFinder position_of(sweep, inputs);
  check_uncut(sweep, position_of, operation);
  // A gradient need not depend on its input.
  if (std::none_of(outputs.begin(), outputs.end(), [](const NodePtr& output) { return output->has_gradient; }) &&
      !std::all_of(inputs.begin(), inputs.end(), [&](const NodePtr& input) { return sweep.reaches(input); }))
    check_unreached(outputs, inputs, position_of, operation);
  sweep.run(outputs, cotangents);

  std::vector<NodePtr> found;
  found.reserve(inputs.size());
  for (const NodePtr& input : inputs) {
    const NodePtr total = sweep.cotangent_of(input);
    const std::shared_ptr<Node> marked = same_value(total ? total : filled(0, input->type, input->shape, *input));
    marked->has_gradient = true;
    found.push_back(marked);
  }
  return found;
}

}  // namespace cleat::detail::calculus
