// A result that is in range is right, though a step on the plain way to it would overflow or underflow.
#include <complex>

#include "helpers.hpp"

namespace array_test {

template <class T>
void check_norms(std::initializer_list<double> units, double tolerance) {
  const size_t n = test::size_or_simulated(1000003, 503);
  for (const double unit : units) {
    CAPTURE(unit);
    const Array<T> pair = up<T>({static_cast<T>(3 * unit), static_cast<T>(4 * unit)});
    CHECK(test::close(norm(pair).item(), 5 * unit, tolerance));
    CHECK(test::close(norm(cleat::full<T>(test::queue(), n, unit)).item(), std::sqrt(static_cast<double>(n)) * unit,
                      tolerance));
  }
}

TEST_CASE("norm neither overflows nor underflows") {
  check_norms<float>({1e25, 1e-25, 1, 1e35, 1e-37, 1e18, 1e-11}, 5e-7);
  CHECK(norm(up<float>({3e38F, 3e38F})).item() == inf);
  CHECK(norm(up<float>({1, -inf})).item() == inf);
  CHECK(norm(up<float>({0, 0})).item() == 0);
  CHECK(std::isnan(norm(up<float>({1e30F, nan})).item()));
  const Array<float> columns = up<float>({3e25F, 3, 3e-25F, 1e-30F, 4e25F, 4, 4e-25F, 1e30F}).reshape({2, 4});
  CHECK(test::close(norm(columns, 0).get(), std::vector<double>{5e25, 5, 5e-25, 1e30}, 5e-7));
  for (const float unit : {1e25F, 1e-25F})
    CHECK(test::close(norm(up<std::complex<float>>({{3 * unit, 0}, {0, 4 * unit}})).item(), 5 * unit, 5e-7));
}

TEST_CASE("norm keeps its range in double") {
  SKIP_WITHOUT_FP64();
  check_norms<double>({1e200, 1e-200, 1, 1e305, 1e-307}, 1e-15);
}

TEST_CASE("norm keeps its range in df64") { check_norms<cleat::df64>({1e25, 1e-20, 1}, 0x1p-42); }

TEST_CASE("df64 keeps its digits at the top of the range") {
  constexpr double top = std::numeric_limits<float>::max();
  const Array<cleat::df64> x = up<cleat::df64>({top});
  CHECK(test::close(stacked<cleat::df64>(sqrt(x), x / 118325.66, x * 0.3, 1e30 / x).get(),
                    std::vector<double>{std::sqrt(top), top / 118325.66, top * 0.3, 1e30 / top}, 0x1p-44));
}

TEST_CASE("the mean of huge numbers is finite, and that of tiny ones is not 0") {
  for (const size_t n : {size_t{2}, test::size_or_simulated(1000003, 5003)})
    for (const float value : {3e38F, -3e38F, 1e-35F})
      CHECK(test::close(mean(cleat::full<float>(test::queue(), n, value)).item(), value, 5e-7));
  CHECK(mean(up<float>({1, inf})).item() == inf);
  CHECK(test::close(mean(up<float>({3e38F, 1, 3e38F, 2}).reshape({2, 2}), 0).get(), std::vector<double>{3e38, 1.5},
                    5e-7));
  CHECK(
      test::close(mean(up<std::complex<float>>({{3e38F, 0}, {3e38F, 2e38F}})).item(), std::complex(3e38, 1e38), 5e-7));
}

TEST_CASE("a complex power that is real or whole comes out so") {
  using C = std::complex<float>;
  CHECK(holds(pow(up<C>({-3, {0, 1}, {1, 1}, -2, 0, 0}), up<C>({2, 3, 8, -2, 0, 2})), {9, {0, -1}, 16, 0.25F, 1, 0}));
  const std::vector<C> polar = pow(up<C>({-4, -1}), up<C>({0.5F, 1001})).get();
  CHECK(test::close(polar, std::vector<C>{{0, 2}, -1}, 2e-6));
  CHECK((polar[0].real() == 0 && polar[1].imag() == 0));
}

template <class R>
void check_complex_range(double tolerance) {
  using C = std::complex<R>;
  using Wide = std::complex<long double>;
  const R top = std::numeric_limits<R>::max() / 9 * 8, low = std::numeric_limits<R>::min() * 4,
          steep = std::log(top) + R{0.25};
  const std::vector<C> ends{{top, top}, {-top, top / 3}, {low, -low}, {-low, 3 * low}, {1, R{0x1p-12}}};
  const std::vector<C> growing(ends.size(), {steep, R{0.75}});
  const Array<C> z = up(ends), w = up(growing);
  const auto got = stacked<C>(sqrt(z), log(z), z / conj(z), pow(z, 0.25), abs(z * 0.5), exp(w), sinh(w + 0.5),
                              cosh(-w - 0.5), tanh(w));
  CHECK(test::close(got.get(),
                    stacked_on_host(ends.size(),
                                    [&](size_t i) {
                                      const Wide p = ends[i], q = growing[i], r = growing[i] + R{0.5};
                                      return std::vector<Wide>{sqrt(p), log(p),  p / conj(p), sqrt(sqrt(p)), abs(p) / 2,
                                                               exp(q),  sinh(r), cosh(r),     tanh(q)};
                                    }),
                    tolerance));
  CHECK(test::close(got(1, -1).item().real(), std::log1p(0x1p-24) / 2, tolerance));
}

TEST_CASE("complex functions are finite at the ends of the range") { check_complex_range<float>(4e-6); }

TEST_CASE("complex functions are finite at the ends of double's range" * doctest::test_suite("slow")) {
  SKIP_WITHOUT_FP64();
  SKIP_IF(std::numeric_limits<long double>::max_exponent == 1024, "the host has no wider type than double");
  check_complex_range<double>(1e-13);
}

TEST_CASE("linspace spans the whole range, with exact ends") {
  const cleat::Queue& queue = test::queue();
  for (const float end : {3e38F, std::numeric_limits<float>::max(), 1e-36F, 0.1F}) {
    const std::vector<float> x = cleat::linspace<float>(queue, -end, end, 5).get();
    CHECK(test::close(x, std::vector<float>{-end, -end / 2, 0, end / 2, end}, 2e-7));
    CHECK((x.front() == -end && x.back() == end));
  }
  CHECK(holds(cleat::linspace<float>(queue, 1e-37, 3e38, 2), {1e-37F, 3e38F}));
  CHECK(test::throws<InvalidArgument>([&] { cleat::linspace<float>(queue, 0, 1e39, 3); }, "linspace", "float"));
  CHECK(test::throws<InvalidArgument>([&] { cleat::linspace<float>(queue, 0, inf, 3); }, "finite"));
  if (test::device().has_fp64())
    CHECK(holds(cleat::linspace<double>(queue, -1.7e308, 1.7e308, 3), {-1.7e308, 0, 1.7e308}));
}

TEST_CASE("arange spans the whole range, and a step past the stop leaves the start") {
  using cleat::arange;
  const cleat::Queue& queue = test::queue();
  CHECK(holds(arange<float>(queue, 3, 9, inf), {3}));
  CHECK(holds(arange<int>(queue, 3, -9, -inf), {3}));
  CHECK(holds(arange<float>(queue, 0, 1e-300, 1e300), {0}));
  CHECK(arange<float>(queue, 9, 3, inf).size() == 0);
  CHECK(test::close(arange<float>(queue, -3e38, 3.1e38, 6e38).get(), std::vector<double>{-3e38, 3e38}, 3e-7));
  CHECK(test::throws<InvalidArgument>([&] { arange<float>(queue, 0, inf); }, "never ends"));
  CHECK(test::throws<InvalidArgument>([&] { arange<float>(queue, 0, nan); }, "arange"));
}

}  // namespace array_test
