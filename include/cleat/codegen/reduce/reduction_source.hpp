// The kernel that computes a formula and reduces it, in one pass over memory.
#pragma once

#include <cleat/codegen/loop_writer.hpp>
#include <cleat/codegen/reduce/reducer.hpp>
#include <cleat/codegen/reduce/reduction_plan.hpp>

#include <string>

namespace cleat::detail {

/// All that the text of a reduction kernel depends on, beside its statement.
struct ReductionForm {
  Reducer reducer;
  size_t kept_loops;
  size_t value_step, index_step;  // in the formula; without the second, an element's index is its position
  bool stores_values;             // beside indices, for a later pass
  size_t largest_group;
};

// Loads are `@W` elements wide, and results `@R`. Sums are taken in short blocks, whose totals are added with
// compensation: no worse than pairwise.
inline constexpr char reduction_kernel[] = R"(
kernel void reduce(@parameters) {
#if GROUP > 1
  local state@R shared[GROUP];
#endif
@setup
  const state@W nothing = make@W(@neutral, LONG_MAX);
  const uint team = GROUP == 1 ? 1 : (uint)members, id = get_local_id(0), teams = get_local_size(0) / team;
  const uint member = ACROSS_LANES ? id & (team - 1) : id / teams;
  const uint seat = ACROSS_LANES ? id / team : id & (teams - 1);
  const long part = quotient(get_group_id(0), groups_per_part);
  const long first = ((get_group_id(0) - part * groups_per_part) * teams + seat) * tile;
  const int mine = (int)min(slots - first, (long)(TILE == 1 ? 1 : tile));
  const long end = min(steps, (part + 1) * share);

  state@W totals[TILE], errors[TILE];
  for (int j = 0; j < (TILE == 1 ? 1 : mine); ++j) totals[j] = errors[j] = nothing;
  for (long start = part * share + member; start < end; start += BLOCK * team) {
    const long stop = min(end, start + BLOCK * team);
    for (int j = 0; j < TILE && j < mine; ++j) {
@slot
      state@W block = nothing;
@unrolled
      for (long step = start; step < stop; step += team) {
@step
        block = merge@W(block, item);
      }
@revisit
      totals[j] = carry(totals[j], block, &errors[j]);
    }
  }

  for (int j = 0; j < (TILE == 1 ? 1 : mine); ++j) {
    state@R result = fold@W(totals[j]);
#if GROUP > 1
    for (uint gap = team / 2; gap > 0; gap /= 2) {
      if (member < 2 * gap && member >= gap) shared[id] = result;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (member < gap) result = merge@R(result, shared[id + gap * (ACROSS_LANES ? 1 : teams)]);
    }
#endif
    if (member == 0 && j < mine) {
@slot
@store
    }
  }
}
)";

// Whole blocks need no branches, so a device can have several loads in flight.
inline constexpr char unrolled_block[] = R"(
      if (start + (BLOCK - 1) * team < end && @is_full) {
#pragma unroll 4
        for (uint k = 0; k < BLOCK; ++k) {
          const long step = start + k * team;
@full_step
          block = merge@W(block, item);
        }
      } else)";

// On a CPU the scaled sums of a norm would take longer than the loads. So a block is first added without them, and read
// again from the cache if it needs them.
inline constexpr char revisited_block[] = R"(
      if (!@needs_scaling) {
        state@W error = errors[j];
        totals[j].value = carry(totals[j], block, &error).value;
        errors[j].value = error.value;
        continue;
      }
      block = nothing;
      for (long step = start; step < stop; step += team) {
@scaled_step
        block = merge@W(block, item);
      })";

class ReductionWriter {
 public:
  CLEAT_COLD ReductionWriter(const Statement& statement, const ReductionForm& form)
      : statement_(statement),
        form_(form),
        writer_(statement, "slots steps share groups_per_part part_stride members tile count unit"),
        wide_(writer_.speller()),
        across_lanes_(statement.traversal.vector_loop() >= form.kept_loops),
        slim_(across_lanes_ ? wide_.narrow() : wide_),
        element_(statement.formula.steps()[form.value_step].node->type),
        type_(state_type(form.reducer, element_)) {}

  CLEAT_COLD Source source() const {
    const Reducer& reducer = form_.reducer;
    std::string text = fold_source(reducer, element_, wide_, slim_.width()) + carry_source(reducer, type_, wide_);
    const std::string values = form_.stores_values ? cat({", global ", cl_name(type_), "* values"}) : "";
    const std::string slot =
        writer_.indices("first + j", 0, form_.kept_loops) + (across_lanes_ ? "" : writer_.position());
    text += with_fields(reduction_kernel, {{"parameters", writer_.parameters() + values},
                                           {"setup", writer_.setup()},
                                           {"neutral", wide_.constant(neutral_of(reducer.op, element_))},
                                           {"slot", slot},
                                           {"unrolled", unrolled()},
                                           {"revisit", revisit()},
                                           {"step", first_step(false)},
                                           {"store", store()},
                                           {"W", wide_.width()},
                                           {"R", slim_.width()}});
    const std::string macros =
        cat({"#define ACROSS_LANES ", across_lanes_, "\n#define GROUP ", form_.largest_group, "\n#define BLOCK ",
             block_steps, "\n#define TILE ", largest_tile(statement_.style), "\n"});
    return generated_source(statement_.target.queue, macros + writer_.prelude() + text);
  }

 private:
  bool finds_index() const { return form_.reducer.finds_index; }

  CLEAT_COLD std::string unrolled() const {
    const Traversal& traversal = statement_.traversal;
    if (!is_light(statement_.formula) || traversal.lanes() == Lanes::spread ||
        traversal.loop_count() != form_.kept_loops + 1)
      return {};
    const std::string is_full =
        across_lanes_ ? cat({"(start + (BLOCK - 1) * team + 1) * @W <= n", form_.kept_loops}) : "room >= @W - 1";
    return with_fields(unrolled_block, {{"is_full", is_full}, {"full_step", first_step(true)}});
  }

  bool revisits() const { return form_.reducer.finish == Finish::root && statement_.style == Style::cpu; }

  CLEAT_COLD std::string revisit() const {
    if (!revisits()) return {};
    return with_fields(revisited_block,
                       {{"needs_scaling", needs_scaling(type_, "block.value", wide_)}, {"scaled_step", step(false)}});
  }

  /// The compiler leaves out what is overwritten here.
  CLEAT_COLD std::string first_step(bool is_full) const {
    return step(is_full) + (revisits() ? "    item.large = item.small = nothing.value;\n" : "");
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
    append(text, {"    state@W item = make@W(v", form_.value_step, ", ", finds_index() ? index : "0", ");\n"});
    if (!is_full && across_lanes_ && wide_.width() > 1)
      text += for_members(
          form_.reducer.finish,
          cat({"    if (room < ", wide_.width() - 1, " * pitch) item.@member = ",
               wide_.where(type_, wide_.truth(lanes + " <= room"), "item.@member", "nothing.@member"), ";\n"}));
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
    const Finish finish = form_.reducer.finish;
    return put("p0", statement_.target.dtype,
               finish == Finish::divide ? mean_result(type_, slim_)
               : finish == Finish::root ? norm_result(type_, slim_)
                                        : "result.value");
  }

  const Statement& statement_;
  const ReductionForm& form_;
  StatementWriter writer_;
  Speller wide_;
  bool across_lanes_;
  Speller slim_;
  DType element_, type_;  // of the formula's values, and of the state's; never half
};

}  // namespace cleat::detail
