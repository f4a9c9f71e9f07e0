#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "common.hpp"

using cleat::Slice;
using test::on_device;

namespace {

using Indices = std::vector<std::int64_t>;

Indices random_indices(size_t count, size_t extent, std::uint64_t seed) {
  test::Random random(seed);
  Indices indices(count);
  for (std::int64_t& index : indices)
    index = random.integer(-static_cast<std::int64_t>(extent), static_cast<std::int64_t>(extent) - 1);
  return indices;
}

size_t from_start(std::int64_t index, size_t extent) { return static_cast<size_t>(index) + (index < 0 ? extent : 0); }

}  // namespace

TEST_CASE("copy_if keeps the chosen elements in order") {
  const auto host = test::random_vector<float>(test::size_or_simulated(300007, 2100), 1);
  const auto x = on_device(host);
  for (const float bound : {-2.F, 0.3F, 2.F}) {
    std::vector<float> expected;
    std::copy_if(host.begin(), host.end(), std::back_inserter(expected), [&](float v) { return v > bound; });
    CHECK(test::same(cleat::copy_if(x, x > bound).get(), expected));
  }
  CHECK(cleat::copy_if(on_device<float>({}), on_device<bool>({})).shape() == cleat::Shape{0});
  CHECK(test::throws<cleat::InvalidArgument>(
      [&] {
        cleat::copy_if(x, on_device<bool>({true, false}));
      },
      "copy_if", "(2,)"));
}

TEST_CASE("unique gives the sorted values once each, with one zero and one NaN") {
  const auto numbers = test::random_vector<int>(test::size_or_simulated(50021, 300), 2, -700, 700);
  const std::set<float> distinct(numbers.begin(), numbers.end());
  std::vector<float> host(numbers.begin(), numbers.end()), expected(distinct.begin(), distinct.end());
  CHECK(test::same(cleat::unique(on_device(host)).get(), expected));
  CHECK(test::same(cleat::unique(on_device<float>({NAN, 0.F, 2, -0.F, -NAN, 2})).get(), {0, 2, NAN}));
  CHECK(cleat::unique(on_device<float>({})).size() == 0);
}

TEST_CASE("take gathers along any axis, or from the flat array") {
  constexpr size_t planes = 3, rows = 17, columns = 5;
  const auto host = test::random_vector<float>(planes * rows * columns, 3);
  const auto x = cleat::to_device(test::queue(), host, {planes, rows, columns});
  const Indices indices = random_indices(28, rows, 4);
  std::vector<float> slices, flat;
  for (size_t p = 0; p < planes; ++p)
    for (const std::int64_t index : indices)
      for (size_t c = 0; c < columns; ++c) slices.push_back(host[(p * rows + from_start(index, rows)) * columns + c]);
  for (const std::int64_t index : indices) flat.push_back(host[from_start(index, host.size())]);

  const auto taken = cleat::take(x, on_device(indices).reshape({4, 7}), 1);
  CHECK(taken.shape() == cleat::Shape{planes, 4, 7, columns});
  CHECK(test::same(taken.get(), slices));
  CHECK(test::same(cleat::take(x, on_device(indices)).get(), flat));
  CHECK(cleat::take(x, on_device(Indices{}), -1).shape() == cleat::Shape{planes, rows, 0});
}

TEST_CASE("take moves structs of any size, by indices of any width") {
  using Triple = std::array<std::int16_t, 3>;
  const auto x = on_device<Triple>({{1, 2, 3}, {4, 5, 6}, {7, 8, 9}});
  CHECK(cleat::take(x(Slice({}, {}, -1)), on_device<int>({0, -1})).get() == std::vector<Triple>{{7, 8, 9}, {1, 2, 3}});
}

