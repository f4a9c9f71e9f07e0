// Decides which values share a kernel. It goes from the outputs back, so that when it comes to a value it knows every
// use of it. A value is stored by a group that is deeper than all that load it, so no cycle can form.
#pragma once

#include <cleat/graph/plan/groups.hpp>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <vector>

namespace cleat::detail {

/// One kernel or one call, with the values whose memory it is bound to.
struct Task {
  const Node* primitive = nullptr;  // a producer or a call
  std::vector<Operand> operands{};  // of that
  Fusion fusion{};
  bool has_whole_rows = false;     // a work-group can take a row
  std::vector<ValueId> results{};  // `nowhere` for a call's result that no one needs
  std::vector<ValueId> reads{};    // the operands, and then the fusion's loads
};

class Fuser {
 public:
  Fuser(const FlatGraph& graph, const Target& target, const Layout* output_layout)
      : graph_(graph),
        target_(target),
        output_layout_(output_layout),
        groups_(graph, target),
        facts_(graph.values.size()) {}

  /// In no particular order.
  std::vector<Task> run() {
    const std::vector<ValueId> order = graph_.order();
    for (auto id = order.rbegin(); id != order.rend(); ++id) note_readers(*id);
    for (const ValueId id : order) find_facts(id);
    for (const ValueId id : graph_.outputs) need(id, 0);
    for (auto id = order.rbegin(); id != order.rend(); ++id) place(*id);
    for (size_t number = 0; number < groups_.groups.size(); ++number)
      if (!groups_.groups[number].stores.empty()) tasks_.push_back(task_of(groups_.groups[number]));
    return std::move(tasks_);
  }

 private:
  struct Facts {
    bool follows_rows = false, follows_producer = false;  // it is such a result, finished element by element
    bool is_needed = false;                               // in memory
    bool feeds_routine = false;                           // a primitive or a reduction reads it, or a view of it
    size_t least_depth = 0;
    std::vector<ValueId> results;  // of a call with several
  };

  void note_readers(ValueId id) {
    const Value& value = graph_.values[id];
    if (value.op == Op::reduce || value.op == Op::primitive || (value.op == Op::view && facts_[id].feeds_routine))
      for (const ValueId operand : value.operands) facts_[operand].feeds_routine = true;
  }

  void find_facts(ValueId id) {
    const Value& value = graph_.values[id];
    const Node& node = *value.node;
    Facts& facts = facts_[id];
    if (value.op == Op::reduce) {
      const Shape& full = node.operands[0]->shape;
      facts.follows_rows = count_along(full, node.axes) > 1 && node.size() != 0 && suits_rows(full, node.axes, target_);
    }
    facts.follows_producer = value.op == Op::primitive && node.producer;
    if (!is_elementwise(value.op) && value.op != Op::view) return;
    for (const ValueId operand : value.operands) {
      if (graph_.values[operand].node->size() != node.size()) continue;
      facts.follows_rows |= facts_[operand].follows_rows;
      facts.follows_producer |= facts_[operand].follows_producer && !facts_[operand].feeds_routine;
    }
  }

  void need(ValueId id, size_t depth) {
    facts_[id].is_needed = true;
    facts_[id].least_depth = std::max(facts_[id].least_depth, depth);
  }

  /// The uses that would load the value.
  std::vector<size_t> open_uses(ValueId id) const {
    std::vector<size_t> open;
    for (const size_t use : groups_.uses_of[id])
      if (groups_.uses[use].same_as == nowhere && !groups_.uses[use].is_inlined) open.push_back(use);
    return open;
  }

