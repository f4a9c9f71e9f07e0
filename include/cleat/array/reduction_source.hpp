// The kernel that computes a formula and reduces it, in one pass over memory.
#pragma once

#include <cleat/array/reduction_plan.hpp>
#include <cleat/array/statement_writer.hpp>

#include <string>

namespace cleat::detail {

/// What becomes of a total before it is stored.
enum class Finish : char { none = 'n', divide = 'd', root = 'r' };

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

/// All that the text of a reduction kernel depends on, beside its statement.
struct ReductionForm {
  Reducer reducer;
  size_t kept_loops;
  size_t value_step, index_step;  // in the formula; without the second, an element's index is its position
  bool stores_values;             // beside indices, for a later pass
  size_t largest_group;
};

// A `state` is a value, with an index if one is sought. `wide` ones are as wide as the loads, and `slim` ones as wide
// as the results. Sums are taken in short blocks, whose totals are added with compensation: no worse than pairwise.
inline constexpr char reduction_kernel[] = R"(
  const uint team = GROUP == 1 ? 1 : (uint)members, id = get_local_id(0), teams = get_local_size(0) / team;
  const uint member = ACROSS_LANES ? id & (team - 1) : id / teams;
  const uint seat = ACROSS_LANES ? id / team : id & (teams - 1);
  const long part = quotient(get_group_id(0), groups_per_part);
  const long first = ((get_group_id(0) - part * groups_per_part) * teams + seat) * tile;
  const int mine = (int)min(slots - first, (long)(TILE == 1 ? 1 : tile));
  const long end = min(steps, (part + 1) * share);

  wide totals[TILE], errors[TILE];
  for (int j = 0; j < (TILE == 1 ? 1 : mine); ++j) totals[j] = errors[j] = nothing;
  for (long start = part * share + member; start < end; start += BLOCK * team) {
    const long stop = min(end, start + BLOCK * team);
    for (int j = 0; j < TILE && j < mine; ++j) {
@slot
      wide block = nothing;
@unrolled
      for (long step = start; step < stop; step += team) {
@step
        block = merge_wide(block, item);
      }
      totals[j] = carry(totals[j], block, &errors[j]);
    }
  }

  for (int j = 0; j < (TILE == 1 ? 1 : mine); ++j) {
    slim result = across(totals[j]);
#if GROUP > 1
    for (uint gap = team / 2; gap > 0; gap /= 2) {
      if (member < 2 * gap && member >= gap) shared[id] = result;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (member < gap) result = merge_slim(result, shared[id + gap * (ACROSS_LANES ? 1 : teams)]);
    }
#endif
    if (member == 0 && j < mine) {
@slot
@store
    }
  }
}
)";

class ReductionWriter {
 public:
  CLEAT_COLD ReductionWriter(const Statement& statement, const ReductionForm& form)
      : statement_(statement),
        form_(form),
        writer_(statement, "slots steps share groups_per_part part_stride members tile count"),
        wide_(writer_.speller()),
        across_lanes_(statement.traversal.vector_loop() >= form.kept_loops),
        slim_(across_lanes_ ? wide_.narrow() : wide_),
        type_(statement.formula.steps()[form.value_step].node->type) {}

  CLEAT_COLD Source source() const {
    std::string kernel = cat({"\nkernel void reduce(", writer_.parameters()});
    if (form_.stores_values) append(kernel, {", global ", cl_name(type_), "* values"});
    append(kernel,
           {") {\n", form_.largest_group > 1 ? "  local slim shared[GROUP];\n" : "", writer_.setup(),
            "  const wide nothing = wide_of(", wide_.constant(neutral_of(form_.reducer.op, type_)), ", LONG_MAX);"});
    const std::string slot =
        writer_.indices("first + j", 0, form_.kept_loops) + (across_lanes_ ? "" : writer_.position());
    for (const std::string& line : split(reduction_kernel, '\n'))
      kernel += line == "@slot"       ? slot
                : line == "@unrolled" ? unrolled()
                : line == "@step"     ? step(false)
                : line == "@store"    ? store()
                                      : line + "\n";
    std::string functions = state_functions("wide", wide_);
    append(functions, {state_functions("slim", slim_), carry_function(), "static inline slim across(wide s) { return ",
                       across_lanes_ && wide_.width() > 1 ? lane_tree(0, wide_.width()) : slim_state(""), "; }\n"});
    return generated_source(statement_.target.queue,
                            cat({"#define ACROSS_LANES ", across_lanes_, "\n#define GROUP ", form_.largest_group,
                                 "\n#define BLOCK ", block_steps, "\n#define TILE ", largest_tile(statement_.style),
                                 "\n", writer_.prelude(), functions, kernel}));
  }

