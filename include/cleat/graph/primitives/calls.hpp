// The nodes of gather, scatter, pad, concatenate, scan, sort and random numbers. None waits for the host.
#pragma once

#include <cleat/graph/forming/operations.hpp>
#include <cleat/kernels/index/bincount.hpp>
#include <cleat/kernels/index/join.hpp>
#include <cleat/kernels/index/scatter.hpp>
#include <cleat/kernels/index/take.hpp>
#include <cleat/kernels/random/philox.hpp>
#include <cleat/kernels/scan/cumsum.hpp>
#include <cleat/kernels/sort/sort.hpp>

#include <utility>
#include <vector>

namespace cleat::detail {

inline ArraySpec spec_of(const NodePtr& node) { return {node->shape, node->type}; }

/// `run(operands)` gives the one result.
template <class Run>
NodePtr routine_node(const char* name, const ArraySpec& result, std::vector<NodePtr> operands, const Run& run) {
  return call_node(name, result.dtype, result.shape, std::move(operands),
                   [run](const Queue&, const std::vector<View>& views) { return std::vector<View>{run(views)}; });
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

inline NodePtr take_node(const NodePtr& x, const NodePtr& indices, AxisOrFlat axis) {
  return routine_node("take", take_spec(spec_of(x), spec_of(indices), axis), {x, guarded_indices(indices)},
                      [axis](const std::vector<View>& v) { return take_view(v[0], v[1], axis); });
}

inline NodePtr put_node(const NodePtr& target, const NodePtr& indices, const NodePtr& given) {
  const NodePtr values = values_for(target, given, "put");
  return routine_node("put", put_spec(spec_of(target), spec_of(indices), spec_of(values)),
                      {target, guarded_indices(indices), values},
                      [](const std::vector<View>& v) { return put_view(v[0], v[1], v[2]); });
}

/// The sums are taken in the type that `+=` would take them in.
inline NodePtr add_at_node(const NodePtr& target, const NodePtr& indices, const NodePtr& given) {
  const DType type = added_type(target->type, given);
  const NodePtr values = cast_node(given->on_host ? full_node(given, {}, target->queue) : given, type);
  const NodePtr wide = is_whole(target->type) ? target : cast_node(target, type);
  values_for(target, given, "add_at");
  const NodePtr sums = routine_node("add_at", add_at_spec(spec_of(wide), spec_of(indices), {values->shape, wide->type}),
                                    {wide, guarded_indices(indices), values},
                                    [](const std::vector<View>& v) { return add_at_view(v[0], v[1], v[2]); });
  return cast_node(sums, target->type);
}

/// `weights` may be null.
inline NodePtr bincount_node(const NodePtr& bins, const NodePtr& weights, std::int64_t length) {
  std::vector<NodePtr> operands{guarded_indices(bins)};
  if (weights) operands.push_back(weights);
  const ArraySpec terms = spec_of(operands.back());
  return routine_node(
      "bincount", bincount_spec(spec_of(bins), weights ? &terms : nullptr, length), std::move(operands),
      [length](const std::vector<View>& v) { return bincount_view(v[0], v.size() > 1 ? &v[1] : nullptr, length); });
}

inline NodePtr cumsum_node(const NodePtr& x, AxisOrFlat axis) {
  return routine_node("cumsum", cumsum_spec(spec_of(x), axis), {x},
                      [axis](const std::vector<View>& v) { return cumsum_view(v[0], axis); });
}

inline NodePtr sort_node(const NodePtr& x, std::int64_t axis, Order order, bool gives_indices) {
  return routine_node(gives_indices ? "argsort" : "sort", (gives_indices ? argsort_spec : sort_spec)(spec_of(x), axis),
                      {x}, [=](const std::vector<View>& v) { return sorted_along(v[0], axis, order, gives_indices); });
}

/// The parts are converted to their common type.
inline NodePtr concatenate_node(std::vector<NodePtr> parts, std::int64_t axis) {
  std::vector<ArraySpec> specs;
  specs.reserve(parts.size());
  OperandType type{parts.empty() ? DType{} : parts[0]->type};
  for (const NodePtr& part : parts) type = common_type(type, operand_type_of(part));
  for (NodePtr& part : parts) specs.push_back(spec_of(part = cast_node(part, type.type)));
  const ArraySpec whole = concatenate_spec(specs, axis);
  return routine_node("concatenate", whole, std::move(parts),
                      [axis](const std::vector<View>& v) { return concatenate_views(v, axis); });
}

inline NodePtr pad_node(const NodePtr& x, const PadWidths& widths, const Scalar& value) {
  const Scalar element = checked_as(value, x->type, "pad");
  return routine_node("pad", pad_spec(spec_of(x), widths), {x}, [widths, element](const std::vector<View>& v) {
    return pad_view(v[0], widths, bytes_of(element, element.type).data);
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
