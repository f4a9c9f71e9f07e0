// Small cases, each run on arrays and on tensors. python/tests compares the same functions with NumPy itself.
#pragma once

#include <cleat/cleat.hpp>
#include <cmath>
#include <limits>
#include <vector>

#include "support/support.hpp"

namespace numpy_test {

using cleat::Array;
using cleat::InvalidArgument;
using cleat::Shape;
using cleat::Slice;
using cleat::Tensor;
using Longs = std::vector<std::int64_t>;

inline constexpr float no_number = std::numeric_limits<float>::quiet_NaN(),
                       infinite = std::numeric_limits<float>::infinity();

template <class T>
Array<T> up(std::initializer_list<T> values, const Shape& shape = -1) {
  return cleat::to_device(test::queue(), values, shape);
}

/// 0, 1, 2 and so on.
template <class T = int>
Array<T> numbered(const Shape& shape) {
  return cleat::arange<T>(test::queue(), cleat::detail::element_count(shape)).reshape(shape);
}

/// The type must match too.
template <class T>
test::Verdict is(const Tensor& actual, const Shape& shape, const std::vector<T>& expected, double tolerance = 0) {
  if (actual.shape() != shape || actual.dtype() != cleat::dtype_of<T>())
    return {"it is " + to_string(actual.shape()) + " of " + to_string(actual.dtype())};
  const std::vector<T> found = actual.as<T>().get();
  if constexpr (!std::is_integral_v<T>) {
    if (tolerance > 0) return test::close(found, expected, tolerance, tolerance);
  }
  return test::same(found, expected);
}

/// Whether `function` gives this of an array, as no tensor, and of a tensor.
template <class T, class In, class Function>
test::Verdict gives(const Array<In>& x, const Function& function, const Shape& shape, const std::vector<T>& expected,
                    double tolerance = 0) {
  static_assert(std::is_same_v<typename decltype(function(x))::value_type, T>);
  static_assert(std::is_same_v<decltype(function(Tensor(x))), Tensor>);
  const test::Verdict of_array = is(function(x), shape, expected, tolerance);
  return of_array ? is(function(Tensor(x)), shape, expected, tolerance) : of_array;
}

}  // namespace numpy_test

/// A function of `x`.
#define OF_X(...) [&](const auto& x) { return __VA_ARGS__; }
#define REFUSES(call, ...) CHECK(test::throws<cleat::InvalidArgument>([&] { (void)(call); }, __VA_ARGS__))