TEST_CASE("take moves rows of any width and alignment") {
  const size_t rows = 37, columns = test::size_or_simulated(1040, 48);
  const auto host = test::random_vector<std::uint8_t>(rows * columns, 15);
  const auto m = cleat::to_device(test::queue(), host, {rows, columns});
  const Indices indices = random_indices(test::size_or_simulated(3001, 11), rows, 16);
  for (const auto& [first, end] : {std::pair<size_t, size_t>{0, columns}, {16, 48}, {4, 36}, {0, 7}}) {
    std::vector<std::uint8_t> expected;
    for (const std::int64_t index : indices)
      for (size_t c = first; c < end; ++c) expected.push_back(host[from_start(index, rows) * columns + c]);
    CHECK(test::same(cleat::take(m(cleat::all, Slice(first, end)), on_device(indices), 0).get(), expected));
  }
}

TEST_CASE("take moves many repeats of rows that no cache holds" * doctest::test_suite("slow")) {
  SKIP_ON_SIMULATOR();
  constexpr size_t rows = 3001, columns = 2200;
  const auto host = test::random_vector<float>(rows * columns, 18);
  const Indices indices = random_indices(2 * rows + 5, rows, 19);
  std::vector<float> expected;
  for (const std::int64_t index : indices) {
    const float* row = &host[from_start(index, rows) * columns];
    expected.insert(expected.end(), row, row + columns);
  }
  const auto m = cleat::to_device(test::queue(), host, {rows, columns});
  CHECK(test::same(cleat::take(m, on_device(indices), 0).get(), expected));
  CHECK(test::throws<cleat::InvalidArgument>([&] { cleat::take(m, on_device(Indices{0, rows}), 0); }, "position 1"));
}

TEST_CASE("put and add_at write through a strided view") {
  const auto m = cleat::zeros<int>(test::queue(), {2, 3});
  cleat::put(m.transpose(), on_device<std::int8_t>({1, -2}), on_device<int>({5, 6}));
  cleat::add_at(m.transpose(), on_device<std::uint8_t>({1, 1}), on_device<int>({1, 2}));
  CHECK(test::same(m.get(), {0, 2, 6, 5, 4, 0}));
}

TEST_CASE("an index out of range is refused before anything is written") {
  const auto x = on_device<float>({1, 2, 3});
  using Refused = cleat::InvalidArgument;
  CHECK(test::throws<Refused>([&] { cleat::take(x, on_device(Indices{0, 3, 9})); }, "take", "index 3", "position 1"));
  CHECK(test::throws<Refused>([&] { cleat::take(x, on_device<std::uint64_t>({UINT64_MAX})); }, "18446744073709551615"));
  CHECK(test::throws<Refused>([&] { cleat::take(on_device<float>({}), on_device(Indices{0})); }, "0 elements"));
  CHECK(test::throws<Refused>([&] { cleat::put(x, on_device(Indices{0, -4}), 7.F); }, "put", "index -4"));
  CHECK(test::throws<Refused>([&] { cleat::add_at(x, on_device(Indices{0, INT64_MIN}), 7.F); }, "add_at"));
  CHECK(test::throws<Refused>([&] { cleat::put(x, on_device(Indices{0, 1}), x); }, "put", "(3,)", "(2,)"));
  CHECK(test::throws<Refused>([&] { cleat::bincount(on_device(Indices{2, -1})); }, "bincount", "-1"));
  CHECK(test::throws<Refused>([&] { cleat::bincount(on_device(Indices{2}), -1); }, "minlength"));
  CHECK_THROWS_AS(cleat::bincount(on_device(Indices{INT64_MAX - 1})), cleat::OutOfMemory);
  CHECK(test::same(x.get(), {1, 2, 3}));
}

TEST_CASE("put lets the last duplicate win") {
  const size_t extent = test::size_or_simulated(70001, 300), count = test::size_or_simulated(150001, 400);
  auto expected = test::random_vector<float>(extent, 5);
  const auto values = test::random_vector<float>(count, 6);
  const Indices indices = random_indices(count, extent, 7);
  const auto x = on_device(expected);
  cleat::put(x, on_device(indices), on_device(values)).wait();
  cleat::put(x, on_device(Indices{}), 1.F).wait();
  for (size_t k = 0; k < count; ++k) expected[from_start(indices[k], extent)] = values[k];
  CHECK(test::same(x.get(), expected));
}

