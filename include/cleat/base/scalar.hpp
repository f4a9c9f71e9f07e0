// A number on the host, of a type known at run time. It is converted here, so a `double` constant needs no FP64.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/base/error.hpp>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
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
inline constexpr bool is_host_number = std::is_arithmetic_v<T> || is_complex<T> || std::is_same_v<T, half> ||
                                       std::is_same_v<T, bfloat16> || std::is_same_v<T, df64>;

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
inline Scalar converted(const Scalar& from, DType type) {
  if (type == bool_type) return scalar_of(from.real != 0 || from.imag != 0);
  if (!is_whole(type)) {
    const auto rounded = [type](double x) -> double {
      if (type == half_type) return static_cast<float>(half(x));
      if (type == bfloat_type) return static_cast<float>(bfloat16(x));
      if (type.kind == Kind::extended) return std::isinf(df64(x).hi()) ? double{df64(x)} : x;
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

/// Whether a type holds a number: an integer type exactly, and any other without overflow.
inline bool holds(DType type, const Scalar& x) {
  const Scalar kept = converted(x, type);
  if (!is_whole(type))
    return std::isinf(kept.real) == std::isinf(x.real) && std::isinf(kept.imag) == std::isinf(x.imag);
  if (is_whole(x.type)) return kept.whole == x.whole && (kept.real < 0) == (x.real < 0);
  // The largest 64-bit integers round up to a double that is out of range.
  return kept.real == x.real && x.real < extreme(type, true).real + 1;
}

inline std::string describe(const Scalar& x) {
  if (!is_whole(x.type)) return x.imag == 0 ? cat({x.real}) : cat({"(", x.real, ", ", x.imag, ")"});
  return x.real < 0 ? cat({"-", 0 - x.whole}) : cat({x.whole});
}

/// The number in a type, which must hold it.
inline Scalar checked_as(const Scalar& x, DType type, std::string_view operation) {
  if (!holds(type, x))
    refuse({operation, ": the type ", describe(type), " cannot hold ", describe(x),
            ". Use a type that can, or cast the number."});
  return converted(x, type);
}

struct ScalarBytes {
  alignas(16) unsigned char data[16];
  size_t size;
};

/// A scalar as it lies in memory. `type` is its own, or its `computed_type`.
inline ScalarBytes bytes_of(const Scalar& scalar, DType type) {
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
  } else if (type == bfloat_type) {
    put(bfloat16(scalar.real));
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
