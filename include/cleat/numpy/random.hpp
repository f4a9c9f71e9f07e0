// Random arrays from the counter-based generator Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011).
#pragma once

#include <cleat/kernels/random/state.hpp>
#include <cleat/numpy/sampling.hpp>

#include <cstdint>
#include <optional>
#include <type_traits>

namespace cleat {
namespace detail {

CLEAT_API View uniform_values(HostRandomState& state, const Queue& queue, const Shape& shape, DType type, double low,
                              double high);
CLEAT_API View normal_values(HostRandomState& state, const Queue& queue, const Shape& shape, DType type, double mean,
                             double deviation);
CLEAT_API View integer_values(HostRandomState& state, const Queue& queue, const Shape& shape, DType type,
                              const Scalar& low, const Scalar& high);
CLEAT_API View random_words(HostRandomState& state, const Queue& queue, const Shape& shape);

}  // namespace detail

/// A stream of random numbers. Each draw takes the next blocks of it, whichever device or thread it is for, and a copy
/// goes on from the same place on its own.
class Philox {
 public:
  /// Generators that differ in `seed` or in `stream`, such as the rank of a process, are independent.
  explicit Philox(std::uint64_t seed, std::uint64_t stream = 0) : state_{seed, stream, {0}} {}
  Philox(const Philox& other) : state_{other.state_.seed, other.state_.stream, {other.position()}} {}
  Philox& operator=(const Philox& other) {
    state_.seed = other.state_.seed;
    state_.stream = other.state_.stream;
    state_.position = other.position();
    return *this;
  }

  /// The blocks of 128 bits used so far. To resume a run, `advance` a new generator by this.
  std::uint64_t position() const { return state_.position; }
  void advance(std::uint64_t blocks) { state_.position += blocks; }

  /// Floats or doubles in `[low, high)`, the same on every device.
  template <class T>
  Array<T> uniform(const Queue& queue, const Shape& shape, double low = 0, double high = 1) {
    return detail::array_of<T>(detail::uniform_values(state_, queue, shape, real_type<T>(), low, high));
  }

  /// Normally distributed floats or doubles, the same on every device within rounding.
  template <class T>
  Array<T> normal(const Queue& queue, const Shape& shape, double mean = 0, double deviation = 1) {
    return detail::array_of<T>(detail::normal_values(state_, queue, shape, real_type<T>(), mean, deviation));
  }

  /// Integers in `[low, high)`, the same on every device.
  template <class T, class Low, class High, detail::if_integers<T, Low, High> = 0>
  Array<T> integers(const Queue& queue, const Shape& shape, Low low, High high) {
    return detail::array_of<T>(
        detail::integer_values(state_, queue, shape, dtype_of<T>(), detail::scalar_of(low), detail::scalar_of(high)));
  }

  /// The generator's own 32-bit words.
  template <class T = std::uint32_t>
  Array<T> random_raw(const Queue& queue, const Shape& shape) {
    static_assert(std::is_same_v<T, std::uint32_t>, "cleat: Philox's words are of 32 bits");
    return detail::array_of<T>(detail::random_words(state_, queue, shape));
  }

  /// The `int64_t`s from 0 to below `count` in a random order.
  Array<std::int64_t> permutation(const Queue& queue, std::int64_t count) {
    return choice(queue, count, count, /*replace=*/false);
  }
  /// A copy of `x` with its slices along an axis in a random order.
  template <class A, detail::if_array_or_tensor<A> = 0>
  auto permutation(const A& x, detail::Axis axis = 0) {
    return take(x, permutation(x.queue(), x.shape()[detail::checked_axis(axis.number, x.shape(), "permutation")]),
                axis);
  }

  /// `int64_t`s from 0 to below `count`, each as likely as its weight in `p` makes it. With weights it blocks to check
  /// them.
  Array<std::int64_t> choice(const Queue& queue, std::int64_t count, const Shape& shape, bool replace = true,
                             const std::optional<Tensor>& p = {}) {
    const auto draw = [&](const Shape& drawn, std::int64_t end) {
      return integers<std::int64_t>(queue, drawn, 0, end);
    };
    return detail::result_like<Array<std::int64_t>>(
        detail::chosen_indices(draw, count, shape, replace, p, detail::Front::expr));
  }
  /// The slices of `x` along its first axis at such indices.
  template <class A, detail::if_array_or_tensor<A> = 0>
  auto choice(const A& x, const Shape& shape, bool replace = true, const std::optional<Tensor>& p = {}) {
    return take(x, choice(x.queue(), x.shape()[detail::checked_axis(0, x.shape(), "choice")], shape, replace, p), 0);
  }

 private:
  template <class T>
  static constexpr DType real_type() {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                  "cleat: draw floats or doubles, and cast them to another type");
    return dtype_of<T>();
  }

  detail::HostRandomState state_;
};

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/kernels/random/philox.hpp>

namespace cleat::detail {

CLEAT_API View uniform_values(HostRandomState& state, const Queue& queue, const Shape& shape, DType type, double low,
                              double high) {
  return draw_view(state, queue, shape, uniform_distribution(type, low, high, "Philox::uniform"));
}

CLEAT_API View normal_values(HostRandomState& state, const Queue& queue, const Shape& shape, DType type, double mean,
                             double deviation) {
  return draw_view(state, queue, shape, normal_distribution(type, mean, deviation, "Philox::normal"));
}

CLEAT_API View integer_values(HostRandomState& state, const Queue& queue, const Shape& shape, DType type,
                              const Scalar& low, const Scalar& high) {
  return draw_view(state, queue, shape, integer_distribution(type, low, high, "Philox::integers"));
}

CLEAT_API View random_words(HostRandomState& state, const Queue& queue, const Shape& shape) {
  return draw_view(state, queue, shape, word_distribution());
}

}  // namespace cleat::detail
#endif
