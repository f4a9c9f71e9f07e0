// Kernel templates, and the algorithms built on them.
#pragma once

#include <cleat/algorithm/cumsum.hpp>
#include <cleat/algorithm/elementwise.hpp>
#include <cleat/algorithm/reduction.hpp>
#include <cleat/algorithm/scan.hpp>
#include <cleat/algorithm/scatter.hpp>
#include <cleat/algorithm/select.hpp>
#include <cleat/algorithm/sort.hpp>
