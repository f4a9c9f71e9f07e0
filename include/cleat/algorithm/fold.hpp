// The untemplated core of ReductionKernel and ScanKernel: it generates their kernels and launches them level by level.
#pragma once

#include <cleat/algorithm/fold_kernels.hpp>
#include <cleat/algorithm/fold_ptx.hpp>
#include <cleat/algorithm/template_call.hpp>
#include <cleat/algorithm/template_source.hpp>
#include <cleat/algorithm/tiling.hpp>

#include <algorithm>
#include <string>
#include <string_view>

namespace cleat::detail {

struct FoldSnippets {
  std::string_view arguments, input, combine, neutral;
  std::string_view output{}, segment_start{};  // of a scan
};

class Fold {
 public:
  /// `kind` is "ReductionKernel" or "ScanKernel", and `type` that of the values that are combined.
  CLEAT_COLD Fold(const char* kind, DType type, const FoldSnippets& snippets, const KernelOptions& options)
      : signature_(make_signature(kind, snippets.arguments, options)),
        type_(type),
        type_name_(options.result_type.empty() ? cl_value_name(type) : options.result_type),
        input_(snippets.input),
        combine_(snippets.combine),
        neutral_(snippets.neutral),
        output_(snippets.output),
        segment_start_(trim(snippets.segment_start)) {
    if (type_name_.empty())
      refuse({signature_.name(), " of a ", describe(type), " needs KernelOptions::result_type, its name in OpenCL C"});
    append(signature_.identity, {'\0', type_name_, '\0', describe(type)});
    if (!output_.empty()) signature_.size_names = "n N";
    add_snippet(signature_, input_);
    add_snippet(signature_, combine_, "a b");
    add_snippet(signature_, neutral_);
    add_snippet(signature_, output_, output_names);
    add_snippet(signature_, segment_start_);
    uses_last_item_ = contains_word(cat({output_, " ", options.preamble, " ", options.build_options}), "last_item");
    for (size_t k = 0; k < signature_.uses.size(); ++k) {
      if (!signature_.uses[k].written || !use_in(signature_, k, cat({input_, ";", segment_start_})).is_used()) continue;
      reads_its_output_ = true;
      reads_other_outputs_ |= signature_.uses[k].elsewhere;
    }
  }

  /// Resolves the preamble's types, and builds a kernel of the usual call so that the snippets' errors show now.
  CLEAT_COLD void prepare(const Context& context, bool scans) {
    require_type(context.device(), type_, signature_.name());
    std::vector<Parameter>& parameters = signature_.parameters;
    const bool is_named = !signature_.options.result_type.empty();
    parameters.push_back(
        {"", type_name_, Passing::value, true, is_named ? builtin_type(type_name_).value_or(DType{}) : type_});
    resolve_signature(context, signature_);
    if (!types_match(type_, parameters.back().type))
      refuse({signature_.name(), ": the result_type '", type_name_, "' is a ", describe(parameters.back().type),
              " on the device, and the host's type is a ", describe(type_)});
    parameters.pop_back();
    const Queue queue(context);
    passes_for(queue, plain_variant(signature_), scans, 0);
  }

  /// An array of rank 0.
  CLEAT_NOINLINE View reduce(TemplateArguments arguments, const Context* context = nullptr) const {
    const TemplateCall call(signature_, arguments, context);
    const Passes passes = passes_for(call.queue(), call.variant(), false, call.size());
    Level level = totals_of(call, passes, {true, {}, call.size()}, nullptr);
    while (level.count > 1) level = totals_of(call, passes, level, nullptr);
    call.finish(nullptr);
    return {row_major({}), call.queue(), level.parts, type_};
  }

  CLEAT_NOINLINE Event scan(TemplateArguments arguments, const Context* context = nullptr) const {
    const TemplateCall call(signature_, arguments, context);
    if (call.size() == 0) return call.queue().marker();
    Event done;
    Level level{true, {}, call.size()};
    if (reads_other_outputs_ || (reads_its_output_ && call.variant().back() == variant::aliased))
      level = staged_input(call, done);
    const Passes passes = passes_for(call.queue(), call.variant(), true, level.count);
    if (passes.sweeps) {
      const size_t tiles = ceil_div(level.count, passes.shape.tile);
      launch_scan(call, passes, level, true, empty_board(call.queue(), tiles, done), done);
    } else {
      scan_level(call, passes, level, true, done);
    }
    call.finish(&done);
    return done;
  }

