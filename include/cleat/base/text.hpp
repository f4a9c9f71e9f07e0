// Building and taking apart strings. Nothing here depends on the locale, so the results are fit for kernel source.
#pragma once

#include <cleat/base/compiler.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cleat::detail {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_word_char(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

class Piece;
CLEAT_API void append(std::string& out, std::initializer_list<Piece> pieces);

/// A view of text, a character or a number, waiting to be appended to a string. Programs make thousands of these, so
/// it is two words that are set without a call.
class Piece {
 public:
  CLEAT_INLINE Piece(std::string_view text) noexcept : kind_(text.size()), text_(text.data()) {}
  CLEAT_INLINE Piece(const std::string& text) noexcept : kind_(string), string_(&text) {}
  CLEAT_INLINE Piece(const char* text) noexcept : kind_(terminated), text_(text) {}
  CLEAT_INLINE Piece(char c) noexcept : kind_(character), bits_(static_cast<unsigned char>(c)) {}
  /// Written with six significant digits: for messages, not for constants in kernels.
  CLEAT_INLINE Piece(double x) noexcept : kind_(real), real_(x) {}
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  CLEAT_INLINE Piece(T x) noexcept
      : kind_(std::is_signed_v<T> ? integer : natural), bits_(static_cast<unsigned long long>(+x)) {}

 private:
  friend void append(std::string& out, std::initializer_list<Piece> pieces);

  enum : size_t { string = SIZE_MAX - 5, terminated, character, natural, integer, real };
  size_t kind_;  // one of those, or else the length of `text_`
  union {
    const char* text_;
    const std::string* string_;
    unsigned long long bits_;
    double real_;
  };
};

/// Joins text and numbers: `cat({"size ", n})`. A variadic template would be compiled anew for every call.
CLEAT_API std::string cat(std::initializer_list<Piece> pieces);

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

inline bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// Whether `word` occurs with no letter, digit or underscore on either side.
inline bool contains_word(std::string_view text, std::string_view word) {
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || !is_word_char(text[at - 1])) && (end == text.size() || !is_word_char(text[end]))) return true;
  }
  return false;
}

inline std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// With its ASCII letters in lower case.
inline std::string lower(std::string_view text) {
  std::string out(text);
  for (char& c : out)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return out;
}

/// The fields between separators, empty ones included.
inline std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> fields;
  for (size_t start = 0;;) {
    const size_t end = text.find(separator, start);
    fields.push_back(std::string(text.substr(start, end - start)));
    if (end == std::string_view::npos) return fields;
    start = end + 1;
  }
}

inline std::string join(const std::vector<std::string>& fields, std::string_view separator) {
  std::string out;
  for (size_t i = 0; i < fields.size(); ++i) append(out, {i == 0 ? "" : separator, fields[i]});
  return out;
}

inline void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string out;
  size_t start = 0;
  for (size_t at = 0; (at = text.find(from, start)) != std::string::npos; start = at + from.size())
    append(out, {std::string_view(text).substr(start, at - start), to});
  text = out.append(text, start);
}

/// A size for people to read, such as "1.5 GiB".
inline std::string byte_count(unsigned long long bytes) {
  if (bytes < 1024) return cat({bytes, " bytes"});
  const char* const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; bytes >= 1024ULL * 1024; bytes /= 1024) ++unit;
  const unsigned long long tenths = (bytes * 10 + 512) / 1024;
  return cat({tenths / 10, ".", tenths % 10, " ", units[unit]});
}

}  // namespace cleat::detail

#if CLEAT_DEFINES_API
#include <charconv>

namespace cleat::detail {

CLEAT_API void append(std::string& out, std::initializer_list<Piece> pieces) {
  char digits[32];
  char* const end = digits + sizeof digits;
  const auto add = [&](std::to_chars_result written) { out.append(digits, static_cast<size_t>(written.ptr - digits)); };
  for (const Piece& piece : pieces) {
    switch (piece.kind_) {
      case Piece::string:
        out.append(*piece.string_);
        break;
      case Piece::terminated:
        out.append(piece.text_);
        break;
      case Piece::character:
        out.push_back(static_cast<char>(piece.bits_));
        break;
      case Piece::natural:
        add(std::to_chars(digits, end, piece.bits_));
        break;
      case Piece::integer:
        add(std::to_chars(digits, end, static_cast<long long>(piece.bits_)));
        break;
      case Piece::real:
        add(std::to_chars(digits, end, piece.real_, std::chars_format::general, 6));
        break;
      default:
        out.append(piece.text_, piece.kind_);
    }
  }
}

CLEAT_API std::string cat(std::initializer_list<Piece> pieces) {
  std::string out;
  append(out, pieces);
  return out;
}

}  // namespace cleat::detail
#endif
