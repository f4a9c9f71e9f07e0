// OpenCL lets a float quotient be 2.5 units in the last place off, and a square root 3, unless the build asks for more.
#include <cleat/cleat.hpp>
#include <cmath>
#include <vector>

#include "support/support.hpp"

TEST_CASE("float quotients and square roots are the host's, on a device that offers that") {
  const auto offered = test::device().native().getInfo<CL_DEVICE_SINGLE_FP_CONFIG>();
  SKIP_IF((offered & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) == 0, "the device does not offer correct rounding");
  const size_t count = test::size_or_simulated(100003, 67);
  const std::vector<float> a = test::random_vector<float>(count, 1, 1e-3F, 1e3F);
  const std::vector<float> b = test::random_vector<float>(count, 2, 1e-3F, 1e3F);
  std::vector<float> quotients(count), roots(count);
  for (size_t i = 0; i < count; ++i) quotients[i] = a[i] / b[i], roots[i] = std::sqrt(a[i]);

  const cleat::Array<float> x = cleat::to_device(test::queue(), a), y = cleat::to_device(test::queue(), b);
  CHECK(test::same((x / x.copy()).get(), std::vector<float>(count, 1)));
  CHECK(test::same((x / y).get(), quotients));
  CHECK(test::same(cleat::sqrt(x).get(), roots));
  const cleat::Program program(test::context(), R"(
    __kernel void divide(__global float* x, __global const float* y) { x[get_global_id(0)] /= y[get_global_id(0)]; })");
  program.kernel("divide")(test::queue(), cleat::Grid(count), x, y);
  CHECK(test::same(x.get(), quotients));
}
