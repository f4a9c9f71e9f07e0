// Runs the passes of a stable radix sort over contiguous keys.
#pragma once

#include <cleat/kernels/scan/fold_routine.hpp>
#include <cleat/kernels/sort/keys.hpp>
#include <cleat/kernels/sort/radix_kernels.hpp>
#include <cleat/kernels/tiling.hpp>

#include <algorithm>
#include <cstdint>
#include <string>

namespace cleat::detail {

inline constexpr char radix_offsets_source[] = R"CLC(
INPUT { return table_at(i); }
OUTPUT { table_at(i) = prev_item; }
)CLC";

struct SortedPairs {
  View keys, values;
};

/// Sorts each row of a contiguous view, along its last axis, into new arrays of its shape.
class RadixSort {
 public:
  /// Keys that are known to be below `limit`, if that is not 0, take fewer passes.
  RadixSort(const View& keys, Order order, std::uint64_t limit = 0)
      : keys_(keys),
        n_(keys.size()),
        position_(counter_type(n_)),
        passes_(keys.dtype.size),
        flip_(flipped_bits(keys.dtype, order)) {
    while (limit != 0 && passes_ > 1 && (limit - 1) >> (8 * (passes_ - 1)) == 0) --passes_;
  }

  View keys() const {
    View out = allocate_view(keys_.queue, keys_.dtype, keys_.shape);
    run({place_of(out), {}}, {spare(keys_.dtype, 2), {}}, {}, {}, {});
    return out;
  }

  /// `values` are contiguous, and of 4 or 8 bytes.
  SortedPairs pairs(const View& values) const { return sorted_pairs(values.dtype, place_of(values)); }

  /// The values are the keys' former positions, as `counter_type(n)`.
  SortedPairs pairs_with_positions() const { return sorted_pairs(position_, {}); }

  /// The keys' former positions in their row, as int64_t. Until the last pass, the result's memory is scratch.
  View indices() const {
    View out = allocate_view(keys_.queue, dtype_of<std::int64_t>(), keys_.shape);
    const bool holds_both = keys_.dtype.size <= 4 && position_.size == 4;
    const Records borrowed{place_of(out), holds_both ? Place{out.storage, n_} : spare(position_, 3)};
    run(borrowed, {spare(keys_.dtype, 2), spare(position_, 2)}, position_, {}, place_of(out));
    return out;
  }

 private:
  struct Place {
    Storage storage;
    size_t offset = 0;  // in elements
  };
  struct Records {
    Place keys, values;
  };

  static Place place_of(const View& view) { return {view.storage, static_cast<size_t>(view.offset)}; }

  /// Room for n elements, if there are enough passes to use it.
  Place spare(DType type, unsigned fewest_passes) const {
    return {passes_ >= fewest_passes ? allocate(keys_.context(), n_ * type.size) : Storage()};
  }

  SortedPairs sorted_pairs(DType type, const Place& values) const {
    SortedPairs out{allocate_view(keys_.queue, keys_.dtype, keys_.shape),
                    allocate_view(keys_.queue, type, keys_.shape)};
    run({place_of(out.keys), place_of(out.values)}, {spare(keys_.dtype, 2), spare(type, 2)}, type, values, {});
    return out;
  }

  /// The passes alternate between `last` and `other`, and end in `last`, or in `indices` if that is given. Values of
  /// no size are not carried, and those that are given no place are the keys' positions.
  void run(const Records& last, const Records& other, DType type, const Place& values, const Place& indices) const {
    if (n_ == 0) return;
    const Queue& queue = keys_.queue;
    Traits fitted = traits(queue.device());
    Tiling tiling;
    BuiltKernel *count = nullptr, *scatter = nullptr;
    do {
      tiling = radix_tiling(info(queue.device()), fitted, widest(type).size);
      count = &kernel(tiling, true, {}), scatter = &kernel(tiling, false, type);
    } while (narrow_groups(fitted, tiling.group, *scatter, queue) ||
             narrow_groups(fitted, tiling.group, *count, queue));
    const auto length = static_cast<size_t>(keys_.shape.back());
    const size_t spans = ceil_div(length, tiling.tile), groups = n_ / length * spans;
    const View table = allocate_view(queue, position_, {256 * groups});

    Records from{place_of(keys_), values};
    for (unsigned pass = 0; pass < passes_; ++pass) {
      const bool finishes_indices = indices.storage && pass + 1 == passes_;
      const Records to = finishes_indices ? Records{{}, indices} : (passes_ - pass) % 2 == 1 ? last : other;
      const Argument arguments[] = {reads(from.keys.storage),
                                    value<cl_ulong>(from.keys.offset),
                                    value<cl_ulong>(length),
                                    value<cl_ulong>(tiling.tile),
                                    value(static_cast<cl_uint>(spans)),
                                    value<cl_ulong>(flip_),
                                    value<cl_uint>(8 * pass),
                                    writes(table.storage),
                                    writes(to.keys.storage),
                                    value<cl_ulong>(to.keys.offset),
                                    reads(from.values.storage),
                                    value<cl_ulong>(from.values.offset),
                                    writes(to.values.storage),
                                    value<cl_ulong>(to.values.offset),
                                    value<cl_int>(!from.values.storage),
                                    value<cl_int>(finishes_indices)};
      // Each kernel takes as many of these as it has parameters.
      launch(queue, *count, groups_of(groups, tiling.group), arguments, count->parameters.size(), nullptr);
      Routine offsets(queue, "radix_offsets", {summing_source, radix_offsets_source});
      run_scan(offsets.adds_in(position_).output("table", table), {position_}, table.size());
      launch(queue, *scatter, groups_of(groups, tiling.group), arguments, scatter->parameters.size(), nullptr);
      from = to;
    }
  }

  DType widest(DType values) const { return unsigned_type(std::max(keys_.dtype.size, values.size)); }

  BuiltKernel& kernel(const Tiling& tiling, bool counts, DType values) const {
    std::string options = cat({"-w -DPOSITION=", cl_name(position_), " -DHAS_ROWS=", keys_.shape.back() != to_index(n_),
                               counts ? " -DCOUNTS" : ""});
    if (values.size != 0) append(options, {" -DVALUE=", cl_name(unsigned_type(values.size))});
    if (!tiling.serial)
      append(options, {" -DGROUP=", tiling.group, " -DITEMS=", tiling.items, " -DWIDEST=", cl_name(widest(values)),
                       tiling.warps ? " -DHAS_WARP_BARRIER" : ""});
    return cached_kernel(keys_.queue, cat({"radix ", describe(keys_.dtype), options}), [&] {
      return Source{cat({key_macros(keys_.dtype), ordered_key_source, radix_common_source,
                         tiling.serial ? radix_serial_source : radix_grouped_source}),
                    options};
    });
  }

  View keys_;
  size_t n_;
  DType position_;
  unsigned passes_;
  std::uint64_t flip_;
};

}  // namespace cleat::detail
