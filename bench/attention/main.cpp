// Attention, alone and with its gradients. attention_peer.py times PyTorch on the same cases.
#include <algorithm>
#include <cleat/nn.hpp>
#include <cmath>
#include <string>
#include <vector>

#include "attention/reference.hpp"
#include "harness.hpp"
#include "tiles.hpp"

namespace {

using attention_test::Host;
using cleat::Tensor;
using cleat::Tensors;

struct Case {
  size_t batch, heads, length, depth;
  bool causal;
};

/// Some rows of the last head.
Host rows_of(const Tensor& x, size_t first, size_t end) {
  const cleat::Array<float> rows = cleat::cast<float>(x(-1, -1, cleat::Slice(first, end))).as<float>();
  const std::vector<float> elements = rows.get();
  Host host(rows.shape());
  host.data.assign(elements.begin(), elements.end());
  return host;
}

bool is_near(const Host& actual, const Host& expected, double tolerance) {
  double largest = 0;
  for (const double element : expected.data) largest = std::max(largest, std::abs(element));
  return std::equal(actual.data.begin(), actual.data.end(), expected.data.begin(), expected.data.end(),
                    [&](double a, double b) { return std::abs(a - b) <= tolerance * largest; });
}

template <class T>
void compare(bench::Comparison& c, const Case& sizes) {
  const cleat::Shape shape{sizes.batch, sizes.heads, sizes.length, sizes.depth};
  Tensors inputs;  // q, k, v, and the result's cotangent
  for (unsigned seed = 0; seed < 4; ++seed)
    inputs.push_back(eval(Tensor(cleat::cast<T>(cleat::Philox(seed).normal<float>(bench::queue(), shape)))));
  cleat::nn::AttentionOptions how;
  how.causal = sizes.causal;
  const auto attend = [how](const Tensors& in) { return Tensors{cleat::nn::attention(in[0], in[1], in[2], how)}; };
  const cleat::Compiled forward = cleat::compile(attend);
  const cleat::Compiled both = cleat::compile([attend](const Tensors& in) {
    return cleat::vjp(attend(in), {in[0], in[1], in[2]}, {in[3]});
  });

  // The last query sees every key. With its cotangent alone, the host has little to do.
  const size_t last = sizes.length - 1;
  const attention_test::Results expected = attention_test::on_host(
      {rows_of(inputs[0], last, last + 1), rows_of(inputs[1], 0, last + 1), rows_of(inputs[2], 0, last + 1),
       rows_of(inputs[3], last, last + 1), Host(), false, 1 / std::sqrt(static_cast<double>(sizes.depth))});
  const double tolerance = sizeof(T) == 2 ? 3e-3 : 1e-4;
  const auto gradients_are_right = [&] {
    Tensors probe = inputs;
    probe[3] = cleat::eval(cleat::pad(inputs[3](cleat::ellipsis, cleat::Slice(last, last + 1), cleat::all),
                                      {{0, 0}, {0, 0}, {last, 0}, {0, 0}}));
    const Tensors found = both(probe);
    return is_near(rows_of(found[0], last, last + 1), expected.dq, tolerance) &&
           is_near(rows_of(found[1], 0, last + 1), expected.dk, tolerance) &&
           is_near(rows_of(found[2], 0, last + 1), expected.dv, tolerance);
  };
  c.add(
      "forward", [&] { forward(inputs); },
      [&] { return is_near(rows_of(forward(inputs)[0], last, last + 1), expected.out, tolerance); });
  c.add(
      "forward and backward", [&] { both(inputs); }, gradients_are_right);
  c.run();

  // As is usual, the backward pass counts as five products, and a causal one as half.
  const double giga = (sizes.causal ? 2e-9 : 4e-9) * static_cast<double>(inputs[0].size() * sizes.length);
  c.note("GFLOP/s: forward " + std::to_string(std::lround(giga / c.seconds(0))) + ", backward " +
         std::to_string(std::lround(2.5 * giga / (c.seconds(1) - c.seconds(0)))));
}

template <class T>
void add_cases(const std::string& type, size_t batch, size_t heads, size_t length, size_t depth) {
  for (const bool causal : {false, true}) {
    const Case sizes{batch, heads, length, depth, causal};
    bench::add(type + "/" + std::to_string(batch) + "x" + std::to_string(heads) + "x" + std::to_string(length) + "x" +
                   std::to_string(depth) + (causal ? "/causal" : "/full"),
               [sizes](bench::Comparison& c) {
                 if (bench::queue().device().is_gpu() || sizeof(T) > 2) compare<T>(c, sizes);
               });
  }
}

}  // namespace

int main(int argc, char** argv) {
  for (const size_t depth : {64U, 128U}) {
    for (const size_t length : {512U, 1024U, 2048U, 4096U, 8192U})
      add_cases<cleat::half>("float16", 16384 / length, 2048 / depth, length, depth);
    add_cases<cleat::half>("float16", 4, 12, 1024, depth);
    add_cases<float>("float32", 2, 8, 1024, depth);
  }
  add_tile_cases();
  return bench::main(argc, argv);
}
