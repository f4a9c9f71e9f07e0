// A driver without platforms, and a layer over a real one, that go wrong as STAGED_FAULT says.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

namespace {

bool staged(const char* fault) {
  const char* chosen = std::getenv("STAGED_FAULT");
  return chosen != nullptr && std::strcmp(chosen, fault) == 0;
}

void crash() {
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(SIGSEGV);
}

cl_int list_no_platform(cl_uint, cl_platform_id*, cl_uint*) {
  if (staged("crash_listing")) crash();
  return CL_PLATFORM_NOT_FOUND_KHR;
}

cl_icd_dispatch below, above;

cl_int run_no_kernel(cl_command_queue queue, cl_kernel, cl_uint, const size_t*, const size_t*, const size_t*, cl_uint,
                     const cl_event*, cl_event* event) {
  if (staged("crash_running")) crash();
  while (staged("hang")) pause();
  return below.clEnqueueMarkerWithWaitList(queue, 0, nullptr, event);
}

cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices, cl_uint* count) {
  const cl_int status = below.clGetDeviceIDs(platform, type, room, devices, count);
  return status == CL_DEVICE_NOT_FOUND && staged("broken_platform") ? CL_INVALID_PLATFORM : status;
}

}  // namespace

extern "C" {

void* clGetExtensionFunctionAddress(const char*) { return reinterpret_cast<void*>(list_no_platform); }

cl_int clGetLayerInfo(cl_layer_info param_name, size_t, void* param_value, size_t* param_value_size_ret) {
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (param_value != nullptr) *static_cast<cl_layer_api_version*>(param_value) = CL_LAYER_API_VERSION_100;
  if (param_value_size_ret != nullptr) *param_value_size_ret = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
                   const cl_icd_dispatch** layer_dispatch_ret) {
  constexpr cl_uint known = sizeof below / sizeof(void*);
  *num_entries_ret = num_entries < known ? num_entries : known;
  std::memcpy(&below, target_dispatch, *num_entries_ret * sizeof(void*));
  above = below;
  above.clGetDeviceIDs = list_devices;
  if (!staged("broken_platform")) above.clEnqueueNDRangeKernel = run_no_kernel;
  *layer_dispatch_ret = &above;
  return CL_SUCCESS;
}
}
