// Scans, sorts, kernel templates and random numbers beside their peers, with scratch memory and scaling.
#include <cleat/cleat.hpp>
#include <cleat/device/device_state.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>
#include <vector>

#include "arrays/boost_compute.hpp"
#include "cub_peer.hpp"
#include "harness.hpp"
#include "shapes.hpp"
#include "support/random.hpp"

#ifdef CLEAT_BENCH_HAS_BOOST_COMPUTE
#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/sort.hpp>
#endif

namespace {

using cleat::Array;
using Floats = std::vector<float>;

/// A power of two for each kind of device, or less if memory is short.
size_t size_for(int gpu_power, int cpu_power = 24) {
  const cleat::Device device = bench::queue().device();
  size_t n = size_t{1} << (device.is_gpu() ? gpu_power : cpu_power);
  while (n * 64 > device.global_memory()) n /= 2;
  return n;
}

[[maybe_unused]] bool has_cuda() {
  return cleat::detail::traits(bench::queue().device()).driver == cleat::detail::Driver::nvidia;
}

/// These compare with the first `result.size()` elements of `input`.
bool is_cumsum(const Floats& result, const Floats& input, double tolerance) {
  double sum = 0;
  for (size_t i = 0; i < result.size(); ++i) {
    sum += input[i];
    if (!(std::abs(result[i] - sum) <= tolerance * std::sqrt(static_cast<double>(i + 1)))) return false;
  }
  return !result.empty();
}

bool is_sorted_copy(const Floats& result, const Floats& input) {
  const auto fingerprint = [](float x) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &x, sizeof bits);
    return test::Random(bits).bits();
  };
  std::uint64_t difference = 0;
  for (size_t i = 0; i < result.size(); ++i) difference += fingerprint(result[i]) - fingerprint(input[i]);
  return !result.empty() && difference == 0 && std::is_sorted(result.begin(), result.end());
}

bool is_stable_order(const std::vector<std::int64_t>& order, const Floats& input) {
  std::pair<float, std::int64_t> previous{-INFINITY, -1};
  for (const std::int64_t index : order) {
    if (static_cast<size_t>(index) >= order.size()) return false;
    const std::pair next{input[static_cast<size_t>(index)], index};
    if (!(previous < next)) return false;
    previous = next;
  }
  return !order.empty();
}

/// Reports the most memory that `operation` holds beyond its input and its result, in a context of its own.
template <class Operation>
void note_scratch(bench::Comparison& c, size_t n, const Operation& operation) {
  const cleat::Context ctx(bench::queue().device());
  const Array<float> x = cleat::Philox(1).uniform<float>(cleat::Queue(ctx), {n});
  const auto result = operation(x);
  const auto scratch = static_cast<double>(ctx.stats().bytes_peak - ctx.stats().bytes_in_use);
  c.note(cleat::detail::cat(
      {result.size(), " from ", n, " floats; scratch is ", scratch / (4.0 * static_cast<double>(n)), " of the input"}));
}

/// Adds cleat as a contender, with a note of its scratch memory.
template <class Operation, class Check>
void add_cleat(bench::Comparison& c, const Array<float>& x, const Operation& operation, const Check& check) {
  note_scratch(c, x.size(), operation);
  c.add(
      "cleat", [=] { operation(x); }, [=] { return check(operation(x).get()); });
}

/// Times `operation` on a tenth of an array and on the whole, so that the ratio is the cost of ten times the size.
/// Both are too large for a CPU's caches.
template <class Operation, class Check>
void add_scaling_case(const char* name, int gpu_power, Operation operation, Check check) {
  bench::add(name, [=](bench::Comparison& c) {
    const Floats host = test::random_vector<float>(size_for(gpu_power, 27), 7);
    for (const size_t n : {host.size() / 10, host.size()}) {
      const Array<float> x = to_device(bench::queue(), host)(cleat::Slice(0, n));
      c.add(
          n == host.size() ? "the whole" : "a tenth", [=] { operation(x); },
          [=, &host] { return check(operation(x).get(), host); });
    }
    c.run();
  });
}

const auto cleat_cumsum = [](const Array<float>& x) { return cleat::cumsum(x); };
const auto cleat_sort = [](const Array<float>& x) { return cleat::sort(x); };
const auto cleat_argsort = [](const Array<float>& x) { return cleat::argsort(x); };

