// The types that operations take and give. Templates evaluate these while compiling, and the graph when it runs.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/codegen/operation.hpp>

#include <complex>
#include <cstdint>
#include <type_traits>

namespace cleat::detail {

constexpr DType floating(DType type) { return is_whole(type) ? float_type : type; }
constexpr DType promoted(DType type) { return is_whole(type) && type.size < 4 ? int_type : type; }
/// Of a sum of products that keeps to its operands' width: small integers give `int`, and bools stay bools.
constexpr DType product_type(DType type) { return type == bool_type ? type : promoted(type); }
/// Bools and integers add up in 64 bits.
constexpr DType sum_type(DType type) {
  return !is_whole(type) ? type : type.kind == Kind::unsigned_integer ? ulong_type : long_type;
}

/// Orders the floating-point types, with whole numbers below them all.
constexpr int precision(DType type) { return is_whole(type) ? 0 : element_type(type).digits; }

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
  if (is_narrow(a.type) && is_narrow(b.type)) widest = float_type;  // neither holds the other
  const DType array = a.on_host ? b.type : a.type;
  if (a.on_host != b.on_host && !is_whole(array)) widest = array;
  if (a.type.kind != Kind::complex && b.type.kind != Kind::complex) return {widest, on_host};
  return {{Kind::complex, 1, precision(widest) > precision(float_type) ? 16U : 8U}, on_host};
}

/// The type to which the operands are converted. For an operation of one operand, give it twice.
constexpr DType operand_type(Op op, OperandType a, OperandType b) {
  const DType common = common_type(a, b).type;
  switch (rule_of(op)) {
    case Rule::shift:
      return is_whole(b.type) ? promoted(a.type) : b.type;
    case Rule::with_int:
      return floating(a.type);
    case Rule::floating:
    case Rule::predicate:
      return floating(common);
    case Rule::logical:
      return bool_type;
    case Rule::bitwise:
      return common == bool_type ? common : promoted(common);
    case Rule::arithmetic:
    case Rule::magnitude:
      return promoted(common);
    default:
      // The larger of the two is never negative, and may be too large for a long.
      const bool has_ulong = (a.type == ulong_type && !a.on_host) || (b.type == ulong_type && !b.on_host);
      return op == Op::maximum && common == long_type && has_ulong ? ulong_type : common;
  }
}

/// The result of an operation on operands that have been converted.
constexpr DType result_type(Op op, DType operands) {
  const Rule rule = rule_of(op);
  if (rule == Rule::comparison || rule == Rule::predicate) return bool_type;
  return rule == Rule::magnitude || rule == Rule::part ? real_type(operands) : operands;
}

/// The types of an operation's operands. The first stands in for any that it lacks.
struct OperandTypes {
  constexpr OperandTypes(OperandType only) : OperandTypes(only, only) {}
  constexpr OperandTypes(OperandType first, OperandType second) : a(first), b(second) {}
  constexpr OperandTypes(OperandType first, OperandType second, OperandType third)
      : a(common_type(first, second)), b(third) {}

  OperandType a, b;
};

/// Whether a floating-point function takes its exact form.
constexpr bool is_exact(Op op, OperandTypes x) {
  return operation_of(op).whole != Whole::none && is_whole(x.a.type) && is_whole(x.b.type);
}

constexpr DType exact_type(Whole form, OperandTypes x) {
  const OperandType common = common_type(x.a, x.b), plain_int{int_type, true};
  switch (form) {
    case Whole::maximum:
      return operand_type(Op::maximum, x.a, x.b);
    case Whole::modulo:
      return operand_type(Op::modulo, x.a, x.b);
    case Whole::excess:
      return sum_type(operand_type(Op::subtract, x.a, x.b));
    case Whole::copysign:
    case Whole::remainder:
      return long_type;
    case Whole::magnitude:
    case Whole::power:
      return sum_type(common_type(x.a, plain_int).type);
    case Whole::multiply_add:
    case Whole::mix:
      return sum_type(common_type(common, plain_int).type);
    default:
      return common.type;
  }
}

/// The type that an operation gives.
constexpr DType type_of(Op op, OperandTypes x) {
  return is_exact(op, x) ? exact_type(operation_of(op).whole, x) : result_type(op, operand_type(op, x.a, x.b));
}

/// The text of an operation for operands of a type, or null if it has none.
constexpr const char* pattern_of(Op op, DType type) {
  const Patterns& code = operation_of(op).code;
  if (is_whole(type)) {
    const char* const own = type == bool_type                   ? code.boolean
                            : type.kind == Kind::signed_integer ? code.with_sign
                                                                : nullptr;
    return own != nullptr ? own : code.whole;
  }
  if (is_pair(type)) return type.kind == Kind::complex ? code.complex : code.df64;
  // The next float would round back to the same number.
  return !is_number(type) || (op == Op::nextafter && is_narrow(type)) ? nullptr : code.real;
}

template <Kind kind, std::uint32_t size>
constexpr auto sample_of() {
  using std::conditional_t;
  using Signed =
      conditional_t<size == 1, std::int8_t,
                    conditional_t<size == 2, std::int16_t, conditional_t<size == 4, std::int32_t, std::int64_t>>>;
  using Narrow = conditional_t<kind == Kind::bfloat, bfloat16, half>;
  using Real = conditional_t<size == 2, Narrow, conditional_t<size == 4, float, double>>;
  using Complex = std::complex<conditional_t<size == 8, float, double>>;
  using Integer = conditional_t<kind == Kind::signed_integer, Signed, std::make_unsigned_t<Signed>>;
  using Counting = conditional_t<kind == Kind::boolean, bool, Integer>;
  using Pair = conditional_t<kind == Kind::complex, Complex, df64>;
  return conditional_t<is_whole({kind, 1, size}), Counting, conditional_t<is_pair({kind, 1, size}), Pair, Real>>{};
}

/// The C++ type for a `DType` that is a number.
template <Kind kind, std::uint32_t size>
using TypeOf = decltype(sample_of<kind, size>());

}  // namespace cleat::detail
