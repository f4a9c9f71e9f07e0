#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <vector>

#include "boost_compute.hpp"
#include "cases.hpp"
#include "cub_sum.hpp"
#include "support/random.hpp"

namespace {

using cleat::Array;

/// A random square matrix on the host, with its sums.
struct HostSquare {
  explicit HostSquare(size_t side)
      : elements(test::random_vector<float>(side * side, 3, 0, 1)), rows(side), columns(side) {
    for (size_t i = 0; i < side; ++i) {
      for (size_t j = 0; j < side; ++j) {
        rows[i] += elements[i * side + j];
        columns[j] += elements[i * side + j];
      }
    }
    total = std::accumulate(rows.begin(), rows.end(), 0.0);
  }

  /// Each takes seconds to make, so the cases share them.
  static const HostSquare& of(size_t side) {
    static std::map<size_t, HostSquare> made;
    return made.try_emplace(side, side).first->second;
  }

  std::vector<float> elements;
  std::vector<double> rows, columns;
  double total = 0;
};

struct Square {
  explicit Square(size_t side)
      : host(HostSquare::of(side)), m(to_device(bench::queue(), host.elements, {side, side})) {}

  void add_whole_sum(bench::Comparison& c, const char* name) {
    c.add(
        name, [this] { result = sum(m); }, [this] { return is_near(result.item(), host.total, 1e-6); });
  }

  const HostSquare& host;
  Array<float> m, result = m;
};

void whole_sum(bench::Comparison& c, size_t side) {
  Square square(side);
  c.work(4e-9 * static_cast<double>(side * side), "GB/s");
  square.add_whole_sum(c, "cleat");
#ifdef CLEAT_BENCH_HAS_CUB
  std::optional<CubSum> cub;
  if (bench::context().device().vendor().find("NVIDIA") != std::string::npos) {
    cub.emplace(square.host.elements);
    c.add(
        "CUB", [&] { cub->start(); }, [&] { return is_near(cub->result(), square.host.total, 1e-5); }, CubSum::finish);
  }
#endif
#ifdef CLEAT_BENCH_HAS_BOOST_COMPUTE
  boost::compute::command_queue other = boost_queue();
  const Array<float> out = to_device(bench::queue(), std::vector<float>(1));
  const BoostRange in(square.m), to(out);
  // On a CPU it adds in order, in float, and is the less accurate for it.
  c.add(
      "Boost.Compute", [&] { boost::compute::reduce(in.begin(), in.end(), to.begin(), other); },
      [&] { return is_near(out.item(), square.host.total, 1e-2); });
#endif
  c.run();
}

void axis_sum(bench::Comparison& c, size_t side, int axis) {
  Square square(side);
  Array<float> sums = square.m;
  c.work(4e-9 * static_cast<double>(side * side), "GB/s");
  c.add(
      "along the axis", [&] { sums = sum(square.m, axis); },
      [&] { return is_near(sums.get(), axis == 0 ? square.host.columns : square.host.rows, 1e-6); });
  square.add_whole_sum(c, "whole");
  c.run();
}

void position(bench::Comparison& c) {
  Square square(large_side());
  Array<std::int64_t> found = argmax(square.m);
  c.work(4e-9 * static_cast<double>(square.host.elements.size()), "GB/s");
  c.add(
      "argmax", [&] { found = argmax(square.m); },
      [&] {
        return found.item() == std::max_element(square.host.elements.begin(), square.host.elements.end()) -
                                   square.host.elements.begin();
      });
  square.add_whole_sum(c, "sum");
  c.run();
}

void scaling(bench::Comparison& c) {
  // Both are too large for the caches.
  Square tenth(5000), large(15812);
  tenth.add_whole_sum(c, "a tenth");
  large.add_whole_sum(c, "all");
  c.run();
}

}  // namespace

void add_reduction_cases() {
  bench::add("sum/large", [](bench::Comparison& c) { whole_sum(c, large_side()); });
  bench::add("sum/16384", [](bench::Comparison& c) { whole_sum(c, 128); });
  bench::add("sum/axis0", [](bench::Comparison& c) { axis_sum(c, large_side(), 0); });
  bench::add("sum/axis1", [](bench::Comparison& c) { axis_sum(c, large_side(), 1); });
  bench::add("sum/odd/axis0", [](bench::Comparison& c) { axis_sum(c, large_side() - 1, 0); });
  bench::add("sum/odd/axis1", [](bench::Comparison& c) { axis_sum(c, large_side() - 1, 1); });
  bench::add("sum/scaling", scaling);
  bench::add("argmax", position);
}
