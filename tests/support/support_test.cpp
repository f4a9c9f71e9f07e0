// A comparison that accepts everything would make the whole suite pass, so the helpers have tests of their own.
#include <doctest/doctest.h>

#include <iostream>
#include <limits>
#include <stdexcept>

#include "support/compare.hpp"
#include "support/environment.hpp"
#include "support/process.hpp"

TEST_CASE("same names the elements that differ") {
  CHECK(test::same<int>({1, 2, 3}, {1, 2, 3}));
  CHECK(test::same<int>({1, 5, 3}, {1, 2, 3}).complaint == "1 of 3 elements differ; [1] is 5, expected 2");
  CHECK(test::same<bool>({true}, {true, false}).complaint == "1 elements, expected 2");
  CHECK_FALSE(test::same<std::complex<float>>({{1, 2}}, {{1, 3}}));
}

TEST_CASE("close holds to its bound and never lets NaN or Inf stand for a number") {
  const float nan = std::numeric_limits<float>::quiet_NaN(), inf = std::numeric_limits<float>::infinity();
  CHECK(test::close(std::vector<float>{100.5f, nan, inf}, std::vector<double>{100, nan, inf}, 0.01));
  CHECK_FALSE(test::close(102.f, 100, 0.01));
  CHECK(test::close(0.001, 0, 0.01, 0.002));
  for (const float odd : {nan, inf}) {
    CHECK_FALSE(test::close(odd, 1, 1));
    CHECK_FALSE(test::close(1, odd, 1));
  }
}

TEST_CASE("throws checks the type and the message") {
  const auto fail = [] { throw std::out_of_range("index 7"); };
  CHECK(test::throws<std::logic_error>(fail, "index", "7"));
  CHECK_FALSE(test::throws<std::logic_error>(fail, "8"));
  CHECK_FALSE(test::throws<std::runtime_error>(fail));
  CHECK_FALSE(test::throws<std::exception>([] {}));
}

TEST_CASE("the generator gives SplitMix64's known answer") { CHECK(test::Random(0).bits() == 0xe220a8397b1dcdafu); }

TEST_CHILD(echo) {
  std::string line;
  std::getline(std::cin, line);
  std::cout << arguments.at(0) << test::get_variable("GREETING").value_or("");
  std::cerr << line;
  return 3;
}

TEST_CASE("a child gets its arguments, variables and input") {
  test::ProcessOptions options;
  options.variables = {{"GREETING", "!"}};
  options.input = "typed\n";
  SUBCASE("from a file") {}
#ifndef _WIN32
  SUBCASE("from a terminal") { options.terminal = true; }
#endif
  const test::ProcessResult result = test::run_child("echo", {"two words"}, options);
  CHECK(result.status == 3);
  CHECK(result.out == "two words!");
  CHECK(result.err == "typed");
}

TEST_CASE("variables and folders are put back at the end of their scope") {
  std::string path;
  {
    const test::ScopedVariable variable("GREETING", "hello");
    const test::TempFolder folder;
    path = folder.path();
    CHECK(test::read_file(test::write_file(folder / "a/b", "text")) == "text");
    CHECK(test::list_files(path).size() == 1);
    CHECK(test::get_variable("GREETING").value_or("") == "hello");
  }
  CHECK_FALSE(test::get_variable("GREETING").has_value());
  CHECK(test::list_files(path).empty());
}
