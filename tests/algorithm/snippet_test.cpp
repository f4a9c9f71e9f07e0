#include <cleat/algorithm/declaration.hpp>
#include <cleat/algorithm/snippet.hpp>

#include <doctest/doctest.h>

#include <string>

namespace {

std::string parsed_list(const char* list) {
  std::string text;
  for (const auto& d : cleat::detail::parse_declarations(list, "test"))
    text += (d.is_const ? "const " : "") + d.type + (d.is_array ? " *" : " ") + d.name + ";";
  return text;
}

// One letter for each finding: at `i`, `e`lsewhere, as a `p`ointer, `w`ritten.
std::string use_of_x(const char* snippet, bool has_macros = false) {
  const auto use = cleat::detail::find_use(cleat::detail::blank_comments(snippet), "x", has_macros);
  return std::string(use.at_i ? "i" : "") + (use.elsewhere ? "e" : "") + (use.as_pointer ? "p" : "") +
         (use.written ? "w" : "");
}

}  // namespace

TEST_CASE("argument lists take every spelling that C allows") {
  CHECK(parsed_list("float a, const float *x, float*y") == "float a;const float *x;float *y;");
  CHECK(parsed_list("global float *z, __global float const * restrict w") == "float *z;const float *w;");
  CHECK(parsed_list("size_t n, unsigned long k, unsigned u, long long int *v") == "ulong n;ulong k;uint u;long *v;");
  CHECK(parsed_list("float *constant_x, int *global_id, __constant short *c") ==
        "float *constant_x;int *global_id;const short *c;");
  CHECK(parsed_list("float * const p, signed char q[]") == "float *p;char *q;");
  CHECK(parsed_list("struct pair *p, /* a, b */\n float4 v, // c, d\n bool *m,") ==
        "struct pair *p;float4 v;uchar *m;");
}

TEST_CASE("a malformed argument list is refused") {
  for (const char* list :
       {"", "float a", "float", "float *", "*x", "float **x", "float *x y", "float *x,, int k", "float *x, int x",
        "float *i", "local float *x", "float *x; int k", "float *x, unsigned int", "float x[3]", "float *2x", "[]"}) {
    CAPTURE(list);
    CHECK_THROWS_AS(parsed_list(list), cleat::InvalidArgument);
  }
}

TEST_CASE("a snippet is read for how it uses an array") {
  CHECK(use_of_x("y[i] = x[ i ] == 2 && x [i] <= 3") == "i");
  CHECK(use_of_x("y[i] = x[i + 1] + x[k[i]]") == "e");
  CHECK(use_of_x("y[i] = v.x + p->x + xx[i] + ax[0]; // x[i] = 0\n /* x */ printf(\"x\")").empty());
  CHECK(use_of_x("y[i] = k[i] & x[i]; y[i] = sin(x[i])") == "i");
  for (const char* snippet : {"x[i] = 1", "x[i] <<= 1", "++x[i]", "x[i]--", "(x[i]).s0 += 1", "x[i].v[2] = 1"}) {
    CAPTURE(snippet);
    CHECK(use_of_x(snippet) == "iw");
  }
  CHECK(use_of_x("atomic_inc(&x[k[i]])") == "epw");
  CHECK(use_of_x("vstore_half(1.f, i, x)") == "epw");
  CHECK(use_of_x("SET(x[i], 1)", true) == "iw");
  CHECK(use_of_x("y[i] = F(x[i] + 1)", true) == "i");
}

TEST_CASE("subscripts are redirected, nested ones too") {
  CHECK(cleat::detail::redirect_subscripts("x[x[i] + 1] = v.x + y[i] /* x[0] */", "x", "at") ==
        "x[at(x[at(i)] + 1)] = v.x + y[i] /* x[0] */");
}

TEST_CASE("the macros of a preamble and of build options are found") {
  using namespace cleat::detail;
  const std::string macros =
      macro_definitions(" # define k 3\n// #define no z\n#define F(x) x + \\\n y[i]", "-DA=w[0] -I my-Dir/z -D B");
  CHECK(undefine_macros(macros) == "#undef k\n#undef F\n#undef A\n#undef B\n");
  CHECK(macros_reach(macros, "y"));
  CHECK(macros_reach(macros, "w"));
  CHECK_FALSE(macros_reach(macros, "x"));
  CHECK_FALSE(macros_reach(macros, "z"));
}
