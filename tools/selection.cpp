#include "selection.hpp"

#include "commands.hpp"

namespace tool {

namespace {

/// The user's settings with `selector` in place of their own. A mistyped one never falls back to another device.
cleat::detail::Settings settings_for(const Selector& selector) {
  cleat::detail::Settings settings = cleat::detail::load_settings({});
  settings.config.device = selector;
  settings.config.soft_placement = false;
  settings.device_origin = cat({"--device '", selector.value_or(""), "'"});
  return settings;
}

}  // namespace

std::vector<cleat::Device> selected_devices(const Selector& selector) {
  namespace detail = cleat::detail;
  const std::vector<cleat::Device> listed = detail::all_devices();
  detail::Machine machine = detail::describe_machine(listed);
  return detail::devices_among(listed, detail::choose(machine, settings_for(selector), nullptr).devices);
}

}  // namespace tool
