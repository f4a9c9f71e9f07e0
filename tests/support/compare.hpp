// Comparisons that say where and how two results differ: CHECK(test::same(actual, expected)).
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "support/random.hpp"

namespace test {

/// True when there is no complaint. A failed CHECK prints the complaint.
struct Verdict {
  std::string complaint;
  explicit operator bool() const { return complaint.empty(); }
};

inline doctest::String toString(const Verdict& verdict) { return verdict ? "as expected" : verdict.complaint.c_str(); }

namespace detail {

using Wide = std::complex<long double>;

template <class T>
inline constexpr bool is_number =
    is_complex<T> || std::is_constructible_v<double, T> || std::is_constructible_v<float, T>;

template <class T>
Wide widen(const T& value) {
  if constexpr (is_complex<T>) {
    return {value.real(), value.imag()};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<long double>(value);
  } else if constexpr (std::is_constructible_v<double, T>) {
    return static_cast<double>(value);
  } else {
    return static_cast<float>(value);
  }
}

template <class T>
std::string show(const T& value) {
  if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (is_number<T>) {
    const Wide wide = widen(value);
    char text[64];
    std::snprintf(text, sizeof text, "%.17g", static_cast<double>(wide.real()));
    if constexpr (is_complex<T>) return std::string("(") + text + ", " + show(value.imag()) + ")";
    return text;
  } else {
    return doctest::toString(value).c_str();
  }
}

inline bool within(long double actual, long double expected, long double bound) {
  if (std::isnan(expected)) return std::isnan(actual);
  return actual == expected || (std::isfinite(expected) && std::abs(actual - expected) <= bound);
}

inline bool within(Wide actual, Wide expected, double relative, double absolute) {
  const long double bound = absolute + relative * std::abs(expected);
  return within(actual.real(), expected.real(), bound) && within(actual.imag(), expected.imag(), bound);
}

template <class A, class E, class Matches>
Verdict compare(const std::vector<A>& actual, const std::vector<E>& expected, Matches matches) {
  if (actual.size() != expected.size()) {
    return {show(actual.size()) + " elements, expected " + show(expected.size())};
  }
  constexpr std::size_t shown = 4;
  std::size_t wrong = 0;
  std::string examples;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (matches(actual[i], expected[i]) || ++wrong > shown) continue;
    examples += "; [" + show(i) + "] is " + show<A>(actual[i]) + ", expected " + show<E>(expected[i]);
  }
  return {wrong == 0 ? "" : show(wrong) + " of " + show(actual.size()) + " elements differ" + examples};
}

}  // namespace detail

/// Every element is equal. NaN equals NaN.
template <class T>
Verdict same(const std::vector<T>& actual, const std::vector<T>& expected) {
  if constexpr (std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>) {
    // Tests are not optimised, so this saves seconds on large results.
    const auto bytes = [](const std::vector<T>& x) {
      return std::string_view(reinterpret_cast<const char*>(x.data()), x.size() * sizeof(T));
    };
    if (bytes(actual) == bytes(expected)) return {};
  }
  return detail::compare(actual, expected, [](const T& a, const T& e) {
    if constexpr (detail::is_number<T> && !std::is_integral_v<T>) {
      return detail::within(detail::widen(a), detail::widen(e), 0, 0);
    } else {
      return a == e;
    }
  });
}

/// Every element is within `absolute + relative * |expected|`. NaN and Inf must match. `expected` may be wider.
template <class A, class E>
Verdict close(const std::vector<A>& actual, const std::vector<E>& expected, double relative, double absolute = 0) {
  return detail::compare(actual, expected, [=](const A& a, const E& e) {
    return detail::within(detail::widen(a), detail::widen(e), relative, absolute);
  });
}

template <class A, class E, std::enable_if_t<detail::is_number<A>, int> = 0>
Verdict close(const A& actual, const E& expected, double relative, double absolute = 0) {
  if (detail::within(detail::widen(actual), detail::widen(expected), relative, absolute)) return {};
  return {detail::show(actual) + ", expected " + detail::show(expected)};
}

/// `text` holds each of `parts`.
template <class... Parts>
Verdict contains(const std::string& text, const Parts&... parts) {
  for (const std::string& part : std::initializer_list<std::string>{parts...}) {
    if (text.find(part) == std::string::npos)
      return {std::string("'").append(part).append("' is not in: ").append(text)};
  }
  return {};
}

/// `call()` throws an `Exception` whose message holds each of `parts`.
template <class Exception, class Call, class... Parts>
Verdict throws(const Call& call, const Parts&... parts) {
  try {
    call();
  } catch (const std::exception& error) {
    if (dynamic_cast<const Exception*>(&error) != nullptr) return contains(error.what(), parts...);
    return {std::string("an exception of another type: ") + error.what()};
  }
  return {"nothing was thrown"};
}

}  // namespace test
