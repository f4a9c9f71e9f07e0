#include <cleat/device/device_state.hpp>
#include <cleat/runtime/compiler/build.hpp>
#include <complex>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "sources.hpp"

using cleat::Buffer;
using cleat::Grid;
using cleat::InvalidArgument;

namespace {

constexpr char signatures_source[] = R"(
typedef float real;
typedef struct { int id; float weight; } Item;

__kernel void scalars(__global long* whole, __global float* reals, char a, uchar b, short c, unsigned int d, int e,
                      long f, unsigned long g, float h) {
  whole[0] = a; whole[1] = b; whole[2] = c; whole[3] = d; whole[4] = e; whole[5] = f; whole[6] = g;
  reals[0] = h;
}
__kernel void named(__global real* out, __constant Item* items, real scale, Item extra) {
  out[0] = scale * items[1].weight + extra.id;
}
__kernel void vectors(__global float3* out, float3 a, float2 z) {
  __global float* sum = (__global float*)out;
  sum[0] = a.x + z.x; sum[1] = a.y + z.y; sum[2] = a.z; sum[3] = 0;
}
__kernel void ids(__global int* out, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < width && y < height) out[y * width + x] = 100 * y + x;
}
__kernel void reverse(__global int* data, __local int* room) {
  room[get_local_id(0)] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = room[get_local_size(0) - 1 - get_local_id(0)];
}
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void alone(__global int* out, __global void* optional) {
  out[get_global_id(0)] = get_local_size(0) + (optional == 0 ? 10 : 20);
}
)";

struct Item {
  int id;
  float weight;
};

cleat::Kernel kernel_named(const char* name) {
  static std::optional<cleat::Program> program;
  if (!program) {
    program.emplace(test::context(), signatures_source);
    test::detail::after_all_tests([] { program.reset(); });
  }
  return program->kernel(name);
}

}  // namespace

TEST_CASE("a kernel declares bfloat16 as ushort, and takes it as a number for any other type") {
  const cleat::Buffer<cleat::bfloat16> out(test::context(), 2);
  const cleat::Program program(
      test::context(),
      "kernel void put(global ushort* out, ushort bits, float x) { out[0] = bits; out[1] = as_uint(2 * x) >> 16; }");
  program.kernel("put")(test::queue(), cleat::Grid(1), out, cleat::bfloat16(1.5), cleat::bfloat16(-2.25));
  const std::vector<cleat::bfloat16> got = out.get(test::queue());
  CHECK(static_cast<float>(got[0]) == 1.5F);
  CHECK(static_cast<float>(got[1]) == -4.5F);
}

TEST_CASE("numbers convert to the declared types") {
  const Buffer<std::int64_t> whole(test::context(), 7);
  const Buffer<float> reals(test::context(), 1);
  kernel_named("scalars")(test::queue(), Grid(1), whole, reals, -128, 255.0, true, std::int64_t{4294967295}, size_t{7},
                          -0x1p63, short{9}, 3);
  CHECK(test::same(whole.get(test::queue()), {-128, 255, 1, 4294967295, 7, INT64_MIN, 9}));
  CHECK(reals.get(test::queue())[0] == 3.F);
  kernel_named("scalars")(test::queue(), Grid(1), whole, reals, 0, 0, 0, 0, cleat::df64(5), 0, 0, 0.1);
  CHECK(reals.get(test::queue())[0] == 0.1F);
  CHECK(whole.get(test::queue())[4] == 5);
}

TEST_CASE("a number that would change is refused, with the parameter's name") {
  const Buffer<std::int64_t> whole(test::context(), 7);
  const Buffer<float> reals(test::context(), 1);
  const auto call = [&](auto a, auto d, auto e, const auto& h) {
    return [&, a, d, e] { kernel_named("scalars")(test::queue(), Grid(1), whole, reals, a, 0, 0, d, e, 0, 0, h); };
  };
  CHECK(test::throws<InvalidArgument>(call(128, 0, 0, 0), "'char a'", "128", "does not fit"));
  CHECK(test::throws<InvalidArgument>(call(-129, 0, 0, 0), "'char a'", "-129"));
  CHECK(test::throws<InvalidArgument>(call(0, -1, 0, 0), " d'", "-1"));
  CHECK(test::throws<InvalidArgument>(call(0, 0, size_t{1} << 31, 0), "'int e'", "2147483648"));
  CHECK(test::throws<InvalidArgument>(call(0, 0, 2.5, 0), "'int e'", "2.5", "whole"));
  CHECK(test::throws<InvalidArgument>(call(0, 0, std::numeric_limits<double>::quiet_NaN(), 0), "'int e'"));
  CHECK(test::throws<InvalidArgument>(call(0, 0, std::numeric_limits<double>::infinity(), 0), "'int e'"));
  CHECK(test::throws<InvalidArgument>(call(0, 0, 0, std::complex<float>(1, 2)), "'float h'", "complex"));
  CHECK(test::throws<InvalidArgument>(call(0, 0, 0, reals), "'float h'", "a buffer"));
}

