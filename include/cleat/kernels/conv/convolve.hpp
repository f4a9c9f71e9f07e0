// Runs a convolution or one of its gradients.
#pragma once

#include <cleat/kernels/conv/problem.hpp>
#include <cleat/kernels/gemm/gemm.hpp>

#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace cleat::detail {

/// Whether a tile gives what the direct family does, on whole numbers with padding, strides and edges. Blocks.
inline bool convolves_rightly(const Queue& queue, const GemmProblem& like, const GemmTile& tile, ConvRole role) {
  const WindowAxis axis{11, 6, 3, 2, 1, 1};
  const ConvGeometry g{5, 1, 72, 136, 2, {{{}, axis, axis}}};
  const size_t most = element_count(conv_shape(g, ConvRole::weight_gradient));
  const Storage numbers = sample_data(queue, like.type, most + 8, true);
  const auto result_by = [&](const GemmTile& own) {
    const Storage result = sample_data(queue, like.type, element_count(conv_shape(g, role)), false);
    GemmProblem p = pointwise_problem(g, role, like.type, {numbers}, {numbers, 8}, {result});
    p.options = like.options;
    ImplicitOperands implicit;
    unfold(p, g, role, implicit);
    enqueue_plan(queue, p, split_plan(p, own, 1, traits(queue.device())), nullptr);
    return downloaded_numbers(queue, result, like.type);
  };
  return result_by(tile) == result_by(GemmTile{});
}

/// Keeps the catalogue from choosing a vendor's tile for `p` that has not shown itself right in this role.
inline void check_implicit_tile(const Queue& queue, const GemmProblem& p, ConvRole role) {
  struct Checked {
    std::mutex mutex;
    std::set<std::string> keys;
  };
  for (GemmTile tile; is_vendor_family((tile = plan_for(queue, p).tile).family);) {
    auto& checked = device_slots(queue).get<Checked>("convolution checks", [] { return std::make_shared<Checked>(); });
    const GemmMath math = math_of(p, info(queue.device()));
    const std::string key = cat({describe(p.type), info(math).name, static_cast<int>(role), describe(tile)});
    const std::lock_guard<std::mutex> lock(checked.mutex);
    if (checked.keys.count(key) != 0) return;
    try {
      // On a queue of its own, so as not to wait for the caller's work.
      if (convolves_rightly(Queue(queue.context(), queue.device()), p, tile, role)) {
        checked.keys.insert(key);
      } else {
        gemm_catalogue(queue).drop_implicit(queue.device(), math, tile, "it gave a wrong result");
      }
    } catch (const Error& error) {
      if (!gemm_catalogue(queue).give_way(queue.device(), math, tile, error, true)) throw;
    }
  }
}

/// Enqueues a `pointwise_problem` as the whole convolution. Its epilogue sees the result as rows by the channels of a
/// group, with the group as the batch.
inline void convolve(const Queue& queue, GemmProblem p, const ConvGeometry& g, ConvRole role, Event* done) {
  if (p.outputs() == 0) return;
  if (input_pixels(g) == 0 || output_pixels(g) == 0) p.k = 0;
  if (p.k == 0 || is_pointwise(g)) return gemm(queue, std::move(p), done);
  ImplicitOperands implicit;
  unfold(p, g, role, implicit);
  check_implicit_tile(queue, p, role);
  plan_and_enqueue(queue, p, done);
}

}  // namespace cleat::detail
