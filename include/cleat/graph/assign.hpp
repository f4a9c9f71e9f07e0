// Writes a node's value to an array that it may read.
#pragma once

#include <cleat/graph/evaluate.hpp>
#include <cleat/graph/forming/conversion.hpp>

namespace cleat::detail {

inline void assign_small(const View& target, const NodePtr& node, Event* done) {
  SmallFusion work(target.shape);
  const std::uint16_t result = work.add(*node);
  bool in_place = false;
  for (size_t k = 0; k < work.fusion.loads.size(); ++k) {
    const Storage& storage = *work.bindings[1 + k].storage;
    if (!share_memory(storage, target.storage)) continue;
    const View read{work.fusion.loads[k].layout, target.queue, storage, work.fusion.loads[k].type};
    if (clobbers(target, read)) return copy_elements(target, evaluate(node, target.queue, done), done);
    in_place |= may_overlap(target, read);
  }
  if (node->op() != Op::load) return work.run(result, target, target, done, in_place);
  if (!in_place) copy_elements(target, view_in(*node), done);
}

inline void assign_planned(const View& target, const NodePtr& node, Event* done) {
  if (target.size() == 0) return;
  // Only the last kernel writes the target. It may read it at the same elements, unless a view stands between.
  bool reads_target = false, is_clobbered = false, has_views = false;
  for_each_node({node}, [&](const NodePtr& each) {
    has_views |= each->op() == Op::view;
    if (each->op() != Op::load || !may_overlap(target, view_in(*each))) return true;
    reads_target = true;
    is_clobbered |= clobbers(target, view_in(*each));
    return true;
  });
  if (is_clobbered || (reads_target && has_views))
    return copy_elements(target, evaluate(node, target.queue, done), done);
  PlanRequest request{{broadcast(node->on_host ? full_node(node, {}, target.queue) : node, target.shape, "assign")}};
  request.target = &target;
  make_plan(request, target.queue).run(target.queue, {}, &target, done);
}

#if CLEAT_DEFINES_API
CLEAT_API void assign(const View& target, const NodePtr& source, Event* done) {
  if (source->queue) require_same_context(target.context(), source->queue->context(), "assign");
  if (!broadcasts_to(source->shape, target.shape))
    refuse({"assign: a value of shape ", to_string(source->shape), " does not broadcast to the array's shape ",
            to_string(target.shape)});
  const NodePtr node = cast_node(source, target.dtype);
  if (node->op() == Op::scalar && target.is_contiguous())
    return fill_elements(target, bytes_of(node->scalar, target.dtype).data, done);
  (SmallFusion::suits(*node, target.shape) ? assign_small : assign_planned)(target, node, done);
}
#endif

}  // namespace cleat::detail
