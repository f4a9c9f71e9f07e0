// Makes a driver pose as OpenCL 1.2, or as a small GPU that enforces its limits.
#pragma once

#include <CL/cl_layer.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace test_layer {

inline cl_int answer_bytes(const void* bytes, size_t size, size_t capacity, void* out, size_t* size_out) {
  if (out != nullptr && capacity < size) return CL_INVALID_VALUE;
  if (out != nullptr) std::memcpy(out, bytes, size);
  if (size_out != nullptr) *size_out = size;
  return CL_SUCCESS;
}

/// Answers a clGet*Info call. A string literal counts with its terminator.
template <class T>
cl_int answer(const T& value, size_t capacity, void* out, size_t* size_out) {
  return answer_bytes(&value, sizeof value, capacity, out, size_out);
}

template <class Result, class... Parameters>
void forbid(Result (*&entry)(Parameters...)) {
  entry = [](Parameters...) -> Result {
    std::fputs("test layer: a call of OpenCL 2.0 or later reached a 1.2 driver\n", stderr);
    std::abort();
  };
}

inline void pose_as_version_1_2(cl_icd_dispatch& table) {
  static const cl_icd_dispatch next = table;
  table.clGetPlatformInfo = [](cl_platform_id platform, cl_platform_info name, size_t n, void* out, size_t* size) {
    if (name == CL_PLATFORM_VERSION) return answer("OpenCL 1.2 test layer", n, out, size);
    if (name >= CL_PLATFORM_HOST_TIMER_RESOLUTION && name <= CL_PLATFORM_EXTENSIONS_WITH_VERSION)
      return CL_INVALID_VALUE;
    return next.clGetPlatformInfo(platform, name, n, out, size);
  };
  table.clGetDeviceInfo = [](cl_device_id device, cl_device_info name, size_t n, void* out, size_t* size) {
    if (name == CL_DEVICE_VERSION) return answer("OpenCL 1.2 test layer", n, out, size);
    if (name == CL_DEVICE_OPENCL_C_VERSION) return answer("OpenCL C 1.2 test layer", n, out, size);
    if (name >= CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS && name < CL_CONTEXT_REFERENCE_COUNT) return CL_INVALID_VALUE;
    return next.clGetDeviceInfo(device, name, n, out, size);
  };
  table.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                            void (*notify)(cl_program, void*), void* data) {
    for (const char* newer : {"-cl-std=CL2", "-cl-std=CL3"}) {
      if (options != nullptr && std::strstr(options, newer) != nullptr) return CL_INVALID_BUILD_OPTIONS;
    }
    return next.clBuildProgram(program, count, devices, options, notify, data);
  };
  forbid(table.clCreateCommandQueueWithProperties);
  forbid(table.clCreateBufferWithProperties);
  forbid(table.clCreateProgramWithIL);
  forbid(table.clCloneKernel);
  forbid(table.clGetKernelSubGroupInfo);
  forbid(table.clGetDeviceAndHostTimer);
  forbid(table.clGetHostTimer);
  forbid(table.clSetContextDestructorCallback);
  forbid(table.clSetProgramReleaseCallback);
  forbid(table.clSetKernelExecInfo);
  forbid(table.clSVMAlloc);
}

inline size_t items_in_group(cl_uint rank, const size_t* local) {
  size_t items = 1;
  for (cl_uint axis = 0; local != nullptr && axis < rank; ++axis) items *= local[axis];
  return items;
}

// The limits of an old or embedded GPU.
inline constexpr size_t small_group = 64, small_parameters = 1024;
inline constexpr cl_ulong small_local = 16 << 10, small_allocation = 256 << 20, small_memory = 1 << 30;

inline void pose_as_small_gpu(cl_icd_dispatch& table) {
  static const cl_icd_dispatch next = table;
  table.clGetDeviceInfo = [](cl_device_id device, cl_device_info name, size_t n, void* out, size_t* size) {
    constexpr size_t item_sizes[] = {small_group, small_group, small_group};
    if (name == CL_DEVICE_TYPE) return answer(cl_device_type{CL_DEVICE_TYPE_GPU}, n, out, size);
    if (name == CL_DEVICE_VENDOR) return answer("Test layer", n, out, size);
    if (name == CL_DEVICE_HOST_UNIFIED_MEMORY) return answer(cl_bool{CL_FALSE}, n, out, size);
    if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE) return answer(small_group, n, out, size);
    if (name == CL_DEVICE_MAX_WORK_ITEM_SIZES) return answer(item_sizes, n, out, size);
    if (name == CL_DEVICE_MAX_PARAMETER_SIZE) return answer(small_parameters, n, out, size);
    if (name == CL_DEVICE_LOCAL_MEM_TYPE) return answer(cl_uint{CL_LOCAL}, n, out, size);
    if (name == CL_DEVICE_LOCAL_MEM_SIZE) return answer(small_local, n, out, size);
    if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE) return answer(small_allocation, n, out, size);
    if (name == CL_DEVICE_GLOBAL_MEM_SIZE) return answer(small_memory, n, out, size);
    return next.clGetDeviceInfo(device, name, n, out, size);
  };
  table.clGetKernelWorkGroupInfo = [](cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t n,
                                      void* out, size_t* size) {
    if (name == CL_KERNEL_WORK_GROUP_SIZE) return answer(small_group, n, out, size);
    return next.clGetKernelWorkGroupInfo(kernel, device, name, n, out, size);
  };
  table.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t bytes, void* host, cl_int* status) {
    // The driver refuses an empty buffer with the same status as one that is too large.
    return next.clCreateBuffer(context, flags, bytes > small_allocation ? 0 : bytes, host, status);
  };
  table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
                                    const size_t* global, const size_t* local, cl_uint waits, const cl_event* events,
                                    cl_event* event) {
    if (items_in_group(rank, local) > small_group) return CL_INVALID_WORK_GROUP_SIZE;
    cl_ulong local_bytes = 0;
    next.clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, nullptr);
    if (local_bytes > small_local) return CL_OUT_OF_RESOURCES;
    return next.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, waits, events, event);
  };
}

}  // namespace test_layer