 private:
  enum class Role { reduce, scan, sweep, stage };  // a sweep is a scan in one pass
  static constexpr const char* output_names = "item prev_item last_item";
  static constexpr size_t board_levels = 4, most_tiles_on_board = size_t{1} << (5 * board_levels);

  /// The user's input, or values that an earlier kernel stored.
  struct Level {
    bool is_input;
    Storage parts;
    size_t count;
  };

  /// With segments it is an upper bound, since the padding after the flag depends on the value's alignment.
  size_t part_bytes() const {
    const size_t bytes = type_.size, alignment = bytes & (~bytes + 1);
    return segment_start_.empty() ? bytes : round_up(bytes, 4) + std::max<size_t>(alignment, 4);
  }

  /// The kernels of one call, which share their tiles. One that the call does not need is null.
  struct Passes {
    Tiling shape;
    bool sweeps = false;
    BuiltKernel *reduce = nullptr, *scan = nullptr;
  };

  Passes passes_for(const Queue& queue, std::string_view letters, bool scans, size_t count) const {
    for (Traits fitted = traits(queue.device());;) {
      Passes passes{fold_tiling(info(queue.device()), fitted, part_bytes())};
      const Tiling& shape = passes.shape;
      passes.sweeps = scans && shape.warps && fitted.groups_progress && !uses_last_item_ && part_bytes() <= 32 &&
                      ceil_div(count, shape.tile) <= most_tiles_on_board;
      if (scans) passes.scan = &kernel(queue, letters, passes.sweeps ? Role::sweep : Role::scan, shape);
      if (scans && narrow_groups(fitted, shape.group, *passes.scan, queue)) continue;
      if (passes.sweeps || (scans && count <= (uses_last_item_ ? 0 : shape.tile))) return passes;
      passes.reduce = &kernel(queue, letters, Role::reduce, shape);
      if (!narrow_groups(fitted, shape.group, *passes.reduce, queue)) return passes;
    }
  }

  Level totals_of(const TemplateCall& call, const Passes& passes, const Level& level, Event* done) const {
    const size_t tiles = std::max<size_t>(ceil_div(level.count, passes.shape.tile), 1);
    Level totals{false, allocate(call.queue().context(), tiles * part_bytes()), tiles};
    call.run(*passes.reduce, groups_of(tiles, passes.shape.group),
             {value<cl_int>(level.is_input), reads(level.parts), value<cl_ulong>(level.count), writes(totals.parts)},
             done);
    return totals;
  }

  /// Runs the output statement if `emits`, and otherwise scans the level in place.
  void scan_level(const TemplateCall& call, const Passes& passes, const Level& level, bool emits, Event& done) const {
    Level totals{false, {}, 0};
    if (level.count > passes.shape.tile || (emits && uses_last_item_)) totals = totals_of(call, passes, level, &done);
    if (totals.count > 1) scan_level(call, passes, totals, false, done);
    launch_scan(call, passes, level, emits, totals.parts, done);
  }

  static void launch_scan(const TemplateCall& call, const Passes& passes, const Level& level, bool emits,
                          const Storage& totals, Event& done) {
    call.run(*passes.scan, groups_of(ceil_div(level.count, passes.shape.tile), passes.shape.group),
             {value<cl_int>(level.is_input), writes(level.parts), value<cl_ulong>(level.count), value<cl_int>(emits),
              writes(totals)},
             &done);
  }

  Storage empty_board(const Queue& queue, size_t tiles, Event& done) const {
    size_t entries = 0;
    for (size_t level = 0, nodes = tiles; level < board_levels; ++level, nodes = ceil_div(nodes, 32))
      entries += round_up(nodes, 32);
    const cl_ulong zero = 0;
    const size_t words = entries * ceil_div(part_bytes(), 4);
    Storage board = allocate(queue.context(), words * sizeof zero);
    if (tiles > 1) fill_bytes(queue, board, 0, words, &zero, sizeof zero, &done);  // a lone tile reads nothing
    return board;
  }

