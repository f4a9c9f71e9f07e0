// Selectors such as "0:1", "intel:hd" and "gpu", matched against a plain description of the machine.
#pragma once

#include <cleat/device/ranking.hpp>

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// What there is to choose from. Hiding a device does not renumber the others.
struct Machine {
  std::vector<std::string> platforms;  // names, those without a device included
  DeviceList devices;                  // the whole list
  std::optional<std::string> visible;  // CLEAT_VISIBLE_DEVICES
  bool require_fp64 = false;
};

inline constexpr size_t not_an_index = SIZE_MAX;

/// One or two digits are an index. More are part of a name, as in "1050".
inline size_t as_index(std::string_view field) {
  if (field.empty() || field.size() > 2 || !is_digit(field.front()) || !is_digit(field.back())) return not_an_index;
  size_t index = 0;
  std::from_chars(field.data(), field.data() + field.size(), index);
  return index;
}

/// Whether `word`, in lower case, is part of the device's name, board's name or id. A whole id names no other device.
inline bool is_named(const Machine& machine, const DeviceInfo& device, std::string_view word) {
  for (const DeviceInfo* other : machine.devices)
    if (other->id == word) return other == &device;
  return contains(device.id, word) || contains(lower(device.name), word) || contains(lower(device.board_name), word) ||
         contains(id_stem(device.board_name), word);
}

/// Whether one entry of CLEAT_VISIBLE_DEVICES lets the device be seen.
inline bool entry_shows(const Machine& machine, std::string_view entry, const DeviceInfo& device) {
  const std::string word = lower(trim(entry));
  const size_t position = as_index(word);
  if (position != not_an_index) return position < machine.devices.size() && machine.devices[position] == &device;
  return !word.empty() && word != "-1" && is_named(machine, device, word);  // CUDA's users hide everything with -1
}

inline bool is_visible(const Machine& machine, const DeviceInfo& device) {
  if (!machine.visible) return true;
  bool visible = false;
  for (const std::string& entry : split(*machine.visible, ',')) visible |= entry_shows(machine, entry, device);
  return visible;
}

/// Why the device cannot be chosen, or null if it can.
inline const char* obstacle(const Machine& machine, const DeviceInfo& device) {
  if (!is_visible(machine, device)) return "is hidden by CLEAT_VISIBLE_DEVICES";
  if (starts_with(device.version, "OpenCL 1.0") || starts_with(device.version, "OpenCL 1.1"))
    return "is older than the OpenCL 1.2 that cleat needs";
  return machine.require_fp64 && !device.fp64 ? "lacks the FP64 that require_fp64 asks for" : nullptr;
}

inline constexpr size_t any_platform = SIZE_MAX;

/// The devices that can be chosen.
inline DeviceList offered(const Machine& machine, size_t platform = any_platform) {
  DeviceList list;
  for (const DeviceInfo* device : machine.devices)
    if ((platform == any_platform || device->platform_index == platform) && obstacle(machine, *device) == nullptr)
      list.push_back(device);
  return list;
}

/// The selector of exactly these devices, which share a platform.
inline std::string selector_of(const DeviceList& devices) {
  std::string selector = cat({devices.front()->platform_index});
  for (const DeviceInfo* device : devices)
    append(selector, {device == devices.front() ? ':' : ',', device->device_index});
  return selector;
}

/// The devices that a selector names, or none and the reason, worded to follow the selector in a sentence.
struct Selection {
  DeviceList devices;
  std::string problem;
};

inline bool is_kind(std::string_view word) { return word == "gpu" || word == "cpu" || word == "auto"; }

inline bool matches_device(const Machine& machine, const DeviceInfo& device, std::string_view field) {
  if (field == "gpu") return (device.type & CL_DEVICE_TYPE_GPU) != 0;
  if (field == "cpu") return (device.type & CL_DEVICE_TYPE_CPU) != 0;
  if (as_index(field) != not_an_index) return device.device_index == as_index(field);
  return field == "auto" || is_named(machine, device, field);
}

inline bool matches_platform(const Machine& machine, size_t platform, std::string_view field) {
  if (as_index(field) != not_an_index) return platform == as_index(field);
  const std::string name = lower(machine.platforms[platform]);
  return contains(name, field) || (field == "pocl" && name == "portable computing language");
}

/// A field in lower case, where an empty one is 0.
inline std::string normal_field(std::string_view field) { return trim(field).empty() ? "0" : lower(trim(field)); }

/// Adds to `selection` the best device of `platform` that `field` matches, or else empties it and gives the reason.
inline bool select_one(const Machine& machine, size_t platform, std::string_view field, Selection& selection) {
  DeviceList matches;
  std::string problem;
  for (const DeviceInfo* device : machine.devices) {
    if ((platform != any_platform && device->platform_index != platform) || !matches_device(machine, *device, field))
      continue;
    const char* reason = obstacle(machine, *device);
    for (const DeviceInfo* taken : selection.devices)
      if (taken == device) reason = "it has named already";
    if (reason == nullptr)
      matches.push_back(device);
    else if (problem.empty() || is_visible(machine, *device))
      problem = cat({"names '", device->name, "', which ", reason});
  }
  if (!matches.empty()) {
    selection.devices.push_back(best_of(matches));
    return true;
  }
  if (problem.empty() && platform == any_platform) {
    problem = is_kind(field) ? "names a kind of device that no platform lists" : "names no platform and no device";
  } else if (problem.empty()) {
    problem = cat({"names platform ", platform, " (", machine.platforms[platform], "), which has no device"});
    if (field != "auto") append(problem, {" '", field, "'"});
  }
  selection = {{}, problem};
  return false;
}

/// The devices of one platform that comma-separated fields name.
inline Selection select_on_platform(const Machine& machine, size_t platform, std::string_view fields) {
  Selection selection;
  for (const std::string& field : split(fields, ','))
    if (!select_one(machine, platform, normal_field(field), selection)) break;
  return selection;
}

inline Selection select_devices(const Machine& machine, std::string_view selector) {
  const size_t colon = selector.find(':');
  const bool lone = colon == std::string_view::npos;
  const std::string first = normal_field(selector.substr(0, colon));
  const bool by_index = as_index(first) != not_an_index;

  Selection best;
  for (size_t platform = 0; platform < machine.platforms.size() && !(lone && is_kind(first)); ++platform) {
    if (!matches_platform(machine, platform, first)) continue;
    Selection here = select_on_platform(machine, platform, lone ? "auto" : selector.substr(colon + 1));
    // As in PyOpenCL, a platform's number alone means its first device.
    if (lone && by_index && !here.devices.empty()) here.devices[0] = offered(machine, platform).front();
    if (best.devices.empty() || (!here.devices.empty() && is_better(*here.devices[0], *best.devices[0])))
      best = std::move(here);
  }
  if (!best.devices.empty() || !best.problem.empty()) return best;
  if (lone && !by_index)
    select_one(machine, any_platform, first, best);
  else
    best.problem = cat({"names platform ", by_index ? first : cat({"'", first, "'"}), ", which does not exist"});
  return best;
}

/// A line for each device that can be chosen, with its selector.
inline std::string list_choices(const Machine& machine) {
  std::string text;
  for (const DeviceInfo* device : offered(machine))
    append(text, {"\n  ", selector_of({device}), "  ", listed_name(*device), " (", class_of(*device).name, ", on ",
                  device->platform_name, ")"});
  return text;
}

}  // namespace cleat::detail
