#include "gemm/reference.hpp"

namespace gemm_test {

/// Column-major C (5 by 24) = A (5 by 3) B (3 by 24).
cleat::Event small_gemm(const cleat::Buffer<float>& a, const cleat::Buffer<float>& b, const cleat::Buffer<float>& c,
                        size_t ldc, double alpha = 1, double beta = 0, size_t c_offset = 0) {
  return cleat::blas::gemm(test::queue(), Layout::column_major, Transpose::no, Transpose::no, 5, 24, 3, alpha, a, 0, 5,
                           b, 0, 3, beta, c, c_offset, ldc);
}

cleat::Buffer<float> buffer_of(size_t count, float value) {
  return {test::context(), std::vector<float>(count, value)};
}

TEST_CASE("the last column needs no padding") {
  const cleat::Buffer<float> a = buffer_of(15, 1), b = buffer_of(72, 2), enough = buffer_of(557, 0),
                             too_few = buffer_of(556, 9);
  small_gemm(a, b, enough, 24);
  CHECK(enough.get(test::queue()).back() == 6);
  CHECK(test::throws<cleat::InvalidArgument>([&] { small_gemm(a, b, too_few, 24); }, "needs 557", "has 556"));
  CHECK(test::same(too_few.get(test::queue()), std::vector<float>(556, 9)));
}

TEST_CASE("bad BLAS arguments are named") {
  const cleat::Buffer<float> a = buffer_of(15, 1), b = buffer_of(72, 2), c = buffer_of(120, 0);
  using cleat::InvalidArgument;
  CHECK(test::throws<InvalidArgument>([&] { small_gemm(a, b, c, 4); }, "ldc is 4", "at least 5"));
  CHECK(test::throws<InvalidArgument>([&] { small_gemm(a, a, c, 5); }, "b, which is 3 by 24"));
  CHECK(test::throws<InvalidArgument>([&] { small_gemm(a, b, c, SIZE_MAX); }, "negative"));
  CHECK(test::throws<InvalidArgument>([&] { small_gemm(a, b, c, SIZE_MAX / 4); }, "needs"));
  CHECK(test::throws<InvalidArgument>([&] { small_gemm(a, b, c, 5, 1, 0, 1); }, "offset 1"));
  CHECK(test::throws<InvalidArgument>([&] { small_gemm({test::new_context(), 15}, b, c, 5); }, "two contexts"));
  small_gemm(a, b, c, 5);
  CHECK(test::same(c.get(test::queue()), std::vector<float>(120, 6)));
}

TEST_CASE("an alpha of 0 does not read A or B") {
  const cleat::Buffer<float> c = buffer_of(120, 3);
  small_gemm(buffer_of(15, NAN), buffer_of(72, INFINITY), c, 5, 0, 2);
  CHECK(test::same(c.get(test::queue()), std::vector<float>(120, 6)));
}

TEST_CASE("new factors build nothing") {
  const cleat::Buffer<float> a = buffer_of(15, 1), b = buffer_of(72, 2), c = buffer_of(120, 0);
  small_gemm(a, b, c, 5);
  const auto builds = test::context().stats().builds;
  small_gemm(a, b, c, 5, 2, 3);
  CHECK(test::context().stats().builds == builds);
  CHECK(test::same(c.get(test::queue()), std::vector<float>(120, 30)));
}

TEST_CASE("double on a device without FP64 is refused by name") {
  SKIP_WITH_FP64();
  CHECK(test::throws<cleat::Unsupported>([] { agrees_with_host<double>({4, 4, 4}); }, "FP64", test::device().name()));
}

TEST_CASE("the event covers every kernel of a split product") {
  SKIP_ON_SIMULATOR();
  constexpr size_t n = 12, k = 1 << 18;
  const cleat::Buffer<float> ones = buffer_of(n * k, 1), c = buffer_of(n * n, 0);
  const cl::Buffer native_c = c.native();
  const cleat::Queue other(test::context());
  const auto launches = test::context().stats().launches;
  cleat::blas::gemm(test::queue(), Layout::row_major, Transpose::no, Transpose::no, n, n, k, 1, ones, 0, k, ones, 0, n,
                    0, c, 0, n)
      .wait();
  if (cleat::detail::info(test::device()).compute_units > 1) CHECK(test::context().stats().launches >= launches + 2);
  // Read behind cleat's back, which would order the two queues itself.
  std::vector<float> result(n * n);
  REQUIRE(other.native().enqueueReadBuffer(native_c, CL_TRUE, 0, sizeof(float) * n * n, result.data()) == CL_SUCCESS);
  CHECK(test::same(result, std::vector<float>(n * n, k)));
}

}  // namespace gemm_test
