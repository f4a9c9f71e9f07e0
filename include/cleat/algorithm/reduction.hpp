// A reduction made of a map expression and an operator.
#pragma once

#include <cleat/algorithm/template/fold.hpp>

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
      : context_(context), core_("ReductionKernel", detail::dtype_of<T>(), {arguments, map, reduce, neutral}, options) {
    core_.prepare(context, false);
  }

  /// Starts on the queue of the first array, or on a queue and a count or `Slice` of indices that precede the
  /// arguments. Returns an array of rank 0. No elements give `neutral`.
  template <class... Arguments>
  Array<T> operator()(const Arguments&... arguments) const {
    return detail::array_of<T>(core_.reduce({detail::TemplateArgument(arguments)...}, &context_));
  }

 private:
  Context context_;
  detail::Fold core_;
};

}  // namespace cleat
