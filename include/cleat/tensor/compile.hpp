// Functions of tensors that are traced once, and then replayed.
#pragma once

#include <cleat/tensor/control.hpp>

#include <memory>
#include <vector>

namespace cleat {
namespace detail {
struct CompiledState;

/// Enqueues a traced function on a queue of its context.
using Replay = std::function<std::vector<View>(const Queue&, std::vector<View> inputs)>;

/// For a front end that makes the stand-ins of the trace `serial` itself, as it finds them. Each of the first `updated`
/// outputs may take the memory of the input at its position.
CLEAT_API Replay replay_of(std::uint64_t serial, std::vector<NodePtr> inputs, std::vector<NodePtr> outputs,
                           size_t updated);
}  // namespace detail

struct CompileOptions {
  /// The positions of inputs whose memory the outputs may take. A call leaves them unusable, and any array behind them
  /// with any contents.
  std::vector<size_t> donated{};
};

/// A shared handle, which any thread may call.
class Compiled {
 public:
  /// Has no function: calling it throws.
  Compiled() = default;
  CLEAT_API explicit Compiled(TensorFunction function, CompileOptions options = {});

  /// Enqueues the function on the first input's queue, and returns its outputs. The first call with each set of shapes
  /// and types traces it and builds its kernels. Within another trace, it becomes a part of that.
  CLEAT_API Tensors operator()(const Tensors& inputs) const;

 private:
  std::shared_ptr<detail::CompiledState> state_;
};

inline Compiled compile(TensorFunction function, CompileOptions options = {}) {
  return Compiled(std::move(function), std::move(options));
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/bounds.hpp>
#include <cleat/graph/trace.hpp>

namespace cleat {
namespace detail {

/// A trace, with the values of what it has captured.
struct Traced {
  template <class... Arguments>
  explicit Traced(const Queue* queue, Arguments&&... arguments) : trace(std::forward<Arguments>(arguments)...) {
    for (const NodePtr& output : trace.outputs())
      require_same_context((queue != nullptr ? *queue : queue_of(trace.outputs()[0])).context(),
                           queue_of(output).context(), "a compiled function");
    for (const NodePtr& node : trace.captured()) constants.push_back(computed_part(node, false));
  }

  /// Appends the constants to `inputs`, since a copy would slow every replay.
  std::vector<View> run(const Queue& queue, std::vector<View>& inputs) const {
    for (const NodePtr& constant : constants) inputs.push_back(view_of(constant));
    return trace.run(queue, inputs);
  }

  Trace trace;
  std::vector<NodePtr> constants;
};

CLEAT_API Replay replay_of(std::uint64_t serial, std::vector<NodePtr> inputs, std::vector<NodePtr> outputs,
                           size_t updated) {
  const Queue* const queue = inputs.empty() ? nullptr : &queue_of(inputs[0]);
  PlanRequest request{std::move(outputs), std::move(inputs)};
  request.donates_in_order = true;
  for (size_t k = 0; k < updated; ++k) request.donated.push_back(k);
  const auto traced = std::make_shared<const Traced>(queue, std::move(request), serial, Trace::Captures::costly);
  return [traced](const Queue& on, std::vector<View> given) { return traced->run(on, given); };
}

struct CompiledState {
  CompiledState(TensorFunction given, CompileOptions how) : function(std::move(given)), options(std::move(how)) {}

  std::shared_ptr<const Traced> traced_for(const std::vector<View>& inputs) {
    const Queue* const queue = inputs.empty() ? nullptr : &inputs[0].queue;
    std::string key = signature_of(inputs, false);
    if (queue != nullptr) {
      append_bytes(key, raw(queue->context()));  // the trace keeps it alive
      append_bytes(key, state(*queue).device_index);
    }
    return traces.get<Traced>(key, [&] {
      std::vector<ArraySpec> specs;
      specs.reserve(inputs.size());
      for (const View& input : inputs) specs.push_back(spec_of(input));
      return std::make_shared<Traced>(queue, on_nodes(function, "compile"), specs, queue, Trace::Captures::costly,
                                      options.donated);
    });
  }

  Tensors call(const Tensors& given) {
    for (const size_t position : options.donated)
      if (position >= given.size())
        refuse({"a compiled function donates input ", position, ", and was given ", given.size()});
    if (is_tracing()) return function(given);
    compute(given.data(), given.size());
    std::vector<View> inputs;
    inputs.reserve(given.size());
    for (const Tensor& input : given) {
      inputs.push_back(view_of(node_of(input)));
      require_same_context(inputs[0], inputs.back(), "a compiled function");
    }
    const std::shared_ptr<const Traced> traced = traced_for(inputs);
    if (traced->trace.outputs().empty()) return {};
    const Queue queue = given.empty() ? queue_of(traced->trace.outputs()[0]) : inputs[0].queue;
    const std::vector<View> values = traced->run(queue, inputs);
    for (const size_t position : options.donated) inputs[position].storage.note_write(region_of(inputs[position]));
    Tensors outputs;
    outputs.reserve(values.size());
    LineageWriter lineage;
    for (const Tensor& input : given) lineage.add(node_of(input));
    for (size_t k = 0; k < values.size(); ++k)
      outputs.push_back(as_tensor(lineage.load_of(*traced->trace.outputs()[k], values[k])));
    return outputs;
  }

  TensorFunction function;
  CompileOptions options;
  LruCache traces{plans_kept};
};

}  // namespace detail

CLEAT_API Compiled::Compiled(TensorFunction function, CompileOptions options)
    : state_(std::make_shared<detail::CompiledState>(std::move(function), std::move(options))) {
  detail::on_nodes(state_->function, "compile");
}

CLEAT_API Tensors Compiled::operator()(const Tensors& inputs) const {
  return detail::held(state_, "Compiled").call(inputs);
}

}  // namespace cleat
#endif
