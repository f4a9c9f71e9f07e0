// What the tests of Tile share.
#pragma once

#include <cleat/tile.hpp>
#include <string>
#include <vector>

#include "support/support.hpp"
#include "tile/brute_force.hpp"
#include "tile/fuzz/planned.hpp"

namespace tile_test {

namespace tile = cleat::detail::tile;
using brute_force::Int;
using brute_force::Ints;
using tile_plans::imagined_target;
using tile_plans::plan_of;
using tile_plans::Planned;

/// The first output of a program that is planned for `target`, which may differ from the device's own.
template <class T>
cleat::Array<T> run_for(const cleat::detail::Target& target, const std::string& source,
                        const std::vector<cleat::Array<T>>& arrays) {
  namespace detail = cleat::detail;
  const std::vector<detail::View> inputs = tile::views_of_all(arrays);
  detail::PlanRequest request;
  for (const detail::View& input : inputs) {
    request.inputs.push_back(detail::input_node(input.dtype, input.shape, nullptr, 0));
    request.placements.push_back(detail::placement_of(input));
  }
  request.outputs = tile::analyse(tile::parse(source), request.inputs, cleat::dtype_of<T>());
  detail::Builder builder(test::queue(), true);
  builder.set_target(target);
  return detail::array_of<T>(detail::make_plan(request, builder).run(test::queue(), inputs)[0]);
}

inline cleat::detail::Target own_target() { return cleat::detail::generated_programs(test::queue()).target; }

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
