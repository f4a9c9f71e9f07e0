// Writes a template's OpenCL C. Each snippet becomes a function of its own, so its names clash with nothing else.
#pragma once

#include <cleat/algorithm/template/variant.hpp>
#include <cleat/kernels/tiling.hpp>
#include <cleat/runtime/launch/index_report.hpp>

#include <initializer_list>
#include <string>
#include <string_view>

namespace cleat::detail {

// A function leaves at the first index that is out of range, so no loop runs on with bounds that it could not read.
inline constexpr char index_check_source[] = R"(
#define CLEAT_WITHIN(cleat_array, cleat_size, cleat_slack) \
  if (__builtin_expect((unsigned long)cleat_at >= (unsigned long)(cleat_size) + cleat_slack, 0)) { \
    cleat_stray_array = cleat_array; \
    cleat_stray_index = cleat_at; \
    cleat_stray_size = cleat_size; \
    goto cleat_stray; \
  }
)";

/// What a template's kernel is called in logs and traces.
inline std::string kernel_name(const Signature& signature, std::string_view role) {
  const std::string stem = id_stem(signature.name()).substr(0, 64);
  return cat({!stem.empty() && is_letter(stem[0]) ? "" : "kernel_", stem, "_", role});
}

/// The kernels see the arguments only as the macros CLEAT_PARAMS and CLEAT_ARGS, in the order of TemplateCall.
class TemplateSource {
 public:
  TemplateSource(const Signature& signature, const Variant& variant)
      : signature_(signature), variant_(variant), text_(inlining_source) {
    ParameterMacros macros;
    for (size_t k = 0; k < variant.arguments.size(); ++k) {
      if (!variant.arguments[k].in_memory) {
        macros.add(cat({"cleat_type", k}), cat({"cleat_argument", k}));
        continue;
      }
      macros.add(pointer_to(k, cat({"cleat_type", k})), cat({"cleat_argument", k}), !variant.is_aliased);
      macros.add("long", cat({"cleat_offset", k}));
      if (signature.is_measured(k)) macros.add("long", cat({"cleat_size", k}));
      for (const std::string& name : variant.arguments[k].locator.parameters(k)) macros.add("long", name);
    }
    if (variant.is_ranged) {
      macros.add("long", "cleat_start");
      macros.add("long", "cleat_step");
    }
    if (signature.checks_indices) {
      macros.add("__global long*", "cleat_report");
      macros.add("int", "cleat_site");
      add({index_report_source, index_check_source});
    }
    add({macros.source()});
    for (size_t k = 0; k < variant.arguments.size(); ++k) add({variant.arguments[k].locator.source(k)});
  }

  struct Function {
    std::string_view result, name;
    std::string_view parameters;  // after CLEAT_PARAMS, and after the element's number if the snippet has an `i`
    std::string_view before, after;
  };

  void add_function(const Function& function, const Snippet& snippet) {
    const bool is_expanded = signature_.reading == Reading::expanded;
    bool checks = false;
    for (const Bracket& bracket : snippet.brackets) checks |= is_checked(bracket);
    add({"CLEAT_FUNCTION ", function.result, " ", function.name, "(CLEAT_PARAMS",
         snippet.has_index ? ", long cleat_i" : "", function.parameters, ") {\n"});
    if (snippet.has_index) add({"  long i = ", variant_.is_ranged ? "cleat_start + cleat_step * " : "", "cleat_i;\n"});
    for (const char* size : {"n", "N"})
      if (is_one_of(size, signature_.size_names) && !signature_.declares(size))
        add({"#ifndef ", size, "\n  const long ", size, " = cleat_n;\n#endif\n"});
    for (size_t k = 0; k < variant_.arguments.size(); ++k)
      if (!is_one_of(signature_.parameters[k].name, snippet.hidden)) declare(k, snippet);
    if (checks) add({"  int cleat_stray_array;\n  long cleat_stray_index, cleat_stray_size;\n"});

    // What is left of a macro's name in its own expansion must stay as it is.
    std::vector<std::string> names = is_expanded ? exposed_names(snippet.text) : std::vector<std::string>();
    for (std::string& name : names) name = name == skip_macro ? "cleat_none" : name;
    add({"  ", function.before, "\n", saving_macros(names), lines_for(names, "#undef "), "#line 1 \"", snippet.label,
         "\"\n", rewritten(snippet), "\n", restoring_macros(names), function.after, "\n"});
    if (checks) add_stray_exit(function.result);
    add({"}\n"});
  }

