// What lowering knows of the device and of the arrays in memory.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/device/traits.hpp>
#include <cleat/kernels/gemm/problem.hpp>
#include <cleat/tile/graph.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cleat::detail::tile {

struct Target {
  DType type;
  bool cpu = false;  // one work-item a group, looping in native vectors
  Int width = 1;     // of the widest vector worth using
  Int group_size = 1;
  Int busy_items = 1;  // about the number of work-items that keeps the device busy
  Int max_terms = 1;   // that one work-item may aggregate into one cell

  /// Half is only stored; the arithmetic is float's.
  DType arithmetic() const { return computed_type(type); }
  DType stored(const Node& node) const { return node.partial ? arithmetic() : type; }
};

inline Target target_of(const DeviceInfo& info, DType type) {
  const Traits traits = traits_of(info);
  Target target;
  target.type = type;
  target.cpu = traits.style == Style::cpu;
  const Int floats = !target.cpu ? 4 : info.native_float_width >= 16 ? 16 : info.native_float_width >= 8 ? 8 : 4;
  target.width = type.size == 8 ? floats / 2 : floats;
  target.group_size = target.cpu ? 1 : static_cast<Int>(std::min<size_t>(traits.group_size, 128));
  target.busy_items = std::max(info.compute_units, 1U) * Int{target.cpu ? 16 : 512};
  // Short runs keep a long sum accurate. Nested short loops take several turns for each term.
  target.max_terms = static_cast<Int>(std::min<std::uint64_t>(traits.max_turns / 8, 32768));
  return target;
}

/// An array's offset is a kernel argument; plans depend only on whether it is a multiple of this many elements.
inline constexpr Int offset_alignment = 4;

struct Placement {
  Ints strides;
  bool aligned = true;
};

/// Where the cells of a node lie. `inputs` has the placements of the inputs; what cleat allocates is row-major.
inline Placement placement_of(const Graph& graph, const std::vector<Placement>& inputs, NodeId id) {
  if (id < inputs.size()) return inputs[id];
  const NodeId owner = graph.owner(id);
  return {row_major_strides(graph[id].shape), owner >= inputs.size() || inputs[owner].aligned};
}

/// The element that each access of a contraction reads, counted from its tensor's offset.
inline std::vector<Affine> addresses_of(const Graph& graph, const std::vector<Placement>& inputs,
                                        const NodeIds& tensors, const Nest& nest) {
  std::vector<Affine> addresses;
  addresses.reserve(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    addresses.push_back(nest.address(i, placement_of(graph, inputs, tensors[i]).strides));
  }
  return addresses;
}

/// The element of a tensor that stands beside a cell of `rank` axes when the tensor is broadcast.
inline Affine broadcast_address(const Ints& shape, const Ints& strides, size_t rank) {
  Affine address;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) address.set(rank - shape.size() + axis, strides[axis]);
  }
  return address;
}

}  // namespace cleat::detail::tile
