// Runs a product on the tiles that the catalogue chooses, in pieces if it must.
#pragma once

#include <cleat/kernels/gemm/catalogue.hpp>
#include <cleat/kernels/gemm/enqueue.hpp>
#include <cleat/kernels/gemm/reshape.hpp>

#include <optional>

namespace cleat::detail {

inline GemmPlan plan_for(const Queue& queue, const GemmProblem& p) {
  const std::optional<GemmPlan> plan = gemm_catalogue(queue).plan(queue, p);
  if (!plan)
    fail<Unsupported>({"the ", to_string(p.options.kernel), " GEMM kernel cannot run this product of ",
                       describe(p.type), " on '", queue.device().name(), "'. Use GemmKernel::automatic."});
  // The parts are added up in one loop.
  if (plan->splits > traits(queue.device()).max_turns / 2)
    fail<Unsupported>({"a matrix product with an inner size of ", p.k, " needs longer loops than '",
                       queue.device().name(), "' runs. Split it, and add the parts with beta = 1."});
  return *plan;
}

/// Whether the plan stays within the scratch limit, and the kernels' 32-bit counts of tiles and of sums.
inline bool fits_one_launch(const GemmProblem& p, const GemmPlan& plan) {
  const bool per_element = plan.tile.family == GemmKernel::direct || plan.splits > 1;
  const size_t count = per_element ? p.outputs() * plan.splits : count_tiles(p, plan.tile.m, plan.tile.n, 1);
  return count <= size_t{1} << 30 && std::max(split_bytes(p, plan), repack_bytes(p, plan)) <= gemm_scratch_limit;
}

/// Cutting a side shrinks only that operand's copy.
inline GemmProblem half_to_fit(const GemmProblem& p, const GemmPlan& plan, bool second) {
  return half_of(p, plan.repack_a == plan.repack_b ? p.m >= p.n : plan.repack_a, second);
}

inline void plan_and_enqueue(const Queue& queue, const GemmProblem& p, Event* done) {
  const GemmPlan plan = plan_for(queue, p);
  if (!fits_one_launch(p, plan) && p.outputs() > 1) {
    for (const bool second : {false, true}) plan_and_enqueue(queue, half_to_fit(p, plan, second), done);
    return;
  }
  try {
    enqueue_plan(queue, p, plan, done);
  } catch (const TileTooLarge& refusal) {
    GemmProblem narrower = p;
    narrower.largest_group = refusal.largest_group;
    plan_and_enqueue(queue, narrower, done);
  } catch (const Error& error) {
    const GemmMath math = math_of(p, info(queue.device()));
    if (!gemm_catalogue(queue).give_way(queue.device(), math, plan.tile, error, p.implicit != nullptr)) throw;
    plan_and_enqueue(queue, p, done);
  }
}

}  // namespace cleat::detail
