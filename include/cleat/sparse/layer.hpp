// Sparse matrices.
#pragma once

#include <cleat/linalg/layer.hpp>
#include <cleat/sparse/csr.hpp>
#include <cleat/sparse/solvers.hpp>
