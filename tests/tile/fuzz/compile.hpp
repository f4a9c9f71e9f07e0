// What the fuzzer and its seeded twin in the tests do with one input.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "planned.hpp"

namespace tile_fuzz {

namespace tile = cleat::detail::tile;

/// Takes `text` as far as kernel source, as a Tile function or else as einsum's subscripts, and says whether it got
/// there. Whatever else than an InvalidArgument comes out is a fault.
inline bool compiles(std::string_view text) {
  constexpr tile::Int size = 5;
  try {
    std::vector<tile::Ints> shapes;
    if (cleat::detail::contains(text, "(")) {
      const tile::Syntax syntax = tile::parse(text);
      for (const tile::InputSyntax& input : syntax.inputs) {
        shapes.emplace_back(input.dimensions ? input.dimensions->size() : 2, size);
      }
      for (const bool cpu : {false, true}) tile_plans::plan_of(text, shapes, tile_plans::imagined_target(cpu));
    } else {
      for (const std::string& term : cleat::detail::split(text.substr(0, text.find('-')), ',')) {
        shapes.emplace_back(std::min(term.size(), tile::max_rank), size);
      }
      for (const bool cpu : {false, true}) {
        tile_plans::planned(shapes, tile_plans::imagined_target(cpu), [text](const auto& inputs) {
          return std::vector<cleat::detail::NodePtr>{tile::einsum_node(text, inputs)};
        });
      }
    }
    return true;
  } catch (const cleat::InvalidArgument&) {
    return false;
  }
}

}  // namespace tile_fuzz
