// Shares a long aggregation among work-items, by turning parts of its loops into axes of a tensor of partial results.
#pragma once

#include <cleat/codegen/nest/contraction.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace cleat::detail::tile {

/// How many cells a GPU's work-item should take: a vector of them for each tap, if the terms are windows of one operand
/// times another, as for the weights of a depthwise convolution. That operand is then read once.
inline Int cells_per_item(const Nest& nest, const std::vector<Affine>& addresses, const NestTarget& target) {
  Int taps = 1, vector = 1;
  for (size_t v = 0; v < nest.rank; ++v) {
    const Int size = nest.ranges[v].count();
    const auto steps = [&](Int by) {
      return std::count_if(addresses.begin(), addresses.end(), [&](const Affine& address) { return address[v] == by; });
    };
    if (size <= most_taps_in_tile && steps(0) == 1) taps *= size;
    if (size % target.width == 0 && steps(1) == 2) vector = target.width;
  }
  return target.cpu || addresses.size() != 2 || taps == 1 || taps > most_taps ? 1 : taps * vector;
}

/// The most terms that one work-item should gather for a cell.
inline Int terms_per_item(const Nest& nest, const std::vector<Affine>& addresses, const NestTarget& target) {
  const Int terms = nest.terms(), each = cells_per_item(nest, addresses, target);
  const Int tiles = ceil_div(product(nest.shape()), each);
  const Int worth_a_launch = target.cpu ? 4096 : 128;
  if (terms <= worth_a_launch || tiles >= target.busy_items) return target.max_terms;
  const Int items = (each > 1 ? 1 : 2) * target.busy_items;
  return std::min(std::max(terms / ceil_div(items, tiles), worth_a_launch / 8), target.max_terms);
}

/// How many neighbours should share the innermost loop, turn about, so that together they read a contiguous run: 1,
/// unless that loop is long and streams through a tensor that no two cells share.
inline Int lanes_of(const Nest& nest, const std::vector<Affine>& addresses, const NestTarget& target) {
  if (nest.variables() == nest.rank) return 1;
  const size_t inner = nest.variables() - 1;
  const Int lanes = target.cpu ? target.width : 32;
  if (nest.is_limited(inner) || nest.turns(inner) < 8 * lanes) return 1;
  bool streams = false;
  for (const Affine& address : addresses) {
    if (address[inner] != 0 && address[inner] != 1) return 1;
    bool shared = false;
    for (size_t v = 0; v < nest.rank; ++v) shared = shared || (address[v] == 0 && nest.ranges[v].count() > 1);
    streams = streams || (address[inner] == 1 && !shared);
  }
  return streams ? lanes : 1;
}

/// Deals the turns of the innermost loop out to a new last axis.
inline void deal_lanes(Nest& nest, Int lanes) {
  const size_t lane = nest.rank++;
  nest.insert_variable(lane, {0, lanes - 1});
  const size_t loop = nest.variables() - 1;
  const Interval whole = nest.ranges[loop];
  const Affine turn = Affine::variable(loop).scaled(lanes).add(Affine::variable(lane));
  nest.substitute(loop, turn.shifted(whole.first));
  nest.ranges[loop] = {0, ceil_div(whole.count(), lanes) - 1};
  nest.limits.push_back({turn, whole.count()});
}

/// Cuts a loop into runs of `turns`, numbered by a new first axis.
inline void cut_loop(Nest& nest, size_t loop, Int turns) {
  const Int parts = ceil_div(nest.turns(loop), turns);
  nest.insert_variable(0, {0, parts - 1});
  ++nest.rank;
  ++loop;
  const Limit window = nest.window(loop);
  nest.limits.push_back({Affine::variable(loop).shifted(-nest.ranges[loop].first), nest.ranges[loop].count()});
  nest.substitute(loop, Affine::variable(loop).add(Affine::variable(0), turns));
  nest.limits.push_back({window.form, times(window.form[loop], turns)});
  nest.ranges[loop].first = -int_limit;
}

/// The first of two stages. Its partial results are, for each of `cuts` and each cell, `lanes` side by side.
struct Split {
  Nest parts;
  Int cuts, lanes;
};

inline std::optional<Split> split_nest(const Nest& whole, const std::vector<Affine>& addresses,
                                       const NestTarget& target) {
  const Int lanes = lanes_of(whole, addresses, target);
  Nest parts = whole;
  if (lanes > 1) deal_lanes(parts, lanes);
  Int budget = terms_per_item(parts, lanes == 1 ? addresses : std::vector<Affine>(), target);
  if (lanes == 1 && whole.terms() <= budget) return std::nullopt;

  size_t cuts = 0;
  for (size_t inside = 1; inside <= whole.variables() - whole.rank; ++inside) {
    const size_t loop = parts.variables() - inside;
    const Int turns = parts.turns(loop);
    if (turns > budget) {
      cut_loop(parts, loop, ceil_div(turns, ceil_div(turns, budget)));
      ++cuts;
    }
    budget = std::max<Int>(budget / turns, 1);
  }
  tighten(parts);

  const Ints shape = parts.shape();
  return Split{parts, product({shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(cuts)}), lanes};
}

}  // namespace cleat::detail::tile
