// A small convolutional network, and one step of Adam on it as a compiled function.
#pragma once

#include <cleat/nn.hpp>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace fashion {

using cleat::Tensor;
using cleat::Tensors;

inline constexpr std::int64_t side = 28, classes = 10;

/// The weights and the bias of each layer, by He's rule.
inline Tensors first_weights(const cleat::Queue& queue) {
  cleat::Philox random(1);
  Tensors weights;
  for (const cleat::Shape& shape : {cleat::Shape{3, 3, 1, 32}, {3, 3, 32, 64}, {7 * 7 * 64, 128}, {128, classes}}) {
    const Tensor normal = random.normal<float>(queue, shape);
    weights.push_back(normal * std::sqrt(2.0 * static_cast<double>(shape.back()) / static_cast<double>(normal.size())));
    weights.emplace_back(cleat::zeros<float>(queue, {shape.back()}));
  }
  return eval(weights);
}

/// `images` are bytes, of the shape (batch, 28, 28).
inline Tensor logits_of(const Tensor& images, const Tensor* w) {
  cleat::nn::ConvOptions same;
  same.padding = cleat::nn::Padding::same;
  Tensor x = (images / 128.0F - 0.5F).reshape({-1, side, side, 1});
  x = cleat::nn::max_pool(maximum(cleat::nn::conv(x, w[0], same) + w[1], 0), {2, 2});
  x = cleat::nn::max_pool(maximum(cleat::nn::conv(x, w[2], same) + w[3], 0), {2, 2});
  x = maximum(matmul(x.reshape({x.shape()[0], -1}), w[4]) + w[5], 0);
  return matmul(x, w[6]) + w[7];
}

inline Tensor cross_entropy(const Tensor& logits, const Tensor& labels) {
  const Tensor is_label = labels.reshape({-1, 1}) == cleat::arange<int>(logits.queue(), classes);
  return -sum(where(is_label, log_softmax(logits), 0)) / labels.size();
}

class Trainer {
 public:
  /// The rate of learning falls to 0 over `steps`.
  Trainer(const cleat::Queue& queue, std::int64_t steps) : state_(first_weights(queue)) {
    for (size_t k = 0; k < 2 * count; ++k) state_.push_back(zeros_like(state_[k % count]));
    state_.emplace_back(cleat::zeros<float>(queue, {}));
    state_ = eval(state_);
    cleat::CompileOptions options{std::vector<size_t>(state_.size())};
    std::iota(options.donated.begin(), options.donated.end(), 0);
    step_ = cleat::compile([steps](const Tensors& in) { return adam(in, steps); }, options);
  }

  /// Enqueues a step, and gives the loss before it.
  Tensor step(const Tensor& images, const Tensor& labels) {
    state_.insert(state_.end(), {images, labels});
    state_ = step_(state_);
    Tensor loss = state_.back();
    state_.pop_back();
    return loss;
  }

  Tensor count_right(const Tensor& images, const Tensor& labels) const {
    return sum(argmax(logits_of(images, state_.data()), -1) == labels);
  }

 private:
  static constexpr size_t count = 8;

  /// Takes the state, the images and the labels. Gives the next state and the loss.
  static Tensors adam(const Tensors& in, std::int64_t steps) {
    const Tensors weights(in.begin(), in.begin() + count);
    const Tensor loss = cross_entropy(logits_of(in[3 * count + 1], weights.data()), in[3 * count + 2]);
    const Tensors gradients = grad(loss, weights);

    const Tensor turn = in[3 * count] + 1;
    const Tensor rate = 2e-3 * (1 - in[3 * count] / steps) * sqrt(1 - pow(0.999, turn)) / (1 - pow(0.9, turn));
    Tensors out(3 * count);
    for (size_t k = 0; k < count; ++k) {
      const Tensor& mean = out[count + k] = 0.9 * in[count + k] + 0.1 * gradients[k];
      const Tensor& power = out[2 * count + k] = 0.999 * in[2 * count + k] + 0.001 * square(gradients[k]);
      out[k] = weights[k] - rate * mean / (sqrt(power) + 1e-8);
    }
    out.insert(out.end(), {turn, loss});
    return out;
  }

  Tensors state_;  // the weights, the running means of their gradients and of the squares of those, and the turn
  cleat::Compiled step_;
};

}  // namespace fashion
