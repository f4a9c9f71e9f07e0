#include <cleat/kernels/attention/attention.hpp>

#include "attention/helpers.hpp"

namespace attention_test {

using cleat::detail::AttentionFamily;
using cleat::detail::View;

template <class T>
View view_for(const cleat::Array<T>& x) {
  return cleat::detail::view_of(cleat::detail::node_of(x));
}

/// The same elements with the last two axes exchanged in memory, which starts at an odd place.
template <class T>
View awkward_view(const Host& host) {
  const size_t rows = extent(host.shape, 2), cols = extent(host.shape, 1);
  Host moved(Shape{host.data.size() + 1});
  for (size_t i = 0; i < host.data.size(); ++i)
    moved.data[1 + i / (rows * cols) * rows * cols + i % cols * rows + i / cols % rows] = host.data[i];
  cleat::detail::Layout layout = cleat::detail::row_major(host.shape, 1);
  layout.strides[-2] = 1;
  layout.strides[-1] = host.shape[-2];
  return view_for(on_device<T>(moved)).with(layout);
}

struct Way {
  AttentionFamily family = AttentionFamily::automatic;
  bool is_awkward = false;
  bool separates_keys = false;  // from values, in two passes
};

/// Runs every pass, with a mask of `M` if the inputs have a bias.
template <class T, class M = bool>
test::Verdict agrees_with_host(const Inputs& in, const Way& way = {}) {
  using Real = std::conditional_t<sizeof(T) == 8, double, float>;
  const Results expected = on_host(in);
  const auto place = [&](const Host& x) { return way.is_awkward ? awkward_view<T>(x) : view_for(on_device<T>(x)); };
  const View q = place(in.q), k = place(in.k), v = place(in.v), mask = view_for(on_device<M>(in.bias));
  const auto call = [&] {
    return cleat::detail::Attention(q, k, v, in.bias.data.empty() ? nullptr : &mask, {in.causal, in.scale, way.family});
  };
  const std::vector<View> forward = call().forward();

  Host deltas(forward[1].shape);
  const size_t depth = extent(in.g.shape, 1);
  for (size_t i = 0; i < deltas.data.size(); ++i)
    deltas.data[i] = dot(in.g.data.data() + i * depth, expected.out.data.data() + i * depth, depth);
  const auto backward = [&] {
    cleat::detail::Attention attention = call();
    attention.set_cotangent(place(in.g), forward[1], forward[2], view_for(on_device<Real>(deltas)));
    return attention;
  };
  std::vector<View> results = backward().key_and_value_gradients(true, !way.separates_keys);
  if (way.separates_keys) results.push_back(backward().key_and_value_gradients(false, true)[0]);
  results.insert(results.end(), {backward().query_gradient(), forward[0]});

  const std::pair<const Host*, const char*> parts[] = {
      {&expected.dk, "dk"}, {&expected.dv, "dv"}, {&expected.dq, "dq"}, {&expected.out, "out"}};
  test::Verdict all;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [wanted, name] = parts[i];
    all.complaint += is_near<T>(folded(cleat::detail::array_of<T>(results[i]), wanted->shape), *wanted, name).complaint;
  }
  return all;
}

/// What every family must do. Tensor cores have a kernel for each depth and kind of mask, so these share few depths.
template <class T>
void check_family(AttentionFamily family) {
  CAPTURE(static_cast<int>(family));
  for (const bool causal : {false, true}) {
    CHECK(agrees_with_host<T>(random_inputs(2, sized(131), sized(203), 20, 9, causal), {family}));
    CHECK(agrees_with_host<T>(random_inputs(1, sized(203), sized(70), 20, 9, causal), {family, true}));
  }
  Inputs masked = random_inputs(2, sized(70), sized(147), 20, 9, true);
  masked.bias = random_bias({sized(70), sized(147)}, false);
  CHECK(agrees_with_host<T, bool>(masked, {family}));
  masked.causal = false;
  masked.bias = random_bias({2, sized(70), sized(147)}, true);
  CHECK(agrees_with_host<T, T>(masked, {family}));
  if (sizeof(T) == 2) CHECK(agrees_with_host<T, float>(masked, {family}));
}

