// Platforms and devices.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/base/handle.hpp>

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
  CLEAT_API std::vector<Device> devices() const;
  cl::Platform native() const { return cl::Platform(id_); }

  friend bool operator==(const Platform& a, const Platform& b) { return a.id_ == b.id_; }
  friend bool operator!=(const Platform& a, const Platform& b) { return !(a == b); }

 private:
  CLEAT_API std::string text(cl_platform_info what) const;
  cl_platform_id id_;
};

namespace detail {

struct DeviceState;
inline const DeviceState& state(const Device& device);
CLEAT_API cl_device_id raw(const Device& device);
/// Every device of every platform, whatever CLEAT_VISIBLE_DEVICES says.
CLEAT_API std::vector<Device> all_devices();

}  // namespace detail

/// One device of a platform.
class Device {
 public:
  /// Adopts a device that the caller found, or a sub-device.
  CLEAT_API explicit Device(cl_device_id native);
  explicit Device(const cl::Device& native) : Device(native.get()) {}

  /// A name that selects this device and no other, such as "nvidia_h100_80gb_hbm3.0".
  CLEAT_API const std::string& id() const;
  CLEAT_API const std::string& name() const;
  CLEAT_API const std::string& vendor() const;
  /// The driver's own text, such as "OpenCL 3.0 CUDA".
  CLEAT_API const std::string& version() const;
  CLEAT_API Platform platform() const;
  CLEAT_API bool is_gpu() const;
  /// In bytes.
  CLEAT_API std::uint64_t global_memory() const;
  CLEAT_API bool has_fp64() const;
  /// Whether kernels may compute in `half`. Arrays of `cleat::half` do not need it.
  bool has_fp16() const { return has_extension("cl_khr_fp16"); }
  CLEAT_API bool has_extension(std::string_view name) const;
  cl::Device native() const { return cl::Device(detail::raw(*this), true); }

  friend bool operator==(const Device& a, const Device& b) { return detail::raw(a) == detail::raw(b); }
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
}  // namespace detail

/// The installed drivers, in the order of `clinfo -l`. Some may have no device.
CLEAT_API std::vector<Platform> platforms();

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/device/device_state.hpp>
#endif
