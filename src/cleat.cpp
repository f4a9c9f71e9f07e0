// The compiled core: the one definition of every function that the headers declare CLEAT_API. It is a single file,
// since each further one would compile the interior headers' inline functions again.
#define CLEAT_BUILDS_CORE

#include <cleat/cleat.hpp>
#include <cleat/graph.hpp>
#include <cleat/nn.hpp>
#include <cleat/sparse.hpp>
#include <cleat/tile.hpp>
