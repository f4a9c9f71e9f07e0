// What the fuzzer and its seeded twin in the tests do with one input: an argument list, an `@`, and a snippet.
#pragma once

#include <cleat/algorithm/template/expansion.hpp>
#include <cleat/algorithm/template/source.hpp>

#include <stdexcept>
#include <string>
#include <string_view>

namespace template_fuzz {

namespace detail = cleat::detail;

inline void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

/// The tokens outside directives, which must cover the text in order.
inline std::string listed_tokens(const std::string& text) {
  std::string listed;
  size_t reached = 0;
  detail::Tokenizer tokens(text);
  while (const detail::CToken token = tokens.next()) {
    require(reached <= token.begin && token.begin < token.end && token.end <= text.size(), "tokens go forward");
    reached = token.end;
    if (!token.is_directive()) detail::append(listed, {token.text, "\n"});
  }
  return listed;
}

/// Takes `input` as far as kernel source, and says whether it got there. Whatever else than an InvalidArgument comes
/// out is a fault.
inline bool reads(std::string_view input) {
  const std::string text = detail::spliced(input);
  require(listed_tokens(detail::spaced(text)) == listed_tokens(text), "spacing changes no token");
  detail::with_builtin_headers(text);
  detail::SnippetQuoter quoter;
  quoter.add(text);
  quoter.unquote(text);
  try {
    const size_t at = std::min(input.find('@'), input.size());
    detail::Signature signature = detail::make_signature(
        "fuzz", input.substr(0, at), {{"operation", std::string(input.substr(std::min(at + 1, input.size())))}}, {});
    detail::read_snippets(signature, detail::Reading::expanded);
    const detail::Snippet& snippet = signature.snippets[0];
    for (const detail::Bracket& bracket : snippet.brackets)
      require(detail::contains(bracket.closes ? "]:" : "[:",
                               snippet.text.substr(bracket.position - (bracket.closes ? 0 : 1), 1)),
              "insertions are made at brackets");
    detail::Variant variant = detail::Variant::plain(signature);
    for (detail::Variant::Passed& passed : variant.arguments) passed.locator.rank = passed.in_memory ? 2 : 0;
    detail::TemplateSource(signature, variant).add_function({"void", "operation", "", "", ""}, snippet);
    return true;
  } catch (const cleat::InvalidArgument&) {
    return false;
  }
}

}  // namespace template_fuzz
