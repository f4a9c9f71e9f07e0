// A reduction made of a map expression and an operator.
#pragma once

#include <cleat/algorithm/templates.hpp>

#include <memory>
#include <string_view>

namespace cleat {

/// Combines `map` over every index `i` of the arrays with `reduce`, an expression in `a` and `b`. The operator
/// must be associative, with `neutral` as its identity. It need not commute: `a` always comes from before `b`.
template <class T>
class ReductionKernel {
 public:
  /// Builds the kernel, or throws `BuildError`.
  ReductionKernel(const Context& context, std::string_view neutral, std::string_view reduce, std::string_view map,
                  std::string_view arguments, const KernelOptions& options = {})
      : core_(detail::make_fold(context, dtype_of<T>(), {arguments, map, reduce, neutral}, options)) {}

  /// Starts on the queue of the first array, or on a queue and a count or `Slice` of indices that precede the
  /// arguments. Returns an array of rank 0. No elements give `neutral`.
  template <class... Arguments>
  Array<T> operator()(const Arguments&... arguments) const {
    return detail::array_of<T>(detail::call_reduction(core_, {detail::TemplateArgument(arguments)...}));
  }

 private:
  std::shared_ptr<const detail::FoldTemplate> core_;
};

}  // namespace cleat
