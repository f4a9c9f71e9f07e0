// Measures GEMM tiles on the user's own device, and keeps the results.
#pragma once

#include <cleat/kernels/gemm/options.hpp>
#include <cleat/runtime/queue.hpp>

#include <string>
#include <vector>

namespace cleat {

struct TuneOptions {
  /// For all the element types together. It is overrun by at most one kernel's build and trial.
  double seconds = 60;
  /// Show a progress line on standard error.
  bool progress = true;
};

/// What tuning did for one element type, on a large square product.
struct TunedType {
  std::string type;  ///< Such as "float".
  GemmKernel kernel = GemmKernel::automatic;
  size_t candidates = 0;  ///< How many were tried.
  double default_gflops = 0, tuned_gflops = 0;
};

struct TuneReport {
  std::vector<TunedType> types;  ///< Those that there was time for.
  std::string path;              ///< The file that holds the results.
};

/// Searches for the fastest GEMM tiles on the queue's device, checking each for right results. This context uses what
/// it finds at once, and so does every later one on the same device and driver. Keep the device otherwise idle
/// meanwhile.
CLEAT_API TuneReport tune_gemm(const Queue& queue, const TuneOptions& options = {});

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/gemm/tuning/run.hpp>
#endif
