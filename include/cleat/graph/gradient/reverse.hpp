// Reverse mode: one sweep from the outputs back, in time linear in the graph's size, with no recursion.
#pragma once

#include <cleat/graph/gradient/cotangent.hpp>
#include <cleat/graph/gradient/reductions.hpp>

#include <algorithm>
#include <deque>
#include <functional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace cleat::detail {

/// The node of a routine with several results has a type that means nothing.
inline bool has_cotangent(const Node& node) {
  return is_floating(node.type) || (node.op() == Op::primitive && node.type == bool_type && node.shape.empty());
}

/// The nodes to which a node passes its cotangent.
inline const std::vector<NodePtr>& sources_of(const Node& node) {
  return node.pullback && node.op() != Op::primitive ? node.sources : node.operands;
}

namespace calculus {

class Sweep {
 public:
  /// With `stops_at_inputs`, no input counts as depending on another.
  Sweep(const std::vector<NodePtr>& outputs, const std::vector<NodePtr>& inputs, bool stops_at_inputs = false) {
    std::uint64_t oldest = UINT64_MAX;
    for (const NodePtr& input : inputs) {
      for (const std::uint64_t serial : {input->serial, input->former}) is_input_[serial] = serial != 0;
      oldest = std::min(oldest, input->op() == Op::load ? 0 : input->serial);
    }
    std::vector<const NodePtr*> rest;
    rest.reserve(outputs.size());
    for (const NodePtr& output : outputs) rest.push_back(&output);
    while (!rest.empty()) {
      const NodePtr& node = *rest.back();
      rest.pop_back();
      if (node->serial < oldest || node->on_host || !has_cotangent(*node) || find(node->serial) != nullptr) continue;
      order_.push_back(places_[node->serial] = &entries_.emplace_back(node));
      if (stops_at_inputs && is_input(*node)) continue;
      order_.back()->is_open = true;
      for (const NodePtr& source : sources_of(*node)) rest.push_back(&source);
    }
    std::sort(order_.begin(), order_.end(), [](Entry* a, Entry* b) { return a->node->serial < b->node->serial; });
    for (Entry* entry : order_)
      if (entry->node->op() == Op::load && !entry->node->pullback) arrays_[entry->node->storage.get()].push_back(entry);
    for (const NodePtr& input : inputs)
      for (Entry* entry : entries_of(input)) entry->depends = entry->is_kept = true;
    for (Entry* entry : order_)
      for (const NodePtr& source : sources_of(*entry->node)) entry->depends |= entry->is_open && depends(source);
  }

  /// Whether the input is an array that is not in the graph itself, and so stands for every use of its memory.
  bool goes_by_memory(const Node& input) const {
    return input.op() == Op::load && find(input.serial) == nullptr && find(input.former) == nullptr;
  }
  bool is_input(const Node& node) const {
    const auto found = is_input_.find(node.serial);
    return found != is_input_.end() && found->second;
  }
  /// Whether floating-point values lead from the input to an output.
  bool reaches(const NodePtr& input) const { return !entries_of(input).empty(); }

  /// The arrays from which floating-point values lead to an output, other than the inputs.
  std::vector<const Node*> constants() const {
    std::vector<const Node*> found;
    for (const auto& [memory, entries] : arrays_)
      for (const Entry* entry : entries)
        if (!entry->is_kept) found.push_back(entry->node.get());
    return found;
  }

  /// A cotangent may be null, and has its output's shape.
  void run(const std::vector<NodePtr>& outputs, const std::vector<NodePtr>& cotangents) {
    for (size_t k = 0; k < outputs.size(); ++k)
      if (cotangents[k] && depends(outputs[k])) gated(outputs[k], nullptr).cotangent.add(cotangents[k]);
    for (auto entry = order_.rbegin(); entry != order_.rend(); ++entry)
      if ((*entry)->is_reached) pull_back(**entry);
  }

  /// After `run`. Null for zeros.
  NodePtr cotangent_of(const NodePtr& input) const {
    const std::vector<Entry*> entries = entries_of(input);
    Cotangent sum(input->type, input->shape);
    Reach span = reach_of(input->layout);
    std::vector<const Entry*> others;
    for (const Entry* entry : entries) {
      if (!entry->total) continue;
      if (!goes_by_memory(*input) || entry->node->layout == input->layout) {
        sum.add(entry->total);
      } else {
        const Reach own = reach_of(others.emplace_back(entry)->node->layout);
        span = {std::min(span.lowest, own.lowest), std::max(span.highest, own.highest)};
      }
    }
    const auto in_span = [&](const Layout& each) {
      return Layout{each.shape, each.strides, each.offset - span.lowest};
    };
    Cotangent memory(input->type, {span.highest - span.lowest + 1});
    for (const Entry* entry : others) memory.add(entry->total, in_span(entry->node->layout));
    if (const NodePtr whole = memory.total()) sum.add(view_node(whole, in_span(input->layout)));
    return sum.total();
  }

 private:
  struct Entry {
    explicit Entry(const NodePtr& own) : node(own), cotangent(own->type, own->shape) {}

    NodePtr node;
    Cotangent cotangent;
    NodePtr total;
    std::vector<NodePtr> results;  // the cotangents of a routine with several
    NodePtr gate;                  // if not null, one bool, without which the cotangent is 0
    bool is_open = false, depends = false, is_kept = false, is_reached = false;
  };

