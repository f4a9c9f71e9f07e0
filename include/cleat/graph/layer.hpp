// The graph as the front ends see it.
#pragma once

#include <cleat/graph/api.hpp>

#if CLEAT_DEFINES_API
#include <cleat/graph/assign.hpp>
#include <cleat/graph/bounds.hpp>
#include <cleat/graph/forming/operations.hpp>
#include <cleat/graph/forming/reductions.hpp>
#include <cleat/graph/forming/statistics.hpp>
#include <cleat/graph/primitives/indexing.hpp>
#endif
