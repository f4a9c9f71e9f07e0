// The draws that pycleat.random is made of. Each takes a state, and gives the values and the next state.
#include "lift.hpp"

namespace pycleat {
namespace {

std::pair<Tensor, Tensor> values_and_state(const cleat::Drawn& drawn) { return {drawn.values, drawn.state}; }

}  // namespace

void bind_random(nb::module_& module) {
  module.def(
      "_random_state",
      [](std::uint64_t seed, std::uint64_t stream, const OptionalDevice& device) {
        return Array::of(cleat::random_state(queue_for(device), seed, stream));
      },
      "seed"_a, "stream"_a, "device"_a.none());
  module.def("_random_uniform", lift(+[](const Tensor& state, const Shape& shape, DType type, double low, double high) {
               return values_and_state(random_uniform(state, shape, type, low, high));
             }));
  module.def("_random_normal",
             lift(+[](const Tensor& state, const Shape& shape, DType type, double mean, double deviation) {
               return values_and_state(random_normal(state, shape, type, mean, deviation));
             }));
  module.def("_random_integers", lift(+[](const Tensor& state, const Shape& shape, DType type, Int low, Int high) {
               return values_and_state(random_integers(state, shape, type, low, high));
             }));
  module.def("_random_choice",
             lift<Checks::indices>(
                 +[](const Tensor& state, Int count, const Shape& shape, bool replace, const std::optional<Tensor>& p) {
                   return values_and_state(random_choice(state, count, shape, replace, p));
                 }),
             "state"_a, "count"_a, "shape"_a, "replace"_a, "p"_a.none());
}

}  // namespace pycleat
