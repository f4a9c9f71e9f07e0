// The moduli of a product by residues, and the tables that its kernels take from them.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/base/text.hpp>

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace cleat::detail {

/// No two have a common factor. Each of the second list has a square root j of -1, so that `re + j im` and `re - j im`
/// multiply as the complex number does, and two real products take the place of four.
inline constexpr int real_moduli[] = {256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197};
inline constexpr int complex_moduli[] = {241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101, 97};

/// A sum of so many products of bytes stays within 2^30.
inline constexpr size_t deepest_residue_product = 65024;

/// A product takes `moduli` of them, or one more if the guard asks for that.
struct ResidueScheme {
  DType type;
  size_t moduli;
  int digits;  // of the arithmetic that the guard holds it to

  size_t parts() const { return type.kind == Kind::complex ? 2 : 1; }
  int modulus(size_t i) const { return parts() == 2 ? complex_moduli[i] : real_moduli[i]; }
  /// The most matrices of bytes that an operand becomes.
  size_t planes() const { return (moduli + 1) * parts(); }
};

/// Null for a type that has none.
inline const ResidueScheme* residue_scheme(DType type) {
  static constexpr ResidueScheme schemes[] = {{float_type, 8, 24},
                                              {double_type, 14, 53},
                                              {dtype_of<df64>(), 13, 48},
                                              {dtype_of<std::complex<float>>(), 8, 24},
                                              {dtype_of<std::complex<double>>(), 15, 53}};
  for (const ResidueScheme& scheme : schemes)
    if (scheme.type == type) return &scheme;
  return nullptr;
}

/// The remainder nearest to 0.
constexpr std::int64_t centred(std::int64_t x, std::int64_t modulus) {
  return ((x + modulus / 2) % modulus + modulus) % modulus - modulus / 2;
}

/// The number nearest to 0 for which `holds`, among the remainders.
template <class Holds>
int remainder_where(int modulus, const Holds& holds) {
  int x = 0;
  while (!holds(x)) ++x;
  return static_cast<int>(centred(x, modulus));
}

inline int root_of_minus_one(int modulus) {
  return remainder_where(modulus, [=](int x) { return (x * x + 1) % modulus == 0; });
}

template <class Numbers>
std::string braced(const Numbers& numbers) {
  std::string text;
  for (const auto& number : numbers) append(text, {text.empty() ? "{" : ", ", number});
  return text + "}";
}

/// Large numbers are sums of signed limbs, which leave an int room for the sums of the kernels.
inline constexpr int limb_bits = 19;
using Limbs = std::array<std::int64_t, 8>;

/// The first `count` moduli, but for one that is left out, times `factor`. The last limb is that over all the moduli,
/// in units of 2^-limb_bits.
inline Limbs limbs_of(const ResidueScheme& scheme, size_t count, size_t left_out, int factor) {
  constexpr std::int64_t base = std::int64_t{1} << limb_bits;
  Limbs limbs{factor};
  for (size_t i = 0; i < count; ++i) {
    std::int64_t carry = 0;
    for (size_t l = 0; l + 1 < limbs.size() && i != left_out; ++l) {
      carry += limbs[l] * scheme.modulus(i);
      limbs[l] = centred(carry, base);
      carry = (carry - limbs[l]) / base;
    }
  }
  if (left_out < count) limbs.back() = std::llround(static_cast<double>(base * factor) / scheme.modulus(left_out));
  return limbs;
}

/// The Chinese remainder theorem: what each residue of a part of a result is multiplied by, and then the period.
inline std::string weights_of(const ResidueScheme& scheme, size_t count, size_t part) {
  std::vector<std::string> rows(scheme.moduli + 2, "{0}");
  for (size_t i = 0; i < count; ++i) {
    const int modulus = scheme.modulus(i);
    // The sum of a complex modulus's two residues is 2 re, and their difference 2 j im.
    std::int64_t others = scheme.parts() == 1 ? 1 : part == 0 ? 2 : 2 * root_of_minus_one(modulus);
    for (size_t other = 0; other < count; ++other) others = others * (other == i ? 1 : scheme.modulus(other)) % modulus;
    const int inverse = remainder_where(modulus, [&](int x) { return centred(x * others, modulus) == 1; });
    rows[i] = braced(limbs_of(scheme, count, i, inverse));
  }
  rows.back() = braced(limbs_of(scheme, count, count, 1));
  return braced(rows);
}

/// Rows and columns of at most this length have a product that is within 0.49 periods of 0.
inline double length_limit(const ResidueScheme& scheme, size_t count) {
  double period = 1;
  for (size_t i = 0; i < count; ++i) period *= scheme.modulus(i);
  return std::sqrt(0.49 * period);
}

/// The scheme as OpenCL C. A level is 0 for the fewer moduli and 1 for all.
inline std::string residue_tables(const ResidueScheme& scheme) {
  constexpr int digit_bits = 15;
  const size_t most = scheme.moduli + 1;
  const auto digits = static_cast<size_t>(std::ceil((std::log2(length_limit(scheme, most)) + 1) / digit_bits));
  std::vector<std::string> levels, limits, factors, dividers;
  for (const size_t count : {scheme.moduli, most}) {
    levels.push_back(braced(std::array{weights_of(scheme, count, 0), weights_of(scheme, count, scheme.parts() - 1)}));
    limits.push_back(cat({static_cast<std::uint64_t>(length_limit(scheme, count)), ".0f"}));
  }
  for (size_t i = 0; i < most; ++i) {
    const int modulus = scheme.modulus(i), shift = modulus > 128 ? 7 : 6;
    std::vector<std::string> row{cat({modulus}), cat({"1.0f / ", modulus}),
                                 cat({scheme.parts() == 2 ? root_of_minus_one(modulus) : 0})};
    for (size_t digit = 0; digit < digits; ++digit)
      row.push_back(cat({centred(std::int64_t{1} << digit_bits * digit, modulus)}));
    factors.push_back(braced(row));
    const std::int64_t magic = ((std::int64_t{1} << (32 + shift)) + modulus - 1) / modulus;
    const std::int64_t bias = (std::int64_t{1} << 30) / modulus * modulus + 128;
    dividers.push_back(braced(std::array{cat({modulus}), cat({magic, "u"}), cat({shift}), cat({bias})}));
  }
  return cat({"#define MODULI ",
              scheme.moduli,
              "\n#define PARTS ",
              scheme.parts(),
              "\n#define PRECISION ",
              scheme.digits,
              "\n#define LIMB_BITS ",
              limb_bits,
              "\n#define DIGIT_BITS ",
              digit_bits,
              "\n#define DIGITS ",
              digits,
              "\n#define IS_DOUBLE ",
              scheme.type.needs_fp64(),
              "\n#define HAS_LOW_PART ",
              scheme.type.kind == Kind::extended,
              "\n__constant int weights[2][2][MODULI + 2][8] = ",
              braced(levels),
              ";\n__constant float limits[2] = ",
              braced(limits),
              ";\n// A modulus, its reciprocal, its root of -1, and the remainder of each digit's unit.",
              "\n__constant float factors[MODULI + 1][3 + DIGITS] = ",
              braced(factors),
              ";\n// A modulus, the factor and the shift that divide by it, and 128 more than a large multiple of it.",
              "\n__constant uint dividers[MODULI + 1][4] = ",
              braced(dividers),
              ";\n"});
}

}  // namespace cleat::detail
