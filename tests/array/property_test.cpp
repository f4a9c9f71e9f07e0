// Random expressions on random views, against an evaluator on the host that shares no code with the library.
#include <algorithm>
#include <numeric>

#include "odd_view.hpp"

namespace array_test {

/// The values are small whole numbers, so that float arithmetic is exact.
template <class T>
class Trial {
 public:
  explicit Trial(std::uint64_t seed)
      : random_(seed), extents_(random_extents(random_, 1, test::size_or_simulated(200000, 1500))) {}

  void check_assignment() {
    const Window target = window(extents_);
    // The target's own mirror image overlaps it.
    Value source = expression(2);
    if (random_.index(2) == 0) {
      source.device = source.device + target.view(all, all, Slice({}, {}, -1));
      for (size_t i = 0; i < source.host.size(); ++i)
        source.host[i] += target.memory[target.places[i + extents_[2] - 1 - 2 * (i % extents_[2])]];
    }
    std::vector<T> expected = target.memory;
    for (size_t i = 0; i < source.host.size(); ++i) expected[target.places[i]] = source.host[i];
    target.view.assign(source.device);
    CHECK(holds(target.base, expected));
  }

  void check_reduction() {
    const Value source = expression(1);
    const auto input = broadcast_to(source.device, shape_of(extents_));
    const Shape axes = random_axes(random_);
    const auto groups = grouped(source.host, extents_, axes);
    std::vector<double> sums, least, places;
    for (const std::vector<T>& group : groups) {
      sums.push_back(std::accumulate(group.begin(), group.end(), 0.0));
      least.push_back(static_cast<double>(*std::min_element(group.begin(), group.end())));
      places.push_back(static_cast<double>(std::max_element(group.begin(), group.end()) - group.begin()));
    }
    const size_t choice = random_.index(3);
    if (choice == 0) CHECK(test::close(sum(input, axes).get(), sums, 0));
    if (choice == 1) CHECK(test::close(min(input, axes).get(), least, 0));
    if (choice == 2) CHECK(test::close(argmax(input, axes).get(), places, 0));
  }

 private:
  struct Value {
    Expr<T> device;
    std::vector<T> host;  // broadcast to the trial's extents
  };

  struct Window {
    std::vector<T> memory;
    Array<T> base, view;
    std::vector<size_t> places;  // of the view's elements in the memory
  };

  Window window(const Extents& extents) {
    const OddView odd(random_, extents);
    const auto memory =
        tabulate(count_of(odd.sizes), [this](size_t) { return static_cast<T>(random_.integer(-9, 9)); });
    const Array<T> base = up(memory);
    return {memory, base, odd.of(base), odd.places};
  }

  Value leaf() {
    const Extents own = partly_broadcast(random_, extents_);
    const Window source = window(own);
    return {own[0] == 1 ? source.view(0) : source.view, tabulate(count_of(extents_), [&](size_t i) {
              return source.memory[source.places[broadcast_source(i, extents_, own)]];
            })};
  }

  Value expression(int depth) {
    if (depth == 0) return leaf();
    const Value a = expression(depth - 1), b = expression(static_cast<int>(random_.index(static_cast<size_t>(depth))));
    const auto c = static_cast<T>(random_.integer(-3, 3));
    const auto both = [&](const Expr<T>& device, auto host) {
      return Value{device, tabulate(a.host.size(), [&](size_t i) -> T { return host(a.host[i], b.host[i]); })};
    };
    const Expr<T>&x = a.device, &y = b.device;
    switch (random_.index(5)) {
      case 0:
        return both(x + c * y, [c](T p, T q) { return p + c * q; });
      case 1:
        return both(x * y, [](T p, T q) { return p * q; });
      case 2:
        return both(maximum(x, y) - x, [](T p, T q) { return std::max(p, q) - p; });
      case 3:
        return both(where(x < y && y != c, -x, y), [c](T p, T q) { return p < q && q != c ? -p : q; });
      default:
        return both(abs(x) - cleat::cast<std::int8_t>(clip(y, -5, 5)),
                    [](T p, T q) { return std::abs(p) - std::clamp<T>(q, -5, 5); });
    }
  }

  test::Random random_;
  Extents extents_;
};

void run_trials(std::uint64_t first, std::uint64_t last) {
  for (std::uint64_t seed = first; seed < last; ++seed) {
    CAPTURE(seed);
    if (seed % 4 == 0) Trial<float>(seed).check_assignment();
    if (seed % 4 == 1) Trial<float>(seed).check_reduction();
    if (seed % 4 == 2) Trial<std::int64_t>(seed).check_assignment();
    if (seed % 4 == 3) Trial<int>(seed).check_reduction();
  }
}

TEST_CASE("random expressions on random views match the host") { run_trials(0, 12); }

TEST_CASE("many more random expressions match the host" * doctest::test_suite("slow")) { run_trials(12, 160); }

}  // namespace array_test
