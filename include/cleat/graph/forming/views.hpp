// Views of nodes. A view of an array is another load; that of anything else is a node, which fusion sees through.
#pragma once

#include <cleat/codegen/copy.hpp>
#include <cleat/graph/node.hpp>

#include <memory>
#include <optional>

namespace cleat::detail {

/// The load of other elements of the same array, which is as stale as this one, or null if strides cannot give them.
inline std::shared_ptr<Node> viewed_load(const Node& load, const Layout& picked) {
  const std::optional<Layout> layout = compose(picked, load.layout);
  if (!layout) return nullptr;
  const View view = view_in(load).with(*layout);
  std::vector<std::shared_ptr<const Watch>> watches = load.watches;
  if (!watches[0]->was_written()) watches[0] = std::make_shared<Watch>(view.storage.watches(), region_of(view));
  return watched_load(view, std::move(watches));
}

/// The same small expression on views of its arrays, or null. Writes to their other elements then leave it usable.
inline NodePtr on_views(const NodePtr& node, const Layout& picked) {
  if (node->on_host) return node;
  if (node->op() == Op::load) return viewed_load(*node, picked);
  std::vector<NodePtr> operands;
  for (const NodePtr& operand : node->operands) {
    const std::optional<Layout> own = compose(picked, broadcast(row_major(operand->shape), node->shape, "a view"));
    if (!operands.emplace_back(own ? on_views(operand, *own) : nullptr)) return nullptr;
  }
  const std::shared_ptr<Node> viewed = new_node(node->operation, node->type, picked.shape, std::move(operands));
  viewed->on_host = false;
  viewed->queue = node->queue;
  return viewed;
}

inline NodePtr plain_view(const NodePtr& base, const Layout& layout) {
  const std::shared_ptr<Node> view =
      new_node({Op::view, "a view", base->operation.provisional}, base->type, layout.shape, {base});
  view->layout = layout;
  return view;
}

#if CLEAT_DEFINES_API
CLEAT_API NodePtr view_node(const NodePtr& node, const Layout& layout, Front front) {
  if (layout.shape == node->shape && is_identity(layout)) return node;
  // A gradient may be asked for by any tensor on the way, so none is skipped.
  if (front == Front::tensor && is_floating(node->type) && !node->operation.provisional) {
    const NodePtr view = plain_view(node, canonical(layout));
    const std::shared_ptr<Node> load = node->op() == Op::load ? viewed_load(*node, layout) : nullptr;
    return load ? differentiated_as(load, view) : view;
  }
  if (node->op() == Op::load || (front == Front::expr && node->is_small)) {
    if (NodePtr viewed = on_views(node, layout)) return viewed;
    if (!is_number(node->type))
      return view_node(load_node(copy_of(view_of(node))), layout, front);  // no kernel takes it
  }
  const std::optional<Layout> direct = node->op() == Op::view ? compose(layout, node->layout) : std::nullopt;
  return direct ? plain_view(node->operands[0], *direct) : plain_view(node, canonical(layout));
}
#endif

}  // namespace cleat::detail
