// Loops, branches and functions of Python's inside a graph. The package's Python deals with the containers.
#include "callbacks.hpp"

namespace pycleat {
namespace {

/// For a node, which any thread may let go of.
std::shared_ptr<const nb::object> kept(const nb::object& object) {
  return {new nb::object(object), [](const nb::object* own) {
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire held;
            delete own;
          }};
}

Tensors in_recording(nb::handle function, const Tensors& inputs) {
  const nb::gil_scoped_acquire held;
  const Recording recording;
  return recorded(function, inputs);
}

Arrays scanned(const FlatFunction& body, const Arrays& carry, const Arrays& sequences, std::optional<Int> length,
               bool reverse) {
  const auto turn = [&](Tensors inputs, const Tensors& slices) {
    inputs.insert(inputs.end(), slices.begin(), slices.end());
    const Tensors all = in_recording(body, inputs);
    const auto middle = all.begin() + static_cast<std::ptrdiff_t>(std::min(carry.size(), all.size()));
    return std::pair(Tensors(all.begin(), middle), Tensors(middle, all.end()));
  };
  auto [results, stacks] = cleat::scan_loop(turn, tensors_of(carry), tensors_of(sequences), {length, reverse});
  results.insert(results.end(), stacks.begin(), stacks.end());
  return arrays_of(results);
}

Arrays repeated(const FlatFunction& condition, const FlatFunction& body, const Arrays& carry) {
  return arrays_of(cleat::while_loop([&](const Tensors& now) { return in_recording(condition, now).at(0); },
                                     [&](const Tensors& now) { return in_recording(body, now); }, tensors_of(carry)));
}

/// Calls both functions, each with its stray indices harmless if it is not the chosen one.
void branches(const Array& condition, const FlatFunction& if_true, const FlatFunction& if_false) {
  cleat::cond(
      condition.tensor(), [&](const Tensors& none) { return in_recording(if_true, none); },
      [&](const Tensors& none) { return in_recording(if_false, none); });
}

Arrays with_gradient(const Arrays& inputs, const Arrays& outputs, const FlatFunction& backward) {
  return arrays_of(
      cleat::custom_gradient([&](const Tensors&) { return tensors_of(outputs); },
                             [own = kept(backward)](const Tensors&, const Tensors&, const Tensors& cotangents) {
                               return in_recording(*own, cotangents);
                             })(tensors_of(inputs)));
}

Array on_host(const nb::typed<nb::callable, Array(Array)>& function, const Array& x) {
  const auto run = [own = kept(function)](const cleat::Queue&, const std::vector<core::View>& operands) {
    const nb::gil_scoped_acquire held;
    const auto result = nb::cast<Array>((*own)(Array(core::load_node(operands[0]))));
    if (result.shape() != operands[0].shape || result.dtype() != operands[0].dtype ||
        result.queue() != operands[0].queue)
      core::refuse({"a function on the host must keep the shape, the type and the device"});
    return std::vector{result.private_memory()};
  };
  return Array::of(core::call_node("a function on the host", x.dtype(), x.shape(), {x.value()}, run));
}

}  // namespace

void bind_control(nb::module_& module) {
  module.def("_scan", &scanned, "body"_a, "carry"_a, "sequences"_a, "length"_a.none(), "reverse"_a);
  module.def("_while", &repeated);
  module.def("_branches", &branches);
  module.def("_with_gradient", &with_gradient);
  module.def("_on_host", &on_host, "What the function gives for the value, each time that it has been computed.");
}

}  // namespace pycleat
