// A context with two devices. PoCL makes them when asked to at start-up, so the work runs in a child.
#include <cleat/runtime/memory/transfer_commands.hpp>
#include <cstdio>
#include <string>
#include <vector>

#include "pocl.hpp"
#include "sources.hpp"

namespace {

/// The child's output, with CTX naming the given devices of PoCL.
test::ProcessResult run_on_pocl(const std::string& child, const std::string& devices,
                                test::ProcessOptions options = {}) {
  options.variables.insert(options.variables.end(),
                           {{"POCL_DEVICES", "pthread basic"}, {"CTX", "portable:" + devices}});
  options.timeout_seconds = 120;
  return test::run_child(child, {}, options);
}

}  // namespace

TEST_CHILD(on_chosen_device) { return test::still_works(cleat::Queue(cleat::create_some_context())) ? 0 : 1; }

TEST_CASE("work runs on the device that the selector names") {
  SKIP_IF(!test::can_configure_pocl(), "needs PoCL's two devices");
  test::ProcessOptions options;
  options.variables = {{"CLEAT_LOG_PLACEMENT", "1"}};
  const auto placement = [&](const char* device) {
    const test::ProcessResult result = run_on_pocl("on_chosen_device", device, options);
    CHECK(result.status == 0);
    return result.err.substr(std::min(result.err.size(), result.err.find("kernel 'affine' on ")));
  };
  const std::string first = placement("0"), second = placement("1");
  CHECK(test::contains(first, "kernel 'affine' on "));
  CHECK(test::contains(second, "kernel 'affine' on "));
  CHECK(first != second);
}

// One buffer goes back and forth, through a user's kernel and through one of cleat's, which is built for each device.
TEST_CHILD(on_both_devices) {
  const cleat::Context context = cleat::create_some_context();
  const cleat::Queue queues[] = {cleat::Queue(context), cleat::Queue(context, context.devices().at(1))};
  if (queues[0].device() == queues[1].device()) return 2;
  const cleat::Kernel kernel = cleat::Program(context, test::affine_source).kernel("affine");
  std::vector<int> expected = test::random_vector<int>(20011, 12, -9, 9);
  const cleat::Buffer<int> data(context, expected);
  for (size_t step = 1; step <= 6; ++step) {
    const int value = static_cast<int>(step);
    kernel(queues[step % 2], cleat::Grid(data.size()), data, data, 2, value);
    expected = test::affine(expected, 2, value);
    cleat::detail::fill_by_kernel(queues[1 - step % 2], cleat::detail::storage_of(data), 100 * step, 67, &value,
                                  sizeof value, nullptr);
    std::fill_n(expected.data() + 100 * step, 67, value);
  }
  std::fputs(cleat::detail::cat({context.stats().builds, " built, ", context.stats().cache_hits, " loaded"}).c_str(),
             stdout);
  return data.get(queues[0]) == expected && data.get(queues[1]) == expected ? 0 : 1;
}

TEST_CASE("two devices share a context's buffers and programs, from source and from the cache") {
  SKIP_IF(!test::can_configure_pocl(), "needs PoCL's two devices");
  for (const char* order : {"0,1", "1,0"}) {
    const test::TempFolder cache;
    test::ProcessOptions options;
    options.variables = {{"CLEAT_NO_CACHE", "0"}, {"CLEAT_CACHE_DIR", cache.path()}};
    for (const char* counts : {"3 built, 0 loaded", "0 built, 3 loaded"}) {
      const test::ProcessResult result = run_on_pocl("on_both_devices", order, options);
      CAPTURE(result.err);
      CHECK(result.status == 0);
      CHECK(test::contains(result.out, counts));
    }
  }
}

TEST_CASE("a queue needs a device of its context, and a context devices of one platform") {
  for (const cleat::Device& other : cleat::devices()) {
    if (other == test::device()) continue;
    CHECK(test::throws<cleat::InvalidArgument>([&] { cleat::Queue(test::context(), other); }, other.id()));
    if (other.platform() == test::device().platform()) continue;
    CHECK(test::throws<cleat::InvalidArgument>(
        [&] {
          cleat::Context({test::device(), other});
        },
        "different platforms"));
  }
  SKIP_IF(cleat::devices().size() == 1, "needs two devices");
}
