// What Tile functions and einsum accept, and how they run on arrays.
#pragma once

#include <cleat/tensor/tensor.hpp>

#include <type_traits>
#include <vector>

namespace cleat::detail::tile {

constexpr bool is_tile_type(DType type) { return is_number(type) && computed_type(type).kind == Kind::real; }

/// Enables a function for tensors, among which may be arrays and expressions.
template <class... A>
using if_tensors = std::enable_if_t<has_tensor<A...> && ((is_tensor<A> || is_array_like<A>)&&...), int>;
template <class... A>
using if_arrays_only = std::enable_if_t<std::conjunction_v<std::bool_constant<is_array_like<A>>...>, int>;

/// The views of arrays or expressions that hold `T`.
template <class T, class... Arrays>
std::vector<View> views_of(const Arrays&... arrays) {
  static_assert((std::is_same_v<T, typename Arrays::value_type> && ...),
                "cleat: the inputs of a Tile function must all have one element type");
  return {view_of(arrays)...};
}

template <class T>
std::vector<View> views_of_all(const std::vector<Array<T>>& arrays) {
  std::vector<View> views;
  views.reserve(arrays.size());
  for (const Array<T>& array : arrays) views.push_back(view_of(array));
  return views;
}

inline void check_types(const std::vector<NodePtr>& inputs, const char* operation) {
  for (const NodePtr& input : inputs)
    if (!is_tile_type(type_of(input)) || type_of(input) != type_of(inputs[0]))
      refuse({operation, " takes inputs that are all float, double, half or bfloat16, and was given ",
              describe(type_of(inputs[0])),
              type_of(input) != type_of(inputs[0]) ? " and " + describe(type_of(input)) : "", ". Use cleat::cast."});
}

}  // namespace cleat::detail::tile

#if CLEAT_DEFINES_API
#include <cleat/graph/trace.hpp>

namespace cleat::detail::tile {

/// Runs the outputs that `form(inputs)` gives. Its nodes have no queue, so that a context may keep their plan.
template <class Form>
std::vector<View> run_on_arrays(LruCache& plans, std::string key, const Queue& queue, const std::vector<View>& inputs,
                                const char* operation, const Form& form) {
  for (const View& input : inputs) require_same_context(queue.context(), input.context(), operation);
  return run_cached(plans, std::move(key), queue, inputs, [&] {
    PlanRequest request;
    for (const View& input : inputs) request.inputs.push_back(input_node(input.dtype, input.shape, nullptr, 0));
    request.outputs = form(request.inputs);
    return request;
  });
}

}  // namespace cleat::detail::tile
#endif
