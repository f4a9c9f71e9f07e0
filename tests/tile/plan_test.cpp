// How programs are lowered: what fuses, what is split, and when memory is given back. None of it needs a device.
#include "tile/helpers.hpp"

namespace tile_test {

constexpr char depthwise_source[] = R"(function (I[N,H,W,C], F[R,T,C], B[C]) -> (O) {
  S[n,y,x,c : N,H,W,C] = +(I[n, y+r-1, x+s-1, c] * F[r,s,c]);
  O = min(relu(S + B), 6);
})";

/// The work-items of a step's first kernel.
size_t items_of(const cleat::detail::Step& step) {
  const auto* launches = step.action.target<cleat::detail::Launches>();
  REQUIRE(launches != nullptr);
  return launches->launches.at(0).groups * launches->launches[0].group;
}

const tile::GemmCall* gemm_of(const cleat::detail::Step& step) { return step.action.target<tile::GemmCall>(); }

TEST_CASE("cell-by-cell statements fuse with each other and with the contraction that feeds them") {
  CHECK(
      plan_of("function (X, Y) -> (O) { A = X * Y; B = exp(A) + A; O = B > 0 ? B : Y; }", {{9, 5}, {5}}).steps.size() ==
      1);
  CHECK(plan_of(depthwise_source, {{1, 9, 9, 8}, {3, 3, 8}, {8}}).steps.size() == 1);
}

TEST_CASE("a reduction shares a kernel with all that uses it, and is dropped if it is not read") {
  CHECK(plan_of("function (X[R,C]) -> (O) { S[c : C] = +(X[r,c]); O = X / S; }", {{4, 5}}).steps.size() == 1);
  CHECK(plan_of("function (X[R,C]) -> (O, P) { S[c : C] = +(X[r,c]); O = S + 1; P = -S; }", {{4, 5}}).steps.size() ==
        1);
  const Planned unread = plan_of("function (X[R,C]) -> (O) { S[c : C] = +(X[r,c]); O = -X; }", {{4, 5}});
  CHECK(unread.kernels == plan_of("function (X) -> (O) { O = -X; }", {{4, 5}}).kernels);
}

TEST_CASE("a loop nest is stored if it is broadcast or read twice") {
  const std::string window = "S[c : C] = +(X[r,c+d]), d < 2;";
  CHECK(plan_of("function (X[R,C]) -> (O) { " + window + " O = X / S; }", {{4, 5}}).steps.size() == 2);
  CHECK(plan_of("function (X[R,C]) -> (O, P) { " + window + " O = S + 1; P = -S; }", {{4, 5}}).steps.size() == 2);
}

TEST_CASE("reshaping a result moves nothing") {
  CHECK(plan_of("function (X) -> (O) { O = reshape(exp(X), 2, 10); }", {{4, 5}}).steps.size() == 1);
}

TEST_CASE("a temporary is given back after its last reader") {
  const Planned plan = plan_of(R"(function (X[N]) -> (C) {
    A[i : N] = +(X[i+d]), d < 2;  B[i : N] = +(A[i+d]), d < 2;  C[i : N] = +(B[i+d]), d < 2;
  })",
                               {{9}});
  REQUIRE(plan.steps.size() == 3);
  CHECK(plan.steps[0].last_uses.empty());
  CHECK(plan.steps[1].last_uses == std::vector<size_t>{plan.steps[0].results[0].slot});
  CHECK(plan.steps[2].last_uses == std::vector<size_t>{plan.steps[1].results[0].slot});
}

TEST_CASE("a convolution is tiled and vectorised, with its rows bounded ahead of the loop") {
  const std::vector<Ints> shapes{{8, 56, 56, 64}, {3, 3, 64}, {64}};
  CHECK(
      test::contains(plan_of(depthwise_source, shapes, imagined_target(true)).kernels.at(0), "float16", "larger(0, "));
  const Planned gpu = plan_of(depthwise_source, shapes);
  CHECK(test::contains(gpu.kernels.at(0), "*(global float4*)"));
  CHECK(items_of(gpu.steps.at(0)) <= cleat::detail::element_count(shapes[0]) / 16);
}