  /// Ends with the kernel's own text, which names its kernel CLEAT_KERNEL.
  Source finish(const Tiling& tiling, std::string_view role, std::string_view kernel) const {
    Source source = preamble_of(signature_);
    const std::string skipping = cat({"#define ", skip_macro, " return\n"});
    const std::string own = cat({tiling_macros(kernel_name(signature_, role), tiling), "#line 1 \"cleat\"\n", kernel});
    // Only snippets that have not been seen through still need the user's macros.
    const bool needs_macros = signature_.reading == Reading::opaque;
    if (needs_macros) append(source.text, {skipping, text_});
    source = followed_by(std::move(source), needs_macros ? own : cat({skipping, text_, own}));
    // PoCL would print a count of warnings on standard error.
    if (option_values(source.options, "-W").empty()) source.options.insert(0, "-w ");
    return source;
  }

 private:
  static constexpr char skip_macro[] = "PYOPENCL_ELWISE_CONTINUE";

  void add(std::initializer_list<Piece> text) { append(text_, text); }

  std::string pointer_to(size_t k, std::string_view type) const {
    const Parameter& parameter = signature_.parameters[k];
    return cat({"__global ", parameter.read_only ? "const " : "", parameter.is_volatile ? "volatile " : "", type, "*"});
  }

  void declare(size_t k, const Snippet& snippet) {
    const Variant::Passed& passed = variant_.arguments[k];
    const std::string& name = signature_.parameters[k].name;
    const std::string type = cat({"cleat_type", k}), argument = cat({"cleat_argument", k}),
                      offset = cat({"cleat_offset", k});
    if (!signature_.is_array(k)) {
      add({"  ", type, " ", name, " = ", argument, passed.in_memory ? cat({"[", offset, "]"}) : "", ";\n"});
    } else if (!passed.is_fetched) {
      const std::string pointer = pointer_to(k, passed.holds_bools ? "bool" : type);
      add({"  ", pointer, " ", name, " = (", pointer, ")", argument, signature_.is_untyped(k) ? "" : " + " + offset,
           ";\n"});
    } else if (snippet.uses[k].at_i) {
      add({"  const ", type, " ", name, "[1] = {", argument, "[", offset, " + ", locating(k), "(i))]};\n"});
    }
  }

  /// What goes before an index in parentheses, and a further `)`, to make it an offset.
  std::string locating(size_t k) const {
    return variant_.arguments[k].locator.rank > 0 ? cat({"cleat_locate", k, "(CLEAT_ARGS, "}) : "(";
  }

  bool is_checked(const Bracket& bracket) const {
    return signature_.checks_indices && bracket.role != Bracket::Role::at_i;
  }

  /// What is inserted just inside a bracket.
  std::string insertion(const Bracket& bracket) const {
    const size_t k = bracket.argument;
    const bool is_inner = bracket.role == Bracket::Role::within_element;
    if (!is_inner && variant_.arguments[k].is_fetched) return bracket.closes ? ")" : "0 & (";
    const bool is_strided = !is_inner && variant_.arguments[k].locator.rank > 0;
    if (!is_checked(bracket)) return !is_strided ? "" : bracket.closes ? "))" : locating(k) + "(";
    if (!bracket.closes)
      return cat({is_strided ? locating(k) : "(", "({ const long cleat_at = 0 | ("});  // refuses a float
    const std::string size =
        is_inner ? cat({"sizeof(", bracket.row, ") / sizeof(", bracket.row, "[0])"}) : cat({"cleat_size", k});
    return cat(
        {"); CLEAT_WITHIN(", k, ", ", size, ", ", bracket.role == Bracket::Role::element_or_end, ") cleat_at; }))"});
  }

  std::string rewritten(const Snippet& snippet) const {
    std::string text;
    size_t copied = 0;
    for (const Bracket& bracket : snippet.brackets) {
      append(text, {std::string_view(snippet.text).substr(copied, bracket.position - copied), insertion(bracket)});
      copied = bracket.position;
    }
    return text.append(snippet.text, copied);
  }

  void add_stray_exit(std::string_view result) {
    const bool is_void = result == "void";
    add({is_void ? "  return;\n" : "", "cleat_stray:\n",
         "  cleat_post_stray(cleat_report, cleat_site, cleat_stray_array, cleat_stray_index, cleat_stray_size);\n"});
    if (!is_void)
      add({"  const union { char cleat_bytes[sizeof(", result, ")]; ", result,
           " cleat_zero; } cleat_none = {{0}};\n  return cleat_none.cleat_zero;\n"});
  }

  const Signature& signature_;
  const Variant& variant_;
  std::string text_;
};

/// The kernel in a `role` of a template, for a variant and a group size. The preamble may define other kernels.
template <class MakeSource>
BuiltKernel& template_kernel(const Queue& queue, const Signature& signature, const Variant& variant, size_t group,
                             std::string_view role, const MakeSource& make_source) {
  BuiltProgram& program =
      cached_program(queue, cat({"template ", role, " ", group, " ", variant.key(), signature.identity}), make_source);
  return program.kernels.size() == 1 ? program.kernels[0] : program.kernel(kernel_name(signature, role));
}

}  // namespace cleat::detail
