// Which device is best, for a user who has not said.
#pragma once

#include <cleat/device/traits.hpp>

#include <string>
#include <vector>

namespace cleat::detail {

using DeviceList = std::vector<const DeviceInfo*>;

/// From best to worst.
enum class DeviceClass { discrete_gpu, integrated_gpu, cpu, accelerator, software };

inline DeviceClass class_of(const DeviceInfo& device) {
  if (traits_of(device).software) return DeviceClass::software;
  const std::string name = lower(device.name);
  for (const char* sign : {"basic render driver", "swiftshader", "emulation", "simulator"})
    if (contains(name, sign)) return DeviceClass::software;
  if ((device.type & CL_DEVICE_TYPE_GPU) != 0)
    return device.unified_memory ? DeviceClass::integrated_gpu : DeviceClass::discrete_gpu;
  return (device.type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceClass::cpu : DeviceClass::accelerator;
}

inline const char* class_name(DeviceClass kind) {
  constexpr const char* names[] = {"discrete GPU", "integrated GPU", "CPU", "accelerator", "software"};
  return names[static_cast<size_t>(kind)];
}

/// Float lanes times clock rate. A compute unit means something else to each vendor, so its count alone misleads.
inline double rough_speed(const DeviceInfo& device) {
  const Driver driver = driver_of(device);
  double lanes = 16;
  if (driver == Driver::nvidia || driver == Driver::apple) lanes = 128;
  if (driver == Driver::amd) lanes = 64;
  if (driver == Driver::intel_gpu) lanes = 8;
  return lanes * device.compute_units * (device.clock_mhz == 0 ? 1000 : device.clock_mhz);
}

inline bool is_better(const DeviceInfo& a, const DeviceInfo& b) {
  if (class_of(a) != class_of(b)) return class_of(a) < class_of(b);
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
