// Solves Poisson's equation on a 128 by 128 grid by conjugate gradients, with the five-point Laplacian.
//
//   conjugate_gradients [double|df64]
//
// The default is double, or df64 on a device without FP64. The solver is the same for both.
#include <chrono>
#include <cleat/cleat.hpp>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

using cleat::Array;
using cleat::Slice;

constexpr size_t n = 128, side = n + 2;  // the grids have a border of zeros
constexpr double tolerance = 1e-10;
constexpr int most_iterations = 2000;

template <class Real>
Array<Real> solve(const Array<Real>& b, int& iterations) {
  const Slice mid(1, -1), low({}, -2), high(2, {});
  Array<Real> x = cleat::zeros_like(b), r = b.copy(), p = b.copy(), q = cleat::zeros_like(b);
  Array<Real> rr = cleat::sum(r * r);  // of rank 0: it stays on the device
  const double goal = tolerance * tolerance * rr.item();
  for (iterations = 0; iterations < most_iterations && rr.item() > goal; ++iterations) {
    q(mid, mid).assign(4 * p(mid, mid) - p(low, mid) - p(high, mid) - p(mid, low) - p(mid, high));
    const auto alpha = rr / cleat::sum(p * q);
    x += alpha * p;
    r -= alpha * q;
    const Array<Real> next = cleat::sum(r * r);
    p.assign(r + next / rr * p);
    rr = next;
  }
  return x;
}

/// |b - Ax| / |b|, computed on the host.
template <class Real>
double relative_residual(const std::vector<Real>& x, const std::vector<Real>& b) {
  double residual = 0, whole = 0;
  for (size_t i = 1; i <= n; ++i) {
    for (size_t at = i * side + 1; at <= i * side + n; ++at) {
      residual += std::pow(b[at] - (4 * x[at] - x[at - side] - x[at + side] - x[at - 1] - x[at + 1]), 2);
      whole += b[at] * b[at];
    }
  }
  return std::sqrt(residual / whole);
}

template <class Real>
bool run(const cleat::Queue& queue) {
  std::vector<Real> load(n * n);
  for (size_t i = 0; i < load.size(); ++i) load[i] = std::sin(static_cast<double>(i * i));
  const Array<Real> b = cleat::zeros<Real>(queue, {side, side});
  b(Slice(1, -1), Slice(1, -1)).set(load);

  int iterations = 0;
  const double built_before = queue.context().stats().build_seconds;
  const auto start = std::chrono::steady_clock::now();
  const std::vector<Real> x = solve(b, iterations).get();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const double residual = relative_residual(x, b.get());
  std::printf("%d iterations in %.3f s, %.3f s of them spent building kernels\nRelative residual: %.3g\n", iterations,
              elapsed.count(), queue.context().stats().build_seconds - built_before, residual);
  // The solver updates its residual, which drifts a little from the true one.
  return residual < 1.1 * tolerance;
}

int main(int argc, char** argv) try {
  const std::string given = argc > 1 ? argv[1] : "";
  if (argc > 2 || (argc == 2 && given != "double" && given != "df64")) {
    std::fprintf(stderr, "usage: %s [double|df64]\n", argv[0]);
    return 2;
  }
  const cleat::Queue queue(cleat::create_some_context());
  const bool in_double = given.empty() ? queue.device().has_fp64() : given == "double";
  std::printf("Solving in %s on %s\n", in_double ? "double" : "df64", queue.device().name().c_str());
  return (in_double ? run<double>(queue) : run<cleat::df64>(queue)) ? 0 : 1;
} catch (const cleat::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
