// What a reduction does with its elements, and the OpenCL C functions that do it.
#pragma once

#include <cleat/codegen/fields.hpp>
#include <cleat/codegen/reduce/scaled_sums.hpp>
#include <cleat/codegen/spelling.hpp>

#include <string>

namespace cleat::detail {

struct Reducer {
  const char* name;
  Op op;  // add, multiply, minimum or maximum: all commute, so the kernel may take elements in any order
  Finish finish = Finish::none;
  bool finds_index = false;  // of the first extreme element
};

inline Scalar neutral_of(Op op, DType type) {
  if (op == Op::minimum || op == Op::maximum) return extreme(type, op == Op::minimum);
  return converted(scalar_of(op == Op::multiply ? 1 : 0), type);
}

/// The type in which elements are combined.
constexpr DType state_type(const Reducer& reducer, DType element) {
  return reducer.finish == Finish::root ? real_type(element) : element;
}

// A state is a vector of values, with their indices if those are sought. No function may assign to a struct parameter:
// Mesa's compiler would change the caller's variable.
inline constexpr char value_state_source[] = R"(
typedef struct { @value value; } state@N;
static inline state@N make@N(@value value, @index index) { state@N s; s.value = value; return s; }
static inline state@N merge@N(state@N a, state@N b) { return make@N(@combined, 0); }
)";

// NaN beats every number, and the lower index wins a tie.
inline constexpr char index_state_source[] = R"(
typedef struct { @value value; @index index; } state@N;
static inline state@N make@N(@value value, @index index) { state@N s; s.value = value; s.index = index; return s; }
static inline state@N merge@N(state@N a, state@N b) {
  const @flag a_holds = @a_holds, b_holds = @b_holds;
  const @flag keep = a_holds & (~b_holds | @a_is_first);
  return make@N(@kept_value, @kept_index);
}
)";

// Kahan's sum, of one member of the states. Its error term is dropped when it is not finite, so that Inf stays Inf.
inline constexpr char compensated_step_source[] = R"(
  {
    const @value term = @corrected, sum = @sum, lost = @lost;
    error->@member = @finite_part;
    s.@member = sum;
  })";

inline constexpr char plain_carry_source[] = R"(
static inline state@N carry(state@N total, state@N block, state@N* error) { return merge@N(total, block); }
)";

/// Defines `stateN`, `makeN` and `mergeN`, where N is the speller's width.
CLEAT_COLD inline std::string state_source(const Reducer& reducer, DType type, const Speller& speller) {
  std::string text;
  if (reducer.finish != Finish::none) {
    text = reducer.finish == Finish::root ? norm_state_source(type, speller) : mean_state_source(type, speller);
  } else if (reducer.finds_index) {
    const auto holds = [&](std::string_view p, std::string_view q) {
      const bool least = reducer.op == Op::minimum;
      return cat({speller.apply({Op::less_equal, ""}, type, least ? p : q, least ? q : p), " | ",
                  speller.apply({Op::not_equal, ""}, type, p, p)});
    };
    text = with_fields(index_state_source, {{"flag", speller.type(bool_type)},
                                            {"a_holds", holds("a.value", "b.value")},
                                            {"b_holds", holds("b.value", "a.value")},
                                            {"a_is_first", speller.truth("a.index < b.index")},
                                            {"kept_value", speller.where(type, "keep", "a.value", "b.value")},
                                            {"kept_index", speller.where(long_type, "keep", "a.index", "b.index")}});
  } else {
    text = with_fields(value_state_source, {{"combined", speller.apply({reducer.op, ""}, type, "a.value", "b.value")}});
  }
  return with_fields(
      text,
      {{"value", speller.type(state_type(reducer, type))}, {"index", speller.type(long_type)}, {"N", speller.width()}});
}

/// Defines `carry`, which merges a block into a running total.
CLEAT_COLD inline std::string carry_source(const Reducer& reducer, DType type, const Speller& speller) {
  if (reducer.op != Op::add || is_whole(type)) return with_fields(plain_carry_source, {{"N", speller.width()}});
  const auto minus = [&](std::string_view a, std::string_view b) {
    return speller.apply({Op::subtract, ""}, type, a, b);
  };
  const std::string is_finite = speller.apply({Op::predicate, "isfinite"}, type, "lost");
  const std::string step =
      with_fields(compensated_step_source,
                  {{"corrected", minus("block.@member", "error->@member")},
                   {"sum", speller.apply({Op::add, ""}, type, "total.@member", "term")},
                   {"lost", minus(minus("sum", "total.@member"), "term")},
                   {"finite_part", speller.where(type, is_finite, "lost", speller.constant(neutral_of(Op::add, type)))},
                   {"value", speller.type(type)}});
  return with_fields(
      "static inline state@N carry(state@N total, state@N block, state@N* error) {\n  state@N s;@steps\n  return "
      "s;\n}\n",
      {{"steps", for_members(reducer.finish, step)}, {"N", speller.width()}});
}

/// Defines the states from `result_width` up to the speller's width, and `foldN`, which merges the halves of a state
/// until it has the narrowest.
CLEAT_COLD inline std::string fold_source(const Reducer& reducer, DType element, const Speller& speller,
                                          unsigned result_width) {
  const unsigned width = speller.width();
  const std::string fold =
      width == result_width
          ? "return s;"
          : cat({"state@H lo, hi; ",
                 for_members(reducer.finish, "lo.@member = s.@member.lo; hi.@member = s.@member.hi; "),
                 reducer.finds_index ? "lo.index = s.index.lo; hi.index = s.index.hi; " : "",
                 "return fold@H(merge@H(lo, hi));"});
  return cat({width == result_width ? "" : fold_source(reducer, element, speller.with_width(width / 2), result_width),
              state_source(reducer, element, speller),
              with_fields("static inline state@R fold@N(state@N s) { @fold }\n",
                          {{"fold", fold}, {"R", result_width}, {"N", width}, {"H", width / 2}})});
}

}  // namespace cleat::detail
