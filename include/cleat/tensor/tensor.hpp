// A value of any element type that is computed when it is asked for.
#pragma once

#include <cleat/array/layer.hpp>

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace cleat {

using Tensors = std::vector<Tensor>;

namespace detail {

struct TensorState;

CLEAT_API std::shared_ptr<TensorState> tensor_state(NodePtr node);
CLEAT_API NodePtr node_in(TensorState& state);
CLEAT_API const Shape& shape_in(const TensorState& state);
/// Computes the tensors together, on the queue of the first, and makes each a load of its value.
CLEAT_API void compute(const Tensor* tensors, size_t count);

}  // namespace detail

/// A shared handle to an immutable value. Operations on tensors launch nothing: they form a graph, which is fused into
/// kernels when a value is asked for. It throws `InvalidArgument` then if cleat has written to an array that it reads.
class Tensor {
 public:
  /// Has no value, as for an Array.
  Tensor() = default;
  /// From an array or an expression, with no copy.
  template <class A, detail::if_array_like<A> = 0>
  Tensor(const A& x) : Tensor(detail::Inside(), detail::node_of(x)) {
    detail::checked_operand_type<A>();
  }

  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  ~Tensor() = default;
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  const Shape& shape() const { return detail::shape_in(state()); }
  DType dtype() const { return detail::type_of(inside()); }
  size_t ndim() const { return shape().rank(); }
  size_t size() const { return detail::element_count(shape()); }
  /// That of its first array.
  Queue queue() const { return detail::queue_of(inside()); }

  /// Computes it, unless that has been done, and lets go of its graph. The array is the tensor's own memory. Another
  /// element type is refused.
  template <class T>
  Array<T> as() const {
    if (dtype() != dtype_of<T>())
      detail::refuse(
          {"a Tensor of ", to_string(dtype()), " was asked for as ", to_string(dtype_of<T>()), ". Use cleat::cast."});
    detail::compute(this, 1);
    return detail::array_of<T>(detail::view_of(inside()));
  }

  /// Views, as of an Array. A reshape that needs a copy gets one.
  template <class... Indices, std::enable_if_t<!detail::gathers<Indices...>, int> = 0>
  Tensor operator()(const Indices&... indices) const {
    return with(detail::indexed(inside(), {detail::Index(indices)...}, detail::Front::tensor));
  }
  template <class... Indices, std::enable_if_t<detail::gathers<Indices...>, int> = 0>
  auto operator()(const Indices&... indices) const {
    return detail::gathered(*this, indices...);
  }
  Tensor transpose() const { return with(detail::transposed(inside(), nullptr, detail::Front::tensor)); }
  Tensor transpose(const Shape& axes) const { return with(detail::transposed(inside(), &axes, detail::Front::tensor)); }
  Tensor reshape(const Shape& extents) const { return with(detail::reshaped(inside(), extents)); }
  Tensor view(DType type) const { return type == dtype() ? *this : with(detail::retyped_node(inside(), type)); }
  template <class U>
  Tensor view() const {
    return view(dtype_of<U>());
  }

 private:
  friend struct detail::Inside;
  friend void detail::compute(const Tensor*, size_t);
  Tensor(detail::Inside, detail::NodePtr node) : state_(detail::tensor_state(std::move(node))) {}
  static Tensor with(detail::NodePtr node) { return {detail::Inside(), std::move(node)}; }

  detail::TensorState& state() const {
    if (!state_) detail::refuse_unset("Tensor");
    return *state_;
  }
  detail::NodePtr inside() const { return detail::node_in(state()); }

  std::shared_ptr<detail::TensorState> state_;
};

namespace detail {

inline Tensor as_tensor(NodePtr node) { return Inside::wrap<Tensor>(std::move(node)); }

inline std::vector<NodePtr> nodes_of(const Tensors& tensors) {
  std::vector<NodePtr> nodes;
  nodes.reserve(tensors.size());
  for (const Tensor& tensor : tensors) nodes.push_back(node_of(tensor));
  return nodes;
}

inline Tensors as_tensors(const std::vector<NodePtr>& nodes) {
  Tensors tensors;
  tensors.reserve(nodes.size());
  for (const NodePtr& node : nodes) tensors.push_back(as_tensor(node));
  return tensors;
}

}  // namespace detail

/// Computes tensors together, so that they share their kernels and what they have in common. It does not wait.
inline Tensors eval(Tensors tensors) {
  detail::compute(tensors.data(), tensors.size());
  return tensors;
}

inline Tensor eval(const Tensor& tensor) {
  detail::compute(&tensor, 1);
  return tensor;
}

/// As `cast<T>`.
inline Tensor cast(const Tensor& x, DType type) {
  return detail::as_tensor(detail::settled(detail::cast_node(detail::node_of(x), type)));
}

inline Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return detail::as_tensor(detail::broadcast(detail::node_of(x), shape, "broadcast_to"));
}

/// Computes it, and gives what an array of its values prints as.
template <class A, std::enable_if_t<detail::is_tensor<A>, int> = 0>
std::string to_string(const A& x) {
  return detail::text_of(detail::view_of(detail::node_of(eval(x))));
}

template <class Traits, class A, std::enable_if_t<detail::is_tensor<A>, int> = 0>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const A& x) {
  return out << to_string(x);
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/lineage.hpp>

#include <mutex>
#include <unordered_set>

namespace cleat::detail {

struct TensorState {
  explicit TensorState(NodePtr given) : shape(given->shape), node(std::move(given)) {}

  const Shape shape;
  std::mutex mutex;
  NodePtr node;
};

CLEAT_API std::shared_ptr<TensorState> tensor_state(NodePtr node) {
  return std::make_shared<TensorState>(std::move(node));
}

CLEAT_API NodePtr node_in(TensorState& state) {
  const std::lock_guard<std::mutex> lock(state.mutex);
  return state.node;
}

CLEAT_API const Shape& shape_in(const TensorState& state) { return state.shape; }

CLEAT_API void compute(const Tensor* tensors, size_t count) {
  std::vector<TensorState*> states;
  std::unordered_set<const TensorState*> seen;
  PlanRequest request;
  for (const Tensor* tensor = tensors; tensor != tensors + count; ++tensor) {
    NodePtr node = tensor->inside();
    if (node->op() == Op::load || !seen.insert(&tensor->state()).second) continue;
    if (node->trace != 0) refuse_traced_value();
    if (!states.empty()) require_same_context(queue_of(request.outputs[0]).context(), queue_of(node).context(), "eval");
    states.push_back(&tensor->state());
    request.outputs.push_back(std::move(node));
  }
  if (states.empty()) return;
  const Queue& queue = queue_of(request.outputs[0]);
  const std::vector<View> values =
      states.size() == 1 ? std::vector<View>{evaluate(request.outputs[0])} : make_plan(request, queue).run(queue, {});
  LineageWriter lineage;
  const auto visit = [&](const NodePtr& node) { return !node->has_gradient && (lineage.add(node), true); };
  for_each_node(request.outputs, visit, /*with_sources=*/true);
  for (size_t k = 0; k < states.size(); ++k) {
    const std::shared_ptr<Node> load = lineage.load_of(*request.outputs[k], values[k]);
    load->former = request.outputs[k]->serial;
    const std::lock_guard<std::mutex> lock(states[k]->mutex);
    if (states[k]->node == request.outputs[k]) states[k]->node = load;
  }
}

}  // namespace cleat::detail
#endif
