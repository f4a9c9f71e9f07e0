// What `cleat devices --verbose` adds about a device.
#pragma once

#include <cleat/device/device_state.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace tool {

using Json = nlohmann::ordered_json;

struct Property {
  std::string name;
  Json value;  // null if the driver does not tell
  std::string text;
};

std::vector<Property> properties_of(const cleat::Device& device);

}  // namespace tool
