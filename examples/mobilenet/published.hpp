// Loads MobileNet v1 as timm and as Transformers store it, at any width and with any number of classes.
#pragma once

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "model.hpp"
#include "safetensors.hpp"

namespace mobilenet {

/// What a family of checkpoints calls its layers, and what it leaves to its code.
struct Checkpoint {
  std::vector<std::pair<std::string, std::string>> names;  // of each convolution and its batch normalisation
  double epsilon = 0;
  size_t strided_pad = 0;  // TensorFlow pads an even side only after its end
  bool bicubic = false;
};

/// As in timm/mobilenetv1_100.ra4_e3600_r224_in1k.
inline Checkpoint timm_checkpoint() {
  Checkpoint checkpoint{{{"conv_stem", "bn1"}}, 1e-5, 1, true};
  size_t stage = 0, block = 0;
  for (const size_t stride : block_strides) {
    if (stride == 2) {
      ++stage;
      block = 0;
    }
    const std::string prefix = "blocks." + std::to_string(stage) + "." + std::to_string(block++) + ".";
    checkpoint.names.emplace_back(prefix + "conv_dw", prefix + "bn1");
    checkpoint.names.emplace_back(prefix + "conv_pw", prefix + "bn2");
  }
  return checkpoint;
}

/// As in google/mobilenet_v1_1.0_224.
inline Checkpoint transformers_checkpoint() {
  Checkpoint checkpoint{{}, 1e-3, 0, false};
  for (size_t i = 0; i <= 2 * block_strides.size(); ++i) {
    const std::string prefix = i == 0 ? "mobilenet_v1.conv_stem" : "mobilenet_v1.layer." + std::to_string(i - 1);
    checkpoint.names.emplace_back(prefix + ".convolution", prefix + ".normalization");
  }
  return checkpoint;
}

/// Reorders PyTorch's [outputs, inputs, taps] to [taps, inputs, outputs], and scales each output.
inline std::vector<float> outputs_last(const std::vector<float>& weights, size_t taps,
                                       const std::vector<double>& scales) {
  const size_t outputs = scales.size(), inputs = weights.size() / outputs / taps;
  std::vector<float> result(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t output = i / taps / inputs;
    result[(i % taps * inputs + i / taps % inputs) * outputs + output] =
        static_cast<float>(weights[i] * scales[output]);
  }
  return result;
}

/// Fills in a layer whose number of inputs is known.
inline void load_layer(Convolution& layer, const Safetensors& file, const std::string& convolution,
                       const std::string& norm, double epsilon) {
  layer.outputs = layer.depthwise ? layer.inputs : file.rows(convolution + ".weight");
  const auto statistic = [&](const char* name) { return file.floats(norm + name, {layer.outputs}); };
  const std::vector<float> gain = statistic(".weight"), mean = statistic(".running_mean"),
                           variance = statistic(".running_var");
  layer.bias = statistic(".bias");
  std::vector<double> scales(layer.outputs);
  for (size_t o = 0; o < layer.outputs; ++o) {
    scales[o] = gain[o] / std::sqrt(variance[o] + epsilon);
    layer.bias[o] = static_cast<float>(layer.bias[o] - mean[o] * scales[o]);
  }
  const std::vector<size_t> shape{layer.outputs, layer.inputs_per_output(), layer.window, layer.window};
  layer.weights = outputs_last(file.floats(convolution + ".weight", shape), layer.window * layer.window, scales);
}

inline Model load_model(const std::string& path) {
  const Safetensors file(path);
  const Checkpoint checkpoint = file.has("conv_stem.weight") ? timm_checkpoint() : transformers_checkpoint();
  if (!file.has(checkpoint.names[0].first + ".weight")) {
    file.fail("it is not MobileNet v1 as timm or Transformers stores it");
  }
  Model model{architecture(), {}, {}, checkpoint.bicubic};
  for (size_t i = 0; i < model.layers.size(); ++i) {
    Convolution& layer = model.layers[i];
    if (i > 0) layer.inputs = model.layers[i - 1].outputs;
    if (layer.stride == 2) layer.pad = checkpoint.strided_pad;
    load_layer(layer, file, checkpoint.names[i].first, checkpoint.names[i].second, checkpoint.epsilon);
  }
  if (file.has("conv_head.weight")) file.fail("it has a 'conv_head' layer, which MobileNet v1 lacks");
  model.class_bias = file.floats("classifier.bias", {file.rows("classifier.bias")});
  model.class_weights = outputs_last(file.floats("classifier.weight", {model.classes(), model.features()}), 1,
                                     std::vector<double>(model.classes(), 1));
  return model;
}

}  // namespace mobilenet
