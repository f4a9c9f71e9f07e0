// The 16-bit floating-point element type.
#pragma once

#include <cleat/base/opencl.hpp>

#include <CL/cl_half.h>

#include <cstdint>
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

}  // namespace cleat
