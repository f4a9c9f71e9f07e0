// Numbers as NumPy writes them: the fewest digits that identify each, padded so that their points line up.
#pragma once

#include <cleat/base/scalar.hpp>
#include <cleat/runtime/launch/argument.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace cleat::detail {

/// A finite number, in three pieces.
struct Digits {
  std::string whole, fraction;  // `whole` has the sign
  int exponent = 0;
};

/// Rounded to `places` after the point, with no zeros at the end.
inline Digits digits_of(double x, int places, bool scientific) {
  char text[64];
  std::snprintf(text, sizeof text, scientific ? "%.*e" : "%.*f", places, x);
  Digits digits;
  const char* c = text;
  for (; *c == '-' || is_digit(*c); ++c) digits.whole.push_back(*c);
  for (; *c != '\0' && *c != 'e'; ++c)
    if (is_digit(*c)) digits.fraction.push_back(*c);
  if (*c == 'e') digits.exponent = static_cast<int>(std::strtol(c + 1, nullptr, 10));
  while (ends_with(digits.fraction, "0")) digits.fraction.pop_back();
  return digits;
}

/// With the fewest digits that read back as `x` in `type`, but no more than `most_places`.
inline Digits shortest_digits(double x, DType type, int most_places, bool scientific) {
  for (int places = 0;; ++places) {
    Digits digits = digits_of(x, places, scientific);
    // Without a point, so that the locale does not matter.
    const std::string text =
        cat({digits.whole, digits.fraction, "e", digits.exponent - static_cast<int>(digits.fraction.size())});
    const double read = converted(scalar_of(std::strtod(text.c_str(), nullptr)), type).real;
    if (places == most_places || (type.kind == Kind::extended ? double{df64(read)} : read) == x) return digits;
  }
}

inline std::string padded_left(const std::string& text, size_t width, char fill = ' ') {
  return std::string(width - std::min(width, text.size()), fill) + text;
}

inline std::string exponent_text(int exponent, size_t width) {
  return (exponent < 0 ? "e-" : "e+") + padded_left(cat({std::abs(exponent)}), width, '0');
}

inline std::string non_finite_text(double x, bool with_sign) {
  return cat({x < 0 ? "-" : with_sign ? "+" : "", std::isnan(x) ? "nan" : "inf"});
}

/// The magnitude from which a type is written with an exponent.
inline double scientific_from(DType type, double for_double) {
  return type == half_type ? 1e3 : type == float_type ? 1e6 : for_double;
}

/// Words of one width for numbers of a real type.
inline std::vector<std::string> real_words(const std::vector<double>& numbers, DType type, bool with_sign) {
  constexpr int most_places = 8;
  double least = HUGE_VAL, most = 0;
  for (const double x : numbers) {
    if (!std::isfinite(x) || x == 0) continue;
    least = std::min(least, std::abs(x));
    most = std::max(most, std::abs(x));
  }
  const double tiny = converted(scalar_of(1e-4), type).real;
  const bool scientific = most >= scientific_from(type, 1e8) || least < tiny || most / least > 1000;
  const auto signed_whole = [with_sign](const Digits& digits) {
    return (with_sign && digits.whole[0] != '-' ? "+" : "") + digits.whole;
  };

  size_t whole = 0, fraction = 0, exponent = 2, other = 0;
  for (const double x : numbers) {
    if (!std::isfinite(x)) {
      other = std::max(other, non_finite_text(x, with_sign).size());
      continue;
    }
    const Digits digits = shortest_digits(x, type, most_places, scientific);
    whole = std::max(whole, signed_whole(digits).size());
    fraction = std::max(fraction, digits.fraction.size());
    if (std::abs(digits.exponent) >= 100) exponent = 3;
  }
  const size_t width = std::max(whole + 1 + fraction + (scientific ? 2 + exponent : 0), other);

  std::vector<std::string> words;
  for (const double x : numbers) {
    std::string word = non_finite_text(x, with_sign);
    if (std::isfinite(x)) {
      Digits digits =
          scientific ? digits_of(x, static_cast<int>(fraction), true) : shortest_digits(x, type, most_places, false);
      digits.fraction.resize(fraction, scientific ? '0' : ' ');
      word =
          cat({signed_whole(digits), ".", digits.fraction, scientific ? exponent_text(digits.exponent, exponent) : ""});
    }
    words.push_back(padded_left(word, width));
  }
  return words;
}

inline std::string whole_text(DType type, const Scalar& x) {
  if (type == bool_type) return x.whole != 0 ? "True" : "False";
  return x.real < 0 ? cat({"-", 0 - x.whole}) : cat({x.whole});
}

/// The elements in `bytes`, as words of one width.
inline std::vector<std::string> aligned_words(DType type, const std::string& bytes) {
  std::vector<std::string> words;
  std::vector<double> reals, imaginaries;
  size_t width = type == bool_type ? 5 : 0;
  for (size_t at = 0; at < bytes.size(); at += type.size) {
    const Scalar x = scalar_at(type, &bytes[at]);
    reals.push_back(x.real);
    imaginaries.push_back(x.imag);
    words.push_back(whole_text(type, x));
    width = std::max(width, words.back().size());
  }
  for (std::string& word : words) word = padded_left(word, width);
  if (!is_whole(type)) words = real_words(reals, real_type(type), false);
  if (type.kind != Kind::complex) return words;
  std::vector<std::string> seconds = real_words(imaginaries, real_type(type), true);
  for (size_t i = 0; i < words.size(); ++i) words[i] += seconds[i].insert(seconds[i].find_last_not_of(' ') + 1, "j");
  return words;
}

/// A real number on its own, as Python writes it. `whole_suffix` follows one that has no fraction.
inline std::string lone_real(double x, DType type, const char* whole_suffix) {
  if (!std::isfinite(x)) return non_finite_text(x, false);
  const bool scientific = x != 0 && (std::abs(x) < 1e-4 || std::abs(x) >= scientific_from(type, 1e16));
  const Digits digits = shortest_digits(x, type, 24, scientific);
  const std::string fraction = !digits.fraction.empty() ? "." + digits.fraction : scientific ? "" : whole_suffix;
  return cat({digits.whole, fraction, scientific ? exponent_text(digits.exponent, 2) : ""});
}

/// The one element of an array of rank 0.
inline std::string lone_word(DType type, const char* bytes) {
  const Scalar x = scalar_at(type, bytes);
  if (is_whole(type)) return whole_text(type, x);
  if (type.kind != Kind::complex) return lone_real(x.real, type, ".0");
  std::string imaginary = lone_real(x.imag, real_type(type), "") + "j";
  if (x.real == 0 && !std::signbit(x.real)) return imaginary;
  return cat({"(", lone_real(x.real, real_type(type), ""), imaginary[0] == '-' ? "" : "+", imaginary, ")"});
}

}  // namespace cleat::detail
