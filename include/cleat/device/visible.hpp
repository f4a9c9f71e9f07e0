// The devices that a program sees.
#pragma once

#include <cleat/device/device.hpp>

#include <vector>

namespace cleat {

/// The devices of all platforms, less those that CLEAT_VISIBLE_DEVICES hides. Empty when there is none.
CLEAT_API std::vector<Device> devices();

/// Whether `devices()` has a GPU.
CLEAT_API bool is_gpu_available();

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/device/choose.hpp>

namespace cleat {

CLEAT_API std::vector<Device> devices() {
  const std::vector<Device> listed = detail::all_devices();
  const detail::Machine machine = detail::describe_machine(listed);
  std::vector<Device> visible;
  for (const Device& device : listed)
    if (detail::is_visible(machine, detail::info(device))) visible.push_back(device);
  return visible;
}

CLEAT_API bool is_gpu_available() {
  bool found = false;
  for (const Device& device : devices()) found |= device.is_gpu();
  return found;
}

}  // namespace cleat
#endif