void cumsum(bench::Comparison& c) {
  const Floats host = test::random_vector<float>(size_for(28), 1);
  const Array<float> x = to_device(bench::queue(), host);
  c.work(8e-9 * static_cast<double>(x.size()), "GB/s");
  add_cleat(c, x, cleat_cumsum, [&](const Floats& sums) { return is_cumsum(sums, host, 1e-5); });
#ifdef CLEAT_BENCH_HAS_CUB
  std::optional<CubPeer> cub;
  if (has_cuda()) {
    cub.emplace(CubPeer::Work::scan, host);
    c.add(
        "CUB", [&] { cub->start(); }, [&] { return is_cumsum(cub->floats(), host, 1e-3); }, CubPeer::finish);
  }
#endif
#ifdef CLEAT_BENCH_HAS_BOOST_COMPUTE
  boost::compute::command_queue other = boost_queue();
  const Array<float> out = cleat::zeros_like(x);
  const BoostRange from(x), to(out);
  c.add(
      "Boost.Compute", [&] { boost::compute::inclusive_scan(from.begin(), from.end(), to.begin(), other); },
      [&] { return is_cumsum(out.get(), host, 1e-3); });
#endif
  c.run();
}

void sort(bench::Comparison& c) {
  const Floats host = test::random_vector<float>(size_for(26), 2);
  const Array<float> x = to_device(bench::queue(), host);
  const auto check = [&](const Floats& sorted) { return is_sorted_copy(sorted, host); };
  c.work(1e-9 * static_cast<double>(x.size()), "Gkeys/s");
  add_cleat(c, x, cleat_sort, check);
  // The peers that sort in place are timed with the copy that gives them unsorted keys.
  Floats copy;
  if (!bench::queue().device().is_gpu()) {
    c.add(
        "std::sort",
        [&] {
          copy = host;
          std::sort(copy.begin(), copy.end());
        },
        [&] { return check(copy); });
  }
#ifdef CLEAT_BENCH_HAS_CUB
  std::optional<CubPeer> cub;
  if (has_cuda()) {
    cub.emplace(CubPeer::Work::sort, host);
    c.add(
        "CUB", [&] { cub->start(); }, [&] { return check(cub->floats()); }, CubPeer::finish);
  }
#endif
#ifdef CLEAT_BENCH_HAS_BOOST_COMPUTE
  boost::compute::command_queue other = boost_queue();
  const Array<float> out = cleat::zeros_like(x);
  const BoostRange from(x), to(out);
  if (bench::queue().device().is_gpu()) {
    c.add(
        "Boost.Compute",
        [&] {
          boost::compute::copy(from.begin(), from.end(), to.begin(), other);
          boost::compute::sort(to.begin(), to.end(), other);
        },
        [&] { return check(out.get()); });
  }
#endif
  c.run(3);
}

void argsort(bench::Comparison& c) {
  const Floats host = test::random_vector<float>(size_for(26), 3);
  const Array<float> x = to_device(bench::queue(), host);
  const auto check = [&](const std::vector<std::int64_t>& order) { return is_stable_order(order, host); };
  c.work(1e-9 * static_cast<double>(x.size()), "Gkeys/s");
  add_cleat(c, x, cleat_argsort, check);
#ifdef CLEAT_BENCH_HAS_CUB
  std::optional<CubPeer> cub;
  if (has_cuda()) {
    cub.emplace(CubPeer::Work::argsort, host);
    c.add(
        "CUB", [&] { cub->start(); }, [&] { return check(cub->indices()); }, CubPeer::finish);
  }
#endif
  c.run(3);
}

void elementwise_template(bench::Comparison& c) {
  const Floats host = test::random_vector<float>(size_for(27), 4);
  const Array<float> x = to_device(bench::queue(), host), y = -x, z = cleat::zeros_like(x);
  const cleat::ElementwiseKernel axpy(bench::context(), "float a, float *x, float *y, float *z",
                                      "z[i] = a * x[i] + y[i]");
  const auto check = [&] {
    const bool right = z.get() == host;
    z.assign(0);
    return right;
  };
  c.work(12e-9 * static_cast<double>(x.size()), "GB/s");
  c.add(
      "ElementwiseKernel", [&] { axpy(2, x, y, z); }, check);
  c.add(
      "expression", [&] { z.assign(2 * x + y); }, check);
  c.run();
}

