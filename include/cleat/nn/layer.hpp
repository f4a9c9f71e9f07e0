// The layers of networks.
#pragma once

#include <cleat/nn/attention.hpp>
#include <cleat/tensor/layer.hpp>
