// Einstein summation.
#pragma once

#include <cleat/numpy/result.hpp>
#include <cleat/tile/operands.hpp>

#include <string_view>
#include <type_traits>
#include <vector>

namespace cleat {
namespace detail::tile {

CLEAT_API View run_einsum(std::string_view subscripts, const std::vector<View>& operands);
CLEAT_API Tensor form_einsum(std::string_view subscripts, const Tensors& operands);

}  // namespace detail::tile

/// Sums products over the subscripts that the output lacks, as `numpy.einsum` does: `einsum("ij,jk->ik", a, b)`. The
/// operands are converted to their common type, and multiplied in a cheap order. The result is always a new array.
template <class... Operands, detail::tile::if_arrays_only<Operands...> = 0>
auto einsum(std::string_view subscripts, const Operands&... operands) {
  constexpr DType type = detail::product_type(detail::common_type_of<Operands...>());
  return detail::array_of<detail::TypeOf<type.kind, type.size>>(
      detail::tile::run_einsum(subscripts, {detail::view_of(operands)...}));
}

/// The same, for any number of operands.
template <class T>
auto einsum(std::string_view subscripts, const std::vector<Array<T>>& operands) {
  constexpr DType type = detail::product_type(dtype_of<T>());
  return detail::array_of<detail::TypeOf<type.kind, type.size>>(
      detail::tile::run_einsum(subscripts, detail::tile::views_of_all(operands)));
}

/// Of tensors it launches nothing, and fuses with the operations around it.
template <class... Operands, detail::tile::if_tensors<Operands...> = 0>
Tensor einsum(std::string_view subscripts, const Operands&... operands) {
  return detail::tile::form_einsum(subscripts, {Tensor(operands)...});
}
inline Tensor einsum(std::string_view subscripts, const Tensors& operands) {
  return detail::tile::form_einsum(subscripts, operands);
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/tile/subscripts/contractions.hpp>

namespace cleat::detail::tile {

inline void require_operands(std::string_view subscripts, size_t count) {
  if (count == 0) refuse({"einsum ", quote(subscripts), " needs at least one operand"});
}

CLEAT_API View run_einsum(std::string_view subscripts, const std::vector<View>& operands) {
  require_operands(subscripts, operands.size());
  const Queue& queue = operands[0].queue;
  LruCache& plans =
      device_slots(queue).get<LruCache>("einsum", [] { return std::make_shared<LruCache>(4 * plans_kept); });
  return run_on_arrays(
      plans, cat({subscripts.size(), ":", subscripts}), queue, operands, "einsum",
      [&](const std::vector<NodePtr>& nodes) { return std::vector<NodePtr>{einsum_node(subscripts, nodes)}; })[0];
}

CLEAT_API Tensor form_einsum(std::string_view subscripts, const Tensors& operands) {
  require_operands(subscripts, operands.size());
  return as_tensor(einsum_node(subscripts, nodes_of(operands)));
}

}  // namespace cleat::detail::tile
#endif
