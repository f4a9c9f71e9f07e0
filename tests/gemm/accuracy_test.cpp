#include "gemm/reference.hpp"

namespace gemm_test {

/// The same sums as a device without tensor cores would make them, one fused multiply-add at a time, in `Sum`.
template <class Sum>
std::vector<Sum> summed_in(const std::vector<float>& a, const std::vector<float>& b, size_t n, size_t k) {
  std::vector<Sum> c(n * n);
  for (size_t i = 0; i < n * n; ++i)
    for (size_t d = 0; d < k; ++d) c[i] = std::fma(Sum{a[i / n * k + d]}, Sum{b[d * n + i % n]}, c[i]);
  return c;
}

std::vector<float> product_of(const std::vector<float>& a, const std::vector<float>& b, size_t n, size_t k) {
  return cleat::matmul(cleat::to_device(test::queue(), a, {n, k}), cleat::to_device(test::queue(), b, {k, n})).get();
}

TEST_CASE("float is as accurate as fused multiply-adds, at any magnitude") {
  SKIP_ON_SIMULATOR();
  constexpr size_t n = 40, k = 2000;
  struct Exponents {
    int low, high;
  };
  for (const Exponents range : {Exponents{0, 0}, Exponents{55, 55}, Exponents{-50, -50}, Exponents{-40, 40}}) {
    test::Random random(7);
    std::vector<float> a(n * k), b(n * k);
    for (std::vector<float>* matrix : {&a, &b})
      for (float& x : *matrix) x = std::ldexp(random.value<float>(-1, 1), random.value<int>(range.low, range.high));
    const std::vector<double> exact = summed_in<double>(a, b, n, k);
    const auto error_of = [&](const std::vector<float>& c) {
      double squares = 0;
      for (size_t i = 0; i < n * n; ++i) squares += std::pow(c[i] - exact[i], 2);
      return std::sqrt(squares);
    };
    // Another order of the same roundings gives an error that differs by chance.
    const bool widens = cleat::detail::tensor_cores(cleat::detail::info(test::device())).fp64_beats_fp32;
    CHECK(error_of(product_of(a, b, n, k)) <= (widens ? 0.5 : 1.25) * error_of(summed_in<float>(a, b, n, k)));
  }
}

TEST_CASE("Inf and NaN reach just the results that they take part in") {
  constexpr size_t n = 20, k = 36;
  std::vector<float> a = test::random_vector<float>(n * k, 1), b = test::random_vector<float>(n * k, 2);
  a[3 * k + 5] = INFINITY, a[(n - 1) * k + k - 1] = -INFINITY, a[7 * k] = NAN;
  b[5 * n + 2] = 0, b[(k - 1) * n + n - 1] = INFINITY;
  a[9 * k + 9] = b[9 * n + 9] = 1e30F;
  CHECK(test::close(product_of(a, b, n, k), summed_in<float>(a, b, n, k), 1e-5, 1e-5));
}

TEST_CASE("half is summed in float") {
  SKIP_ON_SIMULATOR();
  const size_t k = 8192;
  const auto ones = cleat::full<cleat::half>(test::queue(), {9, k}, 1);
  CHECK(test::same(cleat::matmul(ones, ones.transpose()).get(), std::vector<cleat::half>(81, cleat::half(k))));
}

TEST_CASE("a split sum repeats bit for bit") {
  SKIP_ON_SIMULATOR();
  constexpr size_t n = 12, k = 50000;
  const std::vector<float> a = test::random_vector<float>(n * k, 1), b = test::random_vector<float>(n * k, 2);
  const std::vector<float> first = product_of(a, b, n, k);
  for (int turn = 0; turn < 3; ++turn) CHECK(test::same(product_of(a, b, n, k), first));
}

}  // namespace gemm_test
