// The first thing done with a user's OpenCL C: dropping what saving it has added, and refusing what would crash a
// compiler. Compilers recurse, on the caller's stack, for each level of nesting and each operator of a chain.
#pragma once

#include <cleat/base/error.hpp>
#include <cleat/base/tokenizer.hpp>
#include <cleat/runtime/launch/parameter.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

inline constexpr size_t largest_source = size_t{64} << 20;

/// Follows how deep a parser is. It knows no types but the built-in ones, and expands no macros.
class NestingGauge {
 public:
  static constexpr size_t deepest = 1024, longest_chain = 10000;

  size_t depth() const { return level().outer_depth + level().statements + level().prefixes; }
  size_t chain() const { return level().outer_chain + level().operators; }

  void add(const CToken& token) {
    if (ended_ && !token.is("else")) level().statements = 0;
    ended_ = token.is("; }");
    const bool is_prefix = !after_operand_;
    const bool is_cast = token.is(")") && starts_with_type_ && level().operators == 0;
    if (previous_.is("(")) starts_with_type_ = token.is_identifier() && names_type(token.text);
    after_operand_ = ends_operand(token) || (token.is("++ --") && !is_prefix) || (token.is(")") && !is_cast);

    if (token.is("( [ {")) {
      const bool lists = token.is("{") && (level().lists || previous_.is("=") || in_enum_);
      levels_.push_back({depth() + 1, chain(), lists});
      starts_with_type_ = false;
    } else if (token.is(") ] }")) {
      if (levels_.size() > 1) levels_.pop_back();
      if (is_cast) ++level().prefixes;
      starts_with_type_ = false;
    } else if (token.is("if for while do switch ?") || token.is(assignment_operators)) {
      ++level().statements;
    } else if (token.is("sizeof vec_step __extension__") || (is_prefix && token.is("+ - * & ! ~ ++ --"))) {
      ++level().prefixes;
    } else if (token.kind == CToken::Kind::punctuator && !(starts_with_type_ && token.is("*"))) {
      level().prefixes = 0;
      ++level().operators;
      if (token.is(",")) level().statements = 0;
    }
    if (ended_ || (token.is(",") && level().lists)) level().prefixes = level().operators = 0;
    in_enum_ = token.is("enum") || (in_enum_ && token.is_identifier());
    previous_ = token;
  }

 private:
  /// What is open within one pair of brackets.
  struct Level {
    size_t outer_depth = 0, outer_chain = 0;
    bool lists = false;  // an initializer or an enum, whose commas are no operators
    size_t statements = 0, prefixes = 0, operators = 0;
  };

  Level& level() { return levels_.back(); }
  const Level& level() const { return levels_.back(); }
  static bool names_type(std::string_view word) {
    return builtin_type(word) || is_one_of(word, "unsigned signed const size_t void global __global");
  }

  std::vector<Level> levels_{Level{}};
  CToken previous_;
  bool ended_ = false, after_operand_ = false, starts_with_type_ = false, in_enum_ = false;
};

/// Refuses spliced text that is nested past the gauge's limits. `what` names it.
inline void check_nesting(std::string_view text, std::string_view what) {
  const auto add = [&](NestingGauge& gauge, const CToken& token, size_t position) {
    gauge.add(token);
    if (gauge.depth() <= NestingGauge::deepest && gauge.chain() <= NestingGauge::longest_chain) return;
    LineCounter lines(text, {});
    lines.move_to(position);
    refuse({what, ", at line ", lines.line(), ", has over ",
            gauge.depth() > NestingGauge::deepest ? cat({NestingGauge::deepest, " levels of nesting"})
                                                  : cat({NestingGauge::longest_chain, " operators in one statement"}),
            ", which can crash a compiler. Split it into several statements."});
  };
  NestingGauge code;
  Tokenizer tokens(text);
  while (const CToken token = tokens.next()) {
    if (!token.is_directive()) {
      add(code, token, token.begin);
      continue;
    }
    NestingGauge line;  // a macro may be part of an initializer
    line.add({CToken::Kind::punctuator, "="});
    line.add({CToken::Kind::punctuator, "{"});
    Tokenizer inner(token);
    while (const CToken word = inner.next()) add(line, word, token.begin);
  }
}

inline std::string without_byte_order_marks(std::string_view given) {
  std::string text(given);
  replace_all(text, "\xEF\xBB\xBF", "");  // text that was joined from several files has one for each
  return text;
}

/// The text up to any NUL, as drivers read it, and without byte order marks. `what` names it in a refusal.
inline std::string checked_text(std::string_view given, std::string_view what, size_t largest = largest_source) {
  if (starts_with(given, "\xFF\xFE") || starts_with(given, "\xFE\xFF"))
    refuse({what, " is in UTF-16, which OpenCL's compilers do not read. Save it as UTF-8."});
  given = given.substr(0, given.find('\0'));
  if (given.size() > largest)
    refuse({what, " has ", byte_count(given.size()), ", and the limit is ", byte_count(largest)});
  std::string text = without_byte_order_marks(given);
  check_nesting(spliced(text), what);
  return text;
}

}  // namespace cleat::detail
