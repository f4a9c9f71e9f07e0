// Environment variables.
#pragma once

#include <cleat/base/compiler.hpp>

#include <cstdlib>
#include <optional>
#include <string>

namespace cleat::detail {

/// The variable's value, which may be empty, or nothing if it is not set.
CLEAT_COLD inline std::optional<std::string> environment(const char* name) {
  CLEAT_BEGIN_DEPRECATED
  const char* value = std::getenv(name);
  CLEAT_END_DEPRECATED
  if (value == nullptr) return std::nullopt;
  return value;
}

}  // namespace cleat::detail
