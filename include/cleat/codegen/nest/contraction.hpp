// What a loop nest computes: for each cell, the aggregate of its terms.
#pragma once

#include <cleat/codegen/fusion.hpp>
#include <cleat/codegen/nest/nest.hpp>
#include <cleat/codegen/reduce/states.hpp>
#include <cleat/codegen/target.hpp>

#include <algorithm>
#include <vector>

namespace cleat::detail::tile {

/// `A`, `A * B`, `A + B`, `A == B` and `A == B ? C`.
enum class TermKind { single, times, plus, equal, equal_then };

/// What becomes of a cell that gets no term.
enum class Unreached { zero, neutral, last_operand };

/// It has an operand for each of the nest's accesses. With none, every term is 1.
struct Contraction {
  const Reducer* reducer = &reducers::sum;
  TermKind term = TermKind::single;
  Nest nest;
  Unreached unreached = Unreached::zero;

  size_t accesses() const { return nest.positions.size(); }
  /// Whether kernels must note which cells got a term.
  bool tracks_reach() const {
    const bool is_neutral = unreached == Unreached::neutral || (unreached == Unreached::zero && reducer->op == Op::add);
    return !is_neutral && !nest.limits.empty();
  }
};

/// A target as it bears on a nest whose arithmetic has one type.
struct NestTarget {
  NestTarget(const Target& device, DType arithmetic)
      : type(arithmetic),
        cpu(device.cpu),
        width(device.vector_bytes / arithmetic.size),
        group_size(std::min<Int>(to_index(device.group_size), 128)),
        busy_items(to_index(device.busy_items)),
        max_terms(to_index(device.max_terms)) {}

  DType type;
  bool cpu;
  Int width;  // of the widest vector worth using
  Int group_size, busy_items, max_terms;
};

/// The longest side of a window whose taps a GPU's work-item may all keep, and the most taps that it keeps.
inline constexpr Int most_taps_in_tile = 5, most_taps = most_taps_in_tile * most_taps_in_tile;

inline Ints ints_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// The element that each access reads, counted from its operand's offset.
inline std::vector<Affine> addresses_of(const Nest& nest, const std::vector<Operand>& operands) {
  std::vector<Affine> addresses;
  addresses.reserve(nest.positions.size());
  for (size_t k = 0; k < nest.positions.size(); ++k)
    addresses.push_back(nest.address(k, ints_of(operands[k].layout.strides)));
  return addresses;
}

/// The element of the result that is the cell.
inline Affine cell_address(const Nest& nest) {
  const Ints shape = nest.shape();
  Affine address{row_major_strides(shape)};
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] == 1) address.set(axis, 0);
  return address;
}

}  // namespace cleat::detail::tile
