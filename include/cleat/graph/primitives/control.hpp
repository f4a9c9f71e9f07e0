// The nodes of `cond`. OpenCL 1.2 has no launch on a condition, so both branches run.
#pragma once

#include <cleat/graph/primitives/calls.hpp>
#include <cleat/graph/primitives/loop.hpp>

#include <vector>

namespace cleat::detail {

inline std::vector<NodePtr> branch_nodes(const NodePtr& given, const Trace::Function& if_true,
                                         const Trace::Function& if_false, const std::vector<NodePtr>& operands) {
  if (given->size() != 1)
    refuse({"cond needs one element as its condition, and the shape is ", to_string(given->shape), ". Use where."});
  const NodePtr holds = reshaped(cast_node(given, bool_type), {});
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

}  // namespace cleat::detail
