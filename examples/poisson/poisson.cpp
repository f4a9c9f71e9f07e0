// Solves Poisson's equation on a periodic square by Fourier transforms, for a source whose solution is known.
#include <cleat/fft.hpp>
#include <cstdio>

using cleat::all;
using cleat::Array;
using cleat::newaxis;
namespace fft = cleat::fft;

int main() {
  constexpr int n = 60;
  constexpr double step = 6.283185307179586 / n;
  const cleat::Queue queue(cleat::create_some_context());
  const Array<float> x = cleat::arange<float>(queue, n) * step, y = x(all, newaxis);
  const Array<float> exact = exp(sin(x)) * cos(2 * y), source = (square(cos(x)) - sin(x) - 4) * exact;

  // The Laplacian multiplies each wave by minus its number squared. The solution's mean is free, and is set to zero.
  const Array<float> squares =
      square(fft::rfftfreq(queue, n, 1.0 / n)) + square(fft::fftfreq(queue, n, 1.0 / n)(all, newaxis));
  const Array<float> solution = fft::irfft2(fft::rfft2(source) * where(squares > 0, -1 / squares, 0));

  const float error = max(abs(solution - exact)).item();
  std::printf("the largest error on %d by %d points is %.1e\n", n, n, error);
  return error < 1e-4 ? 0 : 1;
}