  /// Joins groups that read the same elements. Many are joined in equal shares, so that equal work shares a kernel.
  void merge_readers(ValueId id) {
    constexpr size_t most_stores = 16;
    std::map<size_t, std::vector<size_t>> by_depth;
    for (const size_t use : open_uses(id))
      if (repeating_axes(groups_.uses[use].layout) == 0) by_depth[groups_.group_of(use).depth].push_back(use);
    for (const auto& [depth, uses] : by_depth) {
      size_t share = std::clamp<size_t>(most_stores / groups_.group_of(uses[0]).stores.size(), 1, uses.size());
      while (uses.size() % share != 0) --share;
      for (size_t k = 0; k < uses.size(); ++k)
        for (size_t earlier = k - k % share; earlier < k && groups_.uses[uses[k]].same_as == nowhere; ++earlier)
          if (groups_.uses[uses[earlier]].same_as == nowhere) groups_.merge(uses[earlier], uses[k]);
    }
  }

  /// Whether it is better to compute an operation for each of its uses than to store it.
  bool is_cheap_to_repeat(ValueId id, const std::vector<size_t>& uses) const {
    const Node& node = *graph_.values[id].node;
    const Facts& facts = facts_[id];
    if (node.on_host) return true;
    if (facts.is_needed || facts.follows_producer) return false;
    const bool is_light = node.weight.work < 16;
    bool in_one_group = true;
    size_t elements = 0;
    for (const size_t use : uses) {
      in_one_group &= groups_.uses[use].group == groups_.uses[uses[0]].group;
      elements = saturating_add(elements, groups_.uses[use].layout.size());
    }
    if ((in_one_group && uses.size() <= (is_light ? 4U : 2U)) || (elements <= node.size() && uses.size() <= 16))
      return true;
    return !facts.follows_rows && is_light && node.weight.nodes <= 8 &&
           node.weight.reads <= 1.25 * static_cast<double>(node.size());
  }

  bool try_inline(size_t use, bool is_root = false) {
    const ValueId id = groups_.uses[use].value;
    const Value& value = graph_.values[id];
    if (value.op == Op::reduce) return groups_.inline_reduction(use, is_root);
    if (value.op == Op::primitive)
      return groups_.inline_producer(use, is_root) && need_operands(id, groups_.group_of(use).depth);
    const Group& group = groups_.group_of(use);
    const size_t count = count_along(
        group.shape, ~(group.kind == Group::Kind::open ? group.reduced & repeating_axes(groups_.uses[use].layout) : 0));
    const bool is_row_value = facts_[id].follows_rows && group.kind == Group::Kind::open && group.reduced == 0;
    if (value.op != Op::view && !is_row_value && is_wasted_on(*value.node, count, target_.launch_work)) return false;
    return groups_.inline_elements(use);
  }

  bool need_operands(ValueId id, size_t depth) {
    for (const ValueId operand : graph_.values[id].operands) need(graph_.read(operand).stored, depth + 1);
    return true;
  }

  void place(ValueId id) {
    const Value& value = graph_.values[id];
    Facts& facts = facts_[id];
    if (value.op == Op::scalar) return;
    if (groups_.uses_of[id].size() > 1) merge_readers(id);
    if (value.op == Op::input) return;
    std::vector<size_t> uses = open_uses(id);
    if (value.op == Op::view || (is_elementwise(value.op) && uses.size() > 1 && is_cheap_to_repeat(id, uses))) {
      for (const size_t use : uses) try_inline(use);
      uses = open_uses(id);
    }
    if (uses.empty() && !facts.is_needed) return;

    size_t depth = facts.least_depth, first = nowhere;  // the one use that runs before all the others
    for (const size_t use : uses) {
      const size_t own = groups_.group_of(use).depth;
      if (own + 1 >= depth) first = own >= depth ? use : nowhere;
      depth = std::max(depth, own + 1);
    }
    if (value.op == Op::result || (value.op == Op::primitive && value.node->call)) return add_call(id, depth);
    if (value.node->size() == 0) return tasks_.push_back({nullptr, {}, {}, false, {id}});
    if (first != nowhere && value.op != Op::view && join(first, uses.size() > 1 || facts.is_needed)) return;
    const bool is_target = output_layout_ != nullptr && id == graph_.outputs[0];
    try_inline(groups_.start(id, depth, is_target ? *output_layout_ : row_major(value.node->shape)), true);
  }

