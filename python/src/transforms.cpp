// Compiling and differentiating functions of flat lists of arrays. The package's Python deals with the containers.
#include <unordered_set>

#include "callbacks.hpp"

namespace pycleat {
namespace {

/// A function of fixed shapes and types. It holds no Python object, so that it is in no cycle that the collector cannot
/// see.
class Trace {
 public:
  /// The stand-ins in the order of the inputs, the outputs, and how many of the first outputs replace the first inputs.
  using Formed = std::tuple<Arrays, Arrays, size_t>;

  Array stand_in(const Shape& shape, DType type, const OptionalDevice& device) const {
    core::check_extents(shape);
    return Array(core::input_node(type, shape, &queue_for(device), serial_), UINT64_MAX);
  }

  /// If `form` gives nothing, only shapes and types were wanted.
  void record(const nb::typed<nb::callable, std::optional<Formed>()>& form) {
    std::vector<NodePtr> outputs;
    {
      Recording recording;
      const core::Tracing tracing;
      const auto formed = nb::cast<std::optional<Formed>>(form());
      if (!formed) return;
      inputs_ = core::nodes_of(tensors_of(std::get<0>(*formed)));
      outputs = core::nodes_of(tensors_of(std::get<1>(*formed)));
      updated_ = std::get<2>(*formed);
      reads_ = recording.reads;
    }
    for (size_t k = 0; k < updated_; ++k) check_like(*inputs_.at(k), outputs.at(k)->shape, outputs.at(k)->type);
    if (outputs.empty()) return;
    queue_ = core::queue_of(outputs[0]);
    const nb::gil_scoped_release released;
    replay_ = core::replay_of(serial_, inputs_, std::move(outputs), updated_);
  }

  /// Updates the first inputs in place, and gives the other outputs. After a failure each has its old value or its new.
  Arrays call(const Arrays& inputs) const {
    if (!replay_) return {};
    if (inputs.size() != inputs_.size())
      core::refuse({"a trace has ", inputs_.size(), " inputs, and was given ", inputs.size()});
    std::vector<core::View> views, results;
    views.reserve(inputs.size());
    for (const Array& input : inputs) {
      input.store();
      views.push_back(views.size() < updated_ ? input.private_memory() : core::view_of(input.value()));
      check_like(*inputs_[views.size() - 1], views.back().shape, views.back().dtype);
      core::require_same_context(queue_->context(), input.queue().context(), "a compiled function");
    }
    try {
      const nb::gil_scoped_release released;
      results = replay_(*queue_, views);
    } catch (...) {
      for (size_t k = 0; k < updated_; ++k) inputs[k].renew(views[k]);
      throw;
    }
    Arrays outputs;
    for (size_t k = 0; k < results.size(); ++k)
      k < updated_ ? inputs[k].renew(results[k]) : void(outputs.emplace_back(core::load_node(results[k])));
    // A step of training is long, and its batch is large: one may wait behind another, and no more.
    Queues::instance().pace(*queue_, updated_ != 0 ? Queues::between_marks : 1);
    return outputs;
  }

  /// Whether an array that the function read from outside has been written since.
  bool is_stale() const {
    return std::any_of(reads_.begin(), reads_.end(), [](const auto& read) {
      const std::shared_ptr<Elements> elements = read.first.lock();
      return elements && elements->version != read.second;
    });
  }

 private:
  static void check_like(const core::Node& input, const Shape& shape, DType type) {
    if (input.shape != shape || input.type != type)
      core::refuse({"an input of a trace is ", name_of(input.type), " of shape ", to_string(input.shape), ", and got ",
                    name_of(type), " of shape ", to_string(shape)});
  }

  std::uint64_t serial_ = core::Node::next_serial();
  std::vector<NodePtr> inputs_;
  size_t updated_ = 0;
  std::optional<cleat::Queue> queue_;
  core::Replay replay_;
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
  nb::class_<Trace>(module, "_Trace")
      .def(nb::init<>())
      .def("stand_in", &Trace::stand_in, "shape"_a, "dtype"_a, "device"_a.none())
      .def("record", &Trace::record)
      .def("__call__", &Trace::call)
      .def("is_stale", &Trace::is_stale);
  module.def("_is_traced", [](const Array& x) { return x.is_traced(); });
  module.def("_with_gradients", &with_gradients);
  module.def("_is_recording", [] { return Recording::current() != 0; });
  module.def("stop_gradient", lift(&cleat::stop_gradient), "x"_a, "The same value, as a constant.");
}

}  // namespace pycleat
