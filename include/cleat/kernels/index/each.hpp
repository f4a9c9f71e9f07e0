// The kernels that call a function `cleat_operation` once for each index, for cleat's routines and ElementwiseKernel.
#pragma once

#include <cleat/kernels/index/routine.hpp>
#include <cleat/kernels/tiling.hpp>

#include <algorithm>
#include <vector>

namespace cleat::detail {

inline constexpr char each_serial_source[] = R"CLC(
__kernel void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS, long chunk) {
  const long first = get_global_id(0) * chunk, end = first + chunk < cleat_n ? first + chunk : cleat_n;
  for (long i = first; i < end; ++i) cleat_operation(CLEAT_ARGS, i);
}
)CLC";

// The first `wide_groups` take CLEAT_ITEMS elements for each work-item, whose loads are then in flight together.
inline constexpr char each_grouped_source[] = R"CLC(
__kernel void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS, long wide_groups) {
  const long group = get_global_id(0) / CLEAT_GROUP, id = get_global_id(0) % CLEAT_GROUP;  // a launch may split groups
  if (CLEAT_ITEMS > 1 && group < wide_groups) {
    const long first = group * (CLEAT_GROUP * CLEAT_ITEMS) + id;
#pragma unroll
    for (int k = 0; k < CLEAT_ITEMS; ++k) cleat_operation(CLEAT_ARGS, first + k * CLEAT_GROUP);
  } else {
    const long i = (group + wide_groups * (CLEAT_ITEMS - 1)) * CLEAT_GROUP + id;
    if (i < cleat_n) cleat_operation(CLEAT_ARGS, i);
  }
}
)CLC";

inline const char* each_source(const Tiling& tiling) {
  return tiling.serial ? each_serial_source : each_grouped_source;
}

/// `arguments` are the values of CLEAT_PARAMS, and `n` is not 0.
inline void launch_each(const Queue& queue, BuiltKernel& kernel, const Tiling& tiling, size_t n,
                        std::vector<Argument> arguments, Event* done) {
  const size_t units = info(queue.device()).compute_units;
  size_t groups = 0, setting = 0;
  if (tiling.serial) {
    setting = std::min(ceil_div(n, 8 * units), tiling.tile);
    groups = ceil_div(n, setting);
  } else {
    setting = n / tiling.tile >= 8 * units ? n / tiling.tile : 0;  // a small launch needs every work-item it can get
    groups = setting + ceil_div(n - setting * tiling.tile, tiling.group);
  }
  arguments.push_back(value<cl_ulong>(setting));
  launch(queue, kernel, groups_of(groups, tiling.group), arguments, done);
}

/// Runs a routine whose text defines `cleat_operation(CLEAT_PARAMS, long i)`.
inline void run_each(Routine& routine, size_t n, Event* done = nullptr) {
  if (n == 0) return;
  const Tiling tiling = elementwise_tiling(traits(routine.queue().device()));
  BuiltKernel& kernel = routine.kernel("", tiling, [&] { return each_source(tiling); });
  routine.run(n, done, [&](std::vector<Argument>& arguments) {
    launch_each(routine.queue(), kernel, tiling, n, std::move(arguments), done);
  });
}

}  // namespace cleat::detail
