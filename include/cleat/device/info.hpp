// A plain description of a device. Decisions take this, so tests can describe hardware that no one has at hand.
#pragma once

#include <cleat/base/handle.hpp>
#include <cleat/base/text.hpp>

#include <cstdint>
#include <string>

namespace cleat::detail {

struct DeviceInfo {
  std::string id;  // such as "nvidia_h100_80gb_hbm3.0": the name, and a count of earlier devices with that name
  std::string name, vendor, platform_name;
  std::string board_name;  // such as "AMD Radeon RX 6800", where the name is only the chip's: "gfx1030"
  std::string version, c_version, driver_version, extensions;
  size_t platform_index = 0, device_index = 0;  // as `clinfo -l` numbers them
  cl_device_type type = CL_DEVICE_TYPE_GPU;
  bool fp64 = false;
  bool rounds_division = false;  // of floats correctly, and their square roots, if it is asked to
  bool unified_memory = false;   // shares the host's memory
  bool dedicated_local_memory = true;
  unsigned compute_units = 1;  // as `count_cores` leaves them
  unsigned clock_mhz = 0;
  unsigned native_float_width = 1;
  unsigned nvidia_capability = 0;  // 10 * major + minor, on NVIDIA's own driver only
  size_t max_group_size = 256;
  size_t max_item_sizes[3] = {256, 256, 256};
  size_t max_parameter_bytes = 1024;
  size_t base_alignment = 128;  // of a buffer or sub-buffer, in bytes
  std::uint64_t global_memory = 0, max_allocation = 0, local_memory = 32768;

  bool has_extension(std::string_view extension) const {
    return !extension.empty() && contains_word(extensions, extension);
  }
};

/// The name that a list of devices shows.
inline std::string listed_name(const DeviceInfo& device) {
  return contains(device.name, device.board_name) ? device.name : cat({device.name, " [", device.board_name, "]"});
}

/// A device's name in lower case, with each run of other characters than letters and digits as one underscore.
inline std::string id_stem(std::string_view name) {
  std::string stem;
  for (const char c : lower(name)) {
    if (is_letter(c) || is_digit(c)) {
      stem.push_back(c);
    } else if (!stem.empty() && stem.back() != '_') {
      stem.push_back('_');
    }
  }
  if (!stem.empty() && stem.back() == '_') stem.pop_back();
  return stem;
}

/// Fills in all but the id and the indices, which depend on the other devices, and what only one vendor reports.
inline DeviceInfo query_device(cl_device_id device) {
  const auto text = [device](cl_device_info what) { return query_text(clGetDeviceInfo, device, what); };
  const auto number = [device](cl_device_info what) { return query<cl_uint>(clGetDeviceInfo, device, what); };
  const auto wide = [device](cl_device_info what) { return query<cl_ulong>(clGetDeviceInfo, device, what); };
  const auto size = [device](cl_device_info what) { return query<size_t>(clGetDeviceInfo, device, what); };

  DeviceInfo info;
  const auto platform = query<cl_platform_id>(clGetDeviceInfo, device, cl_device_info{CL_DEVICE_PLATFORM});
  info.platform_name = query_text(clGetPlatformInfo, platform, cl_platform_info{CL_PLATFORM_NAME});
  info.name = text(CL_DEVICE_NAME);
  info.vendor = text(CL_DEVICE_VENDOR);
  info.version = text(CL_DEVICE_VERSION);
  info.c_version = text(CL_DEVICE_OPENCL_C_VERSION);
  info.driver_version = text(CL_DRIVER_VERSION);
  info.extensions = text(CL_DEVICE_EXTENSIONS);
  info.type = wide(CL_DEVICE_TYPE);
  info.fp64 = info.has_extension("cl_khr_fp64");
  info.rounds_division = (wide(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  info.unified_memory = number(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  info.dedicated_local_memory = number(CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL;
  info.compute_units = number(CL_DEVICE_MAX_COMPUTE_UNITS);
  info.clock_mhz = number(CL_DEVICE_MAX_CLOCK_FREQUENCY);
  info.native_float_width = number(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  info.max_group_size = size(CL_DEVICE_MAX_WORK_GROUP_SIZE);
  info.max_parameter_bytes = size(CL_DEVICE_MAX_PARAMETER_SIZE);
  info.base_alignment = number(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
  info.global_memory = wide(CL_DEVICE_GLOBAL_MEM_SIZE);
  info.max_allocation = wide(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.local_memory = wide(CL_DEVICE_LOCAL_MEM_SIZE);
  const auto items = query_list<size_t>(clGetDeviceInfo, device, cl_device_info{CL_DEVICE_MAX_WORK_ITEM_SIZES});
  for (size_t axis = 0; axis < 3; ++axis) info.max_item_sizes[axis] = axis < items.size() ? items[axis] : 1;
  return info;
}

}  // namespace cleat::detail
