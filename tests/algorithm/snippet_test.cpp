#include <cleat/algorithm/template/expansion.hpp>
#include <cleat/algorithm/template/signature.hpp>

#include <doctest/doctest.h>

#include <string>

#include "algorithm/fuzz/read.hpp"
#include "support/support.hpp"

namespace {

std::string parsed_list(const char* list) {
  std::string text;
  for (const auto& p : cleat::detail::template_parameters(list, "test"))
    text += (p.read_only ? "const " : "") + p.type_name + (p.passing == cleat::detail::Passing::value ? " " : " *") +
            p.name + ";";
  return text;
}

cleat::detail::Snippet read_snippet(const char* text) {
  cleat::detail::Snippet snippet{"test", text};
  cleat::detail::SnippetReader::read(snippet, cleat::detail::template_parameters("float *x, int *k", "test"));
  return snippet;
}

// One letter for each finding: at `i`, `e`lsewhere, as a `p`ointer, `a`ssigned, may be `w`ritten.
std::string use_of_x(const char* snippet) {
  const auto use = read_snippet(snippet).uses[0];
  return std::string(use.at_i ? "i" : "") + (use.elsewhere ? "e" : "") + (use.as_pointer ? "p" : "") +
         (use.assigned ? "a" : "") + (use.may_write ? "w" : "");
}

void check_uses(const char* expected, std::initializer_list<const char*> snippets) {
  for (const char* snippet : snippets) {
    CAPTURE(snippet);
    CHECK(use_of_x(snippet) == expected);
  }
}

}  // namespace

TEST_CASE("argument lists take every spelling that C allows") {
  CHECK(parsed_list("float a, const float *x, float*y") == "float a;const float *x;float *y;");
  CHECK(parsed_list("global float *z, __global float const * restrict w") == "float *z;const float *w;");
  CHECK(parsed_list("size_t n, unsigned long k, unsigned u, long long int *v") == "ulong n;ulong k;uint u;long *v;");
  CHECK(parsed_list("float *constant_x, int *global_id, __constant short *c") ==
        "float *constant_x;int *global_id;const short *c;");
  CHECK(parsed_list("float * const p, signed char q[]") == "float *p;char *q;");
  CHECK(parsed_list("struct pair *p, /* a, b */\n float4 v, // c, d\n bool *m,") == "struct pair *p;float4 v;bool *m;");
  CHECK(parsed_list("\xEF\xBB\xBF"
                    "const float (*m)[3], \\\r\n int t[][2][N]") == "const float[3] *m;int[2][N] *t;");
  CHECK(parsed_list(" ").empty());
}

TEST_CASE("a malformed argument list is refused") {
  for (const char* list : {"float", "float *", "*x", "float **x", "float *x y", "float *x,, int k", "float *x, int x",
                           "float *i", "local float *x", "float *x; int k", "float *x, unsigned int", "float x[3]",
                           "float *2x", "[]", "float *x)", "float *cleat_n", "float (*m)[", "float *x[3]"}) {
    CAPTURE(list);
    CHECK_THROWS_AS(parsed_list(list), cleat::InvalidArgument);
  }
}

TEST_CASE("a snippet is read for how it uses an array") {
  check_uses("", {"y = v.x + p->x + xx[i] + ax[0]; // x[i] = 0\n /* x */ printf(\"x\")"});
  check_uses("i", {"y = x[ i ] == 2 && (x) [(i)] <= 3", "y = k[i] & x[i]; y = sin(x[i])", "y = (k[i] >> 1) & x[i]",
                   "y = f(a) & x[i]", "if (x[i]) ++y", "y = x[i] * i", "s.i = x[i]"});
  check_uses("e", {"y = x[i + 1] + x[k[i]]", "y = x[(i) + (1)]", "i += 1; y = x[i]", "y = x[i]; (i)++",
                   "for (int i = 0; i < 3; ++i) y += x[i]", "step(&i); y = x[i]"});
  check_uses("iaw", {"x[i] = 1", "x[i] <<= 1", "++x[i]", "x[i]--", "(x[i]).s0 += 1", "x[i].v[2] = 1", "--((x)[i])",
                     "if (y) (x[i]) = 1", "x<:i:> = 1"});
  check_uses("iw", {"asm(\"\" : \"=f\"(x[i]))"});
  check_uses("epw", {"atomic_inc(&x[k[i]])", "vstore_half(1.f, i, x)", "*x = 1", "y = i[x]", "f(x)[i] = 1",
                     "float x[3]; x[0] = 1"});
  check_uses("iepw", {"f(&x[i])", "f((pointer)&x[i])", "f((global int*)&(x[i]).lo)", "x += 1; y = x[i]"});
}

TEST_CASE("only the subscripts of a name that still means the whole array are noted") {
  CHECK(read_snippet("x[x[i] + 1] = v.x[0] + y[i] /* x[0] */").brackets.size() == 4);
  CHECK(read_snippet("*x = x[1]").brackets.size() == 2);
  CHECK(read_snippet("x += 2; x[-1] = 0").brackets.empty());
  CHECK(read_snippet("global float *x = other; x[9] = 0").brackets.empty());
}

TEST_CASE("reading a snippet takes time in proportion to its length") {
  SKIP_ON_SIMULATOR();
  std::string text;
  for (int k = 0; k < 200000; ++k) text += "x[k[i] + 1] += (k[i]) & x[i];";
  CHECK(read_snippet(text.c_str()).brackets.size() == size_t{200000} * 8);
}

// A short, seeded run of the fuzzer's check, for compilers that have no libFuzzer.
TEST_CASE("a mutated template is read or refused, and nothing else") {
  std::vector<std::string> seeds;
  for (const std::string& path : test::list_files(test::source_path("tests/algorithm/fuzz/seeds"))) {
    seeds.push_back(test::read_file(path));
    REQUIRE(template_fuzz::reads(seeds.back()));
  }
  REQUIRE(seeds.size() >= 3);
  const std::vector<std::string> insertions{
      "\\\n", "\\\r\n", "/*", "*/",   "//", "\"", "'",    "\n#", "[", "]",
      "(",    ")",      "&",  "?\?/", "<:", ",",  "\xFF", "x",   "i", std::string(1, '\0')};
  test::Random random(11);
  int read = 0;
  constexpr int rounds = 6000;
  for (int round = 0; round < rounds; ++round) {
    std::string text = seeds[random.index(seeds.size())];
    for (size_t edits = 1 + random.index(4); edits > 0; --edits) {
      const std::string& donor = seeds[random.index(seeds.size())];
      const std::string piece = random.index(2) == 0 ? insertions[random.index(insertions.size())]
                                                     : donor.substr(random.index(donor.size()), random.index(6));
      const size_t at = random.index(text.size());
      text.replace(at, random.index(3), piece);
    }
    INFO(text);
    read += template_fuzz::reads(text) ? 1 : 0;
  }
  CHECK(read > rounds / 4);
  CHECK(read < rounds);
}
