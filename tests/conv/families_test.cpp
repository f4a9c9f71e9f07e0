#include <cleat/kernels/conv/convolve.hpp>
#include <functional>

#include "conv/reference.hpp"
#include "gemm/emulation.hpp"

namespace conv_test {
namespace {

using namespace cleat::detail;
using Run = std::function<void(GemmProblem)>;

/// An array between two borders of NaN, which find out a kernel that strays.
ConvArray guarded(DType type, const std::vector<double>& values, size_t border) {
  std::string bytes((values.size() + 2 * border) * type.size, '\xff');
  for (size_t i = 0; i < values.size(); ++i)
    std::memcpy(&bytes[(border + i) * type.size], bytes_of(scalar_of(values[i]), type).data, type.size);
  return {allocate_exactly(test::context(), bytes.size(), CL_MEM_COPY_HOST_PTR, bytes.data()),
          static_cast<Int>(border)};
}

/// `run` is given the pointwise problem. A `border` of 16 keeps the arrays aligned.
test::Verdict agrees(const ConvGeometry& g, ConvRole role, DType type, const Run& run, size_t border = 16,
                     bool tf32 = false) {
  const Sample sample(g, role, type);
  const ConvArray c = guarded(type, std::vector<double>(sample.sums.size(), NAN), border);
  GemmProblem p = pointwise_problem(g, role, type, guarded(type, sample.a, border), guarded(type, sample.b, border), c);
  p.options.allow_tf32 = tf32;
  run(p);
  std::string bytes((sample.sums.size() + 2 * border) * type.size, '\0');
  download(test::queue(), c.storage, 0, bytes.data(), bytes.size());
  std::vector<double> got(sample.sums.size());
  for (size_t i = 0; i < got.size(); ++i) got[i] = scalar_at(type, &bytes[(border + i) * type.size]).real;
  test::Verdict verdict = sample.matches(got, tf32);
  if (bytes.erase(border * type.size, got.size() * type.size).find_first_not_of('\xff') != std::string::npos)
    verdict = {"the border was written"};
  return verdict ? verdict : test::Verdict{cat({describe(type), ", ", name_of(g, role), ": ", verdict.complaint})};
}

test::Verdict agrees_on(GemmKernel family, const ConvGeometry& g, ConvRole role, DType type, size_t border = 16) {
  const auto run = [&](GemmProblem p) {
    p.options.kernel = family;
    convolve(test::queue(), p, g, role, nullptr);
  };
  test::Verdict verdict = agrees(g, role, type, run, border);
  return verdict ? verdict : test::Verdict{to_string(family) + ", " + verdict.complaint};
}

/// `run` is given the problem with its windows.
Run unfolded(const ConvGeometry& g, ConvRole role, const Run& run) {
  return [=](GemmProblem p) {
    ImplicitOperands implicit;
    unfold(p, g, role, implicit);
    run(p);
  };
}

std::vector<GemmTile> tiles_for(DType type) {
  GemmProblem p;
  p.type = type;
  const DeviceInfo& device = info(test::device());
  const GemmMath math = math_of(p, device);
  return implicit_tiles(math, default_tiles(math, device, traits(test::device())), device, traits(test::device()));
}

std::vector<GemmKernel> families(DType type) {
  std::vector<GemmKernel> found{GemmKernel::direct};
  for (const GemmTile& tile : tiles_for(type))
    if (std::count(found.begin(), found.end(), tile.family) == 0) found.push_back(tile.family);
  return found;
}

/// Its channels fill whole vectors.
ConvGeometry aligned_case() {
  if (test::on_simulator()) return geometry(1, 2, 4, 4, {axis(3, 2, 2, 1), axis(4, 3, 1, 1)});
  return geometry(3, 2, 16, 48, {axis(9, 3, 2, 1), axis(11, 2, 1, 2, 3)});
}

ConvGeometry odd_case() {
  if (test::on_simulator()) return geometry(1, 1, 3, 5, {axis(3, 2, 1, 1), axis(4, 3, 1, 1)});
  return geometry(2, 3, 3, 21, {axis(10, 4, 1, 2), axis(7, 3, 1, 1, 2)});
}

/// Anything with up to `rank` axes, even outputs that read only padding, and inputs that nothing reads.
ConvGeometry random_case(test::Random& random, size_t rank, Int unit) {
  std::vector<WindowAxis> axes(rank);
  for (WindowAxis& own : axes)
    own = {random.integer(1, 9), random.integer(1, 5), random.integer(1, 4),
           random.integer(1, 4), random.integer(1, 3), random.integer(-2, 4)};
  axes[0].stride = random.integer(2, 6);
  const auto width = [&] { return unit == 1 ? 2 * random.integer(1, 4) + 1 : unit * random.integer(1, 2); };
  return geometry(random.integer(1, 3), random.integer(1, 2), width(), width(), axes);
}

}  // namespace

TEST_CASE("each role is right in whole vectors, and an element at a time") {
  for (const ConvRole role : roles) {
    CHECK(agrees_on(GemmKernel::automatic, aligned_case(), role, float_type));
    CHECK(agrees_on(GemmKernel::automatic, odd_case(), role, float_type, 3));
  }
}

TEST_CASE("each family can be asked for") {
  for (const GemmKernel family : families(float_type)) CHECK(agrees_on(family, aligned_case(), roles[1], float_type));
}

TEST_CASE("each family takes each role in each form" * doctest::test_suite("slow")) {
  for (const GemmKernel family : families(float_type)) {
    for (const ConvRole role : roles) {
      CHECK(agrees_on(family, aligned_case(), role, float_type));
      CHECK(agrees_on(family, odd_case(), role, float_type, 3));
    }
  }
}

TEST_CASE("each type is convolved") {
  const DType types[] = {half_type, bfloat_type, double_type};
  for (size_t i = 0; i < 3; ++i)
    if (!types[i].needs_fp64() || test::device().has_fp64())
      CHECK(agrees_on(GemmKernel::automatic, aligned_case(), roles[i], types[i]));
}

TEST_CASE("any strides, dilation and padding on three axes are right") {
  test::Random random(5);
  for (size_t turn = 0; turn < test::size_or_simulated(40, 1); ++turn) {
    ConvGeometry g = random_case(random, 3, 1);
    g.batch = test::on_simulator() ? 1 : g.batch;
    for (const ConvRole role : roles) CHECK(agrees_on(GemmKernel::automatic, g, role, float_type));
  }
}

TEST_CASE("a product that is split or cut in parts has the same result") {
  const ConvGeometry g = aligned_case();
  for (const ConvRole role : roles) {
    CHECK(agrees(g, role, float_type, unfolded(g, role, [](const GemmProblem& p) {
                   // Down to halves of the rows and of the columns of single matrices.
                   const std::function<void(const GemmProblem&, int)> run = [&](const GemmProblem& part, int cuts) {
                     if (cuts == 0) return plan_and_enqueue(test::queue(), part, nullptr);
                     for (const bool second : {false, true})
                       run(half_of(part, cuts == 2, second), cuts - (part.batches() == 1 ? 1 : 0));
                   };
                   run(p, 2);
                 })));
    if (role != ConvRole::input_gradient) continue;
    CHECK(agrees(g, role, float_type, unfolded(g, role, [](const GemmProblem& p) {
                   const GemmPlan plan = split_plan(p, plan_for(test::queue(), p).tile, 3, traits(test::device()));
                   REQUIRE((plan.splits > 1 || test::on_simulator()));
                   enqueue_plan(test::queue(), p, plan, nullptr);
                 })));
  }
}

TEST_CASE("long sums reach their end") {
  SKIP_ON_SIMULATOR();
  CHECK(agrees_on(GemmKernel::automatic, geometry(5, 1, 3, 9, {axis(121, 3, 1, 1), axis(117, 3, 1, 1)}), roles[2],
                  float_type));
  CHECK(agrees_on(GemmKernel::automatic, geometry(1, 1, 7001, 9, {axis(4, 3, 1, 1), axis(3, 3, 1, 1)}), roles[0],
                  float_type));
}

TEST_CASE("the loader of the tensor family is right on emulated instructions") {
  SKIP_IF(!gemm_test::can_emulate(), "the emulation needs PoCL");
  const GemmTile tile{GemmKernel::tensor, 32, 32, 32, 16, 16, 2, 1, 1};
  const Run run = [&](const GemmProblem& p) { gemm_test::enqueue_emulated(p, tile); };
  CHECK(agrees(aligned_case(), roles[1], bfloat_type, unfolded(aligned_case(), roles[1], run)));
}

TEST_CASE("emulated tensor cores take every role, type and form" * doctest::test_suite("slow")) {
  SKIP_IF(!gemm_test::can_emulate(), "the emulation needs PoCL");
  for (const DType type : {half_type, float_type, double_type}) {
    const GemmTile tile{GemmKernel::tensor, 64, 32, type == double_type ? 16U : 32U, 16, 16, 3, 1, 1};
    const Run run = [&](const GemmProblem& p) { gemm_test::enqueue_emulated(p, tile); };
    for (const ConvRole role : roles) {
      CHECK(agrees(aligned_case(), role, type, unfolded(aligned_case(), role, run)));
      CHECK(agrees(odd_case(), role, type, unfolded(odd_case(), role, run), 3));
    }
  }
}

TEST_CASE("every tile is right in every role and type" * doctest::test_suite("slow")) {
  SKIP_ON_SIMULATOR();
  test::Random random(7);
  for (const DType type : {float_type, half_type, bfloat_type, double_type}) {
    if (type.needs_fp64() && !test::device().has_fp64()) continue;
    for (const GemmTile& tile : tiles_for(type)) {
      INFO(describe(tile));
      for (const ConvRole role : roles) {
        const ConvGeometry g = random_case(random, 2, random.index(3) == 0 ? 1 : 8);
        if (is_vendor_family(tile.family) && tile.n < 32 && role != ConvRole::input_gradient) continue;
        CHECK(agrees(g, role, type, unfolded(g, role, [&](const GemmProblem& p) {
                       const GemmTile own =
                           tile.family == GemmKernel::cpu ? cpu_tile_for_implicit(tile, p, info(test::device())) : tile;
                       enqueue_plan(test::queue(), p, split_plan(p, own, 1 + random.index(2), traits(test::device())),
                                    nullptr);
                     })));
      }
    }
  }
}

}  // namespace conv_test
