// NumPy's einsum, compiled as a Tile function.
#pragma once

#include <cleat/tile/executable.hpp>
#include <cleat/tile/language/parser.hpp>
#include <cleat/tile/subscripts/contractions.hpp>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cleat {
namespace detail::tile {

inline View run_einsum(std::string_view subscripts, const std::vector<View>& operands) {
  if (operands.empty()) refuse({"einsum ", quote(subscripts), " needs at least one operand"});
  const Queue& queue = operands[0].queue;
  const DType type = operands[0].dtype;
  for (const View& operand : operands) require_same_context(queue.context(), operand.queue.context(), "einsum");

  if (std::any_of(operands.begin(), operands.end(), [](const View& operand) { return operand.size() == 0; })) {
    const Einsum einsum = read_subscripts(subscripts, shapes_of(operands));
    View sums_of_nothing = allocate_view(queue, type, einsum.shape_of(einsum.output));
    fill(sums_of_nothing, scalar_of(0));
    return sums_of_nothing;
  }
  const auto compile = [&] {
    const std::vector<Ints> shapes = shapes_of(operands);
    const std::string source = EinsumWriter(read_subscripts(subscripts, shapes), shapes).run();
    return std::make_shared<Executable>(queue, parse(source), target_of(info(queue.device()), type), operands);
  };
  const std::string key = cat({"einsum ", subscripts.size(), ":", subscripts, signature(type, operands)});
  return device_slots(queue).get<Executable>(key, compile).run(queue, operands)[0];
}

}  // namespace detail::tile

/// Sums products over the subscripts that the output lacks, as `numpy.einsum` does: `einsum("ij,jk->ik", a, b)`. The
/// operands all hold float, double or half, and are multiplied in a cheap order. The result is always a new array.
template <class First, class... Rest, std::enable_if_t<detail::is_array_like<First>, int> = 0>
Array<typename First::value_type> einsum(std::string_view subscripts, const First& first, const Rest&... rest) {
  using T = typename First::value_type;
  return detail::array_of<T>(detail::tile::run_einsum(subscripts, detail::tile::views_of<T>(first, rest...)));
}

/// The same, for any number of operands.
template <class T>
Array<T> einsum(std::string_view subscripts, const std::vector<Array<T>>& operands) {
  return detail::array_of<T>(detail::tile::run_einsum(subscripts, detail::tile::views_of_all(operands)));
}

}  // namespace cleat
