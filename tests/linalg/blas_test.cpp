// What Netlib's testers leave out: rows that lie together, offsets, overlaps and large sizes.
#include "linalg/helpers.hpp"

namespace blas_test {

using namespace linalg_test;
namespace blas = cleat::blas;
constexpr auto by_rows = blas::Layout::row_major;

TEST_CASE("a rank update writes one triangle of a large matrix, and a solve undoes a product") {
  const auto& traits = cleat::detail::traits(test::queue().device());
  const size_t n = traits.software ? 40 : traits.style == cleat::detail::Style::cpu ? 300 : 1100, k = 9;
  const Matrix a = random_matrix<float>(n, k, 1), gram = a * adjoint(a);
  const Array<float> x = on_device<float>(a), c = cleat::full<float>(test::queue(), {n, n}, 1);
  blas::syrk(test::queue(), by_rows, blas::Uplo::upper, blas::Transpose::no, n, k, 0.01, x.buffer(), 0, k, 0,
             c.buffer(), 0, n);
  const Matrix expected = matrix_of(n, n, [&](size_t i, size_t j) { return i <= j ? 0.01 * gram(i, j) : 1; });
  CHECK(size_of(on_host(c) - expected) < 1e-5);

  const auto call = [&](const auto& routine, double alpha) {
    routine(test::queue(), by_rows, blas::Side::left, blas::Uplo::upper, blas::Transpose::yes, blas::Diag::unit, n, k,
            alpha, c.buffer(), 0, n, x.buffer(), 0, k);
  };
  call(blas::trmm<float>, 2);
  CHECK(size_of(on_host(x) - a) > 1);
  call(blas::trsm<float>, 0.5);
  CHECK(ratio<float>(on_host(x) - a, size_of(a)) < 1);
}

TEST_CASE("vectors may overlap, and are checked against their buffers") {
  const cleat::Buffer<float> x(test::context(), std::vector<float>{1, 2, 3, 4, 5});
  blas::axpy(test::queue(), 4, 10, x, 0, 1, x, 1, -1);
  CHECK(test::same(x.get(test::queue()), {1, 42, 33, 24, 15}));
  CHECK(test::throws<InvalidArgument>([&] { blas::scal(test::queue(), 3, 2, x, 1, 2); }, "blas::scal",
                                      "needs 6 elements"));
  CHECK(test::throws<InvalidArgument>([&] { blas::scal(test::queue(), 3, 2, x, 0, 0); }, "incx is 0"));
}

}  // namespace blas_test
