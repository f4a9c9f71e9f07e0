// Calling a Function: types, views, caching, memory, threads and long aggregations.
#include <locale>
#include <numeric>
#include <thread>

#include "tile/helpers.hpp"

namespace tile_test {

using cleat::tile::Function;

constexpr char scaled_sums_source[] = "function (X[R,C]) -> (O) { S[r : R] = +(X[r,c]); O = S * 0.5; }";

std::vector<double> scaled_sums(const std::vector<double>& x, size_t rows) {
  std::vector<double> sums(rows);
  for (size_t i = 0; i < x.size(); ++i) sums[i / (x.size() / rows)] += x[i] / 2;
  return sums;
}

TEST_CASE("a syntax error is thrown by the constructor") {
  CHECK(test::throws<cleat::InvalidArgument>([] { Function(test::context(), "function (X) -> (O) { O = ; }"); },
                                             "line 1, column 27"));
}

TEST_CASE("a function is compiled once for each shape, whatever the values and offsets") {
  const Function f(test::context(), scaled_sums_source);
  const std::vector<double> x = whole_numbers(size_t{3} * 20, 1);
  const cleat::Array<float> planes = upload(x, {3, 4, 5});
  f(planes(0));
  const auto before = test::context().stats();
  CHECK(test::close(f(planes(2))[0].get(), scaled_sums({x.begin() + 40, x.end()}, 4), 0));
  CHECK(test::context().stats().builds == before.builds);
  CHECK(test::context().stats().launches == before.launches + 1);
  CHECK(test::close(f(planes.reshape({6, 10}))[0].get(), scaled_sums(x, 6), 0));
}

TEST_CASE("the same shape with other strides, and an expression, are read rightly") {
  const Function f(test::context(), scaled_sums_source);
  const std::vector<double> x = whole_numbers(20, 2);
  const cleat::Array<float> plain = upload(x, {4, 5});
  CHECK(test::close(f(plain)[0].get(), scaled_sums(x, 4), 0));
  CHECK(test::close(f(upload_scattered(x, {4, 5}))[0].get(), scaled_sums(x, 4), 0));
  CHECK(test::close(f(-(-plain))[0].get(), scaled_sums(x, 4), 0));
}

TEST_CASE("reshape takes a view's cells in row-major order") {
  const Function f(test::context(), "function (X) -> (O) { O = reshape(X, 6); }");
  CHECK(test::same(f(upload({1, 2, 3, 4, 5, 6}, {2, 3}).transpose())[0].get(), {1, 4, 2, 5, 3, 6}));
}

TEST_CASE("outputs share memory with no input and no other output") {
  const cleat::Array<float> x = upload({1, 2, 3}, {3});
  std::vector<cleat::Array<float>> out =
      Function(test::context(), "function (X) -> (A, B, B) { A = X; B = reshape(A, 3); }")(x);
  out[0].set({7, 7, 7});
  out[1].set({8, 8, 8});
  CHECK(test::same(x.get(), {1, 2, 3}));
  CHECK(test::same(out[0].get(), {7, 7, 7}));
  CHECK(test::same(out[2].get(), {1, 2, 3}));
}

TEST_CASE("a function may have no inputs, and an integer may be read as a tensor") {
  const Function f(test::context(), "function () -> (P, O) { P = -7 / 2; O[2i : 5] = +(P[]), j < 2; }");
  const std::vector<cleat::Array<float>> out = f();
  CHECK(out[0].shape() == cleat::Shape{});
  CHECK(out[0].item() == -3);
  CHECK(test::same(out[1].get(), {-6, 0, -6, 0, -6}));
}

TEST_CASE("double keeps every digit of a constant, whatever the locale") {
  SKIP_WITHOUT_FP64();
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Commas));
  const Function f(test::context(), "function (X) -> (O) { O = X * 1234.5678901234567; }");
  const std::vector<double> result = f(upload<double>({1, -2}, {2}))[0].get();
  std::locale::global(before);
  CHECK(test::same(result, {1234.5678901234567, -2 * 1234.5678901234567}));
}

TEST_CASE("double is unsupported on a device without FP64") {
  SKIP_WITH_FP64();
  const Function f(test::context(), "function () -> (O) { O = 0.5; }");
  CHECK(test::throws<cleat::Unsupported>([&] { f(std::vector<cleat::Array<double>>()); }, "FP64"));
}

TEST_CASE("an array of another context, and a result that cannot fit, are refused") {
  const cleat::Array<float> x = upload({1, 2}, {1, 2});
  CHECK(test::throws<cleat::InvalidArgument>([&] { Function(test::new_context(), scaled_sums_source)(x); }, "context"));
  const Function huge(test::context(), "function (X) -> (O) { O[i : 100000000000000] = +(X[0,i]); }");
  CHECK(test::throws<cleat::OutOfMemory>([&] { huge(x); }, "TiB"));
}

TEST_CASE("a chain of statements reuses its temporaries") {
  std::string source = "function (T0[N]) -> (T30) {";
  for (int i = 0; i < 30; ++i) source += cleat::detail::cat({"T", i + 1, "[i : N] = +(T", i, "[i+1]);"});
  const cleat::Queue queue(test::new_context());
  std::vector<float> x(4096);
  std::iota(x.begin(), x.end(), 0.F);
  const std::vector<float> shifted = Function(queue.context(), source + "}")(cleat::to_device(queue, x))[0].get();
  x.erase(x.begin(), x.begin() + 30);
  x.resize(4096);
  CHECK(test::same(shifted, x));
  CHECK(queue.context().stats().bytes_peak <= 3 * x.size() * sizeof(float));
}

