// Finding, picking and placing elements along an axis. Of arrays, a call that is given indices blocks to check them.
#pragma once

#include <cleat/algorithm/scatter.hpp>
#include <cleat/algorithm/select.hpp>
#include <cleat/numpy/views.hpp>

#include <cstdint>
#include <vector>

namespace cleat {

/// Whether `searchsorted` goes before or after the elements that equal a value.
enum class Side { left, right };

/// The elements that `topk` has picked, and their `int64_t` positions along the axis.
template <class Values, class Indices>
struct TopK {
  Values values;
  Indices indices;
};

namespace detail {

CLEAT_API Tensors nonzero_positions(const Tensor& x);
/// The row-major positions in `shape` that `indices` name along an axis.
CLEAT_API Tensor positions_along(const Shape& shape, const Tensor& indices, std::int64_t axis, const char* operation,
                                 Front front);
CLEAT_API TopK<Tensor, Tensor> top_of(const Tensor& x, std::int64_t k, std::int64_t axis, Order order);
CLEAT_API Tensor searched(const Tensor& sorted, const Tensor& values, Side side);
CLEAT_API Tensor one_hot_of(const Tensor& indices, std::int64_t classes, DType type, Front front);

}  // namespace detail

/// For each axis, the `int64_t` positions of the elements that are not zero, in row-major order. Blocks.
template <class A, detail::if_array_or_tensor<A> = 0>
auto nonzero(const A& x) {
  std::vector<decltype(detail::result_of<detail::index_type, A>(x))> positions;
  for (const Tensor& along : detail::nonzero_positions(x))
    positions.push_back(detail::result_of<detail::index_type, A>(along));
  return positions;
}

/// `take`, with indices from the host, as in `take(x, {0, 2})`.
template <class A, class Integer = std::int64_t, detail::if_array_or_tensor<A> = 0>
auto take(const A& x, const std::vector<Integer>& indices) {
  return take(x, to_device(x.queue(), indices));
}
template <class A, class Integer = std::int64_t, detail::if_array_or_tensor<A> = 0>
auto take(const A& x, const std::vector<Integer>& indices, detail::Axis axis) {
  return take(x, to_device(x.queue(), indices), axis);
}

/// For each line along the axis, the elements that the same line of `indices` names. The other axes broadcast.
template <class A, class I, detail::if_arrays_or_tensors<A, I> = 0>
auto take_along_axis(const A& x, const I& indices, detail::Axis axis = -1) {
  const Tensor at = detail::positions_along(x.shape(), indices, axis.number, "take_along_axis", detail::front_of<A, I>);
  return detail::result_like<detail::Lead<A, I>>(take(Tensor(x), at));
}

/// Sets those elements to `values`: a host number, or an array that broadcasts. Among equal indices the last wins.
template <class T, class I, class V, detail::if_array_like<I> = 0, detail::if_operand<V> = 0>
Event put_along_axis(const Array<T>& target, const I& indices, const V& values, detail::Axis axis) {
  const Tensor at =
      detail::positions_along(target.shape(), indices, axis.number, "put_along_axis", detail::Front::expr);
  return put(target, at.as<std::int64_t>(), values);
}

/// What that would make of a copy of `target`.
template <class A, class V, std::enable_if_t<detail::is_tensor<A>, int> = 0, detail::if_values<V> = 0>
[[nodiscard]] Tensor put_along_axis(const A& target, const Tensor& indices, const V& values, detail::Axis axis) {
  return put(target,
             detail::positions_along(target.shape(), indices, axis.number, "put_along_axis", detail::Front::tensor),
             values);
}

/// The first `k` along an axis that `sort` would give, by default the largest, and where they were.
template <class A, detail::if_array_or_tensor<A> = 0>
auto topk(const A& x, std::int64_t k, detail::Axis axis = -1, Order order = Order::descending) {
  TopK<Tensor, Tensor> top = detail::top_of(x, k, axis.number, order);
  if constexpr (detail::is_tensor<A>) {
    return top;
  } else {
    using T = typename A::value_type;
    const Tensors both = eval(Tensors{top.values, top.indices});
    return TopK<Array<T>, Array<std::int64_t>>{both[0].as<T>(), both[1].as<std::int64_t>()};
  }
}

/// The `int64_t` positions at which `values`, an array or a host number, would keep a sorted vector in order.
template <class A, class V, detail::if_array_or_tensor<A> = 0, detail::if_values<V> = 0>
auto searchsorted(const A& sorted, const V& values, Side side = Side::left) {
  return detail::result_of<detail::index_type, A, V>(detail::searched(sorted, detail::operand_tensor(values), side));
}

/// With a new last axis of `classes` elements, which is 1 at the index and 0 elsewhere.
template <class T = float, class I, detail::if_array_or_tensor<I> = 0>
auto one_hot(const I& indices, std::int64_t classes) {
  return detail::result_like<detail::Lead<Array<T>, I>>(
      detail::one_hot_of(indices, classes, dtype_of<T>(), detail::front_of<I>));
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/kernels/sort/search.hpp>
#include <cleat/kernels/sort/top.hpp>

namespace cleat::detail {

CLEAT_API Tensors nonzero_positions(const Tensor& x) {
  require_rank(x, 1, Shape::max_rank, "nonzero", "at least one axis");
  const Tensor flat = as_tensor(true_positions(node_of(x)));
  const Layout layout = row_major(x.shape());
  Tensors positions;
  for (size_t axis = 0; axis < x.ndim(); ++axis)
    positions.push_back(x.ndim() == 1 ? flat : flat / layout.strides[axis] % layout.shape[axis]);
  return positions;
}

CLEAT_API Tensor positions_along(const Shape& shape, const Tensor& indices, std::int64_t given_axis,
                                 const char* operation, Front front) {
  const size_t axis = checked_axis(given_axis, shape, operation);
  if (indices.ndim() != shape.rank())
    refuse({operation, " of ", to_string(shape), ": the indices ", to_string(indices.shape()), " need as many axes"});
  const Shape lines = collapsed(shape, 1U << axis);
  broadcast_shapes(lines, indices.shape(), operation);
  const std::int64_t length = shape[axis], step = row_major(shape).strides[axis];
  const Tensor line = counting(indices, to_index(element_count(lines))).reshape(lines);
  const Tensor places = as_tensor(places_node(node_of(indices), static_cast<size_t>(length), operation, front));
  return step == 1 ? line * length + places : (line / step * length + places) * step + line % step;
}

CLEAT_API TopK<Tensor, Tensor> top_of(const Tensor& x, std::int64_t k, std::int64_t axis, Order order) {
  require_keys(x.dtype(), "topk");
  const std::int64_t length = x.shape()[checked_axis(axis, x.shape(), "topk")];
  if (k < 0 || k > length) refuse({"topk of ", to_string(x.shape()), ": k must be from 0 to ", length, ", and is ", k});
  if (!selection_suits(static_cast<size_t>(length), static_cast<size_t>(k), traits(x.queue().device()))) {
    const Tensor indices = part_of(argsort(x, axis, order), axis, {0, k});
    return {take_along_axis(x, indices, axis), indices};
  }
  const Tensor rows = moveaxis(x, axis, -1);
  const Tensor at = as_tensor(
      routine_node("topk", {with_axis_replaced(rows.shape(), rows.ndim() - 1, k), long_type}, {node_of(rows)},
                   [=](const std::vector<View>& v) { return top_positions(v[0], static_cast<size_t>(k), order); }));
  return {moveaxis(take(rows, at), -1, axis), moveaxis(at % length, -1, axis)};
}

CLEAT_API Tensor searched(const Tensor& sorted, const Tensor& values, Side side) {
  require_rank(sorted, 1, 1, "searchsorted", "a sorted vector");
  const NodePtr given = node_of(values);
  DType type = common_type({sorted.dtype()}, operand_type_of(given)).type;
  require_keys(type, "searchsorted");
  if (is_whole(sorted.dtype()) != is_whole(values.dtype()) && (!given->on_host || is_whole(sorted.dtype())))
    type = widest_real(sorted);
  const auto search = [&](const NodePtr& wanted, DType as) {
    const NodePtr typed = cast_node(wanted, as);
    return as_tensor(
        routine_node("searchsorted", {wanted->shape, long_type},
                     {cast_node(node_of(sorted), as), typed->on_host ? full_node(typed, {}, sorted.queue()) : typed},
                     [side](const std::vector<View>& v) { return search_view(v[0], v[1], side == Side::right); }));
  };
  if (!type.is_integer() || (holds(type, *given) && holds(type, *node_of(sorted)))) return search(given, type);
  // No type holds both, so a value that the vector's own cannot hold is beyond one of its ends.
  const Tensor found = search(given, sorted.dtype()), zero = zeros_like(found);
  const Tensor everywhere = given->on_host ? as_tensor(full_node(given, {}, sorted.queue())) : values;
  return where(cast(everywhere, sorted.dtype()) == everywhere, found,
               where(everywhere < 0, zero, zero + sorted.shape()[0]));
}

CLEAT_API Tensor one_hot_of(const Tensor& indices, std::int64_t classes, DType type, Front front) {
  require_indices(indices.dtype(), "one_hot");
  if (classes < 0) refuse({"one_hot: the number of classes cannot be negative, and is ", classes});
  const Tensor checked =
      as_tensor(unless(node_of(indices < 0 || indices >= classes),
                       "one_hot: an index is negative, or not below the number of classes", node_of(indices), front));
  return cast(checked(ellipsis, newaxis) == counting(indices, classes), type);
}

}  // namespace cleat::detail
#endif
