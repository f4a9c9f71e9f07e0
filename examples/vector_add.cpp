// Adds two vectors with a kernel of your own, and checks the result on the host.
#include <cleat/cleat.hpp>

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

constexpr char source[] = R"(
__kernel void sum(__global const float* a, __global const float* b, __global float* result) {
  const size_t i = get_global_id(0);
  result[i] = a[i] + b[i];
}
)";

int main() try {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform;
  std::vector<float> a(50000), b(50000);
  for (float& x : a) x = uniform(random);
  for (float& x : b) x = uniform(random);

  const cleat::Context ctx = cleat::create_some_context();
  const cleat::Queue queue(ctx);
  const cleat::Buffer<float> a_g(ctx, a), b_g(ctx, b), result_g(ctx, a.size());
  const cleat::Program program(ctx, source);
  program.kernel("sum")(queue, cleat::Grid(a.size()), a_g, b_g, result_g);
  const std::vector<float> result = result_g.get(queue);

  double squares = 0;
  for (size_t i = 0; i < a.size(); ++i) squares += std::pow(result[i] - (a[i] + b[i]), 2);
  std::printf("Added %zu floats on %s\nNorm of the error: %g\n", a.size(), ctx.device().name().c_str(),
              std::sqrt(squares));
  return squares == 0 ? 0 : 1;
} catch (const cleat::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
