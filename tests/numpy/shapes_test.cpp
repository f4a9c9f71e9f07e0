#include "numpy/helpers.hpp"

namespace numpy_test {

TEST_CASE("rearranged arrays are views that can be written") {
  const Array<int> m = numbered({2, 3});
  CHECK(gives<int>(m, OF_X(squeeze(expand_dims(x, {0, -1}), 0)), {2, 3, 1}, {0, 1, 2, 3, 4, 5}));
  CHECK(gives<int>(m, OF_X(squeeze(moveaxis(x(cleat::newaxis), {0, -1}, {-1, 0}))), {3, 2}, {0, 3, 1, 4, 2, 5}));
  CHECK(gives<int>(m, OF_X(flip(x)), {2, 3}, {5, 4, 3, 2, 1, 0}));
  CHECK(gives<int>(m, OF_X(diagonal(x, 1)), {2}, {1, 5}));
  CHECK(gives<int>(m, OF_X(diagonal(x, INT64_MIN)), {0}, {}));
  CHECK(gives<int>(m, OF_X(split(x, 3, 1)[2]), {2, 1}, {2, 5}));
  CHECK(gives<int>(m, OF_X(split(x, {1}, 1)[1]), {2, 2}, {1, 2, 4, 5}));
  CHECK(gives<int>(m, OF_X(sliding_window_view(x, 2, 1)), {2, 2, 2}, {0, 1, 1, 2, 3, 4, 4, 5}));
  flip(m, 1)(0, 0).fill(9);
  diagonal(m).fill(7);
  CHECK(m.get() == std::vector<int>{7, 1, 9, 3, 7, 5});
  REFUSES(squeeze(m, 0), "(2, 3)", "axis 0");
  REFUSES(split(m, 2, 1), "2 equal parts");
  REFUSES(moveaxis(m, {0, 0}, {0, 1}), "twice");
  REFUSES(sliding_window_view(m, {3, 1}), "does not fit");
}

TEST_CASE("a view as another type shares the bytes, and is not mistaken for the array") {
  const Array<float> f = up({1.F, -2.F});
  CHECK(gives<std::uint32_t>(f, OF_X(x.template view<std::uint32_t>()), {2}, {0x3f800000, 0xc0000000}));
  CHECK(gives<std::uint16_t>(f, OF_X(x(Slice(1, {})).template view<std::uint16_t>()), {2}, {0, 0xc000}));
  const auto both = f + (f.view<int>() >> 30);
  CHECK(is<float>(both, {2}, {1, -3}));
  CHECK(is<float>(cumsum(Tensor(both) + flip(Tensor(f.view<int>())) / (1 << 30)), {2}, {0, -3}));
  f.view<int>() ^= INT32_MIN;
  CHECK(f.get() == std::vector<float>{-1, 2});
  REFUSES(both.get(), "written");
  REFUSES(flip(f).view<short>(), "contiguous");
  REFUSES(f.view<std::uint8_t>()(Slice(1, 5)).view<int>(), "whole elements");
  REFUSES(f.view<bool>(), "0 or 1");
}

TEST_CASE("arrays are joined, rolled, repeated and tiled") {
  const Array<int> m = numbered({2, 2});
  CHECK(gives<int>(m, OF_X(cleat::stack({x, x * 2}, -1)), {2, 2, 2}, {0, 0, 1, 2, 2, 4, 3, 6}));
  CHECK(gives<int>(m, OF_X(cleat::concatenate({x * 2, x}, 1)), {2, 4}, {0, 2, 0, 1, 4, 6, 2, 3}));
  CHECK(gives<int>(m, OF_X(roll(x, -5)), {2, 2}, {1, 2, 3, 0}));
  CHECK(gives<int>(m, OF_X(roll(x, 1, {0, 1})), {2, 2}, {3, 2, 1, 0}));
  CHECK(gives<int>(m, OF_X(repeat(x, 2, 1)), {2, 4}, {0, 0, 1, 1, 2, 2, 3, 3}));
  CHECK(gives<int>(m, OF_X(repeat(x, up({2, 0, 0, 3}))), {5}, {0, 0, 3, 3, 3}));
  CHECK(gives<int>(m, OF_X(tiled(x(1), {2, 2})), {2, 4}, {2, 3, 2, 3, 2, 3, 2, 3}));
  CHECK(gives<int>(m, OF_X(meshgrid(x(1), numbered(3))[0]), {3, 2}, {2, 3, 2, 3, 2, 3}));
  CHECK(gives<int>(m, OF_X(meshgrid(x(1), numbered(3), cleat::Indexing::ij)[0]), {2, 3}, {2, 2, 2, 3, 3, 3}));
  CHECK(is<int>(cleat::concatenate<int>({m(0), m(1) * 2}), {4}, {0, 1, 4, 6}));
  roll(m, 0).fill(1);
  CHECK(is<int>(cleat::stack({m, m})(1), {2, 2}, {0, 1, 2, 3}));
  REFUSES(cleat::stack({m, m(0)}), "(2, 2)", "(2,)");
  REFUSES(repeat(m, up({1, -1}), 0), "negative");
  REFUSES(tiled(m, INT64_MAX), "2^62");
}

TEST_CASE("each mode of pad fills a border that is wider than the array") {
  using cleat::PadMode;
  const Array<float> v = up({1.F, 2.F, 6.F});
  const auto padded = [&](auto how, const std::vector<float>& expected) {
    return gives<float>(v, OF_X(pad(x, {4, 1}, how)), {8}, expected);
  };
  CHECK(padded(9, {9, 9, 9, 9, 1, 2, 6, 9}));
  CHECK(padded(PadMode::edge, {1, 1, 1, 1, 1, 2, 6, 6}));
  CHECK(padded(PadMode::reflect, {1, 2, 6, 2, 1, 2, 6, 2}));
  CHECK(padded(PadMode::symmetric, {6, 6, 2, 1, 1, 2, 6, 6}));
  CHECK(padded(PadMode::wrap, {6, 1, 2, 6, 1, 2, 6, 1}));
  CHECK(padded(PadMode::linear_ramp, {0, 0.25F, 0.5F, 0.75F, 1, 2, 6, 0}));
  CHECK(padded(PadMode::maximum, {6, 6, 6, 6, 1, 2, 6, 6}));
  CHECK(padded(PadMode::median, {2, 2, 2, 2, 1, 2, 6, 2}));
  CHECK(is<int>(pad(up({2, 3}), 1, PadMode::mean), {4}, {2, 2, 3, 2}));
  CHECK(is<int>(pad(up({5}, {1, 1}), {{0, 1}, {1, 0}}), {2, 2}, {0, 5, 0, 0}));
  REFUSES(pad(v(Slice(0, 0)), 1, PadMode::wrap), "empty");
}

TEST_CASE("lists in braces become arrays") {
  CHECK(is<float>(cleat::to_device(test::queue(), {1.F, 2.F}), {2}, {1, 2}));
  CHECK(is<int>(cleat::to_device(test::queue(), {{1, 2}, {3, 4}, {5, 6}}), {3, 2}, {1, 2, 3, 4, 5, 6}));
  CHECK(gives<int>(numbered({2, 3}), OF_X(cleat::take(x, {0, -1})), {2}, {0, 5}));
  CHECK(gives<int>(numbered({2, 3}), OF_X(cleat::take(x, {0, 2}, 1)), {2, 2}, {0, 2, 3, 5}));
  REFUSES(cleat::to_device(test::queue(), {{1, 2}, {3}}), "rows of 2 and of 1");
}

}  // namespace numpy_test
