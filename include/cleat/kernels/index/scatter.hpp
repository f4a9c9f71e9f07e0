// Writing and adding at arrays of indices. The indices are sorted first, so that the result depends on no race.
#pragma once

#include <cleat/kernels/index/each.hpp>
#include <cleat/kernels/index/indices.hpp>
#include <cleat/kernels/sort/radix_sort.hpp>

#include <algorithm>
#include <cstdint>

namespace cleat::detail {

inline constexpr char places_source[] = R"CLC(
CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long i) {
  const index_type given = index_at(i);
  const ulong place = place_of(given);
  key_at(i) = place < extent ? place : extent;
  if (place >= extent) NOTE_STRAY(given);
}
)CLC";

/// The place of each index, on one axis. That of a stray one is the extent.
inline View places_view(const Queue& queue, const View& indices, const IndexBounds& bounds, DType type, Strays strays,
                        const char* operation) {
  if (strays == Strays::refused) check_indices(indices, bounds, operation);
  View places = allocate_view(queue, type, {indices.size()});
  Routine routine(queue, "places", {indices_source, places_source});
  bind_indices(routine.output("key", places), indices, bounds);
  if (strays == Strays::posted) routine.posts_strays(operation, bounds.wraps ? "x" : "bins");
  run_each(routine, places.size());
  return places;
}

/// The places of the indices in stable order, with the position that each had.
inline SortedPairs sorted_places(const Queue& queue, const View& indices, const IndexBounds& bounds, Strays strays,
                                 const char* operation) {
  const View keys = places_view(queue, indices, bounds, counter_type(bounds.extent), strays, operation);
  const size_t limit = bounds.extent + (strays == Strays::posted ? 1 : 0);
  return RadixSort(keys, Order::ascending, limit).pairs_with_positions();
}

/// `values` in the given shape, and as they are before `target` is written.
inline View scattered_values(const View& target, const View& given, const Shape& shape, const char* operation) {
  View values = on_queue(given, target.queue, operation);
  if (may_overlap(target, values)) values = copy_of(values);
  return values.with(broadcast(values, shape, operation));
}

inline void check_values(const ArraySpec& values, DType type, const Shape& shape, const char* operation) {
  if (values.dtype != type)
    refuse({operation, ": the values are of ", describe(values.dtype), ", and must first be cast to ", describe(type)});
  broadcast(row_major(values.shape), shape, operation);
}

inline constexpr char put_source[] = R"CLC(
CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long i) {
  const key_type place = key_at(i);
  if (place < extent && (i + 1 == cleat_n || key_at(i + 1) != place)) target_at(place) = values_at(position_at(i));
}
)CLC";

/// The values have the target's type, and broadcast to the indices.
inline ArraySpec put_spec(const ArraySpec& target, const ArraySpec& indices, const ArraySpec& values) {
  require_indices(indices.dtype, "put");
  check_values(values, target.dtype, indices.shape, "put");
  return target;
}

/// Sets the elements at row-major indices. Among equal indices the last wins.
inline void put_into(const View& target, const View& indices, const View& values, Strays strays, Event* done) {
  require_same_context(target, indices, "put");
  put_spec(spec_of(target), spec_of(indices), spec_of(values));
  Routine routine(target.queue, "put", {put_source});
  routine.output("target", as_bytes(target));
  routine.input("values", as_bytes(scattered_values(target, values, indices.shape, "put")));
  const SortedPairs places = sorted_places(target.queue, indices, {target.size()}, strays, "put");
  routine.input("key", places.keys).input("position", places.values).count("extent", target.size());
  run_each(routine, indices.size(), done);
}

/// A copy of `target`, with the values put into it.
inline View put_view(const View& target, const View& indices, const View& values) {
  View out = copy_of(target);
  put_into(out, indices, values, Strays::posted, nullptr);
  return out;
}

// Each column of the values is scanned in the order of the sorted indices, and a run's last item is its sum.
inline constexpr char add_at_source[] = R"CLC(
#define COLUMN (IS_NARROW ? 0 : (long)((INDEX)i / (INDEX)rows))
#define ROW_OF_VALUES (i - COLUMN * rows)

