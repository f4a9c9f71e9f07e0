#pragma once

#include <algorithm>

#include "harness.hpp"

/// A GPU gets all the work that a case names, and any other device a quarter.
inline size_t share_of(size_t count) {
  return bench::queue().device().is_gpu() ? count : std::max<size_t>(count / 4, 1);
}

/// Registers the cases whose names start with rows/, take/, bincount/ and columns/.
void add_shape_cases();
/// And with topk/, searchsorted/ and histogram/.
void add_search_cases();
