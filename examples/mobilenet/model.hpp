// MobileNet v1 as plain data, and seeded weights for it.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

namespace mobilenet {

constexpr size_t image_side = 224;
constexpr size_t image_channels = 3;
constexpr size_t image_values = image_side * image_side * image_channels;

/// After the first convolution come 13 blocks, each a 3x3 depthwise convolution with this stride and then a 1x1.
constexpr std::array<size_t, 13> block_strides = {1, 2, 1, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1};

/// A convolution with its batch normalisation folded in. ReLU6 follows each.
struct Convolution {
  bool depthwise = false;
  size_t window = 1, stride = 1;
  size_t pad = 0;  // above and to the left; the other sides get what the output's size calls for
  size_t inputs = 0, outputs = 0;
  std::vector<float> weights;  // [window, window, inputs_per_output(), outputs]
  std::vector<float> bias;

  size_t inputs_per_output() const { return depthwise ? 1 : inputs; }
};

struct Model {
  std::vector<Convolution> layers;
  std::vector<float> class_weights;  // [features, classes]
  std::vector<float> class_bias;
  bool bicubic = false;  // how the images it was trained on were resized; otherwise bilinear

  size_t features() const { return layers.back().outputs; }
  size_t classes() const { return class_bias.size(); }

  size_t bytes() const {
    size_t count = class_weights.size() + class_bias.size();
    for (const Convolution& layer : layers) count += layer.weights.size() + layer.bias.size();
    return count * sizeof(float);
  }
};

/// The 27 layers at their published width, without weights.
inline std::vector<Convolution> architecture() {
  std::vector<Convolution> layers{{false, 3, 2, 1, image_channels, 32, {}, {}}};
  for (const size_t stride : block_strides) {
    const size_t channels = layers.back().outputs;
    const bool widens = stride == 2 || layers.size() == 1;
    layers.push_back({true, 3, stride, 1, channels, channels, {}, {}});
    layers.push_back({false, 1, 1, 0, channels, widens ? 2 * channels : channels, {}, {}});
  }
  return layers;
}

/// Values in (-limit, limit) that are the same with every standard library.
inline std::vector<float> uniform(std::mt19937& random, size_t count, double limit) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>((static_cast<double>(random()) * 0x1p-31 - 1) * limit);
  return values;
}

/// Random weights, scaled so that the image still matters after 27 layers.
inline Model seeded_model(std::mt19937& random) {
  constexpr size_t classes = 1000;
  Model model{architecture(), {}, {}};
  for (Convolution& layer : model.layers) {
    const size_t terms = layer.window * layer.window * layer.inputs_per_output();
    layer.weights = uniform(random, terms * layer.outputs, std::sqrt(6.0 / static_cast<double>(terms)));
    layer.bias = uniform(random, layer.outputs, 0.02);
  }
  model.class_weights = uniform(random, model.features() * classes, 0.1);
  model.class_bias = uniform(random, classes, 0.02);
  return model;
}

}  // namespace mobilenet
