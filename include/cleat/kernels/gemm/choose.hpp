// Chooses the plan for a product, by a model of its time. No device is touched.
#pragma once

#include <cleat/kernels/gemm/families/direct.hpp>
#include <cleat/kernels/gemm/repack.hpp>
#include <cleat/kernels/gemm/tuning/tiles.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace cleat::detail {

/// At least `wanted` parts if k allows, each a multiple of the tile's depth, and none too deep for the device.
inline GemmPlan split_plan(const GemmProblem& p, const GemmTile& tile, size_t wanted, const Traits& traits) {
  // Kernels count depth in an int. Some drivers also bound the turns of a work-item's loops, unrolled or not.
  const std::uint64_t turns_a_depth = 2 * tile.part_m * tile.part_n + 32;
  const auto deepest = static_cast<size_t>(std::min<std::uint64_t>(1U << 30, traits.max_turns / turns_a_depth));
  const size_t unit = tile.family != GemmKernel::cpu ? tile.k : p.implicit != nullptr ? 16 : 1;
  const size_t depth = round_up(ceil_div(p.k, std::max({wanted, size_t{1}, ceil_div(p.k, deepest)})), unit);
  return {tile, p.k == 0 ? 1 : ceil_div(p.k, depth), depth};
}

inline size_t repack_bytes(const GemmProblem& p, const GemmPlan& plan) {
  return saturating_add(plan.repack_a ? packed_shape(p, p.a, p.m, form_of_a(p, 1).along_k).bytes : 0,
                        plan.repack_b ? packed_shape(p, p.b, p.n, form_of_b(p, 1).along_k).bytes : 0);
}

/// An upper bound: a sum takes at most twice an element's bytes.
inline size_t split_bytes(const GemmProblem& p, const GemmPlan& plan) {
  return plan.splits == 1 ? 0 : saturating_multiply(plan.splits * 2 * p.type.size, p.outputs());
}

/// The nanoseconds that the tiles take on the busiest compute unit.
inline double tile_time(const GemmProblem& p, const GemmPlan& plan, const DeviceInfo& device) {
  const GemmTile& tile = plan.tile;
  const auto load = static_cast<double>(ceil_div(count_tiles(p, tile.m, tile.n, plan.splits), device.compute_units));
  const double resident = tile.resident, together = std::min(load, resident);
  // Filling the pipeline and storing the results are hidden only by the other groups on the unit.
  const double depth = static_cast<double>(plan.depth) + 8 + 2 * tile.k / together;
  return load * tile.m * tile.n * depth / tile.rate * (1.2 - 0.2 * together / resident);
}

/// The nanoseconds of one more kernel, which writes so many bytes for another to read.
inline double pass_time(size_t bytes, const DeviceInfo& device) {
  constexpr double launch = 3000, bytes_a_unit = 15;
  return bytes == 0 ? 0 : launch + 2 * static_cast<double>(bytes) / (bytes_a_unit * device.compute_units);
}

struct TimedPlan {
  GemmPlan plan;
  double time;
};

/// Makes a plan for 16 bits on tensor cores read aligned operands, which are five times as fast, if it can.
inline bool align_halves(const GemmProblem& p, GemmPlan& plan) {
  plan.repack_a = !has_tensor_map(p.a, form_of_a(p, 8).wide);
  plan.repack_b = !has_tensor_map(p.b, form_of_b(p, 8).wide);
  // A large product is cut across m and n until the copies fit, so 1024 rows and columns must.
  const bool fits = repack_bytes(p, plan) <= gemm_scratch_limit || p.k * 1024 * p.type.size <= gemm_scratch_limit;
  return fits && ((!plan.repack_a && !plan.repack_b) || p.batches() == p.batch[0]);
}