 private:
  bool finds_index() const { return form_.reducer.finds_index; }

  /// The type of a state, how to make one, and how to merge two. No function may assign to a struct parameter: Mesa's
  /// compiler would change the caller's variable.
  CLEAT_COLD std::string state_functions(std::string_view state, const Speller& speller) const {
    const std::string value_type = speller.type(type_), index_type = speller.type(long_type);
    std::string text = cat({"typedef struct { ",
                            value_type,
                            " value; ",
                            finds_index() ? index_type + " index; " : "",
                            "} ",
                            state,
                            ";\nstatic inline ",
                            state,
                            " ",
                            state,
                            "_of(",
                            value_type,
                            " value, ",
                            index_type,
                            " index) { ",
                            state,
                            " s; s.value = value; ",
                            finds_index() ? "s.index = index; " : "",
                            "return s; }\nstatic inline ",
                            state,
                            " merge_",
                            state,
                            "(",
                            state,
                            " a, ",
                            state,
                            " b) {\n"});
    if (!finds_index())
      return text + cat({"  return ", state, "_of(", speller.apply({form_.reducer.op, ""}, type_, "a.value", "b.value"),
                         ", 0);\n}\n"});

    // NaN beats every number, and the lower index wins a tie.
    const auto no_worse = [&](std::string_view p, std::string_view q) {
      const bool least = form_.reducer.op == Op::minimum;
      return cat({speller.apply({Op::less_equal, ""}, type_, least ? p : q, least ? q : p), " | ",
                  speller.apply({Op::not_equal, ""}, type_, p, p)});
    };
    const std::string flag = speller.type(bool_type);
    return text + cat({"  const ", flag, " a_holds = ", no_worse("a.value", "b.value"), ";\n  const ", flag,
                       " b_holds = ", no_worse("b.value", "a.value"), ";\n  const ", flag,
                       " keep = a_holds & (~b_holds | ", speller.truth("a.index < b.index"), ");\n  return ", state,
                       "_of(", speller.where(type_, "keep", "a.value", "b.value"), ", ",
                       speller.where(long_type, "keep", "a.index", "b.index"), ");\n}\n"});
  }

  /// Adds a block to a total. Kahan's error term is dropped when it is not finite, so that Inf stays Inf.
  CLEAT_COLD std::string carry_function() const {
    const std::string head = "static inline wide carry(wide total, wide block, wide* error) {\n";
    if (form_.reducer.op != Op::add || is_whole(type_)) return head + "  return merge_wide(total, block);\n}\n";
    const auto minus = [this](std::string_view a, std::string_view b) {
      return wide_.apply({Op::subtract, ""}, type_, a, b);
    };
    return cat({head, "  const wide term = wide_of(", minus("block.value", "error->value"),
                ", 0);\n  const wide sum = merge_wide(total, term);\n  const ", wide_.type(type_),
                " lost = ", minus(minus("sum.value", "total.value"), "term.value"), ";\n  error->value = ",
                wide_.where(type_, wide_.apply({Op::predicate, "isfinite"}, type_, "lost"), "lost",
                            wide_.constant(neutral_of(Op::add, type_))),
                ";\n  return sum;\n}\n"});
  }

