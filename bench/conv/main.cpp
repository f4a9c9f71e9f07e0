// Convolutions and their gradients, each as a compiled function. conv_peer.py times PyTorch on the same cases.
#include <cleat/nn.hpp>
#include <cmath>
#include <support/random.hpp>

#include "harness.hpp"
#include "layers.hpp"

namespace {

using bench::ConvLayer;
using cleat::Shape;
using cleat::Tensor;
using cleat::Tensors;
using Int = std::int64_t;

// Positions among x, w and y of the array that is computed.
constexpr size_t input = 0, weights = 1, forward = 2;
constexpr const char* role_names[] = {"input", "weights", "forward"};

constexpr Int period = 10007;

/// The operands repeat a sequence of quarters, whose sums are exact in float.
float number_at(Int i) {
  static const std::vector<int> whole = test::random_vector<int>(period, 1, -4, 4);
  return static_cast<float>(whole[static_cast<size_t>(i % period)]) / 4;
}

template <class T>
Tensor operand(const Shape& shape, Int offset) {
  std::vector<float> numbers;
  numbers.reserve(period);
  for (Int i = 0; i < period; ++i) numbers.push_back(number_at(offset + i));
  const Int size = shape[0] * shape[1] * shape[2] * shape[3];
  const auto repeated = cleat::empty<T>(bench::queue(), {size / period + 1, period});
  repeated.assign(cleat::cast<T>(cleat::to_device(bench::queue(), numbers)));
  return repeated.reshape({-1})(cleat::Slice(0, size)).reshape(shape);
}

/// Element `at` of a role's result, on the host. Array k starts at `number_at(k)`.
double element_of(const ConvLayer& layer, Int batch, size_t role, Int at) {
  const Int size = layer.size, out = (size - 1) / layer.stride + 1, taps = layer.window * layer.window;
  const Int channels = layer.channels / layer.groups, filters = layer.filters / layer.groups;
  struct Range {
    Int first, end;
  };
  const auto only = [](Int i) { return Range{i, i + 1}; };
  Range pixels{0, batch * out * out}, tap{0, taps}, c{0, channels}, f = only(at % layer.filters);
  if (role == forward) pixels = only(at / layer.filters);
  if (role == weights) c = only(at / layer.filters % channels), tap = only(at / layer.filters / channels);
  if (role == input) {
    const Int image = at / layer.channels / (size * size), group = at % layer.channels / channels;
    pixels = {image * out * out, (image + 1) * out * out}, c = only(at % channels);
    f = {group * filters, (group + 1) * filters};
  }
  double sum = 0;
  for (Int pixel = pixels.first; pixel < pixels.end; ++pixel) {
    for (Int t = tap.first; t < tap.end; ++t) {
      const Int i = pixel / out % out * layer.stride + t / layer.window - layer.window / 2;
      const Int j = pixel % out * layer.stride + t % layer.window - layer.window / 2;
      const Int cell = (pixel / (out * out) * size + i) * size + j;
      if (std::min(i, j) < 0 || std::max(i, j) >= size || (role == input && cell != at / layer.channels)) continue;
      for (Int filter = f.first; filter < f.end; ++filter) {
        for (Int channel = c.first; channel < c.end; ++channel) {
          const double x = number_at(cell * layer.channels + filter / filters * channels + channel);
          const double w = number_at((t * channels + channel) * layer.filters + filter + 1);
          const double y = number_at(pixel * layer.filters + filter + 2);
          sum += role == forward ? x * w : role == input ? y * w : x * y;
        }
      }
    }
  }
  return sum;
}

template <class T>
void add_case(const char* network, const char* type, const ConvLayer& layer, Int batch, size_t role) {
  const std::string name =
      std::string(network) + "/" + type + "/" + role_names[role] + "/" + layer.name() + "/" + std::to_string(batch);
  bench::add(name, [=](bench::Comparison& c) {
    const Int out = (layer.size - 1) / layer.stride + 1, channels = layer.channels / layer.groups;
    const Tensors arrays = {operand<T>({batch, layer.size, layer.size, layer.channels}, 0),
                            operand<T>({layer.window, layer.window, channels, layer.filters}, 1),
                            operand<T>({batch, out, out, layer.filters}, 2)};
    Tensor result;
    const auto is_right = [&] {
      const auto flat = result.as<T>().reshape({-1});
      test::Random random(2);
      for (int turn = 0; turn < 6; ++turn) {
        const auto at = static_cast<Int>(random.index(flat.size()));
        if (static_cast<float>(flat(at).item()) !=
            static_cast<float>(T(static_cast<float>(element_of(layer, batch, role, at)))))
          return false;
      }
      return true;
    };
    const auto add = [&](const char* contender, cleat::GemmKernel kernel) {
      cleat::nn::ConvOptions options;
      options.strides = {layer.stride};
      options.padding = {{layer.window / 2, layer.window / 2}};
      options.groups = layer.groups;
      options.kernel = kernel;
      const cleat::Compiled function = cleat::compile([=](const Tensors& in) {
        const Tensor y = cleat::nn::conv(in[input], in[weights], options);
        return role == forward ? Tensors{y} : cleat::vjp({y}, {in[role]}, {in[forward]});
      });
      c.add(
          contender, [&, function] { result = function(arrays)[0]; }, is_right);
    };
    c.work(2e-9 * static_cast<double>(batch * out * out * layer.window * layer.window * channels * layer.filters),
           "GFLOP/s");
    add("cleat", cleat::GemmKernel::automatic);
    if (sizeof(T) == 4 && role == forward && layer.groups == 1) add("portable", cleat::GemmKernel::portable);
    c.run();
  });
}

}  // namespace

int main(int argc, char** argv) {
  for (const size_t role : {forward, input, weights}) {
    for (const ConvLayer& layer : bench::resnet_layers) add_case<float>("resnet", "float32", layer, 32, role);
    for (const ConvLayer& layer : bench::resnet_layers) add_case<cleat::half>("resnet", "float16", layer, 32, role);
    for (const ConvLayer& layer : bench::mobilenet_layers) add_case<float>("mobilenet", "float32", layer, 32, role);
    for (const ConvLayer& layer : bench::mobilenet_layers)
      add_case<cleat::half>("mobilenet", "float16", layer, 32, role);
    for (const ConvLayer& layer : bench::small_layers) add_case<float>("small", "float32", layer, 64, role);
  }
  return bench::main(argc, argv);
}
