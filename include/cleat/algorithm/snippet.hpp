// Reads a template's snippets for what they do with each array, and redirects subscripts to a view's strides.
#pragma once

#include <cleat/base/text.hpp>

#include <string>
#include <string_view>

namespace cleat::detail {

/// The same text, character for character, with comments and the insides of literals turned into spaces.
CLEAT_COLD inline std::string blank_comments(std::string_view text) {
  std::string code(text);
  for (size_t at = 0; at < code.size(); ++at) {
    const std::string_view rest = text.substr(at);
    size_t end = at;
    if (starts_with(rest, "//")) {
      end = text.find('\n', at);
    } else if (starts_with(rest, "/*")) {
      end = text.find("*/", at + 2);
      if (end != std::string_view::npos) end += 2;
    } else if (rest[0] == '"' || rest[0] == '\'') {
      for (end = at + 1; end < text.size() && text[end] != rest[0]; ++end)
        if (text[end] == '\\') ++end;
      ++end;
    }
    if (end == at) continue;
    for (; at < end && at < code.size(); ++at)
      if (code[at] != '\n') code[at] = ' ';
    --at;
  }
  return code;
}

/// Where `name` next occurs as a variable rather than as a member, or npos.
CLEAT_COLD inline size_t find_variable(std::string_view code, std::string_view name, size_t from = 0) {
  for (size_t at = code.find(name, from); at != std::string_view::npos; at = code.find(name, at + 1)) {
    const size_t end = at + name.size();
    if ((at > 0 && is_word_char(code[at - 1])) || (end < code.size() && is_word_char(code[end]))) continue;
    const std::string_view before = trim(code.substr(0, at));
    if (!ends_with(before, ".") && (!ends_with(before, "->") || ends_with(before, "-->"))) return at;
  }
  return std::string_view::npos;
}

/// The position of the `]` that closes the `[` at `open`, or npos.
CLEAT_COLD inline size_t closing_bracket(std::string_view code, size_t open) {
  for (size_t at = open, depth = 0; at < code.size(); ++at) {
    if (code[at] == '[') ++depth;
    if (code[at] == ']' && --depth == 0) return at;
  }
  return std::string_view::npos;
}

/// What snippets do with one array. Where the text leaves doubt, the answer is the cautious one.
struct ArrayUse {
  bool at_i = false;        // as `name[i]`
  bool elsewhere = false;   // at any other place
  bool as_pointer = false;  // other than through a subscript, so its elements have to be contiguous
  bool written = false;

