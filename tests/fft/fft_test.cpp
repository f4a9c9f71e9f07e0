// Fourier transforms, against their defining sums.
#include <cleat/fft.hpp>

#include "gradient/helpers.hpp"

using namespace tensor_test;
namespace fft = cleat::fft;

namespace {

using Number = std::complex<double>;
using Numbers = std::vector<Number>;

Number summed(const Numbers& x, size_t first, size_t stride, size_t n, size_t k) {
  Number sum = 0;
  for (size_t j = 0; j < n; ++j)
    sum += x[first + j * stride] *
           std::polar(1.0, -2 * std::acos(-1.0) * static_cast<double>(j * k % n) / static_cast<double>(n));
  return sum;
}

Numbers along(const Numbers& x, size_t stride, size_t n) {
  return tabulate(x.size(),
                  [&](size_t at) { return summed(x, at - at / stride % n * stride, stride, n, at / stride % n); });
}

template <class T>
Numbers numbers_of(const Array<T>& x) {
  const std::vector<T> all = x.get();
  return {all.begin(), all.end()};
}

template <class Real>
Array<std::complex<Real>> random_signal(const Shape& shape) {
  return random_array<Real>(shape, 1) + random_array<Real>(shape, 2) * std::complex<Real>(0, 1);
}

}  // namespace

TEST_CASE("lengths with small and with large prime factors") {
  SKIP_IF(test::on_simulator(), "the kernels are VkFFT's");
  std::vector<size_t> lengths{1, 2, 60, 101};
  if (test::get_variable("CLEAT_TEST_SLOW"))
    lengths.insert(lengths.end(), {3, 13, 17, 1000, 4096, 8191, 1 << 16, 100003, 3 << 20});
  for (const size_t n : lengths) {
    INFO("n = ", n);
    const auto x = random_signal<float>({3, n}), y = fft::fft(x);
    const Numbers given = numbers_of(x), found = numbers_of(y);
    for (const size_t k : {size_t{0}, n / 3, n / 2, n - 1})
      CHECK(test::close(found[2 * n + k], summed(given, 2 * n, 1, n, k), 0, 3e-6 * std::sqrt(n)));
    CHECK(max(abs(fft::ifft(y) - x)).item() < 5e-6);
    CHECK(numbers_of(x) == given);
  }
}

TEST_CASE("any axes of a view, in double") {
  SKIP_IF(test::on_simulator(), "the kernels are VkFFT's");
  SKIP_WITHOUT_FP64();
  const auto x = random_signal<double>({3, 2, 4, 5}).transpose();
  const Numbers given = numbers_of(x);
  CHECK(test::close(fft::fftn(x).get(), along(along(along(along(given, 1, 3), 3, 2), 6, 4), 24, 5), 0, 1e-13));
  CHECK(
      test::close(fft::fft(x(Slice(1, 5)), std::nullopt, 1).get(), along(numbers_of(x(Slice(1, 5))), 6, 4), 0, 1e-14));
}

TEST_CASE("real transforms, sizes and norms are NumPy's") {
  SKIP_IF(test::on_simulator(), "the kernels are VkFFT's");
  const Array<int> x = up<int>({1, 2, 4, 8});
  CHECK(test::close(fft::rfft(x).get(), Numbers{15, {-3, 6}, -5}, 0, 1e-5));
  CHECK(test::close(fft::rfft(x, 2, -1, fft::Norm::forward).get(), Numbers{1.5, -0.5}, 0, 1e-5));
  CHECK(test::close(fft::ihfft(x, 4, 0, fft::Norm::ortho).get(), Numbers{7.5, {-1.5, -3}, -2.5}, 0, 1e-5));
  const Array<std::complex<float>> half = up<std::complex<float>>({{15, 9}, {-3, 6}, {-5, 7}});
  CHECK(test::close(fft::irfft(half).get(), x.get(), 0, 1e-5));
  CHECK(test::close(fft::hfft(half).get(), std::vector{4, 32, 16, 8}, 0, 1e-5));
  CHECK(test::close(fft::fft(x(Slice(0, 1)), 4).get(), Numbers(4, 1), 0, 1e-6));
  const Array<float> image = random_array({4, 5}, 1);
  CHECK(test::close(fft::irfft2(fft::rfft2(image), {4, 5}).get(), image.get(), 0, 1e-6));

  CHECK(test::close(fft::fftshift(fft::fftfreq(test::queue(), 5, 0.1)).get(), std::vector{-4, -2, 0, 2, 4}, 1e-6));
  CHECK(test::same(fft::ifftshift(up<int>({0, 1, 2})).get(), {1, 2, 0}));
  CHECK(test::same(fft::rfftfreq(test::queue(), 4).get(), {0, 0.25, 0.5}));
  CHECK(fft::fft(cleat::zeros<float>(test::queue(), {0, 4})).shape() == Shape{0, 4});
}

TEST_CASE("bad transforms are refused") {
  const Array<float> x = up<float>({1});
  CHECK(test::throws<InvalidArgument>([&] { fft::fft(x, 0); }, "at least one point"));
  CHECK(test::throws<InvalidArgument>([&] { fft::irfft(x); }, "at least one point"));
  CHECK(test::throws<InvalidArgument>([&] { fft::fft2(x); }, "axis"));
  CHECK(test::throws<InvalidArgument>([&] { fft::fftn(x, {}, {0, -1}); }, "twice"));
  CHECK(test::throws<InvalidArgument>([&] { fft::fft(x, std::int64_t{1} << 31); }, "the limit is 2^29"));
}

TEST_CASE("gradients of transforms") {
  SKIP_WITHOUT_DIFFERENCES();
  gradient_test::check(
      [](const Tensors& x) -> Tensors { return {fft::irfft(fft::rfft(x[0], 4) * exp(x[1] * Number(0, 1)))}; },
      {{3}, {3}});
}