  /// Computes a value in the group of one use, which may have to store it for the others.
  bool join(size_t use, bool stores) {
    const ValueId id = groups_.uses[use].value;
    if (!stores) return try_inline(use);
    if (graph_.values[id].op == Op::primitive || !groups_.can_store(use, facts_[id].follows_rows)) return false;
    std::vector<Group::Store>& list = groups_.group_of(use).stores;
    list.push_back({use, groups_.uses[use].layout});  // first, so that it follows any change of the group's shape
    if (try_inline(use)) return true;
    list.pop_back();
    return false;
  }

  void add_call(ValueId id, size_t depth) {
    const Value& value = graph_.values[id];
    if (value.op == Op::result) {
      std::vector<ValueId>& results = facts_[value.operands[0]].results;
      results.resize(std::max(results.size(), value.node->result + 1), nowhere);
      results[value.node->result] = id;
      return need(value.operands[0], depth);
    }
    need_operands(id, depth);
    Task& task = tasks_.emplace_back(primitive_task(id));
    task.results = facts_[id].results.empty() ? std::vector<ValueId>{id} : facts_[id].results;
  }

  Task primitive_task(ValueId id) const {
    Task task{graph_.values[id].node};
    for (size_t k = 0; k < task.primitive->operands.size(); ++k) {
      const FlatGraph::Read read = graph_.read(graph_.values[id].operands[k]);
      task.operands.push_back({read.layout, task.primitive->operands[k]->type});
      task.reads.push_back(read.stored);
    }
    return task;
  }

  Task task_of(const Group& group) const {
    Task task = group.producer == nowhere ? Task{} : primitive_task(groups_.uses[group.producer].value);
    task.fusion.shape = group.shape;
    task.fusion.reduced = group.reduced;
    task.has_whole_rows = group.kind == Group::Kind::open && group.reduced != 0;
    std::unordered_map<size_t, std::uint16_t> written;
    for (const Group::Store& store : group.stores) {
      const ValueId id = groups_.uses[store.use].value;
      task.fusion.add_store(store.layout, write(store.use, graph_.values[id].node->type, task, written));
      task.results.push_back(id);
    }
    return task;
  }

  /// Adds a use's instructions. Its recursion is as deep as a group is large.
  std::uint16_t write(size_t number, DType type, Task& task, std::unordered_map<size_t, std::uint16_t>& written) const {
    while (groups_.uses[number].same_as != nowhere ||
           (groups_.uses[number].is_inlined && graph_.values[groups_.uses[number].value].op == Op::view))
      number =
          groups_.uses[number].same_as != nowhere ? groups_.uses[number].same_as : groups_.uses[number].operands[0];
    if (const auto found = written.find(number); found != written.end()) return found->second;
    const Use& use = groups_.uses[number];
    const Value& value = graph_.values[use.value];
    Fusion& fusion = task.fusion;
    if (value.op == Op::scalar) return written[number] = fusion.add_scalar(value.node->scalar);
    if (!use.is_inlined) {
      task.reads.push_back(use.value);
      return written[number] = fusion.add_load({use.layout, type});
    }
    Instruction instruction{value.op == Op::primitive ? Op::input : value.op, type};
    for (size_t k = 0; k < 3 && use.operands[k] != nowhere; ++k)
      instruction.operands[k] = write(use.operands[k], value.node->operands[k]->type, task, written);
    return written[number] = value.op == Op::reduce
                                 ? fusion.add_reduction(*value.node->reducer, type, instruction.operands[0])
                                 : fusion.add(instruction);
  }

  const FlatGraph& graph_;
  const Target& target_;
  const Layout* output_layout_;
  Groups groups_;
  std::vector<Facts> facts_;
  std::vector<Task> tasks_;
};

}  // namespace cleat::detail