  Entry* find(std::uint64_t serial) const {
    const auto found = places_.find(serial);
    return found == places_.end() ? nullptr : found->second;
  }
  bool depends(const NodePtr& node) const { return find(node->serial) != nullptr && find(node->serial)->depends; }

  std::vector<Entry*> entries_of(const NodePtr& input) const {
    std::vector<Entry*> entries;
    for (const std::uint64_t serial : {input->serial, input->former})
      if (Entry* entry = find(serial)) entries.push_back(entry);
    const auto arrays = goes_by_memory(*input) ? arrays_.find(input->storage.get()) : arrays_.end();
    for (size_t k = 0; arrays != arrays_.end() && k < arrays->second.size(); ++k) {
      const Node& load = *arrays->second[k]->node;
      if (load.type == input->type && may_overlap(load.layout, input->layout)) entries.push_back(arrays->second[k]);
    }
    return entries;
  }

  /// The entry of a node that is about to get a term.
  Entry& gated(const NodePtr& node, const NodePtr& gate) const {
    Entry& entry = *find(node->serial);
    if (!entry.is_reached || !gate) {
      entry.gate = gate;
    } else if (entry.gate && entry.gate != gate) {
      entry.gate = call(Op::bit_or, entry.gate, gate).node;
    }
    entry.is_reached = true;
    return entry;
  }

  static NodePtr gate_for(const Entry& entry, size_t operand) {
    const Node& node = *entry.node;
    if (node.op() != Op::where || node.operands[0]->size() != 1 || node.operands[0]->on_host) return entry.gate;
    const NodePtr holds = reshaped(node.operands[0], {});
    const Term own = operand == 1 ? holds : call(Op::logical_not, holds);
    return (entry.gate ? call(Op::bit_and, entry.gate, own) : own).node;
  }

  void pull_back(Entry& entry) const {
    const Node& node = *entry.node;
    const NodePtr total = entry.cotangent.total();
    if (entry.is_kept) entry.total = total;
    const std::vector<NodePtr>& sources = sources_of(node);
    std::vector<bool> is_wanted;
    is_wanted.reserve(sources.size());
    for (const NodePtr& source : sources) is_wanted.push_back(entry.is_open && depends(source));
    if ((!total && entry.results.empty()) || std::count(is_wanted.begin(), is_wanted.end(), true) == 0) return;
    if (node.op() == Op::view) return gated(sources[0], entry.gate).cotangent.add(total, node.layout);
    if (node.op() == Op::result) {
      std::vector<NodePtr>& results = gated(sources[0], entry.gate).results;
      results.resize(std::max(results.size(), node.result + 1));
      results[node.result] = total;
      return;
    }
    if (total) entry.results = {total};
    const std::vector<NodePtr> found = rule_for(node)({entry.node, entry.results, is_wanted});
    for (size_t k = 0; k < found.size(); ++k) {
      if (!is_wanted[k] || !found[k]) continue;
      // A product of zeros with the NaNs of a branch that was not taken is NaN.
      const NodePtr term = entry.gate && node.pullback ? choose(entry.gate, found[k], 0).node : found[k];
      gated(sources[k], gate_for(entry, k)).cotangent.add(term);
    }
  }

  static Pullback rule_for(const Node& node) {
    if (node.pullback) return [&node](const Backward& backward) { return (*node.pullback)(backward); };
    if (node.op() == Op::reduce) return pull_back_reduction;
    const Derivative* const row = derivative_of(node.op());
    if (row == nullptr)
      refuse({node.operation.name, " has no gradient. Give it one with cleat::custom_gradient, or pass its result ",
              "through cleat::stop_gradient."});
    return [row](const Backward& backward) { return pull_back_elements(*row, backward); };
  }

  std::deque<Entry> entries_;
  std::vector<Entry*> order_;
  std::unordered_map<std::uint64_t, Entry*> places_;  // by serial
  std::unordered_map<std::uint64_t, bool> is_input_;  //
  std::unordered_map<cl_mem, std::vector<Entry*>> arrays_;
};

}  // namespace calculus

/// The cotangent of each input, or null for zeros. No input counts as depending on another.
inline std::vector<NodePtr> cotangents_of(const std::vector<NodePtr>& outputs, const std::vector<NodePtr>& cotangents,
                                          const std::vector<NodePtr>& inputs) {
  calculus::Sweep sweep(outputs, inputs, true);
  sweep.run(outputs, cotangents);
  std::vector<NodePtr> found;
  found.reserve(inputs.size());
  for (const NodePtr& input : inputs)
    found.push_back(sweep.goes_by_memory(*input) ? nullptr : sweep.cotangent_of(input));
  return found;
}

/// The gradient of a primitive by that of `compose(operands)`, which gives the same results from other nodes.
template <class Compose>
std::vector<NodePtr> pull_back_through(const Backward& backward, const Compose& compose) {
  std::vector<NodePtr> operands = backward.node->operands, wanted;
  // An operand may be there twice.
  for (size_t k = 0; k < operands.size(); ++k)
    if (backward.is_wanted[k]) wanted.push_back(operands[k] = same_value(operands[k]));
  const std::vector<NodePtr> results = compose(operands);
  std::vector<NodePtr> cotangents = backward.cotangents;
  cotangents.resize(results.size());
  wanted = cotangents_of(results, cotangents, wanted);
  for (size_t k = 0, next = 0; k < operands.size(); ++k) operands[k] = backward.is_wanted[k] ? wanted[next++] : nullptr;
  return operands;
}

}  // namespace cleat::detail