/// The best of the ways to run a GPU's tile: whole, or split so as to fill the device.
inline void consider_tile(const GemmProblem& p, const GemmTile& tile, const DeviceInfo& device, const Traits& traits,
                          std::optional<TimedPlan>& best) {
  const bool is_warpgroup = tile.family == GemmKernel::warpgroup;
  if (is_warpgroup && !warpgroup_takes(p)) return;
  // A row of B in local memory must span its swizzle, which the narrowest implicit tiles do only along k.
  if (p.implicit != nullptr && is_vendor_family(tile.family) && tile.n < 32 && !form_of_b(p, 1).along_k) return;
  const size_t tiles = count_tiles(p, tile.m, tile.n, 1);
  const auto offer = [&](const GemmPlan& plan, double slowdown) {
    const double time = slowdown * tile_time(p, plan, device) + pass_time(split_bytes(p, plan), device) +
                        pass_time(repack_bytes(p, plan), device);
    if (!best || time < best->time) best = TimedPlan{plan, time};
  };
  for (size_t waves = 0; waves <= 3; ++waves) {
    const size_t splits = waves * device.compute_units / tiles;
    if (waves > 0 && splits < 2) continue;
    GemmPlan plan = split_plan(p, tile, splits, traits);
    if (!is_narrow(p.type) || p.implicit != nullptr || !is_vendor_family(tile.family)) {
      offer(plan, 1);
      continue;
    }
    if (!is_warpgroup) offer(plan, form_of_a(p, 8).wide && form_of_b(p, 8).wide ? 1 : 5);
    if (align_halves(p, plan)) offer(plan, 1);
  }
}

/// Splits k only when C alone is too small to give every thread a good share.
inline GemmPlan cpu_plan(const GemmProblem& p, const GemmTile& tile, const DeviceInfo& device, const Traits& traits) {
  const size_t shares = std::max<size_t>(1, p.outputs() / (size_t{128} * 128));
  return split_plan(p, tile, std::min(device.compute_units / shares, p.k / 4096), traits);
}

inline GemmPlan direct_plan(const GemmProblem& p, const DeviceInfo& device, const Traits& traits) {
  if (traits.style == Style::cpu) return cpu_plan(p, {}, device, traits);
  const DirectVectors vectors = direct_vectors(p, device, traits);
  const size_t outputs = p.outputs() / vectors.tall, depth = p.k / vectors.deep;
  const size_t lanes = direct_lanes(outputs, depth, reads_along_k(p), device, traits);
  GemmTile tile;
  tile.k = static_cast<unsigned>(vectors.deep);
  return split_plan(p, tile, std::min(items_to_fill(device, traits) / (outputs * lanes), depth / (lanes * 32)), traits);
}

/// Nothing if the family that the options ask for cannot run the product, which is not empty.
inline std::optional<GemmPlan> choose_plan(const GemmProblem& p, const std::vector<GemmTile>& tiles,
                                           const DeviceInfo& device, const Traits& traits) {
  const GemmKernel asked = p.options.kernel;
  const bool is_free = asked == GemmKernel::automatic, is_implicit = p.implicit != nullptr;
  const bool is_thin = (std::min(p.m, p.n) == 1 || p.m * p.n <= 64) && !(is_implicit && traits.style == Style::cpu);
  if (asked == GemmKernel::direct || p.k == 0 || (is_free && is_thin)) return direct_plan(p, device, traits);

  const bool wants_cpu = asked == GemmKernel::cpu || (is_free && traits.style == Style::cpu);
  const GemmTile* for_cpu = nullptr;
  std::optional<TimedPlan> best;
  for (const GemmTile& tile : tiles) {
    if (tile.family == GemmKernel::cpu) {
      if (wants_cpu && (for_cpu == nullptr || tile.rate > for_cpu->rate)) for_cpu = &tile;
    } else if ((is_free || tile.family == asked) && tile_items(tile) <= p.largest_group) {
      consider_tile(p, tile, device, traits, best);
    }
  }
  if (for_cpu != nullptr)
    return cpu_plan(p, is_implicit ? cpu_tile_for_implicit(*for_cpu, p, device) : *for_cpu, device, traits);
  if (best) return best->plan;
  if (is_free) return direct_plan(p, device, traits);
  return std::nullopt;
}

}  // namespace cleat::detail
