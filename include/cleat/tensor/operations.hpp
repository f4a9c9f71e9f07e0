// The algorithms and products of tensors. An index that is out of range touches no memory, and is an `InvalidArgument`
// from the next call that waits.
#pragma once

#include <cleat/kernels/gemm/options.hpp>
#include <cleat/kernels/sort/order.hpp>
#include <cleat/tensor/tensor.hpp>

#include <cstdint>
#include <utility>
#include <vector>

namespace cleat {
namespace detail {

CLEAT_API Tensor put_tensor(const Tensor& target, const Tensor& indices, const NodePtr& values, bool adds);
CLEAT_API Tensor filled_tensor(const Tensor& like, const Scalar& value);

template <class V>
using if_values = std::enable_if_t<is_operand<V> || is_tensor<V>, int>;

}  // namespace detail

/// These are as for arrays.
CLEAT_API Tensor matmul(const Tensor& a, const Tensor& b, const GemmOptions& options = {});
CLEAT_API Tensor take(const Tensor& x, const Tensor& indices);
CLEAT_API Tensor take(const Tensor& x, const Tensor& indices, detail::Axis axis);
CLEAT_API Tensor cumsum(const Tensor& x);
CLEAT_API Tensor cumsum(const Tensor& x, detail::Axis axis);
CLEAT_API Tensor sort(const Tensor& x, detail::Axis axis = -1, Order order = Order::ascending);
CLEAT_API Tensor argsort(const Tensor& x, detail::Axis axis = -1, Order order = Order::ascending);
inline Tensor sort(const Tensor& x, Order order) { return sort(x, -1, order); }
inline Tensor argsort(const Tensor& x, Order order) { return argsort(x, -1, order); }

/// The parts are converted to their common type.
CLEAT_API Tensor concatenate(const Tensors& parts, detail::Axis axis = 0);

/// With exactly `length` bins, since no shape may depend on a value.
CLEAT_API Tensor bincount(const Tensor& x, std::int64_t length);
CLEAT_API Tensor bincount(const Tensor& x, const Tensor& weights, std::int64_t length);

/// What `put` and `add_at` would make of a copy of `target`.
template <class V, detail::if_values<V> = 0>
[[nodiscard]] Tensor put(const Tensor& target, const Tensor& indices, const V& values) {
  return detail::put_tensor(target, indices, detail::node_of(values), false);
}
template <class V, detail::if_values<V> = 0>
[[nodiscard]] Tensor add_at(const Tensor& target, const Tensor& indices, const V& values) {
  return detail::put_tensor(target, indices, detail::node_of(values), true);
}

/// Constants with the shape and type of `x`. Nothing is stored.
template <class Number, std::enable_if_t<detail::is_host_number<Number>, int> = 0>
Tensor full_like(const Tensor& x, const Number& value) {
  return detail::filled_tensor(x, detail::scalar_of(value));
}
inline Tensor zeros_like(const Tensor& x) { return full_like(x, 0); }
inline Tensor ones_like(const Tensor& x) { return full_like(x, 1); }

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/primitives/calls.hpp>
#include <cleat/graph/primitives/product.hpp>

namespace cleat {
namespace detail {

CLEAT_API Tensor put_tensor(const Tensor& target, const Tensor& indices, const NodePtr& values, bool adds) {
  return as_tensor((adds ? add_at_node : put_node)(node_of(target), node_of(indices), values));
}

CLEAT_API Tensor filled_tensor(const Tensor& like, const Scalar& value) {
  return as_tensor(full_node(scalar_node(checked_as(value, like.dtype(), "full_like")), like.shape(), like.queue()));
}

}  // namespace detail

CLEAT_API Tensor matmul(const Tensor& a, const Tensor& b, const GemmOptions& options) {
  return detail::as_tensor(detail::product_node(detail::node_of(a), detail::node_of(b), options));
}
CLEAT_API Tensor take(const Tensor& x, const Tensor& indices) {
  return detail::as_tensor(detail::take_node(detail::node_of(x), detail::node_of(indices), std::nullopt));
}
CLEAT_API Tensor take(const Tensor& x, const Tensor& indices, detail::Axis axis) {
  return detail::as_tensor(detail::take_node(detail::node_of(x), detail::node_of(indices), axis.number));
}
CLEAT_API Tensor cumsum(const Tensor& x) {
  return detail::as_tensor(detail::cumsum_node(detail::node_of(x), std::nullopt));
}
CLEAT_API Tensor cumsum(const Tensor& x, detail::Axis axis) {
  return detail::as_tensor(detail::cumsum_node(detail::node_of(x), axis.number));
}
CLEAT_API Tensor sort(const Tensor& x, detail::Axis axis, Order order) {
  return detail::as_tensor(detail::sort_node(detail::node_of(x), axis.number, order, false));
}
CLEAT_API Tensor argsort(const Tensor& x, detail::Axis axis, Order order) {
  return detail::as_tensor(detail::sort_node(detail::node_of(x), axis.number, order, true));
}
CLEAT_API Tensor concatenate(const Tensors& parts, detail::Axis axis) {
  return detail::as_tensor(detail::concatenate_node(detail::nodes_of(parts), axis.number));
}
CLEAT_API Tensor bincount(const Tensor& x, std::int64_t length) {
  return detail::as_tensor(detail::bincount_node(detail::node_of(x), nullptr, length));
}
CLEAT_API Tensor bincount(const Tensor& x, const Tensor& weights, std::int64_t length) {
  return detail::as_tensor(detail::bincount_node(detail::node_of(x), detail::node_of(weights), length));
}

}  // namespace cleat
#endif
