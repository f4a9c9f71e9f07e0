// Groups of values that become one kernel each, and the ways in which a group may grow.
#pragma once

#include <cleat/codegen/reduce/row_plan.hpp>
#include <cleat/graph/plan/flat_graph.hpp>

#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

namespace cleat::detail {

/// A value as one group needs it. It is loaded, unless it has been inlined.
struct Use {
  ValueId value;
  size_t group;
  Layout layout;  // which of its elements stands at each position of the group's shape
  bool is_inlined = false;
  size_t operands[3] = {nowhere, nowhere, nowhere};  // other uses
  size_t same_as = nowhere;
};

struct Group {
  enum class Kind {
    open,       // a map, or a row kernel once it has `reduced` axes
    reduction,  // that takes several work-groups for a row
    producer,
  };
  struct Store {
    size_t use;
    Layout layout;
  };

  Shape shape;
  size_t depth;  // it runs after all deeper groups that it reads
  Kind kind = Kind::open;
  AxisSet reduced = 0;
  std::vector<size_t> frontier{};  // the uses that would be loads
  std::vector<Store> stores{};     // none once it has been merged into another
  std::vector<size_t> members{};   // all its uses
  size_t instructions = 0, scalar_bytes = 0, reductions = 0;
  bool has_pairs = false;
  size_t producer = nowhere;  // its use
};

/// A shape that both can be reshaped to by splitting axes, if there is one. They have as many elements.
inline std::optional<Shape> common_refinement(const Shape& a, const Shape& b) {
  Shape refined;
  std::int64_t left = 1, right = 1;
  for (size_t i = 0, j = 0;;) {
    while (left == 1 && i < a.rank()) left = a[i++];
    while (right == 1 && j < b.rank()) right = b[j++];
    const std::int64_t common = std::min(left, right);
    if (common == 1) return refined;
    if (std::max(left, right) % common != 0 || refined.rank() == Shape::max_rank) return std::nullopt;
    refined.push_back(common);
    left /= common, right /= common;
  }
}

/// Whether the positions outside the repeating axes have each of `count` elements once.
inline bool covers_once(const Layout& layout, size_t count) {
  std::int64_t span = 1;
  for (size_t turn = 0; turn < layout.rank(); ++turn)
    for (size_t axis = 0; axis < layout.rank(); ++axis)
      if (layout.strides[axis] == span) span *= layout.shape[axis];
  return layout.offset == 0 && static_cast<size_t>(span) == count &&
         count_along(layout.shape, ~repeating_axes(layout)) == count;
}

class Groups {
 public:
  Groups(const FlatGraph& graph, const Target& target) : uses_of(graph.values.size()), graph_(graph), target_(target) {}

  std::deque<Group> groups;
  std::deque<Use> uses;
  std::vector<std::vector<size_t>> uses_of;  // each value

  Group& group_of(size_t use) { return groups[uses[use].group]; }

  /// Starts a group that stores a value, and gives the use of that.
  size_t start(ValueId id, size_t depth, const Layout& stored) {
    const Shape& shape = graph_.values[id].node->shape;
    groups.push_back({shape, depth});
    const size_t use = request(id, groups.size() - 1, canonical(row_major(shape)));
    groups.back().stores.push_back({use, canonical(stored)});
    return use;
  }

  /// Computes a view or an operation in the group that uses it.
  bool inline_elements(size_t use) {
    const Value& value = graph_.values[uses[use].value];
    Group& group = group_of(use);
    // A long chain stops a little short, so that the few nodes at its sides still fit.
    const size_t margin = value.node->weight.nodes > 4 ? 2 : 0;
    const bool is_free = value.op == Op::view || value.node->on_host || group.instructions == 0;
    if (!is_free && !fits(group, value.operands.size() - 1 + margin, 8 * margin)) return false;
    if (group.kind == Group::Kind::producer && has_pairs(value)) return false;
    std::optional<Layout> layouts[3];
    if (!operand_layouts(use, layouts)) {
      const bool may_refine = group.kind == Group::Kind::open && group.reduced == 0 && is_whole_value(use);
      const std::optional<Shape> finer = may_refine ? common_refinement(group.shape, value.node->shape) : std::nullopt;
      if (!finer || !respace(group, *finer) || !operand_layouts(use, layouts)) return false;
    }
    mark_inlined(use);
    for (size_t k = 0; k < value.operands.size(); ++k)
      uses[use].operands[k] = request(value.operands[k], uses[use].group, *layouts[k]);
    return true;
  }

