// The sums behind `mean` and `norm`, which may overflow or underflow where the result does not. Beside the plain sum, a
// state keeps sums of terms scaled by powers of two, and the result comes from the one that stayed in range. That takes
// no second pass over memory.
#pragma once

#include <cleat/codegen/reduce/reducers.hpp>
#include <cleat/codegen/spelling.hpp>

#include <string>
#include <string_view>

namespace cleat::detail {

inline bool is_scaled(Finish finish) { return finish == Finish::divide || finish == Finish::root; }

/// `text` once for each member of a reduction's state but its index, with that name in place of `@member`.
inline std::string for_members(Finish finish, std::string_view text) {
  const auto one = [text](const char* member) { return with_fields(text, {{"member", member}}); };
  return cat({one("value"), is_scaled(finish) ? one("large") : "", finish == Finish::root ? one("small") : ""});
}

inline constexpr char scaled_state_source[] = R"(
typedef struct { @members} state@N;
static inline state@N make@N(@element x, @index index) { state@N s; @terms return s; }
static inline state@N merge@N(state@N a, state@N b) { state@N s; @sums return s; }
)";

/// One pass adds fewer than 2^this many terms into one result.
inline constexpr int mean_shift = 40;

inline std::string mean_state_source(DType type, const Speller& speller) {
  const std::string sum = cat({"s.@member = ", speller.apply(Op::add, type, "a.@member", "b.@member"), "; "});
  return with_fields(scaled_state_source,
                     {{"members", for_members(Finish::divide, "@value @member; ")},
                      {"element", speller.type(type)},
                      {"terms", cat({"s.value = x; s.large = ", speller.scaled(type, "x", -mean_shift), ";"})},
                      {"sums", for_members(Finish::divide, sum)}});
}

/// The state `result` over the kernel's `count / unit`.
inline std::string mean_result(DType type, const Speller& speller) {
  const DType real = real_type(type);
  const auto number = [&](const char* name) { return speller.cast(long_type, real, speller.splat(long_type, name)); };
  const std::string divisor = speller.apply(Op::divide, real, number("count"), number("unit"));
  return speller.where(type, speller.apply(Op::isfinite, type, "result.value"),
                       speller.over_real(type, "result.value", divisor),
                       speller.scaled(type, speller.over_real(type, "result.large", divisor), mean_shift));
}

/// Exponents of two, for a type whose numbers are below 2^`top`.
struct NormRange {
  explicit NormRange(DType type) : top(type.needs_fp64() ? 1024 : 128) {}

  int top;
  int shift = top / 4 * 3;   // brings either end of the range to where its squares can be added
  int most = top / 2;        // lesser squares do not count in a sum that overflows
  int least = -top / 2 - 2;  // squares that underflow do not count in a greater sum
};

inline std::string power_of_two(DType type, int exponent, const Speller& speller) {
  return speller.scaled(type, speller.constant(converted(scalar_of(1), type)), exponent);
}

inline std::string norm_state_source(DType element, const Speller& speller) {
  const DType type = real_type(element);
  const NormRange range(type);
  const std::string zero = speller.constant({type});
  const auto square = [&](std::string_view x) { return speller.apply(Op::abs_squared, element, x); };
  // A vector computes both sides of a choice. Ordinary numbers must not be scaled: underflow is slow on a CPU.
  const auto term = [&](std::string_view lower, std::string_view upper, int shift) {
    const std::string counts = speller.apply(Op::less, type, lower, upper);
    return speller.width() == 1 ? speller.where(type, counts, square(speller.scaled(element, "x", shift)), zero)
                                : square(speller.scaled(type, speller.where(type, counts, "x", zero), shift));
  };
  const std::string terms =
      cat({"s.value = ", square("x"),
           ";\n  s.large = ", term(power_of_two(type, range.most, speller), "s.value", -range.shift),
           ";\n  s.small = ", term("s.value", power_of_two(type, range.least, speller), range.shift), ";"});
  std::string sum = speller.apply(Op::add, type, "a.@member", "b.@member");
  if (type.kind == Kind::extended) sum = cat({"b.@member.hi == 0 ? a.@member : ", sum});  // a test costs far less
  return with_fields(scaled_state_source, {{"members", for_members(Finish::root, "@value @member; ")},
                                           {"element", speller.type(element)},
                                           {"terms", terms},
                                           {"sums", for_members(Finish::root, cat({"s.@member = ", sum, "; "}))}});
}

/// Whether a lane of a plain sum of squares is so large or so small that the scaled sums may count.
inline std::string needs_scaling(DType type, std::string_view sum, const Speller& speller) {
  const NormRange range(type);
  const DType leading = type.kind == Kind::extended ? float_type : type;
  const std::string size = speller.cast(type, leading, sum);
  return cat({speller.width() == 1 ? "" : "any", "((", size, " < ", power_of_two(leading, range.least, speller),
              ") | (", size, " > ", power_of_two(leading, range.most, speller), "))"});
}

/// The root of the state `result`.
inline std::string norm_result(DType type, const Speller& speller) {
  const NormRange range(type);
  const auto root = [&](std::string_view sum) { return speller.apply(Op::sqrt, type, sum); };
  const std::string is_small = speller.apply(Op::less, type, "result.value", power_of_two(type, range.least, speller));
  return speller.where(
      type, speller.apply(Op::isinf, type, "result.value"), speller.scaled(type, root("result.large"), range.shift),
      speller.where(type, is_small, speller.scaled(type, root("result.small"), -range.shift), root("result.value")));
}

}  // namespace cleat::detail
