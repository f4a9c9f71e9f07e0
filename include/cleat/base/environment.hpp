// Environment variables.
#pragma once

#include <cleat/base/compiler.hpp>
#include <cleat/base/unicode.hpp>

#include <cstdlib>
#include <optional>
#include <string>

namespace cleat::detail {

/// The variable's value in UTF-8, which may be empty, or nothing if it is not set.
inline std::optional<std::string> environment(const char* name) {
#ifdef _WIN32
  CLEAT_BEGIN_DEPRECATED
  const wchar_t* value = _wgetenv(widen(name).c_str());
  CLEAT_END_DEPRECATED
  if (value != nullptr) return narrow(value);
#else
  if (const char* value = std::getenv(name)) return value;
#endif
  return std::nullopt;
}

}  // namespace cleat::detail
