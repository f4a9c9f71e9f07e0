// A kernel made of an argument list and a statement for each element.
#pragma once

#include <cleat/algorithm/templates.hpp>

#include <memory>
#include <string_view>

namespace cleat {

/// Runs `operation` once for each index `i` below `n`, the size of the arrays, in no particular order.
class ElementwiseKernel {
 public:
  /// Builds the kernel, or throws `BuildError`.
  ElementwiseKernel(const Context& context, std::string_view arguments, std::string_view operation,
                    const KernelOptions& options = {})
      : core_(detail::make_elementwise(context, arguments, operation, options)) {}

  /// Runs on the queue of the first array, or on a queue and a count or `Slice` of indices that precede the arguments.
  template <class... Arguments>
  Event operator()(const Arguments&... arguments) const {
    return detail::call_elementwise(core_, {detail::TemplateArgument(arguments)...});
  }

 private:
  std::shared_ptr<const detail::ElementwiseTemplate> core_;
};

}  // namespace cleat
