// The choice among the devices that a program sees.
#pragma once

#include <cleat/device/device_state.hpp>
#include <cleat/device/prompt.hpp>
#include <cleat/device/settings.hpp>

#include <string>
#include <vector>

namespace cleat::detail {

/// The description points into `listed`, which must outlive it.
inline Machine describe_machine(const std::vector<Device>& listed) {
  Machine machine;
  for (cl_platform_id platform : platform_ids()) machine.platforms.push_back(Platform(platform).name());
  for (const Device& device : listed) machine.devices.push_back(&info(device));
  machine.visible = environment("CLEAT_VISIBLE_DEVICES");
  return machine;
}

inline std::string why_nothing_is_offered(const Machine& machine) {
  if (machine.devices.empty()) {
    if (missing_loader != nullptr) return cat({"the OpenCL loader, ", missing_loader, ", is missing: ", loader_advice});
    return cat({machine.platforms.empty()
                    ? "no OpenCL driver is installed"
                    : cat({"no OpenCL platform has a device (", join(machine.platforms, ", "), ")"}),
                ". Install your GPU vendor's OpenCL driver, or PoCL to use the CPU (Debian and Ubuntu: apt install "
                "pocl-opencl-icd). `cleat doctor` looks for the cause."});
  }
  std::string text = "no device qualifies:";
  for (const DeviceInfo* device : machine.devices)
    append(text, {"\n  '", device->name, "' ", obstacle(machine, *device)});
  return text;
}

struct Choice {
  enum class By { selector, soft_placement, prompt, default_rank };
  DeviceList devices;
  By by = By::default_rank;
  std::string reason;
};

/// Applies `require_fp64` to the machine and decides, asking at `console` if it is not null and there is something to
/// ask. Throws `DeviceNotFound`.
inline Choice choose(Machine& machine, const Settings& settings, const Console* console) {
  const Config& config = settings.config;
  machine.require_fp64 = config.require_fp64.value_or(false);
  const DeviceList choices = offered(machine);
  if (choices.empty())
    fail<DeviceNotFound>(
        {config.device ? settings.device_origin + " cannot be met: " : "", why_nothing_is_offered(machine)});
  const DeviceInfo* best = best_of(choices);

  if (config.device) {
    const Selection selection = select_devices(machine, *config.device);
    if (!selection.devices.empty())
      return {selection.devices, Choice::By::selector, settings.device_origin + " names it"};
    const std::string problem = cat({settings.device_origin, " ", selection.problem});
    if (!config.soft_placement.value_or(false))
      fail<DeviceNotFound>({problem, ". The choices are:", list_choices(machine)});
    return {{best}, Choice::By::soft_placement, problem + ", and soft placement is on"};
  }
  if (choices.size() == 1) return {{best}, Choice::By::default_rank, "it is the only device on offer"};
  if (console != nullptr && config.interactive.value_or(true))
    return {ask_for_devices(machine, *console), Choice::By::prompt, "it was picked at the prompt"};
  return {
      {best}, Choice::By::default_rank, cat({"it ranks first (", class_of(*best).name, ") and no selector is set"})};
}

/// A file under `root` that exists only where there is a GPU, or nothing.
inline std::string sign_of_gpu(const std::string& root) {
  for (const char* path : {"/dev/nvidiactl", "/dev/kfd", "/dev/dri/renderD128", "/dev/dxg", "/dev/mali0",
                           "/System32/nvapi64.dll", "/System32/atiadlxx.dll"})
    if (fs::exists(file_status(root + path))) return root + path;
  return {};
}

/// What to tell a user who has been given a CPU without asking for one, on a machine with a GPU. Otherwise nothing.
inline std::string idle_gpu_warning(const Machine& machine, const Choice& choice, const std::string& sign) {
  const DeviceInfo& chosen = *choice.devices.front();
  if (choice.by != Choice::By::default_rank || class_of(chosen).is_gpu) return {};
  for (const DeviceInfo* device : machine.devices)
    if (class_of(*device).is_gpu && is_visible(machine, *device) && obstacle(machine, *device) != nullptr)
      return cat({"using '", chosen.name, "', because the GPU '", device->name, "' ", obstacle(machine, *device),
                  ". `cleat devices` shows what each device has."});
  if (sign.empty() || machine.visible) return {};  // whoever hides devices has chosen
  return cat({"using '", chosen.name, "', although this machine has a GPU (", sign,
              " exists). Run `cleat doctor` to find out why, or set CTX=cpu to silence this."});
}

/// The devices that the descriptions belong to.
inline std::vector<Device> devices_among(const std::vector<Device>& listed, const DeviceList& descriptions) {
  std::vector<Device> found;
  for (const DeviceInfo* wanted : descriptions)
    for (const Device& device : listed)
      if (&info(device) == wanted) found.push_back(device);
  return found;
}

/// The devices for a new context, all of one platform.
inline std::vector<Device> choose_devices(const Config& config) {
  const Settings settings = load_settings(config);
  const std::vector<Device> listed = all_devices();
  Machine machine = describe_machine(listed);
  const Console console{stdin, stderr};
  const Choice choice = choose(machine, settings, has_terminal() ? &console : nullptr);

  const std::string& name = choice.devices.front()->name;
  if (choice.by == Choice::By::prompt)
    console.print(
        {"Set the environment variable CTX='", selector_of(choice.devices), "' to avoid being asked again.\n"});
  log_line(choice.by == Choice::By::soft_placement ? LogLevel::warn : LogLevel::info,
           {"using '", name, "', because ", choice.reason});
  const std::string warning = idle_gpu_warning(machine, choice, sign_of_gpu(path_from("SystemRoot")));
  if (!warning.empty()) warn_once({warning});
  return devices_among(listed, choice.devices);
}

}  // namespace cleat::detail
