#include "gradient/helpers.hpp"

namespace gradient_test {

/// Several functions of one matrix share their kernels.
Tensors rearranged(const Tensors& in) {
  const Tensor& x = in[0];
  return {roll(x, 1, 1), repeat(x, 2, 0), pad(x, {1, 2}, cleat::PadMode::reflect),     sliding_window_view(x, 2, 1),
          diag(x(0), 1), tril(x),         x(argsort(x(0))(cleat::Slice(0, 2)) % 2, 1), topk(x, 2).values};
}

Tensors summarised(const Tensors& in) {
  const Tensor& x = in[0];
  return {quantile(x, 0.3, 1), cov(x),         nanstd(x, 1),         cumprod(x, 1),
          mod(x, 0.37),        cross(x, x(0)), convolve(x(0), x(1)), interp(x(0), sort(x(1)), x(1))};
}

TEST_CASE("NumPy's functions have gradients" * doctest::test_suite("slow")) {
  SKIP_WITHOUT_DIFFERENCES();
  check(rearranged, {{2, 3}});
  check(summarised, {{2, 3}});
}

TEST_CASE("running products have exact gradients at zeros, and masks pass them on") {
  SKIP_WITHOUT_DIFFERENCES();
  const Tensor x = tensor_of({2, 0, 3, 0}, {4});
  CHECK(values<double>(grad(sum(cumprod(x)), {x})[0]) == Numbers{1, 8, 0, 0});
  CHECK(values<double>(grad(sum(square(x(x > 2))), {x})[0]) == Numbers{0, 0, 6, 0});
}

}  // namespace gradient_test
