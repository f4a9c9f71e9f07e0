// Seeded random data. <random>'s distributions differ among standard libraries; these values do not.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace test {

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<std::complex<T>> = true;

/// A SplitMix64 generator.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15u;
    z = (z ^ (z >> 30u)) * 0xbf58476d1ce4e5b9u;
    z = (z ^ (z >> 27u)) * 0x94d049bb133111ebu;
    return z ^ (z >> 31u);
  }

  /// In [low, high).
  double real(double low, double high) { return low + (high - low) * (static_cast<double>(bits() >> 11u) * 0x1p-53); }

  /// In [low, high].
  std::int64_t integer(std::int64_t low, std::int64_t high) {
    const std::uint64_t span = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low) + 1;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(low) + (span == 0 ? bits() : bits() % span));
  }

  /// In [0, count).
  std::size_t index(std::size_t count) { return static_cast<std::size_t>(bits() % count); }

  /// An integer in [low, high], or anything else in [low, high), both parts of a complex number alike.
  template <class T>
  T value(double low, double high) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(integer(static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)));
    } else if constexpr (is_complex<T>) {
      const auto real_part = value<typename T::value_type>(low, high);
      return {real_part, value<typename T::value_type>(low, high)};
    } else if constexpr (sizeof(T) < sizeof(double)) {
      return static_cast<T>(static_cast<float>(real(low, high)));
    } else {
      return static_cast<T>(real(low, high));
    }
  }

 private:
  std::uint64_t state_;
};

template <class T>
std::vector<T> random_vector(std::size_t count, std::uint64_t seed, double low, double high) {
  Random random(seed);
  std::vector<T> result(count);
  for (std::size_t i = 0; i < count; ++i) result[i] = random.value<T>(low, high);
  return result;
}

/// Integers over their whole range, and anything else in [-1, 1).
template <class T>
std::vector<T> random_vector(std::size_t count, std::uint64_t seed) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    Random random(seed);
    std::vector<T> result(count);
    for (T& element : result) element = static_cast<T>(random.bits());
    return result;
  } else {
    return random_vector<T>(count, seed, std::is_same_v<T, bool> ? 0 : -1, 1);
  }
}

}  // namespace test
