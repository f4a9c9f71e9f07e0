#include "gradient/helpers.hpp"

namespace gradient_test {
namespace {

using In = const Tensors&;

Tensor indices(const std::vector<int>& numbers, const Shape& shape) { return up(numbers).reshape(shape); }

std::vector<Case> views_and_reductions() {
  return {
      {"views",
       [](In x) {
         return Tensors{x[0].transpose({2, 0, 1}).reshape({4, 6}), x[0](all, Slice(2, 0, -1), 1),
                        x[0](all, Slice({}, {}, -1)), broadcast_to(x[0](1, 0), {3, 4})};
       },
       {{2, 3, 4}}},
      {"broadcasting", [](In x) { return Tensors{x[0] * x[1] + x[2]}; }, {{3, 1}, {2, 1, 4}, {}}},
      {"sums",
       [](In x) {
         return Tensors{sum(x[0], 0), mean(x[0], 1), norm(x[0], 1), dot(x[0], x[0](0))};
       },
       {{3, 5}}},
      {"extrema",
       [](In x) {
         return Tensors{max(x[0], 1), min(x[0], 1)};
       },
       {{3, 5}}},
      {"products of elements", [](In x) { return Tensors{prod(x[0], 1)}; }, {{2, 3, 2}}},
      {"statistics",
       [](In x) {
         return Tensors{softmax(x[0]), log_softmax(x[0]), logsumexp(x[0], 1),
                        var(x[0], 1),  stddev(x[0], 1),   sigmoid(x[0])};
       },
       {{3, 5}}},
      {"matmul",
       [](In x) {
         return Tensors{matmul(x[0], x[1]), matmul(x[0], x[2])};
       },
       {{2, 1, 2, 3}, {2, 3, 2}, {3}}},
  };
}

std::vector<Case> routines() {
  return {
      {"take",
       [](In x) {
         return Tensors{take(x[0], indices({2, 0, -1, 2}, {2, 2}), 1), take(x[0], indices({7, 1, 7}, {3}))};
       },
       {{2, 3, 2}}},
      {"put and add_at",
       [](In x) {
         return Tensors{put(x[0], indices({4, 1, 4}, {3}), x[1]), add_at(x[0], indices({1, 0, -1}, {3}), x[1]),
                        bincount(indices({3, 0, 3}, {3}), x[1], 5)};
       },
       {{2, 3}, {3}}},
      {"scans and sorts",
       [](In x) {
         return Tensors{cumsum(x[0]), cumsum(x[0], 0), sort(x[0], 0, cleat::Order::descending)};
       },
       {{4, 3}}},
      {"joins",
       [](In x) {
         return Tensors{concatenate({x[0], x[1], x[0]}, -1), pad(x[0], {{1, 0}, {2, 1}}, 3)};
       },
       {{2, 3}, {2, 1}}},
  };
}

Case in_tile(const char* source, const std::vector<Shape>& shapes) {
  return {source, [source](In x) { return cleat::tile::Function(test::context(), source)(x); }, shapes};
}

std::vector<Case> contractions() {
  return {
      {"einsum",
       [](In x) {
         return Tensors{cleat::einsum("ij,kj,k->ik", x[0], x[0], x[1]), cleat::einsum("ii->i", x[0])};
       },
       {{3, 3}, {3}}},
      in_tile("function (I[N], K[M]) -> (O) { O[x : 4] = +(I[2 * x + k - 1] * K[k]); }", {{7}, {3}}),
      in_tile("function (I[N]) -> (O) { O[x : 3] = >(I[2 * x + k]), k < 3; }", {{7}}),
      in_tile("function (I[N]) -> (O) { O[x : 3] = *(I[2 * x + k]), k < 3; }", {{6}}),
      in_tile("function (A[N], B[M]) -> (O) { O[x : 7] = <(A[x - k] + B[k]); }", {{5}, {2}}),
      in_tile("function (I[N]) -> (O) { O[i, j : 3, 2] = =(I[i + j]); }", {{4}}),
      in_tile("function (I[N], D[M]) -> (O) { O[2 * i : M] = =(I[i]) default D; }", {{3}, {6}}),
  };
}

Tensors recurrent(In x, bool reverse) {
  const Tensor halved = x[2] / 2;
  const auto body = [&](In carry, In slices) {
    const Tensor state = tanh(carry[0] * x[2].reshape({1, 2})(0) + slices[0] * halved);
    return std::pair(Tensors{state, carry[1] + 1}, Tensors{state * carry[1]});
  };
  const auto [last, states] = scan_loop(body, {x[0], up(std::vector<int>{1})}, {x[1]}, {{}, reverse});
  return {last[0], states[0]};
}

Tensors branching(In x) {
  const auto product = [](In y) { return Tensors{matmul(sqrt(y[0] - 5), y[1])}; };
  const auto sums = [](In y) { return Tensors{y[0] * y[1]}; };
  return {cond(x[0](0, 0) > 5, product, sums, x)[0], cond(x[0](0, 0) < 5, sums, product, x)[0]};
}

/// Its weights' gradient is one product after the loop, and the slices of its gates make up a whole.
Tensors gated(In x) {
  const auto turn = [&](const Tensors& carry, const Tensors& slices) {
    const Tensors gates = split(slices[0] + matmul(carry[0], x[2]), 2, -1);
    const Tensor next = sigmoid(gates[0]) * tanh(gates[1]);
    return std::pair(Tensors{next}, Tensors{next});
  };
  const auto [last, all] = scan_loop(turn, {x[0]}, {x[1]}, {{}, true});
  return {last[0], all[0]};
}

std::vector<Case> control() {
  return {{"scan_loop", [](In x) { return recurrent(x, false); }, {{2}, {4, 2}, {2}}},
          {"scan_loop in reverse", [](In x) { return recurrent(x, true); }, {{2}, {3, 2}, {2}}},
          {"scan_loop with a matrix", gated, {{8, 2}, {3, 8, 4}, {2, 4}}},
          {"cond, with NaNs in the other branch", branching, {{2, 2}, {2, 2}}}};
}

std::vector<Case> layers() {
  namespace nn = cleat::nn;
  const nn::PoolOptions overlapping{{2}, nn::Padding::same};
  return {
      {"pooling",
       [=](In x) {
         return Tensors{nn::max_pool(x[0], {3}, overlapping), nn::avg_pool(x[0], {3}, overlapping)};
       },
       {{1, 5, 4, 2}}},
      {"norms",
       [](In x) {
         return Tensors{nn::layer_norm(x[0], x[1], x[2]), nn::rms_norm(x[0], x[1]), nn::batch_norm(x[0], x[1], x[2])};
       },
       {{2, 2, 3}, {3}, {3}}},
  };
}

TEST_CASE("the gradients of views, reductions and products agree with central differences") {
  SKIP_WITHOUT_DIFFERENCES();
  check_each(views_and_reductions());
}

TEST_CASE("the gradients of gathers, scatters, scans, sorts and joins agree with central differences") {
  SKIP_WITHOUT_DIFFERENCES();
  check_each(routines());
}

TEST_CASE("the gradients of contractions agree with central differences") {
  SKIP_WITHOUT_DIFFERENCES();
  check_each(contractions());
}

TEST_CASE("the gradients of loops and branches agree with central differences") {
  SKIP_WITHOUT_DIFFERENCES();
  check_each(control());
  check_each({control()[0]}, true);
}

TEST_CASE("the gradients of pooling and norms agree with central differences") {
  SKIP_WITHOUT_DIFFERENCES();
  check_each(layers());
}

TEST_CASE("all those gradients can be differentiated again" * doctest::test_suite("slow")) {
  SKIP_WITHOUT_DIFFERENCES();
  for (const auto cases : {views_and_reductions, routines, contractions, control, layers}) check_each(cases(), true);
  const cleat::TensorFunction product = [](In x) { return Tensors{prod(x[0], 1)}; };
  check_at(gradient_of([&](In x) { return Tensors{product(x)[0] + 1}; }), {{3, 3}}, {{0, 2, 3, 0, 0, 5, 0, 0, 0}});
}

}  // namespace
}  // namespace gradient_test
