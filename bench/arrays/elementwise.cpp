#include <cmath>
#include <vector>

#include "boost_compute.hpp"
#include "cases.hpp"
#include "support/random.hpp"

namespace {

using cleat::Array;
using cleat::Slice;

/// Whether `z` holds `expected(i)` throughout. It is cleared, so that the next contender must write it anew.
template <class T, class Expected>
bool holds(const Array<T>& z, const Expected& expected, double tolerance) {
  const std::vector<T> got = z.get();
  z.fill(0);
  for (size_t i = 0; i < got.size(); ++i)
    if (!is_near(got[i], expected(i), tolerance)) return false;
  return true;
}

constexpr char plain_source[] = R"(
#define FOUR(p) ((global float4*)p)[i]
kernel void axpy(float a, global const float* x, global const float* y, global float* z) {
  const size_t i = get_global_id(0);
  FOUR(z) = a * FOUR(x) + FOUR(y);
}
kernel void wave(global const float* x, global float* z) {
  const size_t i = get_global_id(0);
  FOUR(z) = exp(-FOUR(x) * FOUR(x)) * cos(3 * FOUR(x));
}
kernel void stencil(global const float* u, global float* out) {
  const size_t n = get_global_size(0), j = get_global_id(0), i = get_global_id(1), at = i * n + j;
  if (i > 0 && j > 0 && i < n - 1 && j < n - 1) out[at] = u[at - n] + u[at + n] + u[at - 1] + u[at + 1] - 4 * u[at];
}
kernel void transpose(global const float* m, global float* out) {
  const size_t n = get_global_size(0), j = get_global_id(0), i = get_global_id(1);
  out[i * n + j] = m[j * n + i];
}
)";

cleat::Kernel plain(const char* name) { return cleat::Program(bench::context(), plain_source).kernel(name); }

void axpy(bench::Comparison& c, size_t n) {
  const cleat::Queue& queue = bench::queue();
  const std::vector<float> hx = test::random_vector<float>(n, 1), hy = test::random_vector<float>(n, 2);
  const Array<float> x = to_device(queue, hx), y = to_device(queue, hy), z = zeros_like(x);
  const float a = 1.5F;
  const auto check = [&] {
    return holds(
        z, [&](size_t i) { return a * hx[i] + hy[i]; }, 1e-6);
  };
  const cleat::Kernel kernel = plain("axpy");
  c.work(12e-9 * static_cast<double>(n), "GB/s");
  c.add(
      "cleat", [&] { z.assign(a * x + y); }, check);
  c.add(
      "float4 kernel", [&] { kernel(queue, cleat::Grid(n / 4), a, x, y, z); }, check);
#ifdef CLEAT_BENCH_HAS_BOOST_COMPUTE
  boost::compute::command_queue other = boost_queue();
  const BoostRange bx(x), by(y), bz(z);
  using boost::compute::lambda::_1, boost::compute::lambda::_2;
  c.add(
      "Boost.Compute",
      [&] { boost::compute::transform(bx.begin(), bx.end(), by.begin(), bz.begin(), a * _1 + _2, other); }, check);
#endif
  c.run();
}

void wave(bench::Comparison& c) {
  const size_t n = large_side() * large_side() / 4;
  const std::vector<float> hx = test::random_vector<float>(n, 1);
  const Array<float> x = to_device(bench::queue(), hx), z = zeros_like(x);
  const auto check = [&] {
    return holds(
        z, [&](size_t i) { return std::exp(-hx[i] * hx[i]) * std::cos(3 * hx[i]); }, 1e-5);
  };
  const cleat::Kernel kernel = plain("wave");
  c.work(8e-9 * static_cast<double>(n), "GB/s");
  c.add(
      "cleat", [&] { z.assign(exp(-x * x) * cos(3 * x)); }, check);
  c.add(
      "float4 kernel", [&] { kernel(bench::queue(), cleat::Grid(n / 4), x, z); }, check);
  c.run();
}

