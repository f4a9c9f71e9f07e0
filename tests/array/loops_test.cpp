// Expressions that a loop goes on extending stay cheap in time, memory and kernels.
#include <cleat/numpy/random.hpp>

#include "helpers.hpp"

namespace array_test {

TEST_CASE("two expressions that feed each other take launches in proportion to the steps") {
  const int steps = static_cast<int>(test::size_or_simulated(10000, 400));
  const Array<unsigned> start = counting<unsigned>(100);
  Expr<unsigned> x = start, u = start;
  std::vector<unsigned> host_x = start.get(), host_u = host_x;
  const std::uint64_t builds = test::context().stats().builds;
  const std::uint64_t launches = launches_of([&] {
    for (int step = 0; step < steps; ++step) {
      u = u - 3U * x;
      x = x + 5U * u;
      for (size_t i = 0; i < 100; ++i) host_x[i] += 5 * (host_u[i] -= 3 * host_x[i]);
    }
    CHECK(holds(x, host_x));
  });
  CHECK(launches <= static_cast<unsigned>(steps) / 10);
  CHECK(test::context().stats().builds - builds <= 16);
}

TEST_CASE("a stencil that is applied to an expression again and again is not expanded") {
  const Array<float> start = counting<float>(100);
  Expr<float> u = start;
  for (int round = 0; round < 30; ++round) u = 0.5F * (u(Slice(1, {})) + u(Slice({}, -1)));
  CHECK(launches_of([&] { CHECK(holds(u, tabulate(70, [](size_t i) { return static_cast<float>(i) + 15; }))); }) <= 30);
}

TEST_CASE("an expression does not hoard the arrays that only it refers to") {
  SKIP_ON_SIMULATOR();
  const cleat::Context context = test::new_context();
  const cleat::Queue queue(context);
  const size_t count = test::size_or_simulated(250000, 500), rounds = test::size_or_simulated(1000, 100);
  cleat::Philox generator(1);
  Expr<float> x = cleat::zeros<float>(queue, {count});
  for (size_t round = 0; round < rounds; ++round) x = x + generator.uniform<float>(queue, {count});
  CHECK(test::close(mean(x).item(), static_cast<double>(rounds) / 2, 0.01));
  CHECK(context.stats().bytes_peak < 50 * count * sizeof(float));
}

TEST_CASE("an expression that is extended and reduced in each round builds a few kernels") {
  const Array<float> x = counting<float>(10) / 10;
  std::vector<float> host = x.get();
  auto u = x + 0;
  const std::uint64_t builds = test::context().stats().builds;
  for (int round = 0; round < 20; ++round) {
    u = u + 0.01 * u * (1 - u);
    double total = 0;
    for (float& e : host) total += e += 0.01F * e * (1 - e);
    CHECK(test::close(sum(u).item(), total, 1e-5));
  }
  CHECK(test::context().stats().builds - builds <= 5);
}

TEST_CASE("a costly factor that broadcasts is computed once") {
  SKIP_ON_SIMULATOR();
  const Array<float> x = counting<float>(1000) / 100, m = cleat::full<float>(test::queue(), {4000, 1000}, 2);
  const auto w = pow(x, 1.5) * sin(x);
  Array<float> product;
  CHECK(launches_of([&] { product = m * w; }) == 2);
  CHECK(holds(product(-1), (2 * eval(w)).get()));
}

TEST_CASE("small whole powers are products") {
  const Array<float> x = up<float>({-3, 0.1F, 1e-3F, -0.F, inf, nan});
  CHECK(holds(pow(x, 2), (x * x).get()));
  CHECK(holds(pow(x, 2.0), (x * x).get()));
  CHECK(holds(pow(x, 0), std::vector<float>(6, 1)));
  CHECK(test::close(pow(x, 3).get(), std::vector<double>{-27, 1e-3, 1e-9, 0, inf, nan}, 1e-6));
  CHECK(test::close(pow(x, -1).get(), std::vector<double>{-1 / 3.0, 10, 1000, -inf, 0, nan}, 1e-6));
}

}  // namespace array_test
