// Messages on standard error, at the level that CLEAT_LOG sets.
#pragma once

#include <cleat/base/environment.hpp>
#include <cleat/base/text.hpp>

#include <cstdio>
#include <mutex>
#include <string>
#include <unordered_set>

namespace cleat::detail {

/// Each value is a verbosity: a line is written if its own is at most that of CLEAT_LOG.
enum class LogLevel { off = 0, warn = 1, info = 2, debug = 3 };

inline LogLevel log_level() {
  const std::string name = lower(trim(environment("CLEAT_LOG").value_or("")));
  if (name == "off") return LogLevel::off;
  if (name == "info") return LogLevel::info;
  return name == "debug" ? LogLevel::debug : LogLevel::warn;
}

/// Writes the line in one call, so that lines from several threads do not mix.
inline void log_line(LogLevel level, std::initializer_list<Piece> message) {
  if (level > log_level()) return;
  std::fputs(cat({"cleat: ", level == LogLevel::warn ? "warning: " : "", cat(message), "\n"}).c_str(), stderr);
}

inline void warn(std::initializer_list<Piece> message) { log_line(LogLevel::warn, message); }

/// Warns unless this process has already given the same warning.
inline void warn_once(std::initializer_list<Piece> message) {
  static std::mutex mutex;
  static auto& given = *new std::unordered_set<std::string>;  // never destroyed: destructors of statics may warn
  const std::string text = cat(message);
  const std::lock_guard<std::mutex> lock(mutex);
  if (given.emplace(text).second) warn({text});
}

}  // namespace cleat::detail
