#include "gemm/reference.hpp"

namespace gemm_test {

/// Multiplies a matrix whose rows are constant by one whose columns are, and counts the wrong results on the device.
template <class T>
std::int64_t wrong_results_at(size_t m, size_t n, size_t k, GemmKernel kernel = GemmKernel::automatic) {
  const auto numbers = [](size_t count, int period) {
    return cleat::eval(cleat::cast<float>(cleat::arange<int>(test::queue(), count) % period - 1));
  };
  const cleat::Array<float> rows = numbers(m, 3).reshape({m, 1}), cols = numbers(n, 4);
  const auto a = cleat::empty<T>(test::queue(), {m, k}), b = cleat::empty<T>(test::queue(), {k, n});
  a.assign(rows);
  b.assign(cols);
  const cleat::Array<T> c = cleat::matmul(a, b, {kernel});
  return cleat::sum(c != cleat::cast<T>(rows * cols * static_cast<float>(k))).item();
}

#define SKIP_WITHOUT_LARGE_GPU()                                                                          \
  SKIP_IF(!test::device().is_gpu() || cleat::detail::info(test::device()).max_allocation < 5'000'000'000, \
          "needs a large GPU")

TEST_CASE("an input or a result may have more than 2^31 elements" * doctest::test_suite("slow")) {
  SKIP_WITHOUT_LARGE_GPU();
  for (const GemmKernel kernel : families<cleat::half>()) {
    if (kernel == GemmKernel::cpu) continue;
    INFO(to_string(kernel));
    CHECK(wrong_results_at<cleat::half>(270'000, 16, 8000, kernel) == 0);
    CHECK(wrong_results_at<cleat::half>(47'000, 47'000, 8, kernel) == 0);
  }
}

TEST_CASE("a product that runs in pieces is whole" * doctest::test_suite("slow")) {
  SKIP_WITHOUT_LARGE_GPU();
  CHECK(wrong_results_at<cleat::half>(9001, 8193, 8195) == 0);
}

TEST_CASE("the FP64 instructions for Ampere are right") {
  using namespace cleat::detail;
  SKIP_IF(!tensor_cores(info(test::device())).fp64, "the device has no fast FP64 tensor cores");
  DeviceInfo ampere = info(test::device());
  ampere.nvidia_capability = 80;
  for (const GemmMath math : {GemmMath::f64, GemmMath::c128}) {
    GemmProblem p = sample_problem(test::queue(), math, 70, 90, 110, true);
    p.options.kernel = GemmKernel::tensor;
    const GemmPlan plan = split_plan(p, plan_for(test::queue(), p).tile, 1, traits(test::device()));
    enqueue_launch(test::queue(), p, plan, tensor_launch(p, plan, ampere), nullptr);
    CHECK(holds_exact_product(test::queue(), p));
  }
}

}  // namespace gemm_test
