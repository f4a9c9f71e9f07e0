// Random shapes and views of three axes, with the place of each element worked out on the host.
#pragma once

#include <algorithm>
#include <array>

#include "helpers.hpp"

namespace array_test {

using Extents = std::array<size_t, 3>;

inline size_t count_of(const Extents& extents) { return extents[0] * extents[1] * extents[2]; }
inline Shape shape_of(const Extents& extents) { return {extents[0], extents[1], extents[2]}; }
inline Extents coordinates(size_t flat, const Extents& extents) {
  return {flat / (extents[1] * extents[2]), flat / extents[2] % extents[1], flat % extents[2]};
}

/// With from `least` to `most` elements.
inline Extents random_extents(test::Random& random, size_t least, size_t most) {
  const size_t lengths[] = {1, 2, 3, 5, 16, 19, 36, 67};
  Extents extents{};
  while (count_of(extents) < least || count_of(extents) > most)
    for (size_t& extent : extents) extent = lengths[random.index(8)];
  return extents;
}

inline Extents partly_broadcast(test::Random& random, Extents extents) {
  for (size_t& extent : extents) extent = random.index(5) == 0 ? 1 : extent;
  return extents;
}

/// The element of `own` that broadcasts to an element of `extents`.
inline size_t broadcast_source(size_t flat, const Extents& extents, const Extents& own) {
  const Extents at = coordinates(flat, extents);
  return (at[0] % own[0] * own[1] + at[1] % own[1]) * own[2] + at[2] % own[2];
}

inline Shape random_axes(test::Random& random) {
  Shape axes;
  const size_t mask = 1 + random.index(7);
  for (unsigned axis = 0; axis < 3; ++axis)
    if ((mask >> axis & 1U) != 0) axes.push_back(axis);
  return axes;
}

/// The elements that go into each result of a reduction.
template <class T>
std::vector<std::vector<T>> grouped(const std::vector<T>& elements, const Extents& extents, const Shape& axes) {
  Extents kept = extents;
  for (const std::int64_t axis : axes) kept[static_cast<size_t>(axis)] = 1;
  std::vector<std::vector<T>> groups(count_of(kept));
  for (size_t i = 0; i < elements.size(); ++i) groups[broadcast_source(i, extents, kept)].push_back(elements[i]);
  return groups;
}

/// A view with the given extents: plain, or else padded, stepped, reversed and transposed.
struct OddView {
  OddView(test::Random& random, const Extents& extents) {
    const bool plain = random.index(2) == 0;
    for (size_t turns = plain ? 0 : random.index(6); turns > 0; --turns)
      std::next_permutation(order.begin(), order.end());
    Extents firsts{};
    std::array<int, 3> steps{};
    for (size_t axis = 0; axis < 3; ++axis) {
      const int choices[] = {1, 1, 1, 2, -1, -3};
      const size_t at = order[axis], before = plain ? 0 : random.index(2);
      steps[at] = plain ? 1 : choices[random.index(6)];
      sizes[at] = before + (extents[axis] - 1) * static_cast<size_t>(std::abs(steps[at])) + 1;
      firsts[at] = steps[at] > 0 ? before : sizes[at] - 1 - before;
      slices[at] = Slice(firsts[at], {}, steps[at]);
    }
    places = tabulate(count_of(extents), [&](size_t i) {
      Extents in_base = firsts;
      for (size_t axis = 0; axis < 3; ++axis)
        in_base[order[axis]] += coordinates(i, extents)[axis] * static_cast<size_t>(steps[order[axis]]);
      return (in_base[0] * sizes[1] + in_base[1]) * sizes[2] + in_base[2];
    });
  }

  /// `base` has `count_of(sizes)` elements.
  template <class T>
  Array<T> of(const Array<T>& base) const {
    return base.reshape(shape_of(sizes))(slices[0], slices[1], slices[2]).transpose(shape_of(order));
  }

  Extents order{0, 1, 2}, sizes{};
  std::array<Slice, 3> slices;
  std::vector<size_t> places;  // of the view's elements in the base
};

}  // namespace array_test
