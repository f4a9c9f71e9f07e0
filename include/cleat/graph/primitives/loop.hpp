// The node of `scan_loop`. The host enqueues its turns without waiting for any.
#pragma once

#include <cleat/graph/gradient/reverse.hpp>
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

  /// The results, given the first carry and the sequences.
  std::vector<NodePtr> nodes(std::vector<NodePtr> operands) const {
    operands.insert(operands.end(), body->captured().begin(), body->captured().end());
    const NodePtr loop = call_node("scan_loop", bool_type, {}, std::move(operands), *this,
                                   [own = *this](const Backward& backward) { return own.pull_back(backward); });
    std::vector<NodePtr> results;
    for (const NodePtr& output : body->outputs()) {
      const Shape shape = results.size() < carried ? output->shape : stacked(length, output->shape);
      check_countable(shape, "scan_loop");
      results.push_back(result_node(loop, results.size(), output->type, shape));
    }
    return results;
  }

 private:
  static std::vector<NodePtr> first(const std::vector<NodePtr>& nodes, size_t count) {
    return {nodes.begin(), nodes.begin() + static_cast<std::ptrdiff_t>(count)};
  }
  static void extend(std::vector<NodePtr>& nodes, const std::vector<NodePtr>& more) {
    nodes.insert(nodes.end(), more.begin(), more.end());
  }

  /// The loop's sequences, after the carry that each turn starts from. That takes another run of it.
  std::vector<NodePtr> inputs_of_turns(const std::vector<NodePtr>& operands) const {
    std::vector<NodePtr> inputs = first(operands, carried + sequences), outputs = first(body->outputs(), carried);
    extend(outputs, first(body->inputs(), carried));
    Loop saving = *this;
    saving.body = body->variant(first(body->inputs(), inputs.size()), outputs);
    const std::vector<NodePtr> results = saving.nodes(inputs);
    std::copy(results.begin() + static_cast<std::ptrdiff_t>(carried), results.end(), inputs.begin());
    return inputs;
  }

  /// A loop the other way. It carries the carry's cotangents and the sums of those of what the body has captured.
  std::vector<NodePtr> pull_back(const Backward& backward) const {
    const std::vector<NodePtr>&operands = backward.node->operands, &outputs = body->outputs();
    std::vector<NodePtr> given = backward.cotangents, seeds(outputs.size());
    given.resize(outputs.size());
    const auto stand_in = [&](DType type, const Shape& shape) {
      return input_node(type, shape, &queue_of(backward.node), body->serial());
    };
    const auto zeros = [&](const NodePtr& x) { return calculus::filled(0, x->type, x->shape, *backward.node); };

    std::vector<NodePtr> slices = first(body->inputs(), carried + sequences), stacks = inputs_of_turns(operands);
    for (size_t k = 0; k < outputs.size(); ++k) {
      if (k < carried ? is_floating(outputs[k]->type) : given[k] != nullptr)
        seeds[k] = stand_in(outputs[k]->type, outputs[k]->shape);
      if (k >= carried && given[k]) slices.push_back(seeds[k]), stacks.push_back(given[k]);
    }
    const std::vector<NodePtr> found = cotangents_of(outputs, seeds, body->inputs());

    std::vector<NodePtr> carry, start, next;
    std::vector<size_t> places;  // among the operands, of each of the new loop's results
    for (size_t k = 0; k < operands.size(); ++k) {
      const bool is_captured = k >= carried + sequences;
      if (k < carried ? !seeds[k] : !is_captured || !found[k] || !backward.is_wanted[k]) continue;
      const NodePtr& own =
          carry.emplace_back(is_captured ? stand_in(computed_type(found[k]->type), found[k]->shape) : seeds[k]);
      start.push_back(!is_captured && given[k] ? given[k] : zeros(own));
      next.push_back(is_captured ? (calculus::Term(own) + found[k]).node : found[k] ? found[k] : zeros(own));
      places.push_back(k);
    }
    for (size_t k = carried; k < carried + sequences; ++k)
      if (found[k] && backward.is_wanted[k]) next.push_back(found[k]), places.push_back(k);

    Loop back{nullptr, carry.size(), slices.size(), length, !reverse};
    extend(carry, slices);
    extend(start, stacks);
    back.body = body->variant(carry, next);
    const std::vector<NodePtr> results = back.nodes(start);
    std::vector<NodePtr> cotangents(operands.size());
    for (size_t k = 0; k < places.size(); ++k) cotangents[places[k]] = results[k];
    return cotangents;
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
  const auto trace = std::make_shared<const Trace>(body, inputs, &queue_of(operands[0]), Trace::Captures::all);
  for (size_t k = 0; k < carry.size(); ++k)
    require_alike(carry[k], trace->outputs()[k], "scan_loop: the first carry and the next", k);
  return Loop{trace, carry.size(), sequences.size(), *length, reverse}.nodes(std::move(operands));
}

}  // namespace cleat::detail
