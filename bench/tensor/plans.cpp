// The host's cost of replaying a plan, and of making one.
#include <cleat/graph/plan/planner.hpp>
#include <vector>

#include "cases.hpp"

namespace {

using cleat::Tensor;
using cleat::Tensors;

/// Each turn is a kernel, since its rows cross those of the turn before.
Tensor crossing_chain(Tensor x, size_t turns) {
  for (size_t turn = 0; turn < turns; ++turn) x = sum(x, turn % 2, cleat::keepdims) / 8 - x;
  return x;
}

/// The peer enqueues the plan's own kernels with the bare calls, on buffers that it holds throughout.
void replay(bench::Comparison& c) {
  namespace core = cleat::detail;
  constexpr size_t kernels = 200;
  const cleat::Queue& queue = bench::queue();
  const cleat::Array<float> x = cleat::arange<float>(queue, 256).reshape({16, 16});
  const cleat::Compiled function =
      cleat::compile([](const Tensors& in) { return Tensors{crossing_chain(in[0], kernels)}; });
  const core::Plan plan = core::make_plan({{core::node_of(crossing_chain(x, kernels))}}, queue);
  std::vector<core::Launch> launches;
  launches.reserve(kernels);
  for (const core::Step& step : plan.steps) launches.push_back(step.action.target<core::Launches>()->launches.at(0));
  const cleat::Array<float> turns[] = {zeros_like(x), zeros_like(x)};
  const auto handle_of = [](const cleat::Array<float>& array) { return core::view_of(array).storage.get(); };
  const cl_mem first = handle_of(x), buffers[] = {handle_of(turns[0]), handle_of(turns[1])};
  const auto bare = [&, native = core::raw(queue)] {
    for (size_t k = 0; k < launches.size(); ++k) {
      const core::Launch& launch = launches[k];
      cl_kernel kernel = launch.program->kernels[0].handle.get();
      const size_t items = launch.groups * launch.group;
      clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[k % 2]);
      clSetKernelArg(kernel, 1, sizeof(cl_mem), k == 0 ? &first : &buffers[1 - k % 2]);
      clSetKernelArg(kernel, 2, launch.numbers.size() * sizeof launch.numbers[0], launch.numbers.data());
      clEnqueueNDRangeKernel(native, kernel, 1, nullptr, &items, &launch.group, 0, nullptr, nullptr);
    }
  };
  // Each turn is a reflection, and those along the two axes commute.
  const Tensors inputs{x};
  c.work(1e-3 * kernels, "thousand kernels/s");
  c.add(
      "cleat", [&] { function(inputs); }, [&] { return function(inputs)[0].as<float>().get() == x.get(); });
  c.add("bare", bare, [&] { return launches.size() == kernels && turns[1].get() == x.get(); });
  c.run();
}

/// Forms, plans and frees a graph with operations, views, reductions, shared values and products.
size_t steps_of_graph(const Tensor& start, size_t nodes) {
  namespace core = cleat::detail;
  const std::uint64_t first = core::Node::next_serial();
  Tensor x = start;
  while (core::Node::next_serial() - first < nodes) {
    const Tensor y = tanh(matmul(x, start) + start(0)) * 0.5F + x.transpose();
    x = softmax(y - mean(y, 0, cleat::keepdims)) + x;
  }
  return core::make_plan({{core::node_of(x)}}, bench::queue()).steps.size();
}

void planning(bench::Comparison& c) {
  const Tensor start = cleat::zeros<float>(bench::queue(), {16, 16});
  size_t steps = 0;
  c.work(1e-3 * 100000, "thousand nodes/s");
  c.add(
      "100,000 nodes", [&] { steps = steps_of_graph(start, 100000); }, [&] { return steps > 10000; });
  c.add(
      "10,000 nodes, ten times",
      [&] {
        for (int turn = 0; turn < 10; ++turn) steps = steps_of_graph(start, 10000);
      },
      [&] { return steps > 1000; });
  c.run();
}

}  // namespace

void add_plan_cases() {
  bench::add("replay", replay);
  bench::add("planning", planning);
}
