// Reads the tokens of a template's snippet for what it does with each array. Any macros have been expanded.
#pragma once

#include <cleat/base/tokenizer.hpp>
#include <cleat/runtime/launch/parameter.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// What snippets do with one array. Where the tokens leave doubt, the answer is the cautious one.
struct ArrayUse {
  bool at_i = false;        // as `name[i]`, with the `i` that the snippet was given
  bool elsewhere = false;   // at any other place
  bool as_pointer = false;  // other than through a subscript, so its elements have to be contiguous
  bool assigned = false;    // an element of it
  bool may_write = false;   // that, or something that is not seen through
  bool plainly = false;     // other than through an atomic function

  bool is_used() const { return at_i || elsewhere; }
  bool only_at_i() const { return at_i && !elsewhere; }
  void add(const ArrayUse& other) {
    at_i |= other.at_i;
    elsewhere |= other.elsewhere;
    as_pointer |= other.as_pointer;
    assigned |= other.assigned;
    may_write |= other.may_write;
    plainly |= other.plainly;
  }
};

inline constexpr ArrayUse unknown_use{false, true, true, false, true, true};

/// One end of a subscript's index.
struct Bracket {
  enum class Role {
    at_i,
    element,
    element_or_end,  // `&x[k]`, which may point just past the array
    within_element,  // of a row, or of an array in a struct
  };
  size_t position = 0, argument = 0;
  Role role = Role::element;
  bool closes = false;
  std::string row{};  // an expression for what `within_element` indexes
};

struct Snippet {
  const char* label;  // what build logs call it
  std::string text;
  bool has_index = true;         // it is given `i`
  std::string_view hidden = {};  // the names that mean something else than an argument in it
  std::vector<ArrayUse> uses{};  // for each argument
  std::vector<Bracket> brackets{};

  bool mentions(std::string_view name) const {
    bool found = false;
    for_each_identifier(text, [&](std::string_view word) { found |= word == name; });
    return found;
  }
};

class SnippetReader {
 public:
  /// Fills in the snippet's uses and brackets. Its text has been spliced, and need not be valid.
  static void read(Snippet& snippet, const std::vector<Parameter>& parameters) {
    SnippetReader(snippet, parameters).read_all();
  }

 private:
  struct Word : CToken {
    size_t partner = 0;  // of a bracket
    size_t call = 0;     // the `(` of the innermost call around it
    size_t bracket = 0;  // one more than its place in `found_`
  };
  /// The tokens of an operand.
  struct Span {
    size_t first, last;
  };

  // Two empty words stand at each end, so that a token's neighbours always exist.
  SnippetReader(Snippet& snippet, const std::vector<Parameter>& parameters)
      : snippet_(snippet), parameters_(parameters), words_(2), keeps_name_(parameters.size(), '\1') {
    std::vector<size_t> open{0};
    Tokenizer tokens(snippet.text);
    while (const CToken token = tokens.next()) {
      if (token.is_directive()) continue;
      const size_t at = words_.size(), outer = open.back();
      words_.push_back({token, 0, outer != 0 && opens_call(outer) ? outer : words_[outer].call});
      if (token.is("( [ {")) open.push_back(at);
      if (token.is(") ] }") && outer != 0) {
        words_[at].partner = outer;
        words_[outer].partner = at;
        open.pop_back();
      }
      has_hidden_writes_ |= token.is("asm __asm __asm__ _Generic __builtin_choose_expr");
    }
    words_.resize(words_.size() + 2);
  }

  void read_all() {
    snippet_.uses.assign(parameters_.size(), {});
    snippet_.brackets.clear();
    keeps_i_ = snippet_.has_index;
    for (size_t at = 2; words_[at]; ++at) {
      if (is_variable(at) && words_[at].is("i") && may_change(at)) keeps_i_ = false;
      if (const size_t k = array_at(at); k < parameters_.size() && may_change(at)) keeps_name_[k] = 0;
    }
    for (size_t at = 2; words_[at]; ++at)
      if (const size_t k = array_at(at); k < parameters_.size()) snippet_.uses[k].add(use_at(at, k));
    for (const Word& word : words_) {
      if (word.bracket == 0) continue;
      snippet_.brackets.push_back(found_[word.bracket - 1]);
      snippet_.brackets.back().closes = word.is("]");
      snippet_.brackets.back().position = word.is("]") ? word.begin : word.end;
    }
  }

  bool opens_call(size_t at) const { return words_[at].is("(") && ends_operand(words_[at - 1]); }
  bool is_variable(size_t at) const { return words_[at].is_identifier() && !words_[at - 1].is(". ->"); }

  /// The array that a token names, or one past the last argument.
  size_t array_at(size_t at) const {
    if (!is_variable(at) || words_[at].is(snippet_.hidden)) return parameters_.size();
    size_t k = 0;
    while (k < parameters_.size() &&
           (parameters_[k].passing == Passing::value || parameters_[k].name != words_[at].text))
      ++k;
    return k;
  }