TEST_CASE("wrong arguments are refused, and the context stays usable") {
  const cleat::Program program(test::context(), test::affine_source);
  const cleat::Kernel kernel = program.kernel("affine");
  const cleat::Queue& queue = test::queue();
  const Buffer<int> ints(test::context(), std::vector<int>{5}), foreign(test::new_context(), 1);
  const Buffer<float> floats(test::context(), 1);
  CHECK(test::throws<InvalidArgument>([&] { kernel(queue, Grid(1), ints, ints, 1); }, "takes 4", "shift", "given 3"));
  CHECK(test::throws<InvalidArgument>([&] { kernel(queue, Grid(1), ints, floats, 1, 1); }, "'int* in'", "float"));
  CHECK(test::throws<InvalidArgument>([&] { kernel(queue, Grid(1), ints, 0, 1, 1); }, "'int* in'"));
  CHECK(test::throws<InvalidArgument>([&] { kernel(queue, Grid(1), ints, cleat::Local<int>(1), 1, 1); }, "local"));
  CHECK(test::throws<InvalidArgument>([&] { kernel(queue, Grid(1), ints, foreign, 1, 1); }, "two contexts"));
  CHECK(test::throws<InvalidArgument>([&] { kernel(cleat::Queue(foreign.context()), Grid(1), foreign, foreign, 1, 1); },
                                      "two contexts"));
  CHECK(test::throws<InvalidArgument>([&] { program.kernel("afine"); }, "'afine'", "affine"));
  CHECK(ints.get(queue)[0] == 5);
  CHECK(test::affine_is_right(program, queue));
}

TEST_CASE("typedefs and structs are resolved and checked") {
  const cleat::Kernel kernel = kernel_named("named");
  const cleat::Queue& queue = test::queue();
  const Buffer<float> out(test::context(), 1);
  const Buffer<int> ints(test::context(), 4);
  const Buffer<Item> items(test::context(), std::vector<Item>{{1, 1.5F}, {2, 2.5F}});
  kernel(queue, Grid(1), out, items, 2, Item{10, 0});
  CHECK(out.get(queue)[0] == 15.F);
  CHECK(test::throws<InvalidArgument>([&] { kernel(queue, Grid(1), ints, items, 2, Item{}); }, "'real* out'", "int"));
  CHECK(test::throws<InvalidArgument>([&] { kernel(queue, Grid(1), out, ints, 2, Item{}); }, "items"));
  CHECK(test::throws<InvalidArgument>([&] { kernel(queue, Grid(1), out, items, 2, 1); }, "extra"));
}

TEST_CASE("cl_float4 matches float3, and a complex number float2") {
  const Buffer<cl_float4> out(test::context(), 1);
  const cl_float4 a{{1, 2, 3, 4}};
  kernel_named("vectors")(test::queue(), Grid(1), out, a, std::complex<float>(10, 20));
  const cl_float4 sum = out.get(test::queue())[0];
  CHECK(test::same<float>({sum.s[0], sum.s[1], sum.s[2]}, {11, 22, 3}));
  CHECK(test::throws<InvalidArgument>(
      [&] { kernel_named("vectors")(test::queue(), Grid(1), out, cl_int4{}, cl_float2{}); }, "int4"));
}

TEST_CASE("a grid that the local size does not divide is refused unless it is rounded up") {
  SKIP_IF(cleat::detail::info(test::device()).max_group_size < 8, "needs groups of 8");
  const cleat::Kernel kernel = kernel_named("ids");
  const Buffer<int> out(test::context(), 7 * 5);
  const auto call = [&](const Grid& grid) { return [&, grid] { kernel(test::queue(), grid, out, 7, 5); }; };
  CHECK(test::throws<InvalidArgument>(call(Grid(7, 5).local(4, 2)), "(7, 5)", "(4, 2)", "round_up"));
  CHECK(test::throws<InvalidArgument>(call(Grid(8, 4).local(4)), "dimensions"));
  CHECK(test::throws<InvalidArgument>(call(Grid(8, 4).local(0, 1)), "empty"));
  CHECK(test::throws<InvalidArgument>(call(Grid(4096, 4096).local(4096, 4096)), "is over"));
  CHECK(test::throws<InvalidArgument>([] { Grid(3, -1); }, "negative"));
  call(Grid(7, 5).local(4, 2).round_up())();
  std::vector<int> expected;
  for (int y = 0; y < 5; ++y)
    for (int x = 0; x < 7; ++x) expected.push_back(100 * y + x);
  CHECK(test::same(out.get(test::queue()), expected));
}

TEST_CASE("local memory is passed, and too much of it is refused") {
  SKIP_IF(cleat::detail::info(test::device()).max_group_size < 3, "needs groups of 3");
  const Buffer<int> data(test::context(), std::vector<int>{1, 2, 3, 4, 5, 6});
  const auto call = [&](size_t count) {
    kernel_named("reverse")(test::queue(), Grid(6).local(3), data, cleat::Local<int>(count));
  };
  CHECK(test::throws<InvalidArgument>([&] { call(size_t{1} << 28); }, "room", "local memory"));
  CHECK(test::throws<InvalidArgument>([&] { call(SIZE_MAX); }, "room", "local memory"));
  call(3);
  CHECK(test::same(data.get(test::queue()), {3, 2, 1, 6, 5, 4}));
}

