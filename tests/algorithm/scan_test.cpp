#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

#include "common.hpp"

using cleat::Slice;
using test::Affine;
using test::on_device;

namespace {

template <class Sum, class T>
std::vector<Sum> host_cumsum(const std::vector<T>& x) {
  std::vector<Sum> sums;
  sums.reserve(x.size());
  Sum total{};
  for (const T value : x) sums.push_back(total += static_cast<Sum>(value));
  return sums;
}

// Positive elements go to the front and the rest to the back, in reverse. Each gains the count of the positive ones.
cleat::ScanKernel<int> make_partition() {
  const char* const output = "out[item != prev_item ? prev_item : N - 1 - (i - item)] = x[i] + last_item";
  return {test::context(), "const int *x, int *out", "x[i] > 0", "a + b", "0", output};
}

}  // namespace

TEST_CASE("a scan keeps the order of an operator that does not commute") {
  const cleat::ScanKernel<Affine> compose(test::context(), "const affine *f, affine *upto, affine *before", "f[i]",
                                          "then(a, b)", "make(1, 0)", "upto[i] = item; before[i] = prev_item",
                                          test::affine_options());
  for (const size_t n : test::sizes_around_tiles(sizeof(Affine))) {
    CAPTURE(n);
    const auto maps = test::random_maps(n, n);
    std::vector<Affine> expected{{1, 0}};
    for (const Affine& map : maps) expected.push_back(expected.back().then(map));
    const auto upto = cleat::empty<Affine>(test::queue(), {n}), before = cleat::empty<Affine>(test::queue(), {n});
    compose(on_device(maps), upto, before).wait();
    CHECK(std::equal(expected.begin() + 1, expected.end(), upto.get().begin()));
    CHECK(std::equal(expected.begin(), expected.end() - 1, before.get().begin()));
  }
}

TEST_CASE("last_item and N let a scan partition an array in place") {
  const auto partition = make_partition();
  for (const size_t n : test::sizes_around_tiles(sizeof(int))) {
    CAPTURE(n);
    auto expected = test::random_vector<int>(n, n, -99, 99);
    const auto x = on_device(expected);
    partition(x, x);
    const auto middle = std::stable_partition(expected.begin(), expected.end(), [](int v) { return v > 0; });
    std::reverse(middle, expected.end());
    for (int& v : expected) v += static_cast<int>(middle - expected.begin());
    CHECK(test::same(x.get(), expected));
  }
  partition(on_device<int>({}), on_device<int>({})).wait();
}

TEST_CASE("a segmented scan starts afresh, with or without across_seg_boundary") {
  for (const char* scan : {"a + b", "across_seg_boundary ? b : a + b"}) {
    const cleat::ScanKernel<int> sums(test::context(), "const int *x, int rare, int *upto, int *before", "x[i]", scan,
                                      "0", "upto[i] = item; before[i] = prev_item", cleat::Segments("a % rare == 0"));
    for (const int rare : {3, 40000}) {
      const size_t n = test::size_or_simulated(300007, 2100);
      const auto x = test::random_vector<int>(n, 5, -50000, 50000);
      std::vector<int> upto(n), before(n);
      for (size_t i = 0; i < n; ++i) {
        before[i] = i == 0 || x[i] % rare == 0 ? 0 : upto[i - 1];
        upto[i] = before[i] + x[i];
      }
      const auto upto_d = cleat::empty<int>(test::queue(), {n}), before_d = cleat::empty<int>(test::queue(), {n});
      sums(on_device(x), rare, upto_d, before_d);
      CHECK(test::same(upto_d.get(), upto));
      CHECK(test::same(before_d.get(), before));
    }
  }
}

TEST_CASE("a scan reads all its input before its output changes it") {
  const cleat::ScanKernel<int> number_runs(test::context(), "int *x", "i > 0 && x[i] != x[i - 1]", "a + b", "0",
                                           "x[i] = item");
  const auto host = test::random_vector<int>(test::size_or_simulated(100003, 2100), 6, 0, 1);
  std::vector<int> expected(host.size());
  for (size_t i = 1; i < host.size(); ++i) expected[i] = expected[i - 1] + (host[i] != host[i - 1] ? 1 : 0);
  const auto x = on_device(host);
  number_runs(x);
  CHECK(test::same(x.get(), expected));
}

TEST_CASE("cumsum of floats is accurate from an offset, and repeats bit for bit") {
  const auto host = test::random_vector<float>(test::size_or_simulated(5000011, 2100), 7, 0, 1);
  const auto x = on_device(host)(Slice(3, {}));
  const auto sums = cleat::cumsum(x).get();
  CHECK(test::close(sums, host_cumsum<double>(std::vector<float>(host.begin() + 3, host.end())), 3e-6, 0));
  for (int turn = 0; turn < 3; ++turn) CHECK(test::same(cleat::cumsum(x).get(), sums));
  CHECK(std::signbit(cleat::cumsum(on_device<float>({-0.F})).item()));
  CHECK(cleat::cumsum(on_device<float>({})).shape() == cleat::Shape{0});
}

