// A parsed Tile program. Its tokens are views of the source, which must outlive it.
#pragma once

#include <cleat/codegen/nest/contraction.hpp>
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
struct Postfix {
  size_t at = 0;
  std::vector<Item> items;
};

struct Access {
  Token tensor;
  std::vector<Postfix> polys;
};

struct Constraint {
  Postfix poly;
  Postfix bound;
};

struct ContractionSyntax {
  std::vector<Postfix> polys;
  std::vector<Postfix> sizes;
  const Reducer* aggregation = &reducers::sum;
  TermKind term = TermKind::single;
  std::vector<Access> accesses;
  std::vector<Constraint> constraints;
  std::optional<Token> fallback;  // the name after `default`
};

struct Statement {
  Token name;
  Postfix value;  // unless it is a contraction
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
