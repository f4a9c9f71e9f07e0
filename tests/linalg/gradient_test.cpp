// The gradients of linear algebra, against differences.
#include "gradient/helpers.hpp"
#include "linalg/helpers.hpp"

namespace linalg_gradient_test {

using namespace linalg_test;

Tensor adjoint(const Tensor& x) { return conj(moveaxis(x, -1, -2)); }
Tensor definite(const Tensor& x) {
  return matmul(x, adjoint(x)) + cleat::eye<double>(test::queue(), static_cast<size_t>(x.shape()[-2]));
}
/// A function of the vectors that does not depend on their phases.
Tensor weighted(const Tensor& left, const Tensor& values, const Tensor& right) {
  return matmul(left * expand_dims(exp(values / 4), -2), right);
}

/// The function's matrix is complex, and is made from two real ones.
void check(const char* name, const Shape& shape, const std::function<Tensors(const Tensor&)>& f, bool twice = false) {
  INFO(std::string(name), " of ", to_string(shape));
  const cleat::TensorFunction whole = [&](const Tensors& x) {
    Tensors parts;
    for (const Tensor& y : f(x[0] + x[1] * Number(0, 1))) parts.push_back(real(y * Number(0.6, 0.8)));
    return parts;
  };
  gradient_test::check(twice ? gradient_test::gradient_of(whole) : whole, {shape, shape});
}

TEST_CASE("gradients of solves and determinants") {
  SKIP_WITHOUT_DIFFERENCES();
  check("solve", {2, 3, 3}, [](const Tensor& a) -> Tensors { return {la::solve(a, sin(a(0))), la::solve(a(1), a)}; });
  check("solve_triangular", {3, 3}, [](const Tensor& a) -> Tensors {
    return {la::solve_triangular(a, a(0)), la::solve_triangular(a, a, {true, true})};
  });
  check(
      "cholesky", {3, 3},
      [](const Tensor& a) -> Tensors {
        return {la::cholesky(definite(a)), la::cholesky(definite(a), true)};
      },
      true);
  check("determinants", {3, 3}, [](const Tensor& a) -> Tensors {
    return {la::det(a), la::slogdet(a).sign, la::slogdet(a).logabsdet};
  });
}

TEST_CASE("gradients of decompositions") {
  SKIP_WITHOUT_DIFFERENCES();
  check("eigh", {3, 3}, [](const Tensor& a) -> Tensors {
    const auto [w, v] = la::eigh(a + adjoint(a));
    return {weighted(v, w, adjoint(v))};
  });
  for (const Shape& shape : {Shape{4, 2}, Shape{2, 4}}) {
    check("qr", shape, [](const Tensor& a) -> Tensors {
      const auto [q, r] = la::qr(a);
      return {q, r};
    });
    check("svd", shape, [](const Tensor& a) -> Tensors {
      const auto [u, s, vh] = la::svd(a, false);
      return {weighted(u, s, vh), la::pinv(a), la::lstsq(a, sin(a)).x};
    });
  }
}

TEST_CASE("repeated values leave the gradients of the values finite") {
  const Tensor eye = cleat::eye<float>(test::queue(), 3);
  CHECK(test::close(values(grad(sum(la::eigvalsh(eye)), {eye})[0]), values(eye), 1e-6));
  CHECK(test::close(values(grad(la::matrix_norm(eye, la::Norm::nuclear), {eye})[0]), values(eye), 1e-6));
  CHECK(test::close(values(grad(sum(la::pinv(eye)), {eye})[0]), std::vector<float>(9, -1), 1e-6));
}

}  // namespace linalg_gradient_test
