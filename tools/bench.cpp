// `cleat bench`. Each figure is a median, of work whose result is checked.
#include <algorithm>
#include <chrono>
#include <cleat/cleat.hpp>
#include <cleat/runtime/state/context_state.hpp>
#include <cmath>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

#include "commands.hpp"
#include "selection.hpp"

namespace tool {
namespace {

namespace detail = cleat::detail;

// Independent chains of multiply-adds, enough to hide their latency. With a = b = 1 each counts its turns exactly.
constexpr char arithmetic_source[] = R"(
#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9)
#define START(i) T x##i = FROM((float)(i + get_global_id(0) % 2));
#define STEP(i) x##i = ADD(MUL(x##i, a), b);
#define SUM(i) total = ADD(total, x##i);
__kernel void chains(__global float* out, float one, float also_one, int turns) {
  const T a = FROM(one), b = FROM(also_one);
  EACH(START)
  for (int turn = 0; turn < turns; ++turn) {
    EACH(STEP) EACH(STEP) EACH(STEP) EACH(STEP)
  }
  T total = FROM(0.0f);
  EACH(SUM)
  out[get_global_id(0)] = MEAN(total);
}
)";
constexpr int steps_per_turn = 40, sum_of_starts = 45;

/// The macros for `lanes` lanes of float or double. Every lane reaches the result, or the compiler would drop it.
std::string native_macros(const std::string& type, unsigned lanes) {
  std::string mean = lanes == 1 ? "(x)" : "(x.s0";
  for (unsigned lane = 1; lane < lanes; ++lane)
    detail::append(mean, {" + x.s", "0123456789abcdef"[lane], lane + 1 == lanes ? ")" : ""});
  return cat({type == "double" ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "", "#define T ", type,
              lanes == 1 ? "" : cat({lanes}),
              "\n#define FROM(x) (T)(x)\n#define ADD(x, y) (x + y)\n#define MUL(x, y) x * y\n#define MEAN(x) ", mean,
              " / ", lanes, "\n"});
}

constexpr char df64_macros[] =
    "#include <cleat-df64.h>\n#define T df64\n#define FROM df64_from_float\n#define ADD df64_add\n#define MUL "
    "df64_mul\n"
    "#define MEAN(x) x.hi\n";

void require_right(bool right, const char* what) {
  if (!right) throw cleat::Error(cat({what, " gave a wrong result"}), CL_INVALID_VALUE);
}

void show(const char* name, double figure, const char* unit, const std::string& remark = "") {
  char digits[32];
  std::snprintf(digits, sizeof digits, "%10.*f", figure < 100 ? 2 : 0, figure);
  say({"  ", padded(name, 23), digits, " ", remark.empty() ? unit : padded(unit, 9) + remark});
}

template <class T>
std::vector<T> random_values(size_t count) {
  std::minstd_rand random(static_cast<unsigned>(count));
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random()) / static_cast<T>(1 << 30) - 1;
  return values;
}

class Bench {
 public:
  Bench(const cleat::Device& device, double seconds) : queue_(cleat::Context(device)), seconds_(seconds) {}

  void run() const {
    measure_memory();
    measure_launches();
    const detail::DeviceInfo& info = detail::info(queue_.device());
    const unsigned lanes =
        is_cpu() ? static_cast<unsigned>(detail::floor_power_of_two(std::clamp(info.native_float_width, 2U, 16U))) : 1;
    const double fp32 = arithmetic_rate(native_macros("float", lanes), lanes);
    show("FP32", fp32, "GFLOP/s");
    const auto share = [fp32](double rate) { return cat({"1/", std::round(10 * fp32 / rate) / 10, " of FP32"}); };
    const unsigned wide_lanes = std::max(1U, lanes / 2);
    const double fp64 = info.fp64 ? arithmetic_rate(native_macros("double", wide_lanes), wide_lanes) : 0;
    info.fp64 ? show("FP64", fp64, "GFLOP/s", share(fp64)) : say({"  ", padded("FP64", 29), "none"});
    const double pairs = arithmetic_rate(df64_macros, 1);
    show("df64", pairs, "GFLOP/s", share(pairs));
    measure_gemm<float>("GEMM, float");
    if (info.fp64) measure_gemm<double>("GEMM, double");
    say({"  ", !info.fp64     ? "This device has no FP64. For more precision than float, use cleat::df64."
               : pairs > fp64 ? "double is slow here. cleat::df64, with about 48 bits, computes faster."
               : 8 * fp64 < fp32
                   ? "double is slow here, but no slower than cleat::df64. Memory-bound work loses only half."
                   : "double is fast here."});
  }

 private:
  using Work = std::function<void()>;

  bool is_cpu() const { return detail::traits(queue_.device()).style == detail::Style::cpu; }

  double time_once(const Work& work) const {
    const auto start = std::chrono::steady_clock::now();
    work();
    queue_.finish();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  /// The first call, which may compile, is not counted.
  double median_seconds(const Work& work) const {
    time_once(work);
    std::vector<double> samples;
    double spent = 0;
    while (samples.size() < 3 || spent < seconds_) spent += samples.emplace_back(time_once(work));
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2];
  }

  /// Doubles `size` until the work that `prepare` returns for it is long enough to time, and returns that work.
  Work grow(size_t& size, size_t largest, const std::function<Work()>& prepare) const {
    for (;; size *= 2) {
      Work work = prepare();
      time_once(work);
      if (2 * size > largest || time_once(work) > seconds_ / 10) return work;
    }
  }

