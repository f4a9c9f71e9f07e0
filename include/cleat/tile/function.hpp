// A function in the Tile language.
#pragma once

#include <cleat/tile/executable.hpp>
#include <cleat/tile/language/parser.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace cleat::tile {

/// A shared handle. It compiles kernels at its first call with each element type and set of shapes and strides, and
/// keeps them. The language is in docs/tile.md.
class Function {
 public:
  /// Throws InvalidArgument if the source is outside the grammar. The other checks need shapes, and wait for a call.
  Function(const Context& context, std::string_view source) : state_(std::make_shared<State>(context, source)) {}

  /// Enqueues the function on the first input's queue, and returns its outputs as new arrays. The inputs are arrays,
  /// views or expressions that all hold float, double or half.
  template <class First, class... Rest, std::enable_if_t<detail::is_array_like<First>, int> = 0>
  std::vector<Array<typename First::value_type>> operator()(const First& first, const Rest&... rest) const {
    using T = typename First::value_type;
    return call<T>(detail::tile::views_of<T>(first, rest...));
  }

  /// The same, for any number of inputs. With none, it runs on a queue of its own.
  template <class T = float>
  std::vector<Array<T>> operator()(const std::vector<Array<T>>& inputs = {}) const {
    return call<T>(detail::tile::views_of_all(inputs));
  }

 private:
  struct State {
    State(Context owner, std::string_view text)
        : context(std::move(owner)), source(text), syntax(detail::tile::parse(source)) {}

    Context context;
    std::string source;
    detail::tile::Syntax syntax;
    detail::Slots executables;
  };

  template <class T>
  std::vector<Array<T>> call(const std::vector<detail::View>& inputs) const {
    std::vector<Array<T>> outputs;
    for (detail::View& view : run(detail::dtype_of<T>(), inputs))
      outputs.push_back(detail::array_of<T>(std::move(view)));
    return outputs;
  }

  std::vector<detail::View> run(detail::DType type, const std::vector<detail::View>& inputs) const {
    using detail::tile::Executable;
    const Context& context = detail::held(state_, "tile::Function").context;
    for (const detail::View& input : inputs) {
      detail::require_same_context(context, input.queue.context(), "a Tile function");
    }
    const Queue queue = inputs.empty() ? Queue(context) : inputs[0].queue;
    detail::require_type(queue.device(), type, "tile::Function");
    const std::string key =
        detail::cat({detail::state(queue).device_index, ":", detail::tile::signature(type, inputs)});
    const auto compile = [&] {
      const detail::tile::Target target = detail::tile::target_of(detail::info(queue.device()), type);
      return std::make_shared<Executable>(queue, state_->syntax, target, inputs);
    };
    return state_->executables.get<Executable>(key, compile).run(queue, inputs);
  }

  std::shared_ptr<State> state_;
};

}  // namespace cleat::tile
