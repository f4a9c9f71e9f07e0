#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "common.hpp"

using cleat::Order;
using cleat::Slice;
using test::on_device;

namespace {

template <class T>
std::vector<std::int64_t> host_argsort(const std::vector<T>& keys, Order order) {
  std::vector<std::int64_t> indices(keys.size());
  std::iota(indices.begin(), indices.end(), 0);
  using Compared = std::conditional_t<std::is_integral_v<T>, T, double>;
  std::stable_sort(indices.begin(), indices.end(), [&](std::int64_t i, std::int64_t j) {
    const auto a = static_cast<Compared>(keys[static_cast<size_t>(i)]),
               b = static_cast<Compared>(keys[static_cast<size_t>(j)]);
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
    return order == Order::ascending ? a < b : b < a;
  });
  return indices;
}

template <class T>
std::vector<T> permuted(const std::vector<T>& x, const std::vector<std::int64_t>& indices) {
  std::vector<T> result;
  result.reserve(indices.size());
  for (const std::int64_t index : indices) result.push_back(x[static_cast<size_t>(index)]);
  return result;
}

// Tells the two zeros, and NaNs, apart.
template <class T>
bool same_bytes(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

// With many equal keys, and every special value.
template <class T>
std::vector<T> awkward_keys(size_t count, std::uint64_t seed) {
  test::Random random(seed);
  std::vector<T> keys(count);
  for (size_t i = 0; i < count; ++i) {
    if constexpr (std::is_integral_v<T>) {
      const T special[] = {0, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
      keys[i] = i % 9 == 4 ? special[random.index(3)] : static_cast<T>(random.bits());
    } else {
      const double inf = HUGE_VAL, nan = std::nan(""),
                   special[] = {0.0, -0.0, inf, -inf, nan, -nan, 1e-40, 1 + 0x1p-40, 1};
      keys[i] = static_cast<T>(i % 9 == 4 ? special[random.index(9)]
                                          : std::ldexp(random.real(-1, 1), static_cast<int>(random.integer(-12, 12))));
    }
    if (i % 3 == 2) keys[i] = keys[random.index(i)];
  }
  return keys;
}

template <class T>
void check_sorts(size_t count) {
  CAPTURE(count);
  const auto keys = awkward_keys<T>(count, count);
  for (const Order order : {Order::ascending, Order::descending}) {
    if (order == Order::ascending && test::on_simulator()) continue;  // the same kernels
    const auto expected = host_argsort(keys, order);
    CHECK(test::same(cleat::argsort(on_device(keys), order).get(), expected));
    CHECK(same_bytes(cleat::sort(on_device(keys), order).get(), permuted(keys, expected)));
  }
}

}  // namespace

TEST_CASE("floats sort stably in both directions, with NaN last") {
  const auto sizes =
      test::on_simulator() ? std::vector<size_t>{0, 1031} : std::vector<size_t>{0, 1, 1031, 8192, 8193, 200003};
  for (const size_t n : sizes) check_sorts<float>(n);
}

TEST_CASE("signed keys of 64 bits sort") {
  SKIP_ON_SIMULATOR();
  check_sorts<std::int64_t>(70001);
}

TEST_CASE("every type of key sorts" * doctest::test_suite("slow")) {
  const size_t n = test::size_or_simulated(70001, 600);
  check_sorts<std::int8_t>(n);
  check_sorts<std::uint8_t>(n);
  check_sorts<std::int16_t>(n);
  check_sorts<std::uint16_t>(n);
  check_sorts<std::int32_t>(n);
  check_sorts<std::uint32_t>(n);
  check_sorts<std::uint64_t>(n);
  check_sorts<cleat::half>(n);
  check_sorts<cleat::df64>(n);
  CHECK(test::same(cleat::sort(on_device<bool>({true, false, true, false})).get(), {false, false, true, true}));
  SKIP_WITHOUT_FP64();
  check_sorts<double>(n);
}

TEST_CASE("equal keys stay in order when all are equal") {
  const std::vector<float> keys(test::size_or_simulated(70001, 200), 3);
  CHECK(test::same(cleat::argsort(on_device(keys), Order::descending).get(), host_argsort(keys, Order::ascending)));
}

TEST_CASE("a sort takes a view and leaves it alone") {
  const auto host = awkward_keys<float>(203, 1);
  const auto x = on_device(host);
  const std::vector<float> tail(host.begin() + 3, host.end()), reversed(host.rbegin(), host.rend());
  CHECK(test::same(cleat::argsort(x(Slice(3, {}))).get(), host_argsort(tail, Order::ascending)));
  CHECK(test::same(cleat::argsort(x(Slice({}, {}, -1))).get(), host_argsort(reversed, Order::ascending)));
  CHECK(same_bytes(x.get(), host));
}

TEST_CASE("a matrix is sorted along an axis") {
  const size_t rows = 5, columns = test::size_or_simulated(301, 9);
  const auto host = awkward_keys<float>(rows * columns, 2);
  const auto m = cleat::to_device(test::queue(), host, {rows, columns});
  std::vector<float> by_row;
  std::vector<std::int64_t> by_column(host.size());
  for (size_t r = 0; r < rows; ++r) {
    const std::vector<float> row(&host[r * columns], &host[r * columns] + columns);
    for (const float x : permuted(row, host_argsort(row, Order::ascending))) by_row.push_back(x);
  }
  for (size_t c = 0; c < columns; ++c) {
    std::vector<float> column(rows);
    for (size_t r = 0; r < rows; ++r) column[r] = host[r * columns + c];
    const auto order = host_argsort(column, Order::descending);
    for (size_t r = 0; r < rows; ++r) by_column[r * columns + c] = order[r];
  }
  const auto sorted = cleat::sort(m);
  CHECK(sorted.shape() == m.shape());
  CHECK(same_bytes(sorted.get(), by_row));
  CHECK(test::same(cleat::argsort(m, 0, Order::descending).get(), by_column));
  CHECK(test::throws<cleat::InvalidArgument>([&] { cleat::sort(m, 2); }, "sort", "axis 2"));
}

TEST_CASE("sort_by_key carries numbers and rows") {
  const size_t n = test::size_or_simulated(70001, 150);
  const auto keys = awkward_keys<float>(n, 3);
  const auto order = host_argsort(keys, Order::descending);
  const auto numbers = test::random_vector<int>(n, 4), pairs = test::random_vector<int>(2 * n, 5);
  const auto [sorted, carried] = cleat::sort_by_key(on_device(keys), on_device(numbers), Order::descending);
  CHECK(same_bytes(sorted.get(), permuted(keys, order)));
  CHECK(test::same(carried.get(), permuted(numbers, order)));

  std::vector<std::int64_t> pair_order;
  for (const std::int64_t index : order) pair_order.insert(pair_order.end(), {2 * index, 2 * index + 1});
  const auto rows = cleat::sort_by_key(on_device(keys), on_device(pairs).reshape({-1, 2}), Order::descending);
  CHECK(same_bytes(rows.first.get(), permuted(keys, order)));
  CHECK(test::same(rows.second.get(), permuted(pairs, pair_order)));
  CHECK(test::throws<cleat::InvalidArgument>([&] { cleat::sort_by_key(on_device(keys), on_device(pairs)); },
                                             "sort_by_key", "as long"));
}
