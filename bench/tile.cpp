// Tile and einsum beside cleat's own routines: what the language costs, and how near its kernels come to memory speed.
#include <algorithm>
#include <cleat/tile.hpp>
#include <cmath>
#include <string>
#include <vector>

#include "harness.hpp"
#include "support/random.hpp"

namespace {

using cleat::Array;
using cleat::tile::Function;

struct Operand {
  Operand(const cleat::Shape& shape, std::uint64_t seed)
      : host(test::random_vector<float>(cleat::detail::element_count(shape), seed)),
        device(cleat::to_device(bench::queue(), host, shape)) {}

  std::vector<float> host;
  Array<float> device;
};

/// Whether the corners and a thousand other cells are what `expected(cell)` says.
template <class Expected>
bool is_right(const Array<float>& result, Expected expected) {
  const std::vector<float> values = result.get();
  test::Random random(1);
  for (size_t sample = 0; sample < 1002; ++sample) {
    const size_t cell = sample < 2 ? sample * (values.size() - 1) : random.index(values.size());
    const double want = expected(cell);
    if (!(std::abs(values[cell] - want) <= 1e-3 * (1 + std::abs(want)))) return false;
  }
  return true;
}

void matrix_product(bench::Comparison& c) {
  constexpr size_t n = 2048;
  const Operand a({n, n}, 1), b({n, n}, 2);
  const Function product(bench::context(), "function (B[X,Z], C[Z,Y]) -> (A) { A[x,y : X,Y] = +(B[x,z] * C[z,y]); }");
  Array<float> result = a.device;
  const auto check = [&] {
    return is_right(result, [&](size_t cell) {
      double sum = 0;
      for (size_t k = 0; k < n; ++k) sum += double{a.host[cell / n * n + k]} * b.host[k * n + cell % n];
      return sum;
    });
  };
  c.work(2e-9 * n * n * n, "GFLOP/s");
  c.add(
      "Tile", [&] { result = product(a.device, b.device)[0]; }, check);
  c.add(
      "cleat::matmul", [&] { result = cleat::matmul(a.device, b.device); }, check);
  c.add(
      "cleat::einsum", [&] { result = cleat::einsum("ij,jk", a.device, b.device); }, check);
  c.run();
}

enum class Window { dense, depthwise, max_pool };

/// A 3x3 window over images with channels last. Unless it is dense, a copy of the input is its yardstick.
void window_layer(bench::Comparison& c, Window kind, size_t side, size_t channels, size_t stride) {
  const size_t batch = bench::context().device().is_gpu() ? 64 : 4, out = side / stride;
  const size_t depth = kind == Window::dense ? channels : 1;
  const Operand image({batch, side, side, channels}, 1), filter({3, 3, depth, channels}, 2);
  const Function layer(bench::context(),
                       "function (I[N,H,W,C], F) -> (O) { S = " + std::to_string(stride) +
                           "; O[n,y,x,c : N,H/S,W/S,C] = " +
                           (kind == Window::dense       ? "+(I[n, S*y+r-1, S*x+s-1, i] * F[r,s,i,c]); }"
                            : kind == Window::depthwise ? "+(I[n, S*y+r-1, S*x+s-1, c] * F[r,s,0,c]); }"
                                                        : ">(I[n, S*y+r-1, S*x+s-1, c]), r < 3, s < 3; }"));
  const auto expected = [&](size_t cell) {
    const size_t channel = cell % channels, pixel = cell / channels;
    double value = kind == Window::max_pool ? -HUGE_VAL : 0;
    for (size_t term = 0; term < 9 * depth; ++term) {
      const size_t y = pixel / out % out * stride + term / depth / 3 - 1,
                   x = pixel % out * stride + term / depth % 3 - 1;
      if (y >= side || x >= side) continue;
      const double input =
          image.host[((pixel / out / out * side + y) * side + x) * channels + (depth > 1 ? term % depth : channel)];
      value =
          kind == Window::max_pool ? std::max(value, input) : value + input * filter.host[term * channels + channel];
    }
    return value;
  };

  Array<float> result = image.device;
  c.add(
      "Tile", [&] { result = layer(image.device, filter.device)[0]; }, [&] { return is_right(result, expected); });
  const auto cells = static_cast<double>(batch * out * out * channels);
  if (kind == Window::dense) {
    c.work(18e-9 * cells * static_cast<double>(depth), "GFLOP/s");
  } else {
    c.work(4e-9 * (cells + static_cast<double>(image.host.size())), "GB/s");
  }
  if (kind != Window::dense && stride == 1) {
    c.add(
        "a copy", [&] { result = image.device.copy(); }, [&] { return result.get() == image.host; });
  }
  c.run();
}

void sums(bench::Comparison& c, int axis) {
  const size_t n = bench::context().device().is_gpu() ? 8192 : 4096;
  const Operand x({n, n}, 1);
  const Function total(bench::context(), axis == 0 ? "function (X[R,C]) -> (O) { O[c : C] = +(X[r,c]); }"
                                                   : "function (X[R,C]) -> (O) { O[r : R] = +(X[r,c]); }");
  Array<float> result = x.device;
  const auto check = [&] {
    return is_right(result, [&](size_t cell) {
      double sum = 0;
      for (size_t i = 0; i < n; ++i) sum += x.host[axis == 0 ? i * n + cell : cell * n + i];
      return sum;
    });
  };
  c.work(4e-9 * static_cast<double>(n * n), "GB/s");
  c.add(
      "Tile", [&] { result = total(x.device)[0]; }, check);
  c.add(
      "cleat::sum", [&] { result = cleat::sum(x.device, axis); }, check);
  c.run();
}

void transposition(bench::Comparison& c) {
  const size_t n = bench::context().device().is_gpu() ? 8000 : 3000;
  const Operand x({n, n}, 1);
  Array<float> result = x.device;
  const auto check = [&] { return is_right(result, [&](size_t cell) { return x.host[cell % n * n + cell / n]; }); };
  c.work(8e-9 * static_cast<double>(n * n), "GB/s");
  c.add(
      "cleat::einsum", [&] { result = cleat::einsum("ij->ji", x.device); }, check);
  c.add(
      "transpose().copy()", [&] { result = x.device.transpose().copy(); }, check);
  c.run();
}

}  // namespace

int main(int argc, char** argv) {
  using bench::Comparison;
  bench::add("tile/matmul/2048", matrix_product);
  bench::add("tile/dense/56x56x64", [](Comparison& c) { window_layer(c, Window::dense, 56, 64, 1); });
  bench::add("tile/depthwise/56x56x128", [](Comparison& c) { window_layer(c, Window::depthwise, 56, 128, 1); });
  bench::add("tile/depthwise/14x14x512", [](Comparison& c) { window_layer(c, Window::depthwise, 14, 512, 1); });
  bench::add("tile/depthwise/112x112x64/stride2",
             [](Comparison& c) { window_layer(c, Window::depthwise, 112, 64, 2); });
  bench::add("tile/max_pool/112x112x64/stride2", [](Comparison& c) { window_layer(c, Window::max_pool, 112, 64, 2); });
  bench::add("tile/sum/columns", [](Comparison& c) { sums(c, 0); });
  bench::add("tile/sum/rows", [](Comparison& c) { sums(c, 1); });
  bench::add("tile/transpose", transposition);
  return bench::main(argc, argv);
}
