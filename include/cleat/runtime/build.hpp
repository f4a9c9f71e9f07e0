// Compiling OpenCL C, and the kernels that come of it.
#pragma once

#include <cleat/base/builtin_headers.hpp>
#include <cleat/device/fp64.hpp>
#include <cleat/runtime/context.hpp>
#include <cleat/runtime/grid.hpp>
#include <cleat/runtime/parameter.hpp>

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace cleat::detail {

struct Source {
  std::string text;
  std::string options{};
  /// If set, the binary of a first build is passed through this and built again.
  std::string (*rewrite_binary)(std::string binary) = nullptr;
};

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
  std::vector<KernelLimits> limits;  // for each device of the context; real for those that it was built for
  std::mutex mutex;                  // from setting the arguments until the launch is enqueued
};

/// It holds no Context, so a context may keep it.
struct BuiltProgram {
  Handle<cl_program> handle;
  std::vector<BuiltKernel> kernels;

  CLEAT_NOINLINE BuiltKernel& kernel(std::string_view name) {
    for (BuiltKernel& candidate : kernels)
      if (candidate.name == name) return candidate;
    std::string names;
    for (const BuiltKernel& candidate : kernels) append(names, {names.empty() ? "" : ", ", candidate.name});
    refuse({"the program has no kernel '", name, "'. Its kernels are: ", names.empty() ? "none" : names});
  }
};

CLEAT_COLD inline std::string build_log(cl_program program, const Device& device) {
  return query_text(clGetProgramBuildInfo, program, raw(device), cl_program_build_info{CL_PROGRAM_BUILD_LOG});
}

/// Whether a compiler's log has an error about double. Warnings about constants such as 0.5 do not count.
CLEAT_COLD inline bool blames_fp64(std::string_view log) {
  for (const std::string& line : split(lower(log), '\n')) {
    if (!contains(line, "error")) continue;
    if (contains(line, "fp64") || contains(line, "'double") || contains(line, "cdouble")) return true;
  }
  return false;
}

CLEAT_COLD inline void compile(cl_program program, const std::vector<Device>& devices, const std::string& options) {
  std::vector<cl_device_id> ids(devices.size());
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = raw(devices[i]);
  const std::string all_options = cat({"-cl-kernel-arg-info ", options});
  const cl_int status =
      clBuildProgram(program, static_cast<cl_uint>(ids.size()), ids.data(), all_options.c_str(), nullptr, nullptr);
  if (status != CL_BUILD_PROGRAM_FAILURE && status != CL_INVALID_BUILD_OPTIONS) return check(status, "clBuildProgram");

  std::string logs;
  for (const Device& device : devices) {
    const std::string log = build_log(program, device);
    if (!device.has_fp64() && blames_fp64(log)) throw_no_fp64(device, "a kernel that uses double");
    if (!contains(logs, log)) append(logs, {logs.empty() ? "" : "\n", log});
  }
  throw BuildError(cat({"a program does not build for '", devices[0].name(), "'",
                        options.empty() ? ":" : cat({" with the options '", options, "':"})}),
                   logs, status);
}

CLEAT_COLD inline Handle<cl_program> program_from_text(const Context& context, const std::string& text) {
  // A length of 0 would be taken as "up to the terminator", and some drivers refuse empty source.
  const char* start = text.empty() ? "\n" : text.c_str();
  cl_int status = CL_SUCCESS;
  Handle<cl_program> program(clCreateProgramWithSource(raw(context), 1, &start, nullptr, &status));
  check(status, "clCreateProgramWithSource");
  return program;
}

CLEAT_COLD inline std::string binary_of(cl_program program, const Device& device) {
  const auto ids = query_list<cl_device_id>(clGetProgramInfo, program, cl_program_info{CL_PROGRAM_DEVICES});
  const auto sizes = query_list<size_t>(clGetProgramInfo, program, cl_program_info{CL_PROGRAM_BINARY_SIZES});
  // Some drivers write to every pointer, even a null one.
  std::vector<std::string> binaries(sizes.size());
  std::vector<char*> starts(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) starts[i] = binaries[i].assign(sizes[i], '\0').data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, starts.size() * sizeof(char*), starts.data(), nullptr),
        "reading a program's binary");
  for (size_t i = 0; i < ids.size() && i < binaries.size(); ++i)
    if (ids[i] == raw(device)) return binaries[i];
  return {};
}

CLEAT_COLD inline Handle<cl_program> program_from_binary(const Context& context, const Device& device,
                                                         const std::string& binary) {
  cl_device_id id = raw(device);
  const size_t size = binary.size();
  const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int status = CL_SUCCESS;
  Handle<cl_program> program(clCreateProgramWithBinary(raw(context), 1, &id, &size, &start, nullptr, &status));
  check(status, "clCreateProgramWithBinary");
  return program;
}

CLEAT_COLD inline KernelLimits query_limits(cl_kernel kernel, const Device& device) {
  using What = cl_kernel_work_group_info;
  KernelLimits limits;
  // NVIDIA says 256 for every kernel, and runs larger groups if their registers fit.
  limits.max_group_size =
      traits(device).driver == Driver::nvidia
          ? info(device).max_group_size
          : query<size_t>(clGetKernelWorkGroupInfo, kernel, raw(device), What{CL_KERNEL_WORK_GROUP_SIZE});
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

CLEAT_COLD inline void create_kernels(BuiltProgram& program, const Context& context,
                                      const std::vector<Device>& devices) {
  const std::string list = query_text(clGetProgramInfo, program.handle.get(), cl_program_info{CL_PROGRAM_KERNEL_NAMES});
  if (list.empty()) return;
  const std::vector<std::string> names = split(list, ';');
  program.kernels = std::vector<BuiltKernel>(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    BuiltKernel& kernel = program.kernels[i];
    kernel.name = names[i];
    cl_int status = CL_SUCCESS;
    kernel.handle = Handle<cl_kernel>(clCreateKernel(program.handle.get(), names[i].c_str(), &status));
    check(status, "clCreateKernel");
    kernel.parameters = query_parameters(kernel.handle.get());
    kernel.limits = std::vector<KernelLimits>(context.devices().size());
    for (size_t d = 0; d < kernel.limits.size(); ++d)
      for (const Device& device : devices)
        if (device == context.devices()[d]) kernel.limits[d] = query_limits(kernel.handle.get(), device);
  }
}

/// Builds for some of the context's devices: for one, if the binary is to be rewritten.
CLEAT_COLD inline std::shared_ptr<BuiltProgram> build(const Context& context, const std::vector<Device>& devices,
                                                      const Source& source) {
  const auto start = std::chrono::steady_clock::now();
  auto program = std::make_shared<BuiltProgram>();
  program->handle = program_from_text(context, with_builtin_headers(source.text));
  compile(program->handle.get(), devices, source.options);
  if (source.rewrite_binary != nullptr) {
    const std::string binary = source.rewrite_binary(binary_of(program->handle.get(), devices[0]));
    program->handle = program_from_binary(context, devices[0], binary);
    compile(program->handle.get(), devices, source.options);
  }
  create_kernels(*program, context, devices);

  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  state(context).build_nanoseconds += static_cast<std::uint64_t>(elapsed.count());
  ++state(context).builds;
  return program;
}

}  // namespace cleat::detail
