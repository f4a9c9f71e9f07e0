#include <algorithm>
#include <cleat/cleat.hpp>
#include <cleat/tile.hpp>
#include <numeric>

#include "injection.hpp"

namespace {

// Whole numbers make every result exact, in whatever order it is summed.
std::vector<float> whole_numbers(size_t count) {
  const std::vector<int> whole = test::random_vector<int>(count, count, -9, 9);
  return {whole.begin(), whole.end()};
}

std::vector<float> squared_matrix(const std::vector<float>& a, size_t side) {
  std::vector<float> result(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t k = 0; k < side; ++k) result[i] += a[i - i % side + k] * a[k * side + i % side];
  }
  return result;
}

}  // namespace

TEST_CASE("expressions, views and reductions survive faults") {
  const std::vector<float> host = whole_numbers(40001);
  const float total = std::accumulate(host.begin(), host.end(), 0.f);
  injection::check_survives_faults([&](const injection::Scene& scene) {
    const cleat::Array<float> x = cleat::to_device(scene.queue, host);
    const cleat::Array<float> reversed = x(cleat::Slice({}, {}, -1));
    x.assign(-reversed);
    return cleat::sum(x * x - x * (x + 1)).item() == total && reversed.get().front() == -host.front();
  });
}

TEST_CASE("kernel templates survive faults") {
  const std::vector<float> host = whole_numbers(40001);
  std::vector<float> sums(host.size());
  std::partial_sum(host.begin(), host.end(), sums.begin());
  injection::check_survives_faults([&](const injection::Scene& scene) {
    const cleat::Array<float> x = cleat::to_device(scene.queue, host);
    cleat::ElementwiseKernel(scene.context, "float a, float *x", "x[i] *= a")(2, x);
    const float total = cleat::ReductionKernel<float>(scene.context, "0", "a + b", "x[i]", "const float *x")(x).item();
    cleat::ScanKernel<float>(scene.context, "float *x", "x[i] / 2", "a + b", "0", "x[i] = item")(x);
    return total == 2 * sums.back() && x.get() == sums;
  });
}

TEST_CASE("random numbers, sorting and indexing survive faults") {
  const auto draw = [](const cleat::Queue& queue) { return cleat::Philox(1).uniform<float>(queue, {40001}); };
  std::vector<float> sorted = draw(cleat::Queue(test::new_context())).get();
  std::sort(sorted.begin(), sorted.end());
  REQUIRE(sorted.front() < sorted.back());
  injection::check_survives_faults([&](const injection::Scene& scene) {
    const cleat::Array<float> x = draw(scene.queue);
    return cleat::take(x, cleat::argsort(x), 0).get() == sorted;
  });
}

TEST_CASE("matrix products survive faults") {
  constexpr size_t side = 131;
  const std::vector<float> host = whole_numbers(side * side), expected = squared_matrix(host, side);
  injection::check_survives_faults([&](const injection::Scene& scene) {
    const cleat::Array<float> a = cleat::to_device(scene.queue, host, {side, side});
    return cleat::matmul(a, a).get() == expected;
  });
}

TEST_CASE("Tile functions survive faults") {
  constexpr size_t side = 19;
  const std::vector<float> host = whole_numbers(side * side), squared = squared_matrix(host, side);
  const float expected = *std::max_element(squared.begin(), squared.end()) + 1;
  injection::check_survives_faults([&](const injection::Scene& scene) {
    const cleat::tile::Function f(scene.context, R"(function (A[N, N]) -> (M) {
      P[i, j : N, N] = +(A[i, k] * A[k, j]);
      Q = P + 1;
      M[] = >(Q[i, j]);
    })");
    return f(cleat::to_device(scene.queue, host, {side, side})).at(0).item() == expected;
  });
}
