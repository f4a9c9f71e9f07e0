// The --device option.
#pragma once

#include <cleat/device/choose.hpp>
#include <cleat/device/layer.hpp>
#include <vector>

#include "commands.hpp"

namespace tool {

/// What `selector` names, or without one the best device. Throws `DeviceNotFound`.
std::vector<cleat::Device> selected_devices(const Selector& selector);

}  // namespace tool
