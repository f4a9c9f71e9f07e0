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
                             const Form& form) {
  append_bytes(key, state(queue).device_index);
  const auto make = [&] {
    PlanRequest request = form();
    for (const View& input : inputs) request.placements.push_back(placement_of(input));
    return std::make_shared<Plan>(make_plan(request, queue));
  };
  return plans.get<Plan>(key += signature_of(inputs, true), make)->run(queue, inputs);
}

class Trace {
 public:
  using Function = std::function<std::vector<NodePtr>(const std::vector<NodePtr>&)>;

  /// `queue` may be null if there are no inputs.
  Trace(const Function& function, const std::vector<ArraySpec>& inputs, const Queue* queue,
        std::vector<size_t> donated = {}) {
    const std::uint64_t own = Node::next_serial();
    for (const ArraySpec& input : inputs) request_.inputs.push_back(input_node(input.dtype, input.shape, queue, own));
    request_.donated = std::move(donated);
    {
      const Tracing tracing;
      request_.outputs = function(request_.inputs);
    }
    for_each_node(request_.outputs, [&](const NodePtr& node) {
      const bool is_outside = node->trace != own && (node->trace != 0 || !is_cheap(*node));
      if (is_outside) captured_.push_back(node);
      return !is_outside;
    });
    request_.inputs.insert(request_.inputs.end(), captured_.begin(), captured_.end());
  }

  const std::vector<NodePtr>& outputs() const { return request_.outputs; }
  /// What it takes from around it. That does not change from run to run, and is computed beforehand.
  const std::vector<NodePtr>& captured() const { return captured_; }

  /// Takes the inputs, and then the values of what it has captured.
  std::vector<View> run(const Queue& queue, const std::vector<View>& inputs) const {
    return run_cached(plans_, {}, queue, inputs, [this] { return request_; });
  }

 private:
  struct Tracing {
    Tracing() { ++tracing_depth; }
    Tracing(const Tracing&) = delete;
    Tracing& operator=(const Tracing&) = delete;
    ~Tracing() { --tracing_depth; }
  };

  static bool is_cheap(const Node& node) {
    return node.on_host || node.op() == Op::view || (node.is_small && node.weight.work < 16);
  }

  PlanRequest request_;
  std::vector<NodePtr> captured_;
  mutable LruCache plans_{plans_kept};
};

}  // namespace cleat::detail
