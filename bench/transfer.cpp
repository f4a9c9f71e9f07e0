// Copying between a std::vector and a device, beside the plain OpenCL calls.
#include <algorithm>
#include <cleat/device/device_state.hpp>
#include <cstdint>
#include <vector>

#include "harness.hpp"

namespace {

void compare_transfers(bench::Comparison& c, size_t bytes, bool to_device) {
  if (bytes > cleat::detail::info(bench::context().device()).max_allocation) return;
  std::vector<std::uint32_t> data(bytes / sizeof(std::uint32_t)), seen(data.size());
  std::uint32_t state = 1;
  for (std::uint32_t& word : data) word = state = state * 1664525 + 1013904223;
  const cleat::Buffer<std::uint32_t> buffer(bench::context(), data.size());
  const cl::CommandQueue queue = bench::queue().native();
  const cl::Buffer memory = buffer.native();
  const auto write = [&] {
    clEnqueueWriteBuffer(queue(), memory(), CL_TRUE, 0, bytes, data.data(), 0, nullptr, nullptr);
  };
  const auto read = [&] {
    clEnqueueReadBuffer(queue(), memory(), CL_TRUE, 0, bytes, seen.data(), 0, nullptr, nullptr);
  };
  // It wipes the destination, so that the next contender cannot pass on this one's result.
  const auto arrived = [&] {
    if (to_device) read();
    const bool right = seen == data;
    std::fill(seen.begin(), seen.end(), 0);
    if (to_device) buffer.fill(bench::queue(), 0).wait();
    return right;
  };

  c.work(1e-9 * static_cast<double>(bytes), "GB/s");
  if (to_device) {
    c.add(
        "cleat", [&] { buffer.set(bench::queue(), data); }, arrived);
    c.add("clEnqueueWriteBuffer", write, arrived);
  } else {
    write();
    c.add(
        "cleat", [&] { buffer.get(bench::queue(), seen.data(), seen.size()); }, arrived);
    c.add("clEnqueueReadBuffer", read, arrived);
  }
  c.run();
}

}  // namespace

int main(int argc, char** argv) {
  for (const size_t mebibytes : {1024U, 64U, 16U}) {
    for (const bool to_device : {true, false}) {
      bench::add(cleat::detail::cat({to_device ? "upload/" : "download/", mebibytes, "MiB"}),
                 [=](bench::Comparison& c) { compare_transfers(c, mebibytes << 20, to_device); });
    }
  }
  return bench::main(argc, argv);
}
