// Element types as run-time values, so that the code under the templates needs no templates.
#pragma once

#include <cleat/base/df64.hpp>
#include <cleat/base/half.hpp>
#include <cleat/base/opencl.hpp>
#include <cleat/base/text.hpp>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace cleat::detail {

enum class Kind : std::uint8_t {
  boolean,  // one byte, 0 or 1
  signed_integer,
  unsigned_integer,
  real,      // half, float or double
  complex,   // of floats or doubles
  extended,  // df64
  opaque,    // a struct, known only by its size
};

struct DType {
  Kind kind = Kind::opaque;
  std::uint8_t lanes = 1;  // more than one in an OpenCL vector such as cl_float4
  std::uint32_t size = 0;  // of the whole element, in bytes

  constexpr bool is_integer() const { return kind == Kind::signed_integer || kind == Kind::unsigned_integer; }
  constexpr bool needs_fp64() const {
    return (kind == Kind::real && size == 8U * lanes) || (kind == Kind::complex && size == 16);
  }
  friend constexpr bool operator==(DType a, DType b) {
    return a.kind == b.kind && a.lanes == b.lanes && a.size == b.size;
  }
  friend constexpr bool operator!=(DType a, DType b) { return !(a == b); }
};

// Khronos's vector types are unions with an array `s`, and with halves `lo` and `hi`.
template <class T, class = void>
inline constexpr bool is_cl_vector = false;
template <class T>
inline constexpr bool is_cl_vector<T, std::void_t<decltype(T::s)>> =
    std::is_union_v<T>&& std::is_arithmetic_v<std::remove_extent_t<decltype(T::s)>>&& std::extent_v<decltype(T::s)> >=
        2 &&
    std::extent_v<decltype(T::s)> <= 16 && sizeof(T::s) == sizeof(T);

template <class T>
constexpr DType dtype_of() {
  static_assert(std::is_trivially_copyable_v<T>, "cleat: a device element must be trivially copyable");
  constexpr auto size = static_cast<std::uint32_t>(sizeof(T));
  if constexpr (std::is_same_v<T, bool>) {
    return {Kind::boolean, 1, size};
  } else if constexpr (std::is_integral_v<T>) {
    return {std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, 1, size};
  } else if constexpr (std::is_same_v<T, half> || std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return {Kind::real, 1, size};
  } else if constexpr (std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>) {
    return {Kind::complex, 1, size};
  } else if constexpr (std::is_same_v<T, df64>) {
    return {Kind::extended, 1, size};
  } else if constexpr (is_cl_vector<T>) {
    return {dtype_of<std::remove_extent_t<decltype(T::s)>>().kind, std::extent_v<decltype(T::s)>, size};
  } else {
    return {Kind::opaque, 1, size};
  }
}

/// The type's name in OpenCL C, as it lies in memory: a bool is a `uchar`, and a complex number or a df64 a
/// vector of two. An opaque type has none.
CLEAT_NOINLINE inline std::string cl_name(DType type) {
  if (type.kind == Kind::opaque) return {};
  if (type.kind == Kind::extended) return "float2";
  const unsigned lanes = type.kind == Kind::complex ? 2U : type.lanes, size = type.size / lanes;
  std::string name = type.kind == Kind::unsigned_integer || type.kind == Kind::boolean ? "u" : "";
  if (type.kind == Kind::real || type.kind == Kind::complex) {
    name += size == 2 ? "half" : size == 4 ? "float" : "double";
  } else {
    name += size == 1 ? "char" : size == 2 ? "short" : size == 4 ? "int" : "long";
  }
  if (lanes > 1) append(name, {lanes});
  return name;
}

/// The type's name in a message.
CLEAT_COLD inline std::string describe(DType type) {
  if (type.kind == Kind::opaque) return cat({"struct of ", type.size, " bytes"});
  if (type.kind == Kind::boolean) return "bool";
  if (type.kind == Kind::extended) return "df64";
  if (type.kind == Kind::complex) return type.size == 8 ? "complex<float>" : "complex<double>";
  return cl_name(type);
}

}  // namespace cleat::detail
