// What each operator and function gives, for each element type.
#include <complex>

#include "helpers.hpp"

namespace array_test {

using cleat::cast;
using cleat::half;
using std::int64_t;
using std::uint64_t;

static_assert(gives<int, decltype(some<std::int8_t>() + some<std::uint8_t>())>);
static_assert(gives<int64_t, decltype(some<int>() * some<unsigned>())>);
static_assert(gives<int64_t, decltype(some<int64_t>() - some<unsigned>())>);
static_assert(gives<int, decltype(some<bool>() + some<bool>())>);
static_assert(gives<bool, decltype(~some<bool>() & some<bool>())>);
static_assert(gives<int, decltype(some<short>() << some<uint64_t>())>);
static_assert(gives<float, decltype(some<float>() * 0.5)>);
static_assert(gives<half, decltype(2.0 * some<half>())>);
static_assert(gives<float, decltype(some<half>() + some<float>())>);
static_assert(gives<double, decltype(some<float>() + some<double>())>);
static_assert(gives<double, decltype(some<int>() * 0.5)>);
static_assert(gives<float, decltype(sqrt(some<int64_t>()))>);
static_assert(gives<float, decltype(where(some<bool>(), some<float>(), 0.0))>);
static_assert(gives<std::complex<float>, decltype(some<float>() * std::complex<double>())>);
static_assert(gives<float, decltype(abs(some<std::complex<float>>()))>);
static_assert(gives<cleat::df64, decltype(some<cleat::df64>() * 0.1 + some<float>())>);

template <class T>
void check_integer_operators() {
  using W = decltype(T() + T());
  using U = std::make_unsigned_t<W>;
  constexpr size_t n = 67;
  auto ha = test::random_vector<T>(n, 1), hb = test::random_vector<T>(n, 2);
  for (size_t i = 0; i < n; i += 2) hb[i] = static_cast<T>(i - 2);
  ha[1] = std::numeric_limits<T>::min();
  hb[1] = static_cast<T>(-1);
  ha[3] = hb[3];
  const Array<T> a = up(ha), b = up(hb);
  const auto got =
      stacked<W>(a + b, a - b, a * b, a / b, a % b, -a, a << b, a >> b, a & b, a | b, a ^ b, ~a, !b, a<b, a <= b, a> b,
                 a >= b, a == b, a != b, a && b, a || b, minimum(a, b), maximum(a, b), abs(a), sign(a));
  CHECK(holds(got, stacked_on_host(n, [&](size_t i) {
                const W p = +ha[i], q = +hb[i];
                const U u = static_cast<U>(p), v = static_cast<U>(q);
                const auto wrapped = [](U x) { return static_cast<W>(x); };
                const bool negative = std::min<W>(p, 0) != 0, by_minus_one = std::is_signed_v<W> && v + 1 == 0,
                           in_range = v < 8 * sizeof(W);
                return std::vector<W>{wrapped(u + v),
                                      wrapped(u - v),
                                      wrapped(u * v),
                                      q == 0         ? 0
                                      : by_minus_one ? wrapped(0 - u)
                                                     : p / q,
                                      q == 0 || by_minus_one ? 0 : p % q,
                                      wrapped(0 - u),
                                      in_range ? wrapped(u << v) : 0,
                                      in_range ? p >> v : wrapped(negative ? ~U{0} : 0),
                                      p & q,
                                      p | q,
                                      p ^ q,
                                      ~p,
                                      q == 0,
                                      p < q,
                                      p <= q,
                                      q < p,
                                      q <= p,
                                      p == q,
                                      p != q,
                                      p != 0 && q != 0,
                                      p != 0 || q != 0,
                                      std::min(p, q),
                                      std::max(p, q),
                                      negative ? wrapped(0 - u) : p,
                                      negative ? wrapped(~U{0}) : W{p != 0}};
              })));
}

TEST_CASE("integers wrap, truncate, and never trap") {
  check_integer_operators<std::int8_t>();
  check_integer_operators<int64_t>();
  check_integer_operators<unsigned>();
}

TEST_CASE("the other integer widths do the same" * doctest::test_suite("slow")) {
  check_integer_operators<std::uint8_t>();
  check_integer_operators<short>();
  check_integer_operators<std::uint16_t>();
  check_integer_operators<int>();
  check_integer_operators<uint64_t>();
}

TEST_CASE("mixed signs compare by value") {
  const Array<int> i = up<int>({-1, 1, 5});
  const Array<unsigned> u = up<unsigned>({UINT32_MAX, 1, 2});
  const Array<uint64_t> w = up<uint64_t>({UINT64_MAX, 1, 2});
  CHECK(holds(stacked<bool>(i < u, i == u, (i < w), w <= i, i == w, i != w, (w > -1), maximum(i, u) == u),
              {true,  false, false, false, true,  false, true, false, false, false, true, true,
               false, true,  false, true,  false, true,  true, true,  true,  true,  true, false}));
}

TEST_CASE("a double constant in float work needs no FP64") { CHECK(holds(up<float>({1, 3}) * 0.5, {0.5F, 1.5F})); }

TEST_CASE("NaN passes through minimum, maximum, clip and sign, and fails comparisons") {
  const Array<float> x = up<float>({nan, -2, 2, inf});
  const auto got = stacked<float>(minimum(x, 0), minimum(0, x), maximum(x, 0), maximum(0, x), clip(x, -1, 1), sign(x),
                                  x >= -2, x != x.copy(), isnan(x), isinf(x), isfinite(x), signbit(x) && !isnan(x),
                                  cast<bool>(x), where(x > 0, x, 0));
  CHECK(holds(
      got, {nan, -2, 0, 0, nan, -2, 0, 0, nan, 0, 2, inf, nan, 0, 2, inf, nan, -1, 1, 1, nan, -1, 1, 1, 0, 1, 1, 1,
            1,   0,  0, 0, 1,   0,  0, 0, 0,   0, 0, 1,   0,   1, 1, 0,   0,   1,  0, 0, 1,   1,  1, 1, 0, 0, 2, inf}));
}

TEST_CASE("casts truncate and saturate floats, wrap integers, and round to half") {
  const Array<float> x = up<float>({-1.9F, 300.7F, 1e20F, 2049});
  CHECK(holds(stacked<float>(x, cast<short>(x), cast<std::uint8_t>(cast<int>(x)), cast<half>(x)),
              {-1.9F, 300.7F, 1e20F, 2049, -1, 300, 32767, 2049, 255, 44, 255, 1, half(-1.9F), 300.75F, inf, 2048}));
  const Array<std::int8_t> bytes = cleat::empty<std::int8_t>(test::queue(), 3);
  bytes(0).assign(-1.9);
  bytes(1).assign(1e9);
  bytes(2).assign(200);
  CHECK(holds(bytes, {-1, 127, -56}));
}

TEST_CASE("half arithmetic rounds after each operation") {
  const auto ha = test::random_vector<half>(77, 1), hb = test::random_vector<half>(77, 2);
  const auto got = up(ha) * up(hb) + 0.1;
  CHECK(holds(got, tabulate(77, [&](size_t i) { return half(half(ha[i] * hb[i]) + half(0.1)); })));
}

template <class T>
void check_common_functions(double tolerance) {
  const auto hx = test::random_vector<T>(53, 1, 0.05, 0.95), hy = test::random_vector<T>(53, 2, 1.5, 4);
  const Array<T> x = up(hx), y = up(hy);
  const auto got = stacked<T>(exp(x), log(x), sin(y), cos(y), tanh(x), sqrt(y), erf(x), floor(y), pow(x, y),
                              arctan2(x, y), fma(x, y, 1), y % x, x / y, square(x));
  CHECK(
      test::close(got.get(),
                  stacked_on_host(53,
                                  [&](size_t i) {
                                    const double p = hx[i], q = hy[i];
                                    return std::vector<double>{
                                        std::exp(p),  std::log(p),     std::sin(q),   std::cos(q),    std::tanh(p),
                                        std::sqrt(q), std::erf(p),     std::floor(q), std::pow(p, q), std::atan2(p, q),
                                        p * q + 1,    std::fmod(q, p), p / q,         p * p};
                                  }),
                  tolerance));
}

TEST_CASE("math functions match the host's") { check_common_functions<float>(2e-6); }

TEST_CASE("math functions match the host's in double") {
  SKIP_WITHOUT_FP64();
  check_common_functions<double>(4e-15);
}

TEST_CASE("the rarer math functions match the host's" * doctest::test_suite("slow")) {
  const auto hx = test::random_vector<float>(53, 1, 0.05, 0.45), hy = test::random_vector<float>(53, 2, 2.5, 4);
  const Array<float> x = up(hx), y = up(hy);
  const auto got = stacked<float>(
      acos(x), acosh(y), acospi(x), asin(x), asinh(y), asinpi(x), atan(y), atanh(x), atanpi(y), cbrt(y), ceil(y),
      cosh(y), cospi(x), degrees(y), erfc(x), exp10(x), exp2(y), expm1(x), fabs(-x), lgamma(y), log10(y), log1p(x),
      log2(y), logb(y), radians(y), rint(y), round(y), rsqrt(y), sinh(x), sinpi(x), tan(x), tanpi(x), tgamma(y),
      trunc(y), atan2pi(x, y), copysign(y, -1), fdim(y, x), fmax(x, y), fmin(x, y), hypot(x, y), maxmag(x, -y),
      minmag(x, -y), nextafter(x, y), powr(y, x), remainder(y, 2), mad(x, y, x), mix(1, y, x), smoothstep(0, 1, x),
      ldexp(x, 3), pown(y, 3), rootn(y, 3), isnormal(x));
  CHECK(test::close(got.get(),
                    stacked_on_host(53,
                                    [&](size_t i) {
                                      const double p = hx[i], q = hy[i], pi = std::acos(-1.0);
                                      return std::vector<double>{std::acos(p),
                                                                 std::acosh(q),
                                                                 std::acos(p) / pi,
                                                                 std::asin(p),
                                                                 std::asinh(q),
                                                                 std::asin(p) / pi,
                                                                 std::atan(q),
                                                                 std::atanh(p),
                                                                 std::atan(q) / pi,
                                                                 std::cbrt(q),
                                                                 std::ceil(q),
                                                                 std::cosh(q),
                                                                 std::cos(pi * p),
                                                                 q * 180 / pi,
                                                                 std::erfc(p),
                                                                 std::pow(10, p),
                                                                 std::exp2(q),
                                                                 std::expm1(p),
                                                                 p,
                                                                 std::lgamma(q),
                                                                 std::log10(q),
                                                                 std::log1p(p),
                                                                 std::log2(q),
                                                                 std::logb(q),
                                                                 q * pi / 180,
                                                                 std::rint(q),
                                                                 std::round(q),
                                                                 1 / std::sqrt(q),
                                                                 std::sinh(p),
                                                                 std::sin(pi * p),
                                                                 std::tan(p),
                                                                 std::tan(pi * p),
                                                                 std::tgamma(q),
                                                                 std::trunc(q),
                                                                 std::atan2(p, q) / pi,
                                                                 -q,
                                                                 q - p,
                                                                 q,
                                                                 p,
                                                                 std::hypot(p, q),
                                                                 -q,
                                                                 p,
                                                                 p,
                                                                 std::pow(q, p),
                                                                 std::remainder(q, 2),
                                                                 p * q + p,
                                                                 1 + (q - 1) * p,
                                                                 p * p * (3 - 2 * p),
                                                                 8 * p,
                                                                 q * q * q,
                                                                 std::cbrt(q),
                                                                 1};
                                    }),
                    4e-6));
}

template <class R>
void check_complex_arithmetic(double tolerance) {
  using C = std::complex<R>;
  const auto hz = test::random_vector<C>(41, 1, -2, 2), hw = test::random_vector<C>(41, 2, -2, 2);
  const Array<C> z = up(hz), w = up(hw);
  const auto got =
      stacked<C>(z + w, z - 1, z * w, z / w, -z, z * C(0, 1), conj(z), abs(z), real(z), imag(z), z == w, z != w,
                 sqrt(z), exp(z), log(z), pow(z, w), sin(z), cos(z), tan(z), sinh(z), cosh(z), tanh(z));
  CHECK(test::close(got.get(),
                    stacked_on_host(41,
                                    [&](size_t i) {
                                      const std::complex<double> p = hz[i], q = hw[i];
                                      return std::vector<std::complex<double>>{
                                          p + q,   p - 1.0, p * q,    p / q,     -p,     {-p.imag(), p.real()},
                                          conj(p), abs(p),  p.real(), p.imag(),  0,      1,
                                          sqrt(p), exp(p),  log(p),   pow(p, q), sin(p), cos(p),
                                          tan(p),  sinh(p), cosh(p),  tanh(p)};
                                    }),
                    tolerance, tolerance));
  CHECK(test::throws<InvalidArgument>([&] { return erf(z); }, "erf", "complex"));
}

TEST_CASE("complex arithmetic matches the host's") { check_complex_arithmetic<float>(4e-6); }

TEST_CASE("complex arithmetic matches the host's in double" * doctest::test_suite("slow")) {
  SKIP_WITHOUT_FP64();
  check_complex_arithmetic<double>(1e-14);
}

TEST_CASE("PyOpenCL's complex snippets build and run") {
  using C = std::complex<float>;
  const cleat::Program program(test::context(), R"(
    #include <pyopencl-complex.h>
    #include <pyopencl-complex.h>
    kernel void mix_up(global cfloat_t* z, cfloat_t a) {
      z[0] = cfloat_fma(a, z[0], cfloat_new(z[0].y, z[0].real));
      z[1] = cfloat_rdivide(2, cfloat_addr(cfloat_rmul(2, z[1]), 1));
      z[2] = cfloat_divide(cfloat_mulr(z[2], 1e30f), cfloat_mulr(a, 1e30f));
      z[3] = cfloat_sqrt(cfloat_fromreal(-cfloat_abs_squared(z[3])));
    })");
  const Array<C> z = up<C>({{1, 2}, {0, 0.5F}, {4, 6}, {3, 4}});
  program.kernel("mix_up")(test::queue(), cleat::Grid(1), z, C(0, 2));
  CHECK(test::close(z.get(), std::vector<C>{{-2, 3}, {1, -1}, {3, -2}, {0, 5}}, 1e-6));
}

}  // namespace array_test
