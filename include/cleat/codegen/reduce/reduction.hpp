// The reduce emitter: one reduction and the work before it, of any shape, in one pass or several.
#pragma once

#include <cleat/codegen/reduce/reduction_source.hpp>

#include <algorithm>
#include <utility>
#include <vector>

namespace cleat::detail {

/// Each pass writes the result, or else partial results for the next. Those of a norm are norms, and those of a mean
/// are sums over a power of two, so that they are in range if the elements are.
class ReductionPasses {
 public:
  /// The fusion's last instruction is its one reduction, and what it stores, contiguously. Its shape is not empty.
  static Launches plan(const Fusion& fusion, Builder& builder) {
    ReductionPasses passes(fusion, builder);
    std::vector<size_t> loads(fusion.loads.size());
    for (size_t k = 0; k < loads.size(); ++k) loads[k] = 1 + k;
    passes.add_pass(fusion, loads, 1);
    return std::move(passes.launches_);
  }

 private:
  ReductionPasses(const Fusion& fusion, Builder& builder)
      : builder_(builder),
        target_(builder.target()),
        reducer_(*fusion.reducers[0]),
        type_(state_type(reducer_, fusion.operand_type(fusion.instructions.back()))),
        result_type_(fusion.stores[0].type),
        results_(count_along(fusion.shape, ~fusion.reduced)),
        count_(count_along(fusion.shape, fusion.reduced)) {
    launches_.arrays = fusion.array_count();
  }

  /// Padded, so that each part is aligned for vectors.
  size_t part_stride() const { return results_ == 1 ? 1 : round_up(results_, 4); }

  /// The largest group whose states, of at most four values and four indices each, fit in local memory.
  size_t largest_group() const {
    return target_.cpu ? 1 : std::min(target_.group_size, floor_power_of_two(target_.local_bytes / 128));
  }

  ReductionPlan plan_of(const Loops& loops, size_t group) const {
    size_t input_size = 1;
    for (const Operand& load : loops.fusion.loads) input_size = std::max<size_t>(input_size, load.type.size);
    const size_t count = element_count(loops.fusion.shape);
    const size_t part_bytes = part_stride() * (type_.size + (reducer_.finds_index() ? long_type.size : 0));
    const ReductionWork work{loops.row_turns(), loops.turns_in_row(), loops.across_lanes(),
                             count * input_size / part_bytes / 128};
    return target_.cpu ? plan_cpu_reduction(work, cpu_items(target_, count * loops.fusion.cost()))
                       : plan_gpu_reduction(work, group, target_.compute_units, target_.max_turns);
  }

  Launch launch_of(const Loops& loops, const ReductionPlan& plan, size_t count, size_t unit) const {
    Launch launch = loops.launch({loops.row_turns(), loops.turns_in_row(), plan.share, plan.groups_per_part,
                                  part_stride(), plan.sharers, plan.tile, count, unit});
    launch.program =
        builder_.find(loops.key("reduce"), [&] { return ReductionWriter(loops, largest_group()).source(); });
    launch.group = plan.group;
    launch.groups = plan.groups_per_part * plan.parts;
    return launch;
  }

  /// `loads` has the binding of each load. The elements of a mean have been divided by `unit`.
  void add_pass(const Fusion& fusion, const std::vector<size_t>& loads, size_t unit, size_t group = SIZE_MAX) {
    Loops loops(fusion, target_);
    loops.arrange_rows(4);
    const ReductionPlan plan = plan_of(loops, std::min(group, largest_group()));
    const size_t part_unit = floor_power_of_two(2 * plan.share * loops.traversal.width());
    Fusion partial;
    Launch launch;
    if (plan.parts == 1) {
      launch = launch_of(loops, plan, count_, unit);
    } else {
      partial = storing_parts(fusion);
      Loops partial_loops(partial, target_);
      partial_loops.arrange_rows(4);
      launch = launch_of(partial_loops, plan, part_unit, 1);
    }
    if (const size_t limit = builder_.group_limit(launch.program); limit < plan.group)
      return add_pass(fusion, loads, unit, limit);

    std::vector<size_t> parts;
    for (size_t k = 0; k < partial.stores.size(); ++k) {
      parts.push_back(launch.pointers[k].binding = launches_.arrays + launches_.scratch_bytes.size());
      launches_.scratch_bytes.push_back(plan.parts * part_stride() * partial.stores[k].type.size);
    }
    for (size_t k = 0; k < loads.size(); ++k)
      launch.pointers[launch.pointers.size() - loads.size() + k].binding = loads[k];
    launches_.launches.push_back(std::move(launch));
    if (plan.parts > 1) add_pass(merging_parts(partial, plan.parts), parts, unit * part_unit);
  }

  Fusion storing_parts(Fusion fusion) const {
    if (!reducer_.finds_index()) {
      fusion.stores[0].type = fusion.instructions.back().type = type_;
      return fusion;
    }
    fusion.stores.push_back(fusion.stores[0]);
    fusion.stores[1].type = type_;
    return fusion;
  }

  /// The parts take the place of one reduced axis.
  Fusion merging_parts(const Fusion& partial, size_t parts) const {
    const Layout results = row_major(collapsed(partial.shape, partial.reduced));
    size_t axis = 0;
    while (!has_axis(partial.reduced, axis)) ++axis;
    Layout layout = results;
    layout.shape[axis] = to_index(parts);
    layout.strides[axis] = to_index(part_stride());
    Fusion fusion{layout.shape, partial.reduced};
    std::uint16_t values = 0;
    for (const Fusion::Store& store : partial.stores) values = fusion.add_load({layout, store.type});
    fusion.add_store(results, fusion.add_reduction(reducer_, result_type_, values));
    if (reducer_.finds_index()) fusion.instructions.back().operands[1] = 0;
    return fusion;
  }

  Builder& builder_;
  const Target& target_;
  const Reducer& reducer_;
  DType type_, result_type_;
  size_t results_, count_;
  Launches launches_;
};

}  // namespace cleat::detail
