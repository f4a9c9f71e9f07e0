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

namespace cleat {
namespace detail {

enum class Kind : std::uint8_t {
  boolean,  // one byte, 0 or 1
  signed_integer,
  unsigned_integer,
  real,      // half, float or double
  bfloat,    // bfloat16
  complex,   // of floats or doubles
  extended,  // df64
  opaque,    // a struct, known only by its size
};

}  // namespace detail

/// An element type as a value: compare it with `dtype_of<T>()`.
struct DType {
  using Kind = detail::Kind;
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

namespace detail {

using cleat::DType;

// Khronos's vector types are unions with an array `s`, and with halves `lo` and `hi`.
template <class T, class = void>
inline constexpr bool is_cl_vector = false;
template <class T>
inline constexpr bool is_cl_vector<T, std::void_t<decltype(T::s)>> =
    std::is_union_v<T>&& std::is_arithmetic_v<std::remove_extent_t<decltype(T::s)>>&& std::extent_v<decltype(T::s)> >=
        2 &&
    std::extent_v<decltype(T::s)> <= 16 && sizeof(T::s) == sizeof(T);

}  // namespace detail

template <class T>
constexpr DType dtype_of() {
  using detail::Kind;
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
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return {Kind::bfloat, 1, size};
  } else if constexpr (std::is_same_v<T, df64>) {
    return {Kind::extended, 1, size};
  } else if constexpr (detail::is_cl_vector<T>) {
    return {dtype_of<std::remove_extent_t<decltype(T::s)>>().kind, std::extent_v<decltype(T::s)>, size};
  } else {
    return {Kind::opaque, 1, size};
  }
}

namespace detail {

using cleat::dtype_of;

inline constexpr DType bool_type = dtype_of<bool>(), int_type = dtype_of<std::int32_t>(),
                       long_type = dtype_of<std::int64_t>(), ulong_type = dtype_of<std::uint64_t>(),
                       half_type = dtype_of<half>(), bfloat_type = dtype_of<bfloat16>(), float_type = dtype_of<float>(),
                       double_type = dtype_of<double>();

/// What cleat knows of one type of number.
struct ElementType {
  DType type;
  const char* name;    // in messages
  const char* stored;  // in OpenCL C, as it lies in memory
  const char* value;   // in OpenCL C, as kernels compute with it
  int digits;          // significant bits
};

// clang-format off
inline constexpr ElementType element_types[] = {
    {bool_type,                        "bool",            "uchar",   "uchar",     1},
    {dtype_of<std::int8_t>(),          "char",            "char",    "char",      7},
    {dtype_of<std::uint8_t>(),         "uchar",           "uchar",   "uchar",     8},
    {dtype_of<std::int16_t>(),         "short",           "short",   "short",     15},
    {dtype_of<std::uint16_t>(),        "ushort",          "ushort",  "ushort",    16},
    {int_type,                         "int",             "int",     "int",       31},
    {dtype_of<std::uint32_t>(),        "uint",            "uint",    "uint",      32},
    {long_type,                        "long",            "long",    "long",      63},
    {ulong_type,                       "ulong",           "ulong",   "ulong",     64},
    {half_type,                        "half",            "half",    "half",      11},
    {bfloat_type,                      "bfloat16",        "ushort",  "ushort",    8},
    {float_type,                       "float",           "float",   "float",     24},
    {double_type,                      "double",          "double",  "double",    53},
    {dtype_of<df64>(),                 "df64",            "float2",  "df64",      48},
    {dtype_of<std::complex<float>>(),  "complex<float>",  "float2",  "cfloat_t",  24},
    {dtype_of<std::complex<double>>(), "complex<double>", "double2", "cdouble_t", 53},
};
// clang-format on

/// The row of a number's type, or of a vector's lanes. For a struct, the names are empty.
constexpr ElementType element_type(DType type) {
  for (const ElementType& row : element_types)
    if (row.type.kind == type.kind && row.type.size * type.lanes == type.size) return row;
  return {type, "", "", "", 0};
}

constexpr bool is_number(DType type) { return type.lanes == 1 && type.kind != Kind::opaque; }
constexpr bool is_whole(DType type) { return type.is_integer() || type.kind == Kind::boolean; }
constexpr bool is_pair(DType type) { return type.kind == Kind::complex || type.kind == Kind::extended; }
/// A floating-point type of 16 bits, which is only stored.
constexpr bool is_narrow(DType type) { return type == half_type || type == bfloat_type; }
/// The type that arithmetic is done in, and in which a kernel takes a scalar.
constexpr DType computed_type(DType type) { return is_narrow(type) ? float_type : type; }
constexpr DType real_type(DType type) {
  return type.kind == Kind::complex ? DType{Kind::real, 1, type.size / 2} : type;
}
constexpr DType unsigned_type(size_t bytes) { return {Kind::unsigned_integer, 1, static_cast<std::uint32_t>(bytes)}; }

inline std::string with_lanes(const char* name, DType type) {
  return type.lanes == 1 ? name : cat({name, unsigned{type.lanes}});
}

/// The type's name in OpenCL C, as it lies in memory. An opaque type has none.
inline std::string cl_name(DType type) { return with_lanes(element_type(type).stored, type); }

/// The name under which kernels compute with the type: `cfloat_t`, `cdouble_t`, `df64`, or else its `cl_name`.
inline std::string cl_value_name(DType type) { return with_lanes(element_type(type).value, type); }

/// The type's name in a message.
inline std::string describe(DType type) {
  return type.kind == Kind::opaque ? cat({"struct of ", type.size, " bytes"})
                                   : with_lanes(element_type(type).name, type);
}

}  // namespace detail

/// Such as `float`, `uchar` or `complex<double>`.
inline std::string to_string(DType type) { return detail::describe(type); }

}  // namespace cleat
