// Fusion, caching, laziness and overlap.
#include <locale>

#include <cleat/graph/evaluate.hpp>

#include "helpers.hpp"
#include "positions.hpp"

namespace array_test {

TEST_CASE("a statement is one kernel, and new values and sizes build and allocate nothing more") {
  const auto axpy = [](size_t n, double a) {
    const auto hx = test::random_vector<float>(n, 1), hy = test::random_vector<float>(n, 2);
    const Array<float> x = up(hx), y = up(hy), z = empty_like(x);
    const std::uint64_t in_use = test::context().stats().bytes_in_use;
    const auto formula = a * x + y;
    CHECK(test::context().stats().bytes_in_use == in_use);
    CHECK(launches_of([&] { z.assign(formula); }) == 1);
    CHECK(test::close(z.get(), tabulate(n, [&](size_t i) { return a * hx[i] + hy[i]; }), 0, 1e-6));
  };
  axpy(1001, 0.5);
  const std::uint64_t builds = test::context().stats().builds;
  for (const size_t n : {size_t{1}, size_t{15}, size_t{64}, test::size_or_simulated(300007, 307)})
    axpy(n, 1 / static_cast<double>(n));
  CHECK(test::context().stats().builds == builds);
}

TEST_CASE("a target too large for the caches is written whole, aligned or not") {
  SKIP_ON_SIMULATOR();
  const size_t n = 9000011;
  const Array<float> x = counting<float>(n), z = cleat::full<float>(test::queue(), n + 1, -1);
  z(Slice({}, -1)).assign(x * 2);
  CHECK(holds(z, tabulate(n + 1, [](size_t i) { return i < n ? static_cast<float>(2 * i) : -1; })));
  z(Slice(1, {})).assign(x * 4);
  CHECK(holds(z, tabulate(n + 1, [](size_t i) { return i > 0 ? static_cast<float>(4 * (i - 1)) : 0; })));
}

TEST_CASE("operands broadcast as in NumPy") {
  const Array<int> column = counting<int>({3, 1}), row = counting<int>(2);
  CHECK((10 * column + row).shape() == Shape{3, 2});
  CHECK(holds(10 * column + row, {0, 1, 10, 11, 20, 21}));
  CHECK(broadcast_to(row, {4, 2}).shape() == Shape{4, 2});
  CHECK(test::throws<InvalidArgument>([&] { return counting<int>({3, 4}) + row; }, "operator+", "(3, 4)", "(2,)"));
  CHECK(test::throws<InvalidArgument>([&] { row.assign(column); }, "(3, 1)", "(2,)"));
  CHECK(test::throws<InvalidArgument>([&] { row += column; }, "(3, 2)", "(2,)"));
  CHECK(holds(row, {0, 1}));
}

TEST_CASE("a value with more leading axes of extent 1 is assigned, as in NumPy") {
  const Array<int> row = counting<int>(2);
  row.assign(up<int>({7, 8}).reshape({1, 1, 2}));
  CHECK(holds(row, {7, 8}));
}

TEST_CASE("overlapping assignment reads everything before it writes") {
  const size_t n = test::size_or_simulated(100003, 203);
  const Array<float> x = counting<float>(n);
  x(Slice(1, {})) += x(Slice({}, -1));
  CHECK(holds(x, tabulate(n, [](size_t i) { return i == 0 ? 0 : static_cast<float>(2 * i - 1); })));
  x(Slice({}, -2)).assign(x(Slice(2, {})));
  CHECK(holds(x(Slice({}, -2)), tabulate(n - 2, [](size_t i) { return static_cast<float>(2 * i + 3); })));

  const Array<int> m = counting<int>({37, 37});
  m.assign(m.transpose());
  CHECK(holds(m, tabulate(m.size(), [](size_t i) { return static_cast<int>(i % 37 * 37 + i / 37); })));
  m -= m(1, 0);
  CHECK(holds(m, tabulate(m.size(), [](size_t i) { return static_cast<int>(i % 37 * 37 + i / 37) - 1; })));
}

TEST_CASE("a view is updated in place, with no temporary") {
  const Array<float> x = counting<float>(103);
  CHECK(launches_of([&] { x(Slice(1, -1)) *= 2; }) == 1);
  CHECK(holds(x, tabulate(103, [](size_t i) { return static_cast<float>(i < 102 ? 2 * i : i); })));
}

TEST_CASE("an Expr keeps its operands alive, and is refused after one is written") {
  const auto doubled = counting<float>(3) * 2;
  CHECK(holds(doubled, {0, 2, 4}));

  const Array<float> x = counting<float>(3);
  const auto lazy = x * 2;
  const Array<float> kept = eval(lazy);
  x.fill(9);
  CHECK(test::throws<InvalidArgument>([&] { lazy.get(); }, "eval"));
  CHECK(test::throws<InvalidArgument>([&] { sum(lazy(Slice(1, {}))); }, "eval"));
  CHECK(test::throws<InvalidArgument>([&] { kept.assign(lazy + x); }, "eval"));

  CHECK(holds(kept, {0, 2, 4}));
}

TEST_CASE("a write to other rows or columns leaves an Expr usable") {
  const Array<int> m = counting<int>({3, 4});
  const Expr<int> row = m(0), column = m(Slice(1, {}), 1);
  m(Slice(1, {}), 2).fill(0);
  m(2, 3).set({0});
  CHECK(holds(row, {0, 1, 2, 3}));
  CHECK(holds(column, {5, 9}));
  m(all, 1).fill(0);
  CHECK(test::throws<InvalidArgument>([&] { row.get(); }, "eval"));
  CHECK(test::throws<InvalidArgument>([&] { column.get(); }, "eval"));
}

TEST_CASE("no write to an operand goes unnoticed") {
  const Array<int> m = counting<int>({4, 5, 6});
  test::Random random(1);
  const auto slice = [&random] {
    return Slice(random.integer(-4, 3), {}, random.integer(1, 3) * (random.index(2) == 0 ? 1 : -1));
  };
  for (int trial = 0; trial < 5000; ++trial) {
    const Array<int> a = m(slice(), slice(), slice()), b = m(slice(), slice(), slice()).transpose();
    const cleat::detail::View &read = cleat::detail::view_of(a), &written = cleat::detail::view_of(b);
    if (share_an_element(read, written)) REQUIRE(may_meet(region_of(read), region_of(written)));
  }
}

TEST_CASE("views of an Expr stay lazy") {
  const auto table = 10 * counting<int>({3, 1}) + counting<int>(2);
  CHECK(launches_of([&] { CHECK(table.transpose()(Slice({}, {}, -1)).reshape({2, 1, 3}).size() == 6); }) == 0);
  CHECK(table(2, 1).item() == 21);
  CHECK(holds(table.reshape(-1)(Slice(1, 4)), {1, 10, 11}));
}

TEST_CASE("a shared subexpression is computed once") {
  const Array<unsigned> x = counting<unsigned>(21);
  Expr<unsigned> power = x;
  std::vector<unsigned> expected = x.get();
  for (int i = 0; i < 60; ++i) {
    power = power * power + power;
    for (unsigned& e : expected) e = e * e + e;
  }
  CHECK(launches_of([&] { CHECK(holds(power, expected)); }) == 1);

  const auto twice = exp(x + x) * exp(x + x);
  cleat::detail::SmallFusion work(twice.shape());
  work.add(*cleat::detail::node_of(twice));
  CHECK(work.fusion.instructions.size() == 5);
}

TEST_CASE("ten thousand terms are split into a few kinds of kernel") {
  const Array<int> x = counting<int>(19);
  const int terms = static_cast<int>(test::size_or_simulated(10000, 500));
  const std::uint64_t builds = test::context().stats().builds;
  const Array<int> first = x.copy();
  Expr<int> total = first;
  for (int i = 1; i <= terms; ++i) total = total + x * i;
  CHECK(holds(total, tabulate(19, [terms](size_t i) { return static_cast<int>(i) * (1 + terms * (terms + 1) / 2); })));
  CHECK(test::context().stats().builds - builds <= 3);
  first.fill(0);
  CHECK(test::throws<InvalidArgument>([&] { total.get(); }, "eval"));
}

TEST_CASE("more arrays than a kernel takes are split") {
  Expr<int> total = counting<int>(5);
  for (int i = 1; i < 300; ++i) total = total + cleat::full<int>(test::queue(), 5, i);
  CHECK(holds(total, {44850, 44851, 44852, 44853, 44854}));
}

TEST_CASE("compound assignment converts back to the array's type") {
  const Array<std::uint8_t> x = up<std::uint8_t>({10, 200, 255});
  x += 100;
  CHECK(holds(x, {110, 44, 99}));
}

TEST_CASE("every compound assignment does what its operator does" * doctest::test_suite("slow")) {
  const Array<int> x = up<int>({100, -100});
  (((((x -= 1) *= 3) /= 2) %= 100) <<= 3) >>= 1;
  CHECK(holds(x, {192, -204}));
  ((x |= 5) &= 0xfe) ^= 3;
  CHECK(holds(x, {199, 55}));
}

TEST_CASE("the locale does not reach a kernel's source") {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Commas));
  const std::vector<short> got = max(cleat::cast<short>(counting<float>({2, 1500}) * 1.5), 1).get();
  std::locale::global(before);
  CHECK(got == std::vector<short>{2248, 4498});
}

}  // namespace array_test
