// A hash that is the same in every process, for the names and checksums of files.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace cleat::detail {

/// 64-bit FNV-1a, as 16 hexadecimal digits. It finds accidents, not forgeries.
inline std::string hash_of(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : bytes) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  char digits[16];
  const auto count = static_cast<size_t>(std::to_chars(digits, digits + sizeof digits, hash, 16).ptr - digits);
  return std::string(sizeof digits - count, '0').append(digits, count);
}

}  // namespace cleat::detail
