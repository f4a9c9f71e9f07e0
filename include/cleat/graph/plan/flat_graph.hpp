// A graph as a list of values, in which equal nodes are one and producers have been lowered. No recursion is used.
#pragma once

#include <cleat/graph/node.hpp>

#include <algorithm>
#include <deque>
#include <numeric>
#include <string>
#include <unordered_map>
#include <vector>

namespace cleat::detail {

using ValueId = size_t;
inline constexpr size_t nowhere = SIZE_MAX;

/// What a plan is made for.
struct PlanRequest {
  std::vector<NodePtr> outputs;
  std::vector<NodePtr> inputs{};     // nodes whose values come with each run
  std::vector<Layout> placements{};  // of those, with offsets below `shift_step`
  std::vector<size_t> donated{};     // inputs whose memory an output may take
  const Layout* target = nullptr;    // where the only output goes, in place of a new array
  // An input is donated only to the output at its position. A run that fails halfway then leaves each old or new.
  bool donates_in_order = false;
};

/// Memory from outside is an `Op::input` that any index may reach, and an array is a view of that.
struct Value {
  const Node* node;
  Op op;
  std::vector<ValueId> operands;
  const Layout* layout = nullptr;  // of a view
  std::uint64_t serial = 0;
};

class FlatGraph {
 public:
  /// A value's elements in the memory of `stored`.
  struct Read {
    ValueId stored;
    Layout layout;
  };

  FlatGraph(const PlanRequest& request, const Target& target) : target_(target) {
    for (size_t k = 0; k < request.inputs.size(); ++k)
      memories.push_back(append({request.inputs[k].get(), Op::input, {}}));
    for (size_t k = 0; k < request.inputs.size(); ++k)
      ids_[request.inputs[k].get()] =
          append({request.inputs[k].get(), Op::view, {memories[k]}, &request.placements[k]});
    std::unordered_set<ValueId> claimed;
    for (const NodePtr& output : request.outputs) {
      const ValueId id = flatten(output.get());
      const bool is_its_own = request.target == nullptr && claimed.insert(owner(id)).second;
      if (!is_its_own) layouts_.push_back(canonical(row_major(output->shape)));
      outputs.push_back(is_its_own ? owner(id)
                                   : append({output.get(), Op::view, {id}, &layouts_.back(), values[id].serial}));
    }
  }

  std::vector<Value> values;
  std::vector<ValueId> outputs;   // each is stored, and no two are the same
  std::vector<ValueId> memories;  // the inputs, and then the arrays in the graph
  std::vector<const Node*> loads;
  std::vector<Storage> constants;  // the memory of those arrays

  /// The values in the order in which they were formed, which keeps apart what the user kept apart.
  std::vector<ValueId> order() const {
    std::vector<ValueId> ids(values.size());
    std::iota(ids.begin(), ids.end(), 0);
    std::stable_sort(ids.begin(), ids.end(),
                     [this](ValueId a, ValueId b) { return values[a].serial < values[b].serial; });
    return ids;
  }

  /// How a primitive finds an operand. Views are seen through, but for a small part of what has yet to be computed.
  Read read(ValueId id) const {
    Read found{id, canonical(row_major(values[id].node->shape))};
    while (values[found.stored].op == Op::view) {
      const Value &view = values[found.stored], &base = values[view.operands[0]];
      const std::optional<Layout> layout = compose(found.layout, *view.layout);
      if (!layout || (is_elementwise(base.op) && view.node->size() < base.node->size() / 2)) break;
      found = {view.operands[0], *layout};
    }
    return found;
  }

 private:
  ValueId append(Value value) {
    values.push_back(std::move(value));
    return values.size() - 1;
  }

  /// The value whose memory holds this one as it is: reshaping moves nothing.
  ValueId owner(ValueId id) const {
    while (values[id].op == Op::view && is_identity(*values[id].layout)) {
      const Value& base = values[values[id].operands[0]];
      if (base.op == Op::input || base.node->size() != values[id].node->size()) break;
      id = values[id].operands[0];
    }
    return id;
  }

