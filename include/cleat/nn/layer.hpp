// The layers of networks.
#pragma once

#include <cleat/tensor/layer.hpp>