INPUT { return values_get(position_at(ROW_OF_VALUES) * width + COLUMN); }
STARTS_SEGMENT {
  const long k = ROW_OF_VALUES;
  return k == 0 || key_at(k - 1) != key_at(k);
}
OUTPUT {
  const long k = ROW_OF_VALUES, place = key_at(k), at = place * width + COLUMN;
  if (place < extent && (k + 1 == rows || key_at(k + 1) != place)) target_set(at, plus(target_get(at), item));
}
)CLC";

/// The shape to which the values of `add_at` broadcast.
inline Shape added_shape(const ArraySpec& target, const ArraySpec& indices) {
  if (!is_number(target.dtype) || target.dtype == bool_type)
    refuse(
        {"add_at adds numbers, and the target is of ", describe(target.dtype), ". To set flags or structs, use put."});
  require_indices(indices.dtype, "add_at");
  return with_axis_replaced(target.shape, checked_axis(0, target.shape, "add_at"), indices.shape);
}

/// The values have the target's type.
inline ArraySpec add_at_spec(const ArraySpec& target, const ArraySpec& indices, const ArraySpec& values) {
  check_values(values, target.dtype, added_shape(target, indices), "add_at");
  return target;
}

/// Adds a row of `values` for each place, as the type that the target is summed in.
inline void add_rows(const View& target, const SortedPairs& places, const View& values, Event* done) {
  const AxisSplit split = split_at(target.shape, 0, "add_at");
  const DType total = summed_type(target.dtype);
  Routine routine(target.queue, "add_at", {summing_source, add_at_source});
  routine.adds_in(total).output("target", target, total).input("values", values, total);
  routine.input("key", places.keys).input("position", places.values);
  routine.count("extent", split.length).count("rows", places.keys.size()).count("width", split.width);
  routine.define("IS_NARROW", split.width == 1).define("INDEX", cl_name(counter_type(values.size())));
  run_scan(routine, {total, true}, values.size(), done);
}

// The first work-item of each run of equal places adds the run's values to one column.
inline constexpr char add_in_turn_source[] = R"CLC(
CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long i) {
  const long head = start + i / width, column = i % width, place = key_at(head);
  if (place >= extent || (head > start && key_at(head - 1) == place)) return;
  target_type sum = target_at(place * width + column);
  for (long k = head; k < stop && key_at(k) == place; ++k)
    sum = target_written(plus(target_read(sum), values_get(position_at(k) * width + column)));
  target_at(place * width + column) = sum;
}
)CLC";

/// Adds floating-point values to integers. Each sum is truncated, so they cannot be regrouped.
inline void add_rows_in_turn(const View& target, const SortedPairs& places, const View& values, Event* done) {
  const AxisSplit split = split_at(target.shape, 0, "add_at");
  const size_t count = places.keys.size();
  // Some drivers cut long loops short.
  const auto window = static_cast<size_t>(std::min<std::uint64_t>(traits(target.queue.device()).max_turns / 4, count));
  for (size_t first = 0; first < count; first += window) {
    const size_t end = std::min(count, first + window);
    Routine routine(target.queue, "add_in_turn", {add_in_turn_source});
    routine.adds_in(values.dtype).output("target", target, values.dtype).input("values", values, values.dtype);
    routine.input("key", places.keys).input("position", places.values);
    routine.count("extent", split.length).count("width", split.width).count("start", first).count("stop", end);
    run_each(routine, (end - first) * split.width, done);
  }
}

/// `target[indices] += values` along the first axis, once for each repeat of an index. The values have the target's
/// type, or if that is an integer, any floating-point type in which each sum is to be taken.
inline void add_into(const View& target, const View& indices, const View& given, Strays strays, Event* done) {
  require_same_context(target, indices, "add_at");
  const Shape shape = added_shape(spec_of(target), spec_of(indices));
  const bool truncates = is_whole(target.dtype) && is_number(given.dtype) && !is_whole(given.dtype);
  check_values(spec_of(given), truncates ? given.dtype : target.dtype, shape, "add_at");
  const View values = scattered_values(target, given, shape, "add_at");
  const IndexBounds bounds{static_cast<size_t>(target.shape[0])};
  const SortedPairs places = sorted_places(target.queue, indices, bounds, strays, "add_at");
  (truncates ? add_rows_in_turn : add_rows)(target, places, values, done);
}

/// A copy of `target`, with the values added to it.
inline View add_at_view(const View& target, const View& indices, const View& values) {
  View out = copy_of(target);
  add_into(out, indices, values, Strays::posted, nullptr);
  return out;
}

}  // namespace cleat::detail
