// A hash that is the same in every process, for the names and checksums of files.
#pragma once

#include <cleat/base/compiler.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace cleat::detail {

/// 64-bit FNV-1a, as 16 hexadecimal digits. It finds accidents, not forgeries.
inline std::string hash_of(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : bytes) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  std::string digits(16, '0');
  for (size_t i = digits.size(); i-- > 0; hash >>= 4) digits[i] = "0123456789abcdef"[hash & 15];
  return digits;
}

}  // namespace cleat::detail
