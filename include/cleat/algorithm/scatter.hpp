// Writing and adding at arrays of indices. The indices are sorted first, so that the result depends on no race.
#pragma once

#include <cleat/algorithm/cumsum.hpp>
#include <cleat/algorithm/indices.hpp>
#include <cleat/algorithm/own_templates.hpp>
#include <cleat/algorithm/radix_sort.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>

namespace cleat {
namespace detail {

/// Checked indices, counted from the start and stably sorted, with the position that each had.
CLEAT_NOINLINE inline SortedPairs grouped_indices(const Queue& queue, const View& indices, std::int64_t extent) {
  const auto limit = static_cast<std::uint64_t>(extent);
  const View keys = allocate_view(queue, counter_type(limit), {indices.size()});
  own_elementwise(cat({cl_name(keys.dtype), " *key, const long *index, long extent"}),
                  "key[i] = index[i] < 0 ? index[i] + extent : index[i]", {"wrap_indices"})
      ->run({keys, indices, extent});
  return RadixSort(keys, Order::ascending, limit).pairs_with_positions();
}

inline std::string grouped_arguments(const SortedPairs& grouped) {
  return cat({"const ", cl_name(grouped.keys.dtype), " *key, const ", cl_name(grouped.values.dtype), " *position, "});
}

/// `values` in the target's type and the given shape.
CLEAT_NOINLINE inline View values_for(const View& target, const View& indices, const View& values, const Shape& shape,
                                      const char* operation) {
  require_same_context(target, indices, operation);
  require_same_context(target, values, operation);
  const View typed = converted(values, target.dtype);
  return typed.with(broadcast(typed, shape, operation));
}

CLEAT_NOINLINE inline Event put_values(const View& target, const View& given_indices, const View& given_values) {
  const View values = values_for(target, given_indices, given_values, given_indices.shape, "put");
  const std::int64_t extent = to_index(target.size());
  const SortedPairs grouped =
      grouped_indices(target.queue, checked_indices(given_indices, -extent, extent, "put"), extent);
  return own_elementwise(grouped_arguments(grouped) + "const element *values, element *target",
                         "if (i + 1 == n || key[i + 1] != key[i]) target[key[i]] = values[position[i]]",
                         moving("put", target.dtype))
      ->run({grouped.keys, grouped.values, values, target});
}

/// Each column of the values is scanned in the order of the sorted indices, and a run's last item is its sum.
CLEAT_NOINLINE inline Event add_at_checked(const View& target, const View& indices, const View& values) {
  const SortedPairs grouped = grouped_indices(target.queue, indices, target.shape[0]);
  const size_t count = indices.size(), width = size_after(target.shape, 0);
  const auto for_each_column = [&](const View& view) { return view.with(broadcast(view, {width, count}, "add_at")); };
  Addition addition = addition_in("add_at", target.dtype);
  append(addition.options.preamble, {"long column_of(long i, long count) { return ",
                                     width == 1                    ? "0"
                                     : width * count <= UINT32_MAX ? "(uint)i / (uint)count"
                                                                   : "i / count",
                                     "; }"});
  const std::string arguments =
      grouped_arguments(grouped) + "const stored *values, stored *target, long count, long width";
  return own_fold("add_at", addition.total,
                  {arguments, "widen(values[position[i] * width + column_of(i, count)])", "plus(a, b)", "zero()",
                   "const long column = column_of(i, count), at = key[i] * width + column;\n"
                   "if (i + 1 == (column + 1) * count || key[i + 1] != key[i])\n"
                   "  target[at] = narrow(plus(widen(target[at]), item));",
                   "i == column_of(i, count) * count || key[i - 1] != key[i]"},
                  addition.options)
      ->scan({for_each_column(grouped.keys), for_each_column(grouped.values), values, target, count, width});
}

CLEAT_NOINLINE inline Event add_values(const View& target, const View& indices, const View& given_values) {
  checked_axis(0, target.shape, "add_at");
  const View values =
      values_for(target, indices, given_values, with_axis_replaced(target.shape, 0, indices.shape), "add_at");
  return add_at_checked(target, checked_indices(indices, -target.shape[0], target.shape[0], "add_at"), values);
}

CLEAT_NOINLINE inline View bin_sums(const View& given_bins, const View& weights, DType type, std::int64_t minlength) {
  if (minlength < 0) refuse({"bincount: minlength cannot be negative, and is ", minlength});
  const View bins = checked_indices(given_bins, 0, INT64_MAX, "bincount");
  const Fold* length =
      own_fold("bincount_length", dtype_of<std::int64_t>(), {"const long *bin", "bin[i] + 1", "max(a, b)", "0"});
  View sums = allocate_view(bins.queue, type, {std::max(read_long(length->reduce({bins})), minlength)});
  const View values = values_for(sums, bins, weights, bins.shape, "bincount");
  const unsigned char zero = 0;
  fill_bytes(sums.queue, sums.storage, 0, sums.size() * type.size, &zero, 1);
  add_at_checked(sums, bins, values);
  return sums;
}

/// An array's view, or a host value as an array of rank 0.
template <class T, class V>
View operand_view(const Queue& queue, const V& values) {
  if constexpr (is_array_like<V>) {
    return view_of(values);
  } else {
    const auto element = static_cast<T>(values);
    View view = allocate_view(queue, dtype_of<T>(), {});
    fill_elements(view, &element);
    return view;
  }
}

}  // namespace detail

/// Sets the elements of `target` at row-major `indices` to `values`: a host value, or an array that broadcasts to the
/// indices. Among equal indices the last wins, and a negative one counts from the end. Blocks to check them.
template <class T, class I, class V, detail::if_arrays<I> = 0>
Event put(const Array<T>& target, const I& indices, const V& values) {
  return detail::put_values(detail::view_of(target), detail::index_view(indices),
                            detail::operand_view<T>(target.queue(), values));
}

/// `target[indices] += values` along the first axis, with a repeated index adding each time, as NumPy's `add.at`.
/// Floats repeat bit for bit. Blocks to check the indices.
template <class T, class I, class V, detail::if_arrays<I> = 0>
Event add_at(const Array<T>& target, const I& indices, const V& values) {
  static_assert(detail::dtype_of<T>().kind != detail::Kind::opaque && !std::is_same_v<T, bool>,
                "cleat: add_at adds numbers. To set flags or structs, use put.");
  return detail::add_values(detail::view_of(target), detail::index_view(indices),
                            detail::operand_view<T>(target.queue(), values));
}

/// How often each of 0, 1, ... occurs in `x`, up to its largest value and in at least `minlength` bins. Blocks.
template <class I, detail::if_arrays<I> = 0>
auto bincount(const I& x, std::int64_t minlength = 0) {
  const detail::View bins = detail::index_view(x);
  return detail::array_of<std::int64_t>(detail::bin_sums(bins, detail::operand_view<std::int64_t>(bins.queue, 1),
                                                         detail::dtype_of<std::int64_t>(), minlength));
}

/// The sum of the `weights` in each bin, in their own type, or in 64 bits if they are integers.
template <class I, class W, detail::if_arrays<I, W> = 0>
auto bincount(const I& x, const W& weights, std::int64_t minlength = 0) {
  using Sum = detail::RunningSum<typename W::value_type>;
  static_assert(detail::dtype_of<Sum>().kind != detail::Kind::opaque, "cleat: weights must be numbers");
  return detail::array_of<Sum>(
      detail::bin_sums(detail::index_view(x), detail::view_of(weights), detail::dtype_of<Sum>(), minlength));
}

}  // namespace cleat