  bool is_used() const { return at_i || elsewhere; }
  void add(const ArrayUse& other) {
    at_i |= other.at_i;
    elsewhere |= other.elsewhere;
    as_pointer |= other.as_pointer;
    written |= other.written;
  }
};

/// Skips the members, further subscripts and closing parentheses that follow an element.
CLEAT_COLD inline std::string_view after_lvalue(std::string_view rest) {
  for (;;) {
    rest = trim(rest);
    size_t length = 1;
    if (starts_with(rest, "[")) {
      length = closing_bracket(rest, 0);
      if (length++ == std::string_view::npos) return {};
    } else if (starts_with(rest, ".")) {
      while (length < rest.size() && is_word_char(rest[length])) ++length;
    } else if (!starts_with(rest, ")")) {
      return rest;
    }
    rest.remove_prefix(length);
  }
}

CLEAT_COLD inline bool starts_with_assignment(std::string_view rest) {
  for (const char* op : {"++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})
    if (starts_with(rest, op)) return true;
  return starts_with(rest, "=") && !starts_with(rest, "==");
}

CLEAT_COLD inline bool ends_with_address_of(std::string_view before) {
  if (!ends_with(before, "&") || ends_with(before, "&&")) return false;
  before = trim(before.substr(0, before.size() - 1));
  return before.empty() || !(is_word_char(before.back()) || before.back() == ']');
}

/// `code` has no comments. With `has_macros`, a call may be a macro that assigns to its argument.
CLEAT_COLD inline ArrayUse find_use(std::string_view code, std::string_view name, bool has_macros) {
  constexpr ArrayUse unknown{false, true, true, true};
  ArrayUse use;
  for (size_t at = find_variable(code, name); at != std::string_view::npos; at = find_variable(code, name, at + 1)) {
    const std::string_view rest = trim(code.substr(at + name.size()));
    const size_t close = starts_with(rest, "[") ? closing_bracket(rest, 0) : std::string_view::npos;
    if (close == std::string_view::npos) {
      use.add(unknown);
      continue;
    }
    (trim(rest.substr(1, close - 1)) == "i" ? use.at_i : use.elsewhere) = true;

    std::string_view before = trim(code.substr(0, at));
    const bool is_argument = ends_with(before, "(") || ends_with(before, ",");
    while (ends_with(before, "(")) before = trim(before.substr(0, before.size() - 1));
    const std::string_view next = trim(rest.substr(close + 1));
    if (ends_with_address_of(before)) use.add(unknown);
    if (starts_with_assignment(after_lvalue(next)) || ends_with(before, "++") || ends_with(before, "--"))
      use.written = true;
    // A member may be an array, which a call then receives as a pointer.
    const bool has_member = starts_with(next, ".");
    const std::string_view end = has_member ? after_lvalue(next.substr(0, next.find(')'))) : next;
    const bool stands_alone = end.empty() || starts_with(end, ")") || starts_with(end, ",");
    if (is_argument && stands_alone && (has_macros || has_member)) use.written = true;
  }
  return use;
}

/// Turns every `name[index]` into `name[function(index)]`.
CLEAT_COLD inline std::string redirect_subscripts(std::string text, std::string_view name, std::string_view function) {
  std::string code = blank_comments(text);
  for (size_t at = find_variable(code, name); at != std::string::npos; at = find_variable(code, name, at + 1)) {
    const size_t open = code.find('[', at), close = closing_bracket(code, open);
    if (close == std::string::npos) break;
    for (std::string* copy : {&text, &code}) {
      copy->insert(close, ")");
      copy->insert(open + 1, cat({function, "("}));
    }
  }
  return text;
}

/// The macros that a preamble and build options define, one on each line, from its name on.
CLEAT_COLD inline std::string macro_definitions(std::string_view preamble, std::string_view build_options) {
  std::string code = blank_comments(preamble), lines;
  replace_all(code, "\\\n", " ");
  for (const std::string& line : split(code, '\n')) {
    const std::string_view text = trim(line);
    if (starts_with(text, "#") && starts_with(trim(text.substr(1)), "define"))
      append(lines, {trim(trim(text.substr(1)).substr(6)), "\n"});
  }
  for (size_t at = build_options.find("-D"); at != std::string_view::npos; at = build_options.find("-D", at + 1)) {
    const std::string_view rest = trim(build_options.substr(at + 2));
    if (at == 0 || is_space(build_options[at - 1])) append(lines, {rest.substr(0, rest.find(" -")), "\n"});
  }
  return lines;
}

inline std::string_view leading_word(std::string_view text) {
  size_t length = 0;
  while (length < text.size() && is_word_char(text[length])) ++length;
  return text.substr(0, length);
}

/// Whether one of the `definitions` mentions a variable, other than as a parameter of its own.
CLEAT_COLD inline bool macros_reach(std::string_view definitions, std::string_view name) {
  for (const std::string& line : split(definitions, '\n')) {
    const std::string_view rest = std::string_view(line).substr(leading_word(line).size());
    const bool is_parameter = starts_with(rest, "(") && contains_word(rest.substr(0, rest.find(')')), name);
    if (!is_parameter && find_variable(rest, name) != std::string_view::npos) return true;
  }
  return false;
}

/// `#undef` lines for the `definitions`, whose names could clash with a kernel's own.
CLEAT_COLD inline std::string undefine_macros(std::string_view definitions) {
  std::string lines;
  for (const std::string& line : split(definitions, '\n'))
    if (!leading_word(line).empty()) append(lines, {"#undef ", leading_word(line), "\n"});
  return lines;
}

}  // namespace cleat::detail
