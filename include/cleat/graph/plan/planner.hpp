// Makes a plan of a graph, in time linear in its size: fuses it, orders the tasks, and builds their kernels.
#pragma once

#include <cleat/codegen/map.hpp>
#include <cleat/codegen/reduce/reduction.hpp>
#include <cleat/codegen/reduce/rows.hpp>
#include <cleat/graph/plan/fuser.hpp>
#include <cleat/graph/plan/plan.hpp>

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

namespace cleat::detail {

/// The launches of a fusion, by the emitter that suits it.
inline Launches launches_for(const Fusion& fusion, bool has_whole_rows, Builder& builder, bool in_place = false) {
  if (fusion.reducers.empty() && !has_whole_rows) return only_launch(map_launch(fusion, builder, in_place));
  const bool is_one_reduction =
      fusion.reducers.size() == 1 && fusion.stores.size() == 1 && fusion.instructions.back().op == Op::reduce;
  const bool prefers_rows = !builder.target().cpu && has_axis(fusion.reduced, fusion.shape.rank() - 1) &&
                            is_one_reduction && fusion.reducers[0]->finds_index();
  if (has_whole_rows && (!is_one_reduction || prefers_rows)) return only_launch(row_launch(fusion, builder));
  return ReductionPasses::plan(fusion, builder);
}

class Planner {
 public:
  Planner(const PlanRequest& request, Builder& builder)
      : request_(request),
        builder_(builder),
        graph_(request, builder.target()),
        tasks_(in_order(Fuser(graph_, builder.target(), request.target).run())),
        slots_(graph_.values.size(), nowhere) {}

  const std::vector<Task>& tasks() const { return tasks_; }

  /// With a builder that defers, the kernels are noted in it and the plan cannot run.
  Plan plan() {
    Plan plan;
    for (const ValueId memory : graph_.memories) slots_[memory] = plan.slots++;
    plan.constants = graph_.constants;
    for (const Node* load : graph_.loads)
      for (const auto& watch : load->watches) plan.watches.emplace_back(load->shape, watch);
    plan.steps.reserve(tasks_.size());
    for (const Task& task : tasks_) plan.steps.push_back(step_of(task, plan.slots));
    for (size_t k = 0; k < graph_.outputs.size(); ++k)
      plan.outputs.push_back({slots_[graph_.outputs[k]], request_.outputs[k]->shape, request_.outputs[k]->type});
    const std::vector<size_t> last_steps = release_temporaries(plan);
    donate(plan, last_steps);
    for (size_t k = 0; k < tasks_.size(); ++k) plan.steps[k].action = action_of(tasks_[k], plan.steps[k]);
    return plan;
  }

 private:
  /// Each task comes as early as the latest node that it stores was formed, and after those that it reads.
  std::vector<Task> in_order(std::vector<Task> tasks) const {
    std::vector<size_t> maker(graph_.values.size(), nowhere), waits(tasks.size());
    std::vector<std::vector<size_t>> readers(tasks.size());
    std::vector<std::uint64_t> serials(tasks.size());
    for (size_t k = 0; k < tasks.size(); ++k)
      for (const ValueId id : tasks[k].results)
        if (id != nowhere) maker[id] = k, serials[k] = std::max(serials[k], graph_.values[id].serial);
    using Entry = std::pair<std::uint64_t, size_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
    for (size_t k = 0; k < tasks.size(); ++k) {
      for (const ValueId id : tasks[k].reads)
        if (maker[id] != nowhere) readers[maker[id]].push_back(k), ++waits[k];
      if (waits[k] == 0) ready.emplace(serials[k], k);
    }
    std::vector<Task> ordered;
    ordered.reserve(tasks.size());
    while (!ready.empty()) {
      const size_t next = ready.top().second;
      ready.pop();
      ordered.push_back(std::move(tasks[next]));
      for (const size_t reader : readers[next])
        if (--waits[reader] == 0) ready.emplace(serials[reader], reader);
    }
    return ordered;
  }

  Step step_of(const Task& task, size_t& slots) {
    Step step;
    if (task.primitive != nullptr && task.primitive->call)
      step.call = task.primitive->call, step.operands = task.operands;
    if (step.call && task.primitive->call_for)
      step.call = std::make_shared<const Call>((*task.primitive->call_for)(task.results.size()));
    for (const ValueId id : task.reads) step.reads.push_back(slots_[id]);
    for (const ValueId id : task.results) {
      const Node* node = id == nowhere ? nullptr : graph_.values[id].node;
      const size_t bytes = node == nullptr ? 0 : saturating_multiply(node->size(), node->type.size);
      if (bytes > builder_.target().largest_allocation && !(request_.target != nullptr && id == graph_.outputs[0]))
        fail<OutOfMemory>({"a result of shape ", to_string(node->shape), " needs ", byte_count(bytes),
                           ", and the device allows ", byte_count(builder_.target().largest_allocation),
                           " in one buffer. Work on smaller pieces."});
      step.results.push_back({node == nullptr ? nowhere : slots_[id] = slots++, bytes});
    }
    return step;
  }

