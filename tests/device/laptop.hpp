// A machine that exists only as a description: a CPU platform listed first, three GPUs and an empty platform.
#pragma once

#include <cleat/device/choose.hpp>
#include <cleat/device/layer.hpp>
#include <deque>
#include <string>

namespace test {

class Laptop {
 public:
  Laptop() {
    machine.platforms = {"Portable Computing Language", "Clover", "Intel(R) OpenCL Graphics", "NVIDIA CUDA", "rusticl"};
    add(0, "cpu-Intel(R) Core(TM) i7", "GenuineIntel", CL_DEVICE_TYPE_CPU, 16);
    cleat::detail::DeviceInfo& integrated = add(2, "Intel(R) HD Graphics 630", "Intel", CL_DEVICE_TYPE_GPU, 96);
    integrated.unified_memory = true;
    integrated.fp64 = false;
    add(3, "GeForce GTX 1050", "NVIDIA", CL_DEVICE_TYPE_GPU, 5);
    add(3, "GeForce RTX 3060", "NVIDIA", CL_DEVICE_TYPE_GPU, 28);
    add(4, "llvmpipe (LLVM 15)", "Mesa", CL_DEVICE_TYPE_CPU, 64).fp64 = false;
  }
  Laptop(const Laptop&) = delete;
  Laptop& operator=(const Laptop&) = delete;

  cleat::detail::DeviceInfo& add(size_t platform, const std::string& name, const std::string& vendor,
                                 cl_device_type type, unsigned compute_units) {
    cleat::detail::DeviceInfo info;
    size_t twins = 0;
    for (const cleat::detail::DeviceInfo& earlier : devices_) {
      info.device_index += earlier.platform_index == platform ? 1U : 0U;
      twins += earlier.name == name ? 1U : 0U;
    }
    info.id = cleat::detail::cat({cleat::detail::id_stem(name), ".", twins});
    info.name = name;
    info.vendor = vendor;
    info.platform_name = machine.platforms.at(platform);
    info.platform_index = platform;
    info.type = type;
    info.compute_units = compute_units;
    info.fp64 = true;
    cleat::detail::count_cores(info);
    machine.devices.push_back(&devices_.emplace_back(info));
    return devices_.back();
  }

  cleat::detail::Choice choice(const cleat::detail::Console* console = nullptr) const {
    cleat::detail::Machine copy = machine;
    return cleat::detail::choose(copy, cleat::detail::load_settings(config), console);
  }

  /// What gets chosen, as "platform:device".
  std::string chosen() const { return cleat::detail::selector_of(choice().devices); }

  std::string chosen_by(const std::string& selector) {
    config.device = selector;
    return chosen();
  }

  cleat::detail::Machine machine;
  cleat::Config config;

 private:
  std::deque<cleat::detail::DeviceInfo> devices_;
};

}  // namespace test
