// A short, seeded run of the fuzzer's check, for compilers that have no libFuzzer.
#include "tile/fuzz/compile.hpp"
#include "tile/helpers.hpp"

namespace tile_test {

TEST_CASE("a mutated program is compiled or refused, and nothing else") {
  std::vector<std::string> seeds;
  for (const char* name : {"product", "convolution", "lattice", "cells", "einsum"}) {
    seeds.push_back(test::read_file(test::source_path(std::string("tests/tile/fuzz/seeds/") + name)));
    REQUIRE(tile_fuzz::compiles(seeds.back()));
  }
  const std::vector<std::string> insertions{"-",     "0", "7", "/2",  "+k", "*3", "4611686018427387",
                                            "99999", "(", ",", "\xFF"};
  test::Random random(11);
  int compiled = 0;
  constexpr int rounds = 4000;
  for (int round = 0; round < rounds; ++round) {
    std::string text = seeds[random.index(seeds.size())];
    for (Int edits = random.integer(1, 2); edits > 0; --edits) {
      const std::string& donor = seeds[random.index(seeds.size())];
      const std::string piece = random.index(2) == 0 ? insertions[random.index(insertions.size())]
                                                     : donor.substr(random.index(donor.size()), random.index(6));
      const size_t at = random.index(text.size());
      text.replace(at, random.index(2), piece);
    }
    INFO(text);
    compiled += tile_fuzz::compiles(text) ? 1 : 0;
  }
  CHECK(compiled > rounds / 50);
  CHECK(compiled < rounds / 2);
}

}  // namespace tile_test
