// Lets heat spread over a square plate with cold edges, and saves the temperature as a picture.
//
//   heat [PICTURE.ppm]
#include <algorithm>
#include <cleat/cleat.hpp>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <utility>
#include <vector>

using cleat::Array;
using cleat::Slice;

constexpr size_t n = 256;
constexpr int steps = 400;
constexpr float rate = 0.2F;  // stable up to 0.25

/// A hot ring around a hot bar.
Array<float> initial_plate(const cleat::Queue& queue) {
  const Array<float> x = cleat::linspace<float>(queue, -1, 1, n), y = x(cleat::all, cleat::newaxis);
  const auto ring = cleat::abs(cleat::hypot(x, y) - 0.6) < 0.08;
  const auto bar = cleat::abs(x) < 0.3 && cleat::abs(y) < 0.1;
  return cleat::cast<float>(ring || bar);
}

Array<float> diffuse(const Array<float>& start) {
  const Slice mid(1, -1), low({}, -2), high(2, {});
  Array<float> u = start.copy(), next = start.copy();
  for (int step = 0; step < steps; ++step) {
    next(mid, mid).assign(u(mid, mid) +
                          rate * (u(low, mid) + u(high, mid) + u(mid, low) + u(mid, high) - 4 * u(mid, mid)));
    std::swap(u, next);
  }
  return u;
}

/// The largest difference from the same steps on the host.
float error_of(const std::vector<float>& result, std::vector<float> u) {
  std::vector<float> next = u;
  for (int step = 0; step < steps; ++step, std::swap(u, next))
    for (size_t i = 1; i + 1 < n; ++i)
      for (size_t at = i * n + 1; at + 1 < (i + 1) * n; ++at)
        next[at] = u[at] + rate * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1] - 4 * u[at]);
  float worst = 0;
  for (size_t at = 0; at < u.size(); ++at)
    worst = std::isnan(result[at]) ? HUGE_VALF : std::max(worst, std::abs(result[at] - u[at]));
  return worst;
}

/// From black through red and yellow to white.
bool save_picture(const Array<float>& u, const char* path) {
  const auto heat = (u / cleat::max(u))(cleat::ellipsis, cleat::newaxis);
  const Array<float> channel = cleat::arange<float>(u.queue(), 3);
  const std::vector<std::uint8_t> pixels = cleat::cast<std::uint8_t>(255 * cleat::clip(3 * heat - channel, 0, 1)).get();
  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << n << ' ' << n << "\n255\n";
  file.write(reinterpret_cast<const char*>(pixels.data()), static_cast<std::streamsize>(pixels.size()));
  return file.flush().good();
}

int main(int argc, char** argv) try {
  const char* const path = argc > 1 ? argv[1] : "heat.ppm";
  if (argc > 2 || path[0] == '-') {
    std::fprintf(stderr, "usage: %s [PICTURE.ppm]\n", argv[0]);
    return 2;
  }
  const cleat::Queue queue(cleat::create_some_context());
  const Array<float> start = initial_plate(queue), end = diffuse(start);
  const float error = error_of(end.get(), start.get());
  std::printf("%d steps on %s\nLargest difference from the host: %g\n", steps, queue.device().name().c_str(), error);
  if (!save_picture(end, path)) {
    std::perror(path);
    return 2;
  }
  std::printf("Saved %s\n", path);
  return error < 1e-4F ? 0 : 1;
} catch (const cleat::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
