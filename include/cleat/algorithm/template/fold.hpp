// The untemplated core of ReductionKernel and ScanKernel, which turns their snippets into the functions of a fold.
#pragma once

#include <cleat/algorithm/template/call.hpp>
#include <cleat/algorithm/template/prepare.hpp>
#include <cleat/algorithm/template/source.hpp>
#include <cleat/kernels/scan/fold.hpp>

#include <string>
#include <utility>

namespace cleat::detail {

class FoldTemplate {
 public:
  /// `type` is that of the values that are combined. Builds a kernel of the usual call, so that errors show now.
  FoldTemplate(Context context, DType type, const FoldSnippets& snippets, const KernelOptions& options)
      : context_(std::move(context)),
        signature_(
            make_signature(snippets.output ? "ScanKernel" : "ReductionKernel", snippets.arguments,
                           {{"input", std::string(snippets.input)},
                            {"operator", std::string(snippets.combine), false, "a b"},
                            {"neutral", std::string(snippets.neutral), false},
                            {"output", std::string(snippets.output.value_or("")), true, "item prev_item last_item"},
                            {"segment_start", std::string(snippets.segment_start)}},
                           options, type)),
        goal_(snippets.output ? FoldLevels::Goal::scan : FoldLevels::Goal::reduce),
        form_{type, static_cast<bool>(Tokenizer(segment_start().text).next())} {
    if (snippets.output) signature_.size_names = "n N";
    require_type(context_.device(), type, signature_.name());
    prepare_signature(context_, signature_, [&] {
      const Parameter& result = signature_.result;
      if (result.is_resolved && !types_match(type, result.type))
        refuse({signature_.name(), ": the result_type '", result.type_name, "' is a ", describe(result.type),
                " on the device, and the host's type is a ", describe(type)});
      study_snippets();
      levels(Queue(context_), Variant::plain(signature_), 0);
    });
  }

  /// An array of rank 0.
  View reduce(TemplateArguments arguments) const {
    const TemplateCall call(signature_, arguments, context_);
    const Storage result = levels(call.queue(), call.variant(), call.size()).reduce(call.arguments());
    call.finish(nullptr);
    return {row_major({}), call.queue(), result, form_.type};
  }

  Event scan(TemplateArguments arguments) const {
    const TemplateCall call(signature_, arguments, context_);
    if (call.size() == 0) return call.queue().marker();
    Event done;
    levels(call.queue(), call.variant(), call.size()).scan(call.arguments(), &done);
    call.finish(&done);
    return done;
  }

 private:
  const Snippet& input() const { return signature_.snippets[0]; }
  const Snippet& combine() const { return signature_.snippets[1]; }
  const Snippet& neutral() const { return signature_.snippets[2]; }
  const Snippet& output() const { return signature_.snippets[3]; }
  const Snippet& segment_start() const { return signature_.snippets[4]; }

  void study_snippets() {
    form_.operator_sees_segments = combine().mentions("across_seg_boundary");
    form_.uses_last_item = signature_.reading == Reading::opaque || output().mentions("last_item");
    form_.reads_other_outputs = false;
    for (size_t k = 0; k < signature_.uses.size(); ++k) {
      const bool is_input = input().uses[k].is_used() || segment_start().uses[k].is_used();
      form_.reads_other_outputs |= is_input && output().uses[k].may_write && signature_.uses[k].elsewhere;
      if (signature_.reading != Reading::opaque && output().uses[k].assigned &&
          (combine().uses[k].is_used() || neutral().uses[k].is_used()))
        refuse({signature_.name(), ": the operator reads '", signature_.parameters[k].name,
                "' while the output writes it. Pass that array twice, once for each."});
    }
  }

  FoldLevels levels(const Queue& queue, const Variant& variant, size_t n) const {
    return {queue, form_, goal_, n, [&](const FoldRole& role, const Tiling& tiling) -> BuiltKernel& {
              return template_kernel(queue, signature_, variant, tiling.group, role.name,
                                     [&] { return source(tiling, variant, role); });
            }};
  }

  Source source(const Tiling& tiling, const Variant& variant, const FoldRole& role) const {
    const char* const give = form_.type.kind == Kind::boolean ? "return (bool)(" : "return (";
    TemplateSource text(signature_, variant);
    text.add_function({"cleat_value", "cleat_neutral", "", give, ");"}, neutral());
    text.add_function({"cleat_value", "cleat_input", "", give, ");"}, input());
    // rusticl passes structs by reference, so a preamble's function that changes its parameter is given copies.
    text.add_function(
        {"cleat_value", "cleat_operator", ", cleat_value cleat_a, cleat_value cleat_b, bool across_seg_boundary",
         cat({"cleat_value a = cleat_a, b = cleat_b; ", give}), ");"},
        combine());
    if (form_.is_segmented)
      text.add_function({"bool", "cleat_starts_segment", ", cleat_value cleat_item",
                         signature_.declares("a") ? "return (" : "const cleat_value a = cleat_item; return (", ");"},
                        segment_start());
    if (role.scans)
      text.add_function(
          {"void", "cleat_output", ", cleat_value item, cleat_value prev_item, cleat_value last_item", "{", "; }"},
          output());
    return text.finish(tiling, role.name, fold_source(form_, role, tiling));
  }

  Context context_;
  Signature signature_;
  FoldLevels::Goal goal_;
  FoldForm form_;
};

}  // namespace cleat::detail