  /// Makes the group a row kernel, if it is not one. `is_root` says that nothing else is in it.
  bool inline_reduction(size_t use, bool is_root) {
    const Node& node = *graph_.values[uses[use].value].node;
    const Shape& full = node.operands[0]->shape;
    Group& group = group_of(use);
    const bool has_rows = count_along(full, node.axes) > 1 && suits_rows(full, node.axes, target_);
    if (!is_root &&
        (!has_rows || group.kind != Group::Kind::open || group.reductions == most_row_reductions || !fits(group, 0, 0)))
      return false;
    if (is_root && !has_rows) group.kind = Group::Kind::reduction;

    std::optional<Layout> layout;
    if (group.reduced == 0 && is_whole_value(use) && respace(group, node.shape)) {
      for_each_layout(group, [&](Layout& each) { each.shape = full; });
      group.shape = full;
      layout = canonical(row_major(full));
      group.reduced = has_rows ? repeating_axes(uses[use].layout) : node.axes;
    } else if (layout = row_layout(uses[use].layout, node);
               !layout || !take_rows(group, repeating_axes(uses[use].layout))) {
      return false;
    }
    ++group.reductions;
    mark_inlined(use);
    uses[use].operands[0] = request(graph_.values[uses[use].value].operands[0], uses[use].group, *layout);
    return true;
  }

  /// Makes the rest of the group a producer's epilogue.
  bool inline_producer(size_t use, bool is_root) {
    const Node& node = *graph_.values[uses[use].value].node;
    Group& group = group_of(use);
    if (!is_root) {
      if (group.kind != Group::Kind::open || group.reduced != 0 || group.stores.size() != 1 || group.has_pairs)
        return false;
      const DType stored = graph_.values[uses[group.stores[0].use].value].node->type;
      if (!is_identity(group.stores[0].layout) || !is_whole_value(use) || !node.producer->takes_epilogue(node, stored))
        return false;
      if (!fits(group, 0, 0, Group::Kind::producer) || !respace(group, node.shape)) return false;
    }
    group.kind = Group::Kind::producer;
    group.producer = use;
    mark_inlined(use);
    return true;
  }

  /// Whether a group that computes a value could also store it. With `follows_rows`, it may become a row kernel for
  /// that.
  bool can_store(size_t use, bool follows_rows) {
    Group& group = group_of(use);
    const Layout& layout = uses[use].layout;
    if (group.kind != Group::Kind::open || !fits(group, 3, 0) ||
        !covers_once(layout, graph_.values[uses[use].value].node->size()))
      return false;
    const AxisSet repeats = repeating_axes(layout);
    return repeats == 0 || repeats == group.reduced || (follows_rows && take_rows(group, repeats));
  }

  /// Joins the group of `other` to that of `use`, if they have one shape and one depth.
  bool merge(size_t use, size_t other) {
    const size_t number = uses[use].group;
    Group &a = group_of(use), &b = group_of(other);
    if (&a == &b || a.kind != Group::Kind::open || b.kind != Group::Kind::open ||
        !(uses[use].layout == uses[other].layout))
      return false;
    if ((a.reduced != b.reduced && a.reduced != 0 && b.reduced != 0) ||
        a.reductions + b.reductions > most_row_reductions)
      return false;
    if (a.has_pairs != b.has_pairs ||
        !fits(a, b.frontier.size() + b.stores.size() + b.scalar_bytes / 16 + 4, b.instructions))
      return false;
    a.reduced |= b.reduced;
    a.instructions += b.instructions, a.scalar_bytes += b.scalar_bytes, a.reductions += b.reductions;
    for (const size_t member : b.members) uses[member].group = number;
    for (const size_t load : b.frontier) {
      uses[load].same_as = find(a, uses[load].value, uses[load].layout);
      if (uses[load].same_as == nowhere) a.frontier.push_back(load);
    }
    a.members.insert(a.members.end(), b.members.begin(), b.members.end());
    a.stores.insert(a.stores.end(), b.stores.begin(), b.stores.end());
    b = {{}, b.depth};
    return true;
  }

 private:
  bool has_pairs(const Value& value) const {
    const auto is_of_pairs = [](const NodePtr& operand) { return is_pair(operand->type); };
    return is_pair(value.node->type) ||
           std::any_of(value.node->operands.begin(), value.node->operands.end(), is_of_pairs);
  }

  bool is_whole_value(size_t use) const {
    return is_identity(uses[use].layout) && uses[use].layout.size() == graph_.values[uses[use].value].node->size();
  }

