// Moves the reference's arrays to the device, and compares what comes back.
#pragma once

#include <cleat/nn.hpp>
#include <string>
#include <type_traits>

#include "attention/reference.hpp"
#include "support/support.hpp"

namespace attention_test {

using cleat::Tensor;
using cleat::Tensors;

/// A bool is true where the bias is 0.
template <class T>
cleat::Array<T> on_device(const Host& host) {
  std::vector<T> elements;
  elements.reserve(host.data.size());
  for (const double element : host.data) {
    if constexpr (std::is_same_v<T, bool>) {
      elements.push_back(element == 0);
    } else {
      elements.push_back(static_cast<T>(static_cast<std::conditional_t<sizeof(T) == 8, double, float>>(element)));
    }
  }
  return cleat::to_device(test::queue(), elements, host.shape);
}

/// Within a few roundings of the largest element. The sums of 16-bit types are wider than their results.
template <class T>
test::Verdict is_near(const std::vector<double>& actual, const Host& expected, const std::string& name) {
  double largest = 0;
  for (const double element : expected.data) largest = std::max(largest, std::abs(element));
  const double rounding = std::ldexp(largest, -cleat::detail::element_type(cleat::dtype_of<T>()).digits);
  test::Verdict verdict = test::close(actual, expected.data, 0, (sizeof(T) == 2 ? 4 : 64) * rounding);
  if (!verdict) verdict.complaint.insert(0, name + ": ");
  return verdict;
}

/// The elements of `x`, added up along the axes to which `shape` broadcasts.
template <class T>
std::vector<double> folded(const cleat::Array<T>& x, const Shape& shape) {
  Host sums(shape);
  const std::vector<T> elements = x.get();
  const size_t rows = extent(x.shape(), 2), cols = extent(x.shape(), 1);
  for (size_t row = 0; row * cols < elements.size(); ++row) {
    double* const to = sums.data.data() + sums.start(x.shape(), row / rows, row % rows);
    for (size_t col = 0; col < cols; ++col)
      to[col] += static_cast<std::conditional_t<sizeof(T) == 8, double, float>>(elements[row * cols + col]);
  }
  return sums.data;
}

template <class T>
test::Verdict is_near(const Tensor& actual, const Host& expected, const std::string& name) {
  if (actual.shape() != expected.shape) return {name + " has the shape " + to_string(actual.shape())};
  return is_near<T>(folded(actual.as<T>(), expected.shape), expected, name);
}

/// Such a device takes seconds to build or to run each kernel.
inline bool on_software() { return test::on_simulator() || test::on_llvmpipe(); }

/// Sizes that span several tiles, or for the simulator a few elements.
inline size_t sized(size_t full) { return test::size_or_simulated(full, full / 16 + 2); }

inline Inputs random_inputs(const Shape& q, const Shape& k, const Shape& v, const Shape& out, bool causal = false) {
  const double depth = static_cast<double>(std::max<size_t>(extent(q, 1), 1));
  return {random_host(q, 1),   random_host(k, 2), random_host(v, 3), random_host(out, 4), Host(), causal,
          1 / std::sqrt(depth)};
}

inline Inputs random_inputs(size_t batch, size_t queries, size_t keys, size_t depth, size_t value_depth,
                            bool causal = false) {
  return random_inputs({batch, queries, depth}, {batch, keys, depth}, {batch, keys, value_depth},
                       {batch, queries, value_depth}, causal);
}

/// Hides a quarter of the keys, and if there are several rows, all from the second. The rest is 0 unless `adds`.
inline Host random_bias(const Shape& shape, bool adds) {
  Host bias = random_host(shape, 5);
  for (size_t i = 0; i < bias.data.size(); ++i) {
    const bool is_hidden = bias.data[i] < -1 || i / extent(shape, 1) % extent(shape, 2) == 1;
    bias.data[i] = is_hidden ? -infinity : adds ? bias.data[i] : 0;
  }
  return bias;
}

}  // namespace attention_test
