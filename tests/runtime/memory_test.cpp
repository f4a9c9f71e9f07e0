#include <cleat/device/device_state.hpp>
#include <cleat/runtime/memory/staging.hpp>
#include <cleat/runtime/state/context_state.hpp>
#include <cstdint>
#include <vector>

#include "sources.hpp"

using cleat::Buffer;
using cleat::OutOfMemory;
using cleat::detail::allocate;
using cleat::detail::Storage;

namespace {

constexpr size_t mebibyte = size_t{1} << 20;

cleat::Context capped_context(size_t bytes, bool allow_growth = true) {
  cleat::Config config;
  config.memory_fraction = (static_cast<double>(bytes) + 0.5) / static_cast<double>(test::device().global_memory());
  config.allow_growth = allow_growth;
  return cleat::Context(test::device(), config);
}

cleat::detail::Pool& pool_of(const cleat::Context& context) { return cleat::detail::state(context).pool; }

}  // namespace

TEST_CASE("the statistics count live bytes, their peak and launches") {
  const cleat::Queue queue(test::new_context());
  const cleat::Context& context = queue.context();
  {
    const Buffer<float> first(context, 1000), second(context, 500);
    CHECK(context.stats().bytes_in_use == 6000);
  }
  CHECK(test::still_works(queue));
  const cleat::Stats stats = context.stats();
  CHECK(stats.bytes_in_use == 0);
  CHECK(stats.bytes_peak == 6000);
  CHECK(stats.launches == 1);
  CHECK(stats.builds == 1);
  CHECK(stats.cache_hits == 0);
  CHECK(stats.build_seconds > 0);
}

TEST_CASE("an allocation that cannot fit is OutOfMemory, and the context stays usable") {
  const std::uint64_t largest = cleat::detail::info(test::device()).max_allocation;
  CHECK(test::throws<OutOfMemory>([&] { Buffer<char>(test::context(), largest + 1); }, "in one buffer"));
  CHECK(test::throws<OutOfMemory>([] { Buffer<float>(test::context(), SIZE_MAX / 4 + 2); }, "in one buffer"));
  CHECK(test::throws<OutOfMemory>([] { allocate(test::context(), SIZE_MAX); }, "in one buffer"));
  CHECK(test::still_works(test::queue()));
}

TEST_CASE("a warm loop allocates nothing") {
  const cleat::Context context = test::new_context();
  for (size_t round = 0; round < 100; ++round) {
    const Storage a = allocate(context, 100000 + round), b = allocate(context, 100000), c = allocate(context, 17);
    REQUIRE(a.get() != b.get());
  }
  CHECK(pool_of(context).allocations() == 3);
}

TEST_CASE("the cap counts buffers and the pool, which gives its blocks back before it refuses") {
  const cleat::Context context = capped_context(10 * mebibyte);
  const Buffer<char> kept(context, 3 * mebibyte);
  allocate(context, 6 * mebibyte);
  CHECK(pool_of(context).bytes_idle() == 6 * mebibyte);
  const Buffer<char> second(context, 5 * mebibyte);
  CHECK(pool_of(context).bytes_idle() <= 2 * mebibyte);
  CHECK(test::throws<OutOfMemory>([&] { allocate(context, 2 * mebibyte + 1); }, "8.0 MiB are in use", "10.0 MiB",
                                  "memory_fraction"));
  CHECK(allocate(context, 2 * mebibyte).bytes() == 2 * mebibyte);
  CHECK(context.stats().bytes_peak == 10 * mebibyte);
}

TEST_CASE("the pool's rounding never passes a limit") {
  constexpr size_t limit = 1000003;
  cleat::detail::Pool small(cleat::detail::raw(test::context()), {2 * limit, limit});
  const cleat::detail::Block first = small.take(limit - 1), second = small.take(limit);
  CHECK(first.capacity == limit - 1);
  CHECK(second.capacity == limit);
  SKIP_IF(test::on_simulator() || test::on_llvmpipe(), "the driver would commit all that memory");
  const auto largest = static_cast<size_t>(cleat::detail::info(test::device()).max_allocation);
  CHECK(allocate(test::new_context(), largest - 1).bytes() == largest - 1);
}

TEST_CASE("a block freed on one queue is not overwritten early from another") {
  const cleat::Context context = test::new_context();
  const cleat::Queue busy(context), eager(context);
  const cleat::Kernel kernel = cleat::Program(context, test::affine_source).kernel("affine");
  const std::vector<int> host = test::random_vector<int>(test::size_or_simulated(200003, 67), 11, -99, 99);
  const Buffer<int> out(context, host.size());
  const auto pooled = [&] { return cleat::detail::buffer_over<int>(allocate(context, sizeof(int) * host.size())); };
  {
    const Buffer<int> in = pooled();
    in.set(busy, host);
    for (int step = 1; step <= 30; ++step) kernel(busy, cleat::Grid(host.size()), out, in, step, 0);
  }
  pooled().fill(eager, 0).wait();
  CHECK(pool_of(context).allocations() == 2);
  CHECK(test::same(out.get(busy), test::affine(host, 30, 0)));
}

TEST_CASE("a block whose handle the user has seen is not reused") {
  const cleat::Context context = test::new_context();
  const cl::Buffer seen = cleat::detail::buffer_over<int>(allocate(context, 400)).native();
  CHECK(allocate(context, 400).get() != seen.get());
}

TEST_CASE("without growth the cap is claimed at once, lent to allocations, and claimed again") {
  const size_t cap = test::size_or_simulated(128, 1) * mebibyte, before = test::resident_bytes();
  const cleat::Context context = capped_context(cap, false);
  const cleat::detail::Pool& pool = pool_of(context);
  CHECK(pool.bytes_reserved() == cap);
  CHECK(context.stats().bytes_in_use == 0);
  if (before != 0 && !test::device().is_gpu()) CHECK(test::resident_bytes() > before + cap / 2);
  {
    const Buffer<char> most(context, cap - cap / 4 + 1);
    CHECK(pool.bytes_reserved() == cap / 4 - cap / 128);
    CHECK(test::throws<OutOfMemory>([&] { Buffer<char>(context, cap / 4); }, "memory_fraction"));
    CHECK(test::still_works(cleat::Queue(context)));
  }
  CHECK(pool.bytes_reserved() == cap);
}
