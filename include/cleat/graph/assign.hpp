// Writing the value of an expression into a view.
#pragma once

#include <cleat/graph/forming/conversion.hpp>

namespace cleat::detail {

/// Converts the node's value to the target's type, and broadcasts it there. All is read before anything is written.
CLEAT_NOINLINE inline void assign(const View& target, const NodePtr& source, Event* done) {
  if (source->queue != nullptr) require_same_context(target.context(), source->queue->context(), "assign");
  if (!broadcasts_to(source->shape, target.shape))
    refuse({"assign: a value of shape ", to_string(source->shape), " does not broadcast to the array's shape ",
            to_string(target.shape)});
  const NodePtr node = fitted(cast_node(source, target.dtype), target.rank(), done);
  if (node->operation.op == Op::scalar && target.is_contiguous())
    return fill_elements(target, bytes_of(node->scalar, target.dtype).data, done);

  Formula formula;
  formula.add(node);
  for (const Step& step : formula.steps())
    if (step.node->view && clobbers(target, *step.node->view))
      return copy_elements(target, evaluate(node, target.queue, done), done);
  if (!node->view) return run_elementwise(target, formula, done);
  if (!may_overlap(target, *node->view)) copy_elements(target, *node->view, done);
}

CLEAT_NOINLINE inline Event assign(const View& target, const NodePtr& source) {
  Event done;
  assign(target, source, &done);
  return or_marker(target.queue, done);
}

/// Broadcasts, converts and minds overlap, as `assign` does. Structs are copied too.
inline Event copy(const View& to, const View& from) { return assign(to, load_node(from)); }
inline Event fill(const View& view, const Scalar& scalar) { return assign(view, scalar_node(scalar)); }

}  // namespace cleat::detail
