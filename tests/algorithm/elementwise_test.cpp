#include <complex>
#include <locale>
#include <thread>

#include "common.hpp"

using cleat::Slice;
using test::on_device;

namespace {

cleat::ElementwiseKernel make_axpy() {
  return {test::context(), "float a, const float *x, float *y", "y[i] += a * x[i]", {"axpy"}};
}

// Whole numbers, whose small multiples and sums are exact.
std::vector<float> whole_floats(size_t count, std::uint64_t seed) {
  const std::vector<int> numbers = test::random_vector<int>(count, seed, -1000, 1000);
  return {numbers.begin(), numbers.end()};
}

}  // namespace

TEST_CASE("an elementwise kernel reaches every element and no other") {
  const auto axpy = make_axpy();
  for (const size_t n : {size_t{0}, size_t{1}, size_t{257}, test::size_or_simulated(2000003, 2500)}) {
    CAPTURE(n);
    const auto x = whole_floats(n, 1);
    auto y = whole_floats(n + 5, 2);
    const auto y_all = on_device(y);
    axpy(2.0, on_device(x), y_all(Slice(3, 3 + n))).wait();
    for (size_t i = 0; i < n; ++i) y[3 + i] += 2 * x[i];
    CHECK(test::same(y_all.get(), y));
  }
}

TEST_CASE("a new scalar or size builds nothing") {
  const auto x = on_device(whole_floats(100, 1)), y = on_device(whole_floats(100, 2));
  make_axpy()(1, x, y);
  const auto builds = test::context().stats().builds;
  make_axpy()(2.5F, x(Slice(1, 50)), y(Slice(7, 56)));
  CHECK(test::context().stats().builds == builds);
}

TEST_CASE("an elementwise kernel takes strided and transposed views in row-major order") {
  constexpr size_t rows = 13, columns = 7;
  const auto x = whole_floats(rows * columns, 3);
  auto y = whole_floats(2 * rows * columns, 4);
  const auto y_all = on_device(y);
  make_axpy()(3, cleat::to_device(test::queue(), x, {columns, rows}).transpose(), y_all(Slice({}, {}, -2)));
  for (size_t i = 0; i < x.size(); ++i) y[y.size() - 1 - 2 * i] += 3 * x[i % columns * rows + i / columns];
  CHECK(test::same(y_all.get(), y));
}

TEST_CASE("a view that the snippet uses as a pointer is read and written") {
  const cleat::ElementwiseKernel count(test::context(), "const int *bin, int *counts", "atomic_inc(counts + bin[i])");
  const auto bins = test::random_vector<int>(500, 5, 0, 4);
  std::vector<int> expected(10, 100);
  const auto counts = on_device(expected);
  count(on_device(bins), counts(Slice(1, {}, 2))).wait();
  for (const int bin : bins) ++expected[1 + 2 * static_cast<size_t>(bin)];
  CHECK(test::same(counts.get(), expected));
}

TEST_CASE("an input that overlaps the output is read as it was") {
  const size_t n = test::size_or_simulated(50001, 301);
  const auto before = whole_floats(n, 6);
  auto expected = before;
  const auto x = on_device(before);
  SUBCASE("shifted") {
    make_axpy()(2, x(Slice(0, -1)), x(Slice(1, {})));
    for (size_t i = 1; i < n; ++i) expected[i] += 2 * before[i - 1];
  }
  SUBCASE("the same elements, and one of them as the scalar") {
    make_axpy()(x(0), x, x);
    for (size_t i = 0; i < n; ++i) expected[i] += before[0] * before[i];
  }
  CHECK(test::same(x.get(), expected));
}

TEST_CASE("expressions and buffers go where an array is read") {
  const auto x = whole_floats(99, 7);
  const auto y = cleat::zeros<float>(test::queue(), {x.size()});
  make_axpy()(1, 2 * on_device(x), y);
  make_axpy()(-1, cleat::Buffer<float>(test::context(), x), y);
  CHECK(test::same(y.get(), x));
}

TEST_CASE("an array that is only read keeps its expressions valid, though it is not const") {
  const cleat::ElementwiseKernel twice(test::context(), "float *x, float *y", "y[i] = 2 * x[i]");
  const auto x = on_device<float>({1, 2}), y = on_device<float>({0, 0});
  const auto of_x = 2 * x, of_y = 2 * y;
  twice(x, y);
  CHECK(test::same(of_x.get(), y.get()));
  CHECK_THROWS_AS(of_y.get(), cleat::InvalidArgument);
}

TEST_CASE("PyOpenCL's spellings and awkward names work") {
  const cleat::ElementwiseKernel kernel(
      test::context(), "global float *z, size_t n, unsigned long k, float *constant_x, float *a, bool *b, bool on",
      "if (!b[i]) PYOPENCL_ELWISE_CONTINUE;\n"
      "if (i == 3) continue;\n"
      "z[i] = n + k + constant_x[0] + first * a[i] + on + group + min(N, 9)  // a comment at the end",
      {"dot",
       "#undef min\n#define min(p, q) (p < q ? p : q)\nconstant int N = 0;\n#define first 2\nkernel void other(global "
       "int* p) { *p = 1; }",
       "-Dgroup=100"});
  const auto z = cleat::zeros<float>(test::queue(), {4});
  kernel(z, 10, 20U, on_device<float>({5}), on_device<float>({1, 2, 3, 4}), on_device<bool>({true, false, true, true}),
         true);
  CHECK(test::same(z.get(), {138, 0, 142, 0}));
}

