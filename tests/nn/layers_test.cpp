#include <cleat/nn.hpp>
#include <cmath>

#include "tensor/helpers.hpp"

namespace tensor_test {
namespace {

namespace nn = cleat::nn;
using Doubles = std::vector<double>;

template <class T>
Doubles on_host(const Array<T>& x) {
  const std::vector<T> own = x.get();
  return tabulate(own.size(), [&](size_t i) { return static_cast<double>(own[i]); });
}

template <class T>
constexpr double tolerance = std::is_same_v<T, cleat::bfloat16> ? 8e-3
                             : sizeof(T) == 2                   ? 1e-3
                                                                : 1e-5;

struct Pooling {
  Shape input, window, strides, before, output;  // of three axes
};

/// For 2 images of 3 channels.
Doubles pooled(const Doubles& x, const Pooling& p, bool takes_max) {
  const auto count = [](const Shape& shape) { return shape[0] * shape[1] * shape[2]; };
  return tabulate(static_cast<size_t>(6 * count(p.output)), [&](size_t index) {
    const auto cell = static_cast<std::int64_t>(index);
    double best = -std::numeric_limits<double>::infinity(), total = 0, terms = 0;
    for (std::int64_t tap = 0; tap < count(p.window); ++tap) {
      std::int64_t place = 0, step = 1, output = cell / 3, rest = tap;
      bool is_inside = true;
      for (int axis = 2; axis >= 0; step *= p.input[axis], output /= p.output[axis], rest /= p.window[axis], --axis) {
        const std::int64_t at = output % p.output[axis] * p.strides[axis] + rest % p.window[axis] - p.before[axis];
        is_inside = is_inside && at >= 0 && at < p.input[axis];
        place += at * step;
      }
      if (!is_inside) continue;
      const double term = x.at(static_cast<size_t>((output * step + place) * 3 + cell % 3));
      best = std::max(best, term), total += term, ++terms;
    }
    return takes_max ? best : total / terms;
  });
}

template <class T>
void check_pooling(const Shape& shape, const Shape& window, const nn::PoolOptions& options, const Pooling& expected) {
  const Array<T> x = random_array<T>(shape, 1, -2, -1);
  CHECK(on_host(nn::max_pool(x, window, options)) == pooled(on_host(x), expected, true));
  CHECK(test::close(on_host(nn::avg_pool(x, window, options)), pooled(on_host(x), expected, false), tolerance<T>));
}

TEST_CASE("pooling takes the greatest and the mean of each window, and padding counts for neither") {
  check_pooling<float>({2, 7, 5, 3}, {2, 2}, {}, {{1, 7, 5}, {1, 2, 2}, {1, 2, 2}, {0, 0, 0}, {1, 3, 2}});
  check_pooling<cleat::half>({2, 8, 3}, {3}, {{2}, nn::Padding::same},
                             {{1, 1, 8}, {1, 1, 3}, {1, 1, 2}, {0, 0, 0}, {1, 1, 4}});
  check_pooling<cleat::bfloat16>({2, 3, 4, 5, 3}, {2, 1, 3}, {{1, 2, 3}, {{1, 0}, {0, 0}, {2, 1}}},
                                 {{3, 4, 5}, {2, 1, 3}, {1, 2, 3}, {1, 0, 2}, {3, 2, 2}});
  CHECK(nn::avg_pool(cleat::zeros<float>(test::queue(), {0, 4, 4, 3}), {2}).shape() == Shape{0, 2, 2, 3});
}

TEST_CASE("equal elements of a window share the gradient of its maximum") {
  const Tensor x = up(std::vector<float>{1, 1, 0, 2, 9}).reshape({1, 5, 1});
  CHECK(values(grad(sum(nn::max_pool(x, {2})), {x})[0]) == std::vector<float>{0.5, 0.5, 0, 1, 0});
}

template <class T>
void check_norms() {
  constexpr size_t rows = 6, channels = 37;
  const Array<T> x = random_array<T>({2, 3, channels}, 1, 250, 350), scale = random_array<T>({channels}, 2),
                 offset = random_array<T>({channels}, 3);
  const Doubles host = on_host(x), gain = on_host(scale), bias = on_host(offset);
  const auto normalised = [&](bool along_rows, bool centres) {
    return tabulate(host.size(), [&](size_t i) {
      const size_t first = along_rows ? i - i % channels : i % channels, count = along_rows ? channels : rows;
      const auto at = [&](size_t k) { return host[first + k * (along_rows ? 1 : channels)]; };
      double centre = 0, spread = 0.5;
      for (size_t k = 0; centres && k < count; ++k) centre += at(k) / static_cast<double>(count);
      for (size_t k = 0; k < count; ++k) spread += std::pow(at(k) - centre, 2) / static_cast<double>(count);
      return (host[i] - centre) / std::sqrt(spread) * gain[i % channels] + (centres ? bias[i % channels] : 0);
    });
  };
  CHECK(test::close(on_host(nn::layer_norm(x, scale, offset, 0.5)), normalised(true, true), tolerance<T>, 1e-5));
  CHECK(test::close(on_host(nn::rms_norm(x, scale, 0.5)), normalised(true, false), tolerance<T>, 1e-5));
  CHECK(test::close(on_host(nn::batch_norm(x, scale, offset, 0.5)), normalised(false, true), tolerance<T>, 1e-5));
}

TEST_CASE("norms agree with their formulas, also where squares overflow a half") {
  check_norms<float>();
  check_norms<cleat::half>();
}

TEST_CASE("a layer norm is one kernel, and batch norm takes moments that are given") {
  const Tensor x = random_array({4, 2}, 1), two = up(std::vector<float>{2, 2});
  CHECK(kernels_for({nn::layer_norm(x, two, two)}) == 1);
  CHECK(test::close(values(nn::batch_norm(x, two, two, {two, two}, 2)), values(x), 1e-5, 1e-6));
}

TEST_CASE("layers name the shapes that do not fit") {
  const Array<float> x = random_array({1, 4, 4, 3}, 1), three = random_array({3}, 2), four = random_array({4}, 3);
  CHECK(test::throws<InvalidArgument>([&] { nn::max_pool(x, {5, 2}); }, "(1, 4, 4, 3)", "(5, 2)"));
  CHECK(test::throws<InvalidArgument>([&] { nn::max_pool(x, {2, 2, 2}); }, "(1, 4, 4, 3)", "(2, 2, 2)"));
  CHECK(test::throws<InvalidArgument>([&] { nn::avg_pool(x, {2}, {{}, {{2, 0}}}); }, "nothing but padding"));
  CHECK(test::throws<InvalidArgument>([&] { nn::avg_pool(three, {2}); }, "(3,)"));
  CHECK(test::throws<InvalidArgument>([&] { nn::layer_norm(x, three, four); }, "(1, 4, 4, 3)", "offset", "(4,)"));
  CHECK(test::throws<InvalidArgument>([&] { nn::rms_norm(cleat::cast<int>(x), three); }, "Use cast"));
}

}  // namespace
}  // namespace tensor_test
