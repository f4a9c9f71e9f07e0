// Contractions that are convolutions, in any order of axes, against the brute-force evaluator.
#include <algorithm>

#include "tile/helpers.hpp"

namespace tile_test {
namespace {

/// The indices are the image, the channel, the filter, and then the output and the tap along each axis. The target is
/// array `role` of x, w and y.
brute_force::Contraction random_convolution(std::uint64_t seed, size_t role) {
  test::Random random(seed);
  const auto between = [&](Int low, Int high) {
    return low + static_cast<Int>(random.index(static_cast<size_t>(high - low + 1)));
  };
  const size_t axes = 1 + seed % 2;
  Ints counts{between(1, 2), 8, 9};
  const auto plain = [&](size_t index) {
    brute_force::Poly poly{Ints(3 + 2 * axes), 0, 1, counts[index]};
    poly.factors[index] = 1;
    return poly;
  };
  brute_force::Polys arrays[] = {{plain(0), plain(1)}, {plain(1), plain(2)}, {plain(0), plain(2)}};
  const Int stride = between(1, 2);
  for (size_t k = 0; k < axes; ++k) {
    counts.insert(counts.end(), {between(4, 5), between(2, 3)});
    brute_force::Poly position = plain(3 + 2 * k);
    position.factors[3 + 2 * k] = stride;
    position.factors[4 + 2 * k] = role == 0 && stride > 1 ? 1 : Ints{1, 2, -1}[random.index(3)];
    position.constant = -between(0, 1) + (role == 0 || random.index(4) > 0 ? 0 : 2);
    position.bound = stride * counts[3 + 2 * k] + between(0, 2);
    arrays[0].push_back(position), arrays[1].push_back(plain(4 + 2 * k)), arrays[2].push_back(plain(3 + 2 * k));
  }
  for (brute_force::Polys& polys : arrays)
    for (size_t k = polys.size(); k > 1; --k) std::swap(polys[k - 1], polys[random.index(k)]);
  brute_force::Contraction contraction;
  contraction.target = arrays[role];
  contraction.accesses = {arrays[(role + 1 + seed / 2 % 2) % 3], arrays[(role + 2 - seed / 2 % 2) % 3]};
  contraction.lowest.resize(counts.size());
  for (const Int count : counts) contraction.highest.push_back(count - 1);
  return contraction;
}

std::vector<Ints> shapes_of(const brute_force::Contraction& contraction) {
  return {brute_force::shape_of(contraction.accesses[0]), brute_force::shape_of(contraction.accesses[1])};
}

template <class T>
void check_convolution(const brute_force::Contraction& contraction) {
  INFO(contraction.source());
  const std::vector<double> a = whole_numbers(brute_force::cell_count(contraction.accesses[0]), 1, 1),
                            b = whole_numbers(brute_force::cell_count(contraction.accesses[1]), 2, 1);
  std::vector<double> expected(brute_force::cell_count(contraction.target));
  contraction.for_each_kept([&](size_t cell, const std::vector<size_t>& at) { expected[cell] += a[at[0]] * b[at[1]]; });
  const std::vector<Ints> shapes = shapes_of(contraction);
  const cleat::tile::Function function(test::context(), contraction.source());
  CHECK(test::same(function(upload<T>(a, shapes[0]), upload<T>(b, shapes[1]))[0].get(), converted<T>(expected)));
}

TEST_CASE("a contraction that is a convolution or one of its gradients needs no loop nest") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const brute_force::Contraction contraction = random_convolution(seed, seed % 3);
    INFO(contraction.source());
    for (const std::string& text : plan_of(contraction.source(), shapes_of(contraction)).kernels)
      CHECK(text.find("tile_contraction") == std::string::npos);
  }
  const char* const depthwise = "function (X, W) -> (O) { O[x, c : 9, 8] = +(X[x + i, c] * W[i, c]); }";
  CHECK(test::contains(plan_of(depthwise, {{11, 8}, {3, 8}}).kernels.at(0), "tile_contraction"));
}

TEST_CASE("such a contraction has the values that the language gives it") {
  for (std::uint64_t seed = 0; seed < test::size_or_simulated(3, 1); ++seed)
    check_convolution<float>(random_convolution(seed, seed % 3));
  check_convolution<cleat::half>(random_convolution(8, 2));
}

TEST_CASE("many such contractions have those values" * doctest::test_suite("slow")) {
  for (std::uint64_t seed = 3; seed < 90; ++seed) check_convolution<float>(random_convolution(seed, seed % 3));
}

}  // namespace
}  // namespace tile_test
