// All of <cleat/graph.hpp>, with the Tile language and einsum.
#pragma once

#include <cleat/cleat.hpp>

// <windows.h> defines these as macros unless NOMINMAX is set.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max

#include <cleat/tile/layer.hpp>

#pragma pop_macro("max")
#pragma pop_macro("min")
