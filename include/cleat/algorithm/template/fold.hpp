// The untemplated core of ReductionKernel and ScanKernel: it generates their kernels and launches them level by level.
#pragma once

#include <cleat/algorithm/template/call.hpp>
#include <cleat/algorithm/template/source.hpp>
#include <cleat/algorithm/template/users.hpp>
#include <cleat/kernels/scan/fold_kernels.hpp>
#include <cleat/kernels/scan/fold_ptx.hpp>
#include <cleat/kernels/tiling.hpp>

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
      : signature_(make_signature(kind, snippets.arguments,
                                  {{"input", std::string(snippets.input)},
                                   {"operator", std::string(snippets.combine), false, "a b"},
                                   {"neutral", std::string(snippets.neutral), false},
                                   {"output", std::string(snippets.output), true, "item prev_item last_item"},
                                   {"segment_start", std::string(snippets.segment_start)}},
                                  options, type)),
        type_(type),
        is_segmented_(Tokenizer(segment_start().text).next()) {
    if (!snippets.output.empty()) signature_.size_names = "n N";
    study_snippets();
  }

  /// For a user's template. It builds a kernel of the usual call, so that the snippets' errors show now.
  CLEAT_COLD void prepare(const Context& context, bool scans) {
    require_type(context.device(), type_, signature_.name());
    prepare_for_user(context, signature_, [&] {
      const Parameter& result = signature_.result;
      if (result.is_resolved && !types_match(type_, result.type))
        refuse({signature_.name(), ": the result_type '", result.type_name, "' is a ", describe(result.type),
                " on the device, and the host's type is a ", describe(type_)});
      study_snippets();
      passes_for(Queue(context), Variant::plain(signature_), scans, 0);
    });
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
    if (reads_other_outputs_) level = staged_input(call, done);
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
  static constexpr size_t board_levels = 4, most_tiles_on_board = size_t{1} << (5 * board_levels);

  /// The user's input, or values that an earlier kernel stored.
  struct Level {
    bool is_input;
    Storage parts;
    size_t count;
  };

  const Snippet& input() const { return signature_.snippets[0]; }
  const Snippet& combine() const { return signature_.snippets[1]; }
  const Snippet& neutral() const { return signature_.snippets[2]; }
  const Snippet& output() const { return signature_.snippets[3]; }
  const Snippet& segment_start() const { return signature_.snippets[4]; }

  CLEAT_COLD void study_snippets() {
    uses_last_item_ = signature_.reading == Reading::opaque || output().mentions("last_item");
    reads_other_outputs_ = false;
    for (size_t k = 0; k < signature_.uses.size(); ++k) {
      const bool is_input = input().uses[k].is_used() || segment_start().uses[k].is_used();
      reads_other_outputs_ |= is_input && output().uses[k].may_write && signature_.uses[k].elsewhere;
      if (signature_.reading != Reading::opaque && output().uses[k].assigned &&
          (combine().uses[k].is_used() || neutral().uses[k].is_used()))
        refuse({signature_.name(), ": the operator reads '", signature_.parameters[k].name,
                "' while the output writes it. Pass that array twice, once for each."});
    }
  }

  /// With segments it is an upper bound, since the padding around the flag depends on the value's alignment.
  size_t part_bytes() const {
    const size_t bytes = type_.size, alignment = bytes & (~bytes + 1);
    return !is_segmented_ ? bytes : round_up(bytes, 4) + std::max<size_t>(alignment, 4);
  }

  /// The kernels of one call, which share their tiles. One that the call does not need is null.
  struct Passes {
    Tiling shape;
    bool sweeps = false;
    BuiltKernel *reduce = nullptr, *scan = nullptr;
  };

  Passes passes_for(const Queue& queue, const Variant& variant, bool scans, size_t count) const {
    for (Traits fitted = traits(queue.device());;) {
      Passes passes{fold_tiling(info(queue.device()), fitted, part_bytes())};
      const Tiling& shape = passes.shape;
      passes.sweeps = scans && shape.warps && fitted.groups_progress && !uses_last_item_ && part_bytes() <= 32 &&
                      ceil_div(count, shape.tile) <= most_tiles_on_board;
      if (scans) passes.scan = &kernel(queue, variant, passes.sweeps ? Role::sweep : Role::scan, shape);
      if (scans && narrow_groups(fitted, shape.group, *passes.scan, queue)) continue;
      if (passes.sweeps || (scans && count <= (uses_last_item_ ? 0 : shape.tile))) return passes;
      passes.reduce = &kernel(queue, variant, Role::reduce, shape);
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

  BuiltKernel& kernel(const Queue& queue, const Variant& variant, Role role, const Tiling& shape) const {
    constexpr const char* names[] = {"reduce", "scan", "sweep", "stage"};
    const char* name = names[static_cast<int>(role)];
    return template_kernel(queue, signature_, variant, shape.group, name,
                           [&] { return source(shape, variant, role, name); });
  }

  CLEAT_COLD Source source(const Tiling& shape, const Variant& variant, Role role, const char* name) const {
    const bool scans = role == Role::scan || role == Role::sweep;
    const char* const give = type_.kind == Kind::boolean ? "return (bool)(" : "return (";
    TemplateSource text(signature_, variant);
    text.add_function({"cleat_value", "cleat_neutral", "", give, ");"}, neutral());
    text.add_function({"cleat_value", "cleat_input", "", give, ");"}, input());
    // rusticl passes structs by reference, so a preamble's function that changes its parameter is given copies.
    text.add_function(
        {"cleat_value", "cleat_operator", ", cleat_value cleat_a, cleat_value cleat_b, bool across_seg_boundary",
         cat({"cleat_value a = cleat_a, b = cleat_b; ", give}), ");"},
        combine());
    if (is_segmented_)
      text.add_function({"bool", "cleat_starts_segment", ", cleat_value cleat_item",
                         signature_.declares("a") ? "return (" : "const cleat_value a = cleat_item; return (", ");"},
                        segment_start());
    if (scans)
      text.add_function(
          {"void", "cleat_output", ", cleat_value item, cleat_value prev_item, cleat_value last_item", "{", "; }"},
          output());
    std::string kernel =
        cat({"#define CLEAT_FLAG ", type_.size % 8 == 0 ? "long\n" : "int\n"});  // padding slows rusticl's compiler
    const auto flag = [&kernel](const char* macro, bool on) { append(kernel, {"#define ", macro, " ", on, "\n"}); };
    flag("CLEAT_SCANS", scans);
    flag("CLEAT_LOOKS_BACK", role == Role::sweep);
    flag("CLEAT_STAGES_INPUT", role == Role::stage);
    flag("CLEAT_SEGMENTED", is_segmented_);
    flag("CLEAT_OPERATOR_SEES_SEGMENTS", combine().mentions("across_seg_boundary"));
    flag("CLEAT_USES_LAST_ITEM", uses_last_item_);
    // A result of another size than the host's would overrun the memory for it.
    append(kernel, {"typedef char cleat_result_type_must_have_the_size_of_T[sizeof(cleat_value) == ", type_.size,
                    " ? 1 : -1];\n", fold_common_source});
    if (role == Role::stage) return text.finish(shape, name, {kernel});
    if (shape.serial) return text.finish(shape, name, {kernel, fold_serial_source});
    return text.finish(shape, name,
                       {kernel, shape.warps ? warp_scan_source : group_scan_source,
                        role == Role::sweep ? look_back_source : "", fold_grouped_source});
  }

  Signature signature_;
  DType type_;
  bool is_segmented_, uses_last_item_ = false;
  bool reads_other_outputs_ = false;  // the input may read what the output writes for another `i`
};

}  // namespace cleat::detail
