// Cuts an axis such as the `c*M + m` of a grouped convolution in two, so that tiles and vectors can run along `m`.
#pragma once

#include <cleat/codegen/nest/nest.hpp>

#include <vector>

namespace cleat::detail::tile {

/// A nest whose cells lie in the same row-major order as those of the original.
struct UngroupedNest {
  Nest nest;
  std::vector<Affine> coordinates;  // along each of the original's axes

  /// A form in the original's axes, restated in the new ones.
  Affine restated(const Affine& form) const {
    Affine sum;
    for (size_t axis = 0; axis < form.depth(); ++axis) sum.add(coordinates[axis], form[axis]);
    return sum;
  }
};

/// If `limit` says just that a loop is an axis divided by a factor of its size, replaces both with the quotient and
/// the remainder.
inline bool cut_axis(UngroupedNest& result, const Limit& limit) {
  Nest& nest = result.nest;
  if (limit.form.depth() <= nest.rank) return false;
  const size_t loop = limit.form.depth() - 1;
  const size_t depth = limit.form.without(loop).depth();
  if (depth == 0 || depth > nest.rank || limit.form.without(loop).without(depth - 1).depth() != 0) return false;
  const size_t axis = depth - 1;
  const Affine form = Nest::rising(limit, axis).form;
  const Int group = limit.bound, size = nest.ranges[axis].count();
  if (form[axis] != 1 || magnitude(form[loop]) != group || size % group != 0 || form.constant % group != 0)
    return false;

  nest.limits.push_back({Affine::variable(loop).shifted(-nest.ranges[loop].first), nest.ranges[loop].count()});
  nest.positions.push_back(result.coordinates);  // so that they follow the change of variables
  nest.insert_variable(axis + 1, {0, group - 1});
  ++nest.rank;
  nest.ranges[axis].last = size / group - 1;
  nest.substitute(axis, Affine::variable(axis).scaled(group).add(Affine::variable(axis + 1)));
  nest.substitute(loop + 1, Affine::variable(axis).shifted(form.constant / group).scaled(-form[loop] / group));
  nest.erase_variable(loop + 1);
  tighten(nest);
  result.coordinates = nest.positions.back();
  nest.positions.pop_back();
  return true;
}

inline UngroupedNest ungroup(const Nest& nest) {
  UngroupedNest result{nest, plain_nest(nest.shape(), nest.rank).positions[0]};
  for (size_t i = 0; i < result.nest.limits.size();) {
    UngroupedNest cut = result;
    if (cut_axis(cut, result.nest.limits[i]) && !cut.nest.empty) {
      result = cut;
      i = 0;
    } else {
      ++i;
    }
  }
  return result;
}

}  // namespace cleat::detail::tile
