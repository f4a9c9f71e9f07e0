// Parses a template's argument list, such as "float a, const float *x".
#pragma once

#include <cleat/algorithm/snippet.hpp>
#include <cleat/base/error.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

struct Declaration {
  std::string name;
  std::string type;  // of the value or the element, without qualifiers, in a spelling that a kernel may take
  bool is_array = false;
  bool is_const = false;
  bool is_volatile = false;
  bool is_bool = false;  // a `uchar` to the kernel
};

inline bool is_one_of(std::string_view word, std::string_view words) { return contains_word(words, word); }

/// One spelling for each of C's integer types. OpenCL forbids `size_t` and its like in a kernel's signature.
CLEAT_COLD inline std::string canonical_type(const std::vector<std::string>& words) {
  std::string width = "int", sign;
  for (const std::string& word : words) {
    if (is_one_of(word, "unsigned size_t uintptr_t")) sign = "u";
    if (is_one_of(word, "char short long")) {
      width = word;
    } else if (is_one_of(word, "size_t uintptr_t ptrdiff_t intptr_t")) {
      width = "long";
    } else if (!is_one_of(word, "int signed unsigned")) {
      return join(words, " ");
    }
  }
  return cat({sign, width});
}

CLEAT_COLD inline Declaration parse_declaration(std::string_view text, std::string_view operation) {
  const auto reject = [&](std::string_view why) { refuse({operation, ": cannot take '", text, "': ", why}); };
  constexpr char expected[] = "write each argument as 'type name' or 'type *name'";
  Declaration declaration;
  std::vector<std::string> words;
  size_t words_before_star = 0;
  for (std::string_view rest = text; !rest.empty(); rest = trim(rest)) {
    const std::string_view word = leading_word(rest);
    size_t length = word.size();
    if (length == 0) {
      const bool is_brackets = rest[0] == '[' && trim(rest.substr(1)) == "]";
      if (rest[0] != '*' && !is_brackets) reject(expected);
      if (declaration.is_array) reject("a kernel takes no pointer to a pointer");
      declaration.is_array = true;
      words_before_star = words.size() - (is_brackets ? 1 : 0);
      length = is_brackets ? rest.size() : 1;
    } else if (is_one_of(word, "const constant __constant")) {
      declaration.is_const |= !declaration.is_array;  // after the star, it is the pointer that is constant
    } else if (word == "volatile") {
      declaration.is_volatile = true;
    } else if (is_one_of(word, "local __local")) {
      reject("a template chooses its own work-groups, so use a Program for local memory");
    } else if (!is_one_of(word, "global __global private __private restrict __restrict __restrict__")) {
      words.push_back(std::string(word));
    }
    rest.remove_prefix(length);
  }
  if (words.size() < 2 || (declaration.is_array && words.size() != words_before_star + 1)) reject(expected);
  declaration.name = words.back();
  words.pop_back();
  if (is_digit(declaration.name[0]) || is_one_of(declaration.name, "char short int long float double"))
    reject(expected);
  if (declaration.name == "i" || starts_with(declaration.name, "cleat_"))
    reject("the name 'i' is the element's index, and names that start with 'cleat_' are the library's");
  declaration.type = canonical_type(words);
  declaration.is_bool = declaration.type == "bool";
  if (declaration.is_bool) declaration.type = "uchar";
  return declaration;
}

/// Throws `InvalidArgument` for a list that is malformed, repeats a name or has no array.
CLEAT_COLD inline std::vector<Declaration> parse_declarations(std::string_view list, std::string_view operation) {
  std::vector<Declaration> declarations;
  bool has_array = false;
  const std::string code = blank_comments(list);
  std::string_view rest = trim(code);
  if (ends_with(rest, ",")) rest.remove_suffix(1);
  if (!rest.empty()) {
    for (const std::string& text : split(rest, ',')) {
      const Declaration declaration = parse_declaration(trim(text), operation);
      for (const Declaration& earlier : declarations)
        if (earlier.name == declaration.name) refuse({operation, ": two arguments are named '", earlier.name, "'"});
      has_array |= declaration.is_array;
      declarations.push_back(declaration);
    }
  }
  if (!has_array)
    refuse({operation, ": the arguments '", list, "' have no array, such as 'float *x', to set the size"});
  return declarations;
}

}  // namespace cleat::detail
