// The question that a person at a terminal is asked when there are several devices.
#pragma once

#include <cleat/device/selector.hpp>

#include <cstdio>
#include <string>

namespace cleat::detail {

struct Console {
  std::FILE* in;
  std::FILE* out;

  void print(std::initializer_list<Piece> text) const {
    std::fputs(cat(text).c_str(), out);
    std::fflush(out);
  }

  /// The answer, trimmed. It is empty for Enter and at the end of input.
  std::string ask(size_t fallback) const {
    print({"Choice [", fallback, "]: "});
    std::string line;
    int c = 0;
    while ((c = std::fgetc(in)) != EOF && c != '\n') line.push_back(static_cast<char>(c));
    if (c == EOF) print({"\n"});
    return lower(trim(line));
  }
};

/// The best device of the platform that the person picks.
inline const DeviceInfo* ask_for_platform(const Machine& machine, const Console& console) {
  console.print({"Choose platform:\n"});
  for (size_t platform = 0; platform < machine.platforms.size(); ++platform) {
    const DeviceList devices = offered(machine, platform);
    if (devices.empty()) continue;
    console.print({"[", platform, "] ", machine.platforms[platform], ": ", listed_name(*best_of(devices))});
    if (devices.size() > 1) console.print({" and ", devices.size() - 1, " more"});
    console.print({"\n"});
  }
  const DeviceInfo* best = best_of(offered(machine));
  for (;;) {
    const std::string answer = console.ask(best->platform_index);
    if (answer.empty()) return best;
    DeviceList matches;
    for (const DeviceInfo* device : offered(machine))
      if (matches_platform(machine, device->platform_index, answer)) matches.push_back(device);
    if (!matches.empty()) return best_of(matches);
    console.print({"'", answer, "' is not one of the choices. Type a number in brackets, or part of a name.\n"});
  }
}

/// Asks for a platform, then for one or more of its devices. At least one device must be on offer.
inline DeviceList ask_for_devices(const Machine& machine, const Console& console) {
  const DeviceInfo* best = ask_for_platform(machine, console);
  const DeviceList devices = offered(machine, best->platform_index);
  if (devices.size() == 1) return {best};
  console.print({"Choose device:\n"});
  for (const DeviceInfo* device : devices)
    console.print({"[", device->device_index, "] ", listed_name(*device), " (", class_of(*device).name, ", ",
                   byte_count(device->global_memory), ")\n"});
  for (;;) {
    const std::string answer = console.ask(best->device_index);
    if (answer.empty()) return {best};
    Selection selection = select_on_platform(machine, best->platform_index, answer);
    if (!selection.devices.empty()) return std::move(selection.devices);
    console.print({"'", answer, "' is not one of the choices. Type a number in brackets, or several with commas.\n"});
  }
}

}  // namespace cleat::detail
