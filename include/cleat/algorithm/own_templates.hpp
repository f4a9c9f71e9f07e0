// The templates that the library's own algorithms run. Reading a template's snippets takes several times as long as a
// launch, so each is read once. The texts must not depend on sizes, since they are kept until the process ends.
#pragma once

#include <cleat/algorithm/elementwise.hpp>
#include <cleat/algorithm/template/fold.hpp>
#include <cleat/runtime/state/slots.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace cleat::detail {

/// The one `Core(arguments..., options)`. `text` holds all that the arguments say. From version 13 on, GCC would take a
/// reference for a dangling one.
template <class Core, class... Arguments>
const Core* made_once(std::string text, const KernelOptions& options, const Arguments&... arguments) {
  static Slots& cores = *new Slots;  // never destroyed, so that destructors of statics may compute
  append(text, {'\0', options.name, '\0', options.preamble, '\0', options.build_options, '\0', options.result_type});
  return &cores.get<Core>(text, [&] { return std::make_shared<Core>(arguments..., options); });
}

CLEAT_NOINLINE inline const Elementwise* own_elementwise(std::string_view arguments, std::string_view operation,
                                                         const KernelOptions& options) {
  return made_once<Elementwise>(cat({arguments, '\0', operation}), options, arguments, operation);
}

CLEAT_NOINLINE inline const Fold* own_fold(const char* name, DType type, const FoldSnippets& snippets,
                                           const KernelOptions& options = {}) {
  return made_once<Fold>(
      cat({name, '\0', describe(type), '\0', snippets.arguments, '\0', snippets.input, '\0', snippets.combine, '\0',
           snippets.neutral, '\0', snippets.output, '\0', snippets.segment_start}),
      options, name, type, snippets);
}

}  // namespace cleat::detail
