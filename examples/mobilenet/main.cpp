// Runs MobileNet v1, written in Tile, and reports compile time and execution time. See docs/mobilenet.md.
// Test arguments: --examples 2
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include "image.hpp"
#include "labels.hpp"
#include "network.hpp"
#include "published.hpp"
#include "reference.hpp"

namespace {

using Clock = std::chrono::steady_clock;

const Clock::time_point program_start = Clock::now();

struct Options {
  size_t batch = 1;
  size_t examples = 1024;
  std::string weights, image, labels, logits;
};

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

/// A row of dots on standard error that grows with the work, and reads as well in a log as on a terminal.
class Progress {
 public:
  Progress(const char* title, size_t total) : total_(total) {
    std::fflush(stdout);
    std::fprintf(stderr, "%-10s", title);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { std::fputs("\n", stderr); }

  void reach(size_t done) {
    for (; dots_ < done * 40 / total_; ++dots_) std::fputc('.', stderr);
  }

 private:
  size_t total_;
  size_t dots_ = 0;
};

std::vector<float> make_batch(const Options& options, const mobilenet::Model& model, std::mt19937& random) {
  if (options.image.empty()) return mobilenet::uniform(random, options.batch * mobilenet::image_values, 1);
  const std::vector<float> image = mobilenet::load_image(options.image, model.bicubic);
  std::vector<float> images;
  for (size_t i = 0; i < options.batch; ++i) images.insert(images.end(), image.begin(), image.end());
  return images;
}

/// Times the first batch, which builds the kernels, and then the others. Returns the last one's logits.
std::vector<float> time_network(const Options& options, const mobilenet::Network& network,
                                const cleat::Array<float>& images) {
  std::vector<float> logits;
  Clock::time_point start = Clock::now();
  {
    Progress progress("Compiling", network.size());
    logits = network(images, [&](size_t layer) { progress.reach(layer + 1); }).get();
  }
  const double first = seconds_since(start);
  std::printf("First result:   %.3f s after the program began\n", seconds_since(program_start));

  const size_t batches = (options.examples + options.batch - 1) / options.batch;
  start = Clock::now();
  {
    Progress progress("Running", batches);
    for (size_t done = 1; done <= batches; ++done) {
      logits = network(images).get();
      progress.reach(done);
    }
  }
  const double total = seconds_since(start);
  const double each = total / static_cast<double>(batches);

  // Some drivers finish compiling at a kernel's first launch, so the builds alone would be too little.
  const auto stats = images.queue().context().stats();
  std::printf("Compile time:   %.3f s (%zu programs built, %zu from the cache)\n", std::max(first - each, 0.0),
              static_cast<size_t>(stats.builds), static_cast<size_t>(stats.cache_hits));
  std::printf("Execution time: %.3f s for %zu examples in batches of %zu: %.4f ms a batch, %.1f examples/s\n", total,
              batches * options.batch, options.batch, each * 1e3, static_cast<double>(options.batch) / each);
  return logits;
}

void print_top_five(const std::vector<float>& logits, const std::vector<std::string>& labels) {
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return logits[a] > logits[b]; });
  const auto odds = [&](size_t k) { return std::exp(static_cast<double>(logits[k] - logits[order[0]])); };
  double total = 0;
  for (const size_t k : order) total += odds(k);
  order.resize(std::min<size_t>(order.size(), 5));
  std::printf("Top classes:\n");
  for (const size_t k : order) {
    std::printf("  %6.2f%%  class %4zu  %s\n", 100 * odds(k) / total, k, labels.empty() ? "" : labels[k].c_str());
  }
}

void write_logits(const std::string& path, const std::vector<float>& logits) {
  std::ofstream file(path);
  file.precision(9);
  for (const float logit : logits) file << logit << '\n';
  if (!file.flush()) throw std::runtime_error("cannot write '" + path + "'");
}

/// Compares the first and the last image of the batch with the host.
bool check(const mobilenet::Model& model, const std::vector<float>& images, const std::vector<float>& logits) {
  constexpr double tolerance = 5e-4;
  const auto error_of = [&](size_t i) {
    return mobilenet::relative_error(&logits[i * model.classes()],
                                     mobilenet::reference_logits(model, &images[i * mobilenet::image_values]));
  };
  const size_t last = logits.size() / model.classes() - 1;
  const double error = std::max(error_of(0), last > 0 ? error_of(last) : 0);
  std::printf("Relative error: %.1e against the host (limit %.0e): %s\n", error, tolerance,
              error <= tolerance ? "correct" : "WRONG");
  return error <= tolerance;
}

int run(const Options& options) {
  std::mt19937 random(1);
  const mobilenet::Model model =
      options.weights.empty() ? mobilenet::seeded_model(random) : mobilenet::load_model(options.weights);
  const std::vector<float> images = make_batch(options, model, random);
  const std::vector<std::string> labels =
      options.labels.empty() ? std::vector<std::string>() : mobilenet::load_labels(options.labels, model.classes());

  const cleat::Context context = cleat::create_some_context();
  const cleat::Queue queue(context);
  std::printf("Device:         %s\n", context.device().name().c_str());
  const cleat::Shape shape{options.batch, mobilenet::image_side, mobilenet::image_side, mobilenet::image_channels};
  std::vector<float> logits =
      time_network(options, mobilenet::Network(queue, model), cleat::to_device(queue, images, shape));
  std::printf("Device memory:  %.1f MB at the peak, of which the weights are %.1f MB\n",
              static_cast<double>(context.stats().bytes_peak) / 1e6, static_cast<double>(model.bytes()) / 1e6);
  if (!check(model, images, logits)) return 1;

  logits.resize(model.classes());
  if (!options.image.empty()) print_top_five(logits, labels);
  if (!options.logits.empty()) write_logits(options.logits, logits);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  CLI::App app("Runs MobileNet v1 on an OpenCL device, with seeded or published weights.");
  app.add_option("batch,-b,--batch,--batch-size", options.batch, "Images in a batch")
      ->check(CLI::Range(1, 4096))
      ->capture_default_str();
  const CLI::Option* examples =
      app.add_option("examples,-n,--examples", options.examples, "Images to time: 1024, or one batch with --image")
          ->check(CLI::Range(1, 1000000000));
  CLI::Option* weights = app.add_option("--weights", options.weights, "A .safetensors file from timm or Transformers");
  CLI::Option* image = app.add_option("--image", options.image, "A picture to classify")->needs(weights);
  app.add_option("--labels", options.labels, "Names of the classes: one a line, or a config.json")->needs(image);
  app.add_option("--logits", options.logits, "Write the first image's logits to this file, one a line");
  CLI11_PARSE(app, argc, argv);
  if (!options.image.empty() && examples->empty()) options.examples = options.batch;

  try {
    return run(options);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mobilenet: %s\n", error.what());
    return 1;
  }
}
