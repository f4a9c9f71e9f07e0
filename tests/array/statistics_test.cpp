// Softmax, variance and their kin, where the plain formulas would overflow or cancel.
#include "helpers.hpp"

namespace array_test {

TEST_CASE("softmax and its logarithm take any magnitude") {
  const Array<float> x = up<float>({1000, 1001, -inf, -1e30F, 0, -200}).reshape({2, 3});
  const double low = 1 / (1 + std::exp(1.0));
  CHECK(test::close(softmax(x).get(), std::vector<double>{low, 1 - low, 0, 0, 1, 0}, 1e-6));
  CHECK(test::close(log_softmax(x).get(), std::vector<double>{std::log(low), std::log(1 - low), -inf, -1e30, 0, -200},
                    1e-6));
  CHECK(test::close(softmax(x, 0).get(), std::vector<double>{1, 1, 0, 0, 0, 1}, 1e-6));
  CHECK(test::same(softmax(up<float>({1, nan})).get(), {nan, nan}));
  CHECK(test::close(softmax(up<std::int64_t>({INT64_MAX - 1, INT64_MAX, INT64_MIN})).get(),
                    std::vector<double>{low, 1 - low, 0}, 1e-6));
}

TEST_CASE("logsumexp takes infinities and no elements") {
  const Array<float> x = up<float>({1000, 1000, -inf, -inf, inf, 0, -1000, -1000}).reshape({4, 2});
  CHECK(test::close(logsumexp(x, 1).get(), std::vector<double>{1000 + std::log(2.0), -inf, inf, -1000 + std::log(2.0)},
                    1e-7));
  CHECK(logsumexp(x, 1, cleat::keepdims).shape() == Shape{4, 1});
  CHECK(logsumexp(x(Slice(0, 0))).item() == -inf);
}

TEST_CASE("sigmoid keeps the digits of tiny results") {
  CHECK(test::close(sigmoid(up<float>({-80, 0, 2, 1000, -inf, nan})).get(),
                    std::vector<double>{std::exp(-80.0), 0.5, 1 / (1 + std::exp(-2.0)), 1, 0, nan}, 1e-5));
  CHECK(test::close(sigmoid(up<std::uint8_t>({0, 200})).get(), std::vector<double>{0.5, 1}, 1e-6));
}

TEST_CASE("a variance does not cancel against a large mean") {
  const Array<float> x = up<float>({1e6F + 1, 1e6F + 2, 1e6F + 3, 1e6F + 6});
  CHECK(test::close(var(x).item(), 3.5, 1e-6));
  CHECK(test::close(var(x, cleat::Ddof(1)).item(), 14 / 3.0, 1e-6));
  CHECK(test::close(stddev(x.reshape({2, 2}), 1).get(), std::vector<double>{0.5, 1.5}, 1e-6));
  CHECK(test::close(var(up<float>({16777216, 16777218})).item(), 1, 1e-6));
  CHECK(test::close(stddev(up<float>({16777216, 16777218})).item(), 1, 1e-6));
  CHECK(stddev(up<float>({0.1F, 0.1F, 0.1F})).item() < 1e-11);
  CHECK(test::close(stddev(up<float>({-1e30F, 1e30F})).item(), 1e30, 1e-6));
  CHECK(test::close(var(up<std::int64_t>({INT64_MAX, INT64_MAX - 2})).item(), 1, 1e-6));
  CHECK(test::close(var(up<std::complex<float>>({{1, 1}, {-1, -1}})).item(), 2, 1e-6));
  CHECK(std::isnan(var(x(Slice(0, 0))).item()));
  CHECK(std::isnan(var(x(Slice(0, 1)), cleat::Ddof(1)).item()));
}

TEST_CASE("statistics of 16-bit numbers are computed in float") {
  const size_t count = test::size_or_simulated(100000, 1000);
  const Array<cleat::half> x = cleat::full<cleat::half>(test::queue(), {count}, 300);
  CHECK(test::close(logsumexp(x).item(), 300 + std::log(static_cast<double>(count)), 1e-3));
  const Array<cleat::bfloat16> y = cleat::cast<cleat::bfloat16>(counting<float>(count) % 2 * 512);
  CHECK(test::close(stddev(y).item(), 256, 0));
  CHECK(to_string(y(Slice(0, 2)) / 3) == "[  0. 171.]");
}

}  // namespace array_test
