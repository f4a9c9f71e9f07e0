// A contraction as loops: what one cell of the target gathers.
#pragma once

#include <cleat/codegen/nest/affine.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// The condition `0 <= form < bound`.
struct Limit {
  Affine form;
  Int bound = 0;
};

/// The first `rank` variables are the coordinates of a cell of the target. The others are loops, outermost first.
/// The cell gets one term for each point of `ranges` that meets all the `limits`.
struct Nest {
  size_t rank = 0;
  std::vector<Interval> ranges;
  std::vector<Limit> limits;
  std::vector<std::vector<Affine>> positions;  // for each access, along each of its axes
  bool empty = false;                          // no cell gets a term

  size_t variables() const { return ranges.size(); }

  Ints shape() const {
    Ints sizes;
    for (size_t v = 0; v < rank; ++v) sizes.push_back(ranges[v].count());
    return sizes;
  }

  /// The value of a form when every variable is at the start of its range.
  Int at_start(const Affine& form) const {
    Int value = form.constant;
    for (size_t v = 0; v < form.depth(); ++v) value = plus(value, times(form[v], ranges[v].first));
    return value;
  }

  /// Whether some limit depends on variable `v`.
  bool is_limited(size_t v) const {
    return std::any_of(limits.begin(), limits.end(), [v](const Limit& limit) { return limit.form[v] != 0; });
  }

  template <typename Change>
  void for_each_form(Change change) {
    for (Limit& limit : limits) change(limit.form);
    for (std::vector<Affine>& access : positions) std::for_each(access.begin(), access.end(), change);
  }

  void substitute(size_t v, const Affine& value) {
    for_each_form([&](Affine& form) { form.substitute(v, value); });
  }

  /// Makes room for a new variable at `v`.
  void insert_variable(size_t v, Interval range) {
    const auto at = static_cast<std::ptrdiff_t>(v);
    ranges.insert(ranges.begin() + at, range);
    for_each_form([&](Affine& form) {
      if (v < form.factors.size()) form.factors.insert(form.factors.begin() + at, 0);
    });
  }

  void erase_variable(size_t v) {
    const auto at = static_cast<std::ptrdiff_t>(v);
    ranges.erase(ranges.begin() + at);
    for_each_form([&](Affine& form) {
      if (v < form.factors.size()) form.factors.erase(form.factors.begin() + at);
    });
  }

  void swap_variables(size_t a, size_t b) {
    std::swap(ranges[a], ranges[b]);
    for_each_form([&](Affine& form) {
      const Int first = form[a];
      form.set(a, form[b]);
      form.set(b, first);
    });
  }

  /// The element that an access reads, given the strides of its tensor.
  Affine address(size_t access, const Ints& strides) const {
    Affine sum;
    for (size_t axis = 0; axis < strides.size(); ++axis) sum.add(positions[access][axis], strides[axis]);
    return sum;
  }

  /// The limit that holds loop `v` to the fewest turns, whatever the outer variables are. Its factor of `v` is
  /// positive.
  Limit window(size_t v) const {
    Limit best{Affine::variable(v).shifted(-ranges[v].first), ranges[v].count()};
    for (const Limit& limit : limits) {
      if (limit.form.depth() != v + 1) continue;
      if (ceil_div(limit.bound, magnitude(limit.form[v])) < ceil_div(best.bound, best.form[v])) best = rising(limit, v);
    }
    return best;
  }

  /// The most turns that loop `v` takes.
  Int turns(size_t v) const {
    const Limit limit = window(v);
    return ceil_div(limit.bound, limit.form[v]);
  }

  /// The most terms that a cell gets.
  Int terms() const {
    Int count = 1;
    for (size_t v = rank; v < variables(); ++v) count = times(count, turns(v));
    return count;
  }

  /// The same condition, written so that the factor of `v` is positive.
  static Limit rising(const Limit& limit, size_t v) {
    return limit.form[v] > 0 ? limit : Limit{limit.form.scaled(-1).shifted(limit.bound - 1), limit.bound};
  }
};

/// Narrows each loop's range to what the limits allow, then drops the variables that can take only one value and the
/// limits that always hold. What is left of the limits is the work that kernels must do at the edges.
inline void tighten(Nest& nest) {
  for (size_t v = 0; v < nest.variables();) {
    Interval& range = nest.ranges[v];
    for (const Limit& each : nest.limits) {
      if (v < nest.rank || each.form.depth() != v + 1) continue;
      const Limit limit = Nest::rising(each, v);
      const Interval rest = limit.form.without(v).over(nest.ranges);
      range.first = std::max(range.first, ceil_div(-rest.last, limit.form[v]));
      range.last = std::min(range.last, floor_div(plus(limit.bound - 1, -rest.first), limit.form[v]));
    }
    if (range.last < range.first) {
      nest.empty = true;
      return;
    }
    const bool fixed = range.first == range.last;
    if (fixed) nest.substitute(v, {{}, range.first});
    if (fixed && v >= nest.rank) {
      nest.erase_variable(v);
    } else {
      ++v;
    }
  }

  std::vector<Limit> needed;
  for (const Limit& limit : nest.limits) {
    const Interval values = limit.form.over(nest.ranges);
    if (values.last < 0 || values.first >= limit.bound) nest.empty = true;
    if (values.first < 0 || values.last >= limit.bound) needed.push_back(limit);
  }
  nest.limits = std::move(needed);
}

/// The nest that reads one tensor of `shape` in order, its first `rank` axes as the cell and the others as loops.
inline Nest plain_nest(const Ints& shape, size_t rank) {
  Nest nest;
  nest.rank = rank;
  nest.positions.resize(1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    nest.ranges.push_back({0, shape[axis] - 1});
    nest.positions[0].push_back(Affine::variable(axis));
  }
  return nest;
}

}  // namespace cleat::detail::tile