  CLEAT_COLD std::string slim_state(std::string_view lane) const {
    return cat({"slim_of(s.value", lane, ", ", finds_index() ? cat({"s.index", lane}) : "0", ")"});
  }

  CLEAT_COLD std::string lane_tree(unsigned first, unsigned count) const {
    if (count == 1) return slim_state(Speller::lane(first));
    return cat({"merge_slim(", lane_tree(first, count / 2), ", ", lane_tree(first + count / 2, count / 2), ")"});
  }

  /// A loop for whole blocks, without branches, so that a GPU has several loads in flight. It ends in an `else`.
  CLEAT_COLD std::string unrolled() const {
    const Traversal& traversal = statement_.traversal;
    const bool is_light = element_cost(statement_.formula) < 48 && statement_.formula.steps().size() < 16;
    if (statement_.style != Style::gpu || !is_light || traversal.lanes() == Lanes::spread ||
        traversal.loop_count() != form_.kept_loops + 1)
      return {};
    const std::string is_full =
        across_lanes_ ? cat({"(start + (BLOCK - 1) * team + 1) * ", wide_.width(), " <= n", form_.kept_loops})
                      : cat({"room >= ", wide_.width() - 1});
    return cat({"      if (start + (BLOCK - 1) * team < end && ", is_full,
                ") {\n#pragma unroll 4\n      for (uint k = 0; k < BLOCK; ++k) {\n"
                "    const long step = start + k * team;\n",
                step(true), "        block = merge_wide(block, item);\n      }\n      } else\n"});
  }

  /// Declares `item`, the state of one vector of input. `is_full` says that all its lanes exist.
  CLEAT_COLD std::string step(bool is_full) const {
    const size_t loops = statement_.traversal.loop_count();
    std::string text = writer_.indices("step", form_.kept_loops, loops);
    append(text, {across_lanes_ ? writer_.position() : "", is_full ? writer_.compute_full() : writer_.compute()});

    std::string lanes = cat({"(", wide_.type(long_type), ")(0"});
    for (unsigned lane = 1; lane < wide_.width(); ++lane) append(lanes, {", ", lane});
    lanes += ") * pitch";
    std::string index = "step";
    if (across_lanes_)
      index = cat({loops > form_.kept_loops + 1 ? cat({"quotient(step, chunks) * n", form_.kept_loops, " + "}) : "",
                   "at + ", lanes});
    if (form_.index_step != Step::none) index = cat({"v", form_.index_step});
    append(text, {"    wide item = wide_of(v", form_.value_step, ", ", finds_index() ? index : "0", ");\n"});
    if (!is_full && across_lanes_ && wide_.width() > 1)
      append(text, {"    if (room < ", wide_.width() - 1, " * pitch) item.value = ",
                    wide_.where(type_, wide_.truth(lanes + " <= room"), "item.value", "nothing.value"), ";\n"});
    return text;
  }

  CLEAT_COLD std::string store() const {
    const auto put = [this](std::string_view base, DType type, std::string_view result) {
      const std::string at = writer_.address(cat({base, " + part * part_stride"}), 0, form_.kept_loops);
      return across_lanes_ ? cat({"    *(", at, ") = ", slim_.pack(type, result), ";\n"})
                           : writer_.store(type, at, result);
    };
    if (finds_index())
      return put("p0", long_type, "result.index") + (form_.stores_values ? put("values", type_, "result.value") : "");
    std::string total = "result.value";
    if (form_.reducer.finish == Finish::divide)
      total =
          slim_.apply({Op::divide, ""}, type_, total, slim_.cast(long_type, type_, slim_.splat(long_type, "count")));
    if (form_.reducer.finish == Finish::root) total = slim_.apply({Op::math, "sqrt"}, type_, total);
    return put("p0", statement_.target.dtype, total);
  }

  const Statement& statement_;
  const ReductionForm& form_;
  StatementWriter writer_;
  Speller wide_;
  bool across_lanes_;
  Speller slim_;
  DType type_;  // of the values that are combined, which is never half
};

}  // namespace cleat::detail
