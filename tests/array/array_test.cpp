// Making arrays, moving their data, and taking views.
#include <cleat/device/device_state.hpp>
#include <future>
#include <thread>

#include "helpers.hpp"

namespace array_test {

static_assert(!std::is_assignable_v<Array<float>, Array<float>>, "m(3) = x must not compile");
static_assert(!std::is_assignable_v<Array<float>, Expr<float>>, "m(3) = x + 1 must not compile");
static_assert(!std::is_assignable_v<Array<float>&, float>);
static_assert(std::is_assignable_v<Array<float>&, Expr<float>>);

TEST_CASE("data comes back as it went") {
  const auto host = test::random_vector<float>(35, 1);
  const Array<float> m = cleat::to_device(test::queue(), host, {5, -1});
  CHECK(m.shape() == Shape{5, 7});
  CHECK(m.size() == 35);
  CHECK(holds(m, host));
  CHECK(holds(m.copy(), host));
  CHECK(m(2, -1).item() == host[20]);
  CHECK(holds(cleat::to_device(test::queue(), host.data() + 1, 2), {host[1], host[2]}));
  CHECK(holds(up<bool>({true, false, true}), {true, false, true}));
}

TEST_CASE("arrays are made full, as ranges and as the identity") {
  const cleat::Queue& queue = test::queue();
  CHECK(holds(cleat::zeros<int>(queue, {2, 2}), {0, 0, 0, 0}));
  CHECK(holds(cleat::full<float>(queue, {3}, 1.5F), {1.5F, 1.5F, 1.5F}));
  CHECK(cleat::ones<cleat::half>(queue, {}).item() == 1.0F);
  CHECK(holds(cleat::arange<int>(queue, 4), {0, 1, 2, 3}));
  CHECK(holds(cleat::arange<int>(queue, 5, -3, -3), {5, 2, -1}));
  CHECK(cleat::arange<int>(queue, 5, 2).size() == 0);
  CHECK(holds(cleat::arange<std::int64_t>(queue, INT64_MAX - 2, INT64_MAX), {INT64_MAX - 2, INT64_MAX - 1}));
  CHECK(holds(cleat::arange<float>(queue, 0, 1, 0.25), {0, 0.25F, 0.5F, 0.75F}));
  CHECK(holds(cleat::linspace<float>(queue, 1, 2, 3), {1, 1.5F, 2}));
  CHECK(holds(cleat::eye<int>(queue, 3), {1, 0, 0, 0, 1, 0, 0, 0, 1}));
}

TEST_CASE("views read and write the elements that they name") {
  const Array<int> m = counting<int>({3, 4});
  CHECK(holds(m(1, Slice({}, {}, -1)), {7, 6, 5, 4}));
  CHECK(holds(m.transpose()(Slice(1, 3)), {1, 5, 9, 2, 6, 10}));
  CHECK(m(Slice(2, {}), cleat::newaxis).shape() == Shape{1, 1, 4});
  CHECK(m(1).is_contiguous());
  CHECK_FALSE(m(all, 1).is_contiguous());
  m(all, 1).set({-1, -2, -3});
  m(all, 3).fill(0);
  CHECK(holds(m, {0, -1, 2, 0, 4, -2, 6, 0, 8, -3, 10, 0}));
}

TEST_CASE("copying an Array shares its elements, and = rebinds a name") {
  const Array<float> x = up<float>({1, 2});
  Array<float> alias = x;
  alias.fill(3);
  alias = alias + alias;
  CHECK(holds(x, {3, 3}));
  CHECK(holds(alias, {6, 6}));
}

TEST_CASE("an Array or an Expr that was moved from, or made with no arguments, is refused until it is rebound") {
  std::vector<Array<float>> arrays(2);
  std::vector<Expr<float>> exprs(2);
  arrays[1] = up<float>({1, 2});
  exprs[1] = arrays[1] + 1;
  const Array<float> x = std::move(arrays[1]);
  const Expr<float> e = std::move(exprs[1]);
  const auto check_refused = [&](const auto& unset) {
    const auto refuses = [](const auto& call) { return test::throws<InvalidArgument>(call, "no value", "moved from"); };
    CHECK(refuses([&] { sum(unset); }));
    CHECK(refuses([&] { unset.get(); }));
    CHECK(refuses([&] { return unset.shape(); }));
    CHECK(refuses([&] { return unset.queue(); }));
    CHECK(refuses([&] { return unset(0); }));
    CHECK(refuses([&] { return unset.copy(); }));
    CHECK(refuses([&] { return x + unset; }));
    CHECK(refuses([&] { x.assign(unset); }));
    CHECK(refuses([&] { cleat::eval(unset); }));
    CHECK(refuses([&] { cleat::to_string(unset); }));
  };
  for (Array<float> unset : arrays) {
    check_refused(unset);
    CHECK_THROWS_AS(unset.fill(0), InvalidArgument);
    unset = x;
    CHECK(holds(unset, {1, 2}));
  }
  for (Expr<float> unset : exprs) {
    check_refused(unset);
    unset = e;
    CHECK(holds(unset, {2, 3}));
  }
}

TEST_CASE("structs are elements too") {
  struct Point {
    float x, y, z;
    bool operator==(const Point& other) const { return x == other.x && y == other.y && z == other.z; }
  };
  const Array<Point> points = up<Point>({{1, 2, 3}, {4, 5, 6}, {7, 8, 9}});
  points.assign(points(Slice({}, {}, -1)));
  points(Slice(1, 2)).fill({0, 0, 1});
  CHECK(holds(points, {{7, 8, 9}, {0, 0, 1}, {1, 2, 3}}));
}

TEST_CASE("an array and a buffer can be the same memory") {
  const cleat::Buffer<int> buffer(test::context(), std::vector<int>{1, 2, 3, 4, 5, 6});
  const Array<int> m(test::queue(), buffer, {2, 3});
  m(1).fill(0);
  CHECK(m.buffer().get(test::queue()) == std::vector<int>{1, 2, 3, 0, 0, 0});
  CHECK(test::throws<InvalidArgument>([&] { m(0).buffer(); }, "whole"));
  CHECK(test::throws<InvalidArgument>([&] { m.transpose().buffer(); }, "whole"));
  CHECK(test::throws<InvalidArgument>([&] { Array<int>(test::queue(), buffer, {7}); }, "7", "6"));
}

TEST_CASE("a kernel takes a contiguous array at any offset, and refuses other views") {
  const cleat::Kernel negate =
      cleat::Program(test::context(), "kernel void negate(global int* x) { x[get_global_id(0)] *= -1; }")
          .kernel("negate");
  const Array<int> m = counting<int>({2, 3});
  negate(test::queue(), cleat::Grid(3), m(1));
  CHECK(test::throws<InvalidArgument>([&] { negate(test::queue(), cleat::Grid(2), m(all, 0)); }, "copy()"));
  CHECK(holds(m, {0, 1, 2, -3, -4, -5}));
}

TEST_CASE("a kernel reads expressions") {
  const cleat::Program program(
      test::context(), "kernel void f(global const int* a, global const int* b, global int* c) { *c = *a - *b; }");
  const Array<int> x = up<int>({5});
  program.kernel("f")(test::queue(), cleat::Grid(1), x * 10, x * 2, x);
  CHECK(x.item() == 40);
}

TEST_CASE("bad sizes are refused, and change nothing") {
  const Array<float> x = up<float>({1, 2, 3});
  CHECK(test::throws<InvalidArgument>([&] { x.set({1, 2}); }, "2 elements", "(3,)"));
  CHECK(test::throws<InvalidArgument>([&] { x.item(); }, "one element"));
  CHECK(test::throws<InvalidArgument>([&] { cleat::to_device(test::queue(), x.get(), {2, 2}); }, "3", "(2, 2)"));
  CHECK(test::throws<InvalidArgument>([] { cleat::zeros<float>(test::queue(), {2, -3}); }, "negative"));
  CHECK(test::throws<InvalidArgument>([] { cleat::arange<int>(test::queue(), 0, 5, 0); }, "never ends"));
  CHECK(test::throws<cleat::OutOfMemory>([] { cleat::empty<float>(test::queue(), {1LL << 40, 1LL << 40}); }));
  CHECK(holds(x, {1, 2, 3}));
}

TEST_CASE("empty arrays do nothing") {
  const Array<float> none = cleat::zeros<float>(test::queue(), {3, 0});
  const auto work = [&] {
    none.assign(none * 2).wait();
    CHECK((none + 1).get().empty());
    CHECK(none.transpose().copy().shape() == Shape{0, 3});
    CHECK(none.to(test::queue())(2).size() == 0);
  };
  CHECK(launches_of(work) == 0);
}

TEST_CASE("double needs FP64, and says so") {
  SKIP_WITH_FP64();
  CHECK(test::throws<cleat::Unsupported>([] { up<double>({1}); }, "Array<double>", "FP64", "df64"));
  CHECK(test::throws<cleat::Unsupported>([] { cleat::cast<double>(up<float>({1})).get(); }, "FP64"));
}

TEST_CASE("arrays of two contexts do not mix until one is moved") {
  const cleat::Queue other(test::new_context());
  const Array<float> here = up<float>({1, 2}), there = cleat::to_device(other, std::vector<float>{3, 4});
  CHECK(test::throws<InvalidArgument>([&] { return here + there; }, "two contexts", "to(queue)"));
  CHECK(test::throws<InvalidArgument>([&] { here.assign(there); }, "two contexts"));
  CHECK(holds(here + there.to(test::queue()), {4, 6}));
}

TEST_CASE("to() copies a view to every device of every platform") {
  const Array<int> column = counting<int>({3, 4})(all, 2);
  for (const cleat::Device& device : cleat::devices()) {
    const cleat::Queue queue{cleat::Context(device)};
    const Array<int> moved = column.to(queue);
    CHECK(moved.queue() == queue);
    CHECK(holds(moved.to(test::queue()), {2, 6, 10}));
  }
}

TEST_CASE("work on one array from two queues is ordered") {
  const cleat::Queue second(test::context());
  const size_t n = test::size_or_simulated(1000003, 101);
  const Array<float> x = cleat::zeros<float>(test::queue(), n), y = cleat::ones<float>(second, n);
  for (int round = 0; round < 10; ++round) {
    x += y;
    y += x;
  }
  CHECK(holds(y.with_queue(test::queue()), std::vector<float>(n, 10946)));
  CHECK(holds(x.to(second), std::vector<float>(n, 6765)));
}

TEST_CASE("threads that share a kernel and an operand each get their own result") {
  SKIP_WITHOUT_THREADS();
  const Array<float> x = counting<float>(1001);
  std::vector<std::vector<float>> results(8);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (size_t t = 0; t < results.size(); ++t) {
    threads.emplace_back([&, t] {
      for (int round = 0; round < 20; ++round) results[t] = (x * t).get();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t t = 0; t < results.size(); ++t)
    CHECK(test::same(results[t], tabulate(1001, [t](size_t i) { return static_cast<float>(i * t); })));
}

TEST_CASE("threads update their own rows of one array") {
  SKIP_WITHOUT_THREADS();
  const Array<float> m = cleat::zeros<float>(test::queue(), {4, 64}), one = cleat::ones<float>(test::queue(), 64);
  std::vector<std::future<void>> threads(4);
  for (size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::async(std::launch::async, [&, t] {
      for (int round = 0; round < 500; ++round) m(t) += one;
    });
  }
  for (std::future<void>& thread : threads) thread.get();
  CHECK(holds(m, std::vector<float>(256, 500)));
}

TEST_CASE("more than 2^31 elements are filled, added and summed" * doctest::test_suite("slow")) {
  const size_t n = (size_t{1} << 31) + 5;
  SKIP_IF(cleat::detail::info(test::device()).max_allocation < n, "the device has too little memory");
  SKIP_ON_SIMULATOR();
  const Array<std::uint8_t> x = cleat::full<std::uint8_t>(test::queue(), n, 1);
  x += 2;
  x(-2) += 1;
  CHECK(sum(x).item() == 3 * n + 1);
  CHECK(argmax(x).item() == static_cast<std::int64_t>(n - 2));
}

}  // namespace array_test
