#include <cmath>
#include <string>

#include "common.hpp"

namespace macros_test {

using cleat::ElementwiseKernel;
using cleat::Slice;
using test::on_device;

/// Four zeros, after a template of "float *y" has run on every second.
std::vector<float> after_strided(const std::string& operation, const std::string& preamble,
                                 const std::string& options = "") {
  const auto y = on_device<float>({0, 0, 0, 0});
  ElementwiseKernel(test::context(), "float *y", operation, {"", preamble, options})(y(Slice({}, {}, 2)));
  return y.get();
}

TEST_CASE("a macro reaches the elements of a view wherever it is defined") {
  const test::TempFolder root;
  test::write_file(root / "out.h", "#define OUT y[i]\r\n");
  test::write_file(root / "body.h", "OUT = 5;");
  const std::string folder = "-I " + root.path();
  const std::vector<float> expected{5, 0, 5, 0};
  CHECK(after_strided("OUT = 5", "#include \"out.h\"", folder) == expected);
  CHECK(after_strided("OUT = 5", "#define OUT \\\r\n y[i]\r\n") == expected);
  CHECK(after_strided("OUT = 5", "", "-DOUT=y[i]") == expected);
  CHECK(after_strided("#include <out.h>\n#include <body.h>", "", folder) == expected);
  CHECK(after_strided("AT(y, ) = 5", "#define AT(p, q) p##q[i]") == expected);
  CHECK(after_strided("y = 5", "#define y y[i]\n// C:\\kernels\\") == expected);
  CHECK(after_strided("y(i) = 5 // C:\\kernels\\", "#define y(k) y[k]") == expected);
  SKIP_IF(test::on_simulator(), "the simulator reports every failed build");
  CHECK(after_strided("OUT = 5", "#define FILE_NAME \"out.h\"\n#include FILE_NAME", folder) == expected);
}

TEST_CASE("an expanded snippet means what it meant") {
  const std::vector<float> expected{5, 0, 5, 0};
  CHECK(after_strided("y[i] = 4-LOW", "#define LOW -ONE", "-DONE=1") == expected);
  CHECK(after_strided("y[i] = D", "#define LOW -1", "-DD=4-LOW") == expected);
  CHECK(after_strided("#ifdef __OPENCL_VERSION__\n#define K 2\n#else\n#define K 7\n#endif\ny[i] = K;\n"
                      "#undef K\n#define K 3\n#pragma unroll K\nfor (int k = 0; k < K; ++k) y[i] += 1",
                      "") == expected);
  CHECK(after_strided("y[i] = sizeof(\"a\\n\\\"\") + ONE; if (ONE) PYOPENCL_ELWISE_CONTINUE; y[i] = 9", "",
                      "-DONE=1") == expected);
  CHECK(after_strided("OPEN y[i] = 5)", "#define OPEN (") == expected);
  CHECK(after_strided("y[i] = five()", "int five(void) { return 5; }\n#define long 1\n#define first\n#define id +") ==
        expected);
}

TEST_CASE("an edit to an included file reaches the next template") {
  const test::TempFolder root;
  for (const char* value : {"1", "2"}) {
    test::write_file(root / "value.h", std::string("float value(void) { return ") + value + "; }");
    CHECK(after_strided("y[i] = value()", "#include <value.h>", "-I " + root.path())[2] == std::stof(value));
  }
}

TEST_CASE("an argument is read as it was, whatever else may be done with it") {
  const char* const preamble =
      "#define TWICE(x) (2 * (x))\n#define SET(to, x) to = x\n"
      "float at(global float* p, long k) { return p[k]; }";
  for (const char* operation : {"dst[i] = fabs(src[i])", "SET(dst[i], TWICE(src[i]) / 2)", "dst[i] = at(src, i)",
                                "dst[i] = *(src + i)", "if (src[i] < 0) src[i] = 0; dst[i] = src[i]"}) {
    CAPTURE(operation);
    const ElementwiseKernel shift(test::context(), "float *dst, float *src", operation, {"", preamble});
    const auto w = on_device<float>({1, 2, 3, 4, 5});
    shift(w(Slice(1, {})), w(Slice({}, -1)));
    CHECK(test::same(w.get(), {1, 1, 2, 3, 4}));
    const auto gaps = on_device<float>({1, 0, 2, 0, 3});
    shift(gaps(Slice(2, {}, 2)), gaps(Slice({}, -1, 2)));
    CHECK(test::same(gaps.get(), {1, 0, 1, 0, 2}));
  }
  const auto x = on_device<float>({1, 2, 3});
  ElementwiseKernel(test::context(), "float *y, const float *x", "y[i] = 10; y[i] += x[i]")(x, x);
  CHECK(test::same(x.get(), {11, 12, 13}));
}

TEST_CASE("what is written through each of two overlapping arguments arrives, or the clash is reported") {
  const ElementwiseKernel both(test::context(), "int *a, int *b, int step", "a[step * i] = 1; b[step * i] = 2",
                               {"both"});
  const auto w = on_device<int>({0, 0, 0, 0, 0});
  both(test::queue(), 2, w, w(Slice(1, {})), 2);
  CHECK(test::same(w.get(), {1, 2, 1, 2, 0}));
  w.fill(0);
  both(test::queue(), 2, w, w(Slice(1, {})), 1);
  CHECK(test::throws<cleat::InvalidArgument>([&] { w.get(); }, "'both'", "overlaps"));

  w.fill(0);
  ElementwiseKernel(test::context(), "int *a, int *b", "atomic_inc(&a[1]); atomic_inc(b + 1)")(w, w);
  CHECK(test::same(w.get(), {0, 10, 0, 0, 0}));
}

TEST_CASE("a macro may name an argument's type, or a scan's special values") {
  const auto x = on_device<int>({1, 2, 3});
  const ElementwiseKernel set(test::context(), "float *x, T v", "x[i] = v", {"", "#define float int", "-DT=short"});
  set(x(Slice(2, {})), 4.0);
  CHECK(test::throws<cleat::InvalidArgument>([&] { set(on_device<float>({1}), 1); }, "array of float"));
  const test::TempFolder root;
  test::write_file(root / "scan.h",
                   "#define REST (last_item - item)\n#define JOIN (across_seg_boundary ? b : a + b)\n");
  cleat::ScanKernel<int>(test::context(), "int *x", "x[i]", "JOIN", "0", "x[i] = REST", cleat::Segments("i == 1"),
                         {"", "#include <scan.h>", "-I " + root.path()})(x);
  CHECK(test::same(x.get(), {5, 4, 0}));
}

TEST_CASE("built-in headers come with their names, unless the preamble has its own") {
  CHECK(after_strided("y[i] = cfloat_exp(cfloat_new(0, 0)).real", "")[2] == doctest::Approx(1));
  CHECK(after_strided("y[i] = two()", "float two(void) { return df64_to_float(df64_from_float(2)); }")[2] == 2);
  CHECK(after_strided("y[i] = cfloat_mul((cfloat_t)(3), 2).x",
                      "typedef float2 cfloat_t;\ncfloat_t cfloat_mul(cfloat_t z, float k) { return z * k; }")[2] == 6);
}

TEST_CASE("a template takes numbers for vectors and rows, and bytes for chars") {
  const ElementwiseKernel kernel(test::context(), "float4 *v, const float (*m)[2], const char *keep",
                                 "if (keep[i]) v[i] = v[i].wzyx + m[i][1]");
  const auto x = cleat::arange<float>(test::queue(), 9), m = on_device<float>({0, 10, 0, 20});
  const auto keep = on_device<std::uint8_t>({0, 1});
  kernel(x(Slice(1, {})), m, keep);
  CHECK(test::same(x.get(), {0, 1, 2, 3, 4, 28, 27, 26, 25}));
  CHECK(test::throws<cleat::InvalidArgument>([&] { kernel(x, m, keep); }, "9 elements", "multiple of 4"));
  CHECK(test::throws<cleat::InvalidArgument>([&] { kernel(x(Slice(1, {})), cleat::cast<int>(m), keep); }, "of int"));
}

TEST_CASE("a view at an offset goes where void is declared, and a bool holds only 0 or 1") {
  const auto x = on_device<int>({1, 2, 256});
  const auto flags = on_device<bool>({false, false});
  ElementwiseKernel(test::context(), "bool *b, const void *p", "b[i] = ((global const int*)p)[i]")(flags,
                                                                                                   x(Slice(1, {})));
  CHECK(cleat::sum(flags).item() == 2);
}

TEST_CASE("a snippet past the limits is refused before a compiler sees it") {
  std::string minuses, doubling = "#define M0 - -\n";
  for (int k = 0; k < 20000; ++k) minuses += "- ";
  for (int k = 1; k <= 13; ++k)
    doubling += "#define M" + std::to_string(k) + " M" + std::to_string(k - 1) + " M" + std::to_string(k - 1) + "\n";
  using Refused = cleat::InvalidArgument;
  CHECK(test::throws<Refused>([&] { after_strided("y[i] = " + minuses + "1", ""); }, "operation", "nesting"));
  CHECK(test::throws<Refused>([&] { after_strided("y[i] = M13 1", doubling); }, "expanded", "nesting"));
  CHECK(test::throws<Refused>([&] { after_strided("", "float f(void) { return " + minuses + "1; }"); }, "preamble"));
  CHECK(test::throws<Refused>([&] { after_strided(std::string(2 << 20, ';'), ""); }, "limit is 1.0 MiB"));
}

}  // namespace macros_test