TEST_CASE("a grouped convolution is vectorised within its groups") {
  const std::string source = "function (I[H,C], F[R,C,M]) -> (O) { O[y, c*M+m : H, C*M] = +(I[y+r, c] * F[r,c,m]); }";
  CHECK(test::contains(plan_of(source, {{64, 5}, {3, 5, 16}}, imagined_target(true)).kernels.at(0), "float16"));
}

TEST_CASE("a matrix product, batched or a 1x1 convolution, is one call of GEMM with its epilogue") {
  const auto sizes_of = [](const std::string& body, const std::vector<Ints>& shapes) {
    const Planned plan = plan_of("function (A, B, Bias) -> (O) { " + body + " O = relu(S + Bias); }", shapes);
    REQUIRE(plan.steps.size() == 1);
    REQUIRE(gemm_of(plan.steps[0]) != nullptr);
    const cleat::detail::GemmProblem& problem = gemm_of(plan.steps[0])->problem();
    return std::vector<size_t>{problem.batches(), problem.m, problem.n, problem.k};
  };
  CHECK(sizes_of("S[m,n : 20,30] = +(B[k,n] * A[m,k]);", {{20, 40}, {40, 30}, {30}}) ==
        std::vector<size_t>{1, 20, 30, 40});
  CHECK(sizes_of("S[b,m,n : 3,20,30] = +(A[b,m,k] * B[b,n,k]);", {{3, 20, 40}, {3, 30, 40}, {}}) ==
        std::vector<size_t>{3, 20, 30, 40});
  CHECK(sizes_of("S[n,y,x,o : 2,7,7,16] = +(A[n,y+r,x+s,i] * B[r,s,i,o]);", {{2, 7, 7, 8}, {1, 1, 8, 16}, {16}}) ==
        std::vector<size_t>{1, 98, 16, 8});
}

TEST_CASE("a large product whose axes interleave is copied into matrix order for GEMM") {
  const Planned plan = plan_of("function (A, B) -> (O) { O[a,c,b,d : 8,8,8,8] = +(A[a,p,b,q] * B[q,c,p,d]); }",
                               {{8, 8, 8, 8}, {8, 8, 8, 8}});
  REQUIRE(plan.steps.size() == 4);
  CHECK(gemm_of(plan.steps[2]) != nullptr);
}

TEST_CASE("a long sum into one cell is shared among many work-items") {
  CHECK(items_of(plan_of("function (X) -> (O) { O[] = +(X[i,j]); }", {{3000, 3001}}).steps.at(0)) >= 4096);
  CHECK(items_of(plan_of("function (X) -> (O) { O[] = +(X[i,j+d]), d < 2; }", {{3000, 3001}}).steps.at(0)) >= 4096);
}

TEST_CASE("indices are 64 bits wide only where they must be") {
  const std::string source = "function (X[N]) -> (O) { Third = N/3; O[i : 3] = +(X[i * Third + d]), d < 2; }";
  CHECK(test::contains(plan_of(source, {{1000}}).kernels.at(0), "typedef int I;"));
  CHECK(test::contains(plan_of(source, {{Int{1} << 33}}).kernels.at(0), "typedef long I;"));
}

TEST_CASE("a kernel's parameters stay within what every device allows") {
  std::string names = "X0", sum = "X0";
  for (int i = 1; i < 200; ++i) {
    names += ", X" + std::to_string(i);
    sum += " + X" + std::to_string(i);
  }
  const Planned plan = plan_of("function (" + names + ") -> (O) { O = " + sum + "; }", std::vector<Ints>(200, {3}));
  for (const cleat::detail::Step& step : plan.steps) {
    const cleat::detail::Launch& launch = step.action.target<cleat::detail::Launches>()->launches.at(0);
    CHECK(8 * (launch.pointers.size() + launch.numbers.size()) <= 1024);
  }
  CHECK(plan.steps.size() < 25);
}

}  // namespace tile_test
