// The nodes of loops and branches. The host enqueues a loop's turns without waiting for any. OpenCL 1.2 has no launch
// on a condition, so both branches run.
#pragma once

#include <cleat/graph/primitives/calls.hpp>
#include <cleat/graph/trace.hpp>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace cleat::detail {

inline void require_alike(const NodePtr& a, const NodePtr& b, const char* what, size_t position) {
  if (a->shape != b->shape || a->type != b->type)
    refuse({what, " differ at position ", position, ": ", describe(a->type), " of shape ", to_string(a->shape), " and ",
            describe(b->type), " of shape ", to_string(b->shape)});
}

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

/// Its operands are the first carry, the sequences, and what the body has captured. Its results are the last carry, and
/// the body's other outputs, stacked.
struct Loop {
  std::shared_ptr<const Trace> body;
  size_t carried, sequences;
  std::int64_t length;
  bool reverse;

  static Shape stacked(std::int64_t count, const Shape& each) { return with_axis_replaced({count, 1}, 1, each); }

  std::vector<View> operator()(const Queue& queue, const std::vector<View>& operands) const {
    std::vector<View> inputs = operands, results;
    for (size_t k = 0; k < body->outputs().size(); ++k) {
      const Node& output = *body->outputs()[k];
      results.push_back(k >= carried  ? allocate_view(queue, output.type, stacked(length, output.shape))
                        : length == 0 ? copy_of(operands[k])
                                      : operands[k]);
    }
    for (std::int64_t turn = 0; turn < length; ++turn) {
      const std::int64_t at = reverse ? length - 1 - turn : turn;
      for (size_t k = carried; k < carried + sequences; ++k) inputs[k] = operands[k].with(indexed(operands[k], {at}));
      const std::vector<View> outputs = body->run(queue, inputs);
      for (size_t k = 0; k < outputs.size(); ++k) {
        if (k < carried) inputs[k] = results[k] = outputs[k];
        if (k >= carried) copy_elements(results[k].with(indexed(results[k], {at})), outputs[k]);
      }
    }
    return results;
  }
};

/// `body` takes the carry and then a slice of each sequence, and gives the next carry and then any other outputs.
inline std::vector<NodePtr> loop_nodes(const Trace::Function& body, const std::vector<NodePtr>& carry,
                                       const std::vector<NodePtr>& sequences, std::optional<std::int64_t> length,
                                       bool reverse) {
  std::vector<NodePtr> operands = carry;
  std::vector<ArraySpec> inputs;
  inputs.reserve(carry.size() + sequences.size());
  for (const NodePtr& part : carry) inputs.push_back(spec_of(part));
  for (const NodePtr& sequence : sequences) {
    if (sequence->shape.empty() || sequence->shape[0] != length.value_or(sequence->shape[0]))
      refuse({"scan_loop: a sequence has the shape ", to_string(sequence->shape), ", and all need a first axis of ",
              length ? cat({*length}) : "one length"});
    length = sequence->shape[0];
    inputs.push_back({with_axis_replaced(sequence->shape, 0, {}), sequence->type});
    operands.push_back(sequence);
  }
  if (operands.empty() || length.value_or(-1) < 0)
    refuse({"scan_loop needs a sequence, or else a carry and a length of 0 or more"});
  const auto trace = std::make_shared<const Trace>(body, inputs, &queue_of(operands[0]));
  for (size_t k = 0; k < carry.size(); ++k)
    require_alike(carry[k], trace->outputs()[k], "scan_loop: the first carry and the next", k);
  operands.insert(operands.end(), trace->captured().begin(), trace->captured().end());

  const NodePtr loop = call_node("scan_loop", bool_type, {}, std::move(operands),
                                 Loop{trace, carry.size(), sequences.size(), *length, reverse});
  std::vector<NodePtr> results;
  for (const NodePtr& output : trace->outputs()) {
    const Shape shape = results.size() < carry.size() ? output->shape : Loop::stacked(*length, output->shape);
    check_countable(shape, "scan_loop");
    results.push_back(result_node(loop, results.size(), output->type, shape));
  }
  return results;
}

}  // namespace cleat::detail
