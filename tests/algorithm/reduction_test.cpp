#include <algorithm>
#include <array>
#include <numeric>

#include "common.hpp"

using cleat::Slice;
using test::on_device;

namespace {

cleat::ReductionKernel<float> make_dot() {
  return {test::context(), "0", "a + b", "a[i] * b[i]", "const float *a, const float *b"};
}

}  // namespace

TEST_CASE("a reduction keeps the order of an operator that does not commute") {
  const cleat::ReductionKernel<test::Affine> compose(test::context(), "make(1, 0)", "then(a, b)", "f[i]",
                                                     "const affine *f", test::affine_options());
  for (const size_t n : test::sizes_around_tiles(sizeof(test::Affine))) {
    CAPTURE(n);
    const auto maps = test::random_maps(n, n);
    test::Affine expected{1, 0};
    for (const test::Affine& map : maps) expected = expected.then(map);
    CHECK(compose(on_device(maps)).item() == expected);
  }
  CHECK(compose(on_device<test::Affine>({})).item() == test::Affine{1, 0});
}

TEST_CASE("a float reduction is accurate, and repeats bit for bit") {
  const auto host = test::random_vector<float>(test::size_or_simulated(3000017, 2001), 1, 0, 1);
  double expected = 0;
  for (const double x : host) expected += x * x;
  const auto x = on_device(host);
  const cleat::Array<float> result = make_dot()(x, x);
  CHECK(result.shape() == cleat::Shape{});
  CHECK(test::close(result.item(), expected, 1e-6, 0));
  CHECK(make_dot()(x, x).item() == result.item());
}

TEST_CASE("a long sum neither stalls nor is cut short") {
  SKIP_ON_SIMULATOR();
  const auto ones = cleat::full<float>(test::queue(), {1 << 25}, 1.F);
  CHECK(make_dot()(ones, ones).item() == 33554432.F);
}

TEST_CASE("a reduction loses neither a view's offset nor its last element") {
  const auto ones = on_device(std::vector<float>(8193, 1));
  CHECK(make_dot()(ones(Slice({}, {}, 2)), ones(Slice(4096, {}))).item() == 4097);
}

TEST_CASE("a reduction's operator and neutral see the arguments, and a result is another's scalar") {
  const cleat::ReductionKernel<int> first_above(test::context(), "n", "x[min(a, last)] > limit && a < n ? a : b",
                                                "x[i] > limit ? i : n", "const float *x, float limit, int last");
  const auto host = test::random_vector<float>(test::size_or_simulated(40000, 1000), 2, 0, 1);
  const auto x = on_device(host), parts = on_device<float>({0.5F, 0.875F - 0.125F / 32});
  const auto limit = make_dot()(parts, parts);
  const auto expected = std::find_if(host.begin(), host.end(), [bound = limit.item()](float v) { return v > bound; });
  CHECK(first_above(x, limit, host.size() - 1).item() == expected - host.begin());
  CHECK(test::throws<cleat::InvalidArgument>([&] { first_above(x, limit, limit); }, "int last", "float"));
}

TEST_CASE("a reduction gives vectors and bools") {
  const auto host = test::random_vector<int>(1001, 3, -50, 50), other = test::random_vector<int>(1001, 4, 7, 99);
  std::vector<cl_int2> pairs(host.size());
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {{host[i], other[i]}};
  const cleat::ReductionKernel<cl_int2> least(test::context(), "INT_MAX", "min(a, b)", "x[i]", "int2 *x");
  const cl_int2 found = least(on_device(pairs)).item();
  CHECK(found.s[0] == *std::min_element(host.begin(), host.end()));
  CHECK(found.s[1] == *std::min_element(other.begin(), other.end()));
  const cleat::ReductionKernel<bool> any(test::context(), "false", "a || b", "x[i]", "int *x");
  CHECK(any(on_device<int>({0, 256, 0})).item());
  CHECK_FALSE(any(on_device<int>({0, 0})).item());
}

TEST_CASE("a large struct is reduced in smaller tiles") {
  using Histogram = std::array<int, 17>;
  const cleat::ReductionKernel<Histogram> count(
      test::context(), "one(-1)", "add(a, b)", "one(x[i])", "const int *x",
      {"count",
       "typedef struct { int bin[17]; } bins;\n"
       "bins one(int at) { bins h; for (int k = 0; k < 17; ++k) h.bin[k] = k == at; return h; }\n"
       "bins add(bins a, bins b) { for (int k = 0; k < 17; ++k) a.bin[k] += b.bin[k]; return a; }",
       "", "bins"});
  const auto host = test::random_vector<int>(test::size_or_simulated(5003, 300), 4, 0, 16);
  Histogram expected{};
  for (const int x : host) ++expected[static_cast<size_t>(x)];
  CHECK(count(on_device(host)).item() == expected);
}

TEST_CASE("a struct result must be named, and match the host's size") {
  const auto& ctx = test::context();
  CHECK(test::throws<cleat::InvalidArgument>(
      [&] { cleat::ReductionKernel<test::Affine>(ctx, "0", "a", "0", "int *x"); }, "result_type"));
  CHECK(test::throws<cleat::InvalidArgument>(
      [&] {
        cleat::ReductionKernel<std::array<int, 3>>(ctx, "make(1, 0)", "then(a, b)", "f[i]", "const affine *f",
                                                   test::affine_options());
      },
      "8 bytes", "12 bytes"));
}

TEST_CASE("tiles shrink to the device's limits") {
  cleat::detail::DeviceInfo info;
  for (const size_t group : {1U, 32U, 64U, 1024U}) {
    for (const size_t bytes : {1U, 4U, 8U, 24U, 400U, 20000U}) {
      info.max_group_size = group;
      info.local_memory = 16384;
      const auto tiling = cleat::detail::fold_tiling(info, cleat::detail::traits_of(info), bytes);
      CHECK(tiling.group <= group);
      CHECK(tiling.tile >= 2);
      CHECK((tiling.serial || (tiling.tile + tiling.group) * bytes < info.local_memory));
    }
  }
}
