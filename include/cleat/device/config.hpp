// How a context chooses its device and uses it.
#pragma once

#include <optional>
#include <string>

namespace cleat {

/// A field left unset comes from the environment, then from the settings file, then from its default.
struct Config {
  std::optional<std::string> device;      ///< A selector, such as "0:1", "nvidia" or "gpu".
  std::optional<bool> require_fp64;       ///< Devices without FP64 are not offered.
  std::optional<bool> interactive;        ///< False: never prompt.
  std::optional<bool> soft_placement;     ///< If the selector is unmet, warn and take the best device.
  std::optional<bool> log_placement;      ///< Print one line for each operation, naming its device.
  std::optional<double> memory_fraction;  ///< A cap, as a share of the device's memory.
  std::optional<bool> allow_growth;       ///< False: claim the cap at once.
};

}  // namespace cleat
