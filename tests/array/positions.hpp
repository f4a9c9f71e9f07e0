// The elements of a layout, listed one by one.
#pragma once

#include <algorithm>
#include <cleat/core/layout.hpp>
#include <cstdint>
#include <vector>

namespace array_test {

using Positions = std::vector<std::int64_t>;

inline Positions positions(const cleat::detail::Layout& layout) {
  Positions list{layout.offset};
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    Positions longer;
    for (const std::int64_t start : list)
      for (std::int64_t i = 0; i < layout.shape[axis]; ++i) longer.push_back(start + i * layout.strides[axis]);
    list = longer;
  }
  return list;
}

inline bool share_an_element(const cleat::detail::Layout& a, const cleat::detail::Layout& b) {
  const Positions of_a = positions(a), of_b = positions(b);
  return std::find_first_of(of_a.begin(), of_a.end(), of_b.begin(), of_b.end()) != of_a.end();
}

}  // namespace array_test
