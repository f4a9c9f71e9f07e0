#include <doctest/doctest.h>

#include <cstdio>
#include <string>

#include "laptop.hpp"
#include "support/compare.hpp"
#include "support/environment.hpp"

namespace {

struct Dialogue {
  std::string chosen, screen;
};

Dialogue answer(const test::Laptop& laptop, const std::string& typed) {
  const test::TempFolder folder;
  const cleat::detail::Console console{cleat::detail::open_file(test::write_file(folder / "in", typed), "rb"),
                                       cleat::detail::open_file(folder / "out", "wb")};
  const std::string chosen = cleat::detail::selector_of(laptop.choice(&console).devices);
  std::fclose(console.in);
  std::fclose(console.out);
  return {chosen, test::read_file(folder / "out")};
}

}  // namespace

TEST_CASE("the prompt numbers its rows as clinfo does, and Enter takes the best") {
  const Dialogue dialogue = answer(test::Laptop(), "\n\n");
  CHECK(dialogue.chosen == "3:1");
  CHECK(dialogue.screen ==
        "Choose platform:\n"
        "[0] Portable Computing Language: cpu-Intel(R) Core(TM) i7\n"
        "[2] Intel(R) OpenCL Graphics: Intel(R) HD Graphics 630\n"
        "[3] NVIDIA CUDA: GeForce RTX 3060 and 1 more\n"
        "[4] rusticl: llvmpipe (LLVM 15)\n"
        "Choice [3]: Choose device:\n"
        "[0] GeForce GTX 1050 (discrete GPU, 0 bytes)\n"
        "[1] GeForce RTX 3060 (discrete GPU, 0 bytes)\n"
        "Choice [1]: ");
}

TEST_CASE("the prompt takes numbers, names and lists, and the default at the end of input") {
  const char* const rows[][2] = {
      {"0\n", "0:0"},         {" 2 \r\n", "2:0"}, {"3\n0\n", "3:0"}, {"NVIDIA\n1050\n", "3:0"},
      {"3\n0, 1\n", "3:0,1"}, {"", "3:1"},        {"3\n", "3:1"},    {"4", "4:0"}};
  for (const auto& row : rows) CHECK(answer(test::Laptop(), row[0]).chosen == row[1]);
}

TEST_CASE("a bad answer is asked again") {
  const Dialogue dialogue = answer(test::Laptop(), "1\n7\nwhat\n3\n2\n0,0\n0\n");
  CHECK(dialogue.chosen == "3:0");
  CHECK(test::contains(dialogue.screen, "'1' is not", "'7' is not", "'what' is not", "'2' is not", "'0,0' is not"));
  CHECK(answer(test::Laptop(), "bad").chosen == "3:1");
}

TEST_CASE("nothing is asked with a selector, without a choice, or when prompts are off") {
  test::Laptop laptop;
  SUBCASE("selector") { laptop.config.device = "gpu"; }
  SUBCASE("one device") { laptop.machine.visible = "3060"; }
  SUBCASE("off") { laptop.config.interactive = false; }
  const Dialogue dialogue = answer(laptop, "0\n");
  CHECK(dialogue.chosen == "3:1");
  CHECK(dialogue.screen.empty());
}
