// Times cleat and its peers side by side, on Google Benchmark.
//
//   bench::add("sum/f32", [](bench::Comparison& c) {
//     ...                                         // set-up, which is not timed
//     c.work(4e-9 * n, "GB/s");
//     c.add("cleat", [&] { total = cleat::sum(x).item(); }, [&] { return is_near(total, expected); });
//     c.add("peer", ..., ...);
//     c.run();
//   });
//   return bench::main(argc, argv);
//
// The contenders take turns, so that a drifting clock rate or a busy neighbour slows them alike.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cleat/runtime/layer.hpp>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace bench {

/// The seconds that `call()` takes.
template <class Call>
double seconds_of(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

namespace detail {

struct Session {
  std::optional<cleat::Context> context;
  std::optional<cleat::Queue> queue;
  double seconds = 1;
  bool failed = false;
};

inline Session session;

}  // namespace detail

/// The device under test, chosen by CTX or CLEAT_DEVICE. Valid inside a case.
inline cleat::Context& context() { return *detail::session.context; }
inline cleat::Queue& queue() { return *detail::session.queue; }

/// One case: several ways to do the same work. Ratios compare the first with each of the others.
class Comparison {
 public:
  using Call = std::function<void()>;
  using Check = std::function<bool()>;

  explicit Comparison(benchmark::State& state) : state_(state) {}

  /// The work of one call, in `unit` times seconds: `work(2e-9 * m * n * k, "GFLOP/s")`.
  void work(double amount, std::string unit) {
    amount_ = amount;
    unit_ = std::move(unit);
  }

  /// `call` does the work once and may return before it is done; `finish` waits for it, by default on queue().
  /// `check` says whether the result is right. It runs right after the contender's first call, which is not timed.
  void add(
      std::string name, Call call, Check check, Call finish = [] { queue().finish(); }) {
    contenders_.push_back({std::move(name), std::move(call), std::move(check), std::move(finish), 1, false, {}});
  }

  /// Adds a line to the case's report.
  void note(const std::string& line) { report_ += "  " + line + "\n"; }

  /// Adds a figure to the report, and to the file of --benchmark_out.
  void count(const std::string& name, double figure) {
    state_.counters[name] = figure;
    note(format("%-24s %10.0f", name.c_str(), figure));
  }

  /// Checks and times the contenders, in at least `min_rounds` rounds.
  void run(int min_rounds = 5) {
    for (Contender& contender : contenders_) warm_up(contender);
    for ([[maybe_unused]] auto iteration : state_) {
      double spent = 0;
      for (int round = 0; round < min_rounds || spent < detail::session.seconds; ++round) {
        spent += seconds_of([&] {
          for (Contender& contender : contenders_) contender.samples.push_back(sample(contender));
        });
      }
      state_.SetIterationTime(median(contenders_.front().samples));
    }
    for (const Contender& contender : contenders_) report(contender);
  }

  /// After run(): the median seconds of one call of the contender that was added at `position`.
  double seconds(std::size_t position) const { return median(contenders_.at(position).samples); }

  const std::string& report() const { return report_; }

 private:
  struct Contender {
    std::string name;
    Call call;
    Check check;
    Call finish;
    int calls_per_sample;
    bool is_short;
    std::vector<double> samples;
  };

  static double time_calls(const Contender& contender) {
    const double total = seconds_of([&] {
      for (int i = 0; i < contender.calls_per_sample; ++i) contender.call();
      contender.finish();
    });
    return total / contender.calls_per_sample;
  }

  // A GPU takes a fraction of a millisecond to switch from one API's context to another's. An untimed call absorbs
  // that.
  static double sample(const Contender& contender) {
    if (contender.is_short) {
      contender.call();
      contender.finish();
    }
    return time_calls(contender);
  }

  // Short calls are timed in batches, so that the one wait at the end counts for little.
  static void warm_up(Contender& contender) {
    time_calls(contender);
    if (!contender.check()) throw std::runtime_error(contender.name + " gave a wrong result");
    const double batch_seconds = std::min(0.02, detail::session.seconds / 5), short_seconds = 0.05;
    const double seconds = time_calls(contender);
    contender.is_short = seconds < short_seconds;
    contender.calls_per_sample = static_cast<int>(std::clamp(batch_seconds / seconds, 1.0, 1000.0));
  }

  void report(const Contender& contender) {
    const double time = median(contender.samples);
    const Contender& first = contenders_.front();
    state_.counters[contender.name + " seconds"] = time;
    const bool brief = time < 1e-3;
    std::string line =
        format("%-24s %10.3f %s", contender.name.c_str(), time * (brief ? 1e6 : 1e3), brief ? "us" : "ms");
    if (amount_ > 0) line += format(" %12.2f %s", amount_ / time, unit_.c_str());
    if (&contender != &first) line += format("   %s is %.3fx as fast", first.name.c_str(), time / seconds(0));
    note(line);
  }

  template <class... Values>
  static std::string format(const char* pattern, Values... values) {
    char text[256];
    std::snprintf(text, sizeof text, pattern, values...);
    return text;
  }

  benchmark::State& state_;
  std::vector<Contender> contenders_;
  double amount_ = 0;
  std::string unit_, report_;
};

/// Registers a case. `body` sets it up and calls Comparison::run(), or returns early where the case does not apply.
inline void add(const std::string& name, const std::function<void(Comparison&)>& body) {
  const auto run_case = [name, body](benchmark::State& state) {
    Comparison comparison(state);
    try {
      body(comparison);
      if (state.iterations() == 0) state.SkipWithError("skipped");
    } catch (const std::exception& error) {
      detail::session.failed = true;
      comparison.note(std::string("FAILED: ") + error.what());
      state.SkipWithError(error.what());
    }
    std::printf("%s\n%s", name.c_str(), comparison.report().empty() ? "  skipped\n" : comparison.report().c_str());
    std::fflush(stdout);
  };
  benchmark::RegisterBenchmark(name.c_str(), run_case)->Iterations(1)->UseManualTime();
}

/// Runs the cases and returns the exit status. Takes `[FILTER] [--seconds=S]` and Google Benchmark's own flags:
/// FILTER is a regular expression on the cases' names, and S the time to spend on each.
inline int main(int argc, char** argv) {
  // The cases print their own tables. --benchmark_out still writes every median to a file.
  struct Silent : benchmark::BenchmarkReporter {
    bool ReportContext(const Context&) override { return true; }
    void ReportRuns(const std::vector<Run>&) override {}
  } silent;

  benchmark::Initialize(&argc, argv);
  std::string filter = benchmark::GetBenchmarkFilter();
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    if (word.rfind("--seconds=", 0) == 0) {
      detail::session.seconds = std::strtod(word.c_str() + word.find('=') + 1, nullptr);
    } else if (word[0] == '-') {
      std::fprintf(stderr, "unknown option %s\nusage: %s [FILTER] [--seconds=S]\n", word.c_str(), argv[0]);
      return 2;
    } else {
      filter = word;
    }
  }

  try {
    cleat::Config config;
    config.interactive = false;
    detail::session.queue.emplace(detail::session.context.emplace(cleat::create_some_context(config)));
  } catch (const cleat::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
  const std::string device = context().device().name();
  std::printf("Device: %s\n", device.c_str());
  benchmark::AddCustomContext("device", device);
  benchmark::RunSpecifiedBenchmarks(&silent, filter);
  benchmark::Shutdown();
  queue().finish();
  detail::session.queue.reset();
  detail::session.context.reset();
  return detail::session.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace bench
