// How each operation is written in OpenCL C, on scalars or on vectors.
#pragma once

#include <cleat/base/builtin_headers.hpp>
#include <cleat/base/scalar.hpp>
#include <cleat/base/text.hpp>
#include <cleat/codegen/fields.hpp>
#include <cleat/codegen/operation.hpp>

#include <cmath>
#include <string>
#include <string_view>

namespace cleat::detail {

/// The text of an operation for operands of a type, or null if it has none. `$a`, `$b` and `$c` are the operands, `$T`
/// their type, `$U` its unsigned twin, `$N` its width in bits, `$C` the prefix of complex functions, `$F` the name.
/// Integers wrap, and dividing by 0 or shifting too far gives what NumPy gives.
CLEAT_NOINLINE inline const char* pattern_of(Operator operation, DType type) {
  struct Row {
    const char *whole, *real, *complex, *extended;
  };
  // clang-format off
  static constexpr Row rows[] = {
      {"as_$T(as_$U($a) + as_$U($b))", "$a + $b", "$C_add($a, $b)", "df64_add($a, $b)"},
      {"as_$T(as_$U($a) - as_$U($b))", "$a - $b", "$C_sub($a, $b)", "df64_sub($a, $b)"},
      {"as_$T(as_$U($a) * as_$U($b))", "$a * $b", "$C_mul($a, $b)", "df64_mul($a, $b)"},
      {"$b == ($T)(0) ? $b : $a / ($b == ($T)(0) ? ($T)(1) : $b)", "$a / $b", "$C_divide($a, $b)", "df64_div($a, $b)"},
      {"$a % ($b == ($T)(0) ? ($T)(1) : $b)", "fmod($a, $b)", nullptr, nullptr},
      {"as_$T(-as_$U($a))", "-$a", "$C_neg($a)", "df64_neg($a)"},
      {"as_$U($b) < ($U)($N) ? as_$T(as_$U($a) << as_$U($b)) : ($T)(0)", nullptr, nullptr, nullptr},
      {"as_$U($b) < ($U)($N) ? $a >> $b : $a >> ($T)($N - 1) >> ($T)(1)", nullptr, nullptr, nullptr},
      {"$a & $b", nullptr, nullptr, nullptr},
      {"$a | $b", nullptr, nullptr, nullptr},
      {"$a ^ $b", nullptr, nullptr, nullptr},
      {"~$a", nullptr, nullptr, nullptr},
      {"$a ^ ($T)(1)", nullptr, nullptr, nullptr},
      {"$a < $b", "$a < $b", nullptr, "df64_lt($a, $b)"},
      {"$a <= $b", "$a <= $b", nullptr, "df64_le($a, $b)"},
      {"$a == $b", "$a == $b", "($a.real == $b.real) & ($a.imag == $b.imag)", "df64_eq($a, $b)"},
      {"$a != $b", "$a != $b", "($a.real != $b.real) | ($a.imag != $b.imag)", "df64_ne($a, $b)"},
      {"$a < $b ? $a : $b", "(($a < $b) | ($a != $a)) ? $a : $b", nullptr, "df64_min($a, $b)"},
      {"$a > $b ? $a : $b", "(($a > $b) | ($a != $a)) ? $a : $b", nullptr, "df64_max($a, $b)"},
      {"$a", "fabs($a)", "$C_abs($a)", "df64_abs($a)"},
      {"as_$T(as_$U($a) * as_$U($a))", "$a * $a", "$C_abs_squared($a)", "df64_mul($a, $a)"},
      {"$a == ($T)(0) ? $a : ($T)(1)", "$a != $a ? $a : sign($a)", nullptr,
       "df64_isnan($a) ? $a : df64_from_float(sign($a.hi))"},
      {"$a", "$a", "$a.real", "$a"},
      {"($T)(0)", "($T)(0)", "$a.imag", "df64_from_float(0.0f)"},
      {"$a", "$a", "$C_conj($a)", "$a"},
      {"power_$T($a, $b)", nullptr, nullptr, nullptr},
      {nullptr, "$F($*)", "$C_$F($*)", "df64_$F($*)"},
      {nullptr, "$F($*)", nullptr, nullptr},
      {nullptr, "$F($a)", "$F($a.real) | $F($a.imag)", "$F($a.hi)"},
  };
  // clang-format on
  const Op op = operation.op;
  const std::string_view name = operation.name;
  const Row& row = rows[static_cast<size_t>(op) - static_cast<size_t>(Op::add)];
  if (type.kind == Kind::real) return type == half_type && name == "nextafter" ? nullptr : row.real;
  if (type.kind == Kind::complex) {
    if (op == Op::math && !contains_word("sqrt exp log pow sin cos tan sinh cosh tanh", name)) return nullptr;
    if (name == "isfinite") return "$F($a.real) & $F($a.imag)";
    return name == "signbit" || name == "isnormal" ? nullptr : row.complex;
  }
  if (type.kind == Kind::extended) {
    if (name == "fabs") return "df64_abs($a)";
    return op == Op::math && !contains_word("sqrt exp log sin cos floor ceil trunc", name) ? nullptr : row.extended;
  }
  if (type.kind == Kind::signed_integer) {
    // Dividing the most negative integer by -1 traps on a CPU, and compilers take its `abs` to be undefined.
    if (op == Op::divide)
      return "as_$U($b) + 1 < 2 ? as_$T(as_$U($a) * as_$U($b)) : $a / (as_$U($b) + 1 < 2 ? ($T)(1) : $b)";
    if (op == Op::modulo) return "$a % (as_$U($b) + 1 < 2 ? ($T)(1) : $b)";
    // A shift finds the sign: Mesa says that an int which was widened to a long is never below a literal.
    if (op == Op::abs) return "as_$T(as_$U($a ^ $a >> ($T)($N - 1)) - as_$U($a >> ($T)($N - 1)))";
    if (op == Op::sign) return "$a == ($T)(0) ? $a : $a >> ($T)($N - 1) | ($T)(1)";
  }
  return type == bool_type && op == Op::bit_not ? "$a ^ ($T)(1)" : row.whole;
}

// A negative exponent gives the truncated reciprocal, as integer division would.
inline constexpr char integer_power_source[] = R"(
static inline @T power_@T(@T base, @T exponent) {
  const @U zero = 0, one = 1, bits = as_@U(exponent), is_negative = bits >> 63;
  @U x = as_@U(base), result = is_negative == zero || x == one || base == (@T)(@minus_one) ? one : zero;
  for (@U n = is_negative == zero ? bits : bits & one; @any(n != zero); n >>= 1, x *= x)
    result *= (n & one) == zero ? one : x;
  return as_@T(result);
}
)";

