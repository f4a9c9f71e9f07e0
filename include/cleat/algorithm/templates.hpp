// The way from ElementwiseKernel, ReductionKernel and ScanKernel to their untemplated cores in template/.
#pragma once

#include <cleat/algorithm/kernel_options.hpp>
#include <cleat/algorithm/template_argument.hpp>

#include <memory>
#include <string_view>

#if CLEAT_DEFINES_API
#include <cleat/algorithm/template/elementwise.hpp>
#include <cleat/algorithm/template/fold.hpp>
#endif

namespace cleat::detail {

class ElementwiseTemplate;
class FoldTemplate;

CLEAT_API std::shared_ptr<const ElementwiseTemplate> make_elementwise(const Context& context,
                                                                      std::string_view arguments,
                                                                      std::string_view operation,
                                                                      const KernelOptions& options);
CLEAT_API Event call_elementwise(const std::shared_ptr<const ElementwiseTemplate>& core, TemplateArguments arguments);

CLEAT_API std::shared_ptr<const FoldTemplate> make_fold(const Context& context, DType type,
                                                        const FoldSnippets& snippets, const KernelOptions& options);
CLEAT_API View call_reduction(const std::shared_ptr<const FoldTemplate>& core, TemplateArguments arguments);
CLEAT_API Event call_scan(const std::shared_ptr<const FoldTemplate>& core, TemplateArguments arguments);

#if CLEAT_DEFINES_API
CLEAT_API std::shared_ptr<const ElementwiseTemplate> make_elementwise(const Context& context,
                                                                      std::string_view arguments,
                                                                      std::string_view operation,
                                                                      const KernelOptions& options) {
  return std::make_shared<ElementwiseTemplate>(context, arguments, operation, options);
}

CLEAT_API Event call_elementwise(const std::shared_ptr<const ElementwiseTemplate>& core, TemplateArguments arguments) {
  return held(core, "ElementwiseKernel").run(arguments);
}

CLEAT_API std::shared_ptr<const FoldTemplate> make_fold(const Context& context, DType type,
                                                        const FoldSnippets& snippets, const KernelOptions& options) {
  return std::make_shared<FoldTemplate>(context, type, snippets, options);
}

CLEAT_API View call_reduction(const std::shared_ptr<const FoldTemplate>& core, TemplateArguments arguments) {
  return held(core, "ReductionKernel").reduce(arguments);
}

CLEAT_API Event call_scan(const std::shared_ptr<const FoldTemplate>& core, TemplateArguments arguments) {
  return held(core, "ScanKernel").scan(arguments);
}
#endif

}  // namespace cleat::detail
