// The same work, for each of the libraries that include cleat with settings of their own.
#pragma once

#include <cleat/cleat.hpp>

#include <vector>

#ifdef _WIN32
#define LINKING_EXPORT __declspec(dllexport)
#else
#define LINKING_EXPORT __attribute__((visibility("default")))
#endif

namespace linking {

/// Each doubles the elements of `buffer` in place, through handles that made a round trip through the cl:: wrappers.
LINKING_EXPORT void double_with_newest_settings(const cleat::Queue& queue, const cleat::Buffer<float>& buffer);
LINKING_EXPORT void double_with_oldest_settings(const cleat::Queue& queue, const cleat::Buffer<float>& buffer);

static inline void double_in_place(const cleat::Queue& queue, const cleat::Buffer<float>& buffer) {
  const cleat::Queue adopted(queue.context(), queue.native());
  const cleat::Buffer<float> same(queue.context(), buffer.native());
  const cleat::Program program(queue.context(), "kernel void twice(global float* x) { x[get_global_id(0)] *= 2; }");
  cleat::Event(program.kernel("twice")(adopted, cleat::Grid(same.size()), same).native()).wait();
}

}  // namespace linking
