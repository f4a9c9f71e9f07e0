// The network as plain loops on the host, in double, to check the device against.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "model.hpp"

namespace mobilenet {

inline std::vector<double> convolve(const Convolution& layer, const std::vector<double>& in, size_t side) {
  const size_t new_side = side / layer.stride;
  std::vector<double> out(new_side * new_side * layer.outputs);
  for (size_t pixel = 0; pixel < new_side * new_side; ++pixel) {
    double* const sums = &out[pixel * layer.outputs];
    for (size_t tap = 0; tap < layer.window * layer.window; ++tap) {
      // Above or left of the image, these wrap round to huge values.
      const size_t y = pixel / new_side * layer.stride + tap / layer.window - layer.pad;
      const size_t x = pixel % new_side * layer.stride + tap % layer.window - layer.pad;
      if (y >= side || x >= side) continue;
      const double* const source = &in[(y * side + x) * layer.inputs];
      for (size_t i = 0; i < layer.inputs_per_output(); ++i) {
        const float* const weights = &layer.weights[(tap * layer.inputs_per_output() + i) * layer.outputs];
        for (size_t o = 0; o < layer.outputs; ++o) sums[o] += source[layer.depthwise ? o : i] * weights[o];
      }
    }
    for (size_t o = 0; o < layer.outputs; ++o) sums[o] = std::clamp(sums[o] + layer.bias[o], 0.0, 6.0);
  }
  return out;
}

inline std::vector<double> reference_logits(const Model& model, const float* image) {
  std::vector<double> x(image, image + image_values);
  size_t side = image_side;
  for (const Convolution& layer : model.layers) {
    x = convolve(layer, x, side);
    side /= layer.stride;
  }
  std::vector<double> logits(model.class_bias.begin(), model.class_bias.end());
  for (size_t c = 0; c < model.features(); ++c) {
    double mean = 0;
    for (size_t pixel = 0; pixel < side * side; ++pixel) mean += x[pixel * model.features() + c];
    mean /= static_cast<double>(side * side);
    for (size_t k = 0; k < logits.size(); ++k) logits[k] += mean * model.class_weights[c * logits.size() + k];
  }
  return logits;
}

/// The largest difference, as a share of the largest expected logit. A NaN makes it infinite.
inline double relative_error(const float* logits, const std::vector<double>& expected) {
  double error = 0, scale = 0;
  for (size_t k = 0; k < expected.size(); ++k) {
    const double difference = std::abs(logits[k] - expected[k]);
    if (std::isnan(difference)) return HUGE_VAL;
    error = std::max(error, difference);
    scale = std::max(scale, std::abs(expected[k]));
  }
  return error == 0 ? 0 : error / scale;
}

}  // namespace mobilenet
