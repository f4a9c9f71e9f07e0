// Dense linear algebra.
#pragma once

#include <cleat/linalg/blas/matrices.hpp>
#include <cleat/linalg/blas/vectors.hpp>
#include <cleat/linalg/spectral.hpp>
#include <cleat/tensor/layer.hpp>
