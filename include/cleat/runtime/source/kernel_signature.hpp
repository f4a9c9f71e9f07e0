// The parameters of a user's kernel, as far as the driver, the source and the compiler tell them.
#pragma once

#include <cleat/runtime/source/declaration.hpp>
#include <cleat/runtime/source/type_probe.hpp>
#include <string>
#include <vector>

namespace cleat::detail {

/// For a driver that gives no argument info: the kernel's parameters as written, or none unless they are certain.
inline std::vector<Parameter> written_parameters(const Source& source, const std::string& kernel) {
  const IncludeScan scan(source.text, source.options);
  const std::string text = scan.inlined(source.text);
  std::string_view list;
  Tokenizer tokens(text);
  for (CToken before, name = tokens.next(); name; before = std::exchange(name, tokens.next())) {
    if (!before.is("void") || !name.is(kernel)) continue;
    const CToken open = tokens.next();
    CToken close = open;
    for (size_t depth = 1; close && depth > 0; depth = depth + (close.is("(") ? 1 : 0) - (close.is(")") ? 1 : 0))
      close = tokens.next();
    const std::string_view found = std::string_view(text).substr(open.end, close.begin - open.end);
    if (!list.empty() && list != found) return {};
    list = found;
  }
  bool is_certain = scan.knows_all_macros() && !scan.may_define(kernel);
  for_each_identifier(list, [&](std::string_view word) { is_certain &= !scan.may_define(word); });
  try {
    if (is_certain) return DeclarationParser(list, kernel).parse();
  } catch (const InvalidArgument& error) {
    log_line(LogLevel::debug, {error.what()});
  }
  return {};
}

/// Completes what the driver has said of a kernel's parameters.
inline void resolve_parameters(const Context& context, const Source& source, BuiltKernel& kernel) {
  std::vector<Parameter>& parameters = kernel.parameters;
  if (!parameters.empty() && parameters[0].type_name.empty()) {
    std::vector<Parameter> written = written_parameters(source, kernel.name);
    for (Parameter& parameter : written)
      if (is_handle_type(parameter.type_name)) parameter.passing = Passing::other;
    if (written.size() == parameters.size()) parameters = std::move(written);
  }
  std::vector<TypeQuestion> questions;
  for (Parameter& parameter : parameters) {
    // Users may have a `df64` or a `cfloat_t` of their own.
    const char* const header = header_of(parameter.type);
    if (header != nullptr && !IncludeScan(source.text, source.options).includes(header)) resolve_builtin(parameter, "");
    if (parameter.passing != Passing::other && !parameter.is_resolved)
      questions.push_back({&parameter, parameter.type_name});
  }
  resolve_types(context, source, questions);
}

}  // namespace cleat::detail
