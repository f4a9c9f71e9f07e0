// The largest few of each row, binary searches and histograms. peers.py times the same cases in PyTorch and NumPy.
#include <algorithm>
#include <cleat/cleat.hpp>
#include <cstdint>
#include <functional>
#include <vector>

#include "harness.hpp"
#include "shapes.hpp"

namespace {

cleat::Array<float> evenly_random(const cleat::Shape& shape, std::uint64_t seed = 1) {
  return cleat::Philox(seed).uniform<float>(bench::queue(), shape, -1, 1);
}

void add_topk(size_t rows, size_t length, std::int64_t k) {
  bench::add(cleat::detail::cat({"topk/", rows, "x", length, "/", k}), [=](bench::Comparison& c) {
    const cleat::Array<float> x = evenly_random({share_of(rows), length});
    const auto check = [&] {
      std::vector<float> row = x(-1).get();
      std::partial_sort(row.begin(), row.begin() + k, row.end(), std::greater<>());
      return topk(x, k).values(-1).get() == std::vector<float>(row.begin(), row.begin() + k);
    };
    c.add(
        "cleat", [&] { topk(x, k); }, check);
    c.run();
  });
}

void add_searchsorted(size_t count, size_t length) {
  bench::add(cleat::detail::cat({"searchsorted/", count, "/", length}), [=](bench::Comparison& c) {
    const cleat::Array<float> sorted = sort(evenly_random(length)), values = evenly_random(share_of(count), 2);
    const auto check = [&] {
      const std::vector<float> host = sorted.get();
      return searchsorted(sorted, values)(-1).item() ==
             std::lower_bound(host.begin(), host.end(), values(-1).item()) - host.begin();
    };
    c.add(
        "cleat", [&] { searchsorted(sorted, values); }, check);
    c.run();
  });
}

void add_histogram(size_t count, std::int64_t bins) {
  bench::add(cleat::detail::cat({"histogram/", count, "/", bins}), [=](bench::Comparison& c) {
    const cleat::Array<float> x = evenly_random(share_of(count));
    const auto check = [&] {
      const auto [counts, edges] = histogram(x, bins, {-1, 1});
      return counts(7).item() == sum(x >= edges(7) && x < edges(8)).item();
    };
    c.add(
        "cleat",
        [&] {
          histogram(x, bins, {-1, 1});
        },
        check);
    c.run();
  });
}

}  // namespace

void add_search_cases() {
  for (const size_t rows : {64U, 4096U}) add_topk(rows, 10000, 10);
  add_topk(256, 50257, 50);
  add_topk(1, 10000000, 10);
  for (const size_t length : {1000U, 1000000U}) add_searchsorted(10000000, length);
  for (const std::int64_t bins : {100, 5000}) add_histogram(30000000, bins);
}
