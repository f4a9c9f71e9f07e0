// The Tile language and einsum.
#pragma once

#include <cleat/tile/einsum.hpp>
#include <cleat/tile/function.hpp>
