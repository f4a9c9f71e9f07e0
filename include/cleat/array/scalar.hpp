// A number on the host, of a type known at run time. It is converted here, so a `double` constant needs no FP64.
#pragma once

#include <cleat/array/operation.hpp>

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace cleat::detail {

struct Scalar {
  DType type;
  std::uint64_t whole = 0;  // of a bool or an integer, sign-extended
  double real = 0, imag = 0;
};

template <class T>
inline constexpr bool is_complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

template <class T>
inline constexpr bool is_host_number =
    std::is_arithmetic_v<T> || is_complex<T> || std::is_same_v<T, half> || std::is_same_v<T, df64>;

template <class T>
constexpr DType host_type_of() {
  return dtype_of<std::conditional_t<std::is_same_v<T, long double>, double, T>>();
}

template <class T>
Scalar scalar_of(const T& value) {
  if constexpr (is_complex<T>) {
    return {host_type_of<T>(), 0, static_cast<double>(value.real()), static_cast<double>(value.imag())};
  } else if constexpr (std::is_integral_v<T>) {
    return {host_type_of<T>(), static_cast<std::uint64_t>(+value), static_cast<double>(value), 0};
  } else {
    return {host_type_of<T>(), 0, static_cast<double>(value), 0};
  }
}

/// The largest or the smallest value of a type, which is infinite if it can be.
inline Scalar extreme(DType type, bool largest) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (!is_whole(type)) return {type, 0, largest ? infinity : -infinity, 0};
  const bool is_signed = type.kind == Kind::signed_integer;
  const std::uint64_t top = type == bool_type ? 1 : UINT64_MAX >> (64 - 8 * type.size + (is_signed ? 1 : 0));
  if (largest) return {type, top, static_cast<double>(top), 0};
  return is_signed ? Scalar{type, ~top, -static_cast<double>(top) - 1, 0} : Scalar{type};
}

/// As a kernel's cast: integers wrap, and a floating-point number saturates an integer.
CLEAT_NOINLINE inline Scalar converted(const Scalar& from, DType type) {
  if (type == bool_type) return scalar_of(from.real != 0 || from.imag != 0);
  if (!is_whole(type)) {
    const auto rounded = [type](double x) -> double {
      if (type == half_type) return static_cast<float>(half(x));
      return real_type(type) == float_type ? static_cast<float>(x) : x;
    };
    return {type, 0, rounded(from.real), type.kind == Kind::complex ? rounded(from.imag) : 0};
  }
  std::uint64_t whole = from.whole;
  if (!is_whole(from.type)) {
    if (from.real >= extreme(type, true).real) return extreme(type, true);
    if (from.real <= extreme(type, false).real) return extreme(type, false);
    if (from.real > 0) whole = static_cast<std::uint64_t>(from.real);
    if (from.real < 0) whole = 0 - static_cast<std::uint64_t>(-from.real);
  }
  const std::uint64_t top = extreme(type, true).whole;
  const bool negative = type.kind == Kind::signed_integer && (whole & (top + 1)) != 0;
  whole = negative ? whole | ~top : whole & top;
  return {type, whole, negative ? -static_cast<double>(0 - whole) : static_cast<double>(whole), 0};
}

/// The type in which a kernel takes a scalar.
constexpr DType parameter_type(DType type) { return type == half_type ? float_type : type; }

struct ScalarBytes {
  alignas(16) unsigned char data[16];
  size_t size;
};

/// A scalar as it lies in memory. `type` is its own, or its `parameter_type`.
CLEAT_NOINLINE inline ScalarBytes bytes_of(const Scalar& scalar, DType type) {
  ScalarBytes bytes{{}, type.size};
  const auto put = [&bytes](auto value, size_t position = 0) {
    std::memcpy(bytes.data + position * sizeof value, &value, sizeof value);
  };
  if (is_whole(type)) {
    if (type.size == 1) put(static_cast<std::uint8_t>(scalar.whole));
    if (type.size == 2) put(static_cast<std::uint16_t>(scalar.whole));
    if (type.size == 4) put(static_cast<std::uint32_t>(scalar.whole));
    if (type.size == 8) put(scalar.whole);
  } else if (type == half_type) {
    put(half(scalar.real));
  } else if (type.kind == Kind::extended) {
    put(df64(scalar.real));
  } else if (real_type(type) == float_type) {
    put(static_cast<float>(scalar.real));
    put(static_cast<float>(scalar.imag), 1);
  } else {
    put(scalar.real);
    put(scalar.imag, 1);
  }
  return bytes;
}

}  // namespace cleat::detail
