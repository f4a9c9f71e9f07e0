// What the tests of arrays share.
#pragma once

#include <cleat/array/layer.hpp>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "support/support.hpp"

namespace array_test {

using cleat::all;
using cleat::Array;
using cleat::Expr;
using cleat::InvalidArgument;
using cleat::Shape;
using cleat::Slice;

inline constexpr float nan = std::numeric_limits<float>::quiet_NaN(), inf = std::numeric_limits<float>::infinity();

/// For checks of types at compile time.
template <class T>
const Array<T>& some();
template <class T, class E>
inline constexpr bool gives = std::is_same_v<E, Expr<T>>;

template <class T>
Array<T> up(const std::vector<T>& host) {
  return cleat::to_device(test::queue(), host);
}

/// `element(0)` to `element(count - 1)`.
template <class Element>
auto tabulate(size_t count, const Element& element) {
  std::vector<decltype(element(count))> table;
  table.reserve(count);
  for (size_t i = 0; i < count; ++i) table.push_back(element(i));
  return table;
}

/// Zero, one, two and so on, with no kernel to build.
template <class T>
Array<T> counting(const Shape& shape) {
  return up(tabulate(cleat::detail::element_count(shape), [](size_t i) { return static_cast<T>(i); })).reshape(shape);
}

template <class A>
test::Verdict holds(const A& x, const std::vector<typename A::value_type>& expected) {
  return test::same(x.get(), expected);
}

/// Kernels launched by `call`.
template <class Call>
std::uint64_t launches_of(const Call& call) {
  const std::uint64_t before = test::context().stats().launches;
  call();
  return test::context().stats().launches - before;
}

/// Row `k` is the `k`th expression. One kernel then tests them all.
template <class T, class... Rest>
Expr<T> stacked(const Expr<T>& first, const Rest&... rest) {
  const Array<int> row = counting<int>({1 + sizeof...(rest), 1});
  Expr<T> result = first;
  int k = 0;
  ((result = where(row == ++k, cleat::cast<T>(rest), result)), ...);
  return result;
}

/// What `stacked` should give: `column(i)` has the value of each expression at element `i`.
template <class Column>
auto stacked_on_host(size_t count, const Column& column) {
  const auto columns = tabulate(count, column);
  return tabulate(count * columns[0].size(), [&](size_t at) { return columns[at % count][at / count]; });
}

}  // namespace array_test
