// What all kernel templates share: an argument list with what the snippets do to each argument.
#pragma once

#include <cleat/algorithm/kernel_options.hpp>
#include <cleat/algorithm/template/snippet.hpp>
#include <cleat/base/builtin_headers.hpp>
#include <cleat/runtime/launch/index_report.hpp>
#include <cleat/runtime/source/declaration.hpp>
#include <cleat/runtime/source/type_probe.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// How far the tokens of a template's snippets can be relied on.
enum class Reading {
  literal,   // no macro occurs in them
  expanded,  // the device's preprocessor has been over them
  opaque,    // they are compiled as they stand, and may do anything with any array
};

/// It holds no OpenCL object, and does not change once its template is made.
struct Signature {
  KernelOptions options;
  std::vector<Parameter> parameters;
  Parameter result;  // of a reduction or scan. Otherwise its type has no name.
  std::vector<Snippet> snippets;
  const char* size_names = "n";  // what the snippets call the number of elements
  std::string includes{};        // lines for the built-in headers

  Reading reading = Reading::opaque;
  std::vector<ArrayUse> uses{};  // by all the snippets together
  bool checks_indices = false;
  IndexSite site{};
  std::string identity{};  // all that the kernels are made of, as a cache key

  const std::string& name() const { return options.name; }
  bool is_array(size_t k) const { return parameters[k].passing != Passing::value; }
  /// A pointer to void or to an incomplete struct, which cannot be given an offset.
  bool is_untyped(size_t k) const { return is_array(k) && parameters[k].type.size == 0; }
  /// Whether the kernels are told the size of an array.
  bool is_measured(size_t k) const { return checks_indices && is_array(k) && uses[k].elsewhere; }
  bool declares(std::string_view word) const {
    for (const Parameter& parameter : parameters)
      if (parameter.name == word) return true;
    return false;
  }
};

inline constexpr size_t largest_snippet = size_t{1} << 20;

/// The preamble, and then the types of the arguments and of any result as `cleat_type<k>` and `cleat_value`.
inline Source preamble_of(const Signature& signature) {
  const auto stored = [](const Parameter& p) { return p.type_name == "bool" ? "uchar" : p.type_name; };
  std::string text = cat({signature.includes, "#line 1 \"preamble\"\n", signature.options.preamble, "\n\n"});
  for (size_t k = 0; k < signature.parameters.size(); ++k)
    append(text,
           {"#line 1 \"arguments\"\n", typedef_of(stored(signature.parameters[k]), cat({"cleat_type", k})), "\n"});
  if (!signature.result.type_name.empty())
    append(text, {"#line 1 \"result_type\"\n", typedef_of(stored(signature.result), "cleat_value"), "\n"});
  return {text, signature.options.build_options};
}

/// Works out all that follows from the snippets. `files` is the summary of an IncludeScan.
inline void read_snippets(Signature& signature, Reading reading, std::string_view files = {}) {
  signature.reading = reading;
  signature.uses.assign(signature.parameters.size(), {});
  signature.checks_indices = false;
  std::string texts;
  for (Snippet& snippet : signature.snippets) {
    SnippetReader::read(snippet, signature.parameters);
    if (reading == Reading::opaque) snippet.brackets.clear();
    for (const Bracket& bracket : snippet.brackets) signature.checks_indices |= bracket.role != Bracket::Role::at_i;
    for (size_t k = 0; k < signature.uses.size(); ++k) {
      const Parameter& parameter = signature.parameters[k];
      ArrayUse& use = snippet.uses[k];
      if (reading == Reading::opaque && signature.is_array(k)) use.add(unknown_use);
      // A row, or an array in a struct, turns into a pointer wherever it is named.
      use.may_write |= use.is_used() && parameter.type.kind == Kind::opaque;
      use.may_write &= !parameter.read_only;
      signature.uses[k].add(use);
    }
    append(texts, {snippet.text, '\0'});
  }
  signature.checks_indices &= signature.options.check_indices;
  for (const Parameter& p : signature.parameters)
    append(texts, {p.name, " ", p.type.size, static_cast<int>(p.passing), p.read_only, p.is_volatile, ","});
  signature.identity = cat({signature.name(), '\0', static_cast<int>(reading), signature.checks_indices, texts, '\0',
                            preamble_of(signature).text, '\0', signature.options.build_options, '\0', files});
}

inline std::vector<Parameter> template_parameters(std::string_view list, const std::string& name) {
  const std::string text = spliced(checked_text(list, cat({name, ": the argument list"}), largest_snippet));
  DeclarationParser parser(text, name);
  std::vector<Parameter> parameters = parser.parse();
  if (!parser.is_at_end()) refuse({name, ": the argument list has a ')' that nothing opens"});
  for (const Parameter& parameter : parameters) {
    if (parameter.passing == Passing::local)
      refuse({name, ": cannot take '", parameter.name, "': a template has no local memory"});
    if (parameter.name == "i" || starts_with(lower(parameter.name), "cleat_"))
      refuse({name, ": an argument cannot be named '", parameter.name, "'"});
  }
  return parameters;
}

/// The start of a signature, whose snippets are yet to be read. `kind` is the template's class, and the name of one
/// that has none. `result` has a size if the template combines values.
inline Signature make_signature(const char* kind, std::string_view arguments, std::vector<Snippet> snippets,
                                const KernelOptions& options, DType result = {}) {
  Signature signature{options, {}, {}, std::move(snippets)};
  const std::string& name = signature.options.name = options.name.empty() ? kind : options.name;
  signature.options.preamble = checked_text(options.preamble, cat({name, ": the preamble"}));
  signature.parameters = template_parameters(arguments, name);
  for (Snippet& snippet : signature.snippets)
    snippet.text = spliced(checked_text(snippet.text, cat({name, ": the ", snippet.label}), largest_snippet));
  if (result.size != 0) {
    signature.result.passing = Passing::value;
    signature.result.type_name = options.result_type.empty() ? cl_value_name(result) : options.result_type;
    if (signature.result.type_name.empty())
      refuse({name, " of a ", describe(result), " needs KernelOptions::result_type, its name in OpenCL C"});
    resolve_builtin(signature.result, signature.result.type_name);
  }
  signature.site.kernel = name;
  for (const Parameter& parameter : signature.parameters) signature.site.arrays.push_back(parameter.name);
  return signature;
}

}  // namespace cleat::detail
