// Seeded random graphs, with their values on the host. Those are small whole numbers, so every result is exact.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "array/positions.hpp"
#include "tensor/helpers.hpp"

namespace tensor_test {

struct Known {
  Tensor tensor;
  std::vector<float> host;

  const Shape& shape() const { return tensor.shape(); }
  std::vector<float> at(const cleat::detail::Layout& layout) const {
    const array_test::Positions places = array_test::positions(layout);
    return tabulate(places.size(), [&](size_t i) { return host.at(static_cast<size_t>(places[i])); });
  }
  std::vector<float> spread(const Shape& to) const {
    return at(cleat::detail::broadcast(cleat::detail::row_major(shape()), to, "a test"));
  }
};

class RandomGraph {
 public:
  using Input = std::function<Tensor(const std::vector<float>&, const Shape&)>;

  RandomGraph(std::uint64_t seed, size_t most_elements, Input input)
      : random_(seed), most_(most_elements), input_(std::move(input)) {
    const std::int64_t lengths[] = {1, 2, 3, 4, 6, 8, 17, 32, 70, 256, 1030};
    Shape shape;
    while (shape.empty() || count(shape) > most_ || count(shape) < most_ / 16) {
      shape = {};
      for (size_t axes = 1 + random_.index(4); axes > 0; --axes) shape.push_back(lengths[random_.index(11)]);
    }
    pool_.push_back(fresh(shape));
    for (size_t turns = 2 + random_.index(14); turns > 0; --turns) pool_.push_back(tamed(next(pick())));
    outputs.push_back(pool_.back());
    for (size_t more = random_.index(3); more > 0; --more) outputs.push_back(pool_[random_.index(pool_.size())]);
  }

  std::vector<Known> outputs;

 private:
  static size_t count(const Shape& shape) { return cleat::detail::element_count(shape); }
  static cleat::detail::Layout whole(const Known& x) { return cleat::detail::row_major(x.shape()); }

  Known fresh(const Shape& shape) {
    const std::vector<float> host =
        tabulate(count(shape), [&](size_t) { return static_cast<float>(random_.integer(-9, 9)); });
    return {input_(host, shape), host};
  }

  /// More often a recent one, so that chains form.
  Known pick() { return pool_[std::max(random_.index(pool_.size()), random_.index(2) * (pool_.size() - 1))]; }

  template <class OnHost>
  static Known mapped(const Tensor& result, const Known& x, const OnHost& on_host) {
    return {result, tabulate(x.host.size(), [&](size_t i) -> float { return on_host(x.host[i]); })};
  }

  static Known tamed(const Known& x) {
    const bool is_large = std::any_of(x.host.begin(), x.host.end(), [](float e) { return std::abs(e) > 60; });
    return is_large ? mapped(fmod(x.tensor, 17), x, [](float e) { return std::fmod(e, 17.F); }) : x;
  }

  Known next(const Known& x) {
    switch (x.shape().empty() ? 0 : random_.index(12)) {
      case 0:
        return mapped(3 - abs(x.tensor), x, [](float e) { return 3 - std::abs(e); });
      case 1:
        return mapped(cleat::cast<float>(cleat::cast<std::int16_t>(x.tensor) >> 1), x,
                      [](float e) { return std::floor(e / 2); });
      case 2:
      case 3:
        return reduced(x, random_.index(2) == 0);
      case 4:
      case 5:
        return combined(x, reduced(x, true));
      case 6:
      case 7:
        return viewed(x);
      case 8:
        return multiplied(x);
      default:
        return combined(x, partner(x));
    }
  }

