// All of <cleat/graph.hpp>, with Fourier transforms. It needs VkFFT's header.
#pragma once

#include <cleat/cleat.hpp>

// <windows.h> defines these as macros unless NOMINMAX is set.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max

#include <cleat/fft/transforms.hpp>

#pragma pop_macro("max")
#pragma pop_macro("min")
