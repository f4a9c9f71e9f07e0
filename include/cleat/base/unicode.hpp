// All text and all paths in cleat are UTF-8. Windows names its files in UTF-16, and Notepad may save them in it.
#pragma once

#include <cleat/base/compiler.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace cleat::detail {

namespace fs = std::filesystem;

inline fs::path to_path(std::string_view utf8) {
#ifdef _WIN32
  try {
    CLEAT_BEGIN_DEPRECATED
    return fs::u8path(utf8);
    CLEAT_END_DEPRECATED
  } catch (const std::system_error&) {
    return {};  // it is not UTF-8, and so names no file
  }
#else
  return std::string(utf8);
#endif
}

/// Half of a surrogate pair, which the standard library would refuse, becomes U+FFFD.
inline std::string to_utf8(std::u16string text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] >> 10 == 0x36 && text[at + 1] >> 10 == 0x37) {
      ++at;
    } else if (text[at] >> 11 == 0x1B) {
      text[at] = 0xFFFD;
    }
  }
  const auto utf8 = fs::path(text).u8string();  // of char8_t, from C++20 on
  return {reinterpret_cast<const char*>(utf8.data()), utf8.size()};
}

/// Converts the bytes of UTF-16 text. An odd last byte is dropped.
inline std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  std::u16string text(bytes.size() / 2, u'\0');
  const auto byte = [bytes](size_t at) { return static_cast<unsigned char>(bytes[at]); };
  const size_t high = big_endian ? 0 : 1;
  for (size_t i = 0; i < text.size(); ++i)
    text[i] = static_cast<char16_t>(byte(2 * i + high) << 8 | byte(2 * i + 1 - high));
  return to_utf8(std::move(text));
}

#ifdef _WIN32
inline std::string narrow(std::wstring_view text) { return to_utf8({text.begin(), text.end()}); }
inline std::wstring widen(std::string_view text) { return to_path(text).native(); }
inline std::string path_text(const fs::path& path) { return narrow(path.native()); }
#else
inline std::string path_text(const fs::path& path) { return path.native(); }
#endif

}  // namespace cleat::detail
