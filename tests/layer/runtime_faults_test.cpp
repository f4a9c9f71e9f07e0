#include <algorithm>

#include "injection.hpp"

using injection::check_survives_faults;
using injection::Scene;

TEST_CASE("the layer sees a leaked handle") {
  REQUIRE(injection::controls() != nullptr);
  const cl::Context context = test::new_context().native();
  const long before = injection::controls()->references;
  cl_mem leaked = clCreateBuffer(context(), CL_MEM_READ_WRITE, 4, nullptr, nullptr);
  CHECK(injection::controls()->references == before + 1);
  clReleaseMemObject(leaked);
  CHECK(injection::controls()->references == before);
}

TEST_CASE("making and adopting contexts and queues survives faults") {
  check_survives_faults([](const Scene& scene) {
    const cleat::Context made = test::new_context(), adopted(made.native());
    const cleat::Queue queue(made), adopted_queue(adopted, queue.native());
    const cleat::Buffer<float> buffer(made, scene.host);
    return cleat::Buffer<float>(adopted, buffer.native()).get(adopted_queue) == scene.host;
  });
}

TEST_CASE("transfers, fills and mappings survive faults") {
  check_survives_faults([](const Scene& scene) {
    const cleat::Queue other(scene.context, cleat::Profiling::on);
    const cleat::Buffer<float> buffer(scene.context, scene.host.size(), cleat::Memory::pinned);
    scene.queue.wait_for(buffer.fill(other, 7.f));
    if (buffer.get(scene.queue) != std::vector<float>(buffer.size(), 7.f)) return false;
    if (buffer.set(other, scene.host).seconds() < 0) return false;
    const auto mapped = buffer.map(scene.queue);
    return std::equal(mapped.begin(), mapped.end(), scene.host.begin(), scene.host.end());
  });
}

TEST_CASE("building and launching a kernel survives faults") {
  const test::TempFolder cache;
  const test::ScopedVariable folder("CLEAT_CACHE_DIR", cache.path());
  std::optional<test::ScopedVariable> use_cache;
  SUBCASE("from source") {}
  SUBCASE("through the disk cache") { use_cache.emplace("CLEAT_NO_CACHE", std::nullopt); }

  check_survives_faults([](const Scene& scene) {
    const cleat::Program program(scene.context, R"(
      typedef float real;
      kernel void scale(global const real* x, real factor, global real* y) { y[0] = factor * x[0]; })");
    const cleat::Buffer<float> y(scene.context, 1);
    program.kernel("scale")(scene.queue, cleat::Grid(1), scene.earlier, 2.0, y).wait();
    return y.get(scene.queue)[0] == 2 * scene.host[0];
  });
}
