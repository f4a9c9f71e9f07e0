// The grammar, the integers, and what is rejected and how. None of it needs a device.
#include "tile/helpers.hpp"

namespace tile_test {

/// The value of an integer expression in which N is 7.
Int integer_value(const std::string& expression) {
  const std::string source = "function (X[N]) -> (O) { P = " + expression + "; O[i : P + 100] = +(X[i]); }";
  return plan_of(source, {{7}}).outputs[0].shape[0] - 100;
}

/// Whether the statements are rejected, given a vector V of 4 and a matrix A of 2 by 3.
template <class... Parts>
test::Verdict body_rejected(const std::string& body, const Parts&... parts) {
  return rejected("function (V[N], A) -> (O) { " + body + " }", {{4}, {2, 3}}, parts...);
}

std::string repeated(const std::string& text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

TEST_CASE("integers follow C's precedence, grouping and truncation") {
  CHECK(integer_value("N / 2") == 3);
  CHECK(integer_value("-N / 2") == -3);
  CHECK(integer_value("20 - N - 3 * 2") == 7);
  CHECK(integer_value("64 / 4 / 2") == 8);
  CHECK(integer_value("2 == 1 < 3") == 0);
  CHECK(integer_value("(N >= 7) + (N <= 6) + (N != 7) + (N > 1)") == 2);
  CHECK(integer_value("1 ? 2 : 0 ? 3 : 4") == 2);
  CHECK(integer_value("abs(-N) + min(N, 2) * max(N, 9) + cond(0, 1, - -2)") == 27);
  CHECK(integer_value("010") == 10);
}

TEST_CASE("an error gives the line, the column, the source line and a caret") {
  CHECK(rejected("function (X) -> (O) {\n  O = X + Y;\n}", {{1}},
                 "cleat: Tile, line 2, column 11: 'Y' is not defined before this statement\n"
                 "    O = X + Y;\n"
                 "            ^"));
  CHECK(
      rejected("\xEF\xBB\xBF"
               "function (X) -> (O) { // caf\xC3\xA9\r\n\tO = X $ 1;\r\n}",
               {{1}}, "line 2, column 8: unexpected character '$'\n  \tO = X $ 1;\n  \t      ^"));
  CHECK(
      rejected("\xEF\xBB\xBF"
               "functio",
               {}, "line 1, column 1: expected 'function'", "\n  functio\n  ^"));
  CHECK(rejected("", {}, "line 1, column 1", "the end of the source"));
}

TEST_CASE("an error in a very long line shows only what is near") {
  try {
    plan_of("function (X) -> (O) { O = X" + repeated(" + X", 9000) + " + Oops" + repeated(" + X", 9000) + "; }", {{1}});
    FAIL("nothing was thrown");
  } catch (const cleat::InvalidArgument& error) {
    CHECK(test::contains(error.what(), "column 36031", "X + Oops + X"));
    CHECK(std::string(error.what()).size() < 500);
  }
}

TEST_CASE("line ends, a byte order mark, tabs and comments do not change a program") {
  const Planned plain = plan_of("function (X[N]) -> (O) { O[i : N] = +(X[2*i]); }", {{9}});
  const Planned odd =
      plan_of("\xEF\xBB\xBF// top\r\nfunction\t(X[N])->(O){\r\n\tO[i:N]=+(X[2i]); // a\r\n}// end", {{9}});
  CHECK(odd.kernels.at(0) == plain.kernels.at(0));
}

TEST_CASE("no name from the source reaches a kernel") {
  const Planned plain = plan_of("function (X[N,M]) -> (O) { S[i : N] = +(X[i,j]); O = S / M; }", {{5, 6}});
  const Planned nasty = plan_of(
      "function (INFINITY[I,U]) -> (NAN) { IV[kernel : I] = +(INFINITY[kernel,out]); NAN = IV / U; }", {{5, 6}});
  CHECK(nasty.kernels.at(0) == plain.kernels.at(0));
}

TEST_CASE("text outside the grammar is rejected") {
  CHECK(body_rejected("O = V", "expected ';'"));
  CHECK(body_rejected("O[i : N] ==(V[i]);", "write '= =('"));
  CHECK(body_rejected("O[i] = +(V[i]);", "the sizes of the target"));
  CHECK(body_rejected("O[i : N] = -(V[i]);", "an aggregation"));
  CHECK(body_rejected("O[i : N] = +(V[i] - V[i]);", "a term is"));
  CHECK(body_rejected("O[i : N] = +(V[i] * V[i] ? V[i]);", "a term is"));
  CHECK(body_rejected("O[i : N] = +(V[0.5 * i]);", "an index or an integer"));
  CHECK(body_rejected("O[i : N] = +(V[i]), i <= 2;", "expected '<'"));
  CHECK(body_rejected("O[default : N] = +(V[0]);", "found 'default'"));
  CHECK(body_rejected("O = V + i;", "'i' is not a call"));
  CHECK(body_rejected("O = V * .5;", "digits on both sides"));
  CHECK(body_rejected("o = V;", "capital letter"));
  CHECK(body_rejected(std::string("O = V;\0", 7), "unexpected byte 0"));
  CHECK(body_rejected("O = V; } {", "expected the end of the source"));
}

TEST_CASE("misused names and builtins are rejected, in unused statements too") {
  CHECK(body_rejected("N = 3; O = V;", "'N' is already defined"));
  CHECK(body_rejected("O = O + 1;", "'O' is not defined"));
  CHECK(body_rejected("O = V; Unused = round(V);", "no builtin named 'round'"));
  CHECK(body_rejected("O = pow(V);", "'pow' takes 2 arguments, not 1"));
  CHECK(body_rejected("O = reshape(A, 4, 2);", "cannot reshape (2, 3) to (4, 2)"));
  CHECK(body_rejected("O = reshape(A, -2, -3);", "at least 1"));
  CHECK(body_rejected("O = index(A, 2);", "has no axis 2"));
  CHECK(body_rejected("O = builtin_softmax(A, 3, 2);", "(3, 2)", "(2, 3)"));
  CHECK(rejected("function (X) -> (X) { }", {{1}}, "no statement defines the output 'X'"));
  CHECK(rejected("function (X[X]) -> (O) { O = 1; }", {{1}}, "'X' is already defined"));
}

TEST_CASE("inputs that contradict the header are rejected") {
  const std::string source = "function (A[N,N], S[]) -> (O) { O = A * S; }";
  CHECK(rejected(source, {{2, 2}}, "takes 2 inputs, but got 1"));
  CHECK(rejected(source, {{2, 3}, {}}, "(2, 3)", "'N' is already 2"));
  CHECK(rejected(source, {{2, 2}, {1}}, "demands rank 0"));
  CHECK(rejected(source, {{0, 0}, {}}, "at least 1"));
}

TEST_CASE("ill-formed contractions are rejected") {
  CHECK(body_rejected("O[i,j : N] = +(V[i]);", "one size for each poly"));
  CHECK(body_rejected("O[i : N] = +(A[i]);", "poly count of 2, not 1"));
  CHECK(body_rejected("O[i : N - 4] = +(V[i]);", "this one is 0"));
  CHECK(body_rejected("O[i : 4.0] = +(V[i]);", "an integer is needed"));
  CHECK(body_rejected("O[i : relu(N)] = +(V[i]);", "an integer is needed"));
  CHECK(body_rejected("O[i : N] = +(V[i + A]);", "an integer is needed"));
  CHECK(body_rejected("O[i : N] = +(V[i / (N - 4)]);", "division by zero"));
  CHECK(body_rejected("O = 1 ? 2 : N / 0;", "division by zero"));
  CHECK(body_rejected("O[i : N] = +(V[(i - i) * i]);", "both factors"));
  CHECK(body_rejected("O[i : N] = +(V[1 / 2i]);", "the divisor"));
  CHECK(body_rejected("O[i : N] = +(V[i + 0j]);", "unbounded"));
  CHECK(body_rejected("O[] = +(A[i + j, 2i + 2j]), i + j < 0;", "unbounded"));
  CHECK(body_rejected("O[i : N] = +(V[i]) default A;", "(2, 3)", "(4,)"));
}

TEST_CASE("the stated limits are reached, and refused beyond") {
  const auto with = [](const std::string& value) { return "function (X) -> (O) { O = " + value + "; }"; };
  CHECK_NOTHROW(plan_of(with(repeated("(", 200) + "X" + repeated(")", 200)), {{1}}));
  CHECK(rejected(with(repeated("(", 201) + "X" + repeated(")", 201)), {{1}}, "limited to 200 levels"));
  for (const char* opening : {"(", "-", "exp(", "X ? X : ", "X ? "}) {
    CHECK(rejected(with(repeated(opening, 100000)), {{1}}, "limited to 200 levels"));
  }
  CHECK(body_rejected("O[] = +(V[" + repeated("(", 100000), "limited to 200 levels"));

  std::string longest = with("1" + repeated("+1", 100000));
  longest.resize(size_t{1} << 20, ' ');
  CHECK_NOTHROW(plan_of(longest, {{1}}));
  CHECK(rejected(longest + " ", {{1}}, "1048577 bytes", "1 MB"));

  CHECK(body_rejected("O = 99999999999999999999;", "overflows"));
  CHECK(body_rejected("O = 1e999;", "too large"));
  CHECK(body_rejected("P = 4000000000 * 4000000000; O = V;", "column 44", "overflows"));
  CHECK(body_rejected("O[i,j : 4000000000, 4000000000] = +(V[i]);", "column 29", "overflows"));
  CHECK(body_rejected("O[] = +(V[0]), i < 4000000000, j < 4000000000;", "overflows"));
  CHECK(body_rejected("O = reshape(V" + repeated(", 1", 16) + ", 4);", "at most 16 axes"));
  CHECK(body_rejected("O[] = +(V[i])" + repeated(", i < 2", 65) + ";", "at most 64 constraints"));
  std::string indices = "0";
  for (int i = 0; i < 65; ++i) indices += "+i" + std::to_string(i);
  CHECK(body_rejected("O[] = +(V[" + indices + "]);", "at most 64 indices"));
}

}  // namespace tile_test
