// Python's functions of flat lists of arrays, as C++ calls them.
#pragma once

#include "lift.hpp"

namespace pycleat {

using FlatFunction = nb::typed<nb::callable, Arrays(Arrays)>;

/// Calls the function on arrays that it cannot write. A recording must have begun.
inline Tensors recorded(nb::handle function, const Tensors& inputs) {
  Arrays arguments;
  arguments.reserve(inputs.size());
  for (const Tensor& input : inputs) arguments.emplace_back(core::node_of(input), UINT64_MAX);
  return tensors_of(nb::cast<Arrays>(function(arguments)));
}

}  // namespace pycleat
