#pragma once

#include <cleat/gemm/blas.hpp>
#include <cleat/gemm/matmul.hpp>
#include <cleat/gemm/tuner.hpp>