  /// Whether a kernel has room for more arrays and instructions. Beyond these limits compilers slow down or spill.
  bool fits(const Group& group, size_t arrays, size_t instructions, std::optional<Group::Kind> kind = {}) const {
    const bool is_epilogue = kind.value_or(group.kind) == Group::Kind::producer;
    const auto bytes_of = [](const Layout& layout) {
      return 16 + 8 * static_cast<size_t>(
                          std::count_if(layout.strides.begin(), layout.strides.end(), [](auto s) { return s != 0; }));
    };
    size_t bytes = 88 + group.scalar_bytes + 8 * group.shape.rank() + arrays * (16 + 8 * group.shape.rank());
    for (const size_t load : group.frontier) bytes += bytes_of(uses[load].layout);
    for (const Group::Store& store : group.stores) bytes += bytes_of(store.layout);
    return group.frontier.size() + group.stores.size() + arrays <= (is_epilogue ? 16U : 52U) &&
           group.instructions + instructions < (is_epilogue ? 128U : 512U) &&
           bytes <= (is_epilogue ? 512 : target_.parameter_bytes);
  }

  size_t find(const Group& group, ValueId id, const Layout& layout) const {
    for (const size_t load : group.frontier)
      if (uses[load].value == id && uses[load].layout == layout) return load;
    return nowhere;
  }

  size_t request(ValueId id, size_t number, const Layout& layout) {
    Group& group = groups[number];
    if (const size_t known = find(group, id, layout); known != nowhere) return known;
    const size_t use = uses.size();
    uses.push_back({id, number, layout});
    group.members.push_back(use);
    const Node& node = *graph_.values[id].node;
    if (graph_.values[id].op == Op::scalar) {
      group.scalar_bytes += 8 * words_of(node.type);
    } else {
      group.frontier.push_back(use);
      uses_of[id].push_back(use);
    }
    return use;
  }

  void mark_inlined(size_t use) {
    Group& group = group_of(use);
    const Value& value = graph_.values[uses[use].value];
    uses[use].is_inlined = true;
    group.frontier.erase(std::find(group.frontier.begin(), group.frontier.end(), use));
    group.instructions += value.op == Op::view ? 0 : 1;
    group.has_pairs |= has_pairs(value);
  }

  bool operand_layouts(size_t use, std::optional<Layout>* layouts) const {
    const Value& value = graph_.values[uses[use].value];
    const Layout& own = uses[use].layout;
    if (value.op == Op::view) return (layouts[0] = compose(own, *value.layout)).has_value();
    for (size_t k = 0; k < value.operands.size(); ++k) {
      const Shape& shape = value.node->operands[k]->shape;
      layouts[k] =
          shape == value.node->shape ? own : compose(own, broadcast(row_major(shape), value.node->shape, "fusion"));
      if (!layouts[k]) return false;
    }
    return true;
  }

  template <class Change>
  void for_each_layout(Group& group, const Change& change) {
    for (const size_t load : group.frontier) change(uses[load].layout);
    for (Group::Store& store : group.stores) change(store.layout);
  }

  /// Gives the group another shape with the same positions in the same order, or changes nothing.
  bool respace(Group& group, const Shape& shape) {
    if (group.shape == shape) return true;
    bool is_possible = true;
    Layout other;
    for_each_layout(group, [&](const Layout& each) { is_possible = is_possible && try_reshape(each, shape, other); });
    if (!is_possible) return false;
    for_each_layout(group, [&](Layout& each) { each = canonical(reshaped(each, shape)); });
    group.shape = shape;
    return true;
  }

  bool take_rows(Group& group, AxisSet axes) const {
    if (group.reduced != 0 || axes == 0 || !suits_rows(group.shape, axes, target_))
      return axes != 0 && group.reduced == axes;
    group.reduced = axes;
    return true;
  }

  /// For a reduction that is used at `result`, which repeats it along a row: where its operand's elements stand.
  static std::optional<Layout> row_layout(const Layout& result, const Node& reduction) {
    const Layout whole = row_major(reduction.operands[0]->shape);
    const AxisSet row_axes = repeating_axes(result);
    const Layout row{collapsed(whole.shape, ~reduction.axes), whole.strides};
    const Shape row_shape = collapsed(result.shape, ~row_axes);
    Layout along;
    if (row.size() != element_count(row_shape) || !try_reshape(row, row_shape, along)) return std::nullopt;
    std::optional<Layout> layout = compose(result, {reduction.shape, whole.strides});
    for (size_t axis = 0; layout && axis < result.rank(); ++axis)
      if (has_axis(row_axes, axis)) layout->strides[axis] = along.strides[axis];
    return layout;
  }

  const FlatGraph& graph_;
  const Target& target_;
};

}  // namespace cleat::detail
