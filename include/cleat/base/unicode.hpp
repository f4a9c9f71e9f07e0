// UTF-16, in which Windows names its files and Notepad may save them. All other text in cleat is UTF-8.
#pragma once

#include <cleat/base/compiler.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace cleat::detail {

/// Converts the bytes of UTF-16 text. An odd last byte is dropped.
inline std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> std::uint32_t {
    if (at + 1 >= bytes.size()) return 0;
    const std::uint32_t first = static_cast<unsigned char>(bytes[at]),
                        second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string out;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if (code >> 10 == 0x36 && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    const unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    constexpr std::uint32_t lead[] = {0x00, 0xC0, 0xE0, 0xF0};
    out.push_back(static_cast<char>(lead[tail] | code >> (6 * tail)));
    for (unsigned i = tail; i-- > 0;) out.push_back(static_cast<char>(0x80 | (code >> (6 * i) & 0x3F)));
  }
  return out;
}

#ifdef _WIN32
inline std::string narrow(std::wstring_view text) {
  return utf16_to_utf8({reinterpret_cast<const char*>(text.data()), 2 * text.size()}, false);
}

inline std::wstring widen(std::string_view text) {
  std::wstring out;
  for (size_t at = 0; at < text.size();) {
    std::uint32_t code = static_cast<unsigned char>(text[at++]);
    unsigned tail = code < 0xC0 ? 0 : code < 0xE0 ? 1 : code < 0xF0 ? 2 : 3;
    if (tail != 0) code &= 0x3FU >> tail;
    for (; tail != 0 && at < text.size(); --tail) code = code << 6 | (static_cast<unsigned char>(text[at++]) & 0x3FU);
    if (code >= 0x10000) {
      out.push_back(static_cast<wchar_t>(0xD800 + ((code - 0x10000) >> 10)));
      code = 0xDC00 + (code & 0x3FF);
    }
    out.push_back(static_cast<wchar_t>(code));
  }
  return out;
}
#endif

}  // namespace cleat::detail
