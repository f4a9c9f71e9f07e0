// Many threads, many operations and large sizes, across all the layers at once.
#include <algorithm>
#include <cleat/cleat.hpp>
#include <cleat/device/device_state.hpp>
#include <cstdint>
#include <future>
#include <numeric>
#include <vector>

#include "support/support.hpp"

namespace {

constexpr size_t edge = 13;

/// One of each kind of operation, on whole numbers, so that every result is exact.
class Workload {
 public:
  explicit Workload(const cleat::Context& context)
      : negate_(cleat::Program(context, "kernel void negate(global float* x) { x[get_global_id(0)] *= -1; }")
                    .kernel("negate")),
        shift_(context, "float a, float *x", "x[i] += a") {}

  static constexpr size_t operations = 12;

  bool is_right(const cleat::Queue& queue, std::uint64_t seed) const {
    const std::vector<int> whole = test::random_vector<int>(edge * edge, seed, -9, 9);
    const std::vector<float> host(whole.begin(), whole.end());
    const auto shift = static_cast<float>(seed % 7);

    const cleat::Array<float> x = cleat::to_device(queue, host);
    const cleat::Array<float> y = 2 * x + 1;
    negate_(queue, cleat::Grid(y.size()), y);
    shift_(shift, y);
    const cleat::Array<float> product = cleat::matmul(x.reshape({edge, edge}), y.reshape({edge, edge}));
    const cleat::Array<float> sums = cleat::cumsum(y), sorted = cleat::sort(y), total = cleat::sum(y);

    std::vector<float> expected(host.size()), expected_sums(host.size()), expected_product(host.size());
    for (size_t i = 0; i < host.size(); ++i) expected[i] = shift - (2 * host[i] + 1);
    for (size_t i = 0; i < host.size(); ++i) {
      for (size_t k = 0; k < edge; ++k) expected_product[i] += host[i - i % edge + k] * expected[k * edge + i % edge];
    }
    std::partial_sum(expected.begin(), expected.end(), expected_sums.begin());
    std::sort(expected.begin(), expected.end());
    return product.get() == expected_product && sums.get() == expected_sums && sorted.get() == expected &&
           total.item() == expected_sums.back();
  }

  size_t wrong_results(const cleat::Queue& queue, std::uint64_t first_seed, size_t rounds) const {
    size_t wrong = 0;
    for (size_t round = 0; round < rounds; ++round) wrong += is_right(queue, first_seed + round) ? 0U : 1U;
    return wrong;
  }

 private:
  cleat::Kernel negate_;
  cleat::ElementwiseKernel shift_;
};

}  // namespace

TEST_CASE("eight threads on one context each get their own results") {
  SKIP_WITHOUT_THREADS();
  // The context is new, so the threads also race to build each kernel. Half of them share a queue.
  const cleat::Context context = test::new_context();
  const cleat::Queue shared(context);
  const Workload workload(context);
  std::vector<std::future<size_t>> threads;
  threads.reserve(8);
  for (size_t i = 0; i < 8; ++i) {
    threads.push_back(std::async(std::launch::async, [&, i] {
      return workload.wrong_results(i % 2 == 0 ? shared : cleat::Queue(context), 1000 * i, 40);
    }));
  }
  for (auto& thread : threads) CHECK(thread.get() == 0);
  CHECK(context.stats().bytes_in_use == 0);
}

TEST_CASE("100,000 mixed operations leave host and device memory flat") {
  SKIP_ON_SIMULATOR();
  SKIP_IF(test::on_llvmpipe() && !test::get_variable("CLEAT_TEST_SLOW"), "too slow on a software device");
  const cleat::Context context = test::new_context();
  const cleat::Queue queue(context);
  const Workload workload(context);
  constexpr size_t rounds = 100000 / Workload::operations + 1;
  CHECK(workload.wrong_results(queue, 0, rounds / 10) == 0);
  const cleat::Stats warm = context.stats();
  const size_t resident = test::resident_bytes();

  CHECK(workload.wrong_results(queue, rounds, rounds) == 0);
  const cleat::Stats after = context.stats();
  CHECK(after.builds == warm.builds);
  CHECK(after.bytes_in_use == warm.bytes_in_use);
  CHECK(after.bytes_peak == warm.bytes_peak);
  SKIP_IF(test::under_sanitizer, "a sanitizer holds on to freed memory");
  // The smallest leak in each operation, 32 bytes, would come to 3 MB.
  CHECK(test::resident_bytes() < resident + (2 << 20));
}

TEST_CASE("an array past 2^31 elements is filled, added to, sliced and summed exactly" * doctest::test_suite("slow")) {
  SKIP_ON_SIMULATOR();
  constexpr std::int64_t count = (std::int64_t{1} << 31) + 5;
  SKIP_IF(cleat::detail::info(test::device()).max_allocation < count, "the device allows no buffer of 2 GiB");
  cleat::Array<std::uint8_t> x = cleat::full<std::uint8_t>(test::queue(), {count}, 1);
  x += 2;
  x(cleat::Slice(-2, {})).assign(7);
  CHECK(test::same<std::uint8_t>(x(cleat::Slice(-4, {})).get(), {3, 3, 7, 7}));
  CHECK(static_cast<std::int64_t>(cleat::sum(x).item()) == 3 * count + 8);
  CHECK(cleat::argmax(x).item() == count - 2);
}
