// Arrays across the ranks of an MPI program. This header is optional, and the only one that needs MPI.
#pragma once

#include <cleat/cleat.hpp>

#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max

#include <cleat/mpi/collectives.hpp>
#include <cleat/mpi/context.hpp>
#include <cleat/mpi/sendrecv.hpp>

#pragma pop_macro("max")
#pragma pop_macro("min")
