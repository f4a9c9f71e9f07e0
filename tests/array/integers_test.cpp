// Integers keep their sign and their digits, and a conversion that would lose them is refused.
#include <complex>

#include "helpers.hpp"

namespace array_test {

using cleat::cast;
using std::int64_t;
using std::uint64_t;

static_assert(gives<int64_t, decltype(some<int>() / size_t{})>);
static_assert(gives<int64_t, decltype(some<std::int8_t>() * 1U)>);
static_assert(gives<int64_t, decltype(some<int64_t>() + some<uint64_t>())>);
static_assert(gives<unsigned, decltype(some<unsigned>() - 1)>);
static_assert(gives<uint64_t, decltype(some<unsigned>() * size_t{})>);
static_assert(gives<short, decltype(floor(some<short>()))>);
static_assert(gives<int64_t, decltype(pow(some<int>(), 2))>);
static_assert(gives<double, decltype(pow(some<int>(), 0.5))>);

TEST_CASE("a signed array stays signed beside an unsigned number or array") {
  const Array<int> k = up<int>({-3, -6, -9});
  const Array<unsigned> u = up<unsigned>({2, 4, UINT32_MAX});
  const Array<uint64_t> w = up<uint64_t>({2, 4, UINT64_MAX});
  CHECK((sum(k) / k.size()).item() == -6);
  CHECK(holds(stacked<int64_t>(k / k.size(), k % size_t{4}, k * 2U, minimum(k, size_t{2}), clip(k, -5, size_t{2}),
                               where(k < -4, k, size_t{1}), k + u, k / w, k % w, minimum(k, w), 18U / k),
              {-1, -2, -3, -3,         -2, -1, -6, -12, -18, -3, -6, -9, -3, -5, -5, 1, -6,
               -9, -1, -2, 4294967286, -1, -1, 0,  -1,  -2,  -9, -3, -6, -9, -6, -3, -2}));
  CHECK(dot(k, u).item() == -30 - 9 * int64_t{UINT32_MAX});
  k /= k.size();
  CHECK(holds(k, {-1, -2, -3}));
}

TEST_CASE("unsigned arrays wrap, and refuse a negative number that would be their result") {
  const Array<unsigned> u = up<unsigned>({0, 7});
  CHECK(holds(stacked<unsigned>(u - 1, u + -1, maximum(u, -1), u % -4), {UINT32_MAX, 6, UINT32_MAX, 6, 0, 7, 0, 3}));
  CHECK(test::throws<InvalidArgument>([&] { return minimum(u, -1); }, "minimum", "uint", "-1"));
  CHECK(test::throws<InvalidArgument>([&] { return where(u > 0, u, -1); }, "where", "-1"));
  CHECK(test::throws<InvalidArgument>([&] { u /= -2; }, "operator/=", "-2"));
  CHECK(test::throws<InvalidArgument>([] { return maximum(up<int>({1}), UINT64_MAX); }, "18446744073709551615"));
}

TEST_CASE("a widened integer keeps its sign, and abs wraps before it is widened") {
  const Array<int> k = up<int>({-3, 0, 4, INT32_MIN});
  const Expr<int64_t> wide = cast<int64_t>(k);
  CHECK(holds(stacked<int64_t>(abs(wide), sign(wide), abs(k), cast<cleat::df64>(k), wide < 0),
              {3, 0, 4, int64_t{1} << 31, -1, 0, 1, -1, 3, 0, 4, INT32_MIN, -3, 0, 4, INT32_MIN, 1, 0, 0, 1}));
  CHECK(min(wide).item() == INT32_MIN);
}

TEST_CASE("a shift's count and an exponent do not wrap into range") {
  const Array<int64_t> n = up<int64_t>({1, (int64_t{1} << 32) + 1, 1 - (int64_t{1} << 32)});
  CHECK(holds(stacked<float>(ldexp(up<float>({3}), n), up<int>({3}) << n), {6, inf, 0, 6, 0, 0}));
  CHECK(test::throws<InvalidArgument>([] { return rootn(up<float>({4}), 2.5); }, "rootn", "2.5"));
}

TEST_CASE("functions that take integers to integers are exact") {
  const Array<int> k = up<int>({20000001, -4099});
  CHECK(holds(stacked<int64_t>(pow(k, 2), pown(k, 2), floor(k), ceil(k), trunc(k), rint(k), round(k), fabs(k),
                               copysign(k, -1), fmax(k, 0), fmin(k, 0), fdim(k, 2), fmod(k, 10), remainder(k, 10),
                               maxmag(k, 5000), minmag(k, 5000), fma(k, k, 2), mad(k, 3, k), mix(k, 0, 2)),
              stacked_on_host(2, [](size_t i) {
                const int64_t p = i == 0 ? 20000001 : -4099, low = std::min<int64_t>(p, 0), high = p - low;
                return std::vector<int64_t>{p * p,
                                            p * p,
                                            p,
                                            p,
                                            p,
                                            p,
                                            p,
                                            std::abs(p),
                                            -std::abs(p),
                                            high,
                                            low,
                                            i == 0 ? p - 2 : 0,
                                            p % 10,
                                            1,
                                            i == 0 ? p : 5000,
                                            i == 0 ? 5000 : p,
                                            p * p + 2,
                                            4 * p,
                                            -p};
              })));
}

TEST_CASE("an integer power that becomes floating-point neither wraps nor truncates") {
  const Array<int> n = up<int>({-2, 3, 30});
  CHECK(test::close(stacked<float>(pow(10, n), pow(n, -1)).get(),
                    std::vector<double>{0.01, 1000, 1e30, -0.5, 1.0 / 3, 1.0 / 30}, 2e-6));
  CHECK(test::throws<InvalidArgument>([&] { pow(n, -1).get(); }, "pow", "negative"));
  CHECK(test::throws<InvalidArgument>([&] { sum(pow(n, -1)); }, "pow", "negative"));
}

TEST_CASE("the mean of integers comes from their exact sum") {
  CHECK(mean(up<int>({100000001, -100000000})).item() == 0.5F);
  const Array<int64_t> m = up<int64_t>({INT64_MAX, INT64_MIN, INT64_MAX, INT64_MAX, -1, -2}).reshape({3, 2});
  CHECK(holds(mean(m, 1), {-0.5F, 0x1p63F, -1.5F}));
  CHECK(mean(m, 0, cleat::keepdims).shape() == Shape{1, 2});
  CHECK(std::isnan(mean(up<int>({})).item()));
}

template <class Wide>
void check_functions_of_integers(double tolerance) {
  const Array<int> k = up<int>({2, 20000001});
  const Array<Wide> roots = sqrt(k), zero = cleat::zeros<Wide>(test::queue(), 2);
  CHECK(test::close(roots.get(), std::vector<double>{std::sqrt(2.0), std::sqrt(20000001.0)}, tolerance));
  const auto got = stacked<Wide>(zero + log(k), 0.1 * sqrt(k) + 1, where(k > 2, sqrt(k), 0.1)(Slice({}, {}, -1)),
                                 pow(k, 2), k - mean(k), zero + norm(k));
  CHECK(test::close(got.get(),
                    stacked_on_host(2,
                                    [](size_t i) {
                                      const double p = i == 0 ? 2 : 20000001;
                                      return std::vector<double>{
                                          std::log(p), 0.1 * std::sqrt(p) + 1, i == 0 ? std::sqrt(20000001.0) : 0.1,
                                          p * p,       p - 10000001.5,         std::hypot(2.0, 20000001.0)};
                                    }),
                    tolerance));
  // A cast settles the type.
  const Array<Wide> settled = cast<float>(sqrt(k));
  for (const double root : settled.get()) CHECK(root == static_cast<float>(root));
}

TEST_CASE("functions of integers have a double's accuracy when stored in or combined with one") {
  SKIP_WITHOUT_FP64();
  check_functions_of_integers<double>(1e-15);
}

TEST_CASE("functions of integers have a df64's accuracy when stored in or combined with one") {
  check_functions_of_integers<cleat::df64>(0x1p-40);
}

TEST_CASE("a host number that an element cannot hold is refused") {
  const cleat::Queue& queue = test::queue();
  CHECK(test::throws<InvalidArgument>([&] { cleat::full<std::uint8_t>(queue, {2}, 300); }, "full", "uchar", "300"));
  CHECK(test::throws<InvalidArgument>([&] { cleat::full<int>(queue, {2}, 2.5); }, "2.5"));
  CHECK(test::throws<InvalidArgument>([&] { cleat::full<int64_t>(queue, {2}, 0x1p63); }, "long"));
  CHECK(test::throws<InvalidArgument>([&] { cleat::full<cleat::half>(queue, {2}, 70000); }, "half"));
  CHECK(test::throws<InvalidArgument>([&] { cleat::full<float>(queue, {2}, 1e39); }, "float"));
  const Array<unsigned> u = cleat::full<unsigned>(queue, {2}, 3.0);
  CHECK(test::throws<InvalidArgument>([&] { u.fill(-1); }, "fill", "-1"));
  CHECK(test::throws<InvalidArgument>([&] { full_like(u, nan); }, "full_like"));
  CHECK(holds(u, {3, 3}));
}

TEST_CASE("arange refuses elements that its type cannot hold") {
  using cleat::arange;
  const cleat::Queue& queue = test::queue();
  CHECK(test::throws<InvalidArgument>([&] { arange<int>(queue, 5000000000, 5000000003); }, "arange", "5000000000"));
  CHECK(test::throws<InvalidArgument>([&] { arange<int>(queue, 5, 0, -1.5); }, "arange", "-1.5"));
  CHECK(test::throws<InvalidArgument>([&] { arange<int>(queue, 0.5, 3); }, "whole"));
  CHECK(test::throws<InvalidArgument>([&] { arange<std::uint8_t>(queue, 257); }, "uchar"));
  CHECK(test::throws<InvalidArgument>([&] { arange<unsigned>(queue, 1, -2, -1); }, "uint"));
  CHECK(test::throws<InvalidArgument>([&] { arange<cleat::half>(queue, 70000); }, "half"));
  CHECK(holds(arange<int>(queue, INT32_MAX - 1, int64_t{INT32_MAX} + 1), {INT32_MAX - 1, INT32_MAX}));
  CHECK(holds(arange<int>(queue, -2, size_t{1}), {-2, -1, 0}));
  CHECK(holds(arange<int>(queue, 0, 2.5), {0, 1, 2}));
  CHECK(holds(arange<int64_t>(queue, INT64_MIN, INT64_MAX, INT64_MAX), {INT64_MIN, -1, INT64_MAX - 1}));
}

TEST_CASE("NaN converts to the integer 0, and the ends of the range saturate exactly") {
  const Array<float> x = up<float>({nan, -nan, inf, -inf});
  CHECK(
      holds(stacked<int64_t>(cast<int64_t>(x), cast<int>(x), cast<std::uint8_t>(x), cast<short>(cast<cleat::half>(x))),
            {0, 0, INT64_MAX, INT64_MIN, 0, 0, INT32_MAX, INT32_MIN, 0, 0, 255, 0, 0, 0, 32767, -32768}));
  const Array<cleat::df64> w = up<cleat::df64>({nan, 0x1p63 - 1024, 0x1p64 - 4096, -0x1p63 + 1024, -1e30});
  CHECK(holds(stacked<int64_t>(cast<int64_t>(w), cast<uint64_t>(w)),
              {0, INT64_MAX - 1023, INT64_MAX, INT64_MIN + 1024, INT64_MIN, 0, INT64_MAX - 1023, -4096, 0, 0}));
}

TEST_CASE("a count too large for a half does not turn infinite") {
  const Array<cleat::half> total = up<cleat::half>({49152});
  CHECK((total / size_t{98304}).item() == 0.5F);
}

TEST_CASE("a shape counts its axes from either end, and refuses others") {
  Shape shape = counting<int>({2, 3}).shape();
  CHECK(shape[-1] == 3);
  CHECK(shape[-2] == 2);
  CHECK(test::throws<InvalidArgument>([&] { return shape[2]; }, "axis 2", "(2, 3)"));
  CHECK(test::throws<InvalidArgument>([&] { shape[-3] = 1; }, "axis -3"));
  CHECK(test::throws<InvalidArgument>([&] { return shape[SIZE_MAX]; }, "out of range"));
  CHECK(test::throws<InvalidArgument>([] { return Shape().back(); }, "()"));
}

TEST_CASE("more elements than can be counted are refused") {
  constexpr int64_t side = int64_t{1} << 32;
  const Array<float> one = up<float>({1});
  CHECK(test::throws<InvalidArgument>([&] { sum(broadcast_to(one, {side, side})); }, "broadcast_to", "2^62"));
  CHECK(test::throws<InvalidArgument>([&] { sum(broadcast_to(one, {side, 1}) + broadcast_to(one, side)); }, "2^62"));
  CHECK(test::throws<InvalidArgument>([] { cleat::empty<float>(test::queue(), {0, side, side}); }, "2^62"));
  CHECK(test::throws<InvalidArgument>([] { up<float>({}).reshape({side, side, 0}); }, "reshape"));
}

template <class Axis, class = void>
constexpr bool is_axis_of_sum = false;
template <class Axis>
constexpr bool is_axis_of_sum<Axis, std::void_t<decltype(sum(some<float>(), Axis()))>> = true;

static_assert(is_axis_of_sum<int> && is_axis_of_sum<size_t> && !is_axis_of_sum<bool> && !is_axis_of_sum<double>);
static_assert(!std::is_constructible_v<Shape, int, bool> && !std::is_constructible_v<cleat::detail::Index, bool>);

}  // namespace array_test