  Level staged_input(const TemplateCall& call, Event& done) const {
    const size_t group = traits(call.queue().device()).group_size;
    Level level{false, allocate(call.queue().context(), saturating_multiply(call.size(), part_bytes())), call.size()};
    call.run(kernel(call.queue(), call.variant(), Role::stage, {}), groups_of(ceil_div(call.size(), group), group),
             {writes(level.parts)}, &done);
    return level;
  }

  BuiltKernel& kernel(const Queue& queue, std::string_view letters, Role role, const Tiling& shape) const {
    constexpr const char* names[] = {"reduce", "scan", "sweep", "stage"};
    const char* name = names[static_cast<int>(role)];
    return template_kernel(queue, signature_, cat({letters, shape.group}), name,
                           [&] { return source(shape, letters, role, name); });
  }

  CLEAT_COLD Source source(const Tiling& shape, std::string_view letters, Role role, const char* name) const {
    const bool scans = role == Role::scan || role == Role::sweep;
    const char* const give = type_.kind == Kind::boolean ? "return (bool)(" : "return (";
    TemplateSource text(signature_, letters, type_);
    text.add({"#line 1 \"result_type\"\ntypedef ", type_name_, " cleat_value;\n"});
    text.add_function({"cleat_value cleat_neutral(CLEAT_PARAMS)", "", "neutral", give, neutral_, ");"});
    text.add_function({"cleat_value cleat_input(CLEAT_PARAMS, long i)", "", "input", give, input_, ");"});
    // rusticl passes structs by reference, so a preamble's function that changes its parameter is given copies.
    text.add_function(
        {"cleat_value cleat_operator(CLEAT_PARAMS, cleat_value cleat_a, cleat_value cleat_b, "
         "bool across_seg_boundary)",
         "a b", "operator", cat({"cleat_value a = cleat_a, b = cleat_b; ", give}), combine_, ");"});
    if (!segment_start_.empty())
      text.add_function({"bool cleat_starts_segment(CLEAT_PARAMS, long i, cleat_value cleat_item)", "", "segment_start",
                         signature_.declares("a") ? "return (" : "const cleat_value a = cleat_item; return (",
                         segment_start_, ");"});
    if (scans)
      text.add_function(
          {"void cleat_output(CLEAT_PARAMS, long i, cleat_value item, cleat_value prev_item, "
           "cleat_value last_item)",
           output_names, "output", "{", output_, "; }"});
    text.add({"#define CLEAT_FLAG ", type_.size % 8 == 0 ? "long\n" : "int\n"});  // padding slows rusticl's compiler
    const auto flag = [&text](const char* macro, bool on) { text.add({"#define ", macro, on ? " 1\n" : " 0\n"}); };
    flag("CLEAT_SCANS", scans);
    flag("CLEAT_LOOKS_BACK", role == Role::sweep);
    flag("CLEAT_STAGES_INPUT", role == Role::stage);
    flag("CLEAT_SEGMENTED", !segment_start_.empty());
    flag("CLEAT_OPERATOR_SEES_SEGMENTS", contains_word(blank_comments(combine_), "across_seg_boundary"));
    flag("CLEAT_USES_LAST_ITEM", uses_last_item_);
    if (role == Role::stage) return text.finish(shape, name, {fold_common_source});
    if (shape.serial) return text.finish(shape, name, {fold_common_source, fold_serial_source});
    return text.finish(shape, name,
                       {fold_common_source, shape.warps ? warp_scan_source : group_scan_source,
                        role == Role::sweep ? look_back_source : "", fold_grouped_source});
  }

  Signature signature_;
  DType type_;
  std::string type_name_, input_, combine_, neutral_, output_, segment_start_;
  bool uses_last_item_ = false;
  bool reads_its_output_ = false, reads_other_outputs_ = false;  // the input does: at `i`, and perhaps elsewhere
};

}  // namespace cleat::detail
