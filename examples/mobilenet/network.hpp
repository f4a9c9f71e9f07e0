// MobileNet's layers in Tile. Tensors are [image, row, column, channel].
#pragma once

#include <cleat/tile.hpp>
#include <string>
#include <vector>

#include "model.hpp"

namespace mobilenet {

// Padding takes no code: a position outside the image is skipped. The bias and the ReLU6 fuse into the contraction,
// and with a 1x1 window the contraction is a matrix product.
inline std::string convolution_source(const Convolution& layer) {
  return R"(
    function (I[N,H,W,C], F[R,S,CI,CO], Bias[CO]) -> (O) {
      Stride = )" +
         std::to_string(layer.stride) + "; Pad = " + std::to_string(layer.pad) + R"(;
      Sum[n,y,x,co : N, H/Stride, W/Stride, CO] = )" +
         (layer.depthwise ? "+(I[n, Stride*y+r-Pad, Stride*x+s-Pad, co] * F[r,s,0,co]);"
                          : "+(I[n, Stride*y+r-Pad, Stride*x+s-Pad, ci] * F[r,s,ci,co]);") +
         R"(
      O = min(relu(Sum + Bias), 6);
    })";
}

constexpr char classifier_source[] = R"(
    function (I[N,H,W,C], F[C,K], Bias[K]) -> (Logits) {
      Total[n,c : N,C] = +(I[n,y,x,c]);
      Mean = Total / (H*W);
      Score[n,k : N,K] = +(Mean[n,c] * F[c,k]);
      Logits = Score + Bias;
    })";

/// A model with its weights on a device.
class Network {
 public:
  Network(const cleat::Queue& queue, const Model& model) {
    const auto add = [&](const std::string& source, const std::vector<float>& weights, const cleat::Shape& shape,
                         const std::vector<float>& bias) {
      layers_.push_back({cleat::tile::Function(queue.context(), source), cleat::to_device(queue, weights, shape),
                         cleat::to_device(queue, bias)});
    };
    for (const Convolution& layer : model.layers) {
      add(convolution_source(layer), layer.weights,
          {layer.window, layer.window, layer.inputs_per_output(), layer.outputs}, layer.bias);
    }
    add(classifier_source, model.class_weights, {model.features(), model.classes()}, model.class_bias);
  }

  size_t size() const { return layers_.size(); }

  /// The logits of a batch of images. `before(i)` is called ahead of layer `i`.
  template <class Before>
  cleat::Array<float> operator()(cleat::Array<float> x, const Before& before) const {
    for (size_t i = 0; i < layers_.size(); ++i) {
      before(i);
      x = layers_[i].function(x, layers_[i].weights, layers_[i].bias)[0];
    }
    return x;
  }

  cleat::Array<float> operator()(const cleat::Array<float>& images) const {
    return (*this)(images, [](size_t) {});
  }

 private:
  struct Layer {
    cleat::tile::Function function;
    cleat::Array<float> weights, bias;
  };
  std::vector<Layer> layers_;
};

}  // namespace mobilenet
