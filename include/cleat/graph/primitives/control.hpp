// The nodes of `cond` and `while_loop`. OpenCL 1.2 has no launch on a condition, so both branches run, and the host
// decides on each turn.
#pragma once

#include <cleat/graph/primitives/calls.hpp>
#include <cleat/graph/primitives/loop.hpp>

#include <vector>

namespace cleat::detail {

inline NodePtr truth_of(const NodePtr& given, const char* operation) {
  if (given->size() != 1)
    refuse({operation, " needs one element as its condition, and the shape is ", to_string(given->shape),
            ". Use where, any or all."});
  return reshaped(cast_node(given, bool_type), {});
}

inline std::vector<NodePtr> branch_nodes(const NodePtr& given, const Trace::Function& if_true,
                                         const Trace::Function& if_false, const std::vector<NodePtr>& operands) {
  const NodePtr holds = truth_of(given, "cond");
  const auto form = [&](const Trace::Function& branch, NodePtr is_taken) {
    struct Restore {
      const NodePtr* outer;
      ~Restore() { branch_condition = outer; }
    } const restore{branch_condition};
    if (restore.outer != nullptr) is_taken = operation_node({Op::bit_and, "cond"}, *restore.outer, is_taken);
    branch_condition = &is_taken;
    return branch(operands);
  };
  std::vector<NodePtr> results = form(if_true, holds);
  const std::vector<NodePtr> others = form(if_false, operation_node({Op::logical_not, "cond"}, holds));
  if (results.size() != others.size())
    refuse({"cond: one branch gives ", results.size(), " tensors, and the other ", others.size()});
  for (size_t k = 0; k < results.size(); ++k) {
    require_alike(results[k], others[k], "cond: the branches' results", k);
    results[k] = choice_node(results[k]->type, holds, results[k], others[k]);
  }
  return results;
}

inline std::vector<NodePtr> while_nodes(const std::function<NodePtr(const std::vector<NodePtr>&)>& condition,
                                        const Trace::Function& body, const std::vector<NodePtr>& carry) {
  if (carry.empty()) refuse({"while_loop needs a carry"});
  const auto turn = [&](const std::vector<NodePtr>& before) {
    std::vector<NodePtr> next = body(before);
    if (next.size() != carry.size())
      refuse({"while_loop: the carry has ", carry.size(), " tensors, and the body gives ", next.size()});
    for (size_t k = 0; k < carry.size(); ++k) require_alike(carry[k], next[k], "while_loop: the carry and the next", k);
    next.push_back(truth_of(condition(next), "while_loop"));
    return next;
  };
  std::vector<ArraySpec> specs;
  specs.reserve(carry.size());
  for (const NodePtr& part : carry) specs.push_back(spec_of(part));
  const auto trace = std::make_shared<const Trace>(turn, specs, &queue_of(carry[0]), Trace::Captures::all);

  std::vector<NodePtr> operands = carry;
  operands.insert(operands.end(), trace->captured().begin(), trace->captured().end());
  const NodePtr starts = truth_of(condition(carry), "while_loop");
  // In a branch that is not taken, it might never end.
  operands.push_back(branch_condition != nullptr ? operation_node({Op::bit_and, "cond"}, *branch_condition, starts)
                                                 : starts);
  const auto run = [trace, count = carry.size()](const Queue& queue, std::vector<View> inputs) {
    std::vector<View> state;
    state.reserve(count + 1);
    for (size_t k = 0; k < count; ++k) state.push_back(copy_of(inputs[k]));
    state.push_back(inputs.back());
    inputs.pop_back();
    for (std::uint8_t goes_on = 0; read_view(state.back(), &goes_on), state.pop_back(), goes_on != 0;) {
      std::copy(state.begin(), state.end(), inputs.begin());
      state = trace->run(queue, inputs);
    }
    return state;
  };
  const NodePtr loop = call_node("while_loop", bool_type, {}, std::move(operands), run);
  std::vector<NodePtr> results;
  results.reserve(carry.size());
  for (const NodePtr& part : carry) results.push_back(result_node(loop, results.size(), part->type, part->shape));
  return results;
}

}  // namespace cleat::detail
