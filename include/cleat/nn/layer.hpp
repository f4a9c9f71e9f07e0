// The layers of networks.
#pragma once

#include <cleat/nn/conv.hpp>
#include <cleat/tensor/layer.hpp>
