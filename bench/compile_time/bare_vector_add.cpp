// The twin of examples/vector_add.cpp on the Khronos bindings alone.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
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
  std::vector<float> a(50000), b(50000), result(50000);
  for (float& x : a) x = uniform(random);
  for (float& x : b) x = uniform(random);

  const cl::Context context(CL_DEVICE_TYPE_DEFAULT);
  cl::CommandQueue queue(context);
  const cl::Buffer a_g(context, a.begin(), a.end(), true), b_g(context, b.begin(), b.end(), true);
  const cl::Buffer result_g(context, CL_MEM_WRITE_ONLY, a.size() * sizeof(float));
  const cl::Program program(context, source, true);
  cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::Buffer> sum(program, "sum");
  sum(cl::EnqueueArgs(queue, cl::NDRange(a.size())), a_g, b_g, result_g);
  queue.enqueueReadBuffer(result_g, CL_TRUE, 0, a.size() * sizeof(float), result.data());

  double squares = 0;
  for (size_t i = 0; i < a.size(); ++i) squares += std::pow(result[i] - (a[i] + b[i]), 2);
  std::printf("Added %zu floats on %s\nNorm of the error: %g\n", a.size(),
              context.getInfo<CL_CONTEXT_DEVICES>()[0].getInfo<CL_DEVICE_NAME>().c_str(), std::sqrt(squares));
  return squares == 0 ? 0 : 1;
} catch (const cl::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
