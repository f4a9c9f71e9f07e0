// The limits on a Tile program, and errors that point into its text.
#pragma once

#include <cleat/base/error.hpp>
#include <cleat/base/text.hpp>
#include <cleat/core/shape.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace cleat::detail::tile {

inline constexpr size_t max_source_bytes = size_t{1} << 20;
inline constexpr int max_nesting = 200;
inline constexpr size_t max_rank = Shape::max_rank;
inline constexpr size_t max_indices = 64;      // in one statement
inline constexpr size_t max_constraints = 64;  // in one statement

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline bool is_utf8_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

/// Throws an InvalidArgument that gives the line and column of byte `at`, and shows that line over a caret.
[[noreturn]] inline void reject(std::string_view source, size_t at, const std::string& message) {
  size_t start = starts_with(source, byte_order_mark) ? byte_order_mark.size() : 0;
  size_t line = 1;
  size_t column = 1;
  for (size_t i = start; i < at; ++i) {
    if (source[i] == '\n') {
      ++line;
      column = 1;
      start = i + 1;
    } else if (!is_utf8_continuation(source[i])) {
      ++column;
    }
  }

  // A generated program may be one line of a megabyte, so show only what is near.
  constexpr size_t reach = 100;
  std::string shown;
  if (at - start > reach) {
    start = at - reach;
    while (start < at && is_utf8_continuation(source[start])) ++start;
    shown = "...";
  }
  std::string caret(shown.size(), ' ');
  for (size_t i = start; i < source.size() && source[i] != '\n'; ++i) {
    const char c = source[i];
    if (i > at + reach && (!is_utf8_continuation(c) || i > at + reach + 3)) {
      shown += "...";
      break;
    }
    if (c == '\r' && i >= at) break;
    shown += static_cast<unsigned char>(c) < ' ' && c != '\t' ? '?' : c;
    if (i < at && !is_utf8_continuation(c)) caret += c == '\t' ? '\t' : ' ';
  }
  throw InvalidArgument(
      cat({"Tile, line ", line, ", column ", column, ": ", message, "\n  ", shown, "\n  ", caret, "^"}));
}

/// A piece of the source in quotes, cut short if it would swamp a message.
inline std::string quote(std::string_view text) {
  constexpr size_t longest = 40;
  return "'" + std::string(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

}  // namespace cleat::detail::tile
