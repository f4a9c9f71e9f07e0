// Platforms and devices.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/base/handle.hpp>
#include <cleat/base/log.hpp>
#include <cleat/base/shared.hpp>
#include <cleat/device/info.hpp>
#include <cleat/device/traits.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace cleat {

class Device;

/// One installed driver.
class Platform {
 public:
  explicit Platform(cl_platform_id native) : id_(native) {}

  std::string name() const { return text(CL_PLATFORM_NAME); }
  std::string vendor() const { return text(CL_PLATFORM_VENDOR); }
  std::string version() const { return text(CL_PLATFORM_VERSION); }
  /// All its devices, which may be none.
  inline std::vector<Device> devices() const;
  cl::Platform native() const { return cl::Platform(id_); }

  friend bool operator==(const Platform& a, const Platform& b) { return a.id_ == b.id_; }
  friend bool operator!=(const Platform& a, const Platform& b) { return !(a == b); }

 private:
  std::string text(cl_platform_info what) const { return detail::query_text(clGetPlatformInfo, id_, what); }
  cl_platform_id id_;
};

namespace detail {

struct DeviceState {
  Handle<cl_device_id> handle;
  cl_platform_id platform = nullptr;
  DeviceInfo info;
  Traits traits{};
};

inline const DeviceState& state(const Device& device);
inline std::vector<Device> all_devices();

}  // namespace detail

/// One device of a platform.
class Device {
 public:
  /// Adopts a device that the caller found, or a sub-device.
  inline explicit Device(cl_device_id native);
  explicit Device(const cl::Device& native) : Device(native.get()) {}

  /// A name that selects this device and no other, such as "nvidia_h100_80gb_hbm3.0".
  const std::string& id() const { return held().info.id; }
  const std::string& name() const { return held().info.name; }
  const std::string& vendor() const { return held().info.vendor; }
  /// The driver's own text, such as "OpenCL 3.0 CUDA".
  const std::string& version() const { return held().info.version; }
  Platform platform() const { return Platform(held().platform); }
  bool is_gpu() const { return (held().info.type & CL_DEVICE_TYPE_GPU) != 0; }
  /// In bytes.
  std::uint64_t global_memory() const { return held().info.global_memory; }
  bool has_fp64() const { return held().info.fp64; }
  /// Whether kernels may compute in `half`. Arrays of `cleat::half` do not need it.
  bool has_fp16() const { return has_extension("cl_khr_fp16"); }
  bool has_extension(std::string_view name) const { return held().info.has_extension(name); }
  cl::Device native() const { return cl::Device(held().handle.get(), true); }

  friend bool operator==(const Device& a, const Device& b) { return a.held().handle.get() == b.held().handle.get(); }
  friend bool operator!=(const Device& a, const Device& b) { return !(a == b); }

 private:
  explicit Device(std::shared_ptr<const detail::DeviceState> state) : state_(std::move(state)) {}
  const detail::DeviceState& held() const { return detail::held(state_, "Device"); }
  friend const detail::DeviceState& detail::state(const Device&);
  friend std::vector<Device> detail::all_devices();
  std::shared_ptr<const detail::DeviceState> state_;
};

namespace detail {

inline const DeviceState& state(const Device& device) { return device.held(); }
inline const DeviceInfo& info(const Device& device) { return state(device).info; }
inline const Traits& traits(const Device& device) { return state(device).traits; }
inline cl_device_id raw(const Device& device) { return state(device).handle.get(); }

inline std::vector<cl_device_id> raw_ids(const std::vector<Device>& devices) {
  std::vector<cl_device_id> ids(devices.size());
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = raw(devices[i]);
  return ids;
}

inline std::vector<cl_platform_id> platform_ids() {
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
  auto device = shared(new DeviceState());
  device->handle = Handle<cl_device_id>::share(id);
  device->platform = query<cl_platform_id>(clGetDeviceInfo, id, cl_device_info{CL_DEVICE_PLATFORM});
  device->info = query_device(id);
  device->info.id = id_stem(device->info.name);
  device->traits = traits_of(device->info);
  query_vendor_details(id, device->traits.driver, device->info);
  return device;
}

/// Every device of every platform, whatever CLEAT_VISIBLE_DEVICES says.
inline std::vector<Device> all_devices() {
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

inline Device::Device(cl_device_id native) {
  if (native == nullptr) detail::refuse({"Device was given a null handle"});
  for (const Device& listed : detail::all_devices())
    if (detail::raw(listed) == native) state_ = listed.state_;
  if (!state_) state_ = detail::describe_device(native);
}

inline std::vector<Device> Platform::devices() const {
  std::vector<Device> own;
  for (const Device& device : detail::all_devices())
    if (device.platform() == *this) own.push_back(device);
  return own;
}

/// The installed drivers, in the order of `clinfo -l`. Some may have no device.
inline std::vector<Platform> platforms() {
  const std::vector<cl_platform_id> ids = detail::platform_ids();
  return std::vector<Platform>(ids.begin(), ids.end());
}

}  // namespace cleat