void reduction_template(bench::Comparison& c) {
  const Floats host = test::random_vector<float>(size_for(27), 5, 0, 1);
  const Array<float> x = to_device(bench::queue(), host);
  const cleat::ReductionKernel<float> sum(bench::context(), "0", "a + b", "x[i]", "float *x");
  const double expected = std::accumulate(host.begin(), host.end(), 0.0);
  const auto is_right = [&](const Array<float>& total) { return std::abs(total.item() / expected - 1) < 1e-6; };
  note_scratch(c, x.size(), [](const Array<float>& a) {
    return cleat::ReductionKernel<float>(a.queue().context(), "0", "a + b", "x[i]", "float *x")(a);
  });
  c.work(4e-9 * static_cast<double>(x.size()), "GB/s");
  c.add(
      "ReductionKernel", [&] { sum(x); }, [&] { return is_right(sum(x)); });
  c.add(
      "cleat::sum", [&] { cleat::sum(x); }, [&] { return is_right(cleat::sum(x)); });
  c.run();
}

/// A matrix whose rows have `width` entries near the diagonal, times a vector.
void csr_template(bench::Comparison& c, int width) {
  const int rows = static_cast<int>(size_for(27)) / width;
  const auto size = static_cast<size_t>(rows);
  std::vector<int> starts(size + 1), columns = test::random_vector<int>(size * static_cast<size_t>(width), 8, 0, 255);
  const Floats values = test::random_vector<float>(columns.size(), 9), host = test::random_vector<float>(size, 10);
  Floats expected(size);
  for (size_t row = 0, k = 0; row < size; ++row) {
    for (starts[row + 1] = starts[row] + width; k < static_cast<size_t>(starts[row + 1]); ++k) {
      columns[k] = (columns[k] + static_cast<int>(row)) % rows;
      expected[row] += values[k] * host[static_cast<size_t>(columns[k])];
    }
  }
  const Array<int> p = to_device(bench::queue(), starts), col = to_device(bench::queue(), columns);
  const Array<float> v = to_device(bench::queue(), values), x = to_device(bench::queue(), host),
                     y = cleat::zeros_like(x);
  c.work(8e-9 * static_cast<double>(values.size()), "GB/s");
  for (const bool checks : {true, false}) {
    cleat::KernelOptions options;
    options.check_indices = checks;
    const cleat::ElementwiseKernel product(
        bench::context(), "float *y, const int *p, const int *col, const float *v, const float *x",
        "float s = 0; for (int k = p[i]; k < p[i + 1]; ++k) s += v[k] * x[col[k]]; y[i] = s", options);
    c.add(
        checks ? "checked" : "unchecked", [=] { product(y, p, col, v, x); },
        [&] { return cleat::max(cleat::abs(y - to_device(bench::queue(), expected))).item() < 1e-4; });
  }
  c.run();
}

void philox(bench::Comparison& c) {
  const size_t n = size_for(28);
  cleat::Philox rng(6);
  const auto has_mean_square = [](const Array<float>& x, double expected) {
    return std::abs(cleat::mean(x * x).item() - expected) < 2e-3;
  };
  const auto uniform = [&] { return rng.uniform<float>(bench::queue(), {n}); };
  const auto normal = [&] { return rng.normal<float>(bench::queue(), {n}); };
  c.work(1e-9 * static_cast<double>(n), "Gvalues/s");
  c.add("uniform", uniform, [&] { return has_mean_square(uniform(), 1.0 / 3); });
  c.add("normal", normal, [&] { return has_mean_square(normal(), 1); });
  c.run();
}

}  // namespace

int main(int argc, char** argv) {
  bench::add("cumsum", cumsum);
  bench::add("sort", sort);
  bench::add("argsort", argsort);
  add_scaling_case("scaling/cumsum", 28, cleat_cumsum,
                   [](const Floats& sums, const Floats& input) { return is_cumsum(sums, input, 1e-5); });
  add_scaling_case("scaling/sort", 26, cleat_sort, is_sorted_copy);
  add_scaling_case("scaling/argsort", 26, cleat_argsort, is_stable_order);
  bench::add("template/elementwise", elementwise_template);
  bench::add("template/reduction", reduction_template);
  for (const int width : {5, 32})
    bench::add("template/csr/" + std::to_string(width), [width](bench::Comparison& c) { csr_template(c, width); });
  bench::add("philox", philox);
  add_shape_cases();
  add_search_cases();
  return bench::main(argc, argv);
}
