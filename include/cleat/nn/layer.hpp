// The layers of networks.
#pragma once

#include <cleat/nn/attention.hpp>
#include <cleat/nn/conv.hpp>
#include <cleat/nn/norm.hpp>
#include <cleat/nn/pool.hpp>
#include <cleat/tensor/layer.hpp>
