#include "attention/helpers.hpp"

namespace attention_test {

namespace nn = cleat::nn;

TEST_CASE("arrays give arrays, and heads are read where they lie") {
  const size_t length = sized(45);
  const Inputs in = random_inputs({2, 3, length, 20}, {2, 3, length, 20}, {2, 3, length, 9}, {2, 3, length, 9}, true);
  const auto interleaved = [&](const Host& x) {
    const size_t depth = extent(x.shape, 1);
    Host moved({2, length, 3, depth});
    for (size_t row = 0; row < 6 * length; ++row)
      std::copy_n(&x.data[row * depth], depth,
                  &moved.data[((row / (3 * length) * length + row % length) * 3 + row / length % 3) * depth]);
    return on_device<float>(moved).transpose({0, 2, 1, 3});
  };
  const cleat::Array<float> q = interleaved(in.q), k = interleaved(in.k), v = interleaved(in.v);
  nn::AttentionOptions how;
  how.causal = true;
  const std::uint64_t before = test::context().stats().launches;
  const cleat::Array<float> out = nn::attention(q, k, v, how);
  CHECK(test::context().stats().launches == before + 1);
  CHECK(is_near<float>(out, on_host(in).out, "out"));
  CHECK(test::same(nn::attention(q, k, v, how).get(), out.get()));
}

TEST_CASE("a compiled function gives the gradients of shared keys and values") {
  const size_t queries = sized(37), keys = sized(53);
  Inputs in = random_inputs({3, queries, 20}, {1, keys, 20}, {keys, 9}, {3, queries, 9});
  in.bias = random_bias({queries, keys}, false);
  in.scale = 0.3;
  const cleat::Compiled function = cleat::compile([](const Tensors& x) {
    nn::AttentionOptions how;
    how.mask = x[4];
    how.scale = 0.3;
    return cleat::vjp({nn::attention(x[0], x[1], x[2], how)}, {x[0], x[1], x[2]}, {x[3]});
  });
  const Tensors found = function({on_device<float>(in.q), on_device<float>(in.k), on_device<float>(in.v),
                                  on_device<float>(in.g), on_device<bool>(in.bias)});
  const Results expected = on_host(in);
  CHECK(is_near<float>(found[0], expected.dq, "dq"));
  CHECK(is_near<float>(found[1], expected.dk, "dk"));
  CHECK(is_near<float>(found[2], expected.dv, "dv"));
}

struct Problem {
  Inputs in = random_inputs(2, 19, 23, 20, 9, true);
  Tensors x;  // q, k, v and the mask
  Tensor g = on_device<float>(in.g);
  Tensors gradients;

  Problem() {
    in.bias = random_bias({19, 23}, true);
    x = {on_device<float>(in.q), on_device<float>(in.k), on_device<float>(in.v), on_device<float>(in.bias)};
    gradients = cleat::vjp({nn::attention(x[0], x[1], x[2], {true, x[3], {}})}, x, {g});
  }
};

TEST_CASE("an additive mask has a gradient") {
  SKIP_IF(on_software(), "too slow on a software device");
  const Problem problem;
  CHECK(is_near<float>(problem.gradients[3], on_host(problem.in).dbias, "dmask"));
}

// The gradient of <w, gradients> is the derivative of the gradients along w, and by `g` that of the result.
TEST_CASE("the gradients can be differentiated again" * doctest::test_suite("slow")) {
  const Problem problem;
  Inputs ahead = problem.in, behind = problem.in;
  constexpr double step = 1e-5;
  Tensors directions;
  for (Host Inputs::*part : {&Inputs::q, &Inputs::k, &Inputs::v, &Inputs::bias}) {
    const Host w = random_host((ahead.*part).shape, 10 + directions.size());
    add_multiple((ahead.*part).data.data(), step, w.data.data(), w.data.size());
    add_multiple((behind.*part).data.data(), -step, w.data.data(), w.data.size());
    directions.emplace_back(on_device<float>(w));
  }
  Tensors inputs = problem.x;
  inputs.push_back(problem.g);
  const Tensors found = cleat::eval(cleat::vjp(problem.gradients, inputs, directions));
  const Results upper = on_host(ahead), lower = on_host(behind);
  size_t next = 0;
  for (Host Results::*part : {&Results::dq, &Results::dk, &Results::dv, &Results::dbias, &Results::out}) {
    Host slope = upper.*part;
    for (size_t i = 0; i < slope.data.size(); ++i) slope.data[i] = (slope.data[i] - (lower.*part).data[i]) / (2 * step);
    CHECK(is_near<float>(found[next], slope, "input " + std::to_string(next)));
    ++next;
  }
}

TEST_CASE("memory is linear in the length, with a broadcast mask too") {
  SKIP_IF(on_software(), "too slow on a software device");
  constexpr size_t length = 3001;
  const cleat::Context& context = test::context();
  const Inputs in = random_inputs(3, length, length, 20, 9);
  const Tensors x{on_device<float>(in.q), on_device<float>(in.k), on_device<float>(in.v)};
  nn::AttentionOptions how;
  how.mask = broadcast_to(on_device<bool>(random_bias({length}, false)), {3, length, length});
  const std::uint64_t before = context.stats().bytes_peak;
  cleat::eval(cleat::vjp({nn::attention(x[0], x[1], x[2], how)}, x, {on_device<float>(in.g)}));
  CHECK(context.stats().bytes_peak - before < length * length);
}

TEST_CASE("a NaN reaches only the queries that see it") {
  Inputs in = random_inputs(1, sized(19), sized(23), 20, 9, true);
  in.k.data[size_t{2} * 20] = std::nan("");
  const std::vector<float> out =
      nn::attention(on_device<float>(in.q), on_device<float>(in.k), on_device<float>(in.v), {true, {}, {}}).get();
  for (size_t i = 0; i < out.size(); ++i) CHECK(std::isnan(out[i]) == (i / 9 >= 2));
}

TEST_CASE("operands that do not fit are refused by name") {
  const auto of = [](const Shape& shape) { return Tensor(on_device<float>(Host(shape))); };
  const auto refuses = [](const Tensors& x, auto... parts) {
    nn::AttentionOptions how;
    if (x.size() > 3) how.mask = x[3];
    return test::throws<cleat::InvalidArgument>([&] { nn::attention(x[0], x[1], x[2], how); }, "attention", parts...);
  };
  CHECK(refuses({of({4}), of({5, 4}), of({5, 4})}, "(4,)", "length, depth"));
  CHECK(refuses({of({3, 4}), of({5, 6}), of({5, 4})}, "(3, 4)", "(5, 6)", "differ in depth"));
  CHECK(refuses({of({3, 4}), of({5, 4}), of({6, 4})}, "(5, 4)", "(6, 4)", "differ in length"));
  CHECK(refuses({of({2, 3, 4}), of({5, 4}), of({7, 5, 4})}, "(2, 3, 4)", "(7, 5, 4)", "do not broadcast"));
  CHECK(refuses({of({3, 4}), of({5, 4}), of({5, 4}), of({5, 3})}, "mask (5, 3)", "(3, 5)"));
  const Tensor x = of({3, 3}), whole = cleat::cast<int>(x);
  CHECK(refuses({whole, whole, whole}, "int", "cast"));
  CHECK(refuses({x, x, x, whole}, "mask of int"));
}

}  // namespace attention_test
