// Writes the statements of a loop nest.
#pragma once

#include <cleat/codegen/nest/affine.hpp>

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

namespace cleat::detail::tile {

/// Indented statements, in which an expression that comes up twice in a block is computed once.
class Code {
 public:
  const std::string& text() const { return text_; }

  void line(std::initializer_list<Piece> pieces) {
    text_.append(2 * blocks_.size(), ' ');
    append(text_, pieces);
    text_ += '\n';
  }

  void open(std::initializer_list<Piece> head) {
    line({cat(head), " {"});
    blocks_.emplace_back();
  }

  void close() {
    blocks_.pop_back();
    line({"}"});
  }

  /// The name of a constant that holds `expression`.
  std::string let(const std::string& type, const std::string& expression) {
    const std::string key = type + ' ' + expression;
    for (const auto& block : blocks_) {
      if (const auto found = block.find(key); found != block.end()) return found->second;
    }
    std::string name = cat({"t", count_++});
    line({"const ", type, " ", name, " = ", expression, ";"});
    blocks_.back().emplace(key, name);
    return name;
  }

 private:
  std::string text_;
  std::vector<std::map<std::string, std::string>> blocks_ = std::vector<std::map<std::string, std::string>>(1);
  size_t count_ = 0;
};

/// `text + amount`, tidily.
inline std::string offset_text(const std::string& text, Int amount) {
  if (text == "0") return cat({amount});
  return amount == 0 ? text : cat({text, amount < 0 ? " - " : " + ", magnitude(amount)});
}

/// `text + factor * name`, tidily.
inline std::string sum_text(const std::string& text, Int factor, const std::string& name) {
  if (factor == 0) return text;
  const std::string term = magnitude(factor) == 1 ? name : cat({magnitude(factor), " * ", name});
  if (text == "0") return factor < 0 ? "-" + term : term;
  return cat({text, factor < 0 ? " - " : " + ", term});
}

}  // namespace cleat::detail::tile
