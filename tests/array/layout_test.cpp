// Shapes, views and plans, with no device.
#include <doctest/doctest.h>

#include <cleat/codegen/reduce/reduction_plan.hpp>
#include <cleat/codegen/traversal.hpp>
#include <cleat/core/layout.hpp>
#include <cstdint>
#include <vector>

#include "positions.hpp"
#include "support/compare.hpp"
#include "support/random.hpp"

namespace array_test {

using cleat::InvalidArgument;
using cleat::Shape;
using cleat::Slice;
using cleat::detail::Layout;
using cleat::detail::row_major;

Positions of_five(Slice slice) { return positions(indexed(row_major(5), {slice})); }

Layout random_view(test::Random& random) {
  const auto slice = [&random] {
    const int steps[] = {1, 1, 1, 2, 3, -1, -2};
    const int step = steps[random.index(7)];
    return random.index(2) == 0 ? Slice({}, {}, step) : Slice(random.integer(-7, 7), random.integer(-7, 7), step);
  };
  const Layout view = indexed(row_major({4, 6, 6}), {slice(), slice(), slice()});
  const Shape orders[] = {{0, 1, 2}, {0, 1, 2}, {1, 0, 2}, {2, 1, 0}};
  return transposed(view, orders[random.index(4)]);
}

TEST_CASE("a shape takes any mix of integer types") {
  const Shape shape{size_t{3}, short{4}, 5LL};
  CHECK(shape == Shape(std::vector<int>{3, 4, 5}));
  CHECK(to_string(shape) == "(3, 4, 5)");
  CHECK(to_string(Shape{7}) == "(7,)");
  CHECK(Shape{}.rank() == 0);
  CHECK(test::throws<InvalidArgument>([] { return Shape(std::vector<int>(17, 1)); }, "at most 16"));
}

TEST_CASE("slices pick what Python's pick") {
  CHECK(of_five(Slice(1, -1)) == Positions{1, 2, 3});
  CHECK(of_five(Slice({}, {}, -1)) == Positions{4, 3, 2, 1, 0});
  CHECK(of_five(Slice(2, {})) == Positions{2, 3, 4});
  CHECK(of_five(Slice(-100, 100, 3)) == Positions{0, 3});
  CHECK(of_five(Slice(100, -100, -2)) == Positions{4, 2, 0});
  CHECK(of_five(Slice(3, 0, -2)) == Positions{3, 1});
  CHECK(of_five(Slice(1, SIZE_MAX, INT64_MAX)) == Positions{1});
  CHECK(of_five(Slice({}, {}, INT64_MIN)) == Positions{4});
  CHECK(of_five(Slice(3, 2)).empty());
  CHECK(of_five(Slice({}, -1, -1)).empty());
}

TEST_CASE("integers drop an axis, newaxis adds one, and ellipsis stands for the rest") {
  const Layout view = indexed(row_major({2, 3, 4}), {-1, cleat::newaxis, cleat::ellipsis, 2});
  CHECK(view.shape == Shape{1, 3});
  CHECK(positions(view) == Positions{14, 18, 22});
}

TEST_CASE("bad views are refused with their values") {
  const Layout m = row_major({3, 4});
  CHECK(test::throws<InvalidArgument>([&] { indexed(m, {0, 4}); }, "index 4", "axis 1", "(3, 4)"));
  CHECK(test::throws<InvalidArgument>([&] { indexed(m, {-4}); }, "index -4"));
  CHECK(test::throws<InvalidArgument>([&] { indexed(m, {SIZE_MAX}); }, "out of range"));
  CHECK(test::throws<InvalidArgument>([&] { indexed(m, {0, 0, 0}); }, "too many"));
  CHECK(test::throws<InvalidArgument>([&] { indexed(m, {Slice(0, 1, 0)}); }, "step"));
  CHECK(test::throws<InvalidArgument>([&] { transposed(m, {1, -1}); }, "each axis once"));
  CHECK(test::throws<InvalidArgument>([&] { reshaped(m, {5, -1}); }, "(3, 4)", "(5, -1)"));
  CHECK(test::throws<InvalidArgument>([&] { reshaped(m, {-1, -1}); }, "only one"));
  CHECK(test::throws<InvalidArgument>([&] { reshaped(transposed(m), -1); }, "copy()"));
}

TEST_CASE("reshape gives a view exactly when strides for one exist") {
  test::Random random(1);
  int views = 0, refusals = 0;
  for (int trial = 0; trial < 10000; ++trial) {
    const Layout from = random_view(random);
    const Positions expected = positions(from);
    const size_t rows = 1 + random.index(8);
    if (expected.empty() || expected.size() % rows != 0) continue;
    const size_t columns = expected.size() / rows;
    const Layout guess{{rows, 1, columns},
                       {rows > 1 ? expected[columns] - expected[0] : 0, 0, columns > 1 ? expected[1] - expected[0] : 0},
                       expected[0]};
    Layout to;
    const bool found = try_reshape(from, guess.shape, to);
    REQUIRE(found == (positions(guess) == expected));
    if (found) REQUIRE(positions(to) == expected);
    ++(found ? views : refusals);
  }
  CHECK(views > 100);
  CHECK(refusals > 100);
}

TEST_CASE("views that share an element are never said to be apart") {
  test::Random random(2);
  for (int trial = 0; trial < 5000; ++trial) {
    const Layout a = random_view(random), b = random_view(random);
    if (share_an_element(a, b)) REQUIRE(may_overlap(a, b));
  }
}

TEST_CASE("rows, blocks of columns and interleaved views are told apart") {
  const Layout m = row_major({6, 8});
  CHECK_FALSE(may_overlap(indexed(m, {0}), indexed(m, {1})));
  CHECK_FALSE(may_overlap(indexed(m, {cleat::all, Slice(0, 3)}), indexed(m, {cleat::all, Slice(3, 8)})));
  CHECK_FALSE(may_overlap(indexed(m, {cleat::all, Slice(0, 8, 2)}), indexed(m, {cleat::all, Slice(1, 8, 2)})));
}

TEST_CASE("axes that follow each other in every operand become one loop") {
  const Layout whole = transposed(row_major({4, 5, 6})), row = row_major(4);
  cleat::detail::Traversal alone(whole.shape, {&whole}), beside_row(whole.shape, {&whole, &row});
  alone.add_loops(~0U, 0);
  beside_row.add_loops(~0U, 0);
  CHECK(alone.loop_count() == 1);
  CHECK(alone.extent(0) == 120);
  REQUIRE(beside_row.loop_count() == 2);
  CHECK(beside_row.extent(0) == 30);
}

TEST_CASE("a reduction's plan covers its work within the device's limits") {
  test::Random random(3);
  const auto any_size = [&random] { return 1 + random.index(size_t{1} << random.index(28)); };
  for (int trial = 0; trial < 3000; ++trial) {
    const cleat::detail::ReductionWork work{any_size(), any_size(), trial % 2 == 0, any_size() - 1};
    const size_t group = size_t{1} << random.index(9);
    const auto gpu = plan_gpu_reduction(work, group, 1 + static_cast<unsigned>(random.index(140)), 60000);
    REQUIRE(gpu.share / gpu.sharers <= 60000 / 16);
    REQUIRE(gpu.sharers <= group);
    for (const auto& plan : {gpu, plan_cpu_reduction(work, 1 + random.index(64))}) {
      REQUIRE(plan.parts * plan.share >= work.steps);
      REQUIRE((plan.parts - 1) * plan.share < work.steps);
      REQUIRE(plan.groups_per_part * (plan.group / plan.sharers) * plan.tile >= work.slots);
    }
  }
}

}  // namespace array_test
