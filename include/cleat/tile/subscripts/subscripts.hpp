// Reads einsum's subscripts as NumPy does, and checks them against the operands' shapes.
#pragma once

#include <cleat/codegen/nest/affine.hpp>
#include <cleat/tile/language/source.hpp>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail::tile {

/// Labels are numbered from 0 in the order in which they appear.
using Labels = std::vector<size_t>;

struct Einsum {
  Ints sizes;                    // of each label, after broadcasting
  std::vector<Labels> operands;  // the label of each axis
  Labels output;

  Ints shape_of(const Labels& labels) const {
    Ints shape;
    for (const size_t label : labels) shape.push_back(sizes[label]);
    return shape;
  }
};

inline constexpr size_t max_einsum_operands = 64;

class SubscriptReader {
 public:
  SubscriptReader(std::string_view text, const std::vector<Ints>& shapes) : text_(text), shapes_(shapes) {}

  Einsum run() {
    const size_t arrow = text_.find("->");
    const std::vector<std::string> terms = split(text_.substr(0, arrow), ',');
    if (terms.size() != shapes_.size())
      fail({"the subscripts are for ", terms.size(), " operands, not ", shapes_.size()});
    if (terms.size() > max_einsum_operands) fail({"there may be at most ", max_einsum_operands, " operands"});
    for (size_t i = 0; i < terms.size(); ++i) read_operand(terms[i], i);
    for (const char name : arrow == std::string_view::npos ? implicit_output() : explicit_output(arrow + 2)) {
      result_.output.push_back(names_.find(name));
    }
    if (result_.output.size() > max_rank) fail({"the result would have more than ", max_rank, " axes"});
    return result_;
  }

 private:
  /// One term: its letters, and where among them an ellipsis stands.
  struct Term {
    std::string letters;
    size_t ellipsis = std::string::npos;

    bool has_ellipsis() const { return ellipsis != std::string::npos; }

    /// With the ellipsis as `axes` names that no letter equals. They count from the right, as broadcasting does.
    std::string expanded(size_t axes) const {
      std::string names = letters;
      for (size_t i = 1; i <= axes; ++i) names.insert(ellipsis, 1, static_cast<char>(i));
      return names;
    }
  };

  [[noreturn]] void fail(std::initializer_list<Piece> reason) const {
    std::vector<std::string> shapes;
    for (size_t i = 0; i < std::min(shapes_.size(), max_einsum_operands); ++i) shapes.push_back(to_string(shapes_[i]));
    refuse({"einsum ", quote(text_), " of ", shapes.empty() ? "nothing" : join(shapes, ", "), ": ", cat(reason)});
  }

  Term read_term(std::string_view text) const {
    Term term;
    for (size_t i = 0; i < text.size(); ++i) {
      if (is_letter(text[i])) {
        term.letters += text[i];
      } else if (text.substr(i, 3) == "..." && !term.has_ellipsis()) {
        term.ellipsis = term.letters.size();
        i += 2;
      } else if (text[i] != ' ') {
        fail({"unexpected '", text[i], "'; a term is letters and at most one '...'"});
      }
    }
    return term;
  }

  void read_operand(std::string_view text, size_t position) {
    const Term term = read_term(text);
    const Ints& shape = shapes_[position];
    if (term.has_ellipsis() ? term.letters.size() > shape.size() : term.letters.size() != shape.size()) {
      fail({"operand ", position, " has rank ", shape.size(), ", which does not fit ", quote(text)});
    }
    const size_t hidden = shape.size() - term.letters.size();
    hidden_axes_ = std::max(hidden_axes_, hidden);
    letters_ += term.letters;

    const std::string names = term.expanded(hidden);
    result_.operands.emplace_back();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const size_t label = label_of(names[axis]);
      Int& size = result_.sizes[label];
      // A size of 1 stretches to that of another operand, but a diagonal must be square.
      const Int earlier = names.find(names[axis]) < axis  ? shape[names.find(names[axis])]
                          : size == 1 || shape[axis] == 1 ? shape[axis]
                                                          : size;
      if (earlier != shape[axis]) {
        const std::string name = is_letter(names[axis]) ? cat({"'", names[axis], "'"}) : "an axis of '...'";
        fail({name, " has both the sizes ", earlier, " and ", shape[axis]});
      }
      if (size == 1) size = shape[axis];
      result_.operands.back().push_back(label);
    }
  }

  size_t label_of(char name) {
    if (names_.find(name) == std::string::npos) {
      if (names_.size() == max_indices) fail({"there may be at most ", max_indices, " different subscripts"});
      names_ += name;
      result_.sizes.push_back(1);
    }
    return names_.find(name);
  }

  /// The ellipsis, then the letters that appear once, capitals first.
  std::string implicit_output() const {
    Term term{{}, 0};
    for (const char letter : letters_) {
      if (letters_.find(letter) == letters_.rfind(letter)) term.letters += letter;
    }
    std::sort(term.letters.begin(), term.letters.end());
    return term.expanded(hidden_axes_);
  }

  std::string explicit_output(size_t start) const {
    const Term term = read_term(text_.substr(start));
    for (const char letter : term.letters) {
      if (letters_.find(letter) == std::string::npos) fail({"the output's '", letter, "' is in no operand"});
      if (term.letters.find(letter) != term.letters.rfind(letter)) fail({"the output has '", letter, "' twice"});
    }
    if (hidden_axes_ > 0 && !term.has_ellipsis())
      fail({"the operands have axes under '...', so the output needs it too"});
    return term.expanded(hidden_axes_);
  }

  std::string_view text_;
  const std::vector<Ints>& shapes_;
  std::string names_;    // of the labels
  std::string letters_;  // of all the operands, with repeats
  size_t hidden_axes_ = 0;
  Einsum result_;
};

inline Einsum read_subscripts(std::string_view text, const std::vector<Ints>& shapes) {
  return SubscriptReader(text, shapes).run();
}

}  // namespace cleat::detail::tile
