#include <algorithm>
#include <cfloat>
#include <cleat/array/layer.hpp>
#include <cleat/runtime/compiler/df64_check.hpp>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/support.hpp"

namespace df64_test {

using cleat::Array;
using cleat::cast;
using cleat::df64;
using Wide = long double;

constexpr double infinity = std::numeric_limits<double>::infinity(),
                 not_a_number = std::numeric_limits<double>::quiet_NaN();

Array<df64> up(const std::vector<df64>& host) { return cleat::to_device(test::queue(), host); }
Wide exact(df64 x) { return Wide{x.hi()} + Wide{x.lo()}; }
size_t samples() { return test::size_or_simulated(200000, 200); }

/// Magnitudes spread evenly over the exponents from `low` to `high`.
std::vector<df64> spread(std::uint64_t seed, double low, double high, bool any_sign = true) {
  test::Random random(seed);
  std::vector<df64> numbers(samples());
  for (df64& x : numbers) x = std::exp2(random.real(low, high)) * (any_sign && random.index(2) == 0 ? -1 : 1);
  return numbers;
}

/// The binary logarithm of the worst relative error.
template <class Expected>
double worst_error(const std::vector<df64>& got, const Expected& expected) {
  Wide worst = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const Wide want = expected(i), error = exact(got[i]) == want ? 0 : std::abs(exact(got[i]) / want - 1);
    worst = std::isnan(error) ? 1 : std::max(worst, error);
  }
  return static_cast<double>(std::log2(worst));
}

TEST_CASE("a double converts to 48 bits, and to infinity beyond the range of float") {
  for (const double x : test::random_vector<double>(10000, 1, -1000, 1000)) {
    const df64 y = x;
    REQUIRE(std::abs(y / x - 1) <= 0x1p-48);
    REQUIRE(y.hi() == static_cast<float>(double{y}));
  }
  CHECK(double{df64(1e39)} == infinity);
  CHECK(double{df64(-1e300)} == -infinity);
  CHECK(double{df64(FLT_MAX)} == FLT_MAX);
  CHECK(std::isnan(double{df64(not_a_number)}));
  CHECK(std::signbit(double{df64(-0.0)}));
}

TEST_CASE("arithmetic and sqrt are within 2^-44") {
  const std::vector<df64> ha = spread(1, -30, 30);
  std::vector<df64> hb = spread(2, -30, 30);
  // A third of the pairs nearly cancel.
  test::Random random(3);
  for (size_t i = 0; i < hb.size(); i += 3)
    hb[i] = ha[i] * (i % 2 == 0 ? 1 : -1) * (1 + std::exp2(random.real(-45, 0)));
  const Array<df64> a = up(ha), b = up(hb);
  // The parts are added in pairs, which is exact where they cancel.
  const auto plus = [&](size_t i, Wide sign) {
    return (ha[i].hi() + sign * hb[i].hi()) + (ha[i].lo() + sign * hb[i].lo());
  };
  CHECK(worst_error((a + b).get(), [&](size_t i) { return plus(i, 1); }) < -44);
  CHECK(worst_error((a - b).get(), [&](size_t i) { return plus(i, -1); }) < -44);
  CHECK(worst_error((a * b).get(), [&](size_t i) { return exact(ha[i]) * exact(hb[i]); }) < -44);
  CHECK(worst_error((a / b).get(), [&](size_t i) { return exact(ha[i]) / exact(hb[i]); }) < -44);
  const std::vector<df64> hc = spread(4, -70, 127);
  CHECK(worst_error(sqrt(abs(up(hc))).get(), [&](size_t i) { return std::sqrt(std::abs(exact(hc[i]))); }) < -44);
}

TEST_CASE("exp is within 2^-40 from -50 to 88") {
  const auto hx = test::random_vector<df64>(samples(), 1, -50, 88);
  CHECK(worst_error(exp(up(hx)).get(), [&](size_t i) { return std::exp(exact(hx[i])); }) < -40);
}

TEST_CASE("log is within 2^-40 from 2^-70 to 2^127, and near 1") {
  std::vector<df64> hx = spread(1, -70, 127, false);
  const std::vector<df64> tiny = spread(2, -44, -1);
  for (size_t i = 0; i < hx.size(); i += 2) hx[i] = 1 + tiny[i];
  CHECK(worst_error(log(up(hx)).get(), [&](size_t i) { return std::log(exact(hx[i])); }) < -40);
}

/// The sine of `x` plus so many quarter turns. MinGW's own is far off near its zeros, so this reduces the angle first.
Wide sine(Wide x, long quarters) {
  constexpr Wide quarter_turn[] = {0x1.921fb54442p+0, 0x1.a308d31318p-41, 0x1.8a2e037073448p-81};
  const Wide whole = std::round(x / quarter_turn[0]);
  for (const Wide part : quarter_turn) x -= whole * part;
  quarters += static_cast<long>(whole);
  return ((quarters & 2) != 0 ? -1 : 1) * ((quarters & 1) != 0 ? std::cos(x) : std::sin(x));
}

TEST_CASE("sin and cos are within 2^-40 up to a million, and near their zeros") {
  std::vector<df64> hx = spread(1, -30, 20);
  for (size_t i = 0; i < hx.size(); i += 4) hx[i] = static_cast<double>(3 * i + i % 3) * std::acos(0.0);
  const Array<df64> x = up(hx);
  CHECK(worst_error(sin(x).get(), [&](size_t i) { return sine(exact(hx[i]), 0); }) < -40);
  CHECK(worst_error(cos(x).get(), [&](size_t i) { return sine(exact(hx[i]), 1); }) < -40);
}

