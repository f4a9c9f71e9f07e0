// Clusters a million points by Lloyd's k-means. The differences between points and centres are never stored.
#include <algorithm>
#include <cleat/cleat.hpp>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

using cleat::all;
using cleat::Array;
using cleat::newaxis;

constexpr size_t count = 1000000, clusters = 8, dimensions = 4;
constexpr int most_rounds = 50;

/// Point `i` is drawn around centre `i % clusters`.
Array<float> draw_points(const Array<float>& centres) {
  const Array<float> noise = cleat::Philox(1).normal<float>(centres.queue(), {count / clusters, clusters, dimensions});
  return cleat::eval(centres + noise).reshape({count, dimensions});
}

/// Moves the centres until no point changes its cluster, and gives the number of rounds.
int fit(const Array<float>& points, const Array<float>& centres) {
  const Array<std::int64_t> names = cleat::arange<std::int64_t>(points.queue(), clusters);
  Array<std::int64_t> labels = cleat::full<std::int64_t>(points.queue(), {count}, -1);
  for (int round = 1; round < most_rounds; ++round) {
    // Lazy, and of shape (count, clusters, dimensions): the sum computes each element as it needs it.
    const auto differences = points(all, newaxis) - centres;
    const Array<std::int64_t> nearest = cleat::argmin(cleat::sum(differences * differences, -1), -1);
    if (cleat::all_of(nearest == labels).item()) return round;
    labels = nearest;

    const auto member = (labels(all, newaxis) == names)(all, all, newaxis);
    const auto sizes = cleat::sum(member, 0);
    centres.assign(cleat::where(sizes > 0, cleat::sum(member * points(all, newaxis), 0) / sizes, centres));
  }
  return most_rounds;
}

int main() try {
  const cleat::Queue queue(cleat::create_some_context());
  std::vector<float> truth(clusters * dimensions);
  for (size_t k = 0; k < clusters; ++k) truth[k * dimensions + k / 2] = k % 2 == 0 ? 6 : -6;
  const Array<float> points = draw_points(cleat::to_device(queue, truth, {clusters, dimensions}));

  const Array<float> centres = points(cleat::Slice(0, clusters)).copy();
  const int rounds = fit(points, centres);

  const std::vector<float> found = centres.get();
  const bool right =
      std::equal(found.begin(), found.end(), truth.begin(), [](float a, float b) { return std::abs(a - b) < 0.02F; });
  std::printf("%d rounds on %s. The centres are %s those that the points were drawn around:\n%s\n", rounds,
              queue.device().name().c_str(), right ? "near" : "NOT near", cleat::to_string(centres).c_str());
  std::printf("Peak device memory: %.0f MB. The differences alone would take %.0f MB.\n",
              1e-6 * static_cast<double>(queue.context().stats().bytes_peak), 4e-6 * count * clusters * dimensions);
  return right ? 0 : 1;
} catch (const cleat::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