TEST_CASE("running sums of equal terms, whose roundings do not cancel, are as accurate as pairwise ones") {
  const size_t n = test::size_or_simulated(1000000, 4000);
  const std::vector<float> tenths(n, 0.1F);
  const auto exact = host_cumsum<double>(tenths);
  const auto x = on_device(tenths), out = on_device(tenths);
  CHECK(test::close(cleat::cumsum(x).get(), exact, 5e-7, 0));
  cleat::ScanKernel<float>(test::context(), "const float *x, float *y", "x[i]", "a + b", "0", "y[i] = item")(x, out);
  CHECK(test::close(out.get(), exact, 5e-7, 0));
  SKIP_ON_SIMULATOR();
  constexpr size_t rows = 9001, columns = 8192;
  SKIP_IF(cleat::detail::info(test::device()).max_allocation < rows * columns * 4, "the device has too little memory");
  const auto sums = cleat::cumsum(cleat::full<float>(test::queue(), {rows, columns}, 0.1F), 0);
  CHECK(test::close(sums(cleat::all, -1).get(), std::vector<double>(exact.begin(), exact.begin() + rows), 5e-7, 0));
}

TEST_CASE("long columns are summed in chunks, as accurately as pairwise") {
  using Sizes = std::pair<size_t, size_t>;
  for (const auto& [rows, columns] : test::on_simulator() ? std::vector<Sizes>{{301, 2}, {143, 45}}
                                                          : std::vector<Sizes>{{48001, 100}, {1000003, 3}}) {
    const auto exact = host_cumsum<double>(std::vector<float>(rows, 0.1F));
    const auto sums = cleat::cumsum(cleat::full<float>(test::queue(), {rows, columns}, 0.1F), 0);
    CHECK(test::close(sums(cleat::all, -1).get(), exact, 5e-7, 0));

    const size_t length = rows / 2;
    const auto host = test::random_vector<std::int32_t>(2 * length * columns, 14);
    std::vector<std::int64_t> expected(host.begin(), host.end());
    for (size_t i = 0; i < host.size(); ++i)
      if (i / columns % length > 0) expected[i] += expected[i - columns];
    CHECK(test::same(cleat::cumsum(cleat::to_device(test::queue(), host, {2, length, columns}), 1).get(), expected));
  }
}

TEST_CASE("cumsum adds bfloat16 in float") {
  // In bfloat16 itself, the sums would stop at 256.
  std::vector<cleat::bfloat16> counts(600);
  std::iota(counts.begin(), counts.end(), 1);
  const auto ones = on_device(std::vector<cleat::bfloat16>(600, 1));
  CHECK(test::same(cleat::cumsum(ones).get(), counts));
  counts.resize(300);
  CHECK(test::same(cleat::cumsum(ones.reshape({300, 2}), 0)(cleat::all, 1).get(), counts));
}

TEST_CASE("cumsum goes along the rows or the columns of a strided view") {
  const auto m = on_device<float>({1, 2, 3, 4, 5, 6}).reshape({2, 3}).transpose();
  CHECK(test::same(cleat::cumsum(m, 0).get(), {1, 4, 3, 9, 6, 15}));
  CHECK(test::same(cleat::cumsum(m, 1).get(), {1, 5, 2, 7, 3, 9}));
}

TEST_CASE_TEMPLATE("a segmented scan of narrow integers carries its sums across runs", T, std::uint8_t, std::int16_t) {
  const auto target = cleat::zeros<T>(test::queue(), {4});
  cleat::add_at(target, cleat::zeros<int>(test::queue(), {100}), 1);
  CHECK(test::same(target.get(), {100, 0, 0, 0}));

  const std::string type = cleat::detail::cl_name(cleat::detail::dtype_of<T>());
  const cleat::ScanKernel<T> sums(test::context(), type + " *x", "x[i]", "a + b", "0", "x[i] = item",
                                  cleat::Segments("i % 701 == 3"));
  auto host = test::random_vector<T>(test::size_or_simulated(40001, 2100), 13);
  const auto x = on_device(host);
  sums(x);
  for (size_t i = 1; i < host.size(); ++i)
    if (i % 701 != 3) host[i] = static_cast<T>(host[i] + host[i - 1]);
  CHECK(test::same(x.get(), host));
}

TEST_CASE("an operator may not read what the output writes") {
  CHECK(test::throws<cleat::InvalidArgument>(
      [] { cleat::ScanKernel<int>(test::context(), "int *x", "i", "x[a] > x[b] ? a : b", "0", "x[i] = item"); },
      "operator reads 'x'"));
}

TEST_CASE("cumsum of 2^25 ones does not stall") {
  SKIP_ON_SIMULATOR();
  CHECK(cleat::cumsum(cleat::full<float>(test::queue(), {1 << 25}, 1.F))(-1).item() == 33554432.F);
}

