// Writes a template's OpenCL C. Each snippet becomes a function of its own, so its names clash with nothing else.
#pragma once

#include <cleat/algorithm/signature.hpp>
#include <cleat/algorithm/template_call.hpp>
#include <cleat/algorithm/tiling.hpp>

#include <initializer_list>
#include <string>
#include <string_view>

namespace cleat::detail {

/// The kernels see the arguments only as the macros CLEAT_PARAMS and CLEAT_ARGS, in the order of TemplateCall.
class TemplateSource {
 public:
  CLEAT_COLD TemplateSource(const Signature& signature, std::string_view letters, DType result = {})
      : signature_(signature), variant_(letters), text_(preamble_of(signature, result)) {
    text_ += inlining_source;
    std::string parameters, arguments;
    const auto add = [&](std::string_view type, const std::string& name) {
      append(parameters, {type, " ", name, ", "});
      append(arguments, {name, ", "});
    };
    for (size_t k = 0; k < signature.declarations.size(); ++k) {
      append(text_, {"#line 1 \"arguments\"\ntypedef ", signature.declarations[k].type, " cleat_type", k, ";\n"});
      if (variant_[k] == variant::value) {
        add(cat({"cleat_type", k}), cat({"cleat_argument", k}));
        continue;
      }
      add(cat({pointer_type(k), variant_.back() == variant::distinct ? " restrict" : ""}), cat({"cleat_argument", k}));
      add("long", cat({"cleat_offset", k}));
      for (size_t axis = 0; axis < strided_rank(k); ++axis) {
        add("long", cat({"cleat_step", k, "_", axis}));
        if (axis > 0) add("long", cat({"cleat_extent", k, "_", axis}));
      }
    }
    // Only the kernel says `restrict`, which holds for the functions that are inlined into it.
    std::string plain = parameters;
    replace_all(plain, " restrict ", " ");
    append(text_, {"#define CLEAT_KERNEL_PARAMS ", parameters, "long cleat_n\n#define CLEAT_PARAMS ", plain,
                   "long cleat_n\n#define CLEAT_ARGS ", arguments, "cleat_n\n"});
    for (size_t k = 0; k < signature.declarations.size(); ++k)
      if (strided_rank(k) > 0) add_locator(k);
  }

  void add(std::initializer_list<Piece> text) { append(text_, text); }

  struct Function {
    std::string_view head;    // up to the opening brace
    std::string_view hidden;  // the arguments that its own parameters hide
    std::string_view label;   // what build logs call the snippet
    std::string_view before, snippet, after;
  };

  CLEAT_COLD void add_function(const Function& function) {
    add({"CLEAT_FUNCTION ", function.head, " {\n"});
    for (const char* size : {"n", "N"})
      if (is_one_of(size, signature_.size_names) && !signature_.declares(size))
        add({"#ifndef ", size, "\n  const long ", size, " = cleat_n;\n#endif\n"});
    std::string snippet(function.snippet);
    for (size_t k = 0; k < signature_.declarations.size(); ++k) {
      const std::string& name = signature_.declarations[k].name;
      if (is_one_of(name, function.hidden)) continue;
      if (signature_.declarations[k].is_array) {
        add({"  ", pointer_type(k), " ", name, " = cleat_argument", k, " + cleat_offset", k, ";\n"});
      } else {
        add({"  cleat_type", k, " ", name, " = cleat_argument", k,
             variant_[k] == variant::value ? "" : cat({"[cleat_offset", k, "]"}), ";\n"});
      }
      if (strided_rank(k) > 0) snippet = redirect_subscripts(snippet, name, cat({"CLEAT_AT", k}));
    }
    add({"  ", function.before, "\n#line 1 \"", function.label, "\"\n", snippet, "\n", function.after, "\n}\n"});
  }

  /// Ends with the kernel's own text, which names its kernel CLEAT_KERNEL.
  CLEAT_COLD Source finish(const Tiling& tiling, std::string_view role, std::initializer_list<Piece> kernel) {
    const KernelOptions& options = signature_.options;
    add({undefine_macros(macro_definitions(options.preamble, options.build_options)), "#define CLEAT_KERNEL ",
         is_letter(options.name[0]) ? "" : "kernel_", id_stem(options.name), "_", role, "\n#define CLEAT_GROUP ",
         tiling.group, "\n#define CLEAT_ITEMS ", tiling.items, "\n#line 1 \"cleat\"\n"});
    add(kernel);
    // PoCL would print a count of warnings on standard error.
    return {text_, cat({contains(options.build_options, "-W") ? "" : "-w ", options.build_options})};
  }

 private:
  size_t strided_rank(size_t k) const {
    if (variant_[k] >= 'a') return 0;
    return static_cast<size_t>(variant_[k] - (variant_[k] > variant::strided ? variant::strided : variant::huge));
  }

  std::string pointer_type(size_t k) const {
    const Declaration& declaration = signature_.declarations[k];
    return cat({"__global ", declaration.is_const ? "const " : "", declaration.is_volatile ? "volatile " : "",
                "cleat_type", k, "*"});
  }

  // CLEAT_AT<k>(index) is where a strided view keeps the element with that row-major index.
  void add_locator(size_t k) {
    const char* const index = variant_[k] > variant::strided ? "uint" : "ulong";  // dividing longs is far slower
    add({"CLEAT_FUNCTION long cleat_locate", k, "(CLEAT_PARAMS, ", index, " cleat_index) {\n  long cleat_at = 0;\n"});
    for (size_t axis = strided_rank(k); --axis > 0;)
      add({"  cleat_at += (long)cleat_index * cleat_step", k, "_", axis, ";\n  cleat_index /= (", index,
           ")cleat_extent", k, "_", axis, ";\n"});
    add({"  return cleat_at + (long)cleat_index * cleat_step", k, "_0;\n}\n#define CLEAT_AT", k,
         "(cleat_index) cleat_locate", k, "(CLEAT_ARGS, cleat_index)\n"});
  }

  const Signature& signature_;
  std::string_view variant_;
  std::string text_;
};

/// The kernel in a `role` of a template, for a variant. The preamble may define other kernels beside it.
template <class MakeSource>
BuiltKernel& template_kernel(const Queue& queue, const Signature& signature, std::string_view letters,
                             std::string_view role, const MakeSource& make_source) {
  BuiltProgram& program =
      cached_program(queue, cat({"template ", role, " ", letters, " ", signature.identity}), make_source);
  for (BuiltKernel& kernel : program.kernels)
    if (contains(kernel.name, id_stem(signature.name())) && ends_with(kernel.name, role)) return kernel;
  return program.kernel(role);
}

}  // namespace cleat::detail
