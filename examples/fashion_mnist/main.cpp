// Trains a small convolutional network on Zalando Research's Fashion-MNIST. See docs/networks.md.
// Test arguments: --steps 60 --tested 1000 --expect 0.7
#include <zlib.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "network.hpp"

namespace {

using cleat::Slice;
using cleat::Tensor;

/// An IDX file of bytes, gzipped or not. Each of its `count` items has the shape `item`.
cleat::Array<std::uint8_t> read_idx(const cleat::Queue& queue, const std::string& path, unsigned count,
                                    cleat::Shape item) {
  gzFile opened = gzopen((path + ".gz").c_str(), "rb");
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(opened != nullptr ? opened : gzopen(path.c_str(), "rb"),
                                                           gzclose);
  if (!file) throw std::runtime_error("cannot open " + path + ".gz. Install dataset-fashion-mnist, or give --data.");
  std::vector<std::int64_t> shape{count};
  shape.insert(shape.end(), item.begin(), item.end());
  std::vector<std::uint8_t> header{0, 0, 8, static_cast<std::uint8_t>(shape.size())};
  size_t size = 1;
  for (const std::int64_t extent : shape) {
    for (const int shift : {24, 16, 8, 0}) header.push_back(static_cast<std::uint8_t>(extent >> shift));
    size *= static_cast<size_t>(extent);
  }
  std::vector<std::uint8_t> found(header.size()), bytes(size + 1);  // reading to the end checks the sum
  if (gzfread(found.data(), 1, found.size(), file.get()) != found.size() || found != header ||
      gzfread(bytes.data(), 1, bytes.size(), file.get()) != size || gzeof(file.get()) == 0)
    throw std::runtime_error(path + " is damaged, or is not a file of Fashion-MNIST");
  bytes.pop_back();
  return cleat::to_device(queue, bytes, shape);
}

struct Dataset {
  Dataset(const cleat::Queue& queue, const std::string& prefix, unsigned count)
      : images(read_idx(queue, prefix + "-images-idx3-ubyte", count, {fashion::side, fashion::side})),
        labels(read_idx(queue, prefix + "-labels-idx1-ubyte", count, {})) {}

  Tensor images, labels;
};

constexpr unsigned training_count = 60000, test_count = 10000;

struct Options {
  std::string data = FASHION_MNIST_DIR;
  std::int64_t steps = 1872, batch = 128, tested = test_count;
  double expected = 0;
};

void train(fashion::Trainer& trainer, const Dataset& data, const Options& options) {
  const std::int64_t per_epoch = training_count / options.batch;
  const auto start = std::chrono::steady_clock::now();
  cleat::Philox random(2);
  Tensor order;
  for (std::int64_t step = 0; step < options.steps; ++step) {
    const std::int64_t first = step % per_epoch * options.batch;
    if (first == 0) order = argsort(random.uniform<float>(data.images.queue(), {training_count}));
    const Tensor picked = order(Slice(first, first + options.batch));
    const Tensor loss = trainer.step(take(data.images, picked, 0), take(data.labels, picked));
    if ((step + 1) % 50 != 0 && step + 1 != options.steps) continue;
    const double value = loss.as<float>().item();  // the only wait
    std::printf("Step %5lld of %lld   loss %.3f   %6.1f s\n", static_cast<long long>(step) + 1,
                static_cast<long long>(options.steps), value,
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    std::fflush(stdout);
  }
}

double accuracy_on(const fashion::Trainer& trainer, const Dataset& data, std::int64_t count) {
  constexpr std::int64_t batch = 500;
  std::int64_t right = 0;
  for (std::int64_t first = 0; first < count; first += batch) {
    const Slice part(first, std::min(first + batch, count));
    right += trainer.count_right(data.images(part), data.labels(part)).as<std::int64_t>().item();
  }
  return static_cast<double>(right) / static_cast<double>(count);
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Trains a small convolutional network on Fashion-MNIST");
  app.option_defaults()->always_capture_default();
  app.add_option("--data", options.data, "The folder of the four IDX files");
  app.add_option("--steps", options.steps, "Steps of Adam")->check(CLI::Range(1, 1 << 24));
  app.add_option("--batch", options.batch, "Images in a step")->check(CLI::Range(1U, training_count));
  app.add_option("--tested", options.tested, "Test images to classify")->check(CLI::Range(1U, test_count));
  app.add_option("--expect", options.expected, "Fail below this accuracy")->check(CLI::Range(0.0, 1.0));
  CLI11_PARSE(app, argc, argv);

  const cleat::Queue queue(cleat::create_some_context());
  std::printf("Training on %s\n", queue.device().name().c_str());
  const Dataset training(queue, options.data + "/train", training_count),
      test(queue, options.data + "/t10k", test_count);
  fashion::Trainer trainer(queue, options.steps);
  train(trainer, training, options);
  const double accuracy = accuracy_on(trainer, test, options.tested);
  std::printf("Test accuracy: %.2f%%\n", 100 * accuracy);
  return accuracy >= options.expected ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
