// A fusion with the loops that walk its arrays: what the map, reduce and row emitters start from.
#pragma once

#include <cleat/codegen/launches.hpp>
#include <cleat/codegen/traversal.hpp>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <vector>

namespace cleat::detail {

/// The traversal's operands are the fusion's arrays.
struct Loops {
  Loops(const Fusion& work, const Target& device)
      : fusion(work), target(device), traversal(work.shape, layouts(work)) {}

  const Fusion& fusion;
  const Target& target;
  Traversal traversal;
  size_t kept = 0;   // with rows, the number of loops that go from one to the next. They come first.
  size_t guide = 0;  // with rows, the load with the most elements

  /// As many elements of the widest array as fill a vector. `least_size` is the size of another element that must fit.
  unsigned natural_width(unsigned least_size) const {
    for (const Instruction& each : fusion.instructions)
      if (is_pair(each.type)) return 1;
    unsigned widest = least_size;
    for (size_t k = 0; k < fusion.array_count(); ++k)
      if (fusion.reduced == 0 || k >= fusion.stores.size() ||
          fusion.stores[k].layout.size() == element_count(fusion.shape))
        widest = std::max(widest, fusion.array(k).type.size);
    return std::min(target.vector_bytes / widest, target.cpu ? 16U : 8U);
  }

  /// Adds the loops of a fusion with rows. Vectors run where memory is closest together.
  void arrange_rows(unsigned least_size) {
    size_t most = 0;
    for (size_t k = fusion.stores.size(); k < fusion.array_count(); ++k) {
      const Layout& layout = fusion.array(k).layout;
      const size_t count = count_along(layout.shape, ~repeating_axes(layout));
      if (count > most) most = count, guide = k;
    }
    bool in_order = false;
    for (const Reducer* reducer : fusion.reducers) in_order |= reducer->finds_index();
    traversal.add_loops(~fusion.reduced, guide);
    kept = traversal.loop_count();
    traversal.add_loops(fusion.reduced, in_order ? SIZE_MAX : guide);
    if (traversal.loop_count() == kept) traversal.add_single_turn();

    const bool kept_is_closer = magnitude(traversal.stride(guide, 0)) < magnitude(traversal.stride(guide, kept));
    const size_t closer = kept_is_closer ? 0 : kept, other = kept - closer;
    const bool too_short = traversal.extent(closer) < 4 && traversal.extent(other) > traversal.extent(closer);
    traversal.vectorise(too_short ? other : closer, natural_width(least_size), target.cpu);
  }

  /// Whether a vector's lanes belong to one row. Otherwise each is of another.
  bool across_lanes() const { return traversal.vector_loop() >= kept; }
  size_t row_turns() const { return traversal.turns(0, kept); }
  size_t turns_in_row() const { return traversal.turns(kept, traversal.loop_count()); }

  std::string key(const char* emitter, std::initializer_list<size_t> choices = {}) const {
    std::string text;
    text.reserve(256);
    text.append(emitter).push_back(static_cast<char>(kept));
    for (const size_t choice : choices) append_bytes(text, static_cast<std::uint32_t>(choice));
    fusion.append_key(text);
    traversal.append_key(text);
    return text;
  }

  /// With the pointers and numbers that `LoopWriter` declares. `named` are the emitter's own.
  Launch launch(std::initializer_list<size_t> named) const {
    Launch result;
    const size_t arrays = fusion.array_count(), loops = traversal.loop_count();
    result.pointers.reserve(arrays);
    result.numbers.reserve(named.size() + (loops + 1) * (arrays + 1) + fusion.scalars.size());
    for (size_t k = 0; k < arrays; ++k)
      result.add_pointer(k, k < fusion.stores.size() ? Access::write : Access::read, fusion.array(k).layout.offset);
    for (const size_t number : named) result.numbers.push_back(to_index(number));
    for (size_t loop = 0; loop < loops; ++loop) {
      result.numbers.push_back(traversal.extent(loop));
      for (size_t k = 0; k < arrays; ++k)
        if (traversal.motion(k, loop) == Motion::strided) result.numbers.push_back(traversal.stride(k, loop));
    }
    append_scalars(result.numbers, fusion.scalars);
    return result;
  }

 private:
  static std::vector<const Layout*> layouts(const Fusion& fusion) {
    std::vector<const Layout*> list(fusion.array_count());
    for (size_t k = 0; k < list.size(); ++k) list[k] = &fusion.array(k).layout;
    return list;
  }
};

}  // namespace cleat::detail
