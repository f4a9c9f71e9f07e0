// Fits a Gaussian process to noisy samples of a curve. Its three settings climb the likelihood's gradient, which goes
// through a Cholesky factor.
#include <cleat/linalg.hpp>
#include <cstdio>

using cleat::Tensor;
using cleat::Tensors;
namespace linalg = cleat::linalg;

constexpr int n = 300;
constexpr double noise = 0.2;

/// `settings` are the logarithms of the length scale, the amplitude and the noise.
Tensor covariance(const Tensor& a, const Tensor& b, const Tensor& settings) {
  return exp(2 * settings(1) - square((a(cleat::all, cleat::newaxis) - b) / exp(settings(0))) / 2);
}

Tensor curve(const Tensor& x) { return sin(x) + sin(3 * x) / 2; }

int main() {
  const cleat::Queue queue(cleat::create_some_context());
  cleat::Philox random(1);
  const Tensor x = random.uniform<float>(queue, n, 0, 10), y = eval(curve(x) + noise * random.normal<float>(queue, n));
  const Tensor identity = cleat::eye<float>(queue, n);
  const auto noisy = [&](const Tensor& settings) {
    return covariance(x, x, settings) + exp(2 * settings(2)) * identity;
  };

  const cleat::Compiled improve = cleat::compile([&](const Tensors& given) -> Tensors {
    const Tensor l = linalg::cholesky(noisy(given[0]));
    const Tensor loss = sum(square(linalg::solve_triangular(l, y, {true}))) / 2 + sum(log(diagonal(l)));
    return {given[0] - 0.05 * tanh(grad(loss, given)[0] / 20)};
  });
  Tensor settings = cleat::zeros<float>(queue, 3);
  for (int step = 0; step < 60; ++step) settings = improve({settings})[0];

  const Tensor places = cleat::linspace<float>(queue, 0.5, 9.5, 100);
  const Tensor predicted = matmul(covariance(places, x, settings), linalg::solve(noisy(settings), y));
  const float error = sqrt(mean(square(predicted - curve(places)))).as<float>().item();
  const std::vector<float> found = exp(settings).as<float>().get();
  std::printf("length %.2f, amplitude %.2f, noise %.3f (truly %.1f); the curve is off by %.3f\n", found[0], found[1],
              found[2], noise, error);
  return error < noise / 2 && std::abs(found[2] - noise) < noise / 4 ? 0 : 1;
}
