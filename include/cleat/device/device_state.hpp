// What a Device holds, and how the drivers are asked for it.
#pragma once

#include <cleat/base/log.hpp>
#include <cleat/device/cores.hpp>
#include <cleat/device/device.hpp>
#include <cleat/device/info.hpp>
#include <cleat/device/traits.hpp>

#include <memory>
#include <string>
#include <vector>

namespace cleat::detail {

struct DeviceState {
  Handle<cl_device_id> handle;
  cl_platform_id platform = nullptr;
  DeviceInfo info;
  Traits traits{};
};

inline const DeviceInfo& info(const Device& device) { return state(device).info; }
inline const Traits& traits(const Device& device) { return state(device).traits; }

inline std::vector<cl_device_id> raw_ids(const std::vector<Device>& devices) {
  std::vector<cl_device_id> ids(devices.size());
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = raw(devices[i]);
  return ids;
}

inline std::vector<cl_platform_id> platform_ids() {
  require_driver();
  constexpr cl_int no_platform = -1001;  // CL_PLATFORM_NOT_FOUND_KHR
  cl_uint count = 0;
  const cl_int status = clGetPlatformIDs(0, nullptr, &count);
  if (status == no_platform) return {};
  check(status, "clGetPlatformIDs");
  std::vector<cl_platform_id> ids(count);
  if (count != 0) check(clGetPlatformIDs(count, ids.data(), nullptr), "clGetPlatformIDs");
  return ids;
}

inline constexpr char cannot_list_devices[] = "cannot list its devices";

inline std::vector<cl_device_id> device_ids(cl_platform_id platform) {
  watch_for_forks();
  cl_uint count = 0;
  const cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (status == CL_DEVICE_NOT_FOUND) return {};
  if (status != CL_SUCCESS && status != CL_OUT_OF_RESOURCES && !means_out_of_memory(status)) {
    // One broken driver must not keep programs from the others.
    warn_once({"the platform '", Platform(platform).name(), "' ", cannot_list_devices, ": ", status_name(status), " (",
               status, ")"});
    return {};
  }
  check(status, "clGetDeviceIDs");
  std::vector<cl_device_id> ids(count);
  if (count != 0) check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr), "clGetDeviceIDs");
  return ids;
}

/// Other drivers answer a vendor's queries too, as PoCL does for CUDA, but take neither its options nor its assembly.
inline void query_vendor_details(cl_device_id id, Driver driver, DeviceInfo& info) {
  constexpr cl_device_info capability_major = 0x4000, capability_minor = 0x4001, board_name = 0x4038;
  if (driver == Driver::nvidia && info.has_extension("cl_nv_device_attribute_query"))
    info.nvidia_capability = 10 * query<cl_uint>(clGetDeviceInfo, id, capability_major) +
                             query<cl_uint>(clGetDeviceInfo, id, capability_minor);
  size_t bytes = 0;
  if ((driver == Driver::amd || info.has_extension("cl_amd_device_attribute_query")) &&
      clGetDeviceInfo(id, board_name, 0, nullptr, &bytes) == CL_SUCCESS)
    info.board_name = query_text(clGetDeviceInfo, id, board_name);
}

inline std::shared_ptr<DeviceState> describe_device(cl_device_id id) {
  auto device = std::make_shared<DeviceState>();
  device->handle = Handle<cl_device_id>::share(id);
  device->platform = query<cl_platform_id>(clGetDeviceInfo, id, cl_device_info{CL_DEVICE_PLATFORM});
  device->info = query_device(id);
  count_cores(device->info);
  device->info.id = id_stem(device->info.name);
  device->traits = traits_of(device->info);
  query_vendor_details(id, device->traits.driver, device->info);
  return device;
}

}  // namespace cleat::detail

#if CLEAT_DEFINES_API
namespace cleat {
namespace detail {

CLEAT_API cl_device_id raw(const Device& device) { return state(device).handle.get(); }

CLEAT_API std::vector<Device> all_devices() {
  std::vector<Device> found;
  const std::vector<cl_platform_id> platforms = platform_ids();
  for (size_t p = 0; p < platforms.size(); ++p) {
    const std::vector<cl_device_id> ids = device_ids(platforms[p]);
    for (size_t d = 0; d < ids.size(); ++d) {
      const std::shared_ptr<DeviceState> device = describe_device(ids[d]);
      device->info.platform_index = p;
      device->info.device_index = d;
      device->info.id += '.';
      size_t twins = 0;
      for (const Device& earlier : found) twins += starts_with(earlier.id(), device->info.id) ? 1U : 0U;
      append(device->info.id, {twins});
      found.push_back(Device(device));
    }
  }
  return found;
}

}  // namespace detail

CLEAT_API std::string Platform::text(cl_platform_info what) const {
  return detail::query_text(clGetPlatformInfo, id_, what);
}

CLEAT_API const std::string& Device::id() const { return held().info.id; }
CLEAT_API const std::string& Device::name() const { return held().info.name; }
CLEAT_API const std::string& Device::vendor() const { return held().info.vendor; }
CLEAT_API const std::string& Device::version() const { return held().info.version; }
CLEAT_API Platform Device::platform() const { return Platform(held().platform); }
CLEAT_API bool Device::is_gpu() const { return (held().info.type & CL_DEVICE_TYPE_GPU) != 0; }
CLEAT_API std::uint64_t Device::global_memory() const { return held().info.global_memory; }
CLEAT_API bool Device::has_fp64() const { return held().info.fp64; }
CLEAT_API bool Device::has_extension(std::string_view name) const { return held().info.has_extension(name); }

CLEAT_API Device::Device(cl_device_id native) {
  if (native == nullptr) detail::refuse({"Device was given a null handle"});
  for (const Device& listed : detail::all_devices())
    if (detail::raw(listed) == native) state_ = listed.state_;
  if (!state_) state_ = detail::describe_device(native);
}

CLEAT_API std::vector<Device> Platform::devices() const {
  std::vector<Device> own;
  for (const Device& device : detail::all_devices())
    if (device.platform() == *this) own.push_back(device);
  return own;
}

CLEAT_API std::vector<Platform> platforms() {
  const std::vector<cl_platform_id> ids = detail::platform_ids();
  return std::vector<Platform>(ids.begin(), ids.end());
}

}  // namespace cleat
#endif
