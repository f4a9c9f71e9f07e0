// What the tests of Tile share.
#pragma once

#include <cleat/tile.hpp>
#include <string>
#include <vector>

#include "support/support.hpp"
#include "tile/brute_force.hpp"

namespace tile_test {

namespace tile = cleat::detail::tile;
using brute_force::Int;
using brute_force::Ints;

inline tile::Target imagined_target(bool cpu, cleat::detail::DType type = cleat::detail::dtype_of<float>()) {
  cleat::detail::DeviceInfo info;
  info.type = cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
  info.native_float_width = cpu ? 16 : 1;
  info.compute_units = cpu ? 4 : 20;
  return tile::target_of(info, type);
}

/// The plan for contiguous inputs. It needs no device.
inline tile::Plan plan_of(const std::string& source, const std::vector<Ints>& shapes,
                          const tile::Target& target = imagined_target(false)) {
  const tile::Graph graph = tile::analyse(tile::parse(source), shapes);
  std::vector<tile::Placement> placements;
  placements.reserve(shapes.size());
  for (const Ints& shape : shapes) placements.push_back({tile::row_major_strides(shape)});
  return tile::lower(graph, placements, target);
}

template <class... Parts>
test::Verdict rejected(const std::string& source, const std::vector<Ints>& shapes, const Parts&... parts) {
  return test::throws<cleat::InvalidArgument>([&] { plan_of(source, shapes); }, parts...);
}

template <class T>
std::vector<T> converted(const std::vector<double>& values) {
  std::vector<T> result;
  result.reserve(values.size());
  for (const double value : values) result.push_back(static_cast<T>(value));
  return result;
}

template <class T = float>
cleat::Array<T> upload(const std::vector<double>& values, const cleat::Shape& shape) {
  return cleat::to_device(test::queue(), converted<T>(values), shape);
}

/// Small whole numbers, whose sums are exact in any order, and which are often equal.
inline std::vector<double> whole_numbers(size_t count, std::uint64_t seed, int largest = 3) {
  const std::vector<int> values = test::random_vector<int>(count, seed, -largest, largest);
  return {values.begin(), values.end()};
}

/// The same values as `upload` gives, but reversed along every axis and spread out in a buffer full of NaN.
template <class T = float>
cleat::Array<T> upload_scattered(const std::vector<double>& values, const cleat::Shape& shape) {
  std::vector<double> memory(2 * values.size() + 1, std::nan(""));
  for (size_t i = 0; i < values.size(); ++i) memory[memory.size() - 2 - 2 * i] = values[i];
  return upload<T>(memory, {memory.size()})(cleat::Slice(-2, {}, -2)).reshape(shape);
}

}  // namespace tile_test
