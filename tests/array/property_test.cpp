// Random expressions on random views, against an evaluator on the host that shares no code with the library.
#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "helpers.hpp"

namespace array_test {

using Extents = std::array<size_t, 3>;

size_t count_of(const Extents& extents) { return extents[0] * extents[1] * extents[2]; }
Shape shape_of(const Extents& extents) { return {extents[0], extents[1], extents[2]}; }
Extents coordinates(size_t flat, const Extents& extents) {
  return {flat / (extents[1] * extents[2]), flat / extents[2] % extents[1], flat % extents[2]};
}

/// The values are small whole numbers, so that float arithmetic is exact.
template <class T>
class Trial {
 public:
  explicit Trial(std::uint64_t seed) : random_(seed) {
    const size_t lengths[] = {1, 2, 3, 5, 16, 19, 36, 67};
    do {
      for (size_t& extent : extents_) extent = lengths[random_.index(8)];
    } while (count_of(extents_) > test::size_or_simulated(200000, 1500));
  }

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
    Shape axes;
    const size_t mask = 1 + random_.index(7);
    for (int axis = 0; axis < 3; ++axis)
      if ((mask >> axis & 1U) != 0) axes.push_back(axis);
    std::map<Extents, std::vector<T>> groups;
    for (size_t i = 0; i < source.host.size(); ++i) {
      Extents key = coordinates(i, extents_);
      for (const std::int64_t axis : axes) key[static_cast<size_t>(axis)] = 0;
      groups[key].push_back(source.host[i]);
    }
    std::vector<double> sums, least, places;
    for (const auto& [key, group] : groups) {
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

  /// A view with these extents: plain, or else padded, stepped, reversed and transposed.
  Window window(const Extents& extents) {
    const bool plain = random_.index(2) == 0;
    Extents order{0, 1, 2}, sizes{}, firsts{};
    for (size_t turns = plain ? 0 : random_.index(6); turns > 0; --turns)
      std::next_permutation(order.begin(), order.end());
    std::array<int, 3> steps{};
    std::array<Slice, 3> slices;
    for (size_t axis = 0; axis < 3; ++axis) {
      const int choices[] = {1, 1, 1, 2, -1, -3};
      const size_t at = order[axis], before = plain ? 0 : random_.index(2);
      steps[at] = plain ? 1 : choices[random_.index(6)];
      sizes[at] = before + (extents[axis] - 1) * static_cast<size_t>(std::abs(steps[at])) + 1;
      firsts[at] = steps[at] > 0 ? before : sizes[at] - 1 - before;
      slices[at] = Slice(firsts[at], {}, steps[at]);
    }
    const auto places = tabulate(count_of(extents), [&](size_t i) {
      Extents in_base = firsts;
      for (size_t axis = 0; axis < 3; ++axis)
        in_base[order[axis]] += coordinates(i, extents)[axis] * static_cast<size_t>(steps[order[axis]]);
      return (in_base[0] * sizes[1] + in_base[1]) * sizes[2] + in_base[2];
    });
    const auto memory = tabulate(count_of(sizes), [this](size_t) { return static_cast<T>(random_.integer(-9, 9)); });
    const Array<T> base = up(memory).reshape(shape_of(sizes));
    return {memory, base, base(slices[0], slices[1], slices[2]).transpose(shape_of(order)), places};
  }

  Value leaf() {
    Extents own = extents_;
    for (size_t& extent : own) extent = random_.index(5) == 0 ? 1 : extent;
    const Window source = window(own);
    return {own[0] == 1 ? source.view(0) : source.view, tabulate(count_of(extents_), [&](size_t i) {
              const Extents at = coordinates(i, extents_);
              return source.memory[source.places[(at[0] % own[0] * own[1] + at[1] % own[1]) * own[2] + at[2] % own[2]]];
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
  Extents extents_{};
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
