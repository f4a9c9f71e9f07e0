// A user's file that keeps the bindings' oldest interfaces, and has the macros of <windows.h> in force.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 100
#define CL_HPP_ENABLE_SIZE_T_COMPATIBILITY
#define CL_HPP_ENABLE_PROGRAM_CONSTRUCTION_FROM_ARRAY_COMPATIBILITY

#ifdef _WIN32
#include <windows.h>
#endif
#undef min
#undef max
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define near
#define far
#define small char
#define interface struct
#ifndef ERROR
#define ERROR 0
#endif

#include "work.hpp"

static_assert(min(1, 2) == 1 && max(1, 2) == 2, "the user's macros are still there");

void linking::double_with_oldest_settings(const cleat::Queue& queue, const cleat::Buffer<float>& buffer) {
  double_in_place(queue, buffer);
}
