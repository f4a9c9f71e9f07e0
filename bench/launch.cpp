// The host's cost of a warm, checked Kernel launch, beside the bare OpenCL calls.
#include <vector>

#include "harness.hpp"

namespace {

constexpr char source[] = R"(
__kernel void add(__global const float* a, __global const float* b, __global float* sum, int n) {
  const int i = get_global_id(0);
  if (i < n) sum[i] += a[i] + b[i];
})";

constexpr size_t items = 64;
constexpr int launches = 500;

struct Operands {
  cleat::Buffer<float> a{bench::context(), std::vector<float>(items, 1.f)};
  cleat::Buffer<float> b{bench::context(), std::vector<float>(items, 2.f)};
  cleat::Buffer<float> sum{bench::context(), std::vector<float>(items, 0.f)};

  bool every_launch_ran() const { return sum.get(bench::queue()) == std::vector<float>(items, 3.f * launches); }
};

// A cleat launch always returns an event, so the bare calls are timed both with and without one.
void add_bare_calls(bench::Comparison& c, const char* name, const cleat::Kernel& kernel, bool with_event) {
  const Operands data;
  const auto call = [native = kernel.native(), queue = bench::queue().native(), a = data.a.native(),
                     b = data.b.native(), sum = data.sum.native(), with_event] {
    const cl_int n = items;
    for (int i = 0; i < launches; ++i) {
      clSetKernelArg(native(), 0, sizeof(cl_mem), &a());
      clSetKernelArg(native(), 1, sizeof(cl_mem), &b());
      clSetKernelArg(native(), 2, sizeof(cl_mem), &sum());
      clSetKernelArg(native(), 3, sizeof n, &n);
      cl_event event = nullptr;
      clEnqueueNDRangeKernel(queue(), native(), 1, nullptr, &items, &items, 0, nullptr, with_event ? &event : nullptr);
      if (with_event) clReleaseEvent(event);
    }
  };
  c.add(name, call, [data] { return data.every_launch_ran(); });
}

void compare_launches(bench::Comparison& c) {
  const cleat::Kernel kernel = cleat::Program(bench::context(), source).kernel("add");
  const Operands data;
  const auto call = [&] {
    for (int i = 0; i < launches; ++i)
      kernel(bench::queue(), cleat::Grid(items).local(items), data.a, data.b, data.sum, items);
  };
  c.work(1e-3 * launches, "thousand launches/s");
  c.add("cleat", call, [&] { return data.every_launch_ran(); });
  for (const bool with_event : {false, true}) {
    add_bare_calls(c, with_event ? "bare, with an event" : "bare",
                   cleat::Program(bench::context(), source).kernel("add"), with_event);
  }
  c.run();
}

}  // namespace

int main(int argc, char** argv) {
  bench::add("launch", compare_launches);
  return bench::main(argc, argv);
}
