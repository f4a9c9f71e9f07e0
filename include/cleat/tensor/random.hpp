// Random tensors. The generator's state is a tensor too, so that a compiled function can take it and give the next.
#pragma once

#include <cleat/tensor/tensor.hpp>

#include <cstdint>
#include <vector>

namespace cleat {

struct Drawn {
  Tensor values;
  Tensor state;  ///< For the next draw. The same state always gives the same values.
};

/// The state of `Philox(seed, stream)`, whose values the draws give: the seed, the stream and the position.
inline Tensor random_state(const Queue& queue, std::uint64_t seed, std::uint64_t stream = 0) {
  return to_device(queue, std::vector<std::uint64_t>{seed, stream, 0});
}

CLEAT_API Drawn random_uniform(const Tensor& state, const Shape& shape, DType type = dtype_of<float>(), double low = 0,
                               double high = 1);
CLEAT_API Drawn random_normal(const Tensor& state, const Shape& shape, DType type = dtype_of<float>(), double mean = 0,
                              double deviation = 1);
CLEAT_API Drawn random_integers(const Tensor& state, const Shape& shape, DType type, std::int64_t low,
                                std::int64_t high);

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/primitives/calls.hpp>

namespace cleat {
namespace detail {

inline Drawn drawn(const Tensor& state, const Shape& shape, const Distribution& from) {
  const auto [values, next] = draw_nodes(node_of(state), shape, from);
  return {as_tensor(values), as_tensor(next)};
}

}  // namespace detail

CLEAT_API Drawn random_uniform(const Tensor& state, const Shape& shape, DType type, double low, double high) {
  return detail::drawn(state, shape, detail::uniform_distribution(type, low, high, "random_uniform"));
}
CLEAT_API Drawn random_normal(const Tensor& state, const Shape& shape, DType type, double mean, double deviation) {
  return detail::drawn(state, shape, detail::normal_distribution(type, mean, deviation, "random_normal"));
}
CLEAT_API Drawn random_integers(const Tensor& state, const Shape& shape, DType type, std::int64_t low,
                                std::int64_t high) {
  return detail::drawn(
      state, shape,
      detail::integer_distribution(type, detail::scalar_of(low), detail::scalar_of(high), "random_integers"));
}

}  // namespace cleat
#endif
