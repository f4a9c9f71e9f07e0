// Chooses how a kernel's cells are shared among work-items: vectors, register tiles and unrolled loops.
#pragma once

#include <cleat/codegen/nest/contraction.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace cleat::detail::tile {

/// A work-item computes tiles of cells. Its code is written out once for each of `copies` values of every variable:
/// that is the tile's size along an axis, and the turns of a loop that is unrolled.
struct Schedule {
  Ints copies;
  size_t vector_axis = 0;  // along which each copy is a vector
  Int width = 1;
  Int tiles_per_item = 1;

  /// The values of variable `v` that one copy covers, and that all of them do.
  Int step(size_t v) const { return v == vector_axis ? width : 1; }
  Int span(size_t v) const { return copies[v] * step(v); }

  Int tiles_along(const Nest& nest, size_t axis) const { return ceil_div(nest.ranges[axis].count(), span(axis)); }

  Int tiles(const Nest& nest) const {
    Int count = 1;
    for (size_t axis = 0; axis < nest.rank; ++axis) count *= tiles_along(nest, axis);
    return count;
  }
};

class Scheduler {
 public:
  Scheduler(const Nest& nest, const std::vector<Affine>& addresses, const NestTarget& target)
      : nest_(nest), addresses_(addresses), target_(target) {
    schedule_.copies.assign(nest.variables(), 1);
    for (size_t axis = 0; axis < nest.rank; ++axis) {
      if (size(axis) > 1) schedule_.vector_axis = axis;
    }
  }

  Schedule run() {
    if (nest_.rank > 0) {
      choose_width();
      nest_.terms() > 1 ? choose_tile() : tile_transposition();
    }
    choose_unrolling();
    if (target_.cpu) {
      // A work-group costs about as much as a few hundred operations.
      const Int work = times(nest_.terms(), product(schedule_.copies));
      schedule_.tiles_per_item = std::max<Int>(1, std::min(schedule_.tiles(nest_) / target_.busy_items, 16384 / work));
    }
    return schedule_;
  }

 private:
  Int size(size_t v) const { return nest_.ranges[v].count(); }

  /// Copies share their loops, so they cannot differ in a variable that moves a loop's window.
  bool may_copy(size_t v) const {
    for (size_t loop = nest_.rank; loop < nest_.variables(); ++loop) {
      if (nest_.turns(loop) < size(loop) && (loop == v || nest_.window(loop).form[v] != 0)) return false;
    }
    return true;
  }

  template <typename Test>
  bool any_access(Test test) const {
    return std::any_of(addresses_.begin(), addresses_.end(), test);
  }

  void choose_width() {
    const size_t v = schedule_.vector_axis;
    if (!may_copy(v)) return;
    if (target_.cpu) {
      while (2 * schedule_.width <= std::min(target_.width, size(v))) schedule_.width *= 2;
      return;
    }
    // A GPU gains from vectors only if they are whole, aligned loads, and leave it enough work-items.
    const bool scattered = any_access([v](const Affine& address) { return address[v] != 0 && address[v] != 1; });
    if (scattered || nest_.is_limited(v) || size(v) % target_.width != 0) return;
    if (product(nest_.shape()) / target_.width >= target_.busy_items / 2) schedule_.width = target_.width;
  }

  /// The last axis before `end` along which copies can share a vector that they load; failing that, any.
  std::optional<size_t> sharing_axis(size_t end) const {
    const size_t v = schedule_.vector_axis;
    std::optional<size_t> fallback;
    for (size_t axis = end; axis-- > 0;) {
      if (size(axis) == 1 || !may_copy(axis)) continue;
      if (any_access([&](const Affine& address) { return address[v] != 0 && address[axis] == 0; })) return axis;
      if (!fallback) fallback = axis;
    }
    return fallback;
  }

  /// Takes up to `most` copies along an axis, as long as the device stays busy, and wastes few at the far edge.
  void tile_axis(size_t axis, Int most) {
    const Int steps = size(axis) / schedule_.step(axis);
    most = std::max<Int>(1, std::min({most, steps, schedule_.tiles(nest_) / target_.busy_items}));
    schedule_.copies[axis] = ceil_div(steps, ceil_div(steps, most));
  }

  /// Takes whole the short axes along which one of two operands stays in place, while long loops move both.
  bool take_taps() {
    if (addresses_.size() != 2 || nest_.terms() < 4) return false;
    Ints copies = schedule_.copies;
    for (size_t axis = 0; axis < schedule_.vector_axis; ++axis) {
      const bool is_shared = (addresses_[0][axis] == 0) != (addresses_[1][axis] == 0);
      if (is_shared && size(axis) > most_taps_in_tile) return false;
      if (is_shared && may_copy(axis)) copies[axis] = size(axis);
    }
    const Int taps = product(copies);
    if (taps == 1 || taps > most_taps || schedule_.tiles(nest_) / taps < target_.busy_items / 16) return false;
    schedule_.copies = copies;
    return true;
  }

  void choose_tile() {
    const size_t v = schedule_.vector_axis;
    const std::optional<size_t> axis = sharing_axis(v);
    const bool dense = schedule_.width > 1 && any_access([v](const Affine& address) { return address[v] == 0; });
    if (target_.cpu) {
      const bool wide = target_.width * target_.type.size >= 64;  // 32 registers, not 16
      if (schedule_.width > 1 && (dense || !axis)) tile_axis(v, wide ? 4 : 2);
      if (axis) tile_axis(*axis, std::min<Int>(8, (wide ? 24 : 12) / schedule_.copies[v]));
      return;
    }
    if (!axis || take_taps()) return;
    tile_axis(*axis, dense || schedule_.width == 1 ? 8 : 2);
    const std::optional<size_t> second = dense ? std::nullopt : sharing_axis(*axis);
    if (second) tile_axis(*second, schedule_.width == 1 ? 2 : 4);
  }

  /// Where a tensor is contiguous along another axis than the result, a tile uses up the lines that it fetches.
  void tile_transposition() {
    const size_t v = schedule_.vector_axis;
    for (size_t axis = 0; axis < v; ++axis) {
      const auto crosses = [&](const Affine& address) { return magnitude(address[axis]) == 1 && address[v] != 0; };
      if (may_copy(axis) && any_access(crosses)) return tile_axis(axis, 8);
    }
  }

  /// Whether loop `v` slides a window along an axis that has copies. Unrolled, neighbours then share their loads, and
  /// most tests of the edges are settled before the kernel is built.
  bool slides(size_t v) const {
    for (const std::vector<Affine>& access : nest_.positions) {
      for (const Affine& position : access) {
        for (size_t axis = 0; axis < nest_.rank; ++axis) {
          if (position[v] != 0 && position[axis] != 0 && schedule_.span(axis) > 1) return true;
        }
      }
    }
    return false;
  }

  void choose_unrolling() {
    constexpr Int longest_loop = 11;
    const Int most_copies = 256;
    const auto unroll = [&](size_t v) {
      const bool fits = size(v) <= longest_loop && product(schedule_.copies) * size(v) <= most_copies;
      if (schedule_.copies[v] == 1 && fits && may_copy(v)) schedule_.copies[v] = size(v);
    };
    for (size_t v = nest_.variables(); v-- > nest_.rank;) {
      if (slides(v)) unroll(v);
    }
    // A GPU hides the wait for memory only if the loads are issued together.
    for (size_t v = nest_.variables(); !target_.cpu && v-- > nest_.rank;) unroll(v);
  }

  const Nest& nest_;
  const std::vector<Affine>& addresses_;
  const NestTarget& target_;
  Schedule schedule_;
};

}  // namespace cleat::detail::tile
