// A function in the Tile language.
#pragma once

#include <cleat/tile/operands.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cleat {
namespace detail::tile {
struct FunctionState;
}

namespace tile {

/// A shared handle. On arrays, it compiles kernels at its first call with each element type and set of shapes and
/// strides, and keeps those of the latest. The language is in docs/tile.md.
class Function {
 public:
  /// Throws InvalidArgument if the source is outside the grammar. The other checks need shapes, and wait for a call.
  CLEAT_API Function(const Context& context, std::string_view source);

  /// Enqueues the function on the first input's queue, and returns its outputs as new arrays. The inputs are arrays,
  /// views or expressions of one real floating-point type.
  template <class First, class... Rest, detail::tile::if_arrays_only<First, Rest...> = 0>
  std::vector<Array<typename First::value_type>> operator()(const First& first, const Rest&... rest) const {
    using T = typename First::value_type;
    return call<T>(detail::tile::views_of<T>(first, rest...));
  }

  /// The same, for any number of inputs. With none, it runs on a queue of its own.
  template <class T = float>
  std::vector<Array<T>> operator()(const std::vector<Array<T>>& inputs = {}) const {
    return call<T>(detail::tile::views_of_all(inputs));
  }

  /// On tensors it launches nothing, and fuses with the operations around it.
  template <class... Inputs, detail::tile::if_tensors<Inputs...> = 0>
  Tensors operator()(const Inputs&... inputs) const {
    return form({Tensor(inputs)...});
  }
  template <class List, std::enable_if_t<std::is_same_v<List, Tensors>, int> = 0>
  Tensors operator()(const List& inputs) const {
    return form(inputs);
  }

 private:
  template <class T>
  std::vector<Array<T>> call(const std::vector<detail::View>& inputs) const {
    static_assert(detail::tile::is_tile_type(dtype_of<T>()),
                  "cleat: Tile takes float, double, half or bfloat16. Convert with cleat::cast<float>(x).");
    std::vector<Array<T>> outputs;
    for (detail::View& view : run(dtype_of<T>(), inputs)) outputs.push_back(detail::array_of<T>(std::move(view)));
    return outputs;
  }

  CLEAT_API std::vector<detail::View> run(DType type, const std::vector<detail::View>& inputs) const;
  CLEAT_API Tensors form(const Tensors& inputs) const;

  std::shared_ptr<detail::tile::FunctionState> state_;
};

}  // namespace tile
}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/tile/language/analysis.hpp>
#include <cleat/tile/language/parser.hpp>

namespace cleat {

struct detail::tile::FunctionState {
  FunctionState(Context owner, std::string_view text)
      : context(std::move(owner)), source(text), syntax(parse(source)) {}

  Context context;
  std::string source;
  Syntax syntax;
  LruCache plans{plans_kept};
};

CLEAT_API tile::Function::Function(const Context& context, std::string_view source)
    : state_(std::make_shared<detail::tile::FunctionState>(context, source)) {}

CLEAT_API std::vector<detail::View> tile::Function::run(DType type, const std::vector<detail::View>& inputs) const {
  detail::tile::FunctionState& own = detail::held(state_, "tile::Function");
  const Queue queue = inputs.empty() ? Queue(own.context) : inputs[0].queue;
  detail::require_same_context(own.context, queue.context(), "a Tile function");
  detail::require_type(queue.device(), type, "tile::Function");
  return detail::tile::run_on_arrays(
      own.plans, {static_cast<char>(type.kind), static_cast<char>(type.size)}, queue, inputs, "a Tile function",
      [&](const std::vector<detail::NodePtr>& nodes) { return detail::tile::analyse(own.syntax, nodes, type); });
}

CLEAT_API Tensors tile::Function::form(const Tensors& inputs) const {
  const detail::tile::FunctionState& own = detail::held(state_, "tile::Function");
  const std::vector<detail::NodePtr> nodes = detail::nodes_of(inputs);
  detail::tile::check_types(nodes, "a Tile function");
  for (const Tensor& input : inputs)
    detail::require_same_context(own.context, input.queue().context(), "a Tile function");
  return detail::as_tensors(inputs.empty()
                                ? detail::tile::analyse(own.syntax, {}, dtype_of<float>(), Queue(own.context))
                                : detail::tile::analyse(own.syntax, nodes, inputs[0].dtype(), inputs[0].queue()));
}

}  // namespace cleat
#endif
