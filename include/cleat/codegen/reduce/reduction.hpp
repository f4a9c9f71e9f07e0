// Reducing an expression along axes: choosing the loops, and running one pass or more.
#pragma once

#include <cleat/codegen/reduce/reduction_source.hpp>
#include <cleat/graph/forming/views.hpp>

#include <limits>
#include <string>
#include <utility>

namespace cleat::detail {

/// Adds the loops, kept ones first, and gives the number of those. Vectors run where memory is closest together.
CLEAT_NOINLINE inline size_t arrange_reduction(Statement& statement, unsigned reduced_axes, bool in_order) {
  size_t guide = 0, most = 0, operand = 0;  // the load with the most elements
  for (const Step& step : statement.formula.steps()) {
    if (!step.node->view) continue;
    ++operand;
    if (step.node->view->size() <= most) continue;
    most = step.node->view->size();
    guide = operand;
  }
  Traversal& traversal = statement.traversal;
  traversal.add_loops(~reduced_axes, guide);
  const size_t kept = traversal.loop_count();
  traversal.add_loops(reduced_axes, in_order ? SIZE_MAX : guide);
  if (traversal.loop_count() == kept) traversal.add_single_turn();

  const bool kept_is_closer = magnitude(traversal.stride(guide, 0)) < magnitude(traversal.stride(guide, kept));
  const size_t closer = kept_is_closer ? 0 : kept, other = kept - closer;
  const bool too_short = traversal.extent(closer) < 4 && traversal.extent(other) > traversal.extent(closer);
  traversal.vectorise(too_short ? other : closer, statement.natural_width(4), statement.style);
  return kept;
}

/// The largest group whose states, of at most four values and four indices each, fit in local memory.
inline size_t reduction_group(const Device& device) {
  if (traits(device).style == Style::cpu) return 1;
  return std::min(traits(device).group_size, floor_power_of_two(static_cast<size_t>(info(device).local_memory / 128)));
}

/// What a mean divides by: `count / unit`.
struct Divisor {
  size_t count, unit = 1;
};

/// One pass of a reduction. It writes the result, or else partial results for the next pass. Those of a norm are norms,
/// and those of a mean are sums over a power of two, so that they are in range if the elements are.
class ReductionPass {
 public:
  /// `indices`, if not null, goes with `values`. `result` has extent 1 along the reduced axes.
  ReductionPass(const Reducer& reducer, const NodePtr& values, const NodePtr& indices, const View& result)
      : form_{reducer,
              0,
              formula_.add(values),
              indices ? formula_.add(indices) : Step::none,
              false,
              reduction_group(result.queue.device())},
        result_(result),
        target_(result),
        type_(state_type(reducer, values->type)),
        statement_(target_, formula_, values->shape),
        shape_(values->shape) {}

  CLEAT_NOINLINE void run(unsigned axes, Divisor divisor) {
    const Reducer reducer = form_.reducer;
    form_.kept_loops = arrange_reduction(statement_, axes, reducer.finds_index);
    const Queue& queue = result_.queue;
    const ReductionWork work = describe_work();
    ReductionPlan plan;
    BuiltKernel* kernel = nullptr;
    for (size_t group = form_.largest_group; kernel == nullptr || group < plan.group;) {
      plan =
          statement_.style == Style::cpu
              ? plan_cpu_reduction(work, cpu_items(queue, element_count(shape_) * element_cost(formula_)))
              : plan_gpu_reduction(work, group, info(queue.device()).compute_units, traits(queue.device()).max_turns);
      form_.stores_values = plan.parts > 1 && reducer.finds_index;
      target_.dtype = plan.parts > 1 && !reducer.finds_index ? type_ : result_.dtype;
      kernel = &find_kernel();
      group = floor_power_of_two(limits(*kernel, queue).max_group_size);
    }
    if (plan.parts == 1) return enqueue(*kernel, work, plan, divisor, Storage());

    const size_t partials = plan.parts * part_stride();
    target_.storage = allocate(queue.context(), partials * target_.dtype.size);
    const Storage extremes = form_.stores_values ? allocate(queue.context(), partials * type_.size) : Storage();
    const size_t unit = floor_power_of_two(2 * plan.share * statement_.traversal.width());
    enqueue(*kernel, work, plan, {unit}, extremes);

    // The parts take the place of one reduced axis.
    size_t axis = 0;
    while ((axes >> axis & 1U) == 0) ++axis;
    View parts = target_;
    parts.shape[axis] = to_index(plan.parts);
    parts.strides[axis] = to_index(part_stride());
    const NodePtr stored = load_node(parts), none;
    NodePtr values = stored;
    if (extremes) values = load_node({parts, queue, extremes, type_});
    ReductionPass(reducer, values, extremes ? stored : none, result_).run(axes, {divisor.count, divisor.unit * unit});
  }

 private:
  /// Padded, so that each part is aligned for vectors.
  size_t part_stride() const { return result_.size() == 1 ? 1 : round_up(result_.size(), 4); }