TEST_CASE_TEMPLATE("attention and its gradients agree with the host", T, float, double, cleat::half, cleat::bfloat16) {
  SKIP_IF(sizeof(T) == 8 && !test::device().has_fp64(), "the device has no FP64");
  SKIP_IF(sizeof(T) != 4 && on_software(), "too slow on a software device");
  check_family<T>(AttentionFamily::automatic);
}

TEST_CASE_TEMPLATE("the families that the device does not prefer agree with the host" * doctest::test_suite("slow"), T,
                   float, cleat::half, cleat::bfloat16) {
  check_family<T>(AttentionFamily::portable);
  check_family<T>(test::device().is_gpu() ? AttentionFamily::tensor : AttentionFamily::cpu);
}

TEST_CASE_TEMPLATE("any depth works" * doctest::test_suite("slow"), T, float, cleat::half, cleat::bfloat16) {
  for (const AttentionFamily family : {AttentionFamily::automatic, AttentionFamily::tensor})
    for (const size_t depth : {1U, 8U, 40U, 64U, 80U, 128U, 129U, 256U, 300U})
      CHECK(agrees_with_host<T>(random_inputs(2, sized(150), sized(281), depth, depth, depth % 3 == 2), {family}));
}

TEST_CASE("depths may be far greater than a tile") {
  SKIP_ON_SIMULATOR();
  CHECK(agrees_with_host<float>(random_inputs(1, 19, 23, 523, 301)));
}

TEST_CASE("the gradients of keys and of values can be had alone") {
  SKIP_IF(on_software(), "too slow on a software device");
  CHECK(agrees_with_host<float>(random_inputs(2, sized(70), sized(93), 20, 9, true), {{}, false, true}));
}

TEST_CASE("batch axes broadcast, in the mask too") {
  SKIP_ON_SIMULATOR();
  const size_t queries = sized(37), keys = sized(53);
  Inputs in = random_inputs({2, 3, queries, 20}, {2, 1, keys, 20}, {keys, 9}, {2, 3, queries, 9});
  for (const Shape& shape : {Shape{2, 1, 1, keys}, Shape{3, queries, keys}, Shape{queries, 1}, Shape{keys}}) {
    in.bias = random_bias(shape, false);
    CHECK(agrees_with_host<float>(in));
  }
}

TEST_CASE("a long axis beside a short one is split, and merged") {
  SKIP_ON_SIMULATOR();
  constexpr size_t length = 9001;
  Inputs in = random_inputs(1, 17, length, 20, 9);
  in.bias = random_bias({17, length}, true);
  std::fill_n(in.bias.data.begin(), length - 3, -infinity);  // whole splits that see nothing
  CHECK(agrees_with_host<float, float>(in));
  CHECK(agrees_with_host<float>(random_inputs(1, length, 17, 20, 9, true)));
}

TEST_CASE_TEMPLATE("a scale may be large, negative or zero", T, float, cleat::half) {
  SKIP_IF(sizeof(T) != 4 && on_software(), "too slow on a software device");
  Inputs in = random_inputs(1, sized(33), sized(90), 20, 9, true);
  // Among the simulator's few keys, 16 would leave one weight at 1 and gradients that are all rounding.
  for (const double scale : {-0.25, 0.0, test::on_simulator() ? 1.0 : 16.0}) {
    in.scale = scale;
    CHECK(agrees_with_host<T>(in));
  }
}

TEST_CASE("a huge finite mask on all of a row leaves its weights adding up to 1") {
  Inputs in = random_inputs(1, sized(33), sized(90), 20, 9);
  in.bias = Host({sized(33), 1});
  in.bias.data[1] = -1e30;
  in.bias.data[2] = std::numeric_limits<float>::lowest();
  CHECK(agrees_with_host<float, float>(in));
}

TEST_CASE("empty inputs are valid") {
  SKIP_IF(on_software(), "too slow on a software device");
  CHECK(agrees_with_host<float>(random_inputs(0, 19, 23, 20, 9)));
  CHECK(agrees_with_host<float>(random_inputs(2, 0, 23, 20, 9)));
  CHECK(agrees_with_host<float>(random_inputs(2, 19, 0, 20, 9, true)));
  CHECK(agrees_with_host<float>(random_inputs(1, 19, 23, 0, 9)));
  CHECK(agrees_with_host<float>(random_inputs(1, 19, 23, 20, 0)));
}

}  // namespace attention_test
