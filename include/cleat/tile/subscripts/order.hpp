// Chooses the order in which einsum multiplies its operands.
#pragma once

#include <cleat/codegen/nest/affine.hpp>

#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// A set of labels, one to a bit.
using LabelSet = std::uint64_t;

/// The tensors that each step multiplies. The operands are numbered first, then the products as they are made.
using Order = std::vector<std::pair<size_t, size_t>>;

inline double cell_count(LabelSet labels, const Ints& sizes) {
  double count = 1;
  for (size_t label = 0; label < sizes.size(); ++label) {
    if (((labels >> label) & 1U) != 0) count *= static_cast<double>(sizes[label]);
  }
  return count;
}

/// The order with the fewest multiplications, by trying every split of every subset of the operands.
inline Order cheapest_order(const std::vector<LabelSet>& operands, LabelSet output, const Ints& sizes) {
  const size_t everything = (size_t{1} << operands.size()) - 1;
  std::vector<LabelSet> labels(everything + 1);
  for (size_t i = 0; i < operands.size(); ++i) {
    for (size_t subset = 0; subset <= everything; ++subset) labels[subset] |= ((subset >> i) & 1U) * operands[i];
  }
  const auto kept = [&](size_t subset) { return labels[subset] & (labels[everything ^ subset] | output); };

  std::vector<double> cost(everything + 1);
  std::vector<size_t> left(everything + 1);  // 0 for a single operand
  for (size_t subset = 1; subset <= everything; ++subset) {
    for (size_t part = (subset - 1) & subset; part != 0; part = (part - 1) & subset) {
      const size_t rest = subset ^ part;
      if (part > rest) continue;
      const double total = cost[part] + cost[rest] + cell_count(kept(part) | kept(rest), sizes);
      if (left[subset] != 0 && total >= cost[subset]) continue;
      cost[subset] = total;
      left[subset] = part;
    }
  }

  Order order;
  const auto make = [&](size_t subset, const auto& recurse) -> size_t {
    if (left[subset] == 0) {
      size_t operand = 0;
      while ((subset >> operand) != 1) ++operand;
      return operand;
    }
    const size_t first = recurse(left[subset], recurse);
    const size_t second = recurse(subset ^ left[subset], recurse);
    order.emplace_back(first, second);
    return operands.size() + order.size() - 1;
  };
  make(everything, make);
  return order;
}

/// Each time, the pair with the smallest product among those that share a label; outer products come last.
inline Order greedy_order(std::vector<LabelSet> tensors, LabelSet output, const Ints& sizes) {
  std::vector<size_t> alive(tensors.size());
  std::iota(alive.begin(), alive.end(), 0);
  Order order;
  while (alive.size() > 1) {
    std::pair<bool, double> least{true, std::numeric_limits<double>::infinity()};
    std::pair<size_t, size_t> best{0, 1};
    const auto product_labels = [&](size_t i, size_t j) {
      LabelSet wanted = output;
      for (size_t other = 0; other < alive.size(); ++other)
        wanted |= other == i || other == j ? 0 : tensors[alive[other]];
      return (tensors[alive[i]] | tensors[alive[j]]) & wanted;
    };
    for (size_t j = 1; j < alive.size(); ++j) {
      for (size_t i = 0; i < j; ++i) {
        const std::pair<bool, double> cost{(tensors[alive[i]] & tensors[alive[j]]) == 0,
                                           cell_count(product_labels(i, j), sizes)};
        if (cost >= least) continue;
        least = cost;
        best = {i, j};
      }
    }
    tensors.push_back(product_labels(best.first, best.second));
    order.emplace_back(alive[best.first], alive[best.second]);
    alive[best.first] = tensors.size() - 1;
    alive.erase(alive.begin() + static_cast<std::ptrdiff_t>(best.second));
  }
  return order;
}

inline Order choose_order(const std::vector<LabelSet>& operands, LabelSet output, const Ints& sizes) {
  constexpr size_t most_to_search = 10;  // the search takes 3^n steps
  return operands.size() <= most_to_search ? cheapest_order(operands, output, sizes)
                                           : greedy_order(operands, output, sizes);
}

}  // namespace cleat::detail::tile
