// The order of keys, which kernels see as unsigned integers of their size.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/base/error.hpp>
#include <cleat/kernels/sort/order.hpp>

#include <cstdint>
#include <string>

namespace cleat::detail {

/// `ordered_key` maps a key's bits to an integer in the order wanted. `flip` has the bits to invert: all of them for
/// descending order, and the sign of a signed integer. Both zeros of a float are equal, and NaN is last either way.
inline constexpr char ordered_key_source[] = R"CLC(
#define ORDERED_FLOAT(type, sign, infinity, bits, flip) \
  ((bits & ~sign) > infinity ? (type)~(type)0 : (type)(((bits & sign) ? sign - (bits & ~sign) : sign + bits) ^ flip))

static inline KEY ordered_key(KEY key, KEY flip) {
#if IS_FLOAT_PAIR
  const uint high = as_uint2(key).x, low = as_uint2(key).y;
  const uint major = ORDERED_FLOAT(uint, 0x80000000u, 0x7f800000u, high, (uint)flip);
  return upsample(major, major == ~0u ? major : ORDERED_FLOAT(uint, 0x80000000u, 0x7f800000u, low, (uint)flip));
#elif INFINITY_BITS
  const KEY sign = (KEY)1 << (8 * sizeof(KEY) - 1);
  return ORDERED_FLOAT(KEY, sign, INFINITY_BITS, key, flip);
#else
  return key ^ flip;
#endif
}
)CLC";

inline void require_keys(DType type, std::string_view operation) {
  if (!is_number(type) || type.kind == Kind::complex)
    refuse({operation, ": keys must be real numbers, and these are of ", describe(type),
            ". Sort other elements with sort_by_key."});
}

/// The macros that `ordered_key_source` needs for keys of this type.
inline std::string key_macros(DType type) {
  std::uint64_t infinity = 0;
  if (type.kind == Kind::real || type.kind == Kind::bfloat) {
    const int fraction_bits = element_type(type).digits - 1;
    infinity = UINT64_MAX >> (65 - 8 * type.size) >> fraction_bits << fraction_bits;
  }
  return cat({"#define KEY ", cl_name(unsigned_type(type.size)), "\n#define IS_FLOAT_PAIR ",
              type.kind == Kind::extended, "\n#define INFINITY_BITS ", infinity, type.size == 8 ? "ul\n" : "u\n"});
}

/// The `flip` of `ordered_key`.
inline std::uint64_t flipped_bits(DType type, Order order) {
  const std::uint64_t sign = type.kind == Kind::signed_integer ? std::uint64_t{1} << (8 * type.size - 1) : 0;
  return order == Order::descending ? ~sign : sign;
}

}  // namespace cleat::detail
