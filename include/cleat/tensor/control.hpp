// Loops and branches that can be traced.
#pragma once

#include <cleat/tensor/tensor.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

namespace cleat {

using TensorFunction = std::function<Tensors(const Tensors&)>;

/// What `if_true` or `if_false` gives for the operands, by a condition of one element. Both are computed, and must give
/// the same shapes and types.
CLEAT_API Tensors cond(const Tensor& condition, const TensorFunction& if_true, const TensorFunction& if_false,
                       const Tensors& operands = {});

struct LoopOptions {
  std::optional<std::int64_t> length{};  ///< Needed if there is no sequence.
  bool reverse = false;                  ///< From the last slice to the first. The outputs stay in the slices' order.
};

using LoopBody = std::function<std::pair<Tensors, Tensors>(const Tensors& carry, const Tensors& slices)>;

/// Runs `body` for each position along the sequences' first axis. It gives the next carry, and outputs. The result is
/// the last carry, and the outputs stacked along a new first axis. The body is traced once, whatever the length.
CLEAT_API std::pair<Tensors, Tensors> scan_loop(const LoopBody& body, const Tensors& carry, const Tensors& sequences,
                                                const LoopOptions& options = {});

/// Replaces the carry by what `body` gives, for as long as `condition` gives a true element. The host reads that before
/// each turn, and so waits. It has no gradient.
CLEAT_API Tensors while_loop(const std::function<Tensor(const Tensors&)>& condition, const TensorFunction& body,
                             const Tensors& carry);

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/primitives/control.hpp>

namespace cleat {
namespace detail {

/// It must not outlive the function.
inline Trace::Function on_nodes(const TensorFunction& function, const char* operation) {
  if (!function) refuse({operation, " was given an empty function"});
  return [&function](const std::vector<NodePtr>& inputs) { return nodes_of(function(as_tensors(inputs))); };
}

inline std::pair<Tensors, Tensors> cut_at(const Tensors& tensors, size_t count) {
  const auto middle = tensors.begin() + static_cast<std::ptrdiff_t>(count);
  return {Tensors(tensors.begin(), middle), Tensors(middle, tensors.end())};
}

}  // namespace detail

CLEAT_API Tensors cond(const Tensor& condition, const TensorFunction& if_true, const TensorFunction& if_false,
                       const Tensors& operands) {
  return detail::as_tensors(detail::branch_nodes(detail::node_of(condition), detail::on_nodes(if_true, "cond"),
                                                 detail::on_nodes(if_false, "cond"), detail::nodes_of(operands)));
}

CLEAT_API std::pair<Tensors, Tensors> scan_loop(const LoopBody& body, const Tensors& carry, const Tensors& sequences,
                                                const LoopOptions& options) {
  if (!body) detail::refuse({"scan_loop was given an empty function"});
  const TensorFunction turn = [&](const Tensors& inputs) {
    const auto [before, slices] = detail::cut_at(inputs, carry.size());
    auto [next, outputs] = body(before, slices);
    if (next.size() != carry.size())
      detail::refuse({"scan_loop: the carry has ", carry.size(), " tensors, and the body gives ", next.size()});
    next.insert(next.end(), outputs.begin(), outputs.end());
    return next;
  };
  return detail::cut_at(
      detail::as_tensors(detail::loop_nodes(detail::on_nodes(turn, "scan_loop"), detail::nodes_of(carry),
                                            detail::nodes_of(sequences), options.length, options.reverse)),
      carry.size());
}

CLEAT_API Tensors while_loop(const std::function<Tensor(const Tensors&)>& condition, const TensorFunction& body,
                             const Tensors& carry) {
  if (!condition) detail::refuse({"while_loop was given an empty function"});
  const auto test = [&](const std::vector<detail::NodePtr>& nodes) {
    return detail::node_of(condition(detail::as_tensors(nodes)));
  };
  return detail::as_tensors(detail::while_nodes(test, detail::on_nodes(body, "while_loop"), detail::nodes_of(carry)));
}

}  // namespace cleat
#endif
