#include <climits>
#include <string>

#include "common.hpp"

namespace ranges_test {

using cleat::ElementwiseKernel;
using cleat::Slice;
using test::on_device;
using Refused = cleat::InvalidArgument;

ElementwiseKernel make_scatter() { return {test::context(), "const int *at, int *out", "out[at[i]] = 1", {"scatter"}}; }

TEST_CASE("an array that is indexed beyond i may have more elements, wherever it stands") {
  const auto x = on_device<float>({1, 4, 9, 16}), y = on_device<float>({0, 0, 0});
  ElementwiseKernel(test::context(), "const float *x, float *y", "y[i] = x[i + 1] - x[i]")(x, y);
  CHECK(test::same(y.get(), {3, 5, 7}));

  const ElementwiseKernel product(test::context(), "float *y, const int *p, const int *col, const float *v, float *x",
                                  "global const float* row = &v[p[i]];\n"  // past the end, for the empty last row
                                  "y[i] = 0;\nfor (int k = p[i]; k < p[i + 1]; ++k) y[i] += row[k - p[i]] * x[col[k]]");
  const auto p = on_device<int>({0, 2, 3, 3}), col = on_device<int>({0, 3, 1});
  const auto v = on_device<float>({1, 2, 3});
  product(y, p, col, v, x);
  CHECK(test::same(y.get(), {33, 12, 0}));
  CHECK(test::throws<Refused>([&] { product(y, p(Slice(0, 2)), col, v, x); }, "p[i]", "2 elements"));
  product(y, p(Slice(0, 3)), col, v, x);
  CHECK(test::throws<Refused>([&] { y.get(); }, "index 3 in 'p'"));
}

TEST_CASE("an index out of range touches nothing, and the next wait throws") {
  const auto all = on_device<int>({7, 7, 7, 7, 7, 7, 7, 7});
  for (const int stray : {-1, 2, INT_MAX, INT_MIN}) {
    for (const auto& out : {all(Slice(3, 5)), all(Slice(2, 6, 2))}) {
      make_scatter()(on_device<int>({stray}), out);
      CHECK(test::throws<Refused>([&] { all.get(); }, "'scatter'", "index " + std::to_string(stray), "'out'", "has 2"));
      CHECK(test::same(all.get(), std::vector<int>(8, 7)));
    }
  }
  const auto x = on_device<int>({1, 2, 3});
  ElementwiseKernel(test::context(), "const int *x, int *out", "out[2 * i] = x[i]")(x, all(Slice(0, 3)));
  CHECK_THROWS_AS(test::queue().finish(), Refused);
  CHECK(test::same(all.get(), {1, 7, 2, 7, 7, 7, 7, 7}));
  make_scatter()(x, on_device<int>({}));
  CHECK(test::throws<Refused>([] { test::queue().finish(); }, "has 0"));
}

TEST_CASE("subscripts are checked in macros, in rows, for atomics, and once i has changed") {
  for (const char* operation : {"AT(i + 1) = 0", "m[i][i + 1] = 0", "atomic_inc(&x[i + 1])", "++i; x[i] = 0",
                                "for (int i = 0; i < 3; ++i) x[i] = 0"}) {
    CAPTURE(operation);
    const auto all = on_device<int>({1, 1, 1, 1, 1, 1, 1, 1});
    ElementwiseKernel(test::context(), "int *x, int m[][2]", operation, {"", "#define AT(k) x[k]"})(all(Slice(0, 2)),
                                                                                                    all(Slice(4, 8)));
    CHECK(test::throws<Refused>([&] { all.get(); }, "index 2"));
    CHECK(all(2).item() == 1);
  }
}

TEST_CASE("scans and reductions check their subscripts too") {
  const size_t n = test::size_or_simulated(100003, 2100);
  const auto x = on_device(std::vector<float>(n, 1)), all = on_device(std::vector<float>(n, 0));
  const cleat::ScanKernel<int> keep(test::context(), "const float *x, float *out", "x[i] > 0", "a + b", "0",
                                    "if (item != prev_item) out[item - 1] = x[i]", cleat::KernelOptions{"keep"});
  CHECK(test::throws<Refused>([&] { keep(x, all(Slice(0, 5))).wait(); }, "'keep'", "'out'"));
  CHECK(cleat::sum(all).item() == 5);
  const cleat::ReductionKernel<float> rises(test::context(), "0", "a + b", "x[i + 1] - x[i]", "const float *x");
  CHECK(test::throws<Refused>([&] { rises(x).item(); }, "index " + std::to_string(n)));
  CHECK(rises(test::queue(), n - 1, x).item() == 0);
}

TEST_CASE("a stray index is thrown by whatever waits for its kernel, and by nothing else") {
  const cleat::Queue queue(test::context()), other(test::context());
  const auto at = cleat::to_device(queue, std::vector<int>{5}), out = cleat::zeros<int>(queue, {2});
  const cleat::Event earlier = queue.marker();
  const cleat::Event done = make_scatter()(at, out);
  earlier.wait();
  CHECK(cleat::sum(cleat::full<int>(other, {3}, 1)).item() == 3);
  SUBCASE("its event") { CHECK_THROWS_AS(done.wait(), Refused); }
  SUBCASE("a later event") { CHECK_THROWS_AS(out.fill(0).wait(), Refused); }
  SUBCASE("a mapping") { CHECK_THROWS_AS(out.buffer().map(queue), Refused); }
  SUBCASE("another queue that reads the results") { CHECK_THROWS_AS(out.to(other).get(), Refused); }
  SUBCASE("another queue that waits for it") {
    other.wait_for(done);
    CHECK_THROWS_AS(other.finish(), Refused);
  }
  done.wait();
  queue.finish();
  other.finish();
}

TEST_CASE("the check can be dropped") {
  cleat::KernelOptions options;
  options.check_indices = false;
  const auto all = on_device<int>({0, 0, 0});
  ElementwiseKernel(test::context(), "int *x", "x[i + 1] = 1", options)(all(Slice(0, 2)));
  CHECK(test::same(all.get(), {0, 1, 1}));
}

TEST_CASE("templates run over a range of indices, with or without arrays") {
  const auto& queue = test::queue();
  const cleat::ReductionKernel<std::int64_t> squares(test::context(), "0", "a + b", "i * i", "");
  CHECK(squares(queue, 1000).item() == 332833500);
  CHECK(squares(queue, 0).item() == 0);
  CHECK(squares(queue, Slice(5, -4, -4)).item() == 25 + 1 + 9);

  const auto x = on_device<int>({1, 2, 3, 4, 5});
  const cleat::ScanKernel<int> sums(test::context(), "int *x", "x[i]", "a + b", "0", "x[i] = item + 100 * N");
  sums(queue, Slice(4, -1, -2), x);
  CHECK(test::same(x.get(), {309, 2, 308, 4, 305}));
  CHECK(test::throws<Refused>([&] { sums(queue, 6, x); }, "x[i]", "from 0 to 5"));
  CHECK(test::throws<Refused>([&] { sums(queue, Slice(-1, 2), x); }, "from -1"));
  CHECK(test::throws<Refused>([&] { sums(queue, x); }, "count or a Slice"));
  CHECK(test::throws<Refused>([&] { squares(); }, "kernel(queue, count"));
  CHECK(test::throws<Refused>([&] { squares(queue); }, "count or a Slice"));
  CHECK(test::throws<Refused>([&] { squares(queue, -1); }, "negative"));
  CHECK(test::throws<Refused>([&] { squares(queue, Slice(0, {})); }, "open end"));
  CHECK(test::throws<Refused>([&] { squares(queue, Slice(0, 5, 0)); }, "step"));
}

}  // namespace ranges_test
