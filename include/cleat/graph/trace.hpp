// A function of nodes that has been called once on stand-ins for its inputs, with its plans.
#pragma once

#include <cleat/base/lru_cache.hpp>
#include <cleat/graph/plan/planner.hpp>
#include <cleat/kernels/index/axes.hpp>
#include <cleat/kernels/random/state.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace cleat::detail {

/// How many shapes, or placements of one, a function keeps its plans for.
inline constexpr size_t plans_kept = 64;

/// Runs the plan that a cache has under `key` for the inputs. The first time, `form()` gives its request.
template <class Form>
std::vector<View> run_cached(LruCache& plans, std::string key, const Queue& queue, const std::vector<View>& inputs,
                             const Form& form, const std::vector<View>& homes = {}) {
  append_bytes(key, state(queue).device_index);
  const auto make = [&] {
    PlanRequest request = form();
    for (const View& input : inputs) request.placements.push_back(placement_of(input));
    return std::make_shared<Plan>(make_plan(request, queue));
  };
  return plans.get<Plan>(key += signature_of(inputs, true), make)->run(queue, inputs, nullptr, nullptr, homes);
}

/// The results of `form(x)`, by a plan that the device keeps under `key`, which holds all else that they depend on. It
/// is for long formulas, which would take longer to form and plan than to run. They have no gradient.
template <class Form>
std::vector<NodePtr> planned_once(const char* name, const std::string& key, const NodePtr& x,
                                  const std::vector<ArraySpec>& specs, const Form& form) {
  const Call run = [=](const Queue& queue, const std::vector<View>& views) {
    auto& plans = device_slots(queue).get<LruCache>(name, [] { return std::make_shared<LruCache>(plans_kept); });
    return run_cached(plans, key, queue, views, [&] {
      const NodePtr input = input_node(views[0].dtype, views[0].shape, &queue, Node::next_serial());
      return PlanRequest{form(input), {input}};
    });
  };
  const NodePtr call = call_node(name, bool_type, {}, {constant(x)}, run);
  std::vector<NodePtr> results;
  results.reserve(specs.size());
  for (const ArraySpec& spec : specs) results.push_back(result_node(call, results.size(), spec.dtype, spec.shape));
  return results;
}

class Trace {
 public:
  using Function = std::function<std::vector<NodePtr>(const std::vector<NodePtr>&)>;

  /// Which of the values from around the function become inputs. All must, where a gradient may have to reach them.
  enum class Captures { costly, all };

  /// `queue` may be null if there are no inputs.
  Trace(const Function& function, const std::vector<ArraySpec>& inputs, const Queue* queue, Captures captures,
        std::vector<size_t> donated = {})
      : serial_(Node::next_serial()) {
    for (const ArraySpec& input : inputs)
      request_.inputs.push_back(input_node(input.dtype, input.shape, queue, serial_));
    request_.donated = std::move(donated);
    {
      const Tracing tracing;
      request_.outputs = function(request_.inputs);
    }
    capture(captures);
  }

  Trace(PlanRequest request, std::uint64_t serial, Captures captures = Captures::all)
      : serial_(serial), request_(std::move(request)) {
    capture(captures);
  }

  /// Another function, whose inputs are this one's or others with its serial.
  std::shared_ptr<const Trace> variant(std::vector<NodePtr> inputs, std::vector<NodePtr> outputs) const {
    return std::make_shared<const Trace>(PlanRequest{std::move(outputs), std::move(inputs)}, serial_);
  }

  std::uint64_t serial() const { return serial_; }
  /// The stand-ins, and then what it has captured.
  const std::vector<NodePtr>& inputs() const { return request_.inputs; }
  const std::vector<NodePtr>& outputs() const { return request_.outputs; }
  /// What it takes from around it. That does not change from run to run, and is computed beforehand.
  const std::vector<NodePtr>& captured() const { return captured_; }

  /// Takes the inputs, and then the values of what it has captured. `homes` are as for `Plan::run`.
  std::vector<View> run(const Queue& queue, const std::vector<View>& inputs,
                        const std::vector<View>& homes = {}) const {
    return run_cached(
        plans_, {}, queue, inputs, [this] { return request_; }, homes);
  }

 private:
  static bool is_cheap(const Node& node) {
    return node.on_host || node.op() == Op::view || (node.is_small && node.weight.work < 16);
  }

  void capture(Captures captures) {
    const auto stays_inside = [&](const Node& node) {
      if (captures == Captures::costly) return is_cheap(node);
      return node.on_host || (node.serial > serial_ && node.weight.loads == 0 && node.is_small);
    };
    const auto visit = [&](const NodePtr& node) {
      const bool is_outside = node->trace != serial_ && (node->trace != 0 || !stays_inside(*node));
      if (is_outside) captured_.push_back(node);
      return !is_outside;
    };
    for_each_node(request_.outputs, visit, /*with_sources=*/captures == Captures::all);
    request_.inputs.insert(request_.inputs.end(), captured_.begin(), captured_.end());
  }

  std::uint64_t serial_;
  PlanRequest request_;
  std::vector<NodePtr> captured_;
  mutable LruCache plans_{plans_kept};
};

}  // namespace cleat::detail
