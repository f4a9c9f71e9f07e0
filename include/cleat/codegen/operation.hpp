// The table of operations: the name, type rule, cost and OpenCL C of each. Arrays, tensors and Tile all come here.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cleat::detail {

// clang-format off
enum class Op : std::uint8_t {
  load, scalar, input, view, reduce, primitive, result,
  cast, where,
  add, subtract, multiply, chain, divide, modulo, negative, integer_power,
  shift_left, shift_right, bit_and, bit_or, bit_xor, bit_not, logical_not,
  less, less_equal, equal, not_equal,
  minimum, maximum, abs, abs_squared, sign, real, imag, conj,
  isfinite, isinf, isnan, isnormal, signbit,
  fabs, ldexp, pown, rootn,
  acos, acosh, acospi, asin, asinh, asinpi, atan, atanh, atanpi, cbrt, cos, cosh, cospi, degrees, erf, erfc, exp,
  exp10, exp2, expm1, lgamma, log, log10, log1p, log2, logb, radians, rsqrt, sin, sinh, sinpi, sqrt, tan, tanh,
  tanpi, tgamma, atan2, atan2pi, hypot, nextafter, powr, smoothstep, ceil, floor, rint, round, trunc, copysign,
  fdim, fmax, fmin, fmod, maxmag, minmag, remainder, pow, fma, mad, mix,
};
// clang-format on

/// The type to which an operation converts its operands, and that of its result. See type_rules.hpp.
enum class Rule : std::uint8_t {
  structural,  // not an operation on elements
  common,      // the operands' common type
  extremum,    // the same, for types that have an order
  arithmetic,  // the same, with small integers as int
  magnitude,   // as arithmetic, with a real result
  part,        // the common type, with a real result
  bitwise,     // as arithmetic, but masks stay masks
  shift,       // the first operand's, as arithmetic
  logical,     // bool
  comparison,  // the common type, with a bool as the result
  floating,    // the common type, with integers as float
  with_int,    // the same for the first operand; the second is an int
  predicate,   // as floating, with a bool as the result
};

/// What a floating-point function does instead when all its operands are integers, to be exact.
// clang-format off
enum class Whole : std::uint8_t {
  none, identity, magnitude, copysign, excess, maximum, minimum, modulo, greater_magnitude, lesser_magnitude,
  remainder, power, multiply_add, mix,
};
// clang-format on

/// An operation's OpenCL C for each kind of operand, or null where it has none. `$a`, `$b` and `$c` are the operands
/// and `$*` all of them, `$T` their type, `$U` its unsigned twin, `$N` its width in bits, `$C` the prefix of complex
/// functions, and `$F` the operation's name.
struct Patterns {
  const char *whole = nullptr, *real = nullptr, *complex = nullptr, *df64 = nullptr;
  const char *with_sign = nullptr, *boolean = nullptr;  // where they differ from `whole`
};

struct Operation {
  Op op;
  const char* name;
  unsigned arity;
  Rule rule;
  unsigned cost = 0;  // roughly, in bytes moved
  Patterns code{};
  Whole whole = Whole::none;
};

/// The other types that a function of real numbers has.
enum class Also : std::uint8_t { none, complex, df64, both };

constexpr Operation math_row(Op op, const char* name, unsigned arity, unsigned cost, Also also,
                             Whole whole = Whole::none) {
  const Patterns code{nullptr, "$F($*)", also == Also::complex || also == Also::both ? "$C_$F($*)" : nullptr,
                      also == Also::df64 || also == Also::both ? "df64_$F($*)" : nullptr};
  return {op, name, arity, Rule::floating, cost, code, whole};
}

