// Cuts Tile source into tokens.
#pragma once

#include <cleat/tile/language/source.hpp>

#include <cstddef>
#include <string_view>

namespace cleat::detail::tile {

enum class TokenKind { name, lower, integer, real, symbol, end };

/// A piece of the source. The keywords count as symbols.
struct Token {
  TokenKind kind = TokenKind::end;
  std::string_view text;
  size_t at = 0;

  bool is(std::string_view symbol) const { return kind == TokenKind::symbol && text == symbol; }
};

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {
    if (next_is(byte_order_mark)) at_ = byte_order_mark.size();
  }

  Token next() {
    skip_blanks();
    const size_t start = at_;
    TokenKind kind = scan();
    const std::string_view text = source_.substr(start, at_ - start);
    if (text == "function" || text == "default") kind = TokenKind::symbol;
    return {kind, text, start};
  }

 private:
  char peek(size_t ahead = 0) const { return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0'; }
  bool next_is(std::string_view text) const { return starts_with(source_.substr(at_), text); }

  void skip_blanks() {
    for (;;) {
      if (next_is("//")) {
        while (at_ < source_.size() && peek() != '\n') ++at_;
      } else if (peek() == ' ' || peek() == '\t' || peek() == '\n' || peek() == '\r') {
        ++at_;
      } else {
        return;
      }
    }
  }

  TokenKind scan() {
    if (at_ == source_.size()) return TokenKind::end;
    const char first = peek();
    if (is_digit(first)) return scan_number();
    if (is_letter(first)) {
      while (is_word_char(peek())) ++at_;
      return first <= 'Z' ? TokenKind::name : TokenKind::lower;
    }
    for (const std::string_view pair : {"->", "==", "!=", "<=", ">="}) {
      if (next_is(pair)) {
        at_ += 2;
        return TokenKind::symbol;
      }
    }
    if (std::string_view("()[]{},;:=+-*/<>?").find(first) == std::string_view::npos) reject_character(first);
    ++at_;
    return TokenKind::symbol;
  }

  TokenKind scan_number() {
    TokenKind kind = TokenKind::integer;
    const auto digits_after = [&](size_t prefix) {
      if (!is_digit(peek(prefix))) return false;
      at_ += prefix;
      while (is_digit(peek())) ++at_;
      return true;
    };
    digits_after(0);
    if (peek() == '.' && digits_after(1)) kind = TokenKind::real;
    const bool exponent = peek() == 'e' || peek() == 'E';
    if (exponent && digits_after(peek(1) == '+' || peek(1) == '-' ? 2 : 1)) kind = TokenKind::real;
    return kind;
  }

  [[noreturn]] void reject_character(char c) const {
    if (c == '.') reject(source_, at_, "unexpected '.'; a number needs digits on both sides of it, as in 0.5");
    if (c > ' ' && c <= '~') reject(source_, at_, "unexpected character " + quote(source_.substr(at_, 1)));
    reject(source_, at_,
           cat({"unexpected byte ", static_cast<int>(static_cast<unsigned char>(c)),
                "; outside comments, only printable ASCII is allowed"}));
  }

  std::string_view source_;
  size_t at_ = 0;
};

}  // namespace cleat::detail::tile
