// A step of the Fashion-MNIST example, on random images. training_peer.py times PyTorch on the same.
#include <string>

#include "../examples/fashion_mnist/network.hpp"
#include "harness.hpp"

int main(int argc, char** argv) {
  for (const int batch : {128, 512}) {
    bench::add("step/" + std::to_string(batch), [batch](bench::Comparison& c) {
      // Its own context, for the peak of its memory.
      const cleat::Queue queue(cleat::Context(bench::queue().device()));
      cleat::Philox random(1);
      const cleat::Tensor images = random.integers<std::uint8_t>(queue, {batch, fashion::side, fashion::side}, 0, 255),
                          labels = random.integers<std::uint8_t>(queue, {batch}, 0, fashion::classes);
      fashion::Trainer trainer(queue, 1 << 20);
      const auto loss = [&] { return trainer.step(images, labels).as<float>().item(); };
      const auto descends = [&] {
        const float first = loss();
        for (int turn = 0; turn < 10; ++turn) loss();
        return loss() < first;
      };
      c.work(1e-3 * batch, "thousand images/s");
      c.add(
          "cleat", [&] { trainer.step(images, labels); }, descends, [&] { queue.finish(); });
      c.run();
      c.count("peak bytes", static_cast<double>(queue.context().stats().bytes_peak));
    });
  }
  return bench::main(argc, argv);
}
