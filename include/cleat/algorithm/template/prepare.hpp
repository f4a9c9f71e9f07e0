// Prepares a template for its context: finds its headers, resolves its types and expands its macros.
#pragma once

#include <cleat/algorithm/template/expansion.hpp>
#include <cleat/algorithm/template/signature.hpp>
#include <cleat/device/fp64.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// The preamble and all the snippets, spliced.
inline std::string all_text_of(const Signature& signature) {
  std::string text = spliced(preamble_of(signature).text);
  for (const Snippet& snippet : signature.snippets) append(text, {"\n", snippet.text});
  return text;
}

/// The built-in header that defines a name, or null.
inline const char* header_defining(std::string_view name) {
  const bool is_complex = starts_with(name, "cfloat_") || starts_with(name, "cdouble_");
  const char* const header = is_complex ? complex_header : starts_with(name, "df64") ? df64_header : nullptr;
  return header != nullptr && contains_word(builtin_header_text(header), name) ? header : nullptr;
}

/// Includes each built-in header whose names are used, unless the preamble has its own things by those names.
inline void find_headers(Signature& signature) {
  signature.includes.clear();
  const std::string text = all_text_of(signature);
  const IncludeScan scan(text, signature.options.build_options);
  std::string wanted, replaced;
  std::string named = scan.inlined(text);
  for (const std::string& definition : option_values(signature.options.build_options, "-D"))
    append(named, {"\n", definition});
  for (const std::string& name : exposed_names(named))
    if (const char* header = header_defining(name)) append(scan.may_define(name) ? replaced : wanted, {header, " "});
  if (wanted.empty()) return;

  const std::string preamble = scan.inlined(signature.options.preamble);
  Tokenizer tokens(preamble);
  size_t depth = 0;
  for (CToken before, token = tokens.next(), next = tokens.next(); token;
       before = std::exchange(token, std::exchange(next, tokens.next()))) {
    depth = token.is("( {") ? depth + 1 : token.is(") }") && depth > 0 ? depth - 1 : depth;
    const bool is_declared = depth == 0 && (before.is_identifier() || before.is("} * )")) && next.is("( ;");
    if (const char* header = is_declared ? header_defining(token.text) : nullptr) append(replaced, {header, " "});
  }
  for (const char* header : {complex_header, df64_header})
    if (contains(wanted, header) && !contains(replaced, header))
      append(signature.includes, {"#include <", header, ">\n"});
}

/// Asks the compiler about every type that is not certain to be a built-in one.
inline void resolve_signature(const Context& context, Signature& signature, const IncludeScan& scan) {
  std::vector<TypeQuestion> questions;
  const auto consider = [&](Parameter& parameter, const std::string& spelling) {
    resolve_builtin(parameter, parameter.type_name);
    const char* const header = header_of(parameter.type);
    const bool is_other = header != nullptr ? !scan.includes(header) : !scan.knows_all_macros();
    if (parameter.type_name == "bool" || (parameter.is_resolved && !is_other && !scan.may_define(parameter.type_name)))
      return;
    resolve_builtin(parameter, "");
    questions.push_back({&parameter, spelling});
  };
  for (size_t k = 0; k < signature.parameters.size(); ++k) consider(signature.parameters[k], cat({"cleat_type", k}));
  if (!signature.result.type_name.empty()) consider(signature.result, "cleat_value");
  resolve_types(context, preamble_of(signature), questions);
  for (const Parameter& parameter : signature.parameters)
    require_type(context.device(), parameter.type, signature.name());
}

/// Whether the preprocessor is certain to leave a snippet's tokens as they are, but for the driver's own macros.
inline bool is_literal(const Snippet& snippet, const IncludeScan& scan) {
  bool is_plain = scan.knows_all_macros();
  for_each_identifier(snippet.text, [&](std::string_view name) { is_plain &= !scan.may_define(name); });
  Tokenizer tokens(snippet.text);
  while (const CToken token = tokens.next()) is_plain &= !token.is_directive() || Tokenizer(token).next().is("pragma");
  return is_plain;
}

/// Settles how the snippets are read, short of `opaque`, or returns false.
inline bool see_through(const Context& context, Signature& signature, const IncludeScan& scan) {
  // In C++, any function may take a reference.
  if (!scan.reads_options() || contains(lower(signature.options.build_options), "-cl-std=clc++")) return false;
  bool all_literal = true;
  for (const Snippet& snippet : signature.snippets) all_literal &= is_literal(snippet, scan);
  if (!all_literal && !expand_macros(context, preamble_of(signature), scan, signature.snippets)) return false;
  for (const Snippet& snippet : signature.snippets)
    checked_text(snippet.text, cat({signature.name(), ": the ", snippet.label, " with its macros expanded"}),
                 16 * largest_snippet);
  read_snippets(signature, all_literal ? Reading::literal : Reading::expanded, scan.summary());
  return true;
}

/// Completes the signature, and calls `build()` so that errors show now. Their log is always of the text as it
/// was written, since that is tried last.
template <class Build>
void prepare_signature(const Context& context, Signature& signature, const Build& build) {
  find_headers(signature);
  const IncludeScan scan(all_text_of(signature), signature.options.build_options);
  resolve_signature(context, signature, scan);
  const std::vector<Snippet> written = signature.snippets;
  if (see_through(context, signature, scan)) {
    try {
      return build();
    } catch (const BuildError& error) {
      if (signature.reading == Reading::literal && !signature.checks_indices) throw;
      log_line(LogLevel::debug, {"a template fails as cleat has rewritten it: ", error.what()});
    }
  }
  signature.snippets = written;
  read_snippets(signature, Reading::opaque, scan.summary());
  build();
  if (signature.options.check_indices)
    warn_once({"the snippets of '", signature.name(), "' cannot be analysed, so their indices are not checked"});
}

}  // namespace cleat::detail
