// The warpgroup family: half on Hopper, where one warp feeds the tensor memory accelerator and the others run wgmma.
#pragma once

#include <cleat/kernels/gemm/families/tensor.hpp>
#include <cleat/kernels/gemm/families/warpgroup_source.hpp>
#include <cleat/kernels/gemm/launch.hpp>

#include <cstdlib>
#include <string>

namespace cleat::detail {

/// The compiler targets sm_90, which refuses wgmma. So such instructions pass through it as comments, and are switched
/// on in the program's binary, which is PTX text, together with the target sm_90a.
inline std::string retarget_to_sm90a(std::string ptx) {
  replace_all(ptx, "//sm90a ", "");
  replace_all(ptx, ".target sm_90", ".target sm_90a");
  return ptx;
}

/// The one instruction, whose list of registers is as long as the tile is wide.
inline std::string wgmma_macro(const GemmTile& tile) {
  const unsigned count = tile.n / 2;
  std::string registers, operands;
  for (unsigned i = 0; i < count; ++i) {
    append(registers, {i == 0 ? "%" : ",%", i});
    append(operands, {i == 0 ? "" : ", ", "\"+f\"(sums[", i, "])"});
  }
  return cat({"#define wgmma(sums, a, b, adds) asm volatile(\"//sm90a {.reg .pred p; setp.ne.b32 p, %", count + 2,
              ", 0; wgmma.mma_async.sync.aligned.m64n", tile.n, "k16.f32.f16.f16 {", registers, "}, %", count, ", %",
              count + 1, ", p, 1, 1, %", count + 3, ", %", count + 4, ";}\\n\" : ", operands,
              " : \"l\"(a), \"l\"(b), \"r\"(adds), \"n\"(!A_ALONG_K), \"n\"(!B_ALONG_K))\n"});
}

inline size_t warpgroup_items(const GemmTile& tile) { return size_t{2} * tile.m + 32; }
inline size_t warpgroup_local_bytes(const GemmTile& tile) {
  return size_t{tile.stages} * (tile.m + tile.n) * 128 + size_t{tile.m} * 256 + 1024;
}

/// Whether the kernel can be built with this tile, whose sizes are powers of two, and fits the device.
inline bool warpgroup_fits(const GemmTile& tile, DType type, const DeviceInfo& device) {
  // Older drivers count a tensor map's strides in other units.
  constexpr long first_driver = 570;
  return is_half(type) && device.nvidia_capability == 90 &&
         std::strtol(device.driver_version.c_str(), nullptr, 10) >= first_driver && tile.k == 64 &&
         (tile.m == 64 || tile.m == 128) && tile.n >= 64 && tile.n <= 256 && tile.stages >= 2 && tile.stages <= 16 &&
         warpgroup_local_bytes(tile) <= tensor_cores(90).local_memory;
}

/// A tensor map takes 32-bit positions, one axis of the batch, and strides that are positive and aligned.
inline bool warpgroup_takes(const GemmProblem& p) {
  return std::max({p.m, p.n, p.k}) < (size_t{1} << 30) && p.batches() == p.batch[0];
}
inline bool has_tensor_map(const GemmMatrix& matrix, bool wide) {
  return wide && matrix.row_stride > 0 && matrix.col_stride > 0 && matrix.batch_strides[0] >= 0;
}

inline GemmLaunch warpgroup_launch(const GemmProblem& p, const GemmPlan& plan, const DeviceInfo& device) {
  const GemmTile& tile = plan.tile;
  GemmLaunch spec = tiled_launch("gemm_warpgroup", p, plan, warpgroup_items(tile));
  spec.generate = wgmma_macro;
  spec.sources[0] = gemm_ptx_source;
  spec.sources[1] = gemm_hopper_source;
  spec.sources[2] = gemm_warpgroup_source;
  spec.rewrite_binary = retarget_to_sm90a;
  spec.run = 4;
  // The groups stay, and take tile after tile, so that one tile's results leave while the next one's operands arrive.
  spec.groups = std::min<size_t>(spec.groups, size_t{device.compute_units} * tile.resident);
  spec.scratch_bytes = spec.groups * 3 * 128;
  append(spec.options, {" -DCAPABILITY=90 -DC_MAPPED=", plan.splits == 1 && has_tensor_map(p.c, writes_runs(p, 8))});
  add_forms(spec, form_of_a(p, 8), form_of_b(p, 8));
  return spec;
}

}  // namespace cleat::detail
