// Runs a product by a given plan.
#pragma once

#include <cleat/gemm/cpu.hpp>
#include <cleat/gemm/cpu_gemv.hpp>
#include <cleat/gemm/direct.hpp>
#include <cleat/gemm/portable.hpp>
#include <cleat/gemm/repack.hpp>
#include <cleat/gemm/tensor.hpp>
#include <cleat/gemm/warpgroup.hpp>

namespace cleat::detail {

CLEAT_NOINLINE inline GemmStep step_for(const GemmProblem& p, const GemmPlan& plan, const Device& device) {
  switch (plan.tile.family) {
    case GemmKernel::cpu:
      return cpu_step(p, plan, info(device));
    case GemmKernel::portable:
      return portable_step(p, plan, info(device), traits(device));
    case GemmKernel::tensor:
      return tensor_step(p, plan, info(device));
    case GemmKernel::warpgroup:
      return warpgroup_step(p, plan, info(device));
    default:
      if (suits_cpu_gemv(p, traits(device))) return cpu_gemv_step(p, plan, info(device));
      return direct_step(p, plan, info(device), traits(device));
  }
}

/// Sums the parts of k into scratch memory, and then adds them up and finishes them with a second kernel.
CLEAT_NOINLINE inline void enqueue_split(const Queue& queue, const GemmProblem& p, const GemmPlan& plan, Event* done) {
  const GemmStep step = step_for(p, plan, queue.device());
  GemmProblem parts = p;
  parts.c = {allocate(queue.context(), plan.splits * p.outputs() * step.sum.size), 0, static_cast<std::int64_t>(p.n),
             1};
  size_t stride = p.m * p.n;
  for (size_t axis = 0; axis < batch_axes; stride *= p.batch[axis++])
    parts.c.batch_strides[axis] = p.batch[axis] > 1 ? static_cast<std::int64_t>(stride) : 0;
  run_step(queue, parts, plan, step, done);

  GemmProblem total = p;
  total.k = plan.splits;
  total.a = {parts.c.storage};
  total.b = {};
  const GemmPlan whole{GemmTile{}, 1, total.k};
  GemmStep adding = direct_step(total, whole, info(queue.device()), traits(queue.device()), true);
  adding.sum = step.sum;
  run_step(queue, total, whole, adding, done);
}

/// C changes only in the last launch, so it is intact if anything before that fails.
CLEAT_NOINLINE inline void enqueue_plan(const Queue& queue, const GemmProblem& p, const GemmPlan& plan, Event* done) {
  if (plan.repack_a || plan.repack_b) {
    GemmProblem aligned = p;
    if (plan.repack_a) aligned.a = repacked(queue, p, p.a, p.m, done);
    if (plan.repack_b) aligned.b = transposed(repacked(queue, p, transposed(p.b), p.n, done));
    return enqueue_plan(queue, aligned, {plan.tile, plan.splits, plan.depth}, done);
  }
  if (plan.splits > 1) return enqueue_split(queue, p, plan, done);
  run_step(queue, p, plan, step_for(p, plan, queue.device()), done);
}

}  // namespace cleat::detail
