// The nodes of gather, scatter, pad, concatenate, scan, sort and random numbers, with their gradients. None waits for
// the host.
#pragma once

#include <cleat/graph/gradient/term.hpp>
#include <cleat/kernels/index/bincount.hpp>
#include <cleat/kernels/index/join.hpp>
#include <cleat/kernels/index/scatter.hpp>
#include <cleat/kernels/index/take.hpp>
#include <cleat/kernels/ramp.hpp>
#include <cleat/kernels/random/philox.hpp>
#include <cleat/kernels/scan/cumsum.hpp>
#include <cleat/kernels/sort/sort.hpp>

#include <utility>
#include <vector>

namespace cleat::detail {

inline ArraySpec spec_of(const NodePtr& node) { return {node->shape, node->type}; }

/// `run(operands)` gives the one result.
template <class Run>
NodePtr routine_node(const char* name, const ArraySpec& result, std::vector<NodePtr> operands, const Run& run,
                     Pullback pullback = {}) {
  return call_node(
      name, result.dtype, result.shape, std::move(operands),
      [run](const Queue&, const std::vector<View>& views) { return std::vector<View>{run(views)}; },
      std::move(pullback));
}

/// 0, 1, 2 and so on. `queue` may be empty.
inline NodePtr counting_node(DType type, std::int64_t count, const std::optional<Queue>& queue) {
  const std::shared_ptr<Node> node =
      call_node("index", type, count, {}, [=](const Queue& home, const std::vector<View>&) {
        return std::vector<View>{ramp(home, type, count, scalar_of(0), scalar_of(1))};
      });
  node->queue = queue;
  return node;
}

/// The row-major index of each element.
inline NodePtr positions_in(const NodePtr& x) {
  return reshaped(counting_node(long_type, to_index(x->size()), x->queue), x->shape);
}

/// While a branch of `cond` is formed: whether it is taken.
inline thread_local const NodePtr* branch_condition = nullptr;

/// Both branches of a `cond` run, and an index in the one that is not taken must not be reported.
inline NodePtr guarded_indices(const NodePtr& indices) {
  if (branch_condition == nullptr) return indices;
  return choice_node(indices->type, *branch_condition, indices, constant_node(0));
}

/// Values for `target`, which may be a host number, in its type.
inline NodePtr values_for(const NodePtr& target, const NodePtr& values, const char* operation) {
  if (values->type.kind == Kind::complex && target->type.kind != Kind::complex)
    refuse({operation, " would drop an imaginary part. Use cleat::real or cleat::abs."});
  const NodePtr typed = cast_node(values, target->type);
  return typed->on_host ? full_node(typed, {}, target->queue) : typed;
}

inline NodePtr add_at_node(const NodePtr& target, const NodePtr& indices, const NodePtr& given);

/// Adds up the slices that were taken from each place.
inline NodePtr take_gradient(const NodePtr& x, const NodePtr& indices, AxisOrFlat axis, const NodePtr& cotangent) {
  const size_t along = axis ? checked_axis(*axis, x->shape, "take") : 0;
  const size_t outer = count_along(x->shape, (1U << along) - 1),
               extent = axis ? count_along(x->shape, 1U << along) : x->size(),
               inner = axis ? count_along(x->shape, ~((2U << along) - 1)) : 1;
  const Shape swapped{1, 0, 2};
  const NodePtr sums =
      add_at_node(calculus::filled(0, x->type, {extent, outer, inner}, *x), reshaped(indices, indices->size()),
                  transposed(reshaped(cotangent, {outer, indices->size(), inner}), &swapped, Front::tensor));
  return reshaped(transposed(sums, &swapped, Front::tensor), x->shape);
}

inline NodePtr take_node(const NodePtr& x, const NodePtr& indices, AxisOrFlat axis) {
  return routine_node(
      "take", take_spec(spec_of(x), spec_of(indices), axis), {x, guarded_indices(indices)},
      [axis](const std::vector<View>& v) { return take_view(v[0], v[1], axis); },
      [axis](const Backward& b) -> std::vector<NodePtr> {
        return {take_gradient(b.node->operands[0], b.node->operands[1], axis, b.cotangents[0])};
      });
}

inline NodePtr put_node(const NodePtr& target, const NodePtr& indices, const NodePtr& given) {
  const NodePtr values = values_for(target, given, "put");
  const auto pull_back = [](const Backward& b) -> std::vector<NodePtr> {
    const NodePtr &g = b.cotangents[0], &at = b.node->operands[1];
    // Among equal indices only the last has its value put.
    const NodePtr own = positions_in(at), last = put_node(calculus::filled(0, long_type, g->shape, *g), at, own);
    const calculus::Term is_put = calculus::Term(take_node(last, at, std::nullopt)) == calculus::Term(own);
    return {put_node(g, at, constant_node(0)), nullptr,
            calculus::choose(is_put, take_node(g, at, std::nullopt), 0).node};
  };
  return routine_node(
      "put", put_spec(spec_of(target), spec_of(indices), spec_of(values)), {target, guarded_indices(indices), values},
      [](const std::vector<View>& v) { return put_view(v[0], v[1], v[2]); }, pull_back);
}

/// The sums are taken in the type that `+=` would take them in.
inline NodePtr add_at_node(const NodePtr& target, const NodePtr& indices, const NodePtr& given) {
  const DType type = added_type(target->type, given);
  const NodePtr values = cast_node(given->on_host ? full_node(given, {}, target->queue) : given, type);
  const NodePtr wide = is_whole(target->type) ? target : cast_node(target, type);
  values_for(target, given, "add_at");
  const NodePtr sums = routine_node(
      "add_at", add_at_spec(spec_of(wide), spec_of(indices), {values->shape, wide->type}),
      {wide, guarded_indices(indices), values},
      [](const std::vector<View>& v) { return add_at_view(v[0], v[1], v[2]); },
      [](const Backward& b) -> std::vector<NodePtr> {
        return {b.cotangents[0], nullptr, take_node(b.cotangents[0], b.node->operands[1], 0)};
      });
  return cast_node(sums, target->type);
}

/// `weights` may be null.
inline NodePtr bincount_node(const NodePtr& bins, const NodePtr& weights, std::int64_t length) {
  std::vector<NodePtr> operands{guarded_indices(bins)};
  if (weights) operands.push_back(weights);
  const ArraySpec terms = spec_of(operands.back());
  return routine_node(
      "bincount", bincount_spec(spec_of(bins), weights ? &terms : nullptr, length), std::move(operands),
      [length](const std::vector<View>& v) { return bincount_view(v[0], v.size() > 1 ? &v[1] : nullptr, length); },
      [](const Backward& b) -> std::vector<NodePtr> {
        return {nullptr, take_node(b.cotangents[0], b.node->operands[0], 0)};
      });
}

inline NodePtr cumsum_node(const NodePtr& x, AxisOrFlat axis) {
  return routine_node(
      "cumsum", cumsum_spec(spec_of(x), axis), {x},
      [axis](const std::vector<View>& v) { return cumsum_view(v[0], axis); },
      [axis](const Backward& b) -> std::vector<NodePtr> {
        const size_t along = axis ? checked_axis(*axis, b.node->shape, "cumsum") : 0;
        const NodePtr sums = cumsum_node(calculus::flipped(b.cotangents[0], along), to_index(along));
        return {reshaped(calculus::flipped(sums, along), b.node->operands[0]->shape)};
      });
}

inline NodePtr sort_node(const NodePtr& x, std::int64_t axis, Order order, bool gives_indices) {
  const auto pull_back = [axis, order](const Backward& b) -> std::vector<NodePtr> {
    using calculus::Term;
    const NodePtr& keys = b.node->operands[0];
    if (keys->size() == 0) return {};
    const size_t along = checked_axis(axis, keys->shape, "sort");
    Layout starts = row_major(keys->shape);
    const std::int64_t step = std::exchange(starts.strides[along], 0);
    const Term origins =
        Term(sort_node(keys, axis, order, true)) * constant_node(step) + view_node(positions_in(keys), starts);
    return {put_node(calculus::filled(0, keys->type, keys->shape, *keys), origins.node, b.cotangents[0])};
  };
  return routine_node(
      gives_indices ? "argsort" : "sort", (gives_indices ? argsort_spec : sort_spec)(spec_of(x), axis), {x},
      [=](const std::vector<View>& v) { return sorted_along(v[0], axis, order, gives_indices); }, pull_back);
}

/// The parts are converted to their common type.
inline NodePtr concatenate_node(std::vector<NodePtr> parts, std::int64_t axis) {
  std::vector<ArraySpec> specs;
  specs.reserve(parts.size());
  OperandType type{parts.empty() ? DType{} : parts[0]->type};
  for (const NodePtr& part : parts) type = common_type(type, operand_type_of(part));
  for (NodePtr& part : parts) specs.push_back(spec_of(part = cast_node(part, type.type)));
  const ArraySpec whole = concatenate_spec(specs, axis);
  const auto pull_back = [axis](const Backward& b) {
    std::vector<NodePtr> slices;
    Layout slot = row_major(b.node->shape);
    for (const NodePtr& part : b.node->operands) {
      slot.shape = part->shape;
      slices.push_back(view_node(b.cotangents[0], slot));
      slot.offset += slot.shape[axis] * slot.strides[axis];
    }
    return slices;
  };
  return routine_node(
      "concatenate", whole, std::move(parts), [axis](const std::vector<View>& v) { return concatenate_views(v, axis); },
      pull_back);
}

inline NodePtr pad_node(const NodePtr& x, const PadWidths& widths, const Scalar& value) {
  const Scalar element = checked_as(value, x->type, "pad");
  return routine_node(
      "pad", pad_spec(spec_of(x), widths), {x},
      [widths, element](const std::vector<View>& v) {
        return pad_view(v[0], widths, bytes_of(element, element.type).data);
      },
      [widths](const Backward& b) -> std::vector<NodePtr> {
        return {view_node(b.cotangents[0], inside_border(b.node->shape, b.node->operands[0]->shape, widths))};
      });
}

/// The values, and the state for the next draw.
inline std::pair<NodePtr, NodePtr> draw_nodes(const NodePtr& state, const Shape& shape, const Distribution& from) {
  const ArraySpec values = draw_spec(spec_of(state), shape, from);
  if (state->queue) require_type(state->queue->device(), values.dtype, "a random draw");
  const NodePtr both =
      call_node("a random draw", bool_type, {}, {state}, [shape, from](const Queue&, const std::vector<View>& v) {
        const Draw draw = draw_view(v[0], shape, from);
        return std::vector<View>{draw.values, draw.state};
      });
  return {result_node(both, 0, values.dtype, values.shape), result_node(both, 1, state->type, state->shape)};
}

}  // namespace cleat::detail
