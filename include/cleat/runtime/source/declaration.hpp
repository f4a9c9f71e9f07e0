// Parses an argument list, such as "float a, const float *x".
#pragma once

#include <cleat/base/error.hpp>
#include <cleat/base/tokenizer.hpp>
#include <cleat/runtime/launch/parameter.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// One spelling for each of C's integer types. OpenCL forbids `size_t` and its like in a kernel's signature.
inline std::string canonical_type(const std::vector<std::string>& words) {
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

/// Reads a list up to its end, or up to a `)` that it has not opened.
class DeclarationParser {
 public:
  static constexpr size_t most_arguments = 1024;

  /// `text` has been spliced. `operation` starts the message of the `InvalidArgument` for a malformed list.
  DeclarationParser(std::string_view text, std::string_view operation)
      : text_(text), operation_(operation), tokens_(text) {}

  std::vector<Parameter> parse() {
    std::vector<Parameter> parameters;
    while (token_ && !token_.is(")")) {
      if (parameters.size() == most_arguments) refuse({operation_, " has over ", most_arguments, " arguments"});
      start_ = token_.begin;
      Parameter parameter = parse_one();
      if (token_ && !token_.is(")")) expect(",");
      for (const Parameter& earlier : parameters)
        if (earlier.name == parameter.name) refuse({operation_, ": two arguments are named '", earlier.name, "'"});
      parameters.push_back(std::move(parameter));
    }
    return parameters;
  }

  bool is_at_end() const { return !token_; }

 private:
  [[noreturn]] void reject(const char* why = "write each argument as 'type name' or 'type *name'") const {
    const size_t end = std::min(text_.find(',', token_.begin), token_.begin + 80);
    refuse({operation_, ": cannot take '", trim(text_.substr(start_, end - start_)), "': ", why});
  }

  bool accept(std::string_view choices) {
    if (!token_.is(choices)) return false;
    token_ = tokens_.next();
    return true;
  }

  void expect(std::string_view punctuator) {
    if (!accept(punctuator)) reject();
  }

  /// Reads words up to the next punctuator. After a star, it is the pointer that a `const` is about.
  std::vector<std::string> read_words(Parameter& parameter) {
    std::vector<std::string> words;
    for (; token_.is_identifier(); token_ = tokens_.next()) {
      if (token_.is("const constant __constant")) {
        parameter.read_only |= !is_pointer_;
      } else if (token_.is("volatile")) {
        parameter.is_volatile = true;
      } else if (token_.is("local __local")) {
        parameter.passing = Passing::local;
      } else if (!token_.is("global __global private __private restrict __restrict __restrict__")) {
        words.emplace_back(token_.text);
      }
    }
    return words;
  }

  /// The extents of a row, such as `[3][N + 1]`.
  std::string read_extents() {
    std::string text;
    while (accept("[")) {
      std::vector<std::string> words;
      for (; token_ && !token_.is("[ ] , ; { }") && !token_.is_directive(); token_ = tokens_.next())
        words.emplace_back(token_.text);
      if (words.empty() && (is_pointer_ || !text.empty())) reject();
      expect("]");
      is_pointer_ |= words.empty();
      if (!words.empty()) append(text, {"[", join(words, " "), "]"});
    }
    return text;
  }

  Parameter parse_one() {
    Parameter parameter;
    parameter.passing = Passing::global;
    is_pointer_ = false;
    std::vector<std::string> words = read_words(parameter);
    const bool points_to_rows = accept("(");
    if (accept("*")) {
      is_pointer_ = true;
      const std::vector<std::string> names = read_words(parameter);
      if (token_.is("*") || (token_.is("[") && !points_to_rows)) reject("a kernel takes no pointer to a pointer");
      if (names.size() != 1) reject();
      words.push_back(names[0]);
    }
    if (points_to_rows && !(is_pointer_ && accept(")"))) reject();
    const std::string extents = read_extents();
    if (words.size() < 2 || (!is_pointer_ && !extents.empty())) reject();
    parameter.name = words.back();
    words.pop_back();
    if (is_one_of(parameter.name, "char short int long float double unsigned signed")) reject();
    if (!is_pointer_ && parameter.passing == Passing::global) parameter.passing = Passing::value;
    parameter.type_name = canonical_type(words) + extents;
    resolve_builtin(parameter, parameter.type_name);
    return parameter;
  }

  std::string_view text_, operation_;
  Tokenizer tokens_;
  CToken token_ = tokens_.next();
  size_t start_ = 0;         // of the argument that is being read
  bool is_pointer_ = false;  // that argument
};

}  // namespace cleat::detail