  /// With the parentheses that only group it.
  Span grouped(Span span) const {
    while (words_[span.first - 1].is("(") && words_[span.first - 1].partner == span.last + 1 &&
           !opens_call(span.first - 1))
      span = {span.first - 1, span.last + 1};
    return span;
  }

  bool starts_subscript(size_t at) const { return words_[at].is("[") && words_[words_[at].partner].is("]"); }

  bool is_assigned(Span span) const {
    const Word& next = words_[span.last + 1];
    return words_[span.first - 1].is("++ --") || next.is("++ --") || next.is(assignment_operators);
  }

  /// Types are not known here, so `(name)` may be a cast. `(a + 1)` and `f(a)` are not.
  bool may_end_cast(size_t close) const {
    const size_t open = words_[close].partner;
    if (open == 0 || opens_call(open)) return open == 0;
    if (words_[open + 1].is("i") || array_at(open + 1) < parameters_.size()) return false;
    for (size_t at = open + 1; at < close; at = std::max(at, words_[at].partner) + 1)
      if (!words_[at].is_identifier() && !words_[at].is("* ( [ {")) return false;
    return true;
  }

  bool is_addressed(Span span) const {
    if (!words_[span.first - 1].is("&")) return false;
    return words_[span.first - 2].is(")") ? may_end_cast(span.first - 2) : !ends_operand(words_[span.first - 2]);
  }

  /// Whether the variable itself is declared anew, assigned or pointed at here.
  bool may_change(size_t at) const {
    if (words_[at - 1].is_identifier() && ends_operand(words_[at - 1])) return true;
    const Span span = grouped({at, at});
    const bool is_target = words_[span.first - 1].is("*") && words_[span.last + 1].is(assignment_operators) &&
                           !ends_operand(words_[span.first - 2]);  // `*x = 1`, and not `T *x = p`
    if (words_[span.last + 1].is("[") || is_target) return false;
    return is_assigned(span) || is_addressed(span) || (has_hidden_writes_ && words_[span.last + 1].is(", )"));
  }

  /// The function whose arguments a token is among. Drivers' macros put a prefix before built-in ones.
  std::string_view callee(size_t at) const { return words_[at].call == 0 ? "" : words_[words_[at].call - 1].text; }
  bool is_in_atomic(size_t at) const { return contains(lower(callee(at)), "atom"); }

  /// Whether the address that starts at `at` is certain to be followed.
  bool is_followed(size_t at) const {
    for (const char* name : {"vload", "vstore", "frexp", "fract", "modf", "sincos", "remquo", "lgamma_r"})
      if (contains(callee(at), name)) return true;
    return is_in_atomic(at) || words_[at - 1].is("* )");
  }

  void note_subscript(size_t open, Bracket bracket) {
    found_.push_back(std::move(bracket));
    words_[open].bracket = words_[words_[open].partner].bracket = found_.size();
  }

  ArrayUse use_at(size_t at, size_t k) {
    Span span = grouped({at, at});
    const size_t open = span.last + 1;
    ArrayUse use = unknown_use;
    use.plainly = !is_in_atomic(at);
    if (!starts_subscript(open)) return use;

    const Span index = inner_name(open);
    const bool at_i = keeps_i_ && words_[index.first].is("i") && index.last + 1 == words_[open].partner;
    use.at_i = at_i;
    if (keeps_name_[k] == 0) return use;

    const size_t own = found_.size();
    note_subscript(open, {0, k, at_i ? Bracket::Role::at_i : Bracket::Role::element});
    std::string row = cat({words_[at].text, "[0]"});
    for (span.last = words_[open].partner;;) {
      span = grouped(span);
      const size_t next = span.last + 1;
      if (row.size() > longest_path) return use;
      if (starts_subscript(next)) {
        note_subscript(next, {0, k, Bracket::Role::within_element, false, row});
        row += "[0]";
        span.last = words_[next].partner;
      } else if (words_[next].is(".") && words_[next + 1].is_identifier()) {
        append(row, {".", words_[next + 1].text});
        span.last = next + 1;
      } else {
        break;
      }
    }
    if (!is_addressed(span)) {
      const bool assigned = is_assigned(span);
      return {at_i, !at_i, false, assigned, assigned || has_hidden_writes_, true};
    }
    if (!at_i && own + 1 == found_.size() && !is_followed(span.first - 1))
      found_[own].role = Bracket::Role::element_or_end;
    return use;
  }

  /// The first name after a `[`, and the last of the parentheses that group it.
  Span inner_name(size_t open) const {
    size_t at = open + 1;
    while (words_[at].is("(")) ++at;
    return {at, grouped({at, at}).last};
  }

  static constexpr size_t longest_path = 1024;

  Snippet& snippet_;
  const std::vector<Parameter>& parameters_;
  std::vector<Word> words_;
  std::vector<Bracket> found_;
  std::string keeps_name_;  // for each argument, whether its name always means the whole array
  bool keeps_i_ = false, has_hidden_writes_ = false;
};

}  // namespace cleat::detail
