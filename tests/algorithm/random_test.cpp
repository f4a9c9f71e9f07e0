#include <array>
#include <cleat/numpy/random.hpp>
#include <cmath>

#include "common.hpp"

namespace {

using Words = std::vector<std::uint32_t>;

// Philox4x32-10 on the host. Every device must give the values that follow from it.
Words host_philox(std::uint64_t seed, std::uint64_t stream, std::uint64_t first_block, size_t blocks) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const auto high = [](std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32); };
  Words words;
  for (size_t k = 0; k < blocks; ++k) {
    std::array<std::uint32_t, 4> c{low(first_block + k), high(first_block + k), low(stream), high(stream)};
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t p = std::uint64_t{0xD2511F53} * c[0], q = std::uint64_t{0xCD9E8D57} * c[2];
      c = {high(q) ^ c[1] ^ (low(seed) + round * 0x9E3779B9), low(q),
           high(p) ^ c[3] ^ (high(seed) + round * 0xBB67AE85), low(p)};
    }
    words.insert(words.end(), c.begin(), c.end());
  }
  return words;
}

std::uint64_t wide_word(const Words& words, size_t k) { return std::uint64_t{words[2 * k + 1]} << 32 | words[2 * k]; }

template <class T>
void check_normal_moments() {
  const size_t n = test::size_or_simulated(1000001, 2001);
  double moments[5] = {};
  for (const T x : cleat::Philox(5).normal<T>(test::queue(), {n}, 3, 2).get())
    for (int power = 1; power <= 4; ++power) moments[power] += std::pow((x - 3) / 2, power) / static_cast<double>(n);
  const double five_errors = 5 / std::sqrt(static_cast<double>(n));
  CHECK(test::close(moments[1], 0.0, 0, five_errors));
  CHECK(test::close(moments[2], 1.0, 0, five_errors * std::sqrt(2)));
  CHECK(test::close(moments[3], 0.0, 0, five_errors * std::sqrt(15)));
  CHECK(test::close(moments[4], 3.0, 0, five_errors * std::sqrt(96)));
}

}  // namespace

TEST_CASE("Philox gives the known answers published with Random123") {
  const auto block = [](std::uint64_t key, std::uint64_t counter_high, std::uint64_t counter_low) {
    cleat::Philox rng(key, counter_high);
    rng.advance(counter_low);
    return rng.random_raw(test::queue(), {4}).get();
  };
  CHECK(test::same(block(0, 0, 0), {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  CHECK(test::same(block(UINT64_MAX, UINT64_MAX, UINT64_MAX), {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  CHECK(test::same(block(0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3243f6a88),
                   {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST_CASE("each draw goes on from the last, and a copy goes on alone") {
  cleat::Philox rng(7, 1);
  rng.advance(UINT32_MAX - 3);
  rng.random_raw(test::queue(), {5});
  rng.random_raw(test::queue(), {0});
  cleat::Philox twin = rng;
  const Words expected = host_philox(7, 1, UINT32_MAX - 1, 300);
  CHECK(test::same(rng.random_raw(test::queue(), {30, 40}).get(), expected));
  CHECK(test::same(twin.random_raw(test::queue(), {1200}).get(), expected));
}

TEST_CASE("uniform values are the same on every device") {
  const size_t n = test::size_or_simulated(100003, 503);
  const Words words = host_philox(42, 0, 0, n);
  std::vector<float> unit(n), ranged(n);
  std::vector<double> doubles(n);
  for (size_t i = 0; i < n; ++i) {
    unit[i] = static_cast<float>(words[i] >> 8) * 0x1p-24F;
    const volatile float scaled = unit[i] * (7.3F - -0.1F);  // rounded before the sum, on any host
    ranged[i] = scaled + -0.1F;
    doubles[i] = static_cast<double>(wide_word(words, i) >> 11) * 0x1p-53;
  }
  CHECK(test::same(cleat::Philox(42).uniform<float>(test::queue(), {n}).get(), unit));
  CHECK(test::same(cleat::Philox(42).uniform<float>(test::queue(), {n}, -0.1, 7.3).get(), ranged));
  CHECK(test::same(cleat::Philox(42).uniform<float>(test::queue(), {99}, 1, 1 + 0x1p-23).get(),
                   std::vector<float>(99, 1)));
  SKIP_WITHOUT_FP64();
  CHECK(test::same(cleat::Philox(42).uniform<double>(test::queue(), {n}).get(), doubles));
}

TEST_CASE("integers are the same on every device, over any range") {
  const size_t n = 501;
  const Words words = host_philox(9, 0, 0, n);
  std::vector<std::int8_t> narrow(n);
  std::vector<std::int64_t> wide(n);
  for (size_t i = 0; i < n; ++i) {
    narrow[i] = static_cast<std::int8_t>(static_cast<int>(wide_word(words, i) >> 56) - 128);
    // The whole part of 3 * 2^61 times a fraction of 128 bits, from its leading 61 bits and the next 32.
    const std::uint64_t lead = wide_word(words, 2 * i + 1), next = (lead & 7) << 29 | wide_word(words, 2 * i) >> 35;
    wide[i] = static_cast<std::int64_t>(3 * (lead >> 3) + (3 * next >> 32)) - 5;
  }
  CHECK(test::same(cleat::Philox(9).integers<std::int8_t>(test::queue(), {n}, -128, 128U).get(), narrow));
  CHECK(test::same(cleat::Philox(9).integers<std::int64_t>(test::queue(), {n}, -5, (3LL << 61) - 5).get(), wide));
}

TEST_CASE("normal values are the same on every device within rounding") {
  const size_t n = test::size_or_simulated(100002, 502);
  const Words words = host_philox(3, 0, 0, n);
  std::vector<double> expected;
  for (size_t i = 0; i < n; i += 2) {
    const double radius = std::sqrt(-2 * std::log(double{static_cast<float>(words[i]) * 0x1p-32F + 0x1p-33F}));
    const double angle = (words[i + 1] >> 8) * 0x1p-23 * std::acos(-1.0);
    expected.insert(expected.end(), {radius * std::cos(angle), radius * std::sin(angle)});
  }
  CHECK(test::close(cleat::Philox(3).normal<float>(test::queue(), {n}).get(), expected, 1e-5, 1e-5));
}

TEST_CASE("normal values have the normal moments") {
  check_normal_moments<float>();
  SKIP_WITHOUT_FP64();
  check_normal_moments<double>();
}

TEST_CASE("a refused draw does not advance the generator") {
  cleat::Philox rng(1);
  const auto& queue = test::queue();
  CHECK_THROWS_AS(rng.uniform<float>(queue, {3}, 2, 1), cleat::InvalidArgument);
  CHECK_THROWS_AS(rng.uniform<float>(queue, {3}, 0, HUGE_VAL), cleat::InvalidArgument);
  CHECK_THROWS_AS(rng.uniform<float>(queue, {-3}), cleat::InvalidArgument);
  CHECK_THROWS_AS(rng.normal<float>(queue, {3}, 0, -1), cleat::InvalidArgument);
  CHECK_THROWS_AS(rng.integers<int>(queue, {3}, 4, 4), cleat::InvalidArgument);
  CHECK_THROWS_AS(rng.integers<std::uint8_t>(queue, {3}, 0, 257), cleat::InvalidArgument);
  CHECK_THROWS_AS(rng.integers<std::uint64_t>(queue, {3}, -1, 4), cleat::InvalidArgument);
  CHECK_THROWS_AS(rng.normal<float>(queue, {1LL << 50}), cleat::OutOfMemory);
  CHECK(rng.position() == 0);
}