// Integers wrap, and dividing by 0 or shifting too far gives what NumPy gives. Dividing the most negative integer by -1
// traps on a CPU, and compilers take its `abs` to be undefined. A shift finds the sign, since Mesa says that an int
// which was widened to a long is never below a literal.
// clang-format off
inline constexpr Operation operations[] = {
    {Op::load,      "load",      0, Rule::structural},
    {Op::scalar,    "scalar",    0, Rule::structural},
    {Op::input,     "input",     0, Rule::structural},
    {Op::view,      "view",      1, Rule::structural},
    {Op::reduce,    "reduce",    1, Rule::structural},
    {Op::primitive, "primitive", 0, Rule::structural},
    {Op::result,    "result",    1, Rule::structural},
    {Op::cast,      "cast",      1, Rule::common},
    {Op::where,     "where",     3, Rule::common},

    {Op::add, "add", 2, Rule::arithmetic, 0,
     {"as_$T(as_$U($a) + as_$U($b))", "$a + $b", "$C_add($a, $b)", "df64_add($a, $b)"}},
    {Op::subtract, "subtract", 2, Rule::arithmetic, 0,
     {"as_$T(as_$U($a) - as_$U($b))", "$a - $b", "$C_sub($a, $b)", "df64_sub($a, $b)"}},
    {Op::multiply, "multiply", 2, Rule::arithmetic, 0,
     {"as_$T(as_$U($a) * as_$U($b))", "$a * $b", "$C_mul($a, $b)", "df64_mul($a, $b)"}},
    {Op::chain, "chain", 2, Rule::arithmetic, 0,  // the product of two slopes, with 0 times anything as 0
     {nullptr, "(($a == ($T)(0)) | ($b == ($T)(0))) ? ($T)(0) : $a * $b",
      "$a.real == 0 && $a.imag == 0 ? $a : $b.real == 0 && $b.imag == 0 ? $b : $C_mul($a, $b)",
      "$a.hi == 0 ? $a : $b.hi == 0 ? $b : df64_mul($a, $b)"}},
    {Op::divide, "divide", 2, Rule::arithmetic, 0,
     {"$b == ($T)(0) ? $b : $a / ($b == ($T)(0) ? ($T)(1) : $b)", "$a / $b", "$C_divide($a, $b)", "df64_div($a, $b)",
      "as_$U($b) + 1 < 2 ? as_$T(as_$U($a) * as_$U($b)) : $a / (as_$U($b) + 1 < 2 ? ($T)(1) : $b)"}},
    {Op::modulo, "modulo", 2, Rule::arithmetic, 8,
     {"$a % ($b == ($T)(0) ? ($T)(1) : $b)", "fmod($a, $b)", nullptr, nullptr,
      "$a % (as_$U($b) + 1 < 2 ? ($T)(1) : $b)"}},
    {Op::negative, "negative", 1, Rule::arithmetic, 0, {"as_$T(-as_$U($a))", "-$a", "$C_neg($a)", "df64_neg($a)"}},
    {Op::integer_power, "pow", 2, Rule::common, 16, {"power_$T($a, $b)"}},

    {Op::shift_left,  "shift_left",  2, Rule::shift, 0,
     {"as_$U($b) < ($U)($N) ? as_$T(as_$U($a) << as_$U($b)) : ($T)(0)"}},
    {Op::shift_right, "shift_right", 2, Rule::shift, 0,
     {"as_$U($b) < ($U)($N) ? $a >> $b : $a >> ($T)($N - 1) >> ($T)(1)"}},
    {Op::bit_and,     "bit_and",     2, Rule::bitwise, 0, {"$a & $b"}},
    {Op::bit_or,      "bit_or",      2, Rule::bitwise, 0, {"$a | $b"}},
    {Op::bit_xor,     "bit_xor",     2, Rule::bitwise, 0, {"$a ^ $b"}},
    {Op::bit_not,     "bit_not",     1, Rule::bitwise, 0, {"~$a", nullptr, nullptr, nullptr, nullptr, "$a ^ ($T)(1)"}},
    {Op::logical_not, "logical_not", 1, Rule::logical, 0, {"$a ^ ($T)(1)"}},

    {Op::less,       "less",       2, Rule::comparison, 0, {"$a < $b", "$a < $b", nullptr, "df64_lt($a, $b)"}},
    {Op::less_equal, "less_equal", 2, Rule::comparison, 0, {"$a <= $b", "$a <= $b", nullptr, "df64_le($a, $b)"}},
    {Op::equal,      "equal",      2, Rule::comparison, 0,
     {"$a == $b", "$a == $b", "($a.real == $b.real) & ($a.imag == $b.imag)", "df64_eq($a, $b)"}},
    {Op::not_equal,  "not_equal",  2, Rule::comparison, 0,
     {"$a != $b", "$a != $b", "($a.real != $b.real) | ($a.imag != $b.imag)", "df64_ne($a, $b)"}},

    {Op::minimum, "minimum", 2, Rule::extremum, 0,
     {"$a < $b ? $a : $b", "(($a < $b) | ($a != $a)) ? $a : $b", nullptr, "df64_min($a, $b)"}},
    {Op::maximum, "maximum", 2, Rule::extremum, 0,
     {"$a > $b ? $a : $b", "(($a > $b) | ($a != $a)) ? $a : $b", nullptr, "df64_max($a, $b)"}},
    {Op::abs, "abs", 1, Rule::magnitude, 0,
     {"$a", "fabs($a)", "$C_abs($a)", "df64_abs($a)",
      "as_$T(as_$U($a ^ $a >> ($T)($N - 1)) - as_$U($a >> ($T)($N - 1)))"}},
    {Op::abs_squared, "abs_squared", 1, Rule::magnitude, 0,
     {"as_$T(as_$U($a) * as_$U($a))", "$a * $a", "$C_abs_squared($a)", "df64_mul($a, $a)"}},
    {Op::sign, "sign", 1, Rule::arithmetic, 0,
     {"$a == ($T)(0) ? $a : ($T)(1)", "$a != $a ? $a : sign($a)", nullptr,
      "df64_isnan($a) ? $a : df64_from_float(sign($a.hi))", "$a == ($T)(0) ? $a : $a >> ($T)($N - 1) | ($T)(1)"}},
    {Op::real, "real", 1, Rule::part,   0, {"$a", "$a", "$a.real", "$a"}},
    {Op::imag, "imag", 1, Rule::part,   0, {"($T)(0)", "($T)(0)", "$a.imag", "df64_from_float(0.0f)"}},
    {Op::conj, "conj", 1, Rule::common, 0, {"$a", "$a", "$C_conj($a)", "$a"}},

    {Op::isfinite, "isfinite", 1, Rule::predicate, 1, {nullptr, "$F($a)", "$F($a.real) & $F($a.imag)", "$F($a.hi)"}},
    {Op::isinf,    "isinf",    1, Rule::predicate, 1, {nullptr, "$F($a)", "$F($a.real) | $F($a.imag)", "$F($a.hi)"}},
    {Op::isnan,    "isnan",    1, Rule::predicate, 1, {nullptr, "$F($a)", "$F($a.real) | $F($a.imag)", "$F($a.hi)"}},
    {Op::isnormal, "isnormal", 1, Rule::predicate, 1, {nullptr, "$F($a)", nullptr, "$F($a.hi)"}},
    {Op::signbit,  "signbit",  1, Rule::predicate, 1, {nullptr, "$F($a)", nullptr, "$F($a.hi)"}},

    {Op::fabs,  "fabs",  1, Rule::floating, 0,  {nullptr, "$F($a)", nullptr, "df64_abs($a)"}, Whole::magnitude},
    {Op::ldexp, "ldexp", 2, Rule::with_int, 16, {nullptr, "$F($*)"}},
    {Op::pown,  "pown",  2, Rule::with_int, 16, {nullptr, "$F($*)"}, Whole::power},
    {Op::rootn, "rootn", 2, Rule::with_int, 16, {nullptr, "$F($*)"}},
    // NVIDIA's own rounds doubles to floats.
    {Op::smoothstep, "smoothstep", 3, Rule::floating, 16,
     {nullptr, "clamp(($c - $a) / ($b - $a), ($T)(0), ($T)(1)) * clamp(($c - $a) / ($b - $a), ($T)(0), ($T)(1)) * "
               "(($T)(3) - ($T)(2) * clamp(($c - $a) / ($b - $a), ($T)(0), ($T)(1)))"}},

    math_row(Op::acos,       "acos",       1, 16, Also::complex),
    math_row(Op::acosh,      "acosh",      1, 16, Also::complex),
    math_row(Op::acospi,     "acospi",     1, 16, Also::none),
    math_row(Op::asin,       "asin",       1, 16, Also::complex),
    math_row(Op::asinh,      "asinh",      1, 16, Also::complex),
    math_row(Op::asinpi,     "asinpi",     1, 16, Also::none),
    math_row(Op::atan,       "atan",       1, 16, Also::complex),
    math_row(Op::atanh,      "atanh",      1, 16, Also::complex),
    math_row(Op::atanpi,     "atanpi",     1, 16, Also::none),
    math_row(Op::cbrt,       "cbrt",       1, 16, Also::none),
    math_row(Op::cos,        "cos",        1, 16, Also::both),
    math_row(Op::cosh,       "cosh",       1, 16, Also::complex),
    math_row(Op::cospi,      "cospi",      1, 16, Also::none),
    math_row(Op::degrees,    "degrees",    1, 1,  Also::none),
    math_row(Op::erf,        "erf",        1, 16, Also::none),
    math_row(Op::erfc,       "erfc",       1, 16, Also::none),
    math_row(Op::exp,        "exp",        1, 16, Also::both),
    math_row(Op::exp10,      "exp10",      1, 16, Also::none),
    math_row(Op::exp2,       "exp2",       1, 16, Also::none),
    math_row(Op::expm1,      "expm1",      1, 16, Also::complex),
    math_row(Op::lgamma,     "lgamma",     1, 16, Also::none),
    math_row(Op::log,        "log",        1, 16, Also::both),
    math_row(Op::log10,      "log10",      1, 16, Also::complex),
    math_row(Op::log1p,      "log1p",      1, 16, Also::complex),
    math_row(Op::log2,       "log2",       1, 16, Also::complex),
    math_row(Op::logb,       "logb",       1, 16, Also::none),
    math_row(Op::radians,    "radians",    1, 1,  Also::none),
    math_row(Op::rsqrt,      "rsqrt",      1, 8,  Also::none),
    math_row(Op::sin,        "sin",        1, 16, Also::both),
    math_row(Op::sinh,       "sinh",       1, 16, Also::complex),
    math_row(Op::sinpi,      "sinpi",      1, 16, Also::none),
    math_row(Op::sqrt,       "sqrt",       1, 8,  Also::both),
    math_row(Op::tan,        "tan",        1, 16, Also::complex),
    math_row(Op::tanh,       "tanh",       1, 16, Also::complex),
    math_row(Op::tanpi,      "tanpi",      1, 16, Also::none),
    math_row(Op::tgamma,     "tgamma",     1, 16, Also::none),
    math_row(Op::atan2,      "atan2",      2, 16, Also::none),
    math_row(Op::atan2pi,    "atan2pi",    2, 16, Also::none),
    math_row(Op::hypot,      "hypot",      2, 16, Also::none),
    math_row(Op::nextafter,  "nextafter",  2, 16, Also::none),
    math_row(Op::powr,       "powr",       2, 16, Also::none),
    math_row(Op::ceil,       "ceil",       1, 1,  Also::df64, Whole::identity),
    math_row(Op::floor,      "floor",      1, 1,  Also::df64, Whole::identity),
    math_row(Op::rint,       "rint",       1, 1,  Also::none, Whole::identity),
    math_row(Op::round,      "round",      1, 1,  Also::none, Whole::identity),
    math_row(Op::trunc,      "trunc",      1, 1,  Also::df64, Whole::identity),
    math_row(Op::copysign,   "copysign",   2, 1,  Also::none, Whole::copysign),
    math_row(Op::fdim,       "fdim",       2, 1,  Also::none, Whole::excess),
    math_row(Op::fmax,       "fmax",       2, 1,  Also::none, Whole::maximum),
    math_row(Op::fmin,       "fmin",       2, 1,  Also::none, Whole::minimum),
    math_row(Op::fmod,       "fmod",       2, 16, Also::none, Whole::modulo),
    math_row(Op::maxmag,     "maxmag",     2, 1,  Also::none, Whole::greater_magnitude),
    math_row(Op::minmag,     "minmag",     2, 1,  Also::none, Whole::lesser_magnitude),
    math_row(Op::remainder,  "remainder",  2, 16, Also::none, Whole::remainder),
    math_row(Op::pow,        "pow",        2, 16, Also::complex, Whole::power),
    math_row(Op::fma,        "fma",        3, 1,  Also::none, Whole::multiply_add),
    math_row(Op::mad,        "mad",        3, 1,  Also::none, Whole::multiply_add),
    math_row(Op::mix,        "mix",        3, 1,  Also::none, Whole::mix),
};
// clang-format on

/// Where each operation's row is.
inline constexpr auto operation_places = [] {
  std::array<std::uint8_t, std::size(operations)> places{};
  for (size_t row = 0; row < places.size(); ++row)
    places[static_cast<size_t>(operations[row].op)] = static_cast<std::uint8_t>(row);
  return places;
}();

constexpr const Operation& operation_of(Op op) { return operations[operation_places[static_cast<size_t>(op)]]; }
constexpr Rule rule_of(Op op) { return operation_of(op).rule; }
constexpr bool is_elementwise(Op op) { return rule_of(op) != Rule::structural; }

}  // namespace cleat::detail
