#include <cleat/kernels/sort/network.hpp>
#include <cleat/kernels/sort/radix_sort.hpp>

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

// Both directions and both results, of a matrix's rows.
template <class T>
void check_row_sorts(size_t rows, size_t length) {
  CAPTURE(rows);
  CAPTURE(length);
  const auto keys = awkward_keys<T>(rows * length, length);
  const auto m = cleat::to_device(test::queue(), keys, {rows, length});
  for (const Order order : {Order::ascending, Order::descending}) {
    if (order == Order::ascending && test::on_simulator()) continue;  // the same kernels
    std::vector<T> sorted;
    std::vector<std::int64_t> indices;
    for (size_t r = 0; r < rows; ++r) {
      const std::vector<T> row(&keys[r * length], &keys[r * length] + length);
      for (const std::int64_t index : host_argsort(row, order)) {
        indices.push_back(index);
        sorted.push_back(row[static_cast<size_t>(index)]);
      }
    }
    CHECK(test::same(cleat::argsort(m, order).get(), indices));
    CHECK(same_bytes(cleat::sort(m, order).get(), sorted));
  }
}

// In rows for the network, and in one for the radix sort.
template <class T>
void check_key_type() {
  check_row_sorts<T>(test::size_or_simulated(37, 2), test::size_or_simulated(301, 37));
  if (!test::on_simulator()) check_sorts<T>(70001);
}

}  // namespace

TEST_CASE("floats sort stably in both directions, with NaN last") {
  const auto sizes =
      test::on_simulator() ? std::vector<size_t>{0, 131} : std::vector<size_t>{0, 1, 1031, 8192, 8193, 16385, 200003};
  for (const size_t n : sizes) check_sorts<float>(n);
}

TEST_CASE("signed keys of 64 bits sort") {
  SKIP_ON_SIMULATOR();
  check_sorts<std::int64_t>(70001);
}

TEST_CASE("every type of key sorts" * doctest::test_suite("slow")) {
  check_key_type<std::int8_t>();
  check_key_type<std::uint8_t>();
  check_key_type<std::int16_t>();
  check_key_type<std::uint16_t>();
  check_key_type<std::int32_t>();
  check_key_type<std::uint32_t>();
  check_key_type<std::uint64_t>();
  check_key_type<cleat::half>();
  check_key_type<cleat::bfloat16>();
  check_key_type<cleat::df64>();
  CHECK(test::same(cleat::sort(on_device<bool>({true, false, true, false})).get(), {false, false, true, true}));
  SKIP_WITHOUT_FP64();
  check_key_type<double>();
}

TEST_CASE("rows are sorted apart, whether short or long") {
  check_row_sorts<float>(test::size_or_simulated(5003, 70), 3);
  check_row_sorts<std::int64_t>(test::size_or_simulated(131, 3), 45);
  SKIP_ON_SIMULATOR();
  check_row_sorts<float>(19, 1000);
  check_row_sorts<float>(3, 70001);
}

TEST_CASE("rows of every size of network are sorted" * doctest::test_suite("slow")) {
  SKIP_ON_SIMULATOR();
  for (size_t power = 2; power <= 16384; power *= 2)
    for (const size_t length : {power / 2 + 1, power}) check_row_sorts<float>(20000 / length + 17, length);
  for (const size_t length : {2U, 2049U, 4096U}) check_row_sorts<std::int64_t>(21, length);
}

TEST_CASE("the radix sort keeps rows apart, and carries values") {
  using namespace cleat::detail;
  const size_t length = test::size_or_simulated(7001, 530);
  const auto keys = awkward_keys<std::int16_t>(2 * length, 6);
  const RadixSort radix(view_of(cleat::to_device(test::queue(), keys, {2, length})), Order::descending);
  auto expected = host_argsort(std::vector(&keys[0], &keys[length]), Order::descending);
  for (const std::int64_t index : host_argsort(std::vector(&keys[length], &keys[length] + length), Order::descending))
    expected.push_back(index);
  CHECK(test::same(array_of<std::int64_t>(radix.indices()).get(), expected));
}

TEST_CASE("sorting short rows takes one launch and no scratch") {
  const cleat::Context context(test::device());
  const auto m = cleat::to_device(cleat::Queue(context), awkward_keys<float>(400, 7), {20, 20});
  const cleat::Stats before = context.stats();
  const auto sorted = cleat::sort(m, 0);
  CHECK(context.stats().launches == before.launches + 1);
  CHECK(context.stats().bytes_peak == context.stats().bytes_in_use);
  CHECK(same_bytes(sorted.get(), cleat::sort(m.transpose().copy()).transpose().get()));
}

TEST_CASE("a network fits the device's limits, or is not used") {
  using namespace cleat::detail;
  DeviceInfo info;
  for (const size_t group : {1U, 32U, 1024U}) {
    for (const size_t memory : {1024U, 16384U, 49152U}) {
      info.max_group_size = group;
      info.local_memory = memory;
      const NetworkItem widest = network_item(double_type, true);
      CHECK(!plan_network(info, traits_of(info), widest, memory));
      const auto plan = plan_network(info, traits_of(info), widest, memory / 20);
      REQUIRE(plan);
      CHECK(plan->tiling.group <= group);
      CHECK(plan->tiling.tile % (plan->tiling.group * plan->tiling.items) == 0);
      CHECK(10 * (plan->most_slots + plan->most_slots / plan->tiling.items) <= memory);
    }
  }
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

TEST_CASE("long columns are sorted") {
  SKIP_ON_SIMULATOR();
  const auto m = cleat::to_device(test::queue(), awkward_keys<float>(size_t{3} * 20011, 8), {20011, 3});
  CHECK(same_bytes(cleat::sort(m, 0).get(), cleat::sort(m.transpose().copy()).transpose().get()));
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