  Known partner(const Known& x) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      Known other = pool_[random_.index(pool_.size())];
      if (cleat::detail::broadcasts_to(other.shape(), x.shape()) ||
          cleat::detail::broadcasts_to(x.shape(), other.shape()))
        return other;
    }
    Shape shape;
    for (const std::int64_t extent : x.shape()) shape.push_back(random_.index(3) == 0 ? 1 : extent);
    return fresh(shape);
  }

  Known combined(const Known& a, const Known& b) {
    const size_t kind = random_.index(4);
    const Tensor &p = a.tensor, &q = b.tensor;
    const Tensor result = kind == 0   ? p - q
                          : kind == 1 ? p * q
                          : kind == 2 ? maximum(p, q) + p
                                      : where(p > q, q, p + 1);
    const std::vector<float> x = a.spread(result.shape()), y = b.spread(result.shape());
    return {result, tabulate(x.size(), [&](size_t i) {
              return kind == 0     ? x[i] - y[i]
                     : kind == 1   ? x[i] * y[i]
                     : kind == 2   ? std::max(x[i], y[i]) + x[i]
                     : x[i] > y[i] ? y[i]
                                   : x[i] + 1;
            })};
  }

  Known reduced(const Known& x, bool keeps_axes) {
    const size_t rank = x.shape().rank(), kind = random_.index(3);
    const size_t mask = random_.index(2) == 0 ? size_t{1} << (rank - 1) : 1 + random_.index((size_t{1} << rank) - 1);
    Shape axes, order, kept;
    for (size_t axis = 0; axis < rank; ++axis) {
      const bool is_reduced = (mask >> axis & 1U) != 0;
      (is_reduced ? axes : order).push_back(static_cast<std::int64_t>(axis));
      if (keeps_axes || !is_reduced) kept.push_back(is_reduced ? 1 : x.shape()[axis]);
    }
    for (const std::int64_t axis : axes) order.push_back(axis);
    const Tensor result = kind == 0   ? sum(x.tensor, axes)
                          : kind == 1 ? max(x.tensor, axes)
                                      : cleat::cast<float>(argmin(x.tensor, axes));
    const std::vector<float> rows = x.at(cleat::detail::transposed(whole(x), order));
    const size_t length = rows.size() / result.size();
    return tamed({result.reshape(kept), tabulate(result.size(), [&](size_t row) {
                    const float *first = &rows[row * length], *last = first + length;
                    return kind == 0   ? std::accumulate(first, last, 0.F)
                           : kind == 1 ? *std::max_element(first, last)
                                       : static_cast<float>(std::min_element(first, last) - first);
                  })});
  }

  Known viewed(const Known& x) {
    using cleat::detail::indexed;
    const size_t kind = random_.index(5);
    if (kind == 0) return {x.tensor.transpose(), x.at(cleat::detail::transposed(whole(x)))};
    if (kind == 1) {
      const Slice slice =
          random_.index(2) == 0 ? Slice({}, {}, -1) : Slice(x.shape().back() / 3, {}, 1 + random_.index(2));
      return {x.tensor(cleat::ellipsis, slice), x.at(indexed(whole(x), {cleat::ellipsis, slice}))};
    }
    if (kind == 2) return {x.tensor(-1), x.at(indexed(whole(x), {-1}))};
    Shape shape;
    auto rest = static_cast<std::int64_t>(x.host.size());
    for (size_t axes = random_.index(3); axes > 0; --axes) {
      shape.push_back(std::gcd(rest, random_.integer(1, 16) * x.shape()[random_.index(x.shape().rank())]));
      rest /= shape.back();
    }
    shape.push_back(rest);
    return {x.tensor.reshape(shape), x.host};
  }

  Known multiplied(const Known& a) {
    const auto depth = static_cast<size_t>(a.shape().back());
    const size_t columns = std::min(depth, 1 + random_.index(9));
    const Known b = fresh({depth, columns});
    return {matmul(a.tensor, b.tensor), tabulate(a.host.size() / depth * columns, [&](size_t i) {
              float total = 0;
              for (size_t k = 0; k < depth; ++k)
                total += a.host[i / columns * depth + k] * b.host[k * columns + i % columns];
              return total;
            })};
  }

  test::Random random_;
  size_t most_;
  Input input_;
  std::vector<Known> pool_;
};

}  // namespace tensor_test
