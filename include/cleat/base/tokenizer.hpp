// The tokens of OpenCL C. All that cleat learns from users' source text, it learns through these.
#pragma once

#include <algorithm>
#include <charconv>
#include <cleat/base/text.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace cleat::detail {

/// Whether `word` is among the `words`, which are separated by spaces.
inline bool is_one_of(std::string_view word, std::string_view words) {
  for (size_t at = word.empty() ? words.size() : words.find(word); at < words.size(); at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

/// The text as a compiler splits it into tokens: with trigraphs replaced, continued lines joined, and `\n` at the end
/// of each line. Empty lines follow a joined one, so that the next keeps its number.
inline std::string spliced(std::string_view text) {
  constexpr std::string_view trigraphs = "=/'()!<>-", meanings = "#\\^[]|{}~";
  const auto line_break = [text](size_t at) -> size_t {
    if (at >= text.size() || (text[at] != '\n' && text[at] != '\r')) return 0;
    return text.substr(at, 2) == "\r\n" ? 2 : 1;
  };
  std::string out;
  size_t joined = 0;
  for (size_t at = 0; at < text.size();) {
    if (const size_t length = line_break(at)) {
      out.append(1 + joined, '\n');
      joined = 0;
      at += length;
      continue;
    }
    char c = text[at++];
    if (c == '?' && at + 1 < text.size() && text[at] == '?' && trigraphs.find(text[at + 1]) < trigraphs.size()) {
      c = meanings[trigraphs.find(text[at + 1])];
      at += 2;
    }
    // Compilers overlook blanks between the backslash and the end of the line.
    const size_t end = c == '\\' ? std::min(text.find_first_not_of(" \t\f\v", at), text.size()) : at;
    if (c == '\\' && (end == text.size() || line_break(end) != 0)) {
      at = end + line_break(end);
      ++joined;
    } else {
      out.push_back(c);
    }
  }
  return out;
}

struct CToken {
  enum class Kind { end, identifier, number, literal, punctuator, directive };
  Kind kind = Kind::end;
  std::string_view text;      // of a digraph, its usual spelling; of a directive, all after the `#`
  size_t begin = 0, end = 0;  // in the source

  explicit operator bool() const { return kind != Kind::end; }
  bool is_identifier() const { return kind == Kind::identifier; }
  bool is_directive() const { return kind == Kind::directive; }
  /// Whether it is one of the identifiers or punctuators in `choices`, which are separated by spaces.
  bool is(std::string_view choices) const {
    return (kind == Kind::identifier || kind == Kind::punctuator) && is_one_of(text, choices);
  }
};

/// Reads text that has been `spliced`. It skips comments, gives a directive as one token, and takes any bytes at all.
class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : text_(text) {}
  /// Reads within a directive: first its name, and then its arguments. Positions count from the start of its text.
  explicit Tokenizer(const CToken& directive) : text_(directive.text), starts_line_(false) {}

  CToken next() {
    while (skip_blanks() == '\n') {
      starts_line_ = true;
      ++at_;
    }
    CToken token = read();
    if (!std::exchange(starts_line_, false) || !token.is("#")) return token;
    while (skip_blanks() != '\n' && read()) continue;
    return {CToken::Kind::directive, text_.substr(token.end, at_ - token.end), token.begin, at_};
  }

 private:
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  static bool is_name_char(char c) { return is_word_char(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80; }

  /// Passes comments too, and gives the character that it stops at.
  char skip_blanks() {
    for (;;) {
      if (peek() == '/' && peek(1) == '/') {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (peek() == '/' && peek(1) == '*') {
        at_ = std::min(text_.find("*/", at_ + 2), text_.size() - 2) + 2;
      } else if (is_space(peek()) && peek() != '\n') {
        ++at_;
      } else {
        return peek();
      }
    }
  }

  CToken read() {
    const size_t begin = at_;
    const auto token = [&](CToken::Kind kind) { return CToken{kind, text_.substr(begin, at_ - begin), begin, at_}; };
    const char first = peek();
    if (at_ == text_.size()) return token(CToken::Kind::end);
    if (is_digit(first) || (first == '.' && is_digit(peek(1)))) {
      while (is_name_char(peek()) || peek() == '.') at_ += starts_signed_exponent() ? 2U : 1U;
      return token(CToken::Kind::number);
    }
    if (is_name_char(first)) {
      while (is_name_char(peek())) ++at_;
      return token(CToken::Kind::identifier);
    }
    if (first == '"' || first == '\'') {  // one that is not closed ends with its line, as in `#error don't`
      for (++at_; at_ < text_.size() && peek() != first && peek() != '\n'; ++at_)
        if (peek() == '\\' && at_ + 1 < text_.size() && peek(1) != '\n') ++at_;
      if (peek() == first) ++at_;
      return token(CToken::Kind::literal);
    }
    return read_punctuator();
  }

  bool starts_signed_exponent() const {
    return (peek(1) == '+' || peek(1) == '-') && std::string_view("eEpP").find(peek()) != std::string_view::npos;
  }

  CToken read_punctuator() {
    constexpr std::string_view digraphs[][2] = {{"%:%:", "##"}, {"%:", "#"}, {"<:", "["},
                                                {":>", "]"},    {"<%", "{"}, {"%>", "}"}};
    const size_t begin = at_;
    for (const auto& [written, meant] : digraphs)
      if (peek() == written[0] && text_.substr(at_, written.size()) == written)
        return {CToken::Kind::punctuator, meant, begin, at_ += written.size()};
    const std::string_view three = text_.substr(at_, 3), two = three.substr(0, 2);
    const size_t length = three == "<<=" || three == ">>=" || three == "..."                              ? 3
                          : is_one_of(two, "-> ++ -- << >> <= >= == != && || *= /= %= += -= &= ^= |= ##") ? 2
                                                                                                          : 1;
    return {CToken::Kind::punctuator, three.substr(0, length), begin, at_ += length};
  }

  std::string_view text_;
  size_t at_ = 0;
  bool starts_line_ = true;
};

inline constexpr char assignment_operators[] = "= += -= *= /= %= &= |= ^= <<= >>=";

/// Whether an operator after this token is a binary one. After `)` it may be either, since that may end a cast.
inline bool ends_operand(const CToken& token) {
  if (token.kind == CToken::Kind::punctuator) return token.is("]");
  return token && !token.is("return else do case sizeof vec_step __extension__");
}

/// Calls `visit(name)` for each identifier of spliced text, also within directives.
template <class Visit>
void for_each_identifier(std::string_view text, const Visit& visit) {
  Tokenizer tokens(text);
  while (const CToken token = tokens.next()) {
    if (token.is_identifier()) visit(token.text);
    if (!token.is_directive()) continue;
    Tokenizer inner(token);
    inner.next();
    while (const CToken word = inner.next())
      if (word.is_identifier()) visit(word.text);
  }
}

/// What an `#include` names. The name is empty if a macro gives it.
struct IncludedName {
  bool is_include = false, is_quoted = false;
  std::string_view name;
};

inline IncludedName included_by(const CToken& token) {
  if (!token.is_directive()) return {};
  Tokenizer inner(token);
  const CToken directive = inner.next();
  if (!directive.is("include")) return {directive.is("include_next import"), false, {}};
  const std::string_view rest = token.text.substr(inner.next().begin);
  const bool is_quoted = starts_with(rest, "\"");
  const size_t end = is_quoted || starts_with(rest, "<") ? rest.find(is_quoted ? '"' : '>', 1) : rest.size();
  return {true, is_quoted, end < rest.size() ? rest.substr(1, end - 1) : std::string_view()};
}

/// The file and line that a compiler's log gives for each position of spliced text, which `#line` changes.
class LineCounter {
 public:
  LineCounter(std::string_view text, std::string_view file) : text_(text), tokens_(text), file_(file) {}

  /// Positions must not go back.
  void move_to(size_t position) {
    for (; next_ && next_.end < position; next_ = tokens_.next()) {
      if (!next_.is_directive()) continue;
      Tokenizer inner(next_);
      if (!inner.next().is("line")) continue;
      const CToken number = inner.next(), name = inner.next();
      if (number.kind != CToken::Kind::number) continue;
      line_ = 0;
      std::from_chars(number.text.data(), number.text.data() + number.text.size(), line_);
      if (name.kind == CToken::Kind::literal) file_ = name.text.substr(1, name.text.size() - 2);
      at_ = next_.end + 1;
    }
    line_ += static_cast<size_t>(std::count(text_.data() + at_, text_.data() + position, '\n'));
    at_ = position;
  }

  size_t line() const { return line_; }
  std::string_view file() const { return file_; }

 private:
  std::string_view text_;
  Tokenizer tokens_;
  CToken next_ = tokens_.next();
  std::string_view file_;
  size_t at_ = 0, line_ = 1;
};

}  // namespace cleat::detail
