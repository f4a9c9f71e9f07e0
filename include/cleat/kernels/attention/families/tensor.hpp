// The tensor and warpgroup families of attention: half and bfloat16 on NVIDIA's mma.sync and wgmma.
#pragma once

#include <cleat/kernels/attention/families/tensor_source.hpp>
#include <cleat/kernels/attention/problem.hpp>
#include <cleat/kernels/gemm/families/tensor.hpp>
#include <cleat/kernels/matrix/chained.hpp>
#include <cleat/kernels/matrix/hopper.hpp>

#include <algorithm>
#include <optional>
#include <string>

namespace cleat::detail {

inline size_t tensor_local_bytes(const AttentionProblem& p, const AttentionTile& tile) {
  const size_t depth = round_up(p.depth, 64), both = depth + round_up(p.value_depth, 64);
  return 2 * (p.pass.gives_dq ? both : depth) * tile.rows +
         size_t{tile.stages} * tile.cols * (2 * both + (p.pass.rows_are_keys ? 12 : 0));
}

/// The tiles for the depths up to `depth`, in order of preference. bench/attention/tiles.cpp times the alternatives.
struct TensorAttentionRow {
  AttentionFamily family;
  bool is_backward, rows_are_keys;
  unsigned depth;
  AttentionTile tile;
};

// clang-format off
inline constexpr TensorAttentionRow tensor_attention_tiles[] = {
    // family                    back   keys   depth  rows cols items slab stages resident
    {AttentionFamily::warpgroup, false, false, 64,   {128, 64,  256,  0,   3,     2}},
    {AttentionFamily::warpgroup, false, false, 128,  {128, 128, 256,  0,   3,     1, Overlap::staggered}},
    {AttentionFamily::warpgroup, false, false, 256,  {128, 64,  256,  0,   2,     1}},
    {AttentionFamily::warpgroup, true,  false, 64,   {64,  64,  128,  0,   3,     3}},
    {AttentionFamily::warpgroup, true,  true,  64,   {64,  64,  128,  0,   3,     3}},
    {AttentionFamily::warpgroup, true,  false, 128,  {64,  64,  128,  0,   2,     2}},
    {AttentionFamily::warpgroup, true,  true,  128,  {64,  64,  128,  0,   2,     2}},
    {AttentionFamily::warpgroup, true,  false, 256,  {64,  64,  128,  0,   2,     1}},
    {AttentionFamily::warpgroup, true,  true,  256,  {64,  64,  128,  0,   2,     1}},
    {AttentionFamily::tensor,    false, false, 64,   {128, 64,  128,  0,   2,     2}},
    {AttentionFamily::tensor,    false, false, 128,  {128, 32,  128,  0,   2,     2}},
    {AttentionFamily::tensor,    false, false, 256,  {64,  32,  128,  0,   2,     2}},
    {AttentionFamily::tensor,    true,  false, 128,  {64,  64,  128,  0,   2,     2}},
    {AttentionFamily::tensor,    true,  true,  64,   {64,  64,  128,  0,   2,     2}},
    {AttentionFamily::tensor,    true,  true,  128,  {64,  32,  128,  0,   2,     2}},
    {AttentionFamily::tensor,    true,  false, 256,  {64,  16,  128,  0,   2,     2}},
    {AttentionFamily::tensor,    true,  true,  256,  {64,  16,  128,  0,   2,     2}},
};
// clang-format on

/// The depths of results that a lane has registers for.
inline constexpr size_t most_tensor_depths = 256;

/// Nothing if the family cannot run the pass on this device.
inline std::optional<AttentionTile> tensor_tile(const AttentionProblem& p, AttentionFamily family,
                                                const DeviceInfo& device) {
  const TensorCores cores = tensor_cores(device.nvidia_capability);
  if (!is_narrow(p.type) || !cores.half_and_tf32 || std::min(p.depth, p.value_depth) == 0 ||
      (family == AttentionFamily::warpgroup && !has_hopper_instructions(device)))
    return std::nullopt;
  for (const TensorAttentionRow& row : tensor_attention_tiles)
    if (row.family == family && row.is_backward == p.pass.is_backward && row.rows_are_keys == p.pass.rows_are_keys &&
        std::max(p.depth, p.value_depth) <= row.depth && tensor_local_bytes(p, row.tile) <= cores.local_memory)
      return row.tile;
  return std::nullopt;
}

inline std::string tensor_attention_source(const AttentionProblem&, const AttentionTile&) {
  return cat({matrix_instructions_source, chained_instructions_source, attention_tiles_source,
              attention_warp_products_source, attention_weights_source, attention_tensor_source});
}

inline std::string warpgroup_attention_source(const AttentionProblem& p, const AttentionTile& tile) {
  return cat({matrix_instructions_source, chained_instructions_source, hopper_instructions_source,
              wgmma_macro(tile.cols), register_wgmma_macro("wgmma_outs", round_up(p.value_depth, 16)),
              register_wgmma_macro("wgmma_dqs", round_up(p.depth, 16)), attention_tiles_source,
              attention_warpgroup_products_source, attention_weights_source, attention_tensor_source});
}

/// Strides of the mask that are 0 or 1 become constants, so that its loads are shared or need no addresses.
inline AttentionLaunch tensor_launch(const AttentionProblem& p, const AttentionPlan& plan, std::int64_t mask_row,
                                     std::int64_t mask_col, const DeviceInfo& device) {
  const AttentionTile& tile = plan.tile;
  const bool is_warpgroup = plan.family == AttentionFamily::warpgroup;
  // A bare score's order is kept only by a positive scale, and one that no change of base takes to 0.
  const bool is_prescaled = p.has_additive_mask() || !(p.scale > 1e-30);
  AttentionLaunch spec;
  spec.options =
      cat({" -DCAPABILITY=", device.nvidia_capability, " -DDEPTH=", p.depth, " -DVALUE_DEPTH=", p.value_depth,
           " -DSTAGES=", tile.stages, " -DPRESCALED=", is_prescaled, pass_options(p.pass)});
  append(spec.options,
         {" -DLAGGED=", tile.overlap == Overlap::lagged, " -DSTAGGERED=", tile.overlap == Overlap::staggered,
          " -DMASK=", static_cast<int>(p.mask), " -DSPLIT=", plan.splits > 1});
  if (mask_row == 0 || mask_row == 1) append(spec.options, {" -DMASK_ROW=", mask_row});
  if (mask_col == 0 || mask_col == 1) append(spec.options, {" -DMASK_COL=", mask_col});
  spec.options += register_option(tile);
  spec.source = is_warpgroup ? warpgroup_attention_source : tensor_attention_source;
  spec.rewrite_binary = is_warpgroup ? retarget_to_sm90a : nullptr;
  spec.groups = count_tasks(p, tile) * plan.splits;
  return spec;
}

}  // namespace cleat::detail
