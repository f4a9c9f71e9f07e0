// Writing and adding at arrays of indices. The indices are sorted first, so that the result depends on no race.
#pragma once

#include <cleat/algorithm/cumsum.hpp>
#include <cleat/algorithm/indices.hpp>
#include <cleat/algorithm/own_templates.hpp>
#include <cleat/kernels/sort/radix_sort.hpp>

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

/// `values` in the given type and shape.
CLEAT_NOINLINE inline View values_for(const View& target, const View& indices, const NodePtr& values, DType type,
                                      const Shape& shape, const char* operation) {
  require_same_context(target, indices, operation);
  const NodePtr node = cast_node(values, type);
  if (node->queue != nullptr) require_same_context(target.context(), node->queue->context(), operation);
  const View typed = node->queue != nullptr ? view_of(node) : allocate_view(target.queue, type, {});
  if (node->queue == nullptr) assign(typed, node, nullptr);
  return typed.with(broadcast(typed, shape, operation));
}

CLEAT_NOINLINE inline Event put_values(const View& target, const View& given_indices, const NodePtr& given_values) {
  const View values = values_for(target, given_indices, given_values, target.dtype, given_indices.shape, "put");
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

// The first work-item of each run of equal indices adds the run's values to one column.
inline constexpr char add_in_turn_kernel[] = R"(
kernel void add_in_turn(global @element* target, global const @key* key, global const @position* position,
                        global const @stored* values, long first, long end, long width) {
  for (long item = get_global_id(0); item < (end - first) * width; item += get_global_size(0)) {
    const long head = first + item / width, column = item % width, row = key[head];
    if (head > first && key[head - 1] == row) continue;
    @element total = target[row * width + column];
    for (long k = head; k < end && key[k] == row; ++k) {
      const @wide a = @widened, b = @term, sum = @sum;
      total = @narrowed;
    }
    target[row * width + column] = total;
  }
}
)";

CLEAT_COLD inline std::string add_in_turn_source(DType element, DType wide, const SortedPairs& grouped) {
  std::string prelude;
  const Speller speller(prelude, 1);
  const std::string kernel =
      with_fields(add_in_turn_kernel, {{"element", speller.type(element)},
                                       {"key", speller.type(grouped.keys.dtype)},
                                       {"position", speller.type(grouped.values.dtype)},
                                       {"stored", speller.stored_type(wide)},
                                       {"widened", speller.cast(element, wide, "total")},
                                       {"wide", speller.type(wide)},
                                       {"term", speller.unpack(wide, "values[position[k] * width + column]")},
                                       {"sum", speller.apply(Op::add, wide, "a", "b")},
                                       {"narrowed", speller.cast(wide, element, "sum")}});
  return prelude + kernel;
}

/// Adds floating-point values to integers. Each sum is truncated, so they cannot be regrouped.
CLEAT_COLD inline Event add_in_turn(const View& target, const View& indices, const View& values) {
  const Queue& queue = target.queue;
  if (values.size() == 0) return queue.marker();
  const SortedPairs grouped = grouped_indices(queue, indices, target.shape[0]);
  const View totals = copy_of(target), terms = copy_of(values), keys = copy_of(grouped.keys),
             positions = copy_of(grouped.values);
  BuiltKernel& kernel =
      cached_kernel(queue,
                    cat({"add_in_turn ", describe(target.dtype), " ", describe(values.dtype), " ", keys.dtype.size,
                         positions.dtype.size}),
                    [&] { return generated_source(queue, add_in_turn_source(target.dtype, values.dtype, grouped)); });
  const size_t count = indices.size(), width = size_after(target.shape, 0);
  const size_t group = traits(queue.device()).group_size;
  // Some drivers cut long loops short.
  const auto window = static_cast<size_t>(std::min<std::uint64_t>(traits(queue.device()).max_turns / 4, count));
  for (size_t first = 0; first < count; first += window) {
    const size_t end = std::min(count, first + window), items = std::min((end - first) * width, size_t{1} << 30);
    launch(queue, kernel, groups_of(ceil_div(items, group), group),
           {writes(totals.storage), reads(keys.storage), reads(positions.storage), reads(terms.storage),
            value(to_index(first)), value(to_index(end)), value(to_index(width))});
  }
  return copy(target, totals);
}

CLEAT_NOINLINE inline Event add_values(const View& target, const View& given_indices, const NodePtr& given_values) {
  checked_axis(0, target.shape, "add_at");
  // The type that `+=` adds in. Integers wrap alike in any.
  DType type = target.dtype;
  if (is_number(type) && is_number(given_values->type) && !is_whole(given_values->type))
    type = operand_type(Op::add, {type}, operand_type_of(given_values));
  if (overflows_half(type, given_values)) type = float_type;
  const View values = values_for(target, given_indices, given_values, type,
                                 with_axis_replaced(target.shape, 0, given_indices.shape), "add_at");
  const View indices = checked_indices(given_indices, -target.shape[0], target.shape[0], "add_at");
  if (type == target.dtype) return add_at_checked(target, indices, values);
  if (is_whole(target.dtype)) return add_in_turn(target, indices, values);
  const View wide = converted(target, type);
  add_at_checked(wide, indices, values);
  return copy(target, wide);
}

CLEAT_NOINLINE inline View bin_sums(const View& given_bins, const NodePtr& weights, DType type,
                                    std::int64_t minlength) {
  if (minlength < 0) refuse({"bincount: minlength cannot be negative, and is ", minlength});
  const View bins = checked_indices(given_bins, 0, INT64_MAX, "bincount");
  const Fold* length =
      own_fold("bincount_length", dtype_of<std::int64_t>(), {"const long *bin", "bin[i] + 1", "max(a, b)", "0"});
  View sums = allocate_view(bins.queue, type, {std::max(read_long(length->reduce({bins})), minlength)});
  const View values = values_for(sums, bins, weights, type, bins.shape, "bincount");
  const unsigned char zero = 0;
  fill_bytes(sums.queue, sums.storage, 0, sums.size() * type.size, &zero, 1);
  add_at_checked(sums, bins, values);
  return sums;
}

/// Values for elements of type `T`: an array, an expression, a number, or else one element on the host.
template <class T, class V>
NodePtr values_node(const Queue& queue, const V& values) {
  if constexpr (is_array_like<V> || (is_host_number<V> && is_host_number<T>)) {
    return node_for<T>(values);
  } else {
    const auto element = static_cast<T>(values);
    const View view = allocate_view(queue, dtype_of<T>(), {});
    fill_elements(view, &element);
    return load_node(view);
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
  return detail::array_of<std::int64_t>(
      detail::bin_sums(detail::index_view(x), detail::node_of(1), detail::dtype_of<std::int64_t>(), minlength));
}

/// The sum of the `weights` in each bin, in their own type: but in 64 bits for integers, and in `float` for halves.
template <class I, class W, detail::if_arrays<I, W> = 0>
auto bincount(const I& x, const W& weights, std::int64_t minlength = 0) {
  using Weight = typename W::value_type;
  using Sum = std::conditional_t<std::is_same_v<Weight, half>, float, detail::RunningSum<Weight>>;
  static_assert(detail::dtype_of<Sum>().kind != detail::Kind::opaque, "cleat: weights must be numbers");
  return detail::array_of<Sum>(
      detail::bin_sums(detail::index_view(x), detail::node_of(weights), detail::dtype_of<Sum>(), minlength));
}

}  // namespace cleat
