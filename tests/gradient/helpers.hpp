// Gradients against central differences, in double.
#pragma once

#include <algorithm>
#include <cleat/nn.hpp>
#include <cleat/tile.hpp>
#include <numeric>

#include "tensor/helpers.hpp"

#define SKIP_WITHOUT_DIFFERENCES() \
  SKIP_WITHOUT_FP64();             \
  SKIP_IF(test::on_simulator(), "derivatives are formed on the host, and are the same on any device")

namespace gradient_test {

using namespace tensor_test;
using cleat::concatenate;
using cleat::scan_loop;
using cleat::vjp;
using Numbers = std::vector<double>;

/// Numbers in (-1, 1) that are well apart from each other and from 0, in a seeded order.
inline Numbers spaced(size_t count, std::uint64_t seed) {
  Numbers numbers = tabulate(count, [=](size_t i) {
    return (2 * static_cast<double>(i) + 0.3 + 0.01 * static_cast<double>(seed % 31)) / static_cast<double>(count) - 1;
  });
  test::Random random(seed);
  for (size_t i = count; i > 1; --i) std::swap(numbers[i - 1], numbers[random.index(i)]);
  return numbers;
}

inline Tensor tensor_of(const Numbers& numbers, const Shape& shape) { return up(numbers).reshape(shape); }

inline double inner(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.);
}

/// The gradient of the outputs' inner product with fixed weights, by each element of each input.
inline void check_at(const cleat::TensorFunction& f, const std::vector<Shape>& shapes, std::vector<Numbers> point) {
  Tensors inputs, weights;
  for (size_t k = 0; k < shapes.size(); ++k) inputs.push_back(tensor_of(point[k], shapes[k]));
  const Tensors outputs = f(inputs);
  std::vector<Numbers> host_weights;
  for (const Tensor& output : outputs)
    weights.push_back(tensor_of(host_weights.emplace_back(spaced(output.size(), 90 + weights.size())), output.shape()));
  const Tensors gradients = eval(vjp(outputs, inputs, weights));

  const cleat::Compiled compiled = cleat::compile(f);
  for (size_t k = 0; k < shapes.size(); ++k) {
    const auto value_with = [&](size_t i, double step) {
      Numbers moved = point[k];
      moved[i] += step;
      Tensors given = inputs;
      given[k] = tensor_of(moved, shapes[k]);
      const Tensors results = compiled(given);
      double sum = 0;
      for (size_t j = 0; j < results.size(); ++j) sum += inner(values<double>(results[j]), host_weights[j]);
      return sum;
    };
    constexpr double step = 1e-6;
    const Numbers expected =
        tabulate(point[k].size(), [&](size_t i) { return (value_with(i, step) - value_with(i, -step)) / (2 * step); });
    INFO("input ", k);
    CHECK(gradients[k].shape() == shapes[k]);
    CHECK(test::close(values<double>(gradients[k]), expected, 1e-6, 1e-7));
  }
}

inline void check(const cleat::TensorFunction& f, const std::vector<Shape>& shapes) {
  std::vector<Numbers> point;
  point.reserve(shapes.size());
  for (const Shape& shape : shapes) point.push_back(spaced(cleat::detail::element_count(shape), point.size() + 1));
  check_at(f, shapes, point);
}

/// The gradient of the sum of the outputs' squares, as a function.
inline cleat::TensorFunction gradient_of(const cleat::TensorFunction& f) {
  return [f](const Tensors& inputs) {
    const Tensors outputs = f(inputs);
    return vjp(outputs, inputs, outputs);
  };
}

struct Case {
  const char* name;
  cleat::TensorFunction function;
  std::vector<Shape> shapes;
};

inline void check_each(const std::vector<Case>& cases, bool twice = false) {
  for (const Case& each : cases) {
    INFO(std::string(each.name));
    check(twice ? gradient_of(each.function) : each.function, each.shapes);
  }
}

}  // namespace gradient_test
