// Exact integer arithmetic on affine forms, for shapes, index analysis and addresses.
#pragma once

#include <cleat/core/layout.hpp>

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

namespace cleat::detail::tile {

using Int = std::int64_t;
using Ints = std::vector<Int>;

/// Every integer stays within plus or minus this, so that negation, and the sum of any two, are safe.
inline constexpr Int int_limit = (Int{1} << 62) - 1;

/// Thrown by the arithmetic below; callers that know the statement turn it into an error with a position.
struct Overflow : InvalidArgument {
  static constexpr const char* reason = "a size or an index overflows: integers must stay below 2^62";
  Overflow() : InvalidArgument(std::string("Tile: ") + reason) {}
};

inline Int plus(Int a, Int b) {
  if (magnitude(a + b) > int_limit) throw Overflow();
  return a + b;
}

inline Int times(Int a, Int b) {
  if (a != 0 && magnitude(b) > int_limit / magnitude(a)) throw Overflow();
  return a * b;
}

/// Division by a positive number, rounded down and up.
inline Int floor_div(Int a, Int b) { return a / b - (a % b < 0 ? 1 : 0); }
inline Int ceil_div(Int a, Int b) { return -floor_div(-a, b); }

inline Int product(const Ints& factors) { return std::accumulate(factors.begin(), factors.end(), Int{1}, times); }

inline Ints row_major_strides(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = times(strides[axis - 1], shape[axis - 1]);
  return strides;
}

/// The integers from `first` to `last`, both included.
struct Interval {
  Int first = 0;
  Int last = 0;

  Int count() const { return last < first ? 0 : plus(plus(last, -first), 1); }
};

/// `constant` plus the sum of `factors[v]` times variable `v`. Variables past the end have the factor 0.
struct Affine {
  Ints factors;
  Int constant = 0;

  static Affine variable(size_t v) {
    Affine form;
    form.set(v, 1);
    return form;
  }

  Int operator[](size_t v) const { return v < factors.size() ? factors[v] : 0; }

  void set(size_t v, Int factor) {
    if (v >= factors.size()) factors.resize(v + 1);
    factors[v] = factor;
  }

  /// One more than the last variable that it depends on; 0 for a constant.
  size_t depth() const {
    size_t end = factors.size();
    while (end > 0 && factors[end - 1] == 0) --end;
    return end;
  }

  Affine without(size_t v) const {
    Affine rest = *this;
    rest.set(v, 0);
    return rest;
  }

  /// Adds `scale` times `other`.
  Affine& add(const Affine& other, Int scale = 1) {
    for (size_t v = other.depth(); v-- > 0;) set(v, plus((*this)[v], times(scale, other[v])));
    constant = plus(constant, times(scale, other.constant));
    return *this;
  }

  Affine scaled(Int scale) const { return Affine().add(*this, scale); }
  Affine shifted(Int amount) const { return {factors, plus(constant, amount)}; }

  /// Puts `value` in the place of variable `v`. The value may mention `v` itself.
  void substitute(size_t v, const Affine& value) {
    const Int factor = (*this)[v];
    if (factor == 0) return;
    factors[v] = 0;
    add(value, factor);
  }

  /// Its least and greatest values when each variable moves over its range.
  Interval over(const std::vector<Interval>& ranges) const {
    Interval result{constant, constant};
    for (size_t v = depth(); v-- > 0;) {
      const bool rising = factors[v] > 0;
      result.first = plus(result.first, times(factors[v], rising ? ranges[v].first : ranges[v].last));
      result.last = plus(result.last, times(factors[v], rising ? ranges[v].last : ranges[v].first));
    }
    return result;
  }
};

/// An affine form over a positive denominator: the value of a poly.
struct Fraction {
  Affine numerator;
  Int denominator = 1;

  Fraction reduced() const {
    Int common = std::gcd(denominator, numerator.constant);
    for (const Int factor : numerator.factors) common = std::gcd(common, factor);
    if (denominator < 0) common = -common;
    Fraction result = *this;
    for (Int& factor : result.numerator.factors) factor /= common;
    result.numerator.constant /= common;
    result.denominator /= common;
    return result;
  }

  /// This times `top / bottom`.
  Fraction scaled(Int top, Int bottom) const {
    return Fraction{numerator.scaled(top), times(denominator, bottom)}.reduced();
  }

  Fraction added(const Fraction& other, Int sign) const {
    const Int common = times(denominator / std::gcd(denominator, other.denominator), other.denominator);
    Affine sum = numerator.scaled(common / denominator);
    return Fraction{sum.add(other.numerator, sign * (common / other.denominator)), common}.reduced();
  }
};

}  // namespace cleat::detail::tile
