// Writing, adding and counting at arrays of indices. No result depends on a race.
#pragma once

#include <cleat/algorithm/operands.hpp>

#include <cstdint>
#include <type_traits>

namespace cleat {
namespace detail {

CLEAT_API Event put_values(const View& target, const View& indices, const NodePtr& values);
CLEAT_API Event add_values(const View& target, const View& indices, const NodePtr& values);
CLEAT_API View bin_sums(const View& bins, const View* weights, std::int64_t minlength);
CLEAT_API NodePtr element_node(const Queue& queue, DType type, const void* element);

/// Values for elements of type `T`: an array, an expression, a number, or else one element on the host.
template <class T, class V>
NodePtr values_node(const Queue& queue, const V& values) {
  if constexpr (is_array_like<V> || (is_host_number<V> && is_host_number<T>)) {
    return node_for<T>(values);
  } else {
    const auto element = static_cast<T>(values);
    return element_node(queue, dtype_of<T>(), &element);
  }
}

}  // namespace detail

/// Sets the elements of `target` at row-major `indices` to `values`: a host value, or an array that broadcasts to the
/// indices. Among equal indices the last wins, and a negative one counts from the end. Blocks to check them.
template <class T, class I, class V, detail::if_arrays<I> = 0>
Event put(const Array<T>& target, const I& indices, const V& values) {
  return detail::put_values(detail::view_of(target), detail::index_view(indices),
                            detail::values_node<T>(target.queue(), values));
}

/// `target[indices] += values` along the first axis, with a repeated index adding each time, as NumPy's `add.at`.
/// Floats repeat bit for bit. Blocks to check the indices.
template <class T, class I, class V, detail::if_arrays<I> = 0>
Event add_at(const Array<T>& target, const I& indices, const V& values) {
  static_assert(detail::dtype_of<T>().kind != detail::Kind::opaque && !std::is_same_v<T, bool>,
                "cleat: add_at adds numbers. To set flags or structs, use put.");
  return detail::add_values(detail::view_of(target), detail::index_view(indices),
                            detail::values_node<T>(target.queue(), values));
}

/// How often each of 0, 1, ... occurs in `x`, up to its largest value and in at least `minlength` bins. Blocks.
template <class I, detail::if_arrays<I> = 0>
auto bincount(const I& x, std::int64_t minlength = 0) {
  return detail::array_of<std::int64_t>(detail::bin_sums(detail::index_view(x), nullptr, minlength));
}

/// The sum of the `weights` in each bin, in their own type: but integers in 64 bits, and 16-bit floats in `float`.
template <class I, class W, detail::if_arrays<I, W> = 0>
auto bincount(const I& x, const W& weights, std::int64_t minlength = 0) {
  using Weight = typename W::value_type;
  using Sum = std::conditional_t<detail::is_narrow(dtype_of<Weight>()), float, detail::RunningSum<Weight>>;
  static_assert(detail::dtype_of<Sum>().kind != detail::Kind::opaque, "cleat: weights must be numbers");
  const detail::View terms = detail::view_of(weights);
  return detail::array_of<Sum>(detail::bin_sums(detail::index_view(x), &terms, minlength));
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/forming/promotion.hpp>
#include <cleat/kernels/index/bincount.hpp>
#include <cleat/kernels/index/scatter.hpp>

namespace cleat::detail {

CLEAT_API NodePtr element_node(const Queue& queue, DType type, const void* element) {
  const View view = allocate_view(queue, type, {});
  fill_elements(view, element);
  return load_node(view);
}

/// The values in memory, as `type`. A host number goes to the target's queue.
inline View values_as(DType type, const NodePtr& values, const View& target) {
  const NodePtr node = cast_node(values, type);
  if (node->queue) return view_of(node);
  View number = allocate_view(target.queue, type, {});
  assign(number, node, nullptr);
  return number;
}

CLEAT_API Event put_values(const View& target, const View& indices, const NodePtr& values) {
  Event done;
  put_into(target, indices, values_as(target.dtype, values, target), Strays::refused, &done);
  return or_marker(target.queue, done);
}

CLEAT_API Event add_values(const View& target, const View& indices, const NodePtr& given) {
  added_shape(spec_of(target), spec_of(indices));
  const DType type = added_type(target.dtype, given);
  const View values = values_as(type, given, target);
  if (type != target.dtype && !is_whole(target.dtype)) {
    const View wide = converted(target, type);
    add_into(wide, indices, values, Strays::refused, nullptr);
    return copy(target, wide);
  }
  Event done;
  add_into(target, indices, values, Strays::refused, &done);
  return or_marker(target.queue, done);
}

CLEAT_API View bin_sums(const View& bins, const View* weights, std::int64_t minlength) {
  if (minlength < 0) refuse({"bincount: minlength cannot be negative, and is ", minlength});
  const std::int64_t needed = to_index(check_indices(bins, {any_extent, false}, "bincount"));
  return bincount_view(bins, weights, std::max(needed, minlength), Strays::absent);
}

}  // namespace cleat::detail
#endif
