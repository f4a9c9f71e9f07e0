// Skipping a test for a reason. The test program counts and prints the reasons when it ends.
#pragma once

#include <string>

namespace test {

/// Records that the running test, or its running subcase, was left out.
void skip(const std::string& reason);

}  // namespace test

/// Leaves the test when `condition` holds.
#define SKIP_IF(condition, reason) \
  do {                             \
    if (condition) {               \
      ::test::skip(reason);        \
      return;                      \
    }                              \
  } while (false)
