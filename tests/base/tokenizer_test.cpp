#include <cleat/base/builtin_headers.hpp>
#include <cleat/base/tokenizer.hpp>

#include <doctest/doctest.h>

#include <string>

namespace {

std::string tokens_of(const char* source) {
  using namespace cleat::detail;
  const std::string text = spliced(source);
  std::string listed;
  Tokenizer tokens(text);
  while (const CToken token = tokens.next()) append(listed, {token.is_directive() ? "#" : "", token.text, "|"});
  return listed;
}

}  // namespace

TEST_CASE("tokens are split as a compiler splits them") {
  CHECK(tokens_of("a+++b>>=0x1p-3f-1.e+5") == "a|++|+|b|>>=|0x1p-3f|-|1.e+5|");
  CHECK(tokens_of("x<:1:> ?\?( <%") == "x|[|1|]|[|{|");
  CHECK(tokens_of("a/*/ b */c // d\ne") == "a|c|e|");
  CHECK(tokens_of(R"("a\"//" '"' /* " */ b)") == R"("a\"//"|'"'|b|)");
  CHECK(tokens_of("/* never closed") == "");
  CHECK(tokens_of("'never closed\nb") == "'never closed|b|");
}

TEST_CASE("lines are continued after any line ending, also in comments and within words") {
  for (const char* source : {"a\\\nb // c\\\nd\ne", "a\\\r\nb // c\\\r\nd\r\ne", "a\\\rb // c\\ \t\rd\re", "ab e\\"}) {
    CAPTURE(source);
    CHECK(tokens_of(source) == "ab|e|");
  }
}

TEST_CASE("a directive is one token, and only starts a line") {
  CHECK(tokens_of(" /* c */ # define A /* x\ny */ 1\nb # c") == "# define A /* x\ny */ 1|b|#|c|");
  CHECK(tokens_of("#error don't\nb") == "#error don't|b|");
}

TEST_CASE("lines after a built-in header keep their numbers") {
  using namespace cleat::detail;
  CHECK(ends_with(with_builtin_headers("\n#include <pyopencl-complex.h>\nnext"), "#line 3\nnext"));
  CHECK(ends_with(with_builtin_headers("#line 40 \"x\"\r\n # include \"cleat-df64.h\"\r\nnext"), "#line 41\nnext"));
  CHECK(ends_with(with_builtin_headers("a\\\nb\n#include <cleat-df64.h>\nnext"), "#line 4\nnext"));
  const std::string commented = "/*\n#include <cleat-df64.h>\n*/";
  CHECK(with_builtin_headers(commented) == commented);
}
