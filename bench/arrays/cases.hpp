// The groups of cases that the arrays benchmark runs.
#pragma once

#include <algorithm>
#include <cleat/cleat.hpp>
#include <cmath>
#include <vector>

#include "harness.hpp"

void add_elementwise_cases();
void add_reduction_cases();
void add_solver_cases();

inline bool on_gpu() { return bench::context().device().is_gpu(); }

/// The side of the square whose area is the length of the large vectors: 2^28 on a large GPU, and else 2^24.
inline size_t large_side() { return on_gpu() && bench::context().device().global_memory() >> 34 != 0 ? 16384 : 4096; }

/// Within `tolerance`, which is relative for magnitudes above 1.
inline bool is_near(double got, double expected, double tolerance) {
  return std::abs(got - expected) <= tolerance * std::max(1.0, std::abs(expected));
}

template <class T>
bool is_near(const std::vector<T>& got, const std::vector<double>& expected, double tolerance) {
  return std::equal(got.begin(), got.end(), expected.begin(), expected.end(),
                    [=](T a, double b) { return is_near(a, b, tolerance); });
}
