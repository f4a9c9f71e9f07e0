// Sparse matrices and their solvers.
#include "linalg/helpers.hpp"

namespace sparse_test {

using namespace linalg_test;
namespace sparse = cleat::sparse;
using Indices = std::vector<int>;

/// A grid's Laplacian, made lopsided by a drift.
template <class T>
sparse::Csr<T> laplacian(int side, T drift) {
  std::vector<T> entries;
  Indices rows, cols;
  const auto add = [&](int i, int j, T entry) { rows.push_back(i), cols.push_back(j), entries.push_back(entry); };
  for (int i = 0; i < side * side; ++i) {
    add(i, i, T(4));
    for (const int step : {1, side})
      if (i + step < side * side) add(i, i + step, T(-1) + drift), add(i + step, i, T(-1) - drift);
  }
  return {test::queue(), entries, rows, cols, {side * side, side * side}};
}

TEST_CASE("triplets are sorted and added up") {
  const sparse::Csr<float> a(test::queue(), {1, 2, 3, 4, 5}, Indices{2, 0, 2, 0, 2}, Indices{1, 3, 0, 3, 1}, {4, 5});
  CHECK(test::same(a.indptr().get(), {0, 1, 1, 3, 3}));
  CHECK(test::same(a.indices().get(), {3, 0, 1}));
  CHECK(test::same(a.data().get(), {6, 3, 6}));
  CHECK(test::same(a.transpose().to_dense().get(), a.to_dense().transpose().get()));
  CHECK(test::same(matmul(a, up<int>({1, 2, 3, 4, 5})).get(), {24, 0, 15, 0}));
  const Tensor x = up<float>({1, 2, 3, 4, 5});
  CHECK(test::same(values(grad(sum(matmul(a, x)), {x})[0]), {3, 6, 0, 6, 0}));

  const sparse::Csr<float> none(test::queue(), {}, Indices{}, Indices{}, {3, 2});
  CHECK(test::same(matmul(none, up<float>({1, NAN})).get(), {0, 0, 0}));
  CHECK(none.transpose().nnz() == 0);
}

TEST_CASE("put takes elements of 16 bytes") {
  SKIP_WITHOUT_FP64();
  const Array<Number> x = up<Number>({1, 2});
  cleat::put(x, up<int>({1}), up<Number>({{3, 4}}));
  CHECK(test::same(x.get(), {1, {3, 4}}));
}

TEST_CASE("bad triplets are refused") {
  const auto refuses = [](const Indices& rows, const Indices& cols, const Shape& shape, const char* text) {
    return test::throws<InvalidArgument>([&] { sparse::Csr<float>(test::queue(), {1, 2}, rows, cols, shape); }, text);
  };
  CHECK(refuses({0, 4}, {0, 0}, {4, 5}, "triplet 1 has the row 4, and the matrix has 4 rows"));
  CHECK(refuses({0, 0}, {-1, 0}, {4, 5}, "triplet 0 has the column -1"));
  CHECK(refuses({0}, {0, 0}, {4, 5}, "three vectors of one length"));
  CHECK(refuses({0, 0}, {0, 0}, {std::int64_t{1} << 40, 5}, "the limit is 2^31"));
}

TEST_CASE("products are exact with huge rows and long gaps") {
  const size_t n = test::on_simulator() ? 700 : 30000;
  test::Random random(1);
  std::vector<float> entries;
  Indices rows, cols;
  for (size_t i = 0; i < n; ++i)
    for (size_t k = i % (n / 2 - 1) == 0 ? n : i > n / 2 ? 0 : i % 97 == 0 ? 70 : random.index(5); k > 0; --k)
      rows.push_back(static_cast<int>(i)), cols.push_back(static_cast<int>(random.index(n))),
          entries.push_back(static_cast<float>(k % 7) - 3);
  const sparse::Csr<float> a(test::queue(), entries, rows, cols, {n, n});
  for (const size_t width : {size_t{1}, size_t{19}}) {
    const auto x = tabulate(n * width, [](size_t i) { return static_cast<float>(i % 11); });
    std::vector<float> expected(n * width);
    for (size_t k = 0; k < entries.size(); ++k)
      for (size_t j = 0; j < width; ++j)
        expected[static_cast<size_t>(rows[k]) * width + j] += entries[k] * x[static_cast<size_t>(cols[k]) * width + j];
    CHECK(test::same(matmul(a, up(x).reshape({n, width})).get(), expected));
  }
}

TEST_CASE_TEMPLATE("the solvers reach their tolerance", T, float, Number) {
  SKIP_WITHOUT_TYPE(T);
  SKIP_IF(test::on_simulator(), "too many steps");
  const Array<T> b = on_device<T>(scaled(random_matrix<T>(144, 1, 1), 1e-20)).reshape(144);
  const auto check = [&](const sparse::Csr<T>& a, const sparse::Solution<T>& found, double rtol) {
    CHECK((found.converged && found.iterations < 144));
    CHECK(norm(matmul(a.to_dense(), found.x) - b).item() < 1.1 * rtol * norm(b).item());
  };
  const auto even = laplacian<T>(12, 0), lopsided = laplacian<T>(12, 0.5);
  sparse::SolveOptions options;
  options.rtol = is_complex<T> ? 1e-10 : 1e-5;
  check(even, cg(even, b, options), options.rtol);
  options.restart = is_complex<T> ? 20 : 6;
  options.preconditioner = [](const Tensor& x) { return x / 4; };
  check(even, cg(even, b, options), options.rtol);
  if (!is_complex<T>) check(lopsided, gmres(lopsided, b, options), options.rtol);
}

TEST_CASE("the solvers say when they fail, and stop at once when they can") {
  const auto a = laplacian<float>(4, 0);
  const Array<float> b = random_array({16}, 1);
  sparse::SolveOptions options;
  options.maxiter = 2;
  CHECK((!cg(a, b, options).converged && cg(a, b, options).iterations == 2));
  options.x0 = cg(a, b).x;
  CHECK(gmres(a, b, options).iterations == 0);
  CHECK(test::same(cg(a, zeros_like(b)).x.get(), std::vector<float>(16)));

  const sparse::Csr<cfloat> turn(test::queue(), {-2, -2, -2}, Indices{0, 1, 2}, Indices{0, 1, 2}, {3, 3});
  const Array<cfloat> c = up<cfloat>({{2, 4}, 0, 6});
  const Tensor z = up<cfloat>({1});
  const sparse::Csr<cfloat> imaginary(test::queue(), {{0, 1}}, Indices{0}, Indices{0}, {1, 1});
  CHECK(test::same(values<cfloat>(grad(real(matmul(imaginary, z)), {z})[0]),
                   values<cfloat>(grad(real(z * cfloat(0, 1)), {z})[0])));
  CHECK(test::throws<InvalidArgument>([&] { return cg(turn, c); }, "not positive definite"));
  CHECK(test::close(gmres(turn, c).x.get(), std::vector<cfloat>{{-1, -2}, 0, -3}, 1e-5));
  CHECK(test::throws<InvalidArgument>([&] { return gmres(a, Array<float>(b * NAN)); }, "NaN"));
}

}  // namespace sparse_test
