// What all kernel templates share: their options, and an argument list with what the snippets do to each argument.
#pragma once

#include <cleat/algorithm/declaration.hpp>
#include <cleat/algorithm/snippet.hpp>
#include <cleat/base/builtin_headers.hpp>
#include <cleat/runtime/argument.hpp>
#include <cleat/runtime/type_probe.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace cleat {

/// The last, optional argument of a kernel template.
struct KernelOptions {
  std::string name{};           ///< Appears in errors, logs and traces.
  std::string preamble{};       ///< OpenCL C that goes first: types, functions and macros.
  std::string build_options{};  ///< For the OpenCL compiler.
  std::string result_type{};    ///< The name in OpenCL C of a reduction's or scan's `T`. A struct needs it.
};

namespace detail {

/// It holds no OpenCL object, and does not change once its template is made.
struct Signature {
  KernelOptions options;
  std::vector<Declaration> declarations;
  std::vector<Parameter> parameters;  // the same arguments, as the runtime checks them
  std::vector<ArrayUse> uses;         // by all the snippets together
  std::string identity;               // all the text that the kernels are made of, as a cache key
  const char* size_names = "n";       // what the snippets call the number of elements

  const std::string& name() const { return options.name; }
  bool declares(std::string_view word) const {
    for (const Declaration& declaration : declarations)
      if (declaration.name == word) return true;
    return false;
  }
};

/// What `snippet` does with an argument. The preamble's macros may reach it without the snippet naming it.
CLEAT_COLD inline ArrayUse use_in(const Signature& signature, size_t argument, std::string_view snippet) {
  const Declaration& declaration = signature.declarations[argument];
  if (!declaration.is_array) return {};
  const std::string macros = macro_definitions(signature.options.preamble, signature.options.build_options);
  ArrayUse use = find_use(blank_comments(snippet), declaration.name, contains(macros, "("));
  if (macros_reach(macros, declaration.name)) use.add({false, true, true, true});
  use.written = use.written && !declaration.is_const;
  return use;
}

/// Takes note of a snippet. `hidden` lists the names that mean something else in it.
CLEAT_COLD inline void add_snippet(Signature& signature, std::string_view snippet, std::string_view hidden = {}) {
  for (size_t k = 0; k < signature.uses.size(); ++k)
    if (!is_one_of(signature.declarations[k].name, hidden)) signature.uses[k].add(use_in(signature, k, snippet));
  append(signature.identity, {'\0', snippet});
}

/// `kind` is the template's class, and the name of one that has none. Types of the preamble are left unchecked.
CLEAT_COLD inline Signature make_signature(const char* kind, std::string_view arguments, const KernelOptions& options) {
  Signature signature{options, parse_declarations(arguments, options.name.empty() ? kind : options.name), {}, {}, {}};
  if (options.name.empty()) signature.options.name = kind;
  signature.uses.resize(signature.declarations.size());
  for (const Declaration& declaration : signature.declarations) {
    const DType type = declaration.is_bool ? dtype_of<bool>() : builtin_type(declaration.type).value_or(DType{});
    signature.parameters.push_back({declaration.name, declaration.is_bool ? "bool" : declaration.type,
                                    declaration.is_array ? Passing::global : Passing::value, declaration.is_const,
                                    type});
  }
  signature.identity = cat({signature.name(), '\0', arguments, '\0', options.preamble, '\0', options.build_options});
  return signature;
}

/// The preamble, after the built-in headers that the arguments and a `result` need.
CLEAT_COLD inline std::string preamble_of(const Signature& signature, DType result = {}) {
  std::string text = cl_include(result);
  for (const Parameter& parameter : signature.parameters)
    if (!contains(text, cl_include(parameter.type))) text += cl_include(parameter.type);
  append(text, {"#line 1 \"preamble\"\n", signature.options.preamble, "\n"});
  return text;
}

/// Asks the compiler what the preamble's types are, so that calls can be checked against them.
CLEAT_COLD inline void resolve_signature(const Context& context, Signature& signature) {
  resolve_types(context, context.device(), {preamble_of(signature), signature.options.build_options},
                signature.parameters);
  for (const Parameter& parameter : signature.parameters)
    require_type(context.device(), parameter.type, signature.name());
}

}  // namespace detail
}  // namespace cleat
