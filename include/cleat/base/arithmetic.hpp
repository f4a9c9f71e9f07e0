// Integer arithmetic on sizes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cleat::detail {

inline constexpr size_t ceil_div(size_t a, size_t b) { return a / b + (a % b != 0 ? 1 : 0); }
inline constexpr size_t round_up(size_t a, size_t multiple) { return ceil_div(a, multiple) * multiple; }

/// The largest power of two that is at most `a`, which is positive.
inline constexpr size_t floor_power_of_two(size_t a) {
  size_t power = 1;
  while (power <= a / 2) power *= 2;
  return power;
}

/// These give SIZE_MAX on overflow, which fails any later comparison with a real size.
inline constexpr size_t saturating_add(size_t a, size_t b) { return a > SIZE_MAX - b ? SIZE_MAX : a + b; }
inline constexpr size_t saturating_multiply(size_t a, size_t b) {
  return b != 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

}  // namespace cleat::detail
