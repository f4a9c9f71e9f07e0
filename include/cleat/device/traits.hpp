// What drivers do not report about themselves, as a table. Kernels take their shape from here.
#pragma once

#include <cleat/device/info.hpp>

#include <cstdint>

namespace cleat::detail {

enum class Driver { nvidia, amd, intel_gpu, intel_cpu, apple, mali, pocl, llvmpipe, oclgrind, other_cpu, other_gpu };

enum class Style {
  gpu,  // many short work-items in groups; neighbours touch neighbouring addresses
  cpu,  // groups of one work-item, which loops over a contiguous chunk in vectors
};

struct Traits {
  Driver driver;
  Style style;
  size_t group_size;        // a power of two that suits GPU-style kernels, and that any modest kernel may use
  std::uint64_t max_turns;  // of all the loops in one work-item together
  bool groups_progress;     // a running group goes on running, so a later one may wait for it
  bool compiles_at_launch;  // on a thread of its own, and again for each size of group
  bool software;            // a renderer or a simulator: a last resort
  bool tested;              // cleat's tests have run on this driver
  unsigned unit_lanes;      // float lanes in a compute unit, unless `core_of` knows better
};

inline constexpr std::uint64_t unlimited_turns = UINT64_MAX;

inline bool is_on_pocl(const DeviceInfo& info) {
  return contains(lower(info.platform_name), "portable computing language");
}

inline Driver driver_of(const DeviceInfo& info) {
  const std::string name = lower(info.name), platform = lower(info.platform_name), vendor = lower(info.vendor);
  if (contains(platform, "oclgrind")) return Driver::oclgrind;
  if (contains(name, "llvmpipe")) return Driver::llvmpipe;
  if ((info.type & CL_DEVICE_TYPE_GPU) == 0 && (info.type & CL_DEVICE_TYPE_CPU) != 0) {
    if (is_on_pocl(info)) return Driver::pocl;
    return contains(platform, "intel") ? Driver::intel_cpu : Driver::other_cpu;
  }
  if (contains(platform, "nvidia")) return Driver::nvidia;
  if (contains(vendor, "advanced micro") || contains_word(vendor, "amd")) return Driver::amd;
  if (contains(vendor, "intel")) return Driver::intel_gpu;
  if (contains(vendor, "apple")) return Driver::apple;
  return contains(name, "mali") ? Driver::mali : Driver::other_gpu;
}

/// The `.sync` and `.relaxed` forms of PTX need Volta or later.
inline bool has_warp_instructions(const DeviceInfo& info, const Traits& traits) {
  return traits.driver == Driver::nvidia && info.nvidia_capability >= 70;
}

/// PoCL's single-threaded device deadlocks if one of its commands has to wait for one that is still running elsewhere.
inline bool cannot_wait(const DeviceInfo& info) {
  return driver_of(info) == Driver::pocl && (starts_with(info.name, "basic") || starts_with(info.name, "cpu-minimal"));
}

/// In rusticl (seen in Mesa 22.3), clFinish and blocking commands do not wait for work that has been flushed already.
inline bool forgets_flushed_work(const DeviceInfo& info) { return info.platform_name == "rusticl"; }

inline Traits traits_of(const DeviceInfo& info) {
  // llvmpipe calls itself a CPU, but silently ends a work-item's loops near 65,535 turns.
  // clang-format off
  constexpr Traits table[] = {
      // driver           style       group turns            progress launch software tested lanes
      {Driver::nvidia,    Style::gpu, 256,  unlimited_turns, true,    false, false,   true,  128},
      {Driver::amd,       Style::gpu, 256,  unlimited_turns, false,   false, false,   false, 64},
      {Driver::intel_gpu, Style::gpu, 256,  unlimited_turns, false,   false, false,   false, 8},
      {Driver::intel_cpu, Style::cpu, 64,   unlimited_turns, false,   false, false,   true,  16},
      {Driver::apple,     Style::gpu, 256,  unlimited_turns, false,   false, false,   false, 128},
      {Driver::mali,      Style::gpu, 64,   unlimited_turns, false,   false, false,   false, 16},
      {Driver::pocl,      Style::cpu, 64,   unlimited_turns, false,   true,  false,   true,  16},
      {Driver::llvmpipe,  Style::gpu, 32,   60000,           false,   true,  true,    true,  16},
      {Driver::oclgrind,  Style::gpu, 64,   unlimited_turns, false,   false, true,    true,  16},
      {Driver::other_cpu, Style::cpu, 64,   unlimited_turns, false,   false, false,   false, 16},
      {Driver::other_gpu, Style::gpu, 128,  unlimited_turns, false,   false, false,   false, 16},
  };
  // clang-format on
  const Driver driver = driver_of(info);
  Traits traits{};
  for (const Traits& row : table)
    if (row.driver == driver) traits = row;
  traits.compiles_at_launch = traits.compiles_at_launch || is_on_pocl(info);  // its GPUs too
  while (traits.group_size > 1 &&
         (traits.group_size > info.max_group_size || traits.group_size > info.max_item_sizes[0]))
    traits.group_size /= 2;
  return traits;
}

}  // namespace cleat::detail
