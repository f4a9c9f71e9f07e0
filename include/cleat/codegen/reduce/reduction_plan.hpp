// How the work of a reduction is shared among work-items. Pure arithmetic on a description of the device.
#pragma once

#include <cleat/base/arithmetic.hpp>

#include <algorithm>

namespace cleat::detail {

/// A reduction fills `slots`, each of which takes `steps` vectors of input.
struct ReductionWork {
  size_t slots, steps;
  bool across_lanes;  // a vector's lanes belong to one result; otherwise a slot is a vector of results
  size_t most_parts;  // so that the partial results stay small beside the input
};

/// A slot's steps are cut into `parts` of `share` steps. `sharers` work-items take one part of `tile` slots.
/// With more than one part, a second pass combines them.
struct ReductionPlan {
  size_t group = 1, sharers = 1, tile = 1, parts = 1, share = 0;
  size_t groups_per_part = 0;
};

/// A work-item takes steps in blocks of this many.
inline constexpr size_t block_steps = 16;

/// The most slots that one work-item fills.
constexpr size_t largest_tile(bool on_cpu) { return on_cpu ? 64 : 1; }

inline void cut_into_parts(ReductionPlan& plan, const ReductionWork& work, size_t parts) {
  plan.share = round_up(ceil_div(work.steps, std::max<size_t>(parts, 1)), block_steps * plan.sharers);
  plan.parts = ceil_div(work.steps, plan.share);
  plan.groups_per_part = ceil_div(work.slots, plan.group / plan.sharers * plan.tile);
}

/// `items` is how many work-items the work is worth.
inline ReductionPlan plan_cpu_reduction(const ReductionWork& work, size_t items) {
  ReductionPlan plan;
  // Long rows are read one at a time. Columns are read side by side, so that whole pages are used as they pass.
  constexpr size_t long_row = 1024, tile = largest_tile(true);
  plan.tile = work.across_lanes ? std::clamp<size_t>(long_row / work.steps, 1, tile) : tile;
  cut_into_parts(plan, work, std::min(items / ceil_div(work.slots, plan.tile), work.most_parts));
  return plan;
}

inline ReductionPlan plan_gpu_reduction(const ReductionWork& work, size_t group, unsigned compute_units,
                                        std::uint64_t max_turns) {
  constexpr size_t items_per_unit = 8192, least_steps = 16, neighbours = 16;
  const size_t wanted = compute_units * items_per_unit;
  ReductionPlan plan;
  plan.group = group;

  // Neighbouring work-items must read neighbouring addresses: those that share a row, or else of different
  // slots.
  size_t most_sharers = group;
  if (work.across_lanes) {
    while (plan.sharers < std::min({group, work.steps, neighbours})) plan.sharers *= 2;
  } else {
    // What is small is in the cache, and short runs are then better than another pass.
    const size_t abreast = work.slots * work.steps <= wanted / 4 ? neighbours / 4 : 2 * neighbours;
    while (most_sharers > 1 && group / most_sharers < std::min(work.slots, abreast)) most_sharers /= 2;
  }
  while (plan.sharers < most_sharers && plan.sharers * 2 <= work.steps && work.slots * plan.sharers < wanted)
    plan.sharers *= 2;

  // A second launch costs as much as a short loop.
  const bool is_short = work.steps <= 4 * least_steps * plan.sharers;
  const size_t useful = is_short ? 1
                                 : std::min({wanted / (work.slots * plan.sharers),
                                             work.steps / (plan.sharers * least_steps), work.most_parts});
  // The math functions have loops of their own, which count against the same limit.
  const auto most_steps =
      static_cast<size_t>(std::min<std::uint64_t>(max_turns / 16, 1 << 16)) / block_steps * block_steps;
  cut_into_parts(plan, work, std::max(useful, ceil_div(work.steps, plan.sharers * most_steps)));
  return plan;
}

}  // namespace cleat::detail
