// The shapes of contraction that get tiles, vectors or GEMM, at sizes that leave ragged edges.
#include <limits>

#include "tile/helpers.hpp"

namespace tile_test {

/// A sum of indices with factors, plus `constant`, inside `[0, bound)`.
brute_force::Poly poly_of(std::initializer_list<std::pair<size_t, Int>> terms, Int constant, Int bound) {
  brute_force::Poly poly{Ints(8), constant, 1, bound};
  for (const auto& [index, factor] : terms) poly.factors[index] = factor;
  return poly;
}

struct Layer {
  enum Kind { dense, depthwise, max_pool } kind;
  Int batch, height, width, channels, filters, window, stride, pad;
  bool channels_first = false;
  Int groups = 1;  // each with that many channels and filters of its own

  brute_force::Contraction contraction() const {
    enum : size_t { n, y, x, out, r, s, in, group };
    const Int rows = (height + 2 * pad - window) / stride + 1, columns = (width + 2 * pad - window) / stride + 1;
    const auto index = [](size_t which, Int bound) { return poly_of({{which, 1}}, 0, bound); };
    const auto grouped = [&](size_t which, Int bound) {
      return poly_of({{group, bound}, {which, 1}}, 0, groups * bound);
    };
    brute_force::Contraction c;
    c.target = {index(n, batch), index(y, rows), index(x, columns), grouped(out, filters)};
    c.accesses = {{index(n, batch), poly_of({{y, stride}, {r, 1}}, -pad, height),
                   poly_of({{x, stride}, {s, 1}}, -pad, width), grouped(kind == dense ? in : out, channels)}};
    if (channels_first) {
      for (brute_force::Polys* polys : {&c.target, &c.accesses[0]})
        std::rotate(polys->begin() + 1, polys->end() - 1, polys->end());
    }
    const brute_force::Polys filter{index(group, groups), index(r, window), index(s, window),
                                    index(in, kind == dense ? channels : 1), index(out, filters)};
    if (kind == max_pool) {
      c.aggregation = '>';
      c.constraints = filter;
    } else {
      c.accesses.push_back(filter);
    }
    c.lowest = Ints(8);
    c.highest = {batch - 1,  rows - 1,   columns - 1,         filters - 1,
                 window - 1, window - 1, filter[3].bound - 1, groups - 1};
    return c;
  }
};

/// Runs a program with the vectors and tiles that large inputs would get.
template <class T>
std::vector<T> run_as_if_large(const std::string& source, const std::vector<cleat::Array<T>>& arrays) {
  cleat::detail::Target target = own_target();
  target.busy_items = 1;
  return run_for(target, source, arrays).get();
}

/// Runs the layer with a bias, a residual and a clip fused into it.
template <class T = float>
void check_layer(const Layer& layer, bool infinite_weight = false) {
  const brute_force::Contraction contraction = layer.contraction();
  const Ints shape = brute_force::shape_of(contraction.target);
  const std::string source = std::string("function (T0, ") + (contraction.accesses.size() > 1 ? "T1, " : "") +
                             "Bias, Skip) -> (O) { " + contraction.statement("Sum", "T") +
                             " O = max(Sum + Bias, -20) - Skip * index(Sum, 3); }";
  INFO(source);
  std::vector<std::vector<double>> data;
  std::vector<cleat::Array<T>> inputs;
  const auto add_input = [&](const Ints& sizes) {
    data.push_back(whole_numbers(static_cast<size_t>(tile::product(sizes)), data.size()));
    if (infinite_weight && data.size() == 1) std::replace(data[0].begin(), data[0].end(), 0.0, 1.0);
    if (infinite_weight && data.size() == 2) data[1][0] = std::numeric_limits<double>::infinity();
    inputs.push_back(upload<T>(data.back(), sizes));
    return data.back();
  };
  for (const brute_force::Polys& access : contraction.accesses) add_input(brute_force::shape_of(access));
  std::vector<double> expected = contraction.evaluate(data);
  const std::vector<double> bias = add_input({shape[3]}), skip = add_input(shape);
  for (size_t i = 0; i < expected.size(); ++i) {
    expected[i] = std::max(expected[i] + bias[i % bias.size()], -20.0) - skip[i] * static_cast<double>(i % bias.size());
  }
  CHECK(test::close(run_as_if_large(source, inputs), expected, 0));
}

TEST_CASE("a dense convolution is right at every edge") { check_layer({Layer::dense, 2, 7, 21, 3, 36, 3, 2, 1}); }

TEST_CASE("a convolution with channels first is right at every edge") {
  check_layer({Layer::dense, 1, 4, 19, 2, 5, 3, 1, 1, true});
}

TEST_CASE("padding is skipped, so an infinite weight beside it gives no NaN") {
  check_layer({Layer::depthwise, 2, 5, 11, 20, 20, 3, 1, 1}, true);
}

TEST_CASE("a grouped convolution is right") { check_layer({Layer::dense, 1, 4, 9, 2, 8, 3, 1, 1, false, 3}); }

TEST_CASE("padding is no candidate in a pool") { check_layer({Layer::max_pool, 1, 6, 11, 20, 20, 3, 2, 1}); }

TEST_CASE("a 1x1 convolution is right with its epilogue, strided or not") {
  check_layer({Layer::dense, 2, 3, 7, 19, 21, 1, 1, 0});
  check_layer({Layer::dense, 1, 5, 37, 9, 21, 1, 2, 0});
}

TEST_CASE("layers are right in half and double") {
  check_layer<cleat::half>({Layer::depthwise, 1, 5, 9, 21, 21, 3, 2, 1});  // with vectors at odd addresses
  SKIP_WITHOUT_FP64();
  check_layer<double>({Layer::max_pool, 1, 4, 21, 3, 3, 3, 1, 1, true});
}

TEST_CASE("cell-by-cell statements are right across short rows, broadcasts and transposed views") {
  const std::vector<double> x = whole_numbers(size_t{19} * 12 * 3, 1), y = whole_numbers(19, 2);
  const std::string source = "function (X, Y) -> (O) { O = X > Y ? X * Y : abs(X) + 0.5; }";
  for (const bool transposed : {false, true}) {
    const cleat::Array<float> view = transposed ? upload(x, {12, 3, 19}).transpose({2, 0, 1}) : upload(x, {19, 12, 3});
    std::vector<double> expected;
    for (size_t i = 0; i < x.size(); ++i) {
      const double a = x[transposed ? i % 36 * 19 + i / 36 : i], b = y[i / 36];
      expected.push_back(a > b ? a * b : std::abs(a) + 0.5);
    }
    CHECK(test::close(run_as_if_large<float>(source, {view, upload(y, {19, 1, 1})}), expected, 0));
  }
}

TEST_CASE("random layers are right" * doctest::test_suite("slow")) {
  test::Random random(7);
  for (int i = 0; i < 48; ++i) {
    const auto kind = static_cast<Layer::Kind>(i % 3);
    const Int channels = random.index(2) == 0 ? random.integer(1, 20) : 4 * random.integer(1, 9);
    const Int filters = kind == Layer::dense ? 2 * random.integer(1, 20) : channels;
    const Int window = random.integer(1, 5);
    const Layer layer{kind,
                      random.integer(1, 2),
                      random.integer(5, 8),
                      random.integer(5, 24),
                      channels,
                      filters,
                      window,
                      random.integer(1, 3),
                      random.integer(0, window),
                      i % 4 == 3,
                      i % 2 == 0 ? random.integer(1, 3) : 1};
    if (i % 5 == 1) {
      check_layer<cleat::half>(layer);
    } else if (i % 5 == 2 && test::device().has_fp64()) {
      check_layer<double>(layer);
    } else {
      check_layer(layer);
    }
  }
}

}  // namespace tile_test