  /// Gives the last step that reads each slot.
  std::vector<size_t> release_temporaries(Plan& plan) const {
    std::vector<size_t> last_steps(plan.slots, 0);
    for (size_t k = 0; k < plan.steps.size(); ++k)
      for (const size_t slot : plan.steps[k].reads) last_steps[slot] = k;
    std::vector<bool> is_output(plan.slots);
    for (const Plan::Output& output : plan.outputs) is_output[output.slot] = true;
    for (size_t slot = graph_.memories.size(); slot < plan.slots; ++slot)
      if (!is_output[slot]) plan.steps[last_steps[slot]].last_uses.push_back(slot);
    return last_steps;
  }

  /// Whether a task reads a value only at the elements to which it stores one of its results.
  static bool may_replace(const Task& task, ValueId value, size_t result) {
    if (task.primitive != nullptr ? !task.primitive->producer || !task.primitive->producer->works_in_place()
                                  : task.fusion.reduced != 0)
      return false;
    for (size_t k = 0; k < task.reads.size(); ++k) {
      if (task.reads[k] != value) continue;
      if (k < task.operands.size()) return false;
      const Operand &load = task.fusion.loads[k - task.operands.size()], &store = task.fusion.stores[result];
      if (!(load.layout == store.layout) || load.type.size != store.type.size) return false;
    }
    return true;
  }

  /// An output takes an input's memory in the step that reads that last, or else in a later one.
  void donate(Plan& plan, const std::vector<size_t>& last_steps) const {
    if (request_.donated.empty()) return;
    std::vector<bool> is_open(plan.slots);
    for (const Plan::Output& output : plan.outputs) is_open[output.slot] = true;
    std::vector<bool> is_given(request_.inputs.size());
    const auto offer = [&](size_t input, size_t number) {
      const Node& node = *request_.inputs[input];
      Step& step = plan.steps[number];
      for (size_t k = 0; k < step.results.size() && !step.call && !is_given[input]; ++k) {
        Step::Result& result = step.results[k];
        if (!is_open[result.slot] || result.bytes == 0 || result.bytes != node.size() * node.type.size) continue;
        if (request_.donates_in_order && result.slot != plan.outputs[input].slot) continue;
        if (number == last_steps[input] && !may_replace(tasks_[number], graph_.memories[input], k)) continue;
        result.donor = input;
        is_open[result.slot] = false;
        is_given[input] = true;
      }
    };
    for (const bool in_place : {true, false}) {
      for (const size_t input : request_.donated) {
        if (!is_identity(request_.placements[input])) continue;
        const size_t end = in_place ? std::min(last_steps[input] + 1, plan.steps.size()) : plan.steps.size();
        for (size_t number = last_steps[input]; number < end && !is_given[input]; ++number) offer(input, number);
      }
    }
  }

  Action action_of(const Task& task, const Step& step) const {
    if (task.fusion.stores.empty()) return {};
    if (task.primitive != nullptr)
      return task.primitive->producer->prepare(*task.primitive, task.operands, task.fusion, builder_);
    const bool in_place = std::any_of(step.results.begin(), step.results.end(),
                                      [](const auto& result) { return result.donor != nowhere; });
    return launches_for(task.fusion, task.has_whole_rows, builder_, in_place);
  }

  const PlanRequest& request_;
  Builder& builder_;
  FlatGraph graph_;
  std::vector<Task> tasks_;
  std::vector<size_t> slots_;  // of each value that is in memory
};

/// `builder` defers, and is for a device. The kernels that are missing are built together.
inline Plan make_plan(const PlanRequest& request, Builder& builder) {
  Planner planner(request, builder);
  Plan plan = planner.plan();
  return builder.build_missing() ? planner.plan() : plan;
}

inline Plan make_plan(const PlanRequest& request, const Queue& queue) {
  Builder builder(queue, true);
  return make_plan(request, builder);
}

/// Where an input lies, as far as a plan depends on it.
inline Layout placement_of(const View& input) {
  Layout layout = canonical(input);
  layout.offset %= shift_step;
  return layout;
}

/// Bytes that tell one set of shapes and types from any other, and with `places` of placements too.
inline std::string signature_of(const std::vector<View>& inputs, bool places) {
  std::string key;
  key.reserve(64 * inputs.size());
  for (const View& input : inputs) {
    key.append({static_cast<char>(input.dtype.kind), static_cast<char>(input.dtype.size),
                static_cast<char>(input.rank()), static_cast<char>(places ? input.offset % shift_step : 0)});
    for (size_t axis = 0; axis < input.rank(); ++axis) {
      append_bytes(key, input.shape[axis]);
      if (places && input.shape[axis] != 1) append_bytes(key, input.strides[axis]);
    }
  }
  return key;
}

}  // namespace cleat::detail
