// The untemplated core of ElementwiseKernel.
#pragma once

#include <cleat/algorithm/template/call.hpp>
#include <cleat/algorithm/template/prepare.hpp>
#include <cleat/algorithm/template/source.hpp>
#include <cleat/kernels/index/each.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace cleat::detail {

class ElementwiseTemplate {
 public:
  /// Builds the kernel of the usual call, so that its errors show now.
  ElementwiseTemplate(Context context, std::string_view arguments, std::string_view operation,
                      const KernelOptions& options)
      : context_(std::move(context)),
        signature_(make_signature("ElementwiseKernel", arguments, {{"operation", std::string(operation)}}, options)) {
    prepare_signature(context_, signature_, [&] { kernel(Queue(context_), Variant::plain(signature_)); });
  }

  Event run(TemplateArguments arguments) const {
    const TemplateCall call(signature_, arguments, context_);
    const Queue& queue = call.queue();
    if (call.size() == 0) return queue.marker();
    Event done;
    launch_each(queue, kernel(queue, call.variant()), elementwise_tiling(traits(queue.device())), call.size(),
                call.arguments(), &done);
    call.finish(&done);
    return done;
  }

 private:
  BuiltKernel& kernel(const Queue& queue, const Variant& variant) const {
    const Tiling tiling = elementwise_tiling(traits(queue.device()));
    return template_kernel(queue, signature_, variant, tiling.group, "each", [&] {
      TemplateSource source(signature_, variant);
      source.add_function({"void", "cleat_operation", "", "do {", "; } while (0);"}, signature_.snippets[0]);
      return source.finish(tiling, "each", each_source(tiling));
    });
  }

  Context context_;
  Signature signature_;
};

}  // namespace cleat::detail