/// Writes expressions on vectors of `width` elements; complex numbers and df64 only have a width of 1.
/// A bool is a `uchar` that is 0 or 1, and a half is a `float` that has been rounded to half precision.
/// The functions and headers that the expressions need are added to `prelude`.
class Speller {
 public:
  using Text = std::string_view;

  Speller(std::string& prelude, unsigned width) : prelude_(prelude), width_(width) {}
  unsigned width() const { return width_; }
  Speller with_width(unsigned width) const { return {prelude_, width}; }
  Speller narrow() const { return with_width(1); }

  CLEAT_COLD void define(Text definition) const {
    if (!contains(prelude_, definition)) prelude_ += definition;
  }

  /// The type of a value that is being computed with.
  CLEAT_COLD std::string type(DType of) const {
    if (of.needs_fp64()) define("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    define(cl_include(of));
    return widened(cl_value_name(computed_type(of)));
  }

  /// The type of a value as it lies in memory.
  CLEAT_COLD std::string stored_type(DType of) const { return widened(of == half_type ? "ushort" : cl_name(of)); }

  CLEAT_COLD std::string unpack(DType of, Text stored) const {
    if (of == half_type)
      return call(type(of), widened("from_half"), stored_type(of),
                  cat({"return ", widened("vload_half"), "(0, (const half*)&x);"}), stored);
    if (!is_pair(of)) return std::string(stored);
    return call(type(of), "unpack_" + prefix(of), stored_type(of), cat({"return ", prefix(of), "_new(x.x, x.y);"}),
                stored);
  }

  CLEAT_COLD std::string pack(DType of, Text value) const {
    if (of == half_type) return half_bits(float_type, value);
    if (!is_pair(of)) return std::string(value);
    const char* const parts = of.kind == Kind::complex ? "(x.real, x.imag);" : "(x.hi, x.lo);";
    return call(stored_type(of), "pack_" + prefix(of), type(of), cat({"return (", stored_type(of), ")", parts}), value);
  }

  /// A value of width 1 in every lane.
  CLEAT_COLD std::string splat(DType of, Text value) const {
    return width_ == 1 ? std::string(value) : cat({"(", type(of), ")(", value, ")"});
  }

  /// The value of a kernel's scalar parameter, in every lane.
  CLEAT_COLD std::string parameter(DType of, Text name) const {
    return splat(of, narrow().unpack(computed_type(of), name));
  }

  /// A whole number or an infinity, in every lane.
  CLEAT_COLD std::string constant(const Scalar& x) const {
    if (is_whole(x.type)) return splat(x.type, cat({"(", cl_name(x.type), ")", x.whole, "UL"}));
    const std::string text = std::isinf(x.real) ? (x.real < 0 ? "-INFINITY" : "INFINITY") : cat({x.real, ".0f"});
    return cast(float_type, x.type, splat(float_type, text));
  }

  /// Turns what a comparison gives, which is 1 for a scalar but -1 in a vector, into a bool.
  CLEAT_COLD std::string truth(Text comparison) const {
    return cat({"convert_", type(bool_type), width_ == 1 ? "((" : "(-(", comparison, "))"});
  }

  CLEAT_COLD std::string where(DType of, Text condition, Text a, Text b) const {
    if (width_ == 1) return cat({"(", condition, " ? ", a, " : ", b, ")"});
    const DType mask{Kind::signed_integer, 1, computed_type(of).size};
    return cat({"(-convert_", type(mask), "(", condition, ") ? ", a, " : ", b, ")"});
  }

  /// Applies an operation to operands of the type `of`. They may be repeated, so they should be names.
  CLEAT_COLD std::string apply(Operator operation, DType of, Text a, Text b = {}, Text c = {}) const {
    if (operation.op == Op::power)
      define(with_fields(integer_power_source, {{"T", type(of)},
                                                {"U", type(ulong_type)},
                                                {"minus_one", of == long_type ? "-1" : "1"},
                                                {"any", width_ == 1 ? "" : "any"}}));
    std::string text;
    for (const char* at = pattern_of(operation, of); *at != '\0'; ++at) {
      if (*at != '$') {
        text.push_back(*at);
        continue;
      }
      const char field = *++at;
      if (field == 'a' || field == 'b' || field == '*') text += field == 'b' ? b : a;
      if (field == '*') append(text, {b.empty() ? "" : ", ", b, c.empty() ? "" : ", ", c});
      if (field == 'T' || field == 'U') text += type(field == 'T' ? of : DType{Kind::unsigned_integer, 1, of.size});
      if (field == 'N') append(text, {8 * of.size});
      if (field == 'C') text += prefix(of);
      if (field == 'F') text += operation.name;
    }
    if (is_comparison(operation.op) || operation.op == Op::predicate) return truth(text);
    const bool is_exact = operation.op == Op::minimum || operation.op == Op::maximum || operation.op == Op::negative;
    return of == half_type && !is_exact ? unpack(of, pack(of, text)) : cat({"(", text, ")"});
  }

  /// A floating-point value times a power of two.
  CLEAT_COLD std::string scaled(DType of, Text a, int exponent) const {
    const std::string factor = cat({"0x1p", exponent, of.needs_fp64() ? "" : "f"});
    if (of.kind == Kind::complex) return cat({prefix(of), "_mulr(", a, ", ", factor, ")"});
    return apply({Op::multiply, ""}, of, a, of.kind == Kind::extended ? to_df64(float_type, factor) : factor);
  }

  /// A floating-point value over one of its `real_type`.
  CLEAT_COLD std::string over_real(DType of, Text a, Text b) const {
    return of.kind == Kind::complex ? cat({prefix(of), "_divider(", a, ", ", b, ")"})
                                    : apply({Op::divide, ""}, of, a, b);
  }

  CLEAT_COLD std::string cast(DType from, DType to, Text a) const {
    if (from == to) return std::string(a);
    if (from.kind == Kind::complex) {
      const std::string real = cat({a, ".real"}), imag = cat({a, ".imag"});
      if (to == bool_type) return truth(cat({real, " != 0 || ", imag, " != 0"}));
      return to.kind == Kind::complex ? cat({prefix(to), "_cast(", a, ")"}) : cast(real_type(from), to, real);
    }
    if (to.kind == Kind::complex) return cat({prefix(to), "_fromreal(", cast(from, real_type(to), a), ")"});
    if (from.kind == Kind::extended) return from_df64(to, a);
    if (to.kind == Kind::extended) return to_df64(from, a);
    if (to == bool_type) return truth(cat({a, " != (", type(from), ")(0)"}));
    if (to == half_type)
      return unpack(to, from == double_type ? half_bits(from, a) : half_bits(float_type, cast(from, float_type, a)));
    if (!is_whole(to) || is_whole(from)) return cat({"convert_", type(to), "(", a, ")"});
    // OpenCL says that saturation turns NaN into 0, and Mesa's does not.
    return cat({"convert_", type(to), "_sat(", a, " == ", a, " ? ", a, " : (", type(from), ")(0))"});
  }

  /// A name with the width as its suffix, such as `vload4`.
  CLEAT_COLD std::string widened(Text name) const { return width_ == 1 ? std::string(name) : cat({name, width_}); }

 private:
  static std::string prefix(DType pair) {
    return pair.kind == Kind::extended ? "df64" : "c" + cl_name(real_type(pair));
  }

  /// Defines a function of `x`, and calls it.
  CLEAT_COLD std::string call(Text result, Text name, Text parameter_name, Text body, Text argument) const {
    define(cat({"static inline ", result, " ", name, "(", parameter_name, " x) { ", body, " }\n"}));
    return cat({name, "(", argument, ")"});
  }

  CLEAT_COLD std::string half_bits(DType from, Text value) const {
    const std::string bits = stored_type(half_type);
    return call(bits, "to_half_" + type(from), type(from),
                cat({bits, " bits = 0; ", widened("vstore_half"), "_rte(x, 0, (half*)&bits); return bits;"}), value);
  }

  CLEAT_COLD std::string from_df64(DType to, Text a) const {
    if (to == double_type) return cat({"((double)", a, ".hi + ", a, ".lo)"});
    if (!to.is_integer()) return cast(float_type, to, cat({a, ".hi"}));
    return cat({"convert_", type(to), "_sat(df64_to_", to == ulong_type ? "ulong(" : "long(", a, "))"});
  }

  CLEAT_COLD std::string to_df64(DType from, Text a) const {
    if (from == double_type)
      return call(type(dtype_of<df64>()), "df64_from_double", type(from),
                  "const float hi = (float)x; return df64_settle(df64_ordered_sum(hi, (float)(x - hi)), hi);", a);
    return cat({"df64_from_", from == ulong_type ? "ulong(" : is_whole(from) ? "long(" : "float(", a, ")"});
  }

  std::string& prelude_;
  unsigned width_;
};

}  // namespace cleat::detail
