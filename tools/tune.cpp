// `cleat tune`
#include <cleat/cleat.hpp>
#include <cmath>

#include "commands.hpp"
#include "selection.hpp"

namespace tool {

Status tune(const Selector& selector, double seconds) {
  cleat::TuneOptions options;
  options.seconds = seconds;
  for (const cleat::Device& device : selector ? selected_devices(selector) : cleat::detail::choose_devices({})) {
    say({"Tuning GEMM on ", device.name(), " for about ", seconds, " s. Keep it otherwise idle."});
    const cleat::TuneReport report = cleat::tune_gemm(cleat::Queue(cleat::Context(device)), options);
    const auto rounded = [](double rate) { return std::round(10 * rate) / 10; };
    for (const cleat::TunedType& tuned : report.types)
      say({"  ", padded(tuned.type, 16), rounded(tuned.default_gflops), " -> ", rounded(tuned.tuned_gflops),
           " GFLOP/s, of ", tuned.candidates, tuned.candidates == 1 ? " candidate" : " candidates"});
    say({report.types.empty() ? "There was no time to try a kernel. Give more --seconds."
                              : "The results are in " + report.path + "."});
  }
  return success;
}

}  // namespace tool
