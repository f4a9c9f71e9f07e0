// Launches a reduction or a scan level by level, for cleat's routines, ReductionKernel and ScanKernel.
#pragma once

#include <cleat/kernels/scan/fold_kernels.hpp>
#include <cleat/kernels/scan/fold_ptx.hpp>
#include <cleat/kernels/tiling.hpp>
#include <cleat/runtime/launch/launch.hpp>
#include <cleat/runtime/memory/transfer.hpp>

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace cleat::detail {

/// What one of the kernels does.
struct FoldRole {
  const char* name;
  bool scans, looks_back, stages_input;
};

inline constexpr FoldRole reduce_role{"reduce", false, false, false}, scan_role{"scan", true, false, false},
    sweep_role{"sweep", true, true, false},  // a scan in one pass
    stage_role{"stage", false, false, true};

/// What the kernels need to know of the functions that they call.
struct FoldForm {
  DType type;  // of the values that are combined
  bool is_segmented = false, operator_sees_segments = false, uses_last_item = false;
  bool reads_other_outputs = false;  // the input may read what the output writes for another `i`

  /// With segments it is an upper bound, since the padding around the flag depends on the value's alignment.
  size_t part_bytes() const {
    const size_t bytes = type.size, alignment = bytes & (~bytes + 1);
    return !is_segmented ? bytes : round_up(bytes, 4) + std::max<size_t>(alignment, 4);
  }
};

/// The text that follows those functions.
inline std::string fold_source(const FoldForm& form, const FoldRole& role, const Tiling& tiling) {
  // Padding slows rusticl's compiler.
  std::string text = cat({"#define CLEAT_FLAG ", form.type.size % 8 == 0 ? "long\n" : "int\n"});
  const auto flag = [&text](const char* macro, bool on) { append(text, {"#define ", macro, " ", on, "\n"}); };
  flag("CLEAT_SCANS", role.scans);
  flag("CLEAT_LOOKS_BACK", role.looks_back);
  flag("CLEAT_STAGES_INPUT", role.stages_input);
  flag("CLEAT_SEGMENTED", form.is_segmented);
  flag("CLEAT_OPERATOR_SEES_SEGMENTS", form.operator_sees_segments);
  flag("CLEAT_USES_LAST_ITEM", form.uses_last_item);
  // A result of another size than the host's would overrun the memory for it.
  append(text, {"typedef char cleat_result_type_must_have_the_size_of_T[sizeof(cleat_value) == ", form.type.size,
                " ? 1 : -1];\n", fold_common_source});
  if (role.stages_input) return text;
  if (tiling.serial) return text + fold_serial_source;
  return cat({text, tiling.warps ? warp_scan_source : group_scan_source, role.looks_back ? look_back_source : "",
              fold_grouped_source});
}

/// The launches of one reduction or scan of `n` elements. The constructor builds their kernels.
class FoldLevels {
 public:
  enum class Goal { reduce, scan };
  using KernelFor = std::function<BuiltKernel&(const FoldRole&, const Tiling&)>;

  FoldLevels(const Queue& queue, const FoldForm& form, Goal goal, size_t n, const KernelFor& kernel_for)
      : queue_(queue), form_(form), n_(n) {
    const bool scans = goal == Goal::scan;
    if (scans && form.reads_other_outputs && n != 0) stage_ = &kernel_for(stage_role, {});
    for (Traits fitted = traits(queue.device());;) {
      tiling_ = fold_tiling(info(queue.device()), fitted, form.part_bytes());
      sweeps_ = scans && tiling_.warps && fitted.groups_progress && !form.uses_last_item && form.part_bytes() <= 32 &&
                ceil_div(n, tiling_.tile) <= most_tiles_on_board;
      if (scans) scan_ = &kernel_for(sweeps_ ? sweep_role : scan_role, tiling_);
      if (scans && narrow_groups(fitted, tiling_.group, *scan_, queue)) continue;
      if (sweeps_ || (scans && n <= (form.uses_last_item ? 0 : tiling_.tile))) return;
      reduce_ = &kernel_for(reduce_role, tiling_);
      if (!narrow_groups(fitted, tiling_.group, *reduce_, queue)) return;
    }
  }

  /// Memory that holds the result. `arguments` are the values of CLEAT_PARAMS.
  Storage reduce(const std::vector<Argument>& arguments) const {
    const Call call{arguments, nullptr};
    Level level = totals_of(call, {true, {}, n_});
    while (level.count > 1) level = totals_of(call, level);
    return level.parts;
  }

  /// `n` is not 0.
  void scan(const std::vector<Argument>& arguments, Event* done) const {
    const Call call{arguments, done};
    const Level level = stage_ != nullptr ? staged_input(call) : Level{true, {}, n_};
    if (sweeps_) return launch_scan(call, level, true, empty_board(ceil_div(n_, tiling_.tile), done));
    scan_level(call, level, true);
  }

 private:
  static constexpr size_t board_levels = 4, most_tiles_on_board = size_t{1} << (5 * board_levels);

  struct Call {
    const std::vector<Argument>& arguments;
    Event* done;
  };

  /// The input, or values that an earlier kernel stored.
  struct Level {
    bool is_input;
    Storage parts;
    size_t count;
  };

  void run(const Call& call, BuiltKernel& kernel, const Grid& grid, std::initializer_list<Argument> more) const {
    std::vector<Argument> arguments;
    arguments.reserve(call.arguments.size() + more.size());
    arguments.insert(arguments.end(), call.arguments.begin(), call.arguments.end());
    arguments.insert(arguments.end(), more);
    launch(queue_, kernel, grid, arguments, call.done);
  }

  Level totals_of(const Call& call, const Level& level) const {
    const size_t tiles = std::max<size_t>(ceil_div(level.count, tiling_.tile), 1);
    Level totals{false, allocate(queue_.context(), tiles * form_.part_bytes()), tiles};
    run(call, *reduce_, groups_of(tiles, tiling_.group),
        {value<cl_int>(level.is_input), reads(level.parts), value<cl_ulong>(level.count), writes(totals.parts)});
    return totals;
  }

  /// Runs the output function if `emits`, and otherwise scans the level in place.
  void scan_level(const Call& call, const Level& level, bool emits) const {
    Level totals{false, {}, 0};
    if (level.count > tiling_.tile || (emits && form_.uses_last_item)) totals = totals_of(call, level);
    if (totals.count > 1) scan_level(call, totals, false);
    launch_scan(call, level, emits, totals.parts);
  }

  void launch_scan(const Call& call, const Level& level, bool emits, const Storage& totals) const {
    run(call, *scan_, groups_of(ceil_div(level.count, tiling_.tile), tiling_.group),
        {value<cl_int>(level.is_input), writes(level.parts), value<cl_ulong>(level.count), value<cl_int>(emits),
         writes(totals)});
  }

  Storage empty_board(size_t tiles, Event* done) const {
    size_t entries = 0;
    for (size_t level = 0, nodes = tiles; level < board_levels; ++level, nodes = ceil_div(nodes, 32))
      entries += round_up(nodes, 32);
    const cl_ulong zero = 0;
    const size_t words = entries * ceil_div(form_.part_bytes(), 4);
    Storage board = allocate(queue_.context(), words * sizeof zero);
    if (tiles > 1) fill_bytes(queue_, board, 0, words, &zero, sizeof zero, done);  // a lone tile reads nothing
    return board;
  }

  Level staged_input(const Call& call) const {
    const size_t group = traits(queue_.device()).group_size;
    Level level{false, allocate(queue_.context(), saturating_multiply(n_, form_.part_bytes())), n_};
    run(call, *stage_, groups_of(ceil_div(n_, group), group), {writes(level.parts)});
    return level;
  }

  Queue queue_;
  FoldForm form_;
  size_t n_;
  Tiling tiling_;
  bool sweeps_ = false;
  BuiltKernel *stage_ = nullptr, *reduce_ = nullptr, *scan_ = nullptr;  // null if it is not needed
};

}  // namespace cleat::detail