  ReductionWork describe_work() const {
    size_t input_size = 1;
    for (const Step& step : formula_.steps())
      if (step.node->view) input_size = std::max<size_t>(input_size, step.node->type.size);
    const size_t part_bytes = part_stride() * (type_.size + (form_.reducer.finds_index ? long_type.size : 0));
    const Traversal& traversal = statement_.traversal;
    return {traversal.turns(0, form_.kept_loops), traversal.turns(form_.kept_loops, traversal.loop_count()),
            traversal.vector_loop() >= form_.kept_loops, element_count(shape_) * input_size / part_bytes / 128};
  }

  BuiltKernel& find_kernel() const {
    std::string key;
    key.reserve(128);
    key.append("reduce ").append({static_cast<char>(form_.reducer.op), static_cast<char>(form_.reducer.finish),
                                  static_cast<char>(form_.reducer.finds_index), static_cast<char>(form_.stores_values),
                                  static_cast<char>(form_.kept_loops), static_cast<char>(form_.index_step)});
    statement_.append_key(key);
    return cached_kernel(result_.queue, key, [this] { return ReductionWriter(statement_, form_).source(); });
  }

  void enqueue(BuiltKernel& kernel, const ReductionWork& work, const ReductionPlan& plan, Divisor divisor,
               const Storage& extremes) const {
    const Grid grid = groups_of(plan.groups_per_part * plan.parts, plan.group);
    const auto numbers = {work.slots, work.steps, plan.share,    plan.groups_per_part, part_stride(),
                          plan.team,  plan.tile,  divisor.count, divisor.unit};
    if (extremes) return statement_.enqueue(kernel, grid, numbers, {writes(extremes)}, nullptr);
    statement_.enqueue(kernel, grid, numbers, {}, nullptr);
  }

  Formula formula_;
  ReductionForm form_;
  const View& result_;
  View target_;  // the result, or the first part of the partial results
  DType type_;
  Statement statement_;
  const Shape& shape_;
};

/// A bit for each of the axes, or for all if there is no list.
CLEAT_NOINLINE inline unsigned axis_mask(const Shape* axes, const Shape& shape, std::string_view operation) {
  if (axes == nullptr) return (1U << shape.rank()) - 1;
  unsigned mask = 0;
  for (const std::int64_t axis : *axes) {
    const unsigned bit = 1U << checked_axis(axis, shape, operation);
    if ((mask & bit) != 0) refuse({operation, ": the axes ", to_string(*axes), " name one axis twice"});
    mask |= bit;
  }
  return mask;
}

/// The result of reducing no elements.
CLEAT_COLD inline Scalar reduction_of_nothing(const Reducer& reducer, DType type, const Shape& shape) {
  const std::string_view name = reducer.name;
  if ((reducer.op == Op::minimum || reducer.op == Op::maximum) && name != "any" && name != "all_of")
    refuse({name, " of the shape ", to_string(shape), " has no elements to choose from"});
  if (reducer.finish == Finish::divide) return converted(scalar_of(std::numeric_limits<double>::quiet_NaN()), type);
  return neutral_of(reducer.op, type);
}

/// The result has the type `type`, or holds indices. Halves are combined in float.
CLEAT_NOINLINE inline View reduce(const Reducer& reducer, const NodePtr& input, DType type, const Shape* axes,
                                  bool keep_axes) {
  const unsigned mask = axis_mask(axes, input->shape, reducer.name);
  Shape kept = input->shape, remaining;
  size_t count = 1;
  for (size_t axis = 0; axis < kept.rank(); ++axis) {
    const bool is_reduced = (mask >> axis & 1U) != 0;
    if (is_reduced) count *= static_cast<size_t>(std::exchange(kept[axis], 1));
    if (keep_axes || !is_reduced) remaining.push_back(kept[axis]);
  }
  const bool takes_magnitudes = reducer.finish == Finish::root && input->type.kind == Kind::complex;
  const NodePtr values = takes_magnitudes ? input : cast_node(input, computed_type(type));
  const View result = allocate_view(*input->queue, reducer.finds_index ? long_type : type, kept);
  if (count == 0) {
    fill(result, reduction_of_nothing(reducer, type, input->shape));
  } else if (result.size() != 0) {
    ReductionPass(reducer, values, nullptr, result).run(mask, {count});
  }
  return result.with(row_major(remaining));
}

/// NumPy's `dot`: the sum of products along the last axis of `a`, and the last but one, or only, axis of `b`.
CLEAT_NOINLINE inline View dot(const NodePtr& a, const NodePtr& b, DType type) {
  const Shape &p = a->shape, &q = b->shape;
  NodePtr left = a;
  Shape axes;
  if (!p.empty() && !q.empty()) {
    const std::int64_t inner = q[q.rank() - std::min<size_t>(q.rank(), 2)];
    if (p.back() != inner)
      refuse({"dot of ", to_string(p), " and ", to_string(q), ": inner sizes ", p.back(), " and ", inner, " differ"});
    axes.push_back(q.rank() == 1 ? -1 : -2);
    if (q.rank() > 1) {
      Shape spaced;
      for (size_t axis = 0; axis + 3 < p.rank() + q.rank(); ++axis) spaced.push_back(axis + 1 < p.rank() ? p[axis] : 1);
      spaced.push_back(inner);
      spaced.push_back(1);
      left = reshaped(a, spaced);
    }
  }
  const NodePtr products = typed_node({Op::multiply, "dot"}, computed_type(type), left, b);
  return reduce({"dot", Op::add}, products, type, &axes, false);
}

}  // namespace cleat::detail
