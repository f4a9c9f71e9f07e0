// Compiling and differentiating functions of flat lists of arrays. The package's Python deals with the containers.
#include <unordered_set>

#include "lift.hpp"

namespace pycleat {
namespace {

using FlatFunction = nb::typed<nb::callable, Arrays(Arrays)>;

/// Calls the function on arrays that it cannot write. The recording must have begun.
Tensors recorded(nb::handle function, const Tensors& inputs) {
  Arrays arguments;
  arguments.reserve(inputs.size());
  for (const Tensor& input : inputs) arguments.emplace_back(core::node_of(input), UINT64_MAX);
  return tensors_of(nb::cast<Arrays>(function(arguments)));
}

/// The plans of one function. It holds no Python object, so that it is in no cycle that the collector cannot see.
class Plans {
 public:
  Arrays call(const FlatFunction& function, const Arrays& inputs) {
    for (const Array& input : inputs) input.store();
    const Tensors tensors = tensors_of(inputs);
    Call own{function, {}};
    Call* const outer = std::exchange(current, &own);
    const struct Restorer {
      ~Restorer() { current = call; }
      Call* call;
    } restorer{outer};
    const auto run = [&] {
      const nb::gil_scoped_release released;
      return compiled_(tensors);
    };
    const Tensors outputs = run();
    reads_.merge(own.reads);
    return arrays_of(outputs);
  }

  /// Whether an array that the function read from outside has been written since.
  bool is_stale() const {
    return std::any_of(reads_.begin(), reads_.end(), [](const auto& read) {
      const std::shared_ptr<Elements> elements = read.first.lock();
      return elements && elements->version != read.second;
    });
  }

 private:
  struct Call {
    nb::handle function;
    Recording::Reads reads;
  };
  static inline thread_local Call* current = nullptr;

  static Tensors trace(const Tensors& inputs) {
    const nb::gil_scoped_acquire held;
    Call& call = *current;
    Recording recording;
    Tensors outputs = recorded(call.function, inputs);
    call.reads = recording.reads;
    return outputs;
  }

  cleat::Compiled compiled_{&trace};
  Recording::Reads reads_;
};

/// The function's outputs, and then the gradients of the first by each input.
Arrays with_gradients(const FlatFunction& function, const Arrays& inputs) {
  Tensors variables, results;
  for (const Array& input : inputs) {
    if (!core::is_floating(input.dtype()))
      raise(PyExc_TypeError, {"only floating-point arrays have gradients, and one is of ", name_of(input.dtype())});
    input.store();
    variables.push_back(core::as_tensor(core::same_value(input.value())));
  }
  {
    Recording recording;
    recording.variables = core::nodes_of(variables);
    results = recorded(function, variables);
  }
  if (results.empty()) core::refuse({"grad needs a function that gives an array"});

  // As in JAX, an input that is not used has a gradient of zeros.
  std::unordered_set<const core::Node*> used;
  core::for_each_node(
      {core::node_of(results[0])}, [&](const NodePtr& node) { return used.insert(node.get()).second; },
      /*with_sources=*/true);
  const auto is_used = [&](const Tensor& variable) { return used.count(core::node_of(variable).get()) != 0; };
  Tensors wanted;
  std::copy_if(variables.begin(), variables.end(), std::back_inserter(wanted), is_used);
  const Tensors gradients = grad(results[0], wanted);
  auto next = gradients.begin();
  for (const Tensor& variable : variables) results.push_back(is_used(variable) ? *next++ : zeros_like(variable));
  return arrays_of(results);
}

}  // namespace

void bind_transforms(nb::module_& module) {
  nb::class_<Plans>(module, "_Plans").def(nb::init<>()).def("__call__", &Plans::call).def("is_stale", &Plans::is_stale);
  module.def("_with_gradients", &with_gradients);
  module.def("_is_recording", [] { return Recording::current() != 0; });
  module.def("stop_gradient", lift(&cleat::stop_gradient), "x"_a, "The same value, as a constant.");
}

}  // namespace pycleat