TEST_CASE("structs, vectors, typedefs and complex numbers are arguments") {
  const cleat::ElementwiseKernel kernel(test::context(),
                                        "affine *f, affine g, const float4 *v, real x, cfloat_t *c, cfloat_t by",
                                        "f[i] = then(f[i], g); c[i] = cfloat_mul(cfloat_new(v[i].x, v[i].w * x), by)",
                                        {"", test::affine_options().preamble + "\ntypedef float real;"});
  auto maps = test::random_maps(2, 8);
  const auto f = on_device(maps);
  const auto v = on_device<cl_float4>({{{1, 0, 0, 2}}, {{3, 0, 0, 4}}});
  const auto c = cleat::empty<std::complex<float>>(test::queue(), {2});
  const test::Affine g{3, 4};
  kernel(f, g, v, 10, c, std::complex<double>(0, 1));
  CHECK(f.get() == std::vector<test::Affine>{maps[0].then(g), maps[1].then(g)});
  CHECK(test::same(c.get(), {{-20, 1}, {-40, 3}}));
  CHECK(test::throws<cleat::InvalidArgument>([&] { kernel(v, g, v, 10, c, 1); }, "affine* f", "float4"));
}

TEST_CASE("wrong arguments to a template are refused, and change nothing") {
  const auto axpy = make_axpy();
  const auto x = on_device<float>({1, 2, 3}), y = on_device<float>({4, 5, 6});
  const cleat::Buffer<float> buffer(test::context(), 3);
  const cleat::Queue foreign_queue(test::new_context());
  const auto foreign = cleat::empty<float>(foreign_queue, {3});
  using Refused = cleat::InvalidArgument;
  CHECK(test::throws<Refused>([&] { axpy(x, y); }, "axpy", "takes 3", "a, x, y"));
  CHECK(test::throws<Refused>([&] { axpy(1, on_device<int>({1, 2, 3}), y); }, "float* x", "int"));
  CHECK(test::throws<Refused>([&] { axpy(1, x(Slice(0, 2)), y); }, "y[i]", "3 elements", "2 of 'x'"));
  CHECK(test::throws<Refused>([&] { axpy(x, x, y); }, "float a", "(3,)"));
  CHECK(test::throws<Refused>([&] { axpy(1, 2, y); }, "float* x"));
  CHECK(test::throws<Refused>([&] { axpy(1, x, 2 * y); }, "expression"));
  CHECK(test::throws<Refused>([&] { axpy(1, buffer, buffer); }, "Array<T>(queue, buffer"));
  CHECK(test::throws<Refused>([&] { axpy(1, x, foreign); }, "two contexts"));
  CHECK(test::throws<Refused>([&] { axpy(1, foreign, foreign); }, "two contexts"));
  CHECK(test::same(y.get(), {4, 5, 6}));
}

TEST_CASE("the locale does not reach a template's source") {
  struct Grouping : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Grouping));
  const cleat::ReductionKernel<float> sum(test::context(), "0", "a + b", "scale * x[i]", "float scale, float *x");
  const float total = sum(1234.5, on_device<float>({1, 2})).item();
  std::locale::global(before);
  CHECK(total == 3703.5F);
}

TEST_CASE("a build error points into the snippet") {
  SKIP_IF(test::on_simulator(), "the simulator reports every failed build");
  CHECK(test::throws<cleat::BuildError>(
      [] { cleat::ElementwiseKernel(test::context(), "float *x", "x[i] = 1;\nx[i] = missing"); }, "operation:2",
      "missing"));
}

TEST_CASE("templates refuse double on a device without it") {
  SKIP_WITH_FP64();
  const auto& ctx = test::context();
  CHECK(test::throws<cleat::Unsupported>([&] { cleat::ElementwiseKernel(ctx, "double a, float *x", "x[i] = a"); },
                                         "FP64"));
  CHECK(test::throws<cleat::Unsupported>([&] { cleat::ElementwiseKernel(ctx, "float *x", "double t = 1; x[i] = t"); },
                                         "FP64"));
  CHECK(test::throws<cleat::Unsupported>([&] { cleat::ReductionKernel<double>(ctx, "0", "a + b", "x[i]", "float *x"); },
                                         "FP64"));
}

TEST_CASE("threads that share a template each get their own result") {
  SKIP_WITHOUT_THREADS();
  const auto axpy = make_axpy();
  std::vector<std::vector<float>> results(8);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (size_t t = 0; t < results.size(); ++t) {
    threads.emplace_back([&, t] {
      const cleat::Queue queue(test::context());
      const auto x = cleat::to_device(queue, std::vector<float>(301, 1));
      const auto y = cleat::to_device(queue, std::vector<float>(301, 0));
      for (int turn = 0; turn < 20; ++turn) axpy(t, x, y);
      results[t] = y.get();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t t = 0; t < results.size(); ++t)
    CHECK(test::same(results[t], std::vector<float>(301, 20 * static_cast<float>(t))));
}
