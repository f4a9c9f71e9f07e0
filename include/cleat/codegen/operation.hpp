// The operations of an expression, and the types that they take and give.
// The rules are constexpr, so that `Expr<T>` at compile time and the kernel at run time follow the same ones.
#pragma once

#include <cleat/base/dtype.hpp>

#include <complex>
#include <cstdint>

namespace cleat::detail {

// clang-format off
enum class Op : std::uint8_t {
  load, scalar, cast, where,
  add, subtract, multiply, divide, modulo, negative,
  shift_left, shift_right, bit_and, bit_or, bit_xor, bit_not, logical_not,
  less, less_equal, equal, not_equal,
  minimum, maximum, abs, abs_squared, sign, real, imag, conj,
  power,          // of 64-bit integers
  math,           // one of OpenCL's functions of floating-point numbers
  math_with_int,  // one whose second argument is an int
  predicate,      // isnan and its kin
};
// clang-format on

struct Operator {
  Op op;
  const char* name;  // for messages; from `Op::math` on, also the function's name in OpenCL C
  // It comes from integers and host numbers alone, so it is a float only until it meets a wider type.
  bool provisional = false;
};

constexpr DType floating(DType type) { return is_whole(type) ? float_type : type; }
constexpr DType promoted(DType type) { return is_whole(type) && type.size < 4 ? int_type : type; }

/// Bools and integers add up in 64 bits.
constexpr DType sum_type(DType type) {
  return !is_whole(type) ? type : type.kind == Kind::unsigned_integer ? ulong_type : long_type;
}

/// Orders the floating-point types, with whole numbers below them all.
constexpr unsigned precision(DType type) {
  return is_whole(type) ? 0 : type.kind == Kind::extended ? 6 : real_type(type).size;
}

/// The type of an operand, which is an array or a number on the host.
struct OperandType {
  DType type;
  bool on_host = false;
};

/// As `std::common_type`, but a number on the host does not widen a floating-point array, and a signed integer turns
/// unsigned only if it is on the host, where its sign can be seen, and meets an unsigned array.
constexpr OperandType common_type(OperandType a, OperandType b) {
  const bool on_host = a.on_host && b.on_host;
  if (a.type == b.type) return {a.type, on_host};
  if (is_whole(a.type) && is_whole(b.type)) {
    const DType p = promoted(a.type), q = promoted(b.type);
    const DType usual = p.size > q.size || (p.size == q.size && p.kind == Kind::unsigned_integer) ? p : q;
    const bool keeps_sign = (a.type.kind == Kind::signed_integer && (!a.on_host || on_host)) ||
                            (b.type.kind == Kind::signed_integer && (!b.on_host || on_host));
    return {keeps_sign && usual.kind == Kind::unsigned_integer ? long_type : usual, on_host};
  }
  DType widest = precision(a.type) >= precision(b.type) ? a.type : b.type;
  const DType array = a.on_host ? b.type : a.type;
  if (a.on_host != b.on_host && !is_whole(array)) widest = array;
  if (a.type.kind != Kind::complex && b.type.kind != Kind::complex) return {widest, on_host};
  return {{Kind::complex, 1, precision(widest) > 4 ? 16U : 8U}, on_host};
}

constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::not_equal; }

/// The type to which the operands are converted. For an operation of one operand, give it twice.
constexpr DType operand_type(Op op, OperandType a, OperandType b) {
  const DType common = common_type(a, b).type;
  if (op == Op::shift_left || op == Op::shift_right) return is_whole(b.type) ? promoted(a.type) : b.type;
  if (op == Op::math_with_int) return floating(a.type);
  if (op == Op::math || op == Op::predicate) return floating(common);
  if (op == Op::logical_not) return bool_type;
  // The larger of the two is never negative, and may be too large for a long.
  if (op == Op::maximum && common == long_type &&
      ((a.type == ulong_type && !a.on_host) || (b.type == ulong_type && !b.on_host)))
    return ulong_type;
  // Masks stay masks under the bit operators, as in NumPy.
  if (op >= Op::bit_and && op <= Op::bit_not && common == bool_type) return bool_type;
  const bool computes = (op >= Op::add && op <= Op::bit_not) || (op >= Op::abs && op <= Op::sign);
  return computes ? promoted(common) : common;
}

constexpr DType result_type(Op op, DType operands) {
  if (is_comparison(op) || op == Op::predicate) return bool_type;
  return op == Op::abs || op == Op::abs_squared || op == Op::real || op == Op::imag ? real_type(operands) : operands;
}

template <Kind kind, std::uint32_t size>
constexpr auto sample_of() {
  using std::conditional_t;
  using Signed =
      conditional_t<size == 1, std::int8_t,
                    conditional_t<size == 2, std::int16_t, conditional_t<size == 4, std::int32_t, std::int64_t>>>;
  using Real = conditional_t<size == 2, conditional_t<kind == Kind::bfloat, bfloat16, half>,
                             conditional_t<size == 4, float, double>>;
  using Complex = std::complex<conditional_t<size == 8, float, double>>;
  using Integer = conditional_t<kind == Kind::signed_integer, Signed, std::make_unsigned_t<Signed>>;
  using Whole = conditional_t<kind == Kind::boolean, bool, Integer>;
  using Pair = conditional_t<kind == Kind::complex, Complex, df64>;
  return conditional_t < kind == Kind::real || kind == Kind::bfloat, Real, conditional_t < is_pair({kind, 1, size}),
         Pair, Whole >> {};
}

/// The C++ type for a `DType` that is a number.
template <Kind kind, std::uint32_t size>
using TypeOf = decltype(sample_of<kind, size>());

}  // namespace cleat::detail
