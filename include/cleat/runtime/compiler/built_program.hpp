// A compiled program and its kernels.
#pragma once

#include <cleat/runtime/grid.hpp>
#include <cleat/runtime/launch/parameter.hpp>
#include <cleat/runtime/state/context_state.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace cleat::detail {

/// What a device allows one kernel.
struct KernelLimits {
  size_t max_group_size = 1;
  size_t local_bytes = 0;  // that it declares itself
  Range required_group;    // rank 0 without reqd_work_group_size
};

struct BuiltKernel {
  std::string name;
  Handle<cl_kernel> handle;
  std::vector<Parameter> parameters;
  std::vector<KernelLimits> limits;    // for each device of the context; real for those that it was built for
  std::mutex mutex;                    // from setting the arguments until the launch is enqueued
  std::uint64_t group_sizes_seen = 0;  // under the mutex
};

/// It holds no Context, so a context may keep it.
struct BuiltProgram {
  Handle<cl_program> handle;
  std::vector<BuiltKernel> kernels;
  std::shared_ptr<void> cache_writer;  // if its binary is to be stored after use

  BuiltKernel& kernel(std::string_view name) {
    for (BuiltKernel& candidate : kernels)
      if (candidate.name == name) return candidate;
    std::string names;
    for (const BuiltKernel& candidate : kernels) append(names, {names.empty() ? "" : ", ", candidate.name});
    refuse({"the program has no kernel '", name, "'. Its kernels are: ", names.empty() ? "none" : names});
  }
};

inline KernelLimits query_limits(cl_kernel kernel, const Device& device) {
  using What = cl_kernel_work_group_info;
  KernelLimits limits;
  // NVIDIA says 256 for every kernel, and runs larger groups if their registers fit.
  limits.max_group_size =
      traits(device).driver == Driver::nvidia
          ? info(device).max_group_size
          : query<size_t>(clGetKernelWorkGroupInfo, kernel, raw(device), What{CL_KERNEL_WORK_GROUP_SIZE});
  if (limits.max_group_size == 0) limits.max_group_size = 1;
  limits.local_bytes = static_cast<size_t>(
      query<cl_ulong>(clGetKernelWorkGroupInfo, kernel, raw(device), What{CL_KERNEL_LOCAL_MEM_SIZE}));
  Range required;
  check(clGetKernelWorkGroupInfo(kernel, raw(device), CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required.sizes,
                                 required.sizes, nullptr),
        "clGetKernelWorkGroupInfo");
  required.rank = 3;
  if (required.count() != 0) limits.required_group = required;
  return limits;
}

/// The parameters are only counted, not described.
inline void create_kernels(BuiltProgram& program, const Context& context, const std::vector<Device>& devices) {
  // Intel's CPU runtime refuses to name the kernels of a program that has none.
  size_t count = 0;
  const cl_int counted = clGetProgramInfo(program.handle.get(), CL_PROGRAM_NUM_KERNELS, sizeof count, &count, nullptr);
  if (counted != CL_INVALID_PROGRAM_EXECUTABLE) check(counted, "clGetProgramInfo");
  if (count == 0) return;
  const std::string list = query_text(clGetProgramInfo, program.handle.get(), cl_program_info{CL_PROGRAM_KERNEL_NAMES});
  const std::vector<std::string> names = split(list, ';');
  program.kernels = std::vector<BuiltKernel>(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    BuiltKernel& kernel = program.kernels[i];
    kernel.name = names[i];
    cl_int status = CL_SUCCESS;
    kernel.handle = Handle<cl_kernel>(clCreateKernel(program.handle.get(), names[i].c_str(), &status));
    check(status, "clCreateKernel");
    kernel.parameters = std::vector<Parameter>(
        query<cl_uint>(clGetKernelInfo, kernel.handle.get(), cl_kernel_info{CL_KERNEL_NUM_ARGS}));
    kernel.limits = std::vector<KernelLimits>(context.devices().size());
    for (size_t d = 0; d < kernel.limits.size(); ++d)
      for (const Device& device : devices)
        if (device == context.devices()[d]) kernel.limits[d] = query_limits(kernel.handle.get(), device);
  }
}

}  // namespace cleat::detail
