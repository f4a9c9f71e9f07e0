#include <cleat/runtime/launch/argument_check.hpp>
#include <complex>
#include <string>
#include <vector>

#include "support/support.hpp"

namespace source_test {

using namespace std::string_literals;
using Refused = cleat::InvalidArgument;

const char* const typed_source = "typedef float T;\nkernel void f(global T* p, T v) { p[0] = v; }\n";

/// What `f(p, 2, more...)` leaves in `p[0]`.
template <class T = float, class... More>
T stored_by(const std::string& source, const std::string& options = "", const More&... more) {
  const cleat::Buffer<T> out(test::context(), std::vector<T>(1));
  cleat::Program(test::context(), source, options).kernel("f")(test::queue(), cleat::Grid(1), out, 2, more...);
  return out.get(test::queue())[0];
}

std::string repeated(const std::string& piece, size_t count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

TEST_CASE("a number is converted to a typedef's type however the source ends") {
  for (const std::string& ending :
       {"// C:\\kernels\\"s, "// C:\\kernels\\\r\n"s, "\0garbage"s, "#define half float\n#define char long\n"s,
        "#define sizeof 1\n#define __kernel\n#define uint\n#define get_global_id("s + "x) 7\n", "#define T int"s}) {
    CAPTURE(ending);
    CHECK(stored_by(typed_source + ending) == 2);
  }
}

TEST_CASE("a parameter of an incomplete type leaves the others resolved") {
  SKIP_IF(test::on_simulator(), "the simulator reports every failed build");
  CHECK(stored_by("typedef float T; struct s;\nkernel void f(global T* p, T v, global struct s* z) { p[0] = v; }", "",
                  nullptr) == 2);
}

TEST_CASE("a user's own type may have the name of one in a built-in header") {
  CHECK(stored_by("typedef float df64;\nkernel void f(global df64* p, df64 v) { p[0] = v; }") == 2);
}

TEST_CASE("a number is never passed as the bytes of another type") {
  CHECK(test::throws<Refused>(
      [] { stored_by("typedef struct { float x; } S;\nkernel void f(global float* p, S v) { p[0] = v.x; }"); }, "S v",
      "int"));
  cleat::detail::Parameter unknown;
  unknown.passing = cleat::detail::Passing::value;
  const int two = 2;
  CHECK(test::throws<Refused>([&] { convert_value(cleat::detail::AsArgument<int>::get(two), unknown, "f"); },
                              "does not tell"));
  CHECK_FALSE(points_at(unknown, cleat::detail::dtype_of<float>()));
}

TEST_CASE("built-in headers are found after a byte order mark, and from a user's header") {
  const std::string kernel = "kernel void f(global float* p, float v) { p[0] = cfloat_abs(cfloat_new(0, v)); }";
  CHECK(stored_by("\xEF\xBB\xBF#include <pyopencl-complex.h>\r\n" + kernel) == doctest::Approx(2));
  const test::TempFolder root;
  test::write_file(root / "inner.h",
                   "\xEF\xBB\xBF#pragma once\r\n#include <pyopencl-complex.h>\r\nconstant int once = 1;");
  test::write_file(root / "outer.h", "#include \"inner.h\"\n#include \"inner.h\"\n");
  CHECK(stored_by("#include <outer.h>\n" + kernel, "-I " + root.path()) == doctest::Approx(2));
  CHECK(test::throws<Refused>([&] { stored_by("\xFF\xFEk\0e\0"s); }, "UTF-16"));
}

TEST_CASE("numbers go where vectors or rows of them are declared, and bytes where chars are") {
  const cleat::Program program(test::context(), R"(
    typedef float4 quad;
    kernel void f(global float4* v, global const float (*m)[2], global const char* flags, global const quad* q) {
      v[0] = flags[1] ? m[1][0] + q[0] : 0;
    }
    kernel void padded(global float3* v) {})");
  const auto& ctx = test::context();
  const cleat::Buffer<float> out(ctx, 4), in(ctx, std::vector<float>{1, 2, 3, 4});
  const cleat::Buffer<std::uint8_t> flags(ctx, std::vector<std::uint8_t>{0, 1});
  const cleat::Buffer<int> ints(ctx, 4);
  const auto f = [&](const auto&... arguments) { program.kernel("f")(test::queue(), cleat::Grid(1), arguments...); };
  f(out, in, flags, in);
  CHECK(test::same(out.get(test::queue()), {4, 5, 6, 7}));
  CHECK(test::throws<Refused>([&] { f(ints, in, flags, in); }, "float4", "int"));
  CHECK(test::throws<Refused>([&] { f(out, ints, flags, in); }, " m'", "int"));
  CHECK(test::throws<Refused>([&] { f(out, in, ints, in); }, "flags", "int"));
  CHECK(test::throws<Refused>([&] { f(out, in, flags, ints); }, "quad", "int"));
  CHECK(test::throws<Refused>([&] { program.kernel("padded")(test::queue(), cleat::Grid(1), out); }, "float3"));
}

TEST_CASE("source that is nested deeply enough to crash a compiler is refused") {
  const auto storing = [](const std::string& value) {
    return "kernel void f(global float* p, float v) {\np[0] = " + value + "; }";
  };
  for (const char* prefix : {"- ", "!", "(float)", "v ? v : ", "p[0] = ", "sizeof ", "("}) {
    CAPTURE(prefix);
    CHECK(test::throws<Refused>([&] { stored_by(storing(repeated(prefix, 20000) + "v")); }, "line 2", "nesting"));
  }
  CHECK(test::throws<Refused>([&] { stored_by(storing(repeated("v, ", 50000) + "v")); }, "operators"));
  CHECK(test::throws<Refused>([&] { stored_by(repeated(repeated(" ", 1024), size_t{65} * 1024)); }, "limit"));
  CHECK(stored_by(storing(repeated("- ", 200) + "v")) == 2);
  CHECK(stored_by("constant char table[] = {" + repeated("-1, ", 50000) + "};" + storing("v * -table[49999]")) == 2);
}

}  // namespace source_test
