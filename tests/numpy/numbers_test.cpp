#include <algorithm>
#include <cleat/tile.hpp>
#include <complex>

#include "numpy/helpers.hpp"

namespace numpy_test {

TEST_CASE("quantiles interpolate, and keep or skip NaN") {
  const Array<float> m = up({4.F, 1.F, 2.F, 8.F, 3.F, no_number, infinite, 1.F}, {2, 4});
  CHECK(gives<float>(m, OF_X(median(x, 1)), {2}, {3, no_number}));
  CHECK(gives<float>(m, OF_X(nanmedian(x, 1, cleat::keepdims)), {2, 1}, {3, 3}));
  CHECK(gives<float>(m, OF_X(nanquantile(x, {0.25, 1}, 1)), {2, 2}, {1.75F, 2, 8, infinite}));
  CHECK(gives<float>(numbered({2, 3}), OF_X(quantile(x, 0.5)), {}, {2.5F}));
  CHECK(is<float>(median(m(Slice(0, 0))), {}, {no_number}));
  REFUSES(quantile(m, 50), "from 0 to 1");
}

TEST_CASE("the reductions that skip NaN") {
  const float n = no_number;
  const Array<float> m = up({n, 2.F, 4.F, n, n, n, n, -infinite, n}, {3, 3});
  CHECK(gives<float>(m, OF_X(nansum(x, 1)), {3}, {6, 0, -infinite}));
  CHECK(gives<float>(m, OF_X(nanprod(x, 1)), {3}, {8, 1, -infinite}));
  CHECK(gives<float>(m, OF_X(nanmean(x, 1)), {3}, {3, n, -infinite}, 1e-6));
  CHECK(gives<float>(m, OF_X(nanmax(x, 1)), {3}, {4, n, -infinite}));
  CHECK(gives<std::int64_t>(m, OF_X(nanargmax(x, 1)), {3}, {2, -1, 1}));
  CHECK(gives<float>(m, OF_X(nanvar(x, 1, cleat::Ddof(1))), {3}, {2, n, n}, 1e-6));
  CHECK(gives<float>(m, OF_X(nancumprod(x(0))), {3}, {1, 2, 8}));
  CHECK(gives<int>(numbered(3), OF_X(nanmin(x)), {}, {0}));
}

TEST_CASE("cov takes rows or columns as variables") {
  const Array<int> m = up({0, 1, 2, 4, 2, 0}, {2, 3});
  CHECK(gives<float>(m, OF_X(cov(x)), {2, 2}, {1, -2, -2, 4}));
  CHECK(is<float>(cov(m(0) + 1000000000, m(1)), {2, 2}, {1, -2, -2, 4}, 1e-6));
  CHECK(is<float>(cov(m.transpose()(cleat::all, Slice(1, 2)), {false, 0}), {}, {8.F / 3}, 1e-6));
}

TEST_CASE("a histogram agrees with its own edges") {
  std::vector<float> host = test::random_vector<float>(test::size_or_simulated(20011, 300), 1);
  for (size_t i = 0; i < 71; ++i) host[i] = -0.7F + static_cast<float>(i) * 0.02F;
  host[80] = no_number, host[81] = infinite;
  const Array<float> x = to_device(test::queue(), host);
  for (const auto& [counts, edges] : {histogram(x, 70, {-0.7, 0.7}), histogram(x)}) {
    const std::vector<float> ends = edges.get();
    Longs expected(ends.size() - 1);
    for (const float value : host)
      if (value >= ends.front() && value <= ends.back())
        ++expected[static_cast<size_t>(std::upper_bound(ends.begin(), ends.end() - 1, value) - ends.begin() - 1)];
    CHECK(is(counts, {expected.size()}, expected));
    CHECK(is(histogram(x, edges).counts, {expected.size()}, expected));
  }
  CHECK(is<float>(histogram(up({3.F, 3.F}), 2).edges, {3}, {2.5F, 3, 3.5F}));
  CHECK(is<std::int64_t>(histogram(numbered(4) + 2000000000, 2).counts, {2}, {2, 2}));
  CHECK(is<float>(histogram(up({-3e38F, 1.F, 3e38F}), 2, {}, up({1.F, 2.F, 4.F})).counts, {2}, {1, 6}));
  REFUSES(histogram(x, up({2.F, 1.F})), "must rise");
  REFUSES(histogram(x, 0), "bins");
}

TEST_CASE("functions of sequences") {
  using cleat::ConvolveMode;
  CHECK(gives<std::int64_t>(numbered({3, 2}), OF_X(cumprod(x + 1, 0)), {3, 2}, {1, 2, 3, 8, 15, 48}));
  CHECK(gives<std::uint8_t>(up<std::uint8_t>({1, 4, 2}), OF_X(diff(x)), {2}, {3, 254}));
  CHECK(gives<int>(up({1, 4, 9, 16}), OF_X(diff(x, 2)), {2}, {2, 2}));
  CHECK(is<int>(diff(numbered(3), INT64_MAX), {0}, {}));
  const Array<float> at = up({-1.F, 0.5F, 2.F, 3.F, 9.F, no_number}), xp = up({0.F, 1.F, 3.F}),
                     fp = up({2.F, 4.F, 0.F});
  CHECK(gives<float>(at, OF_X(interp(x, xp, fp)), {6}, {2, 3, 2, 0, 0, no_number}));
  CHECK(gives<float>(at, OF_X(interp(x, xp, fp, -5, 5)), {6}, {-5, 3, 2, 0, 5, no_number}));
  CHECK(gives<int>(up({1, 2}), OF_X(convolve(x, up({1, 0, 3}))), {4}, {1, 2, 3, 6}));
  CHECK(gives<int>(up({1, 2}), OF_X(convolve(x, up({1, 0, 3}), ConvolveMode::same)), {3}, {1, 2, 3}));
  CHECK(is<float>(convolve(fp + 1, up({1.F, infinite}))(0), {}, {3}));
}

TEST_CASE("mod and floor_divide round down") {
  const Array<int> k = up({7, -7, 7, -7, 6, 1}), by = up({2, 2, -2, -2, -3, 0});
  CHECK(gives<int>(k, OF_X(mod(x, by)), {6}, {1, 1, -1, -1, 0, 0}));
  CHECK(gives<int>(k, OF_X(floor_divide(x, by)), {6}, {3, -4, -4, 3, -2, 0}));
  const Array<float> f = up({1.F, -1.F, 0.F});
  CHECK(gives<float>(f, OF_X(floor_divide(x, 0.1)), {3}, {9, -10, 0}));
  CHECK(gives<float>(f, OF_X(mod(x, -0.75)), {3}, {-0.5F, -0.25F, 0}));
  CHECK(signbit(mod(f, -1)).get() == std::vector<bool>(3, true));
  REFUSES(mod(up({1U}), -2), "cannot hold");
}

TEST_CASE("closeness and angles") {
  const Array<float> a = up({1.F, 1.F, infinite, infinite, no_number}),
                     b = up({1.000001F, 1.1F, infinite, 1.F, no_number});
  CHECK(gives<bool>(a, OF_X(isclose(x, b)), {5}, {true, false, true, false, false}));
  CHECK(gives<bool>(b, OF_X(isclose(x, a, 0.2, 0, true)), {5}, {true, true, true, false, true}));
  CHECK(allclose(a(Slice(0, 2)), 1.0));
  CHECK_FALSE(allclose(up({16777217U}), up({16777216U}), 0, 0));
  CHECK(gives<float>(up<std::complex<float>>({{0, 2}, {-1, 0}}), OF_X(angle(x)), {2}, {1.5707964F, 3.1415927F}, 1e-6));
}

TEST_CASE("complex inverses and logarithms agree with the host, on the cuts and far out") {
  using Z = std::complex<float>;
  std::vector<Z> points;
  for (const float re : {-3e30F, -2.F, -0.3F, 1e-6F, 0.9F, 1e9F})
    for (const float im : {-1e20F, -1.5F, -0.F, 0.F, 1e-7F, 0.4F}) points.emplace_back(re, im);
  const Tensor z = to_device(test::queue(), points);
  const cleat::Tensors found = eval(cleat::Tensors{asin(z), acos(z), atan(z), asinh(z), acosh(z), atanh(z), log10(z)});
  for (size_t k = 0; k < found.size(); ++k) {
    std::vector<std::complex<double>> expected;
    expected.reserve(points.size());
    for (const std::complex<double> w : points)
      expected.push_back(std::vector{asin(w), acos(w), atan(w), asinh(w), acosh(w), atanh(w), log10(w)}[k]);
    CHECK(test::close(found[k].as<Z>().get(), expected, 3e-6));
  }
  CHECK(is<Z>(log1p(expm1(up({Z(1e-9F, -2e-9F)}))) * 1e9F, {1}, {Z(1, -2)}, 1e-6));
}

TEST_CASE("complex functions of infinities and NaN are those of C99") {
  using Z = std::complex<float>;
  const float n = no_number, i = infinite;
  const Tensor z = up({Z(0, i), Z(i, n), Z(n, 0), Z(-i, i)});
  const auto parts = [](const Tensor& w) { return abs(w.view<float>()); };
  CHECK(is<float>(parts(exp(z)), {8}, {n, n, i, n, n, 0, 0, 0}));
  CHECK(is<float>(parts(cleat::concatenate({sinh(z), cosh(z), tanh(z)})), {24},
                  {0, n, i, n, n, 0, i, n, n, 0, i, n, n, 0, i, n, 0, n, 1, 0, n, 0, 1, 0}));
}

TEST_CASE("diagonals, triangles and products of vectors") {
  const Array<int> m = numbered({2, 3});
  CHECK(gives<int>(m, OF_X(diag(diag(x, 1), -1)), {3, 3}, {0, 0, 0, 1, 0, 0, 0, 5, 0}));
  CHECK(gives<std::int64_t>(m, OF_X(trace(x, 1)), {}, {6}));
  CHECK(gives<int>(m, OF_X(tril(x, 1)), {2, 3}, {0, 1, 0, 3, 4, 5}));
  CHECK(gives<bool>(m, OF_X(triu(x >= 0, 2)), {2, 3}, {false, false, true, false, false, false}));
  CHECK(gives<int>(m, OF_X(outer(x(1), up({1, -1}))), {3, 2}, {3, -3, 4, -4, 5, -5}));
  CHECK(gives<int>(m, OF_X(cross(x, up({1, 0, 0}))), {2, 3}, {0, 2, -1, 0, 5, -4}));
  REFUSES(cross(m, m, 0), "extent 3");
}

TEST_CASE("matmul and einsum take integers, complex numbers and mixed types") {
  using Z = std::complex<float>;
  const Array<int> m = numbered({2, 3});
  CHECK(gives<int>(m, OF_X(matmul(x + 4096, x.transpose() + 4097)), {2, 2}, {50368520, 50405393, 50405402, 50442302}));
  CHECK(gives<int>(up<std::int8_t>({100, 100}), OF_X(matmul(x, x)), {}, {20000}));
  CHECK(gives<bool>(m, OF_X(matmul(x > 2, x(0) == 1)), {2}, {false, true}));
  CHECK(gives<int>(m, OF_X(cleat::einsum("ij,kj,k->ki", x, x, up({1, -1}))), {2, 2}, {5, 14, -14, -50}));
  CHECK(gives<float>(m, OF_X(cleat::einsum("ij,i->j", x, up({0.5F, 1.F}))), {3}, {3, 4.5F, 6}));
  const Array<Z> z = up({Z(0, 1), Z(2, 0), Z(1, 1), Z(0, -3)}, {2, 2});
  CHECK(gives<Z>(z, OF_X(cleat::einsum("ii", x)), {}, {Z(0, -2)}));
  CHECK(gives<Z>(z, OF_X(cleat::einsum("ij,ik->kj", x, m(cleat::all, Slice(1, 2)))), {1, 2}, {Z(4, 5), Z(2, -12)}));
}

}  // namespace numpy_test
