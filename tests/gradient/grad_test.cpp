#include <cleat/graph/node.hpp>

#include "gradient/helpers.hpp"

namespace gradient_test {
namespace {

using Floats = std::vector<float>;

Tensor floats(const Floats& numbers) { return up(numbers); }
Floats slope(const Tensor& y, const Tensor& x) { return values(grad(sum(y), {x})[0]); }

TEST_CASE("the branch of a where that was not chosen gets a zero, whatever its slope") {
  const Tensor x = floats({4, 0, -1});
  const Tensor first = grad(sum(where(x > 0, sqrt(x) * x, 2 * x)), {x})[0], second = grad(sum(first), {x})[0];
  CHECK(test::close(values(first), Floats{3, 2, 2}, 1e-6));
  CHECK(test::close(values(second), Floats{0.375, 0, 0}, 1e-6));
}

TEST_CASE("gradients are finite and right at ties, at zeros and at masked elements") {
  const Tensor x = floats({0, 3, 3});
  CHECK(slope(maximum(x, 0), x) == Floats{0, 1, 1});
  CHECK(slope(max(x), x) == Floats{0, 0.5, 0.5});
  CHECK(slope(prod(x), x) == Floats{9, 0, 0});
  CHECK(slope(sigmoid(x * (x < 1) + 100 * (x > 1)), x) == Floats{0.25, 0, 0});
  CHECK(slope(norm(x * 0), x) == Floats{0, 0, 0});
  CHECK(test::close(slope(log_softmax(where(x > 0, x, -inf))(1), x), Floats{0, 0.5, -0.5}, 1e-6));
}

TEST_CASE("a gradient has its input's type, and 16-bit floats are added up as floats") {
  const Tensor w = cleat::full<cleat::half>(test::queue(), {1}, 1), many = cleat::ones<float>(test::queue(), {5000});
  const Tensor found = grad(sum(cast(broadcast_to(w, {5000}), many.dtype()) * many), {w})[0];
  CHECK(static_cast<float>(values<cleat::half>(found)[0]) == 5000);
  const Tensor wide = cleat::cast<cleat::df64>(floats({3}));
  CHECK(static_cast<double>(values<cleat::df64>(grad(sum(1 / wide), {wide})[0])[0]) ==
        doctest::Approx(-1. / 9).epsilon(1e-12));
}

TEST_CASE("any tensor on the way may be an input, views too") {
  const Tensor x = floats({1, 2, 4}), front = x(Slice(0, 2)), back = x(Slice(1, 3)), product = front * back;
  const Tensors found = eval(grad(sum(square(product)), {x, front, product}));
  CHECK(values(found[0]) == Floats{8, 68, 32});
  CHECK(values(found[1]) == Floats{8, 64});
  CHECK(values(found[2]) == Floats{4, 16});
}

TEST_CASE("an array as an input stands for every use of its elements") {
  const Array<float> w = up(Floats{1, 2, 3, 4}).reshape({2, 2});
  const Tensor x = floats({10, 100});
  CHECK(values(grad(sum(x * w.transpose()) + sum(x * w(1)), {w})[0]) == Floats{10, 10, 110, 200});
  const Tensor a = w, b = w;
  CHECK(values(grad(sum(a * b * b), {a})[0]) == Floats{1, 4, 9, 16});
}

TEST_CASE("an input that is unused, stopped or only compared has a gradient of zeros") {
  const Tensor x = floats({1, 2}), y = floats({3, 4}), z = floats({5, 6}), unused = floats({7});
  const Tensors found = grad(sum(where(z > 0, x * stop_gradient(y), 0)), {x, y, z, unused});
  CHECK(values(found[0]) == Floats{3, 4});
  CHECK(values(found[1]) == Floats{0, 0});
  CHECK(values(found[2]) == Floats{0, 0});
  CHECK(values(found[3]) == Floats{0});
  CHECK(slope(grad(sum(2 * x), {x})[0], x) == Floats{0, 0});
}

TEST_CASE("what has no gradient says so by name") {
  const Tensor x = floats({1, 2}), whole = cleat::arange<int>(test::queue(), 2);
  const auto refuses = [](const Tensor& y, const Tensor& input, const char* part) {
    return test::throws<InvalidArgument>([&] { grad(y, {input}); }, part);
  };
  CHECK(refuses(cleat::cast<float>(argmax(x)), x, "argmax"));
  CHECK(refuses(sum(x * whole), whole, "only floating-point"));
  CHECK(refuses(sum(x), x * 2, "the very tensor"));
  CHECK(refuses(x, x, "shape (2,)"));
  CHECK(refuses(argmax(x), x, "argmax"));
  const Array<float> array = x.as<float>();
  CHECK(refuses(sum(array * array), array, "computed at once"));
  namespace core = cleat::detail;
  const Tensor opaque = core::as_tensor(core::call_node("an oracle", x.dtype(), {}, {core::node_of(x)}, {}));
  CHECK(refuses(opaque, x, "an oracle has no gradient"));
  CHECK(test::throws<InvalidArgument>([&] { vjp({x}, {x}, {x(0)}); }, "(2,)", "()"));
}

TEST_CASE("a gradient through a tensor that has let go of its graph is refused, not cut short") {
  const Tensor w = floats({1, 2}), hidden = w * 3, before = sum(hidden * w);
  eval(hidden);
  CHECK(values(grad(before, {w})[0]) == Floats{6, 12});
  CHECK(values(grad(before, {hidden})[0]) == Floats{1, 2});
  const cleat::Compiled triple = cleat::compile([](const Tensors& in) { return Tensors{in[0] * 3}; });
  for (const Tensor& cut : {hidden, eval(hidden * 3), triple({w})[0], hidden(Slice({}, {}, -1))})
    CHECK(test::throws<InvalidArgument>([&] { grad(sum(cut * w), {w}); }, "let go of its graph"));
  CHECK(slope(stop_gradient(hidden) * w, w) == Floats{3, 6});
}

TEST_CASE("weights that are updated in turn are constants to each other") {
  Tensor a = floats({1}), b = floats({2});
  for (int turn = 0; turn < 2; ++turn) {
    a = eval(a - grad(sum(a * b), {a})[0]);
    b = eval(b - grad(sum(a * b), {b})[0]);
  }
  CHECK(values(a) == Floats{-4});
  CHECK(values(b) == Floats{7});
}

TEST_CASE("a custom gradient takes the place of the function's own, also in a loop and the second time") {
  const cleat::TensorFunction rounded =
      cleat::custom_gradient([](const Tensors& in) { return Tensors{floor(in[0] * 2) * in[1]}; },
                             [](const Tensors& in, const Tensors& out, const Tensors& g) {
                               return Tensors{g[0] * out[0], g[0] * in[0]};
                             });
  const Tensor x = floats({1.25, 2.5}), factor = floats({1, 10});
  const Tensor first = grad(sum(rounded({x, factor})[0]), {x})[0], second = grad(sum(first), {factor})[0];
  CHECK(values(first) == Floats{2, 50});
  CHECK(values(second) == Floats{1.25, 2.5});
  const auto body = [&](const Tensors&, const Tensors& slices) {
    return std::pair(Tensors{}, rounded({x, slices[0]}));
  };
  CHECK(slope(scan_loop(body, {}, {factor.reshape({1, 2})}).second[0], x) == Floats{2, 50});

  const cleat::TensorFunction misshapen =
      cleat::custom_gradient([](const Tensors& in) { return in; },
                             [](const Tensors&, const Tensors&, const Tensors& g) { return Tensors{g[0](0)}; });
  CHECK(test::throws<InvalidArgument>([&] { slope(misshapen({x})[0], x); }, "(2,)", "()"));
}

TEST_CASE("empty tensors have gradients") {
  const Tensor none = cleat::zeros<float>(test::queue(), {0, 2}), w = floats({1, 2});
  const Tensor loss = sum(matmul(none, w)) + sum(none * w) + sum(prod(none, 0)) + sum(cumsum(sort(none, 0), 0));
  const Tensors found = eval(grad(loss, {none, w}));
  CHECK(found[0].shape() == Shape{0, 2});
  CHECK(values(found[1]) == Floats{0, 0});
}

TEST_CASE("the gradient of a long chain, and of all the slices of a tensor, grows in step with it") {
  const auto nodes_for = [](std::int64_t count) {
    const Tensor x = cleat::ones<float>(test::queue(), {count, 2});
    Tensor y = x(0), rest = x;
    for (std::int64_t k = 1; k < count; ++k) y = y * (rest = rest(Slice(1, {})))(0) + x(k);
    const Tensor found = grad(sum(y), {x})[0];
    size_t nodes = 0;
    cleat::detail::for_each_node({cleat::detail::node_of(found)}, [&](const auto&) { return ++nodes > 0; });
    return nodes;
  };
  CHECK(nodes_for(30000) < 11 * nodes_for(3000));
}

TEST_CASE("a compiled step that donates its weights descends, and allocates nothing once it is warm") {
  const cleat::Compiled step = cleat::compile(
      [](const Tensors& in) {
        const Tensor loss = mean(square(matmul(in[0], in[1]) - in[2]));
        return Tensors{loss, in[1] - 0.9 * grad(loss, {in[1]})[0]};
      },
      {{1}});
  const Tensor x = random_array({16, 3}, 1), truth = floats({1, -2, 3}), y = eval(matmul(x, truth));
  Tensor w = floats({0, 0, 0});
  for (int turn = 0; turn < 3; ++turn) w = step({x, w, y})[1];
  const cleat::detail::Pool& pool = cleat::detail::state(test::context()).pool;
  const std::uint64_t allocations = pool.allocations();
  for (int turn = 0; turn < 60; ++turn) w = step({x, w, y})[1];
  CHECK(pool.allocations() == allocations);
  CHECK(test::close(values(w), values(truth), 1e-4));
}

}  // namespace
}  // namespace gradient_test
