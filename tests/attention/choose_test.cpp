#include <cleat/kernels/attention/choose.hpp>

#include "support/support.hpp"

namespace attention_choice_test {

using namespace cleat::detail;

DeviceInfo gpu(const char* platform, unsigned capability = 0) {
  DeviceInfo device;
  device.platform_name = device.name = platform;
  device.nvidia_capability = capability;
  device.driver_version = "580.1";
  device.compute_units = 100;
  return device;
}

AttentionProblem problem_of(const AttentionPass& pass, cleat::DType type, size_t length, size_t depth) {
  return {pass, type, 64, length, length, depth, depth};
}

AttentionPlan plan_on(const DeviceInfo& device, const AttentionProblem& p) {
  return choose_plan(p, AttentionFamily::automatic, device, traits_of(device));
}

constexpr AttentionPass passes[] = {attention_passes::forward, attention_passes::queries, attention_passes::keys,
                                    attention_passes::values, attention_passes::keys_and_values};

TEST_CASE("16-bit types go to the best tensor cores that have room for them") {
  for (const AttentionPass& pass : passes) {
    for (const size_t depth : {8U, 64U, 96U, 128U, 256U}) {
      const AttentionProblem p = problem_of(pass, bfloat_type, 2048, depth);
      CHECK(plan_on(gpu("NVIDIA CUDA", 90), p).family == AttentionFamily::warpgroup);
      CHECK(plan_on(gpu("NVIDIA CUDA", 75), p).family == AttentionFamily::portable);
      const AttentionPlan plan = plan_on(gpu("NVIDIA CUDA", 86), p);
      CHECK(plan.family == AttentionFamily::tensor);
      CHECK(tensor_local_bytes(p, plan.tile) <= tensor_cores(86).local_memory);
    }
    CHECK(plan_on(gpu("NVIDIA CUDA", 90), problem_of(pass, half_type, 2048, 257)).family == AttentionFamily::portable);
    CHECK(plan_on(gpu("NVIDIA CUDA", 90), problem_of(pass, float_type, 2048, 64)).family == AttentionFamily::portable);
  }
}

TEST_CASE("the portable tile fits small groups and little local memory") {
  DeviceInfo device = gpu("Small");
  for (const size_t items : {1U, 8U, 32U, 64U, 256U}) {
    for (const size_t bytes : {1024U, 8192U, 32768U}) {
      device.max_group_size = items;
      device.local_memory = bytes;
      const AttentionTile tile = plan_on(device, problem_of(attention_passes::forward, double_type, 500, 1000)).tile;
      CHECK(tile.items <= items);
      CHECK(portable_local_bytes(tile, double_type) <= bytes);
    }
  }
}

TEST_CASE("the keys are split only when the queries would leave the device idle") {
  AttentionProblem p = problem_of(attention_passes::forward, half_type, 8192, 64);
  CHECK(plan_on(gpu("NVIDIA CUDA", 90), p).splits == 1);
  p.batches = 8;
  p.rows = 1;
  const AttentionPlan plan = plan_on(gpu("NVIDIA CUDA", 90), p);
  CHECK(plan.splits >= 8);
  CHECK(plan.splits * plan.span >= p.cols);
}

TEST_CASE("a depth that a driver would silently cut short is refused") {
  const AttentionProblem p = problem_of(attention_passes::forward, float_type, 100, 100000);
  CHECK(test::throws<cleat::InvalidArgument>([&] { plan_on(gpu("llvmpipe"), p); }, "100000", "llvmpipe"));
}

}  // namespace attention_choice_test
