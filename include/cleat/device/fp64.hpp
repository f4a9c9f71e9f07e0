// The refusal of double-precision work on a device without it.
#pragma once

#include <cleat/device/device.hpp>

namespace cleat::detail {

/// Says that `what` needs FP64, and names a device that has it if there is one.
[[noreturn]] CLEAT_API void throw_no_fp64(const Device& device, std::string_view what);

/// Throws `Unsupported` if the device cannot compute in `type`. `container` is "Array", "gemm" or the like.
inline void require_type(const Device& device, DType type, std::string_view container) {
  if (type.needs_fp64() && !device.has_fp64()) throw_no_fp64(device, cat({container, "<", describe(type), ">"}));
}

#if CLEAT_DEFINES_API
CLEAT_API void throw_no_fp64(const Device& device, std::string_view what) {
  std::string way_out = "Use float or cleat::df64";
  for (const Device& other : all_devices()) {
    if (!other.has_fp64()) continue;
    append(way_out,
           {", or CTX='", info(other).platform_index, ":", info(other).device_index, "' (", other.name(), ")"});
    break;
  }
  fail<Unsupported>({what, " needs FP64, which '", device.name(), "' lacks. ", way_out, "."});
}
#endif

}  // namespace cleat::detail
