// Tensors as values: their types, views, laziness, and the operations that are not fused.
#include "tensor/helpers.hpp"

namespace tensor_test {

using cleat::dtype_of;

TEST_CASE("a tensor launches nothing until its value is asked for, and only once") {
  const Array<float> x = counting<float>({2, 3});
  Tensor y;
  CHECK(launches_of([&] { y = sum(Tensor(x) * 2 + x, 1); }) == 0);
  CHECK(y.shape() == Shape{2});
  CHECK(launches_of([&] { CHECK(values(y) == std::vector<float>{9, 36}); }) == 1);
  CHECK(launches_of([&] { CHECK(to_string(y) == to_string(y.as<float>())); }) == 0);
}

TEST_CASE("tensors have the types that expressions have, at run time") {
  const Tensor bytes = up<std::uint8_t>({200, 100}), ints = up<int>({-7, 7}), floats = up<float>({1, 2});
  CHECK((bytes + ints).dtype() == dtype_of<int>());
  CHECK((ints * floats).dtype() == dtype_of<float>());
  CHECK((floats < 2).dtype() == dtype_of<bool>());
  CHECK(sum(bytes).dtype() == dtype_of<std::uint64_t>());
  CHECK(argmax(floats).dtype() == dtype_of<std::int64_t>());
  CHECK(values<cleat::half>(cast(ints, dtype_of<cleat::half>()) / 2) ==
        std::vector<cleat::half>{cleat::half(-3.5F), cleat::half(3.5F)});
  CHECK(values(mean(ints + 4)) == std::vector<float>{4});
  CHECK(test::throws<InvalidArgument>([&] { ints.as<float>(); }, "int", "float", "cast"));
  CHECK(test::throws<InvalidArgument>([&] { return floats & ints; }, "float"));
  CHECK(test::throws<InvalidArgument>([&] { return floats + counting<float>(3); }, "(2,)", "(3,)"));
  CHECK(test::throws<InvalidArgument>([] { return Tensor() + 1; }, "Tensor"));
}

TEST_CASE("a tensor whose array has been written is refused") {
  Array<float> x = counting<float>(4);
  const Tensor stale = Tensor(x) + 1, kept = eval(Tensor(x) + 2);
  x += 1;
  CHECK(test::throws<InvalidArgument>([&] { eval(stale); }, "was written to"));
  CHECK(values(kept) == std::vector<float>{2, 3, 4, 5});
}

TEST_CASE("outputs that are equal, or are inputs, get memory of their own") {
  const Tensor x = counting<float>(3);
  const Tensors out = cleat::compile([](const Tensors& in) { return Tensors{in[0], -in[0], -in[0]}; })({x});
  out[0].as<float>().fill(7);
  out[1].as<float>().fill(8);
  CHECK(values(x) == std::vector<float>{0, 1, 2});
  CHECK(values(out[2]) == std::vector<float>{0, -1, -2});
}

TEST_CASE("tensors without elements pass through") {
  const Tensor none = cleat::zeros<float>(test::queue(), {0, 3});
  const Tensors out =
      eval(Tensors{softmax(none + 1), sum(none, 0) + 1, matmul(none.transpose(), none) + 2, cumsum(none, 0)});
  CHECK(out[0].shape() == Shape{0, 3});
  CHECK(values(out[1]) == std::vector<float>(3, 1));
  CHECK(values(out[2]) == std::vector<float>(9, 2));
  CHECK(values(out[3]).empty());
}

TEST_CASE("gather, scatter, scan and sort are nodes") {
  const Tensor x = up<float>({3, 1, 2, 6, 5, 4}).reshape({2, 3}), at = up<int>({2, 0, 2});
  Tensors out;
  CHECK(launches_of([&] {
          out = {take(x + 1, at, 1) * 2,
                 put(x(0), at(Slice(0, 2)), -1),
                 add_at(x(0), at, x(1)),
                 cumsum(x * 2, 1),
                 sort(-x),
                 argsort(x, 0, cleat::Order::descending),
                 bincount(at, 4),
                 bincount(at, x(0), 3)};
        }) == 0);
  eval(out);
  CHECK(values(out[0]) == std::vector<float>{6, 8, 6, 10, 14, 10});
  CHECK(values(out[1]) == std::vector<float>{-1, 1, -1});
  CHECK(values(out[2]) == std::vector<float>{8, 1, 12});
  CHECK(values(out[3]) == std::vector<float>{6, 8, 12, 12, 22, 30});
  CHECK(values(out[4]) == std::vector<float>{-3, -2, -1, -6, -5, -4});
  CHECK(values<std::int64_t>(out[5]) == std::vector<std::int64_t>{1, 1, 1, 0, 0, 0});
  CHECK(values<std::int64_t>(out[6]) == std::vector<std::int64_t>{1, 0, 2, 0});
  CHECK(values(out[7]) == std::vector<float>{1, 0, 5});
  CHECK(values(x) == std::vector<float>{3, 1, 2, 6, 5, 4});
}

TEST_CASE("an index that is out of range is reported by the next wait") {
  const Tensor x = counting<float>(3), at = up<int>({0, 3});
  const Tensor taken = eval(take(x, at));
  CHECK(test::throws<InvalidArgument>([&] { values(taken); }, "take", "index 3"));
  CHECK(test::throws<InvalidArgument>([&] { values(add_at(x, at, 1)); }, "add_at"));
  CHECK(test::throws<InvalidArgument>([&] { values<std::int64_t>(bincount(at, 3)); }, "bincount"));
  CHECK(values(x + 1) == std::vector<float>{1, 2, 3});
}

TEST_CASE("pad and concatenate") {
  const Tensor x = counting<float>({2, 2});
  CHECK(values(pad(x.transpose(), {{1, 0}, {0, 1}}, 9) + 1) == std::vector<float>{10, 10, 10, 1, 3, 10, 2, 4, 10});
  CHECK(values(cleat::concatenate({x, up<int>({7, 8}).reshape({2, 1}), x(all, Slice(0, 0))}, 1)) ==
        std::vector<float>{0, 1, 7, 2, 3, 8});
  CHECK(test::throws<InvalidArgument>([&] { pad(x, {{1, 0}, {1, 0}, {1, 0}}); }, "pad"));
  CHECK(test::throws<InvalidArgument>([&] { pad(x, {{-1, 0}, {0, 0}}); }, "pad"));
  CHECK(test::throws<InvalidArgument>([&] { cleat::concatenate({x, x(0)}); }, "concatenate"));
}

TEST_CASE("random tensors give Philox's values, and their state moves on") {
  cleat::Philox generator(5, 2);
  const cleat::Drawn first = random_uniform(cleat::random_state(test::queue(), 5, 2), {7});
  const cleat::Drawn second = random_normal(first.state, {2, 3});
  const cleat::Drawn third = random_integers(second.state, {9}, dtype_of<int>(), -3, 40);
  CHECK(values(first.values) == generator.uniform<float>(test::queue(), {7}).get());
  CHECK(values(second.values) == generator.normal<float>(test::queue(), {2, 3}).get());
  CHECK(values<int>(third.values) == generator.integers<int>(test::queue(), {9}, -3, 40).get());
}

TEST_CASE("products of tensors take vectors, batches and bfloat16") {
  const Tensor m = counting<float>({2, 3}), v = counting<float>(3);
  CHECK(values(matmul(m, v)) == std::vector<float>{5, 14});
  CHECK(matmul(v, v).shape().empty());
  CHECK(values(matmul(m.reshape({2, 1, 3}), m.reshape({2, 3, 1})) + 1) == std::vector<float>{6, 51});
  const Tensor narrow = cleat::cast<cleat::bfloat16>(m);
  CHECK(test::close(values<cleat::bfloat16>(matmul(narrow, narrow.transpose())), std::vector<float>{5, 14, 14, 50}, 0));
}

}  // namespace tensor_test