  /// The bytes that one of a few operands may take.
  size_t room() const {
    const detail::MemoryLimits limits =
        detail::memory_limits({queue_.device()}, detail::state(queue_.context()).config);
    return static_cast<size_t>(std::min({limits.total / 8, limits.largest, std::uint64_t{256} << 20}));
  }

  void measure_memory() const {
    // Large enough to outgrow the caches, except on a device that would take minutes over it.
    const size_t bytes = detail::traits(queue_.device()).software ? std::min<size_t>(room(), 1 << 20) : room();
    const size_t count = std::max<size_t>(1, bytes / sizeof(float) / 1024) * 1024;
    cleat::Array<float> x = cleat::empty<float>(queue_, {count}), y = cleat::empty<float>(queue_, {count});
    const std::vector<float> block = random_values<float>(1024);
    std::vector<float> sent(count), received(count);
    for (size_t at = 0; at < count; at += block.size())
      std::memcpy(&sent[at], block.data(), block.size() * sizeof(float));
    const double gigabytes = 1e-9 * static_cast<double>(count * sizeof(float));
    const std::string size = "on " + detail::byte_count(count * sizeof(float));

    const cleat::Buffer<float> input = x.buffer(), output = y.buffer();
    const double up = median_seconds([&] { input.set(queue_, sent); }),
                 across = median_seconds([&] { y.assign(x + 1); });
    const double down = median_seconds([&] { output.get(queue_, received.data(), count); });
    for (size_t at = 0; at < count; at += 61) require_right(received[at] == sent[at] + 1, "a transfer or an addition");
    show("memory bandwidth", 2 * gigabytes / across, "GB/s", size);
    show("host to device", gigabytes / up, "GB/s", size);
    show("device to host", gigabytes / down, "GB/s", size);
  }

  void measure_launches() const {
    constexpr int batch = 200;
    const cleat::Kernel count =
        cleat::Program(queue_.context(), "__kernel void count(__global uint* x) { ++*x; }").kernel("count");
    const cleat::Buffer<cl_uint> counter(queue_.context(), std::vector<cl_uint>{0});
    cl_uint launches = 0;
    const auto launch = [&](int times) {
      for (int i = 0; i < times; ++i, ++launches) count(queue_, cleat::Grid(1), counter);
    };
    const double queued = median_seconds([&] { launch(batch); }) / batch, awaited = median_seconds([&] { launch(1); });
    require_right(counter.get(queue_)[0] == launches, "a series of launches");
    show("launch", 1e6 * queued, "us");
    show("launch latency", 1e6 * awaited, "us", "with a wait for the result");
  }

  double arithmetic_rate(const std::string& macros, unsigned lanes) const {
    const detail::Traits& traits = detail::traits(queue_.device());
    const size_t group = is_cpu() ? 1 : traits.group_size;
    const size_t groups = size_t{detail::info(queue_.device()).compute_units} * (traits.software ? 2 : 32);
    const size_t items = groups * group;
    const cleat::Kernel chains = cleat::Program(queue_.context(), macros + arithmetic_source).kernel("chains");
    const cleat::Buffer<float> out(queue_.context(), items);
    size_t turns = 1;
    constexpr size_t most_turns = 16384;  // so that sixteen lanes still add up exactly in float
    const double seconds = median_seconds(grow(turns, most_turns, [&] {
      return [&] { chains(queue_, detail::groups_of(groups, group), out, 1, 1, turns); };
    }));
    const std::vector<float> totals = out.get(queue_);
    for (size_t i = 0; i < items; ++i)
      require_right(totals[i] == static_cast<float>(sum_of_starts + 10 * (i % 2) + steps_per_turn * turns),
                    "arithmetic");
    return 2e-9 * steps_per_turn * static_cast<double>(turns * items * lanes) / seconds;
  }

  template <class T>
  void measure_gemm(const char* name) const {
    size_t n = detail::traits(queue_.device()).software ? 16 : 256;
    std::vector<T> host;
    cleat::Array<T> a = cleat::zeros<T>(queue_, {0}), b = a, c = a;
    const auto largest =
        std::min<size_t>(4096, static_cast<size_t>(std::sqrt(static_cast<double>(room()) / sizeof(T))));
    const double seconds = median_seconds(grow(n, largest, [&] {
      host = random_values<T>(n * n);
      a = cleat::to_device(queue_, host, {n, n});
      b = a.copy();
      c = cleat::empty<T>(queue_, {n, n});
      return [&] { cleat::gemm(T{1}, a, b, T{0}, c); };
    }));
    const std::vector<T> product = c.get();
    for (size_t row = 0; row < n; ++row) {
      const size_t column = (7 * row + 3) % n;
      long double exact = 0;
      for (size_t k = 0; k < n; ++k) exact += static_cast<long double>(host[row * n + k]) * host[k * n + column];
      require_right(
          std::abs(product[row * n + column] - exact) <= 4 * static_cast<T>(n) * std::numeric_limits<T>::epsilon(),
          name);
    }
    show(name, 2e-9 * std::pow(static_cast<double>(n), 3) / seconds, "GFLOP/s", cat({"on ", n, " x ", n, " x ", n}));
  }

  cleat::Queue queue_;
  double seconds_;
};

}  // namespace

Status bench(const Selector& selector, double seconds) {
  const std::vector<cleat::Device> chosen = selected_devices(selector);
  Status status = success;
  for (const cleat::Device& device : selector ? chosen : cleat::devices()) {
    say({detail::selector_of({&detail::info(device)}), "  ", detail::listed_name(detail::info(device))});
    try {
      Bench(device, seconds).run();
    } catch (const cleat::Error& error) {
      say({"  ", error.what()});
      status = fault;
    }
  }
  return status;
}

}  // namespace tool
