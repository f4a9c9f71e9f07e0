// A program with a kernel, a template and a product.
#include <cleat/cleat.hpp>

#include <vector>

int main() {
  const cleat::Context ctx = cleat::create_some_context();
  const cleat::Queue queue(ctx);
  const cleat::Array<float> x = cleat::to_device(queue, std::vector<float>{1, 2, 3, 4}, {2, 2});

  const cleat::Program program(ctx, "kernel void twice(global float* x) { x[get_global_id(0)] *= 2; }");
  program.kernel("twice")(queue, cleat::Grid(4), x);

  const cleat::ElementwiseKernel shift(ctx, "float a, float *x", "x[i] += a");
  shift(1.f, x);

  return cleat::matmul(x, x).get() == std::vector<float>{44, 60, 84, 116} ? 0 : 1;
}
