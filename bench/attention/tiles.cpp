// Each pass of attention on Hopper with the tile that cleat chooses, beside others. This is how its table is tuned.
#include "tiles.hpp"

#include <cleat/cleat.hpp>
#include <cleat/kernels/attention/check.hpp>
#include <vector>

#include "harness.hpp"

namespace {

namespace core = cleat::detail;

/// Tiles of the warpgroup family, with each way to overlap. Some will not fit a given depth.
std::vector<core::AttentionTile> candidates(bool is_backward) {
  using core::Overlap;
  std::vector<core::AttentionTile> tiles{
      {64, 64, 128, 0, 3, 3}, {64, 64, 128, 0, 3, 2, Overlap::lagged}, {128, 64, 256, 0, 3, 2, Overlap::staggered}};
  for (const Overlap overlap : {Overlap::none, Overlap::lagged, Overlap::staggered})
    for (const unsigned cols : {64U, 128U})
      if (cols == 64 || !is_backward) tiles.push_back({128, cols, 256, 0, cols == 64 ? 4U : 3U, 1, overlap});
  return tiles;
}

void compare_tiles(bench::Comparison& c, const core::AttentionProblem& p) {
  const cleat::Queue& queue = bench::queue();
  const core::DeviceInfo& device = core::info(queue.device());
  if (device.nvidia_capability != 90) return;
  const auto matrices = [&](std::uint64_t seed) {
    return core::view_of(
        cleat::cast<cleat::half>(cleat::Philox(seed).normal<float>(queue, {p.batches, p.rows, p.depth})));
  };
  const auto statistic = [&] { return core::view_of(cleat::full<float>(queue, {p.batches, p.rows}, 3)).storage; };
  const core::AttentionArrays arrays{matrices(1), matrices(2), matrices(3), matrices(4),         matrices(1),
                                     statistic(), statistic(), statistic(), matrices(5).storage, matrices(6).storage};
  const auto add = [&](const std::string& name, const auto& run) {
    c.add(
        name, [&, run] { run(p, arrays); }, [&, run] { return core::agrees_with_portable(queue, p, run); });
  };
  add("chosen", core::pass_by(core::AttentionFamily::automatic));
  add("mma.sync", core::pass_by(core::AttentionFamily::tensor));
  for (const core::AttentionTile& tile : candidates(p.pass.is_backward)) {
    if (core::tensor_local_bytes(p, tile) > core::tensor_cores(device).local_memory) continue;
    add(core::cat({tile.rows, "x", tile.cols, " stages ", tile.stages, " way ", static_cast<int>(tile.overlap)}),
        [&, tile](const core::AttentionProblem& own, const core::AttentionArrays& operands) {
          core::Traits traits = core::traits(queue.device());
          enqueue_plan(own, split_plan(own, core::AttentionFamily::warpgroup, tile, device, traits), operands, traits);
        });
  }
  c.run();
}

}  // namespace

void add_tile_cases() {
  namespace passes = core::attention_passes;
  for (const auto& [name, pass] :
       {std::pair("forward", passes::forward), {"queries", passes::queries}, {"keys", passes::keys_and_values}}) {
    for (const size_t depth : {64U, 128U}) {
      for (const size_t length : {512U, 4096U}) {
        const core::AttentionProblem p{
            pass, core::half_type, (size_t{1} << 25) / length / depth, length, length, depth, depth, false, 0.1};
        bench::add(core::cat({"tiles/", name, "/", length, "x", depth}),
                   [p](bench::Comparison& c) { compare_tiles(c, p); });
      }
    }
  }
}
