// Has the device's own preprocessor expand the macros in a template's snippets, so that what cleat reads is what runs.
#pragma once

#include <cleat/algorithm/template/snippet.hpp>
#include <cleat/runtime/source/probe.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// Spliced text with spaces between the tokens that would run together when a macro's result is turned into a string:
/// `-X`, where X is `-1`, would read as `--1`.
inline std::string spaced(std::string_view text, Tokenizer tokens) {
  constexpr char joining[] = "+ - & / ++ --";
  std::string out;
  size_t copied = 0;
  for (CToken before, token = tokens.next(); token; before = std::exchange(token, tokens.next())) {
    out += text.substr(copied, token.begin - copied);
    copied = token.begin;
    if (token.is(joining) || before.is(joining) || (before.is(")") && token.kind != CToken::Kind::punctuator))
      out += ' ';
    if (!token.is_directive() || !Tokenizer(token).next().is("define")) continue;
    append(out, {"#", spaced(token.text, Tokenizer(token))});
    copied = token.end;
  }
  return out.append(text.substr(copied));
}

inline std::string spaced(std::string_view text) { return spaced(text, Tokenizer(text)); }

/// The snippets as a string constant: a line for each stretch between two `#define`s, and an empty line after each.
class SnippetQuoter {
 public:
  void add(std::string_view text) {
    size_t copied = 0;
    source_ += open;
    Tokenizer tokens(text);
    while (const CToken token = tokens.next()) {
      Tokenizer inner(token);
      const CToken name = token.is_directive() ? inner.next() : CToken{};
      if (!name.is("define undef pragma line")) continue;  // a macro's argument may hold conditions
      source_ += text.substr(copied, token.begin - copied);
      copied = token.end;
      if (name.is("define undef")) append(source_, {close, "\n#", token.text, open});
      if (!name.is("pragma")) continue;
      const CToken word = inner.next();
      const size_t kept = word.is("unroll") ? word.end : token.text.size();  // the count may be a macro
      append(source_, {" cleat_pragma", pragmas_.size(), "_ ", token.text.substr(kept), "\ncleat_line_end"});
      pragmas_.emplace_back(token.text.substr(0, kept));
    }
    append(source_, {text.substr(copied), close, " \"\\n\""});
  }

  std::string source() const {
    return cat(
        {"\n#define CLEAT_TEXT(cleat_text) #cleat_text\n#define CLEAT_QUOTE(cleat_text) CLEAT_TEXT(cleat_text)\n",
         "__constant char cleat_answer[] =", source_, ";"});
  }

  /// The snippets, from the bytes of that constant. Fewer if it is garbled.
  std::vector<std::string> unquote(std::string_view answer) const {
    std::vector<std::string> texts;
    std::string text;
    for (const std::string& line : split(answer, '\n')) {
      if (starts_with(line, "(") && ends_with(line, ")")) {
        append(text, {std::string_view(line).substr(1, line.size() - 2), "\n"});
        continue;
      }
      if (!line.empty()) break;
      for (size_t k = 0; k < pragmas_.size(); ++k)
        replace_all(text, cat({"cleat_pragma", k, "_"}), cat({"\n#", pragmas_[k]}));
      replace_all(text, "cleat_line_end", "\n");
      texts.push_back(std::exchange(text, {}));
    }
    return texts;
  }

 private:
  static constexpr char open[] = "\nCLEAT_QUOTE((\n", close[] = "\n)) \"\\n\"";
  std::string source_;
  std::vector<std::string> pragmas_;
};

/// Replaces the text of each snippet by its expansion after `preamble`, or changes nothing and returns false. `scan`
/// has seen them all. Blocks.
inline bool expand_macros(const Context& context, const Source& preamble, const IncludeScan& scan,
                          std::vector<Snippet>& snippets) {
  std::string text;
  for (const std::string& definition : option_values(preamble.options, "-D")) {
    const size_t equals = std::min(definition.find('='), definition.size());
    const std::string_view head = std::string_view(definition).substr(0, equals);
    const std::string body = equals < definition.size() ? definition.substr(equals + 1) : "";
    if (spaced(body) != body)
      append(text, {"#undef ", defined_name(head), "\n#define ", head, " ", spaced(body), "\n"});
  }
  SnippetQuoter quoter;
  for (const Snippet& snippet : snippets) quoter.add(spaced(scan.inlined(snippet.text, true)));
  append(text, {spaced(scan.inlined(preamble.text, true)), quoter.source()});
  std::vector<std::string> texts = quoter.unquote(probe(context, {text, preamble.options}, "").value_or("?"));
  if (texts.size() != snippets.size()) return false;
  for (size_t k = 0; k < texts.size(); ++k) snippets[k].text = std::move(texts[k]);
  return true;
}

}  // namespace cleat::detail