TEST_CASE("a required group size is the default, and a pointer may be null or to void") {
  const Buffer<int> out(test::context(), 4);
  kernel_named("alone")(test::queue(), Grid(4), out, nullptr);
  CHECK(out.get(test::queue()) == std::vector<int>(4, 11));
  kernel_named("alone")(test::queue(), Grid(4), out, Buffer<char>(test::context(), 1));
  CHECK(out.get(test::queue()) == std::vector<int>(4, 21));
  CHECK(test::throws<InvalidArgument>([&] { kernel_named("alone")(test::queue(), Grid(4).local(2), out, nullptr); },
                                      "(2)"));
}

TEST_CASE("a log that ignores #line is given the places that were meant") {
  const char source[] = "a\n#line 1 \"operation\"\nb\nc\n  # line 40\nd\n";
  const auto mended = [&](const char* log) { return cleat::detail::with_line_directives_applied(log, source); };
  CHECK(mended("<kernel>:1:2: error: a\n<kernel>:4:8: error: c\n") ==
        "<kernel>:1:2: error: a\noperation:2:8: error: c\n");
  CHECK(mended("<kernel>:6:1: note: d") == "operation:40:1: note: d");
  for (const char* other : {"", "<kernel>:", "<kernel>:99:1: error", "cl_kernel.h:4:2: note"})
    CHECK(mended(other) == other);
}

TEST_CASE("an error after a built-in header has the line of the user's source") {
  SKIP_IF(test::on_simulator(), "the simulator reports the driver's error");
  CHECK(test::throws<cleat::BuildError>(
      [] { cleat::Program(test::context(), "#include <pyopencl-complex.h>\n\nkernel void k() { missing = 1; }"); },
      ":3:"));
}

TEST_CASE("a program that does not compile gives its log, and the context stays usable") {
  SKIP_IF(test::on_simulator(), "the simulator reports the driver's error");
  try {
    const cleat::Program program(test::context(), "__kernel void k() {\n  no_such_name = 1;\n}", "-DTILE=16");
    FAIL("it built");
  } catch (const cleat::BuildError& error) {
    CHECK(test::contains(error.log(), "no_such_name", ":2:"));
    CHECK(test::contains(error.what(), error.log(), test::device().name(), "-DTILE=16"));
    CHECK(error.code() == CL_BUILD_PROGRAM_FAILURE);
  }
  CHECK(test::throws<cleat::BuildError>([] { cleat::Program(test::context(), test::affine_source, "-no-such-option"); },
                                        "-no-such-option"));
  CHECK(test::throws<InvalidArgument>([] { cleat::Program(test::context(), "").kernel("k"); }, "none"));
  CHECK(test::still_works(test::queue()));
}

TEST_CASE("float work with a constant such as 0.5 needs no FP64") {
  const cleat::Program program(
      test::context(), "// no double here\n__kernel void halve(__global float* x, float y) { x[0] = y * 0.5; }");
  const Buffer<float> x(test::context(), 1);
  program.kernel("halve")(test::queue(), Grid(1), x, 3.0);
  CHECK(x.get(test::queue())[0] == 1.5F);
}

TEST_CASE("double in a kernel is Unsupported on a device without FP64") {
  SKIP_WITH_FP64();
  const char* const sources[] = {
      "__kernel void k(__global double* x) { x[0] = 1; }",
      "__kernel void k(__global float* x) { double y = x[0]; x[0] = y * y; }",
      "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\ntypedef double r;\nkernel void k(global r* x) { *x = 1; }",
      "__kernel void k(__global double4* x) { x[0] = 1; }",
      "__kernel void k(__global float* x) { x[0] = convert_double(x[1]); }",
  };
  for (const char* source : sources)
    CHECK(test::throws<cleat::Unsupported>([&] { cleat::Program(test::context(), source); }, "FP64",
                                           test::device().name(), "df64"));
  CHECK(test::throws<cleat::BuildError>([] { cleat::Program(test::context(), "__kernel void k() { doubled = 0.5; }"); },
                                        "doubled"));
  cleat::Config config;
  config.require_fp64 = true;
  CHECK(test::throws<cleat::Unsupported>([&] { cleat::Context(test::device(), config); }, "require_fp64"));
}

TEST_CASE("double in a kernel runs on a device with FP64, and doubles are not floats") {
  SKIP_WITHOUT_FP64();
  const cleat::Program program(test::context(),
                               "__kernel void k(__global double* x, __global float* y, double a) { x[0] = a; }");
  const Buffer<double> x(test::context(), 1);
  const Buffer<float> y(test::context(), 1);
  program.kernel("k")(test::queue(), Grid(1), x, y, 0.1);
  CHECK(x.get(test::queue())[0] == 0.1);
  CHECK(test::throws<InvalidArgument>([&] { program.kernel("k")(test::queue(), Grid(1), x, x, 0); }, "'float* y'",
                                      "double"));
}
