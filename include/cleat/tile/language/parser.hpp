// A recursive-descent parser for the grammar in docs/tile.md.
#pragma once

#include <cleat/tile/language/syntax.hpp>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source), lexer_(source), token_(lexer_.next()) {}

  Syntax program() {
    Syntax syntax;
    syntax.source = source_;
    syntax.keyword = expect("function");
    expect("(");
    if (!token_.is(")")) syntax.inputs = list(&Parser::input);
    expect(")");
    expect("->");
    expect("(");
    syntax.outputs = list(&Parser::name);
    expect(")");
    expect("{");
    while (!accept("}")) {
      if (token_.kind != TokenKind::name) expected("'}' or a statement, which starts with a capital letter");
      syntax.statements.push_back(statement());
      expect(";");
    }
    if (token_.kind != TokenKind::end) expected("the end of the source");
    return syntax;
  }

 private:
  enum class Context { expression, poly };
  static constexpr int additive_level = 3;

  Token take() { return std::exchange(token_, lexer_.next()); }

  bool accept(std::string_view symbol) {
    if (!token_.is(symbol)) return false;
    take();
    return true;
  }

  [[noreturn]] void expected(const std::string& what) const {
    const std::string found = token_.kind == TokenKind::end ? "the end of the source" : quote(token_.text);
    reject(source_, token_.at, cat({"expected ", what, ", but found ", found}));
  }

  Token expect(std::string_view symbol) {
    if (!token_.is(symbol)) expected(quote(symbol));
    return take();
  }

  template <typename Element>
  std::vector<Element> list(Element (Parser::*element)()) {
    std::vector<Element> elements;
    do {
      elements.push_back((this->*element)());
    } while (accept(","));
    return elements;
  }

  Token name() {
    if (token_.kind != TokenKind::name) expected("a name, which starts with a capital letter");
    return take();
  }

  InputSyntax input() {
    InputSyntax result{name(), {}};
    if (accept("[")) {
      result.dimensions = token_.is("]") ? std::vector<Token>() : list(&Parser::name);
      expect("]");
    }
    return result;
  }

  Statement statement() {
    Statement result{name(), {}, {}};
    if (accept("[")) {
      result.contraction = contraction();
    } else {
      expect("=");
      result.value = expression();
    }
    return result;
  }

  ContractionSyntax contraction() {
    ContractionSyntax result;
    if (!token_.is("]") && !accept(":")) {
      result.polys = list(&Parser::poly);
      if (!accept(":")) expected("':' and the sizes of the target");
      result.sizes = list(&Parser::expression);
    }
    expect("]");
    if (token_.is("==")) reject(source_, token_.at, "'==' is one token; write '= =(' to assign");
    expect("=");
    result.aggregation = aggregation();
    expect("(");
    term(result);
    if (!accept(")")) expected("')', since a term is A, A * B, A + B, A == B or A == B ? C");
    while (accept(",")) {
      Postfix position = poly();
      expect("<");
      result.constraints.push_back({std::move(position), expression()});
    }
    if (accept("default")) result.fallback = name();
    return result;
  }

  const Reducer* aggregation() {
    if (accept("+")) return &reducers::sum;
    if (accept("*")) return &reducers::prod;
    if (accept("<")) return &reducers::min;
    if (accept(">") || accept("=")) return &reducers::max;  // of one value, or of several that clash
    expected("an aggregation (+, *, >, < or =)");
  }

  void term(ContractionSyntax& result) {
    result.accesses.push_back(access());
    if (accept("*")) {
      result.term = TermKind::times;
    } else if (accept("+")) {
      result.term = TermKind::plus;
    } else if (accept("==")) {
      result.term = TermKind::equal;
    } else {
      return;
    }
    result.accesses.push_back(access());
    if (result.term == TermKind::equal && accept("?")) {
      result.term = TermKind::equal_then;
      result.accesses.push_back(access());
    }
  }

  Access access() {
    Access result{name(), {}};
    expect("[");
    if (!token_.is("]")) result.polys = list(&Parser::poly);
    expect("]");
    return result;
  }

  Postfix expression() { return formula(Context::expression); }
  Postfix poly() { return formula(Context::poly); }

  Postfix formula(Context context) {
    context_ = context;
    formula_ = {token_.at, {}};
    whole();
    return std::move(formula_);
  }

  void emit(const Token& token, size_t arity) { formula_.items.push_back({token, arity}); }

  /// Parses `part` one level deeper. Every cycle of the grammar passes through here.
  void nested(const Token& opening, void (Parser::*part)()) {
    if (++depth_ > max_nesting) reject(source_, opening.at, cat({"nesting is limited to ", max_nesting, " levels"}));
    (this->*part)();
    --depth_;
  }

  void whole() {
    if (context_ == Context::poly) return binary(additive_level);
    binary(1);
    if (!token_.is("?")) return;
    const Token question = take();
    nested(question, &Parser::whole);
    expect(":");
    nested(question, &Parser::whole);
    emit(question, 3);
  }

  static int level_of(const Token& token) {
    if (token.is("==") || token.is("!=")) return 1;
    if (token.is("<") || token.is("<=") || token.is(">") || token.is(">=")) return 2;
    if (token.is("+") || token.is("-")) return additive_level;
    return token.is("*") || token.is("/") ? 4 : 0;
  }

  /// Parses operands joined by operators that bind at least as tightly as `level`.
  void binary(int level) {
    unary();
    while (level_of(token_) >= level) {
      const Token op = take();
      binary(level_of(op) + 1);
      emit(op, 2);
    }
  }

  void unary() {
    if (token_.is("-")) {
      const Token minus = take();
      nested(minus, &Parser::unary);
      emit(minus, 1);
    } else if (token_.is("(")) {
      nested(take(), &Parser::whole);
      expect(")");
    } else if (context_ == Context::poly) {
      poly_operand();
    } else {
      expression_operand();
    }
  }

  void poly_operand() {
    const TokenKind kind = token_.kind;
    if (kind != TokenKind::integer && kind != TokenKind::name && kind != TokenKind::lower) {
      expected("an index or an integer");
    }
    emit(take(), 0);
    if (kind == TokenKind::integer && token_.kind == TokenKind::lower) {  // 2i
      const Token index = take();
      emit(index, 0);
      emit({TokenKind::symbol, "*", index.at}, 2);
    }
  }

  void expression_operand() {
    if (token_.kind == TokenKind::symbol || token_.kind == TokenKind::end) expected("a name, a number or a call");
    const Token first = take();
    if (first.kind != TokenKind::lower) return emit(first, 0);
    if (!accept("(")) {
      reject(source_, first.at, quote(first.text) + " is not a call, and an index can only stand in a poly");
    }
    size_t arguments = 0;
    do {
      nested(first, &Parser::whole);
      ++arguments;
    } while (accept(","));
    expect(")");
    emit(first, arguments);
  }

  std::string_view source_;
  Lexer lexer_;
  Token token_;
  Context context_ = Context::expression;
  Postfix formula_;
  int depth_ = 0;
};

/// Parses a program, or throws an InvalidArgument that points at the first token outside the grammar.
inline Syntax parse(std::string_view source) {
  if (source.size() > max_source_bytes) {
    throw InvalidArgument(cat({"Tile: the source has ", source.size(), " bytes, but the limit is ", max_source_bytes,
                               " (1 MB). Split it into several functions."}));
  }
  return Parser(source).program();
}

}  // namespace cleat::detail::tile