TEST_CASE("Inf and NaN propagate") {
  const auto gives = [](const auto& got, const std::vector<double>& expected) {
    return test::close(got.get(), expected, 1e-13);
  };
  const double inf = infinity, nan = not_a_number;
  const Array<df64> a = up({inf, inf, 1, 3e38, nan, 0, -1}), b = up({1, -inf, inf, 3e38, 1, 0, 0});
  CHECK(gives(a + b, {inf, nan, inf, inf, nan, 0, -1}));
  CHECK(gives(a * b, {inf, -inf, inf, inf, nan, 0, 0}));
  CHECK(gives(a / b, {inf, nan, 0, 1, nan, nan, -inf}));
  const Array<df64> x = up({inf, -inf, nan, 0, 100, -200});
  CHECK(gives(sqrt(x), {inf, nan, nan, 0, 10, nan}));
  CHECK(gives(exp(x), {inf, 0, nan, 1, inf, 0}));
  CHECK(gives(log(x), {inf, nan, nan, -inf, std::log(100.0), nan}));
  CHECK(gives(sin(x), {nan, nan, nan, 0, std::sin(100.0), std::sin(-200.0)}));
  CHECK(gives(maximum(x, 1), {inf, 1, nan, 1, 100, 1}));
}

TEST_CASE("comparisons, floor and casts see the low part") {
  const Array<df64> x = up({1 - 1e-12, 1, 1 + 1e-12, -123456789012.5});
  CHECK(((x < 1) + 2 * (x == 1) + 4 * (x >= 1) + 8 * (x != 1)).get() == std::vector<int>{9, 6, 12, 9});
  CHECK(test::same(floor(x).get(), {0, 1, 1, -123456789013}));
  CHECK(cast<std::int64_t>(x).get() == std::vector<std::int64_t>{0, 1, 1, -123456789012});
  const std::vector<std::int64_t> whole{0, -1, 281474976710655, -123456789012};
  CHECK(test::close(cast<df64>(cleat::to_device(test::queue(), whole)).get(), whole, 0));
  CHECK(test::throws<cleat::InvalidArgument>([&] { return tanh(x); }, "tanh", "df64"));
}

TEST_CASE("a device converts between df64 and double") {
  SKIP_WITHOUT_FP64();
  const auto host = test::random_vector<double>(101, 1);
  CHECK(test::close(cast<double>(cast<df64>(cleat::to_device(test::queue(), host))).get(), host, 0x1p-47));
}

TEST_CASE("reductions keep the precision") {
  const size_t rows = test::size_or_simulated(20011, 101), columns = 10;
  const auto host = test::random_vector<df64>(rows * columns, 1, 0, 1);
  std::vector<Wide> sums(columns);
  Wide squares = 0;
  for (size_t i = 0; i < host.size(); ++i) {
    sums[i % columns] += exact(host[i]);
    squares += exact(host[i]) * exact(host[i]);
  }
  const Array<df64> x = up(host);
  CHECK(worst_error(mean(x.reshape({rows, columns}), 0).get(), [&](size_t i) { return sums[i] / rows; }) < -44);
  CHECK(worst_error(norm(x).get(), [&](size_t) { return std::sqrt(squares); }) < -44);
  CHECK(argmax(up({1, 1 + 1e-12, 1 + 2e-12, 1 + 2e-12, 0})).item() == 2);
}

TEST_CASE("a user's kernel keeps the precision, even when it is built with fast math") {
  const char* const source = R"(
    #include <cleat-df64.h>
    kernel void scale(df64 a, global const df64* x, global df64* y) {
      const size_t i = get_global_id(0);
      y[i] = df64_div(df64_add(df64_mul(a, x[i]), a), df64_sqrt(x[i]));
    })";
  const std::vector<df64> hx = spread(1, -10, 10, false);
  const Array<df64> x = up(hx), y = empty_like(x);
  for (const char* options : {"", "-cl-mad-enable", "-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations",
                              "-DCLEAT_DF64_FMA=0 -DCLEAT_DF64_GUARD=0"}) {
    CAPTURE(options);
    y.fill(0);
    cleat::Program(test::context(), source, options).kernel("scale")(test::queue(), cleat::Grid(x.size()), 0.1, x, y);
    CHECK(worst_error(y.get(), [&](size_t i) { return exact(0.1) * (exact(hx[i]) + 1) / std::sqrt(exact(hx[i])); }) <
          -43);
  }
}

TEST_CASE("a device gets the fastest form that passes the check, or is refused") {
  using cleat::detail::choose_df64_form;
  using cleat::detail::Df64Form;
  const Df64Form sound = choose_df64_form(true, false, "", [](Df64Form) { return true; });
  CHECK((sound.fma && sound.guard == 0));
  const Df64Form unfused = choose_df64_form(true, false, "", [](Df64Form form) { return !form.fma; });
  CHECK((!unfused.fma && unfused.guard == 0));
  CHECK(choose_df64_form(true, false, "", [](Df64Form form) { return form.guard == 2; }).guard == 2);
  CHECK(choose_df64_form(true, true, "", [](Df64Form) { return true; }).guard == 1);
  CHECK(test::throws<cleat::Unsupported>(
      [] { choose_df64_form(true, false, "Sloppy", [](Df64Form) { return false; }); }, "df64", "Sloppy"));
}

}  // namespace df64_test
