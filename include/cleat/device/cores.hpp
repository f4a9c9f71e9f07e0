// What a GPU's core is made of, which drivers do not report, and count in units of their own.
#pragma once

#include <cleat/device/traits.hpp>

#include <algorithm>
#include <initializer_list>

namespace cleat::detail {

/// The part of a GPU that shares one pool of local memory: AMD's compute unit or, from RDNA on, a pair of them, and
/// Intel's subslice or Xe-core.
struct Core {
  unsigned own_units, mesa_units;  // that the vendor's own driver counts for one, and that Mesa does
  unsigned lanes;                  // of floats
  unsigned local_bytes;            // in the pool
  unsigned local_step;             // to which a group's share is rounded up, or 0 for a power of two
  unsigned sum_bytes;              // of running sums that a work-item can hold without spilling
};

/// Null for a device whose compute units are cores already, with the H100's room.
inline const Core* core_of(const DeviceInfo& info) {
  // clang-format off
  static constexpr Core
      //      own mesa lanes local  step  sums
      gcn    {1,  1,   64,   65536,  512, 256},
      rdna   {1,  2,   128, 131072, 1024, 256},
      gen9   {8,  1,   64,   65536,    0, 128},
      xe_lp  {16, 1,   128,  65536,    0, 128},
      xe_hpg {16, 1,   128, 131072,    0, 128},
      xe2    {8,  1,   128, 131072,    0, 128};
  // clang-format on
  const std::string name = lower(info.name);
  const auto has_any = [&](std::initializer_list<const char*> signs) {
    return std::any_of(signs.begin(), signs.end(), [&](const char* sign) { return contains(name, sign); });
  };
  const Driver driver = driver_of(info);
  if (driver == Driver::amd)
    return has_any({"gfx1", "navi", "sienna", "flounder", "cavefish", "goby", "vangogh", "yellow_carp", "rembrandt",
                    "raphael", "phoenix"})
               ? &rdna
               : &gcn;
  if (driver != Driver::intel_gpu) return nullptr;
  if (has_any({"gpu max", "arc(tm) b", "arc(tm) pro b", "0v gpu", "bmg", "lnl"})) return &xe2;
  if (has_any({"arc", "flex", "dg2"})) return &xe_hpg;
  return has_any({"hd graphics 5", "hd graphics 6", "hd graphics p", "plus", "pro graphics", "gen9", "skl", "kbl",
                  "cfl", "icl"})
             ? &gen9
             : &xe_lp;
}

/// Mends what the driver has reported, once: it counts cores, and rusticl's GPUs get their local memory back.
inline void count_cores(DeviceInfo& info) {
  const Core* core = core_of(info);
  if (core == nullptr) return;
  const bool is_mesa = info.platform_name == "rusticl" || info.platform_name == "Clover";
  info.compute_units = std::max(info.compute_units / (is_mesa ? core->mesa_units : core->own_units), 1U);
  info.dedicated_local_memory = true;
}

/// How many groups with so much local memory a core holds.
inline size_t groups_in(const Core& core, size_t local_bytes) {
  size_t share = 1024;
  while (share < local_bytes) share = core.local_step == 0 ? 2 * share : share + core.local_step;
  return core.local_bytes / share;
}

}  // namespace cleat::detail