void stencil(bench::Comparison& c) {
  const size_t n = large_side() / 2;
  const std::vector<float> h = test::random_vector<float>(n * n, 1);
  const Array<float> u = to_device(bench::queue(), h, {n, n}), out = zeros_like(u);
  const auto expected = [&](size_t at) {
    const bool inside = at / n > 0 && at / n < n - 1 && at % n > 0 && at % n < n - 1;
    return inside ? h[at - n] + h[at + n] + h[at - 1] + h[at + 1] - 4 * h[at] : 0;
  };
  const auto check = [&] { return holds(out, expected, 1e-5); };
  const Slice mid(1, -1), low({}, -2), high(2, {});
  const cleat::Kernel kernel = plain("stencil");
  c.work(8e-9 * static_cast<double>(n * n), "GB/s");
  c.add(
      "cleat", [&] { out(mid, mid).assign(u(low, mid) + u(high, mid) + u(mid, low) + u(mid, high) - 4 * u(mid, mid)); },
      check);
  c.add(
      "plain kernel", [&] { kernel(bench::queue(), cleat::Grid(n, n), u, out); }, check);
  c.run();
}

void transpose(bench::Comparison& c) {
  const size_t n = large_side() / 2;
  const std::vector<float> h = test::random_vector<float>(n * n, 1);
  const Array<float> m = to_device(bench::queue(), h, {n, n}), out = zeros_like(m);
  const auto check = [&] {
    return holds(
        out, [&](size_t at) { return h[at % n * n + at / n]; }, 0);
  };
  const cleat::Kernel kernel = plain("transpose");
  c.work(8e-9 * static_cast<double>(n * n), "GB/s");
  c.add(
      "cleat", [&] { out.assign(m.transpose()); }, check);
  c.add(
      "plain kernel", [&] { kernel(bench::queue(), cleat::Grid(n, n), m, out); }, check);
  c.run();
}

void extended(bench::Comparison& c) {
  if (!bench::context().device().has_fp64()) return;
  const cleat::Queue& queue = bench::queue();
  const size_t n = large_side() * large_side() / 4;
  const std::vector<double> hx = test::random_vector<double>(n, 1), hy = test::random_vector<double>(n, 2);
  const Array<double> x = to_device(queue, hx), y = to_device(queue, hy), z = zeros_like(x);
  const Array<cleat::df64> p = cleat::cast<cleat::df64>(x), q = cleat::cast<cleat::df64>(y), r = zeros_like(p);
  const auto expected = [&](size_t i) { return 0.1 * hx[i] + hy[i]; };
  c.work(24e-9 * static_cast<double>(n), "GB/s");
  c.add(
      "df64", [&] { r.assign(0.1 * p + q); }, [&] { return holds(r, expected, 1e-13); });
  c.add(
      "double", [&] { z.assign(0.1 * x + y); }, [&] { return holds(z, expected, 1e-13); });
  c.run();
}

void square(bench::Comparison& c) {
  const std::vector<float> hx = test::random_vector<float>(large_side() * large_side() / 4, 1);
  const Array<float> x = to_device(bench::queue(), hx), z = zeros_like(x);
  const auto check = [&] {
    return holds(
        z, [&](size_t i) { return hx[i] * hx[i]; }, 1e-6);
  };
  c.work(8e-9 * static_cast<double>(hx.size()), "GB/s");
  c.add(
      "pow(x, 2)", [&] { z.assign(pow(x, 2)); }, check);
  c.add(
      "x * x", [&] { z.assign(x * x); }, check);
  c.run();
}

void costly_factor(bench::Comparison& c) {
  const size_t side = large_side() / 2;
  const std::vector<float> hx = test::random_vector<float>(side, 1, 0, 3);
  const Array<float> x = to_device(bench::queue(), hx), m = cleat::full<float>(bench::queue(), {side, side}, 2),
                     z = zeros_like(m);
  const auto w = pow(x, 1.5) * sin(x);
  const auto check = [&] {
    return holds(
        z, [&](size_t i) { return 2 * std::pow(hx[i % side], 1.5) * std::sin(hx[i % side]); }, 1e-5);
  };
  c.work(8e-9 * static_cast<double>(m.size()), "GB/s");
  c.add(
      "m * w", [&] { z.assign(m * w); }, check);
  c.add(
      "m * eval(w)", [&] { z.assign(m * eval(w)); }, check);
  c.run();
}

}  // namespace

void add_elementwise_cases() {
  bench::add("axpy/large", [](bench::Comparison& c) { axpy(c, large_side() * large_side()); });
  bench::add("axpy/256", [](bench::Comparison& c) { axpy(c, 256); });
  bench::add("axpy/df64", extended);
  bench::add("exp-cos", wave);
  bench::add("square", square);
  bench::add("costly-factor", costly_factor);
  bench::add("stencil", stencil);
  bench::add("transpose", transpose);
}
