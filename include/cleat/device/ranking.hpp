// Which device is best, for a user who has not said.
#pragma once

#include <cleat/device/cores.hpp>

#include <string>
#include <vector>

namespace cleat::detail {

using DeviceList = std::vector<const DeviceInfo*>;

struct DeviceClass {
  const char* name;
  int rank;  // the lowest is the best
  bool is_gpu;
};

inline constexpr DeviceClass discrete_gpu_class{"discrete GPU", 1, true},
    integrated_gpu_class{"integrated GPU", 2, true}, cpu_class{"CPU", 3, false},
    accelerator_class{"accelerator", 4, false}, software_class{"software", 5, false};

inline DeviceClass class_of(const DeviceInfo& device) {
  if (traits_of(device).software) return software_class;
  const std::string name = lower(device.name);
  for (const char* sign : {"basic render driver", "swiftshader", "emulation", "simulator"})
    if (contains(name, sign)) return software_class;
  if ((device.type & CL_DEVICE_TYPE_GPU) != 0) return device.unified_memory ? integrated_gpu_class : discrete_gpu_class;
  return (device.type & CL_DEVICE_TYPE_CPU) != 0 ? cpu_class : accelerator_class;
}

/// Float lanes times clock rate. A compute unit means something else to each vendor, so its count alone misleads.
inline double rough_speed(const DeviceInfo& device) {
  const Core* core = core_of(device);
  const double lanes = core != nullptr ? core->lanes : traits_of(device).unit_lanes;
  return lanes * device.compute_units * (device.clock_mhz == 0 ? 1000 : device.clock_mhz);
}

inline bool is_better(const DeviceInfo& a, const DeviceInfo& b) {
  if (class_of(a).rank != class_of(b).rank) return class_of(a).rank < class_of(b).rank;
  if (rough_speed(a) != rough_speed(b)) return rough_speed(a) > rough_speed(b);
  return a.global_memory > b.global_memory;
}

/// The first of the best, or null if the list is empty.
inline const DeviceInfo* best_of(const DeviceList& devices) {
  const DeviceInfo* best = nullptr;
  for (const DeviceInfo* device : devices)
    if (best == nullptr || is_better(*device, *best)) best = device;
  return best;
}

}  // namespace cleat::detail
