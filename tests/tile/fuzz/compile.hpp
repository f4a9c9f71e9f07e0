// What the fuzzer and its seeded twin in the tests do with one input.
#pragma once

#include <cleat/tile/language/analysis.hpp>
#include <cleat/tile/language/parser.hpp>
#include <cleat/tile/plan.hpp>
#include <cleat/tile/subscripts/contractions.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace tile_fuzz {

namespace tile = cleat::detail::tile;

inline void lower_for_both_styles(const tile::Syntax& syntax, const std::vector<tile::Ints>& shapes) {
  const tile::Graph graph = tile::analyse(syntax, shapes);
  std::vector<tile::Placement> placements;
  placements.reserve(shapes.size());
  for (const tile::Ints& shape : shapes) placements.push_back({tile::row_major_strides(shape)});
  for (const bool cpu : {false, true}) {
    tile::lower(graph, placements, {cleat::detail::dtype_of<float>(), cpu, 4, 1, 2, 16});
  }
}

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
      lower_for_both_styles(syntax, shapes);
    } else {
      for (const std::string& term : cleat::detail::split(text.substr(0, text.find('-')), ',')) {
        shapes.emplace_back(std::min(term.size(), tile::max_rank), size);
      }
      const std::string source = tile::EinsumWriter(tile::read_subscripts(text, shapes), shapes).run();
      lower_for_both_styles(tile::parse(source), shapes);
    }
    return true;
  } catch (const cleat::InvalidArgument&) {
    return false;
  }
}

}  // namespace tile_fuzz
