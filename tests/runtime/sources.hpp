// A kernel that several tests share, so that the driver compiles it once.
#pragma once

#include <vector>

#include "support/support.hpp"

namespace test {

inline constexpr char affine_source[] = R"(
__kernel void affine(__global int* out, __global const int* in, int scale, int shift) {
  out[get_global_id(0)] = scale * in[get_global_id(0)] + shift;
}
)";

inline std::vector<int> affine(std::vector<int> values, int scale, int shift) {
  for (int& value : values) value = scale * value + shift;
  return values;
}

/// Runs the program's `affine` on seeded data, and compares with the host.
inline Verdict affine_is_right(const cleat::Program& program, const cleat::Queue& queue, int scale = 3) {
  const std::vector<int> host = random_vector<int>(67, 1, -1000, 1000);
  const cleat::Buffer<int> in(queue.context(), host), out(queue.context(), host.size());
  program.kernel("affine")(queue, cleat::Grid(host.size()), out, in, scale, 7);
  return same(out.get(queue), affine(host, scale, 7));
}

inline Verdict still_works(const cleat::Queue& queue) {
  return affine_is_right(cleat::Program(queue.context(), affine_source), queue);
}

}  // namespace test
