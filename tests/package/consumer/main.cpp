#include <cleat/cleat.hpp>
#include <cstdio>
#include <vector>

int main() {
  const cleat::Context ctx = cleat::create_some_context();
  const cleat::Queue queue(ctx);
  const cleat::Buffer<int> x(ctx, std::vector<int>{21});
  cleat::Program(ctx, "kernel void twice(global int* x) { x[0] *= 2; }").kernel("twice")(queue, cleat::Grid(1), x);
  std::printf("%d\n", x.get(queue)[0]);
}
