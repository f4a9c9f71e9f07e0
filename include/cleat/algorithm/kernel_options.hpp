// The options of ElementwiseKernel, ReductionKernel and ScanKernel.
#pragma once

#include <string>

namespace cleat {

/// The last, optional argument of a kernel template.
struct KernelOptions {
  std::string name{};           ///< Appears in errors, logs and traces.
  std::string preamble{};       ///< OpenCL C that goes first: types, functions and macros.
  std::string build_options{};  ///< For the OpenCL compiler.
  std::string result_type{};    ///< The name in OpenCL C of a reduction's or scan's `T`. A struct needs it.
  bool check_indices = true;    ///< Whether subscripts other than `[i]` are checked on the device.
};

}  // namespace cleat
