// A parsed Tile program. Its tokens are views of the source, which must outlive it.
#pragma once

#include <cleat/tile/language/lexer.hpp>

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace cleat::detail::tile {

/// A number, a name or an index, or an operator or builtin that takes the `arity` values before it.
struct Item {
  Token token;
  size_t arity = 0;
};

/// An expression or a poly in postfix order, so that a sum of any length is evaluated and freed without recursion.
struct Formula {
  size_t at = 0;
  std::vector<Item> items;
};

struct Access {
  Token tensor;
  std::vector<Formula> polys;
};

struct Constraint {
  Formula poly;
  Formula bound;
};

enum class Aggregation { sum, product, maximum, minimum, assign };

/// `A`, `A * B`, `A + B`, `A == B` and `A == B ? C`.
enum class TermKind { single, times, plus, equal, equal_then };

struct ContractionSyntax {
  std::vector<Formula> polys;
  std::vector<Formula> sizes;
  Aggregation aggregation = Aggregation::sum;
  TermKind term = TermKind::single;
  std::vector<Access> accesses;
  std::vector<Constraint> constraints;
  std::optional<Token> fallback;  // the name after `default`
};

struct Statement {
  Token name;
  Formula value;  // unless it is a contraction
  std::optional<ContractionSyntax> contraction;
};

struct InputSyntax {
  Token name;
  std::optional<std::vector<Token>> dimensions;
};

struct Syntax {
  std::string_view source;
  Token keyword;
  std::vector<InputSyntax> inputs;
  std::vector<Token> outputs;
  std::vector<Statement> statements;
};

}  // namespace cleat::detail::tile