TEST_CASE("threads that share a function each get their own result") {
  SKIP_WITHOUT_THREADS();
  const Function f(test::context(), scaled_sums_source);
  std::vector<std::vector<float>> results(8);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    threads.emplace_back([&, i] {
      const cleat::Queue queue(test::context());
      const cleat::Array<float> x = cleat::to_device(queue, converted<float>(whole_numbers(20, i)), {4, 5});
      for (int round = 0; round < 20; ++round) results[i] = f(x)[0].get();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t i = 0; i < results.size(); ++i) CHECK(test::close(results[i], scaled_sums(whole_numbers(20, i), 4), 0));
}

TEST_CASE("a poly may pass 32 bits") {
  const Function f(test::context(), "function (V) -> (O) { O[i : 40] = +(V[j]), 3000000000i + j < 60000000002; }");
  std::vector<float> expected(20, 7);
  expected.push_back(3);
  expected.resize(40);
  CHECK(test::same(f(upload({1, 2, 4}, {3}))[0].get(), expected));
}

TEST_CASE("a tensor may have more than 2^31 cells" * doctest::test_suite("slow")) {
  SKIP_IF(cleat::detail::info(test::device()).max_allocation < (std::uint64_t{5} << 30U), "needs a buffer of 5 GiB");
  const Function f(test::context(), R"(function (V[N]) -> (Wide, Total) {
    Wide[i + 2147483648 : 2147483648 + N] = =(V[i]);
    Total[] = +(Wide[i]);
  })");
  const std::vector<cleat::Array<cleat::half>> out = f(upload<cleat::half>({1, 2, 3, 4, 5}, {5}));
  CHECK(test::close(out[0](cleat::Slice(-6, {})).get(), std::vector<double>{0, 1, 2, 3, 4, 5}, 0));
  CHECK(static_cast<float>(out[1].item()) == 15);
}

TEST_CASE("every operator and builtin is right on whole vectors of cells") {
  constexpr size_t n = 203;
  std::vector<double> x = test::random_vector<double>(n, 4, -3, 3), y = test::random_vector<double>(n, 5, 0.5, 3);
  for (size_t i = 0; i < n; ++i) {
    y[i] = static_cast<float>(y[i]);
    x[i] = i % 7 == 0 ? y[i] : static_cast<float>(x[i]);
  }
  const Function f(test::context(), R"(function (X, Y) -> (O) {
    Order = (X < Y) + 2 * (X <= Y) + 4 * (X > Y) + 8 * (X >= Y) + 16 * (X == Y) + 32 * (X != Y);
    Smooth = sqrt(abs(X)) + exp(X) * log(Y) - sin(X) / Y + cos(X) * tanh(Y) + pow(Y, X) + sigmoid(-X);
    O = Order + Smooth + floor(X) * ceil(Y) + min(X, Y) - 3 * max(X, 1e-1) + cond(relu(X), X, index(X, 0));
  })");
  std::vector<double> expected;
  for (size_t i = 0; i < n; ++i) {
    const double a = x[i], b = y[i], order = a < b ? 35 : a > b ? 44 : 26;
    const double smooth = std::sqrt(std::abs(a)) + std::exp(a) * std::log(b) - std::sin(a) / b +
                          std::cos(a) * std::tanh(b) + std::pow(b, a) + 1 / (1 + std::exp(a));
    expected.push_back(order + smooth + std::floor(a) * std::ceil(b) + std::min(a, b) - 3 * std::max(a, 0.1) +
                       (a > 0 ? a : static_cast<double>(i)));
  }
  CHECK(test::close(f(upload(x, {n}), upload(y, {n}))[0].get(), expected, 1e-5, 1e-5));
}

TEST_CASE("a long sum neither stalls nor is cut short") {
  SKIP_ON_SIMULATOR();
  const Function f(test::context(), "function () -> (O) { One = 1; O[] = +(One[]), i < 33554432; }");
  CHECK(f()[0].item() == 33554432.F);
}

TEST_CASE("a long aggregation in half is not rounded on the way") {
  const size_t n = test::size_or_simulated(200001, 2001);
  std::vector<double> x(n, 32768);  // any two overflow a half
  for (size_t i = n / 2; i < n; ++i) x[i] = -32768;
  x.back() = 8192;
  const Function f(test::context(), "function (X) -> (O) { O[] = +(X[i]); }");
  CHECK(static_cast<float>(f(upload<cleat::half>(x, {n}))[0].item()) == 8192.F);
}

TEST_CASE("a long aggregation gives the default to just the cells that got nothing") {
  const size_t n = test::size_or_simulated(70001, 701);
  const std::vector<double> x = test::random_vector<double>(n, 3, -9, -1);
  const Function f(test::context(),
                   "function (X[N], T) -> (O) { H = N/2+1; O[p : 4] = >(X[q]), q - p*H < H default T; }");
  const auto middle = x.begin() + static_cast<std::ptrdiff_t>(n / 2 + 1);
  CHECK(test::same(f(upload(x, {n}), upload({5, 6, 7, 8}, {4}))[0].get(),
                   converted<float>({*std::max_element(x.begin(), middle), *std::max_element(middle, x.end()), 7, 8})));
}

}  // namespace tile_test
