// Sorts, gathers, counts and running sums over a range of shapes. peers.py times the same cases in PyTorch and NumPy.
#include "shapes.hpp"

#include <cleat/cleat.hpp>
#include <cleat/kernels/index/take.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "harness.hpp"
#include "support/random.hpp"

namespace {

using cleat::Array;
using cleat::detail::cat;

/// Whether `order`, or else `sorted`, is what a stable sort gives, in about 100 rows that include the last.
template <class T>
bool sorts_rows(const std::vector<T>& keys, size_t length, const std::vector<T>& sorted,
                const std::vector<std::int64_t>& order) {
  const size_t rows = keys.size() / length;
  std::vector<size_t> expected(length);
  for (size_t back = 0; back < rows; back += rows / 100 + 1) {
    const size_t start = (rows - 1 - back) * length;
    std::iota(expected.begin(), expected.end(), start);
    std::stable_sort(expected.begin(), expected.end(), [&](size_t a, size_t b) { return keys[a] < keys[b]; });
    for (size_t k = 0; k < length; ++k)
      if (order.empty() ? !(sorted.at(start + k) == keys[expected[k]])
                        : start + static_cast<size_t>(order[start + k]) != expected[k])
        return false;
  }
  return true;
}

template <class T>
void add_row_sort(const char* type, size_t all_rows, size_t length) {
  bench::add(cat({"rows/", type, "/", all_rows, "x", length}), [=](bench::Comparison& c) {
    if (cleat::dtype_of<T>().needs_fp64() && !bench::queue().device().has_fp64()) return;
    const size_t rows = share_of(all_rows);
    const std::vector<T> host = test::random_vector<T>(rows * length, 11);
    const Array<T> x = to_device(bench::queue(), host, {rows, length});
    c.add(
        "sort", [&] { cleat::sort(x); }, [&] { return sorts_rows(host, length, cleat::sort(x).get(), {}); });
    c.add(
        "argsort", [&] { cleat::argsort(x); }, [&] { return sorts_rows(host, length, {}, cleat::argsort(x).get()); });
    c.run();
  });
}

void add_take(size_t rows, size_t width, size_t count) {
  bench::add(cat({"take/", count, "/", rows, "x", width}), [=](bench::Comparison& c) {
    const std::vector<float> host = test::random_vector<float>(rows * width, 12);
    const auto indices = test::random_vector<std::int64_t>(share_of(count), 13, 0, static_cast<double>(rows - 1));
    const Array<float> x = to_device(bench::queue(), host, {rows, width});
    const Array<std::int64_t> at = to_device(bench::queue(), indices);
    const auto check = [&](const Array<float>& result) {
      const std::vector<float> taken = result.get();
      for (size_t k = 0; k < indices.size(); ++k)
        if (!std::equal(&taken[k * width], &taken[k * width] + width, &host[static_cast<size_t>(indices[k]) * width]))
          return false;
      return true;
    };
    const auto checked = [&] { return cleat::take(x, at, 0); };
    const auto deferred = [&] {
      using namespace cleat::detail;
      return array_of<float>(take_view(view_of(x), view_of(at), 0));
    };
    c.add("cleat", checked, [&] { return check(checked()); });
    c.add("deferred", deferred, [&] { return check(deferred()); });
    c.run();
  });
}

void add_bincount(size_t count, size_t bins) {
  bench::add(cat({"bincount/", count, "/", bins}), [=](bench::Comparison& c) {
    const auto host = test::random_vector<std::int64_t>(share_of(count), 14, 0, static_cast<double>(bins - 1));
    std::vector<std::int64_t> expected(bins);
    for (const std::int64_t bin : host) ++expected[static_cast<size_t>(bin)];
    const Array<std::int64_t> x = to_device(bench::queue(), host);
    const auto counts = [&] { return cleat::bincount(x, static_cast<std::int64_t>(bins)); };
    c.add("cleat", counts, [&] { return counts().get() == expected; });
    c.run();
  });
}

void add_column_sums(size_t rows, size_t width) {
  bench::add(cat({"columns/", rows, "x", width}), [=](bench::Comparison& c) {
    const std::vector<float> host = test::random_vector<float>(rows * width, 15, 0, 1);
    const Array<float> x = to_device(bench::queue(), host, {rows, width});
    const auto check = [&] {
      const std::vector<float> sums = cleat::cumsum(x, 0).get();
      std::vector<double> expected(width);
      for (size_t i = 0; i < host.size(); ++i) {
        const double sum = expected[i % width] += host[i];
        if (!(std::abs(sums[i] - sum) <= 1e-6 * sum)) return false;
      }
      return true;
    };
    c.work(1e-9 * static_cast<double>(host.size()), "Gvalues/s");
    c.add(
        "cleat", [&] { cleat::cumsum(x, 0); }, check);
    c.run();
  });
}

}  // namespace

void add_shape_cases() {
  constexpr size_t keys = 16384000;
  add_row_sort<float>("float32", 1, 2000);
  for (const size_t length : {2U, 5U, 32U, 100U, 128U, 300U, 1000U, 1025U, 2048U, 4096U, 20000U})
    add_row_sort<float>("float32", keys / length, length);
  for (const size_t length : {32U, 1000U, 4096U}) {
    add_row_sort<cleat::half>("float16", keys / length, length);
    add_row_sort<std::uint8_t>("uint8", keys / length, length);
    add_row_sort<std::int32_t>("int32", keys / length, length);
    add_row_sort<double>("float64", keys / length, length);
  }
  add_take(16384, 1000, 100000);
  add_take(16384, 1001, 100000);
  add_take(100000, 768, 50000);
  add_take(1000000, 16, 4000000);
  add_take(1000000, 3, 10000000);
  add_take(10000000, 1, 30000000);
  for (const size_t bins : {2U, 256U, 10000U, 1000000U}) add_bincount(30000000, bins);
  add_column_sums(4800, 100);
  add_column_sums(48000, 100);
  add_column_sums(480000, 100);
  add_column_sums(2400000, 2);
  add_column_sums(600000, 8);
  add_column_sums(4096, 4096);
  add_column_sums(100, 100000);
}
