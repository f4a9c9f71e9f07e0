// How each operation is written in OpenCL C, on scalars or on vectors.
#pragma once

#include <cleat/base/builtin_headers.hpp>
#include <cleat/base/scalar.hpp>
#include <cleat/codegen/fields.hpp>
#include <cleat/codegen/type_rules.hpp>

#include <cmath>
#include <string>
#include <string_view>

namespace cleat::detail {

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
/// A bool is a `uchar` that is 0 or 1, and a 16-bit float is a `float` that has been rounded to it.
/// The functions and headers that the expressions need are added to `prelude`.
class Speller {
 public:
  using Text = std::string_view;

  Speller(std::string& prelude, unsigned width) : prelude_(prelude), width_(width) {}
  unsigned width() const { return width_; }
  Speller with_width(unsigned width) const { return {prelude_, width}; }
  Speller narrow() const { return with_width(1); }

  void define(Text definition) const {
    if (!contains(prelude_, definition)) prelude_ += definition;
  }

  /// The type of a value that is being computed with.
  std::string type(DType of) const {
    if (of.needs_fp64()) define("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    define(cl_include(of));
    return widened(cl_value_name(computed_type(of)));
  }

  /// The type of a value as it lies in memory.
  std::string stored_type(DType of) const { return widened(of == half_type ? "ushort" : cl_name(of)); }

  std::string unpack(DType of, Text stored) const {
    if (of == half_type)
      return call(type(of), widened("from_half"), stored_type(of),
                  cat({"return ", widened("vload_half"), "(0, (const half*)&x);"}), stored);
    if (of == bfloat_type) return cat({"as_", type(of), "(convert_", widened("uint"), "(", stored, ") << 16)"});
    if (!is_pair(of)) return std::string(stored);
    return call(type(of), "unpack_" + prefix(of), stored_type(of), cat({"return ", prefix(of), "_new(x.x, x.y);"}),
                stored);
  }

  std::string pack(DType of, Text value) const {
    if (of == half_type) return half_bits(float_type, value);
    if (of == bfloat_type) return bfloat_bits(value);
    if (!is_pair(of)) return std::string(value);
    const char* const parts = of.kind == Kind::complex ? "(x.real, x.imag);" : "(x.hi, x.lo);";
    return call(stored_type(of), "pack_" + prefix(of), type(of), cat({"return (", stored_type(of), ")", parts}), value);
  }

  /// A value of width 1 in every lane.
  std::string splat(DType of, Text value) const {
    return width_ == 1 ? std::string(value) : cat({"(", type(of), ")(", value, ")"});
  }

  std::string lane(Text vector, size_t index) const {
    return width_ == 1 ? std::string(vector) : cat({vector, ".s", "0123456789abcdef"[index]});
  }

  /// 0, 1, 2 and so on, as integers.
  std::string lane_numbers(DType of) const {
    std::string text = "0";
    for (unsigned index = 1; index < width_; ++index) append(text, {", ", index});
    return cat({"(", type(of), ")(", text, ")"});
  }

  /// A whole number or an infinity, in every lane.
  std::string constant(const Scalar& x) const {
    if (is_whole(x.type)) return splat(x.type, cat({"(", cl_name(x.type), ")", x.whole, "UL"}));
    const std::string text = std::isinf(x.real) ? (x.real < 0 ? "-INFINITY" : "INFINITY") : cat({x.real, ".0f"});
    return cast(float_type, x.type, splat(float_type, text));
  }

  /// Turns what a comparison gives, which is 1 for a scalar but -1 in a vector, into a bool.
  std::string truth(Text comparison) const {
    return cat({"convert_", type(bool_type), width_ == 1 ? "((" : "(-(", comparison, "))"});
  }

  std::string where(DType of, Text condition, Text a, Text b) const {
    if (width_ == 1) return cat({"(", condition, " ? ", a, " : ", b, ")"});
    const DType mask{Kind::signed_integer, 1, computed_type(of).size};
    return cat({"(-convert_", type(mask), "(", condition, ") ? ", a, " : ", b, ")"});
  }

  /// Applies an operation to operands of the type `of`. They may be repeated, so they should be names.
  std::string apply(Op op, DType of, Text a, Text b = {}, Text c = {}) const {
    if (op == Op::integer_power)
      define(with_fields(integer_power_source, {{"T", type(of)},
                                                {"U", type(ulong_type)},
                                                {"minus_one", of == long_type ? "-1" : "1"},
                                                {"any", width_ == 1 ? "" : "any"}}));
    std::string text;
    for (const char* at = pattern_of(op, of); *at != '\0'; ++at) {
      if (*at != '$') {
        text.push_back(*at);
        continue;
      }
      const char field = *++at;
      if (field == 'a' || field == 'b' || field == '*') text += field == 'b' ? b : a;
      if (field == 'c') text += c;
      if (field == '*') append(text, {b.empty() ? "" : ", ", b, c.empty() ? "" : ", ", c});
      if (field == 'T' || field == 'U') text += type(field == 'T' ? of : DType{Kind::unsigned_integer, 1, of.size});
      if (field == 'N') append(text, {8 * of.size});
      if (field == 'C') text += prefix(of);
      if (field == 'F') text += operation_of(op).name;
    }
    if (rule_of(op) == Rule::comparison || rule_of(op) == Rule::predicate) return truth(text);
    const bool is_exact = rule_of(op) == Rule::extremum || op == Op::negative;
    return is_narrow(of) && !is_exact ? unpack(of, pack(of, text)) : cat({"(", text, ")"});
  }

  /// A floating-point value times a power of two.
  std::string scaled(DType of, Text a, int exponent) const {
    const std::string factor = cat({"0x1p", exponent, of.needs_fp64() ? "" : "f"});
    if (of.kind == Kind::complex) return cat({prefix(of), "_mulr(", a, ", ", factor, ")"});
    return apply(Op::multiply, of, a, of.kind == Kind::extended ? to_df64(float_type, factor) : factor);
  }

  /// A floating-point value over one of its `real_type`.
  std::string over_real(DType of, Text a, Text b) const {
    return of.kind == Kind::complex ? cat({prefix(of), "_divider(", a, ", ", b, ")"}) : apply(Op::divide, of, a, b);
  }

  std::string cast(DType from, DType to, Text a) const {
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
    if (to == bfloat_type)
      return unpack(
          to, pack(to, from.size < 4 || from == float_type ? cast(from, float_type, a) : rounded_to_odd(from, a)));
    if (!is_whole(to) || is_whole(from)) return cat({"convert_", type(to), "(", a, ")"});
    // OpenCL says that saturation turns NaN into 0, and Mesa's does not.
    return cat({"convert_", type(to), "_sat(", a, " == ", a, " ? ", a, " : (", type(from), ")(0))"});
  }

  /// A name with the width as its suffix, such as `vload4`.
  std::string widened(Text name) const { return width_ == 1 ? std::string(name) : cat({name, width_}); }

 private:
  static std::string prefix(DType pair) {
    return pair.kind == Kind::extended ? "df64" : "c" + cl_name(real_type(pair));
  }

  /// Defines a function of `x`, and calls it.
  std::string call(Text result, Text name, Text parameter_name, Text body, Text argument) const {
    define(cat({"static inline ", result, " ", name, "(", parameter_name, " x) { ", body, " }\n"}));
    return cat({name, "(", argument, ")"});
  }

  std::string half_bits(DType from, Text value) const {
    const std::string bits = stored_type(half_type);
    return call(bits, "to_half_" + type(from), type(from),
                cat({bits, " bits = 0; ", widened("vstore_half"), "_rte(x, 0, (half*)&bits); return bits;"}), value);
  }

  std::string bfloat_bits(Text value) const {
    const std::string words = widened("uint"), bits = stored_type(bfloat_type);
    return call(bits, widened("to_bfloat"), type(float_type),
                cat({"const ", words, " u = as_", words, "(x); return convert_", bits,
                     "((x != x ? u | 0x400000 : u + 0x7fff + (u >> 16 & 1)) >> 16);"}),
                value);
  }

  /// A float that rounds to fewer bits as the wider value does: if it is not exact, it is made odd.
  std::string rounded_to_odd(DType from, Text value) const {
    const std::string floats = type(float_type), ints = widened("int");
    const std::string body = cat({"const ", floats, " f = convert_", floats, "_rtz(x); return as_", floats, "(as_",
                                  ints, "(f) | (convert_", ints, "(convert_", type(from), "(f) != x) & 1));"});
    return call(floats, "odd_from_" + type(from), type(from), body, value);
  }

  std::string from_df64(DType to, Text a) const {
    if (to == double_type) return cat({"((double)", a, ".hi + ", a, ".lo)"});
    if (!to.is_integer()) return cast(float_type, to, cat({a, ".hi"}));
    return cat({"convert_", type(to), "_sat(df64_to_", to == ulong_type ? "ulong(" : "long(", a, "))"});
  }

  std::string to_df64(DType from, Text a) const {
    if (from == double_type)
      return call(type(dtype_of<df64>()), "df64_from_double", type(from),
                  "const float hi = (float)x; return df64_settle(df64_ordered_sum(hi, (float)(x - hi)), hi);", a);
    return cat({"df64_from_", from == ulong_type ? "ulong(" : is_whole(from) ? "long(" : "float(", a, ")"});
  }

  std::string& prelude_;
  unsigned width_;
};

}  // namespace cleat::detail
