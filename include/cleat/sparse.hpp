// All of <cleat/linalg.hpp>, with sparse matrices and their solvers.
#pragma once

#include <cleat/cleat.hpp>

// <windows.h> defines these as macros unless NOMINMAX is set.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max

#include <cleat/sparse/layer.hpp>

#pragma pop_macro("max")
#pragma pop_macro("min")
