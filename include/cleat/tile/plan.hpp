// Lowers a graph to a list of launches. No device is involved.
#pragma once

#include <cleat/codegen/nest/kernel_writer.hpp>
#include <cleat/graph/contraction/gemm_call.hpp>
#include <cleat/graph/contraction/rewrite.hpp>

#include <optional>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// One launch or one call of GEMM, which makes one stored tensor.
struct Step {
  NodeId result = 0;
  size_t bytes = 0;
  NodeIds tensors;     // the owners of what it reads, in the order of the kernel's parameters
  NodeIds last_reads;  // the temporaries that no later step needs
  std::optional<GemmCall> gemm;
  KernelText kernel;  // unless it calls GEMM
};

struct Output {
  NodeId owner = 0;
  Shape shape;
};

struct Plan {
  Target target;
  size_t nodes = 0;
  std::vector<Step> steps;
  std::vector<Output> outputs;
};

inline Step lower_group(const Graph& graph, const std::vector<Placement>& inputs, const Group& group,
                        const Target& target) {
  Step step;
  step.result = group.root();
  const Node& root = graph[step.result];
  step.bytes = saturating_multiply(static_cast<size_t>(product(root.shape)), target.stored(root).size);
  step.gemm = as_gemm_call(graph, inputs, group, target);
  if (!step.gemm) step.kernel = KernelWriter(graph, inputs, group, target).run();
  step.tensors = step.gemm ? step.gemm->tensors : step.kernel.tensors;
  for (NodeId& tensor : step.tensors) tensor = graph.owner(tensor);
  return step;
}

inline Plan lower(const Graph& source, const std::vector<Placement>& inputs, const Target& target) {
  const Graph graph = Rewriter(inputs, target).run(source);
  Plan plan{target, graph.nodes.size(), {}, {}};
  for (const Group& group : fuse(graph)) plan.steps.push_back(lower_group(graph, inputs, group, target));

  std::vector<bool> needed_later(plan.nodes);
  for (const NodeId output : graph.outputs) {
    plan.outputs.push_back({graph.owner(output), graph[output].shape});
    needed_later[graph.owner(output)] = true;
  }
  for (auto step = plan.steps.rbegin(); step != plan.steps.rend(); ++step) {
    for (const NodeId tensor : step->tensors) {
      if (tensor >= inputs.size() && !needed_later[tensor]) step->last_reads.push_back(tensor);
      needed_later[tensor] = true;
    }
  }
  return plan;
}

}  // namespace cleat::detail::tile
