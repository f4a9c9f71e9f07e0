// The controls of the test layer, which OPENCL_LAYERS puts between a program and the driver.
// CLEAT_TEST_POSE=1.2 makes every driver pose as OpenCL 1.2, and CLEAT_TEST_POSE=small_gpu also as a small GPU.
// Its other values are the rows of vendors.hpp.
// CLEAT_TEST_MEND_OCLGRIND=1 works round faults of Oclgrind's.
#pragma once

#include <atomic>

namespace test_layer {

struct Controls {
  /// Asked before each call but a release. Any status but 0 is returned in place of making the call.
  std::atomic<int (*)(const char* function)> fault{nullptr};

  /// The references to contexts, queues, buffers, programs, kernels and events that the program holds.
  std::atomic<long> references{0};
};

/// The name of the layer's exported `Controls` object.
inline constexpr char controls_symbol[] = "cleat_test_layer_controls";

}  // namespace test_layer
