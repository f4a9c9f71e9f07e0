// How the algorithms divide their work on a device. These are pure functions of its description.
#pragma once

#include <cleat/base/arithmetic.hpp>
#include <cleat/device/traits.hpp>

#include <algorithm>
#include <string>
#include <string_view>

namespace cleat::detail {

struct Tiling {
  bool serial = false;  // the CPU shape: groups of one work-item, which walks a contiguous tile
  bool warps = false;   // NVIDIA's warp instructions are available, and the group is made of whole warps
  size_t group = 1;     // work-items in a group
  size_t items = 1;     // elements that a work-item holds at once
  size_t tile = 1;      // elements for each group
};

inline std::string tiling_macros(std::string_view kernel, const Tiling& tiling) {
  return cat({"#define CLEAT_KERNEL ", kernel, "\n#define CLEAT_GROUP ", tiling.group, "\n#define CLEAT_ITEMS ",
              tiling.items, "\n"});
}

/// llvmpipe's limit on loops is best left to the user's snippet, and it takes seconds to compile many unrolled copies.
inline bool prefers_few_items(const Traits& traits) { return traits.max_turns != unlimited_turns; }

inline Tiling elementwise_tiling(const Traits& traits) {
  if (traits.style == Style::cpu) return {true, false, 1, 1, 16384};
  const size_t items = prefers_few_items(traits) ? 1 : 4;
  return {false, false, traits.group_size, items, traits.group_size * items};
}

/// For a reduction or a scan of values of `bytes` each.
inline Tiling fold_tiling(const DeviceInfo& info, const Traits& traits, size_t bytes) {
  // A scan in one pass waits once for each tile, so it gains from large ones.
  const bool has_warps = has_warp_instructions(info, traits);
  size_t group = traits.group_size, items = prefers_few_items(traits) ? 5 : has_warps ? 31 : 15;
  const size_t room = std::min<size_t>(static_cast<size_t>(info.local_memory), has_warps ? 33792 : 32768) / bytes;
  const auto fits = [&] { return group * (items + 1) + group / 16 + 8 <= room; };
  while (!fits() && items > 3) items -= 2;
  while (!fits() && group > 1) group /= 2;
  if (traits.style == Style::cpu || !fits()) {
    items = bytes <= 64 ? 64 : bytes <= 1024 ? 16 : 4;  // two trees of 2 * items values live on the stack
    return {true, false, 1, items, 4 * items * items};
  }
  return {false, has_warps && group >= 128, group, items, group * items};
}

/// For a radix sort whose widest key or value has `bytes`. A group sorts `tile` keys, `group * items` at a time.
inline Tiling radix_tiling(const DeviceInfo& info, const Traits& traits, size_t bytes) {
  const bool has_warps = has_warp_instructions(info, traits);
  size_t group = traits.group_size,
         items = prefers_few_items(traits) ? 4 : (has_warps ? 96 : 64) / std::max<size_t>(bytes, 4);
  const auto fits = [&] { return group * items * bytes + ceil_div(group, 32) * 1536 + 5120 <= info.local_memory; };
  while (!fits() && group > 32) group /= 2;
  while (!fits() && items > 1) items /= 2;
  if (traits.style == Style::cpu || !fits()) return {true, false, 1, 1, 65536};
  // Each group has a column of 256 counters, which are to be a small share of the memory. Otherwise short spans are
  // best, since the runs that neighbouring groups write then meet in the cache.
  return {false, has_warps && group >= 32, group, items, round_up(6144, group * items)};
}

}  // namespace cleat::detail
