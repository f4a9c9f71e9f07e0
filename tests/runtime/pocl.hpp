// PoCL takes its devices and limits from variables.
#pragma once

#include <cleat/device/device_state.hpp>
#include "support/support.hpp"

namespace test {

inline bool on_pocl() { return cleat::detail::traits(device()).driver == cleat::detail::Driver::pocl; }

/// There the driver is a Linux library, which sees neither a child's variables nor Windows paths.
inline bool is_pocl_under_wine() {
#ifdef _WIN32
  return on_pocl();
#else
  return false;
#endif
}

inline bool can_configure_pocl() { return on_pocl() && !is_pocl_under_wine(); }

}  // namespace test
