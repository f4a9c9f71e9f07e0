// Attention and its gradients on the host, in double, one query at a time.
#pragma once

#include <algorithm>
#include <cleat/core/shape.hpp>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/random.hpp"

namespace attention_test {

using cleat::Shape;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline size_t extent(const Shape& shape, int from_end) {
  return static_cast<size_t>(from_end) > shape.rank() ? 1 : static_cast<size_t>(shape[-from_end]);
}

struct Host {
  Shape shape;
  std::vector<double> data;

  explicit Host(const Shape& extents = {0}) : shape(extents), data(cleat::detail::element_count(extents)) {}

  /// Where a row starts, when this is broadcast to the batch axes of `whole`.
  size_t start(const Shape& whole, size_t batch, size_t row) const {
    size_t at = row % extent(shape, 2) * extent(shape, 1), step = extent(shape, 2) * extent(shape, 1);
    for (int axis = 3; static_cast<size_t>(axis) <= whole.rank(); ++axis) {
      at += batch % extent(whole, axis) % extent(shape, axis) * step;
      batch /= extent(whole, axis);
      step *= extent(shape, axis);
    }
    return at;
  }
};

/// Multiples of 1/64 in [-2, 2], which every element type holds exactly.
inline Host random_host(const Shape& shape, std::uint64_t seed) {
  Host host(shape);
  test::Random random(seed);
  for (double& element : host.data) element = static_cast<double>(random.integer(-128, 128)) / 64;
  return host;
}

struct Inputs {
  Host q, k, v, g;  // `g` is the result's cotangent
  Host bias{};      // empty for no mask
  bool causal = false;
  double scale = 1;
};

struct Results {
  Host out, dq, dk, dv, dbias;
};

inline double dot(const double* a, const double* b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

inline void add_multiple(double* to, double factor, const double* from, size_t count) {
  for (size_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

inline Results on_host(const Inputs& in) {
  Results to{Host(in.g.shape), Host(in.q.shape), Host(in.k.shape), Host(in.v.shape), Host(in.bias.shape)};
  const Shape& whole = in.g.shape;
  const size_t queries = extent(whole, 2), keys = extent(in.k.shape, 2);
  const size_t depth = extent(in.q.shape, 1), value_depth = extent(whole, 1);
  const bool has_bias = !in.bias.data.empty();
  std::vector<double> weights(keys);
  for (size_t row = 0; row * value_depth < in.g.data.size() && keys > 0; ++row) {
    const size_t batch = row / queries, i = row % queries, seen = in.causal ? std::min(i + 1, keys) : keys;
    const size_t at_q = in.q.start(whole, batch, i), at_k = in.k.start(whole, batch, 0);
    const size_t at_v = in.v.start(whole, batch, 0), at_bias = has_bias ? in.bias.start(whole, batch, i) : 0;
    const size_t bias_step = extent(in.bias.shape, 1) == 1 ? 0 : 1;
    const double *q = in.q.data.data() + at_q, *k = in.k.data.data() + at_k, *v = in.v.data.data() + at_v;
    const double* const g = in.g.data.data() + row * value_depth;
    double* const out = to.out.data.data() + row * value_depth;

    double peak = -infinity, sum = 0;
    for (size_t j = 0; j < seen; ++j) {
      weights[j] = in.scale * dot(q, k + j * depth, depth) + (has_bias ? in.bias.data[at_bias + j * bias_step] : 0);
      peak = std::max(peak, weights[j]);
    }
    if (peak == -infinity) continue;
    for (size_t j = 0; j < seen; ++j) sum += weights[j] = std::exp(weights[j] - peak);
    for (size_t j = 0; j < seen; ++j) add_multiple(out, weights[j] /= sum, v + j * value_depth, value_depth);

    const double delta = dot(g, out, value_depth);
    for (size_t j = 0; j < seen; ++j) {
      const double slope = weights[j] * (dot(g, v + j * value_depth, value_depth) - delta);
      add_multiple(to.dq.data.data() + at_q, in.scale * slope, k + j * depth, depth);
      add_multiple(to.dk.data.data() + at_k + j * depth, in.scale * slope, q, depth);
      add_multiple(to.dv.data.data() + at_v + j * value_depth, weights[j], g, value_depth);
      if (has_bias) to.dbias.data[at_bias + j * bias_step] += slope;
    }
  }
  return to;
}

}  // namespace attention_test
