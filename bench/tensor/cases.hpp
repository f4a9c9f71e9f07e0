// The groups of cases that the tensor benchmark runs.
#pragma once

#include <cleat/graph.hpp>

#include "harness.hpp"

void add_row_cases();
void add_plan_cases();
