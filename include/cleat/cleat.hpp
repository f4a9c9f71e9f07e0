// Devices, buffers, kernels, arrays, algorithms and matrix products. The headers beside this one add to it.
#pragma once

// <windows.h> defines these as macros unless NOMINMAX is set.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max

#include <cleat/algorithm/layer.hpp>
#include <cleat/array/layer.hpp>
#include <cleat/device/layer.hpp>
#include <cleat/gemm/layer.hpp>
#include <cleat/numpy/layer.hpp>
#include <cleat/runtime/layer.hpp>

#pragma pop_macro("max")
#pragma pop_macro("min")
