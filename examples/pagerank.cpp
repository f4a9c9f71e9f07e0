// Ranks the pages of a random web, in which a few pages get most of the links, by repeated sparse products.
#include <cleat/sparse.hpp>
#include <cstdio>

using cleat::Array;

int main() {
  constexpr int pages = 100000, links = 800000;
  constexpr double damping = 0.85;
  const cleat::Queue queue(cleat::create_some_context());
  cleat::Philox random(1);
  const Array<int> from = cleat::cast<int>(random.uniform<float>(queue, links, 0, pages - 1));
  const Array<int> to = cleat::cast<int>(pow(random.uniform<float>(queue, links), 4) * (pages - 1));

  const Array<float> degrees = cleat::cast<float>(bincount(from, pages));
  const cleat::sparse::Csr<float> follow(Array<float>(damping / take(degrees, from)), to, from, {pages, pages});

  Array<float> ranks = cleat::full<float>(queue, pages, 1.0 / pages);
  int steps = 0;
  for (float change = 1; change > 1e-6 && steps < 100; ++steps) {
    // Whoever follows no link starts again anywhere.
    const Array<float> followed = matmul(follow, ranks), next = followed + (1 - sum(followed)) / pages;
    change = sum(abs(next - ranks)).item();
    ranks = next;
  }

  const auto best = argmax(ranks).item();
  std::printf("after %d steps, page %d leads with %.1f%% of all visits\n", steps, static_cast<int>(best),
              100 * ranks(best).item());
  return steps < 100 && best == 0 ? 0 : 1;
}
