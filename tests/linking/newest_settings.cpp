// A user's file that includes the bindings first, for OpenCL 3.0 alone and with exceptions.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#define CL_HPP_MINIMUM_OPENCL_VERSION 200
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>

#include "work.hpp"

void linking::double_with_newest_settings(const cleat::Queue& queue, const cleat::Buffer<float>& buffer) {
  double_in_place(queue, buffer);
}
