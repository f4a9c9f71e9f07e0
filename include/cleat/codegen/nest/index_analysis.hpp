// Turns a contraction's polys into loops that visit exactly the combinations a cell keeps.
//
// The combinations are the integer points of a polytope. Changes of variables that map integer points one to one
// (Euclid's algorithm on the columns, as for a Hermite normal form) bring its conditions to triangular form: then each
// loop is bounded by the cell's coordinates and the loops around it, and no two work-items write the same cell.
#pragma once

#include <cleat/codegen/nest/nest.hpp>

#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// A poly whose value must be a whole number in `[0, bound)`.
struct BoundedPoly {
  Fraction poly;
  Int bound = 0;
};

/// A contraction's polys, in variables that number its indices from 0.
struct IndexSystem {
  size_t indices = 0;
  std::vector<BoundedPoly> target;
  std::vector<std::vector<BoundedPoly>> accesses;
  std::vector<BoundedPoly> constraints;
};

/// Restates the system over the integers alone. The cell's coordinates become variables tied to the target's polys,
/// and a poly with a denominator gets a variable for its quotient.
inline Nest integer_system(const IndexSystem& system) {
  Nest nest;
  nest.rank = system.target.size();
  for (const BoundedPoly& axis : system.target) nest.ranges.push_back({0, axis.bound - 1});
  nest.ranges.resize(nest.rank + system.indices);

  const auto numerator = [&](const Fraction& poly) {
    Affine form = poly.numerator;
    form.factors.insert(form.factors.begin(), nest.rank, 0);
    return form;
  };
  const auto tie = [&](const Fraction& poly, size_t v) {
    nest.limits.push_back({numerator(poly).add(Affine::variable(v), -poly.denominator), 1});
  };
  const auto bounded = [&](const BoundedPoly& each) {
    Affine form = numerator(each.poly);
    if (each.poly.denominator != 1) {
      form = Affine::variable(nest.variables());
      tie(each.poly, nest.variables());
      nest.ranges.emplace_back();
    }
    nest.limits.push_back({form, each.bound});
    nest.empty = nest.empty || each.bound < 1;
    return form;
  };

  for (size_t axis = 0; axis < nest.rank; ++axis) tie(system.target[axis].poly, axis);
  for (const std::vector<BoundedPoly>& access : system.accesses) {
    nest.positions.emplace_back();
    for (const BoundedPoly& axis : access) nest.positions.back().push_back(bounded(axis));
  }
  for (const BoundedPoly& constraint : system.constraints) bounded(constraint);
  return nest;
}

/// The limit that gives the next loop, `v`, the fewest turns. One that ignores the outer variables wins a tie.
inline std::optional<size_t> choose_pivot(const Nest& nest, size_t v) {
  std::optional<size_t> best;
  std::pair<Int, bool> least;
  for (size_t row = 0; row < nest.limits.size(); ++row) {
    const Limit& limit = nest.limits[row];
    Int step = 0;
    bool moves = false;
    for (size_t u = 0; u < limit.form.factors.size(); ++u) {
      if (u >= v) step = std::gcd(step, limit.form[u]);
      if (u < v && limit.form[u] != 0) moves = true;
    }
    if (step == 0) continue;
    const std::pair<Int, bool> cost{ceil_div(limit.bound, step), moves};
    if (!best || cost < least) {
      best = row;
      least = cost;
    }
  }
  return best;
}

/// Changes the variables from `v` on until `form`, which belongs to the nest, depends on `v` alone among them.
inline void isolate(Nest& nest, const Affine& form, size_t v) {
  for (size_t u = v + 1; u < nest.variables(); ++u) {
    while (form[u] != 0) {
      nest.substitute(v, Affine::variable(v).add(Affine::variable(u), form[v] == 0 ? 0 : -(form[u] / form[v])));
      if (form[u] != 0) nest.swap_variables(u, v);
    }
  }
  if (form[v] < 0) nest.substitute(v, Affine::variable(v).scaled(-1));
}

/// The loops of a contraction, or nothing if its indices are unbounded.
inline std::optional<Nest> analyse_indices(const IndexSystem& system) {
  Nest nest = integer_system(system);
  for (size_t v = nest.rank; v < nest.variables(); ++v) {
    const std::optional<size_t> pivot = choose_pivot(nest, v);
    if (!pivot) return std::nullopt;
    const Limit& limit = nest.limits[*pivot];
    isolate(nest, limit.form, v);

    // Move the loop by whole steps, so that the limit depends on the outer variables as little as it can: with a step
    // of 1, not at all.
    const Int step = limit.form[v];
    Affine moved = Affine::variable(v).shifted(-(limit.form.constant / step));
    for (size_t u = 0; u < v; ++u) moved.set(u, -(limit.form[u] / step));
    nest.substitute(v, moved);
    nest.ranges[v] = {-int_limit, int_limit};
  }
  if (!nest.empty) tighten(nest);
  return nest;
}

}  // namespace cleat::detail::tile
