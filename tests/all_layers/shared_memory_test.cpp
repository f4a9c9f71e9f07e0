// One buffer under several names: views at offsets, native handles and sub-buffers.
#include <algorithm>
#include <cleat/cleat.hpp>
#include <cleat/device/device_state.hpp>
#include <vector>

#include "support/support.hpp"

namespace {

// One work-item, so that a pointer which showed another's writes would show them every time.
constexpr char overlapping_source[] = R"(
__kernel void add_one(__global int* to, int first, __global const int* from, int count) {
  for (int i = 0; i < count; ++i) to[first + i] = from[i] + 1;
}
__kernel void take_turns(__global int* whole, __global int* part, int start, int count) {
  for (int i = 0; i < count; i += 2) whole[start + i] = -part[i + 1], part[i + 1] = 1000 + whole[start + i + 1];
}
)";

/// The offset, in ints, at which the device can address a part of a buffer.
int aligned_offset() { return static_cast<int>(cleat::detail::info(test::device()).base_alignment / sizeof(int)); }

std::vector<int> some_numbers(int count) { return test::random_vector<int>(static_cast<size_t>(count), 1, -999, 999); }

std::vector<int> with_one_added(const std::vector<int>& before, int to, int from, int count) {
  std::vector<int> after = before;
  std::transform(before.begin() + from, before.begin() + from + count, after.begin() + to, [](int x) { return x + 1; });
  return after;
}

cleat::Buffer<int> sub_buffer_of(const cleat::Buffer<int>& parent, int first, int count) {
  const cl_buffer_region region{sizeof(int) * static_cast<size_t>(first), sizeof(int) * static_cast<size_t>(count)};
  return {parent.context(), parent.native().createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region)};
}

}  // namespace

TEST_CASE("a kernel that writes a buffer reads any view of it as it was, at any offset") {
  const cleat::Kernel add_one = cleat::Program(test::context(), overlapping_source).kernel("add_one");
  const int unit = aligned_offset(), count = 2 * unit + 5;
  const std::vector<int> host = some_numbers(3 * unit + count);
  for (const int written : {0, 3, unit, 2 * unit}) {
    for (const int read : {0, 1, unit, 2 * unit}) {
      if (written == read) continue;
      CAPTURE(written);
      CAPTURE(read);
      const cleat::Array<int> x = cleat::to_device(test::queue(), host);
      add_one(test::queue(), cleat::Grid(1), x(cleat::Slice(written, {})), unit, x(cleat::Slice(read, {})), count);
      CHECK(test::same(x.get(), with_one_added(host, written + unit, read, count)));
    }
  }
}

TEST_CASE("what a kernel writes through a buffer and through a view of it both arrive") {
  const cleat::Kernel take_turns = cleat::Program(test::context(), overlapping_source).kernel("take_turns");
  for (const int start : {1, aligned_offset()}) {
    std::vector<int> expected = some_numbers(start + 41);
    const cleat::Array<int> x = cleat::to_device(test::queue(), expected);
    take_turns(test::queue(), cleat::Grid(1), x, x(cleat::Slice(start, {})), start, 38);
    for (auto at = expected.begin() + start; at != expected.end() - 3; at += 2) at[0] = -at[1], at[1] += 1000;
    CHECK(test::same(x.get(), expected));
  }
}

TEST_CASE("parts of one buffer that do not overlap are passed in place") {
  const cleat::Queue queue(test::new_context());
  const cleat::Kernel add_one = cleat::Program(queue.context(), overlapping_source).kernel("add_one");
  const int unit = aligned_offset();
  const cleat::Array<int> x = cleat::to_device(queue, some_numbers(2 * unit));
  const auto peak = queue.context().stats().bytes_peak;
  add_one(queue, cleat::Grid(1), x(cleat::Slice(0, unit)), 0, x(cleat::Slice(unit, {})), unit);
  CHECK(queue.context().stats().bytes_peak == peak);
  CHECK(test::same(x.get(), with_one_added(some_numbers(2 * unit), 0, unit, unit)));
}

TEST_CASE("a native buffer and an adopted sub-buffer of it are known to be the same memory") {
  const cleat::Queue& queue = test::queue();
  const cleat::Kernel add_one = cleat::Program(test::context(), overlapping_source).kernel("add_one");
  const int unit = aligned_offset(), count = 37;
  const std::vector<int> host = some_numbers(unit + count + 1);
  const cleat::Buffer<int> parent(test::context(), host), part = sub_buffer_of(parent, unit, count);

  add_one(queue, cleat::Grid(1), parent, unit + 1, part, count);
  CHECK(test::same(parent.get(queue), with_one_added(host, unit + 1, unit, count)));
  parent.set(queue, host);
  add_one(queue, cleat::Grid(1), parent.native(), unit + 1, part, count);
  CHECK(test::same(parent.get(queue), with_one_added(host, unit + 1, unit, count)));
  parent.set(queue, host);
  add_one(queue, cleat::Grid(1), parent.native(), unit + 1, part.native(), count);
  CHECK(test::same(parent.get(queue), with_one_added(host, unit + 1, unit, count)));

  parent.set(queue, host);
  const cleat::Array<int> all(queue, parent, {parent.size()}), some(queue, part, {count});
  all(cleat::Slice(unit + 1, {})).assign(some + 1);
  CHECK(test::same(all.get(), with_one_added(host, unit + 1, unit, count)));
  parent.set(queue, host);
  some.assign(all(cleat::Slice(unit - 1, unit - 1 + count)) + 1);
  CHECK(test::same(all.get(), with_one_added(host, unit, unit - 1, count)));
}

TEST_CASE("a buffer that is mapped is refused to everything else, under any name") {
  const cleat::Queue& queue = test::queue();
  const cleat::Kernel add_one = cleat::Program(test::context(), overlapping_source).kernel("add_one");
  const cleat::Buffer<int> buffer(test::context(), std::vector<int>{1, 2, 3, 4, 5}),
      alias(test::context(), buffer.native());
  const auto launch = [&] { add_one(queue, cleat::Grid(1), buffer, 0, buffer, 5); };
  {
    const auto mapping = buffer.map(queue);
    CHECK(test::throws<cleat::InvalidArgument>(launch, "mapped"));
    CHECK(test::throws<cleat::InvalidArgument>([&] { buffer.fill(queue, 0); }, "mapped"));
    CHECK(test::throws<cleat::InvalidArgument>([&] { buffer.map(queue); }, "mapped"));
    CHECK(test::throws<cleat::InvalidArgument>([&] { alias.get(queue); }, "mapped"));
    mapping[0] = 10;
  }
  launch();
  CHECK(test::same(alias.get(queue), {11, 3, 4, 5, 6}));
}
