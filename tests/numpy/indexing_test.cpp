#include <algorithm>
#include <cleat/graph.hpp>
#include <numeric>

#include "numpy/helpers.hpp"

namespace numpy_test {

TEST_CASE("masks and arrays of integers index as in NumPy") {
  using cleat::all;
  const Array<int> cube = numbered({2, 3, 4}), at = up({1, -2});
  CHECK(gives<int>(cube, OF_X(x(x > 20)), {3}, {21, 22, 23}));
  CHECK(gives<int>(cube, OF_X(x(all, up({true, false, true}), 0)), {2, 2}, {0, 8, 12, 20}));
  CHECK(gives<int>(cube, OF_X(x(all, at, at)), {2, 2}, {5, 6, 17, 18}));
  // A slice between them sends their axis to the front.
  CHECK(gives<int>(cube, OF_X(x(1, all, at)), {2, 3}, {13, 17, 21, 14, 18, 22}));
  CHECK(gives<int>(cube, OF_X(x(cleat::ellipsis, x(0) == 6)), {2, 1}, {6, 18}));
  CHECK(gives<std::int64_t>(cube, OF_X(nonzero(x % 11 == 1)[1]), {3}, {0, 0, 2}));
  static_assert(std::is_same_v<decltype(cube(at)), cleat::Expr<int>>, "a copy must not be writable");
  REFUSES(cube(all, at + 2, at), "index 3", "3 elements");
  REFUSES(Tensor(cube)(all, at + 2, at).as<int>().get(), "index 3");
  REFUSES(cube(up({true, false, true})), "(3,)", "(2, 3, 4)");
  REFUSES(cube(at, up({0, 1, 2})), "do not broadcast");
  REFUSES(cube(up({1.F})), "integers or bools");
  const auto positives = cleat::compile([](const cleat::Tensors& in) { return cleat::Tensors{in[0](in[0] > 0)}; });
  REFUSES(positives({cube}), "traced");
}

TEST_CASE("elements are taken and put along an axis") {
  const Array<int> m = numbered({2, 3}), at = up({2, 0, -2, 1}, {2, 2});
  CHECK(gives<int>(m, OF_X(take_along_axis(x, at, 1)), {2, 2}, {2, 0, 4, 4}));
  CHECK(gives<int>(m, OF_X(take_along_axis(x, up({1}, {1, 1}), 0)), {1, 3}, {3, 4, 5}));
  CHECK(is<int>(put_along_axis(Tensor(m), at, 10 * at, 1), {2, 3}, {0, 1, 20, 3, 10, 5}));
  REFUSES(put_along_axis(m, at + 1, 7, 1), "index 3");
  put_along_axis(m, at, 7, 1);
  CHECK(m.get() == std::vector<int>{7, 1, 7, 3, 7, 5});
  REFUSES(take_along_axis(m, at(0), 1), "as many axes");
}

template <class T>
void check_top(size_t rows, size_t length, std::int64_t k, cleat::Order order, std::vector<T> host) {
  INFO(rows, " rows of ", length, ", k ", k);
  host.resize(rows * length);
  const auto [values, indices] = topk(cleat::to_device(test::queue(), host, {rows, length}), k, -1, order);
  Longs positions;
  std::vector<T> picked;
  for (const T* row = host.data(); row != host.data() + host.size(); row += length) {
    Longs sorted(length);
    std::iota(sorted.begin(), sorted.end(), 0);
    std::stable_sort(sorted.begin(), sorted.end(), [&](std::int64_t i, std::int64_t j) {
      if (std::isnan(row[i]) || std::isnan(row[j])) return !std::isnan(row[i]);
      return order == cleat::Order::ascending ? row[i] < row[j] : row[i] > row[j];
    });
    for (auto at = sorted.begin(); at != sorted.begin() + k; ++at) positions.push_back(*at), picked.push_back(row[*at]);
  }
  CHECK(is(indices, {rows, k}, positions));
  CHECK(is(values, {rows, k}, picked));
}

TEST_CASE("topk gives the start of a stable sort") {
  using cleat::Order;
  const size_t longest = test::size_or_simulated(150001, 1203);
  std::vector<float> floats = test::random_vector<float>(3 * longest, 1);
  for (size_t i = 0; i < floats.size(); i += 7) floats[i] = i % 2 == 0 ? no_number : std::round(floats[i]);
  check_top(3, longest, 10, Order::descending, floats);
  check_top(2, 523, 1, Order::ascending, floats);
  check_top(0, 1203, 5, Order::ascending, floats);
  check_top(2, 1203, 13, Order::descending, std::vector<float>(2400, no_number));
  check_top(5, 37, 20, Order::descending, floats);
  SKIP_ON_SIMULATOR();
  check_top(2, longest, 64, Order::descending, test::random_vector<std::int8_t>(2 * longest, 2, -128, 127));
  CHECK(gives<int>(numbered({2000, 2}), OF_X(topk(x, 2, 0).values), {2, 2}, {3998, 3999, 3996, 3997}));
  REFUSES(topk(numbered(3), 4), "from 0 to 3");
}

TEST_CASE("searchsorted agrees with lower_bound and upper_bound") {
  const std::vector<int> wanted = test::random_vector<int>(301, 1, -60, 60);
  for (const size_t length : {0U, 1U, 2U, 97U}) {
    std::vector<int> sorted = test::random_vector<int>(length, 2, -50, 50);
    std::sort(sorted.begin(), sorted.end());
    Longs left, right;
    for (const int value : wanted) {
      left.push_back(std::lower_bound(sorted.begin(), sorted.end(), value) - sorted.begin());
      right.push_back(std::upper_bound(sorted.begin(), sorted.end(), value) - sorted.begin());
    }
    const Array<int> a = to_device(test::queue(), sorted), v = to_device(test::queue(), wanted);
    CHECK(is(searchsorted(a, v), {301}, left));
    CHECK(is(searchsorted(a, v, cleat::Side::right), {301}, right));
  }
  CHECK(gives<std::int64_t>(up({-0.F, infinite, no_number}), OF_X(searchsorted(x, up({0.F, no_number}))), {2}, {0, 2}));
  CHECK(is<std::int64_t>(searchsorted(up({16777216, 16777217}), 16777216.5), {}, {1}));
  CHECK(is<std::int64_t>(searchsorted(up<std::uint64_t>({1, UINT64_MAX}), up({-1, 2})), {2}, {0, 1}));
}

TEST_CASE("searchsorted of millions of values finds each among even numbers") {
  SKIP_ON_SIMULATOR();
  for (const int length : {64, 1000, 1001, 123457}) {
    const Array<int> sorted = 2 * cleat::arange<int>(test::queue(), length);
    const Array<int> wanted = cleat::arange<int>(test::queue(), 5000000) % (2 * length + 1);
    CHECK(all_of(searchsorted(sorted, wanted) == (wanted + 1) / 2).item());
    CHECK(all_of(searchsorted(sorted, wanted, cleat::Side::right) == minimum(wanted / 2 + 1, length)).item());
  }
}

TEST_CASE("one_hot refuses a class that does not exist") {
  CHECK(gives<float>(up({2, 0}), OF_X(one_hot(x, 3)), {2, 3}, {0, 0, 1, 1, 0, 0}));
  CHECK(is<bool>(cleat::one_hot<bool>(up({1}), 2), {1, 2}, {false, true}));
  REFUSES(one_hot(up({-1}), 3), "one_hot");
  REFUSES(one_hot(Tensor(up({3})), 3).as<float>().get(), "one_hot: an index");
}

TEST_CASE("permutations and choices are fair, and follow the seed") {
  const cleat::Queue& queue = test::queue();
  cleat::Philox random(3);
  const Array<std::int64_t> order = random.permutation(queue, 301);
  CHECK(sort(order).get() == numbered<std::int64_t>(301).get());
  CHECK(sum(order == numbered(301)).item() < 8);
  CHECK(is(cleat::random_permutation(cleat::random_state(queue, 3), 301).values, {301}, order.get()));
  CHECK(is<int>(diff(random.permutation(numbered({4, 2}))), {4, 1}, {1, 1, 1, 1}));

  const Array<float> weights = up({1.F, 0.F, 3.F, 4.F});
  const auto count = static_cast<float>(test::size_or_simulated(40000, 200));
  const Array<float> shares = bincount(random.choice(queue, 4, static_cast<int>(count), true, weights), 4) / count;
  CHECK(test::close(shares.get(), std::vector<float>{0.125F, 0, 0.375F, 0.5F}, 0, 2 / std::sqrt(count)));
  CHECK(shares(1).item() == 0);
  CHECK(is<int>(sort(random.choice(numbered(4), 3, false, weights)), {3}, {0, 2, 3}));
  const std::uint64_t position = random.position();
  REFUSES(random.choice(queue, 4, 4, false, weights), "too few");
  REFUSES(random.choice(queue, 4, 1, true, weights - 1), "negative");
  REFUSES(random.choice(queue, 4, 5, false), "5 cannot be drawn from 4");
  CHECK(random.position() == position);
}

}  // namespace numpy_test
