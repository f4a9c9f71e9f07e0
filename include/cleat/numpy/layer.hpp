// The rest of NumPy's functions, for arrays and tensors alike.
#pragma once

#include <cleat/numpy/elementwise.hpp>
#include <cleat/numpy/indexing.hpp>
#include <cleat/numpy/joining.hpp>
#include <cleat/numpy/matrices.hpp>
#include <cleat/numpy/nan.hpp>
#include <cleat/numpy/npy.hpp>
#include <cleat/numpy/pad.hpp>
#include <cleat/numpy/random.hpp>
#include <cleat/numpy/sampling.hpp>
#include <cleat/numpy/sequences.hpp>
#include <cleat/numpy/statistics.hpp>
#include <cleat/numpy/views.hpp>
