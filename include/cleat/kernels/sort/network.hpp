// Plans and launches the sorting network, for rows that fit in local memory.
#pragma once

#include <cleat/kernels/index/routine.hpp>
#include <cleat/kernels/sort/keys.hpp>
#include <cleat/kernels/sort/network_items.hpp>
#include <cleat/kernels/sort/network_kernel.hpp>

#include <algorithm>
#include <optional>

namespace cleat::detail {

/// What the network compares in place of a key.
struct NetworkItem {
  size_t bytes;
  bool is_packed, has_ties;  // with the key's position in its low bits, or beside it
};

inline NetworkItem network_item(DType key, bool gives_indices) {
  const bool needs_positions = gives_indices || key.kind == Kind::extended;
  const bool is_packed = needs_positions && key.size < 8;
  return {std::max<size_t>(is_packed ? 2 * key.size : key.size, 4), is_packed, needs_positions && !is_packed};
}

struct NetworkPlan {
  Tiling tiling;      // its tile counts slots
  size_t lanes;       // the rows that a slot has an item of
  size_t most_slots;  // that the kernel has room for
  unsigned bits;      // of a position in a padded row
  bool is_unrolled;   // for rows of these bits alone
};

inline unsigned bits_to_count(size_t count) {
  unsigned bits = 0;
  while (bits < 63 && size_t{1} << bits < count) ++bits;
  return bits;
}

/// Nothing if a row does not fit.
inline std::optional<NetworkPlan> plan_network(const DeviceInfo& info, const Traits& traits, const NetworkItem& item,
                                               size_t length) {
  const bool on_cpu = traits.style == Style::cpu, is_unrolled = !on_cpu && !traits.software;
  const size_t lanes = on_cpu ? 64 / item.bytes : 1;
  const size_t items = traits.software ? 4 : on_cpu && item.has_ties ? 8 : 16;
  const size_t slot_bytes = lanes * item.bytes + (!item.has_ties ? 0 : on_cpu ? 64 : 2);
  const size_t room = static_cast<size_t>(info.local_memory) * 63 / 64 / slot_bytes * items / (items + 1);
  const size_t most_slots = std::min<size_t>(floor_power_of_two(room), 16384);
  if (std::max<size_t>(length, 64) > most_slots) return std::nullopt;
  const size_t fewest_slots = std::min(on_cpu ? 256 : std::min<size_t>(traits.group_size, 128) * items, most_slots);
  const unsigned bits = bits_to_count(length);
  const size_t slots = std::max(size_t{1} << bits, fewest_slots);
  const size_t group = on_cpu ? 1 : std::min(traits.group_size, slots / items);
  return NetworkPlan{{on_cpu, false, group, items, slots}, lanes, is_unrolled ? slots : most_slots, bits, is_unrolled};
}

/// Sorts the rows of a view of any layout, along its last axis.
class NetworkSort {
 public:
  NetworkSort(const View& keys, bool gives_indices)
      : keys_(keys),
        length_(static_cast<size_t>(keys.shape.back())),
        item_(network_item(keys.dtype, gives_indices)),
        gives_indices_(gives_indices) {}

  bool fits() const { return plan_for(traits(keys_.queue.device())).has_value(); }

  /// `out` has the shape of the keys, which are not empty. False if the device does not take the kernel after all.
  bool run(const View& out, Order order) const {
    const Queue& queue = keys_.queue;
    const size_t rows = keys_.size() / length_;
    Traits fitted = traits(queue.device());
    while (const std::optional<NetworkPlan> plan = plan_for(fitted)) {
      const Tiling& tiling = plan->tiling;
      Routine routine(queue, "sort_network",
                      {ordered_key_source, network_items_source, network_source,
                       tiling.serial ? network_serial_source : network_grouped_source, network_kernel_source});
      routine.input("x", as_bytes(keys_)).output("out", as_bytes(out));
      routine.count("length", length_).scalar("flip", flipped_bits(keys_.dtype, order));
      define_form(routine, *plan);
      BuiltKernel& kernel = routine.kernel(tiling);
      if (narrow_groups(fitted, tiling.group, kernel, queue)) continue;
      routine.run(kernel, groups_of(ceil_div(rows, (tiling.tile >> plan->bits) * plan->lanes), tiling.group), rows);
      return true;
    }
    return false;
  }

 private:
  std::optional<NetworkPlan> plan_for(const Traits& fitted) const {
    return plan_network(info(keys_.queue.device()), fitted, item_, length_);
  }

  void define_form(Routine& routine, const NetworkPlan& plan) const {
    routine.define(key_macros(keys_.dtype)).define("ITEM", item_.bytes == 4 ? "uint" : "ulong");
    routine.define("IS_PACKED", item_.is_packed).define("HAS_TIES", item_.has_ties);
    routine.define("GIVES_INDICES", gives_indices_).define("LANES", plan.lanes);
    routine.define("LOG", bits_to_count(plan.tiling.items)).define("MOST_SLOTS", plan.most_slots);
    if (plan.is_unrolled) {
      routine.define("BITS", plan.bits).define("SLOTS", plan.tiling.tile).define("UNROLL", "_Pragma(\"unroll\")");
    } else {
      routine.scalar("BITS", static_cast<int>(plan.bits)).scalar("SLOTS", static_cast<int>(plan.tiling.tile));
      routine.define("UNROLL", "");
    }
  }

  const View& keys_;
  size_t length_;
  NetworkItem item_;
  bool gives_indices_;
};

}  // namespace cleat::detail