TEST_CASE("put reads values that overlap its target as they were") {
  const auto x = on_device<float>({1, 2, 3, 4});
  cleat::put(x, on_device(Indices{1, 2, 3, 0}), x);
  CHECK(test::same(x.get(), {4, 1, 2, 3}));
}

TEST_CASE("add_at adds every duplicate's row, and repeats bit for bit") {
  const size_t extent = 300, width = 3, count = test::size_or_simulated(100003, 350);
  const auto start = test::random_vector<float>(extent * width, 8, 0, 1);
  const auto values = test::random_vector<float>(count * width, 9, 0, 1);
  const Indices indices = random_indices(count, extent, 10);
  std::vector<double> expected(start.begin(), start.end());
  for (size_t k = 0; k < values.size(); ++k)
    expected[from_start(indices[k / width], extent) * width + k % width] += values[k];
  const auto run = [&] {
    const auto x = cleat::to_device(test::queue(), start, {extent, width});
    cleat::add_at(x, on_device(indices), on_device(values).reshape({count, width}));
    return x.get();
  };
  const auto first = run();
  CHECK(test::close(first, expected, 2e-6, 0));
  CHECK(test::same(run(), first));
}

TEST_CASE("put converts its values as assign does") {
  const auto k = on_device<int>({1, 2, 3, 4});
  cleat::put(k, on_device(Indices{0}), 1e20);
  cleat::put(k, on_device(Indices{1}), NAN);
  cleat::put(k, on_device(Indices{2, 3}), on_device<float>({-1e20F, -1.9F}));
  CHECK(test::same(k.get(), {INT32_MAX, 0, INT32_MIN, -1}));
}

TEST_CASE("add_at gives what += gives for each value in turn") {
  const auto k = on_device<int>({10, 10});
  cleat::add_at(k, on_device(Indices{0}), -0.5F);
  CHECK(test::same(k.get(), {9, 10}));
  if (test::device().has_fp64()) {
    cleat::add_at(k, on_device(Indices{1, 1}), -0.5);
    CHECK(test::same(k.get(), {9, 8}));
  }

  const size_t extent = 7, width = 3, count = test::size_or_simulated(100003, 150);
  auto expected = test::random_vector<int>(extent * width, 12, -50, 50);
  const auto values = test::random_vector<float>(count * width, 13, -4, 4);
  const Indices indices = random_indices(count, extent, 14);
  const auto m = cleat::to_device(test::queue(), expected, {extent, width});
  cleat::add_at(m, on_device(indices), on_device(values).reshape({count, width}));
  for (size_t at = 0; at < values.size(); ++at) {
    int& total = expected[from_start(indices[at / width], extent) * width + at % width];
    total = static_cast<int>(static_cast<float>(total) + values[at]);
  }
  CHECK(test::same(m.get(), expected));

  const auto h = on_device<cleat::half>({-60000, 1});
  cleat::add_at(h, on_device(Indices{0}), 100000);
  CHECK(test::same(h.get(), {40000, 1}));
}

TEST_CASE("an Array with no value is refused") {
  const cleat::Array<int> unset, k = on_device<int>({0});
  CHECK_THROWS_AS(cleat::sort(unset), cleat::InvalidArgument);
  CHECK_THROWS_AS(cleat::cumsum(unset), cleat::InvalidArgument);
  CHECK_THROWS_AS(cleat::take(k, unset), cleat::InvalidArgument);
  CHECK_THROWS_AS(cleat::put(unset, k, 1), cleat::InvalidArgument);
  CHECK_THROWS_AS(cleat::add_at(k, k, unset), cleat::InvalidArgument);
  CHECK_THROWS_AS(cleat::concatenate({k, unset}), cleat::InvalidArgument);
}

static_assert(std::is_convertible_v<size_t, cleat::detail::Axis> && !std::is_convertible_v<bool, cleat::detail::Axis> &&
              !std::is_convertible_v<double, cleat::detail::Axis>);

