// One run of the tuner: its time is shared among the element types, and its results are stored.
#pragma once

#include <cleat/base/system.hpp>
#include <cleat/gemm/tuner.hpp>
#include <cleat/kernels/gemm/catalogue.hpp>
#include <cleat/kernels/gemm/tuning/tile_search.hpp>
#include <cleat/kernels/gemm/tuning/tuning_file.hpp>

#include <cstdio>
#include <string>

namespace cleat::detail {

/// One line that is rewritten on a terminal. Elsewhere only its last state for each type is written.
class TuneProgress {
 public:
  TuneProgress(const TuneOptions& options, const Stopwatch& watch) : options_(options), watch_(watch) {}

  void show(const TunedType& type, bool is_final) const {
    if (!options_.progress || !(is_final || on_terminal_)) return;
    const std::string line = cat({on_terminal_ ? "\r" : "", "Tuning GEMM, ", std::lround(watch_.seconds()), " of ",
                                  options_.seconds, " s: ", type.type, ", ", type.candidates, " tried, best ",
                                  type.tuned_gflops, " GFLOP/s", on_terminal_ ? "      " : "", is_final ? "\n" : ""});
    std::fputs(line.c_str(), stderr);
  }

 private:
  TuneOptions options_;
  const Stopwatch& watch_;
  bool on_terminal_ = has_terminal();
};

inline TunedType summary_of(const TileSearch& search, GemmMath math) {
  return {info(math).name, search.best_family(), search.tried(), search.default_gflops(), search.best_gflops()};
}

/// The parts of the time that each GemmMath gets. Those that are left over pass to the next.
inline double tuning_share(GemmMath math, const Device& device) {
  if (info(math).type.needs_fp64() && !device.has_fp64()) return 0;
  if (math == GemmMath::tf32 && !tensor_cores(info(device).nvidia_capability).half_and_tf32) return 0;
  return info(math).tuning_share;
}

}  // namespace cleat::detail

#if CLEAT_DEFINES_API
namespace cleat {

CLEAT_API TuneReport tune_gemm(const Queue& queue, const TuneOptions& options) {
  using namespace detail;
  if (!(options.seconds > 0)) refuse({"tune_gemm needs a positive number of seconds, and was given ", options.seconds});
  const Device& device = queue.device();
  TuneReport report{{}, tuning_path(info(device))};
  if (report.path.empty()) refuse({"tune_gemm has nowhere to keep its results. Set HOME or XDG_CONFIG_HOME."});
  ParsedTuning kept = read_tuning(report.path);
  if (kept.is_newer)
    refuse({"tune_gemm will not replace ", report.path, ": ", kept.complaint, ". Delete it, or upgrade."});

  Config config = state(queue.context()).config;
  config.allow_growth = true;
  const Stopwatch watch;
  const TuneProgress progress(options, watch);
  double shares_left = 0;
  for (const MathInfo& row : gemm_maths) shares_left += tuning_share(row.math, device);
  for (const MathInfo& row : gemm_maths) {
    if (watch.seconds() >= options.seconds) break;
    const GemmMath math = row.math;
    const double share = tuning_share(math, device);
    if (share == 0) continue;
    const double until = watch.seconds() + (options.seconds - watch.seconds()) * share / shares_left;
    shares_left -= share;
    // A context of its own, so that the candidates' kernels do not stay in the caller's.
    TileSearch search(Queue(Context(device, config)), math, kept.tuning.of(math));
    while (search.try_next() && watch.seconds() < until) progress.show(summary_of(search, math), false);
    if (search.results().empty()) continue;
    kept.tuning.tiles[math] = search.results();
    report.types.push_back(summary_of(search, math));
    progress.show(report.types.back(), true);
  }

  gemm_catalogue(queue).reset(kept.tuning, device);
  if (const std::error_code error = write_file_atomically(report.path, tuning_text(kept.tuning)))
    throw Error(cat({"tune_gemm cannot write ", report.path, ": ", error.message(), ". Only this context is tuned."}),
                CL_INVALID_OPERATION);
  return report;
}

}  // namespace cleat
#endif
