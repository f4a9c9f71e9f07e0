// Tensors and compiled functions.
#pragma once

#include <cleat/tensor/compile.hpp>
#include <cleat/tensor/control.hpp>
#include <cleat/tensor/gradient.hpp>
#include <cleat/tensor/operations.hpp>
#include <cleat/tensor/random.hpp>
#include <cleat/tensor/tensor.hpp>