TEST_CASE("bincount counts, and sums weights") {
  const Indices bins = test::random_vector<std::int64_t>(test::size_or_simulated(100003, 300), 11, 0, 40);
  Indices expected(50);
  for (const std::int64_t bin : bins) ++expected[static_cast<size_t>(bin)];
  CHECK(test::same(cleat::bincount(on_device(bins), 50).get(), expected));
  CHECK(test::same(cleat::bincount(on_device(Indices{}), 2).get(), {0, 0}));
  CHECK(
      test::same(cleat::bincount(on_device(Indices{3, 0, 3}), on_device<float>({0.5F, 2, 1})).get(), {2, 0, 0, 1.5F}));
}

TEST_CASE("bincount counts in more bins than local memory holds, and all in one") {
  const size_t count = test::size_or_simulated(1000003, 300), bins = test::size_or_simulated(400001, 9000);
  const auto host = test::random_vector<int>(count, 17, 0, static_cast<double>(bins - 1));
  Indices expected(bins);
  for (const int bin : host) ++expected[static_cast<size_t>(bin)];
  CHECK(test::same(cleat::bincount(on_device(host), static_cast<std::int64_t>(bins)).get(), expected));
  CHECK(test::same(cleat::bincount(cleat::full<int>(test::queue(), {count}, 1)).get(),
                   {0, static_cast<std::int64_t>(count)}));
}

TEST_CASE("a bin counts past 2^32" * doctest::test_suite("slow")) {
  SKIP_IF(test::on_simulator() || test::on_llvmpipe(), "too slow on a software device");
  constexpr std::int64_t n = (std::int64_t{1} << 32) + 5;
  auto ones = cleat::detail::view_of(on_device<int>({1}));  // one element, seen n times
  ones.shape = {n};
  ones.strides = {0};
  CHECK(test::same(cleat::bincount(cleat::detail::array_of<int>(ones)).get(), {0, n}));
}

TEST_CASE("bfloat16 is sorted, told apart and moved") {
  using cleat::bfloat16;
  const auto x = on_device<bfloat16>({3e38F, -1, 2, -1});
  CHECK(test::same(cleat::unique(x).get(), {-1, 2, 3e38F}));
  cleat::put(x, on_device(Indices{1}), on_device<bfloat16>({7}));
  CHECK(test::same(cleat::take(x, on_device(Indices{1, 0})).get(), {7, 3e38F}));
}

TEST_CASE("add_at and bincount sum bfloat16 in float") {
  using cleat::bfloat16;
  // In bfloat16 itself, the sums would stop at 256.
  const auto ones = on_device(std::vector<bfloat16>(300, 1)), x = on_device<bfloat16>({5, 100});
  const auto at = on_device(Indices(300, 1));
  cleat::add_at(x, at, ones);
  CHECK(test::same(x.get(), {5, 400}));
  CHECK(test::same(cleat::bincount(at, ones).get(), {0.F, 300.F}));
}

TEST_CASE("concatenate joins arrays along an axis") {
  const auto a = on_device<float>({1, 2, 3, 4}).reshape({2, 2}), b = on_device<float>({5, 6}).reshape({2, 1});
  CHECK(test::same(cleat::concatenate({a, b, a(cleat::all, Slice(0, 0))}, -1).get(), {1, 2, 5, 3, 4, 6}));
  const auto stacked = cleat::concatenate(std::vector{b.transpose(), a});
  CHECK(stacked.shape() == cleat::Shape{3, 2});
  CHECK(test::same(stacked.get(), {5, 6, 1, 2, 3, 4}));
  CHECK(test::throws<cleat::InvalidArgument>([&] { cleat::concatenate({a, b}); }, "(2, 2)", "(2, 1)", "axis 0"));
  CHECK(test::throws<cleat::InvalidArgument>([&] { cleat::concatenate({a, a(0)}); }, "(2,)"));
  CHECK_THROWS_AS(cleat::concatenate(std::vector<cleat::Array<float>>{}), cleat::InvalidArgument);
}
