// What the tests of the algorithms share.
#pragma once

#include <cleat/algorithm/layer.hpp>
#include <cleat/array/layer.hpp>
#include <cleat/device/device_state.hpp>
#include <cleat/kernels/tiling.hpp>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/support.hpp"

namespace test {

template <class T>
cleat::Array<T> on_device(const std::vector<T>& host) {
  return cleat::to_device(queue(), host);
}

/// Sizes on both sides of the device's tile, and one that takes several levels of tiles where that is affordable.
inline std::vector<std::size_t> sizes_around_tiles(std::size_t value_bytes) {
  using namespace cleat::detail;
  const std::size_t tile = fold_tiling(info(device()), traits(device()), value_bytes).tile;
  if (on_simulator()) return {1, tile, 2 * tile + 1};
  return {1, 2, 33, tile - 1, tile, tile + 1, 33 * tile + 7, on_llvmpipe() ? 300007U : 4200013U};
}

/// The map `x -> scale * x + shift` modulo 2^32. Composing such maps is associative, and does not commute.
struct Affine {
  std::uint32_t scale, shift;
  Affine then(Affine next) const { return {scale * next.scale, shift * next.scale + next.shift}; }
  bool operator==(const Affine& other) const { return scale == other.scale && shift == other.shift; }
};

inline cleat::KernelOptions affine_options() {
  return {"affine",
          "typedef struct { uint scale, shift; } affine;\n"
          "affine make(uint scale, uint shift) { affine f = {scale, shift}; return f; }\n"
          "affine then(affine f, affine g) { return make(f.scale * g.scale, f.shift * g.scale + g.shift); }",
          "", "affine"};
}

/// The scales are odd, so that no map forgets those before it.
inline std::vector<Affine> random_maps(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  std::vector<Affine> maps(count);
  for (Affine& map : maps)
    map = {static_cast<std::uint32_t>(random.bits()) | 1U, static_cast<std::uint32_t>(random.bits())};
  return maps;
}

}  // namespace test
