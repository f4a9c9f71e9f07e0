// What the tests of tensors share.
#pragma once

#include <cleat/graph.hpp>

#include "array/helpers.hpp"

namespace tensor_test {

using array_test::counting;
using array_test::holds;
using array_test::inf;
using array_test::launches_of;
using array_test::nan;
using array_test::tabulate;
using array_test::up;
using cleat::all;
using cleat::Array;
using cleat::InvalidArgument;
using cleat::keepdims;
using cleat::Shape;
using cleat::Slice;
using cleat::Tensor;
using cleat::Tensors;

template <class T = float>
std::vector<T> values(const Tensor& x) {
  return x.as<T>().get();
}

template <class T = float>
Array<T> random_array(const Shape& shape, std::uint64_t seed, double low = -1, double high = 1) {
  return up(test::random_vector<T>(cleat::detail::element_count(shape), seed, low, high)).reshape(shape);
}

/// Kernels launched to compute the tensors together.
inline std::uint64_t kernels_for(const Tensors& tensors) {
  return launches_of([&] { eval(tensors); });
}

/// Programs built by `call`.
template <class Call>
std::uint64_t builds_of(const Call& call, const cleat::Context& context = test::context()) {
  const std::uint64_t before = context.stats().builds;
  call();
  return context.stats().builds - before;
}

}  // namespace tensor_test
