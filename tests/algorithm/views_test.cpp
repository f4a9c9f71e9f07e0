// The routines under the Array functions, which take views and never wait for the host.
#include <cleat/kernels/index/bincount.hpp>
#include <cleat/kernels/index/take.hpp>
#include <cleat/kernels/random/philox.hpp>
#include <cleat/kernels/sort/sort.hpp>
#include <cleat/numpy/random.hpp>

#include <complex>

#include "common.hpp"

using test::on_device;

namespace cleat::detail {
namespace {

template <class T>
std::vector<T> values_of(const View& view) {
  REQUIRE(view.dtype == dtype_of<T>());
  CHECK((view.is_contiguous() && view.offset == 0));
  return array_of<T>(view).get();
}

template <class T>
View view_with(const std::vector<T>& host) {
  return view_of(on_device(host));
}

template <class... Words>
auto next_wait_throws(const Words&... words) {
  return test::throws<InvalidArgument>([] { test::queue().finish(); }, words...);
}

}  // namespace

TEST_CASE("a stray index touches no memory, and the next wait names its operation") {
  const View x = view_of(on_device<float>({9, 1, 2, 3, 9})(Slice(1, 4))), values = view_with<float>({10, 20, 30});
  const View indices = view_with<int>({-1, 3, 0});
  const View taken = take_view(x, indices, 0);
  CHECK(next_wait_throws("take", "index 3", "3 elements"));
  CHECK(test::same(values_of<float>(taken), {3, 0, 1}));

  const View put = put_view(x, indices, values);
  CHECK(next_wait_throws("put", "index 3"));
  CHECK(test::same(values_of<float>(put), {30, 2, 10}));

  const View added = add_at_view(x, view_with<int>({-4, 1, 1}), values);
  CHECK(next_wait_throws("add_at", "index -4"));
  CHECK(test::same(values_of<float>(added), {1, 52, 3}));

  const View counts = bincount_view(indices, nullptr, 4);
  CHECK(next_wait_throws("bincount", "index -1"));
  CHECK(test::same(values_of<std::int64_t>(counts), {1, 0, 0, 1}));

  const View sums = bincount_view(view_with<int>({2, 3, 2}), &values, 3);
  CHECK(next_wait_throws("bincount", "index 3"));
  CHECK(test::same(values_of<float>(sums), {0, 0, 40}));
  CHECK(test::same(array_of<float>(x).get(), {1, 2, 3}));
}

TEST_CASE("every index is stray in an empty array, and no unsigned one counts from the end") {
  const View none = view_with<float>({}), first = view_with<int>({0});
  take_view(none, first, {});
  CHECK(next_wait_throws("take", "0 elements"));
  put_view(none, first, view_with<float>({1}));
  CHECK(next_wait_throws("put", "0 elements"));
  bincount_view(first, nullptr, 0);
  CHECK(next_wait_throws("bincount", "0 elements"));
  take_view(first, view_with<std::uint64_t>({UINT64_MAX}), {});
  CHECK(next_wait_throws("take"));
}

TEST_CASE("a stray index does not part the runs of 256 places") {
  const View added =
      add_at_view(view_with(std::vector<float>(256)), view_with<int>({0, 256, 0}), view_with<float>({1}));
  CHECK(next_wait_throws("add_at", "index 256"));
  CHECK(values_of<float>(added)[0] == 2);
}

TEST_CASE("the shape and type of a result, and the checks, need no device") {
  const ArraySpec m{{4, 5, 6}, half_type}, at{{2, 3}, dtype_of<std::int8_t>()}, structs{{4}, dtype_of<test::Affine>()};
  CHECK(take_spec(m, at, -2).shape == Shape{4, 2, 3, 6});
  CHECK(take_spec(m, at, {}).shape == Shape{2, 3});
  CHECK(add_at_spec(m, at, {{3, 1, 6}, half_type}).shape == m.shape);
  CHECK(cumsum_spec(at, {}).shape == Shape{6});
  CHECK(cumsum_spec(at, 0).dtype == long_type);
  CHECK(argsort_spec(m, 0).dtype == long_type);
  const ArraySpec weights{{3}, bfloat_type};
  CHECK(bincount_spec(at, &weights, 7).dtype == float_type);

  CHECK(test::throws<InvalidArgument>([&] { take_spec(m, m, 0); }, "take", "integers", "half"));
  CHECK(test::throws<InvalidArgument>([&] { take_spec(m, at, 3); }, "take", "axis 3"));
  CHECK(test::throws<InvalidArgument>([&] { put_spec(m, at, at); }, "put", "char", "half"));
  CHECK(test::throws<InvalidArgument>([&] { add_at_spec(m, at, m); }, "add_at", "(2, 3, 5, 6)"));
  CHECK(test::throws<InvalidArgument>([&] { add_at_spec(structs, at, structs); }, "add_at", "put"));
  CHECK(test::throws<InvalidArgument>([&] { bincount_spec(at, nullptr, -1); }, "bincount", "-1"));
  CHECK(test::throws<InvalidArgument>([&] { bincount_spec(at, &structs, 1); }, "bincount", "numbers"));
  CHECK(test::throws<InvalidArgument>([&] { cumsum_spec(structs, 0); }, "cumsum", "ScanKernel"));
  CHECK(test::throws<InvalidArgument>([] { sort_spec({{3}, dtype_of<std::complex<float>>()}, 0); }, "sort", "real"));
  CHECK(test::throws<InvalidArgument>([&] { draw_spec(at, {3}, word_distribution()); }, "random state", "(2, 3)"));
  CHECK(test::throws<InvalidArgument>([] { uniform_distribution(half_type, 0, 1, "uniform"); }, "uniform", "half"));
}

TEST_CASE("a state on the device gives the numbers of a Philox, and advances as it does") {
  constexpr std::uint64_t seed = 0x123456789ABCDEF, stream = 7, position = UINT32_MAX - 3;
  cleat::Philox host(seed, stream);
  host.advance(position);
  const View state = view_of(on_device<std::uint64_t>({position, stream, seed, 0})(Slice(2, {}, -1)));
  const Draw uniform = draw_view(state, {3, 67}, uniform_distribution(float_type, -1, 2, "uniform"));
  CHECK(test::same(values_of<float>(uniform.values), host.uniform<float>(test::queue(), {3, 67}, -1, 2).get()));
  const Draw none = draw_view(uniform.state, {0}, normal_distribution(float_type, 1, 2, "normal"));
  const Draw normal = draw_view(none.state, {35}, normal_distribution(float_type, 1, 2, "normal"));
  CHECK(test::same(values_of<float>(normal.values), host.normal<float>(test::queue(), {35}, 1, 2).get()));
  const Draw whole = draw_view(normal.state, {9}, integer_distribution(int_type, scalar_of(-5), scalar_of(90), ""));
  CHECK(test::same(values_of<int>(whole.values), host.integers<int>(test::queue(), {9}, -5, 90).get()));
  CHECK(test::same(values_of<std::uint64_t>(whole.state), {seed, stream, host.position()}));
}

TEST_CASE("a Philox is not drawn from while a function is traced") {
  cleat::Philox rng(1);
  ++tracing_depth;
  CHECK(test::throws<InvalidArgument>([&] { rng.uniform<float>(test::queue(), {4}); }, "compiled", "random_state"));
  --tracing_depth;
  CHECK(rng.position() == 0);
}

}  // namespace cleat::detail
