// The 16-bit floating-point element type.
#pragma once

#include <cleat/base/opencl.hpp>

#include <CL/cl_half.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace cleat {

/// An IEEE 754 binary16 number. It is a storage format: arithmetic, on the host and on devices, is done in `float`.
class half {
 public:
  half() = default;
  /// Rounds to the nearest, ties to even.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  half(T value) : bits_(cl_half_from_double(static_cast<double>(value), CL_HALF_RTE)) {}
  operator float() const { return cl_half_to_float(bits_); }

  static half from_bits(std::uint16_t bits) {
    half value{};
    value.bits_ = bits;
    return value;
  }
  std::uint16_t bits() const { return bits_; }

 private:
  std::uint16_t bits_;
};

/// The upper half of a `float`: its range, with 8 significant bits. It is a storage format, as `half` is.
class bfloat16 {
 public:
  bfloat16() = default;
  /// Rounds to the nearest, ties to even.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  bfloat16(T value) : bits_(rounded(static_cast<double>(value))) {}

  operator float() const {
    const std::uint32_t bits = std::uint32_t{bits_} << 16;
    float value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }

  static bfloat16 from_bits(std::uint16_t bits) {
    bfloat16 value{};
    value.bits_ = bits;
    return value;
  }
  std::uint16_t bits() const { return bits_; }

 private:
  static std::uint16_t rounded(double value) {
    const auto nearest = static_cast<float>(value);
    std::uint32_t bits = 0;
    std::memcpy(&bits, &nearest, sizeof bits);
    if (std::isnan(value)) return static_cast<std::uint16_t>(bits >> 16 | 0x40);
    // A float that was rounded to a tie goes the way that the double lay.
    const std::uint32_t up = nearest == value ? bits >> 16 & 1 : std::abs(value) > std::abs(nearest) ? 1 : 0;
    return static_cast<std::uint16_t>((bits + 0x7fff + up) >> 16);
  }

  std::uint16_t bits_;
};

}  // namespace cleat