  ValueId flatten(const Node* root) {
    struct Frame {
      const Node* node;
      std::uint64_t serial;  // no later than that of any node above it, which lowering would break
      size_t next = 0;
      const Node* lowered = nullptr;
    };
    std::vector<Frame> stack;
    if (ids_.count(root) == 0) stack.push_back({root, root->serial});
    while (!stack.empty()) {
      Frame& frame = stack.back();
      const Node& node = *frame.node;
      const Node* wanted = frame.next < node.operands.size() ? node.operands[frame.next++].get() : nullptr;
      if (wanted == nullptr && frame.lowered == nullptr && node.producer) wanted = frame.lowered = lower(node);
      if (wanted == nullptr) {
        const ValueId id = frame.lowered != nullptr ? ids_.at(frame.lowered) : add(node, frame.serial);
        ids_[&node] = id;
        stack.pop_back();
      } else if (ids_.count(wanted) == 0) {
        stack.push_back({wanted, std::min(wanted->serial, frame.serial)});
      }
    }
    return ids_.at(root);
  }

  const Node* lower(const Node& node) {
    std::vector<Operand> operands;
    operands.reserve(node.operands.size());
    for (const NodePtr& operand : node.operands)
      operands.push_back({read(ids_.at(operand.get())).layout, operand->type});
    return lowered_.emplace_back(node.producer->lowered(node, operands, target_)).get();
  }

  ValueId memory_of(const Node& load) {
    std::string key(1, static_cast<char>(Op::input));
    append_bytes(key, load.storage.get());
    key += describe(load.type);
    const auto [entry, is_new] = equal_.try_emplace(key, values.size());
    if (is_new) {
      memories.push_back(append({&load, Op::input, {}}));
      constants.push_back(load.storage);
    }
    return entry->second;
  }

  ValueId add(const Node& node, std::uint64_t serial) {
    if (node.op() == Op::input) refuse_traced_value();
    check_computable(node);
    Value value{&node, node.op(), {}, &node.layout, serial};
    for (const NodePtr& operand : node.operands) value.operands.push_back(ids_.at(operand.get()));
    if (node.op() == Op::load) {
      loads.push_back(&node);
      value.op = Op::view;
      value.operands.push_back(memory_of(node));
    }
    if (node.op() == Op::cast && node.operands[0]->type == node.type && !node.operands[0]->on_host)
      return value.operands[0];
    // Equal scalars stay apart, or else a new value would change the kernel.
    if (node.op() == Op::scalar || node.op() == Op::primitive) return append(std::move(value));

    std::string key{static_cast<char>(value.op), static_cast<char>(node.type.kind), static_cast<char>(node.type.size)};
    for (const ValueId operand : value.operands) append_bytes(key, operand);
    if (value.op == Op::result) append_bytes(key, node.result);
    if (value.op == Op::reduce) append_bytes(key.append(node.reducer->name), node.axes);
    if (value.op == Op::view) append_bytes(key, node.layout.offset);
    for (size_t axis = 0; (value.op == Op::view || value.op == Op::cast) && axis < node.shape.rank(); ++axis) {
      append_bytes(key, node.shape[axis]);
      if (value.op == Op::view) append_bytes(key, node.layout.strides[axis]);
    }
    const auto [entry, is_new] = equal_.try_emplace(std::move(key), values.size());
    if (is_new) return append(std::move(value));
    values[entry->second].serial = std::min(values[entry->second].serial, serial);
    return entry->second;
  }

  const Target& target_;
  std::unordered_map<const Node*, ValueId> ids_;
  std::unordered_map<std::string, ValueId> equal_;  // by the bytes of an operation and its operands
  std::vector<NodePtr> lowered_;
  std::deque<Layout> layouts_;
};

}  // namespace cleat::detail
