// The syntax of settings, which people type in any editor and any locale.
#pragma once

#include <cleat/base/text.hpp>
#include <cleat/base/unicode.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace cleat::detail {

/// A file's bytes as UTF-8, with no byte order mark and with "\n" for each line's end.
inline std::string decode_text(std::string_view bytes) {
  // Without a mark, UTF-16 shows by the zero half of its first character.
  const bool big_endian = starts_with(bytes, "\xFE\xFF") || (bytes.size() >= 2 && bytes[0] == '\0');
  const bool little_endian = starts_with(bytes, "\xFF\xFE") || (bytes.size() >= 2 && bytes[1] == '\0');
  std::string text = big_endian || little_endian ? utf16_to_utf8(bytes, big_endian) : std::string(bytes);
  replace_all(text, "\xEF\xBB\xBF", "");
  replace_all(text, "\r\n", "\n");
  replace_all(text, "\r", "\n");
  return text;
}

/// One line of a settings file. A blank line or a comment has no key.
struct SettingLine {
  std::string key, value;
  const char* problem = nullptr;
  std::string comment{};  // after the value
};

inline bool starts_comment(std::string_view text) {
  return starts_with(text, "#") || starts_with(text, ";") || starts_with(text, "//");
}

/// "Memory-Fraction" and "CLEAT_MEMORY_FRACTION" both give "memory_fraction".
inline std::string normal_key(std::string_view typed) {
  std::string key = lower(trim(typed));
  for (const char* quote : {"\"", "'"}) replace_all(key, quote, "");
  for (const char* gap : {" ", "-"}) replace_all(key, gap, "_");
  return starts_with(key, "cleat_") ? key.substr(6) : key;
}

inline SettingLine parse_setting_line(std::string line) {
  // Word processors and web pages supply these.
  for (const char* space : {"\xC2\xA0", "\xE2\x80\xAF"}) replace_all(line, space, " ");
  for (const char* quote : {"\xE2\x80\x9C", "\xE2\x80\x9D", "\xE2\x80\x9E"}) replace_all(line, quote, "\"");
  for (const char* quote : {"\xE2\x80\x98", "\xE2\x80\x99"}) replace_all(line, quote, "'");

  const std::string_view text = trim(line);
  if (text.find('\0') != std::string_view::npos) return {{}, {}, "this is not text"};
  if (text.empty() || starts_comment(text)) return {};
  const size_t equals = text.find('=');
  const std::string key = normal_key(text.substr(0, equals));
  if (equals == std::string_view::npos || key.empty()) return {{}, {}, "expected 'key = value' or a '#' comment"};

  const std::string_view value = trim(text.substr(equals + 1));
  if (starts_with(value, "\"") || starts_with(value, "'")) {
    const size_t close = value.find(value.front(), 1);
    if (close == std::string_view::npos) return {key, {}, "the quotation mark is never closed"};
    const std::string_view rest = trim(value.substr(close + 1));
    if (!rest.empty() && !starts_comment(rest)) return {key, {}, "text follows the closing quotation mark"};
    return {key, std::string(trim(value.substr(1, close - 1))), nullptr, std::string(rest)};
  }
  size_t end = 0;
  while (end < value.size() && !starts_comment(value.substr(end))) ++end;
  return {key, std::string(trim(value.substr(0, end))), nullptr, std::string(value.substr(end))};
}

inline std::optional<bool> parse_switch(std::string_view typed) {
  const std::string word = lower(trim(typed));
  for (const char* yes : {"1", "true", "yes", "on", "y"})
    if (word == yes) return true;
  for (const char* no : {"0", "false", "no", "off", "n"})
    if (word == no) return false;
  return std::nullopt;
}

/// Reads "0.4", ".4", "0,4" and "40%" alike, whatever the locale.
inline std::optional<double> parse_number(std::string_view typed) {
  std::string_view text = trim(typed);
  double digits = 0, scale = 1;
  if (ends_with(text, "%")) {
    scale = 100;
    text = trim(text.substr(0, text.size() - 1));
  }
  bool has_digit = false, has_point = false;
  for (const char c : text) {
    if (is_digit(c)) {
      digits = 10 * digits + (c - '0');
      if (has_point) scale *= 10;
      has_digit = true;
    } else if ((c == '.' || c == ',') && !has_point) {
      has_point = true;
    } else {
      return std::nullopt;
    }
  }
  return has_digit ? std::optional<double>(digits / scale) : std::nullopt;
}

/// The number of single-character edits that turn `a` into `b`. Only the first 63 characters of each count.
inline size_t edit_distance(std::string_view a, std::string_view b) {
  constexpr size_t longest = 63;
  b = b.substr(0, longest);
  size_t row[longest + 1];
  for (size_t j = 0; j <= b.size(); ++j) row[j] = j;
  for (const char c : a.substr(0, longest)) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substituted = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = (std::min)(substituted, (std::min)(row[j], row[j - 1]) + 1);
    }
  }
  return row[b.size()];
}

}  // namespace cleat::detail