TEST_CASE("cumsum adds small integers in 64 bits, along any axis") {
  constexpr size_t planes = 3, rows = 5;
  for (const size_t columns : {11U, 2741U}) {
    const auto host = test::random_vector<std::int32_t>(planes * rows * columns, 8);
    std::vector<std::int64_t> expected(host.begin(), host.end());
    for (size_t i = 0; i < host.size(); ++i)
      if (i / columns % rows > 0) expected[i] += expected[i - columns];
    const auto x = cleat::to_device(test::queue(), host, {planes, rows, columns});
    const cleat::Array<std::int64_t> sums = cleat::cumsum(x, -2);
    CHECK(sums.shape() == x.shape());
    CHECK(test::same(sums.get(), expected));
    CHECK(cleat::cumsum(x(cleat::all, Slice(0, 0)), 1).size() == 0);
    CHECK(test::throws<cleat::InvalidArgument>([&] { cleat::cumsum(x, 3); }, "cumsum", "axis 3"));
  }
}

TEST_CASE("cumsum of df64 keeps what floats lose") {
  const auto doubles = test::random_vector<double>(test::size_or_simulated(100003, 1500), 9, 0, 1);
  const std::vector<cleat::df64> host(doubles.begin(), doubles.end());
  const auto sums = cleat::cumsum(on_device(host)).get();
  std::vector<double> found(sums.size());
  std::transform(sums.begin(), sums.end(), found.begin(), [](cleat::df64 x) { return static_cast<double>(x); });
  CHECK(test::close(found, host_cumsum<long double>(doubles), 0x1p-42, 0));
  SKIP_ON_SIMULATOR();
  const auto columns = cleat::cumsum(on_device(host)(Slice(0, 90000)).reshape({10, 9000}), 0).get();
  std::vector<double> expected(doubles.begin(), doubles.begin() + 90000);
  for (size_t i = 9000; i < expected.size(); ++i) expected[i] += expected[i - 9000];
  CHECK(test::close(std::vector<double>(columns.begin(), columns.end()), expected, 0x1p-42, 0));
}

TEST_CASE("cumsum takes every kind of number" * doctest::test_suite("slow")) {
  const size_t n = test::size_or_simulated(20011, 1100);
  const auto bytes = test::random_vector<std::uint8_t>(n, 10);
  CHECK(test::same(cleat::cumsum(on_device(bytes)).get(), host_cumsum<std::uint64_t>(bytes)));
  const std::vector<bool> flags = (on_device(bytes) > 99).get();
  CHECK(test::same(cleat::cumsum(on_device(bytes) > 99).get(), host_cumsum<std::int64_t>(flags)));

  // In half itself, the sum would stop at 2048.
  const auto halves = cleat::cumsum(on_device(std::vector<cleat::half>(n, 1))).get();
  std::vector<cleat::half> counts(n);
  std::iota(counts.begin(), counts.end(), 1);
  CHECK(test::same(halves, counts));

  const auto complexes = test::random_vector<std::complex<float>>(n, 11);
  CHECK(test::close(cleat::cumsum(on_device(complexes)).get(), host_cumsum<std::complex<double>>(complexes), 0, 1e-3));
  SKIP_WITHOUT_FP64();
  const auto doubles = test::random_vector<double>(n, 12, 0, 1);
  CHECK(test::close(cleat::cumsum(on_device(doubles)).get(), host_cumsum<long double>(doubles), 1e-14, 0));
}

TEST_CASE("templates index past 2^32 elements" * doctest::test_suite("slow")) {
  SKIP_IF(test::on_simulator() || test::on_llvmpipe(), "too slow on a software device");
  constexpr size_t n = (size_t{1} << 32) + 5;
  auto ones = cleat::detail::view_of(on_device<int>({1}));  // one element, seen n times
  ones.shape = {n};
  ones.strides = {0};
  const auto x = cleat::detail::array_of<int>(ones);
  const auto last = cleat::zeros<std::int64_t>(test::queue(), {3});
  const auto& ctx = test::context();
  cleat::ElementwiseKernel(ctx, "const int *x, long *out", "if (i == n - 1) out[0] = i + x[i]")(x, last);
  cleat::ScanKernel<std::int64_t>(ctx, "const int *x, long *out", "x[i]", "a + b", "0",
                                  "if (i == N - 1) out[1] = item")(x, last);
  last(2).assign(cleat::ReductionKernel<std::int64_t>(ctx, "0", "a + b", "x[i]", "const int *x")(x));
  CHECK(test::same(last.get(), std::vector<std::int64_t>(3, n)));
}

TEST_CASE("a scan's event covers its last kernel") {
  const size_t n = test::size_or_simulated(3000017, 2100);
  const auto partition = make_partition();
  const auto out = on_device(std::vector<int>(n, 0));
  partition(on_device(std::vector<int>(n, 1)), out).wait();
  // A native queue, which cleat does not order after the scan.
  const cl::CommandQueue other = cleat::Queue(test::context()).native();
  std::vector<int> found(n);
  REQUIRE(clEnqueueReadBuffer(other.get(), out.buffer().native().get(), CL_TRUE, 0, n * sizeof(int), found.data(), 0,
                              nullptr, nullptr) == CL_SUCCESS);
  CHECK(test::same(found, std::vector<int>(n, static_cast<int>(n) + 1)));
}
