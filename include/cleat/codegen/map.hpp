// The map emitter: a fusion without rows, as one kernel.
#pragma once

#include <cleat/codegen/loop_writer.hpp>

#include <string>

namespace cleat::detail {

/// On a GPU, crossed loops run in bands this wide, so that neighbours in a group share pages of both arrays.
inline constexpr size_t band_width = 64;

// A GPU's work-items make one turn each, unless there are too many.
inline constexpr char gpu_loops[] = R"(
  for (long turn = get_global_id(0); turn < turns; turn += get_global_size(0)) {
@indices
@body
  }
)";

// Here `share` is the number of turns of all the loops but the first.
inline constexpr char banded_gpu_loops[] = R"(
  for (long turn = get_global_id(0); turn < turns; turn += get_global_size(0)) {
    const long row = turn / @width, band = quotient(row, share), i0 = band * @width + turn % @width;
    if (i0 >= n0) continue;
@indices
@body
  }
)";

/// From this size on, a target would only push the operands out of a CPU's caches.
inline constexpr size_t streaming_bytes = size_t{32} << 20;

// A CPU's work-items make `share` turns in a row, and work out their position only at the start of the innermost loop.
inline constexpr char cpu_loops[] = R"(
#if defined(__x86_64__) && defined(__clang__)
// An ordinary store first reads its cache line from memory.
#define STREAMED(v, p) (streams && (size_t)(p) % sizeof(v) == 0 && (__builtin_nontemporal_store(v, p), true))
#define FENCE() if (streams) __builtin_ia32_sfence()
#else
#define STREAMED(v, p) false
#define FENCE()
#endif
  long turn = get_global_id(0) * share;
  const long end = min(turn + share, turns);
  while (turn < end) {
@indices
    const long row_end = min(@row_turns, i0 + end - turn);
    turn += row_end - i0;
@whole
    for (; i0 < row_end; ++i0) {
@body
    }
  }
  FENCE();
)";

// Where the work is light, the tests for a short vector and for streaming would take a third of the time.
inline constexpr char whole_vector_loop[] = R"(
#pragma unroll 4
    for (const long stop = streams ? 0 : min(row_end, n0 / @width); i0 < stop; ++i0) {
    const long at = i0 * @width, room = @width - 1;
@body
    }
)";

inline std::string map_source(const Loops& loops) {
  using Storing = LoopWriter::Storing;
  const LoopWriter writer(loops, "turns share streams");
  const Traversal& traversal = loops.traversal;
  const bool on_gpu = !loops.target.cpu, banded = on_gpu && traversal.vector_loop() != 0;
  const auto body = [&](Storing how) {
    std::string text = writer.compute(writer.varying(), how == Storing::full);
    for (size_t k = 0; k < loops.fusion.stores.size(); ++k) text += writer.store(k, how);
    return text;
  };
  std::string whole;
  if (!on_gpu && traversal.vector_loop() == 0 && traversal.width() > 1 && loops.fusion.is_light())
    whole = with_fields(whole_vector_loop, {{"body", body(Storing::full)}, {"width", traversal.width()}});
  const size_t count = traversal.loop_count();
  const std::string work = with_fields(
      banded   ? banded_gpu_loops
      : on_gpu ? gpu_loops
               : cpu_loops,
      {{"indices", banded ? writer.indices("row - band * share", 1, count) : writer.indices("turn", 0, count)},
       {"body", writer.position() + body(on_gpu ? Storing::checked : Storing::streamed)},
       {"whole", whole},
       {"row_turns", writer.turns(0)},
       {"width", band_width}});
  return writer.program("", "void elementwise", "", work);
}

/// The shape is not empty. A store may replace a load only element for element, and then `in_place` is set.
inline Launch map_launch(const Fusion& fusion, Builder& builder, bool in_place = false) {
  const Target& target = builder.target();
  Loops loops(fusion, target);
  Traversal& traversal = loops.traversal;
  traversal.add_loops(~0U, 0);
  if (traversal.loop_count() == 0) traversal.add_single_turn();
  const unsigned width = loops.natural_width(1);
  const bool crossed = width > 1 && traversal.cross(target.cpu);
  // A GPU moves no less than 32 bytes at a time.
  traversal.vectorise(crossed ? 1 : 0, crossed && !target.cpu ? 2 * width : width, target.cpu, crossed);
  ProgramPtr program = builder.find(loops.key("map"), [&] { return map_source(loops); });

  const size_t first_turns = traversal.turns(0, 1), other_turns = traversal.turns(1, traversal.loop_count());
  const size_t count = element_count(fusion.shape), size = fusion.stores[0].type.size;
  Launch launch;
  if (target.cpu) {
    const size_t turns = first_turns * other_turns;
    const size_t items = std::min(turns, cpu_items(target, count * (fusion.cost() + size)));
    // A line that the kernel reads is in the cache already, and one that a store fills only in part must be read.
    const bool streams =
        !in_place && count * size >= streaming_bytes && traversal.width() * size >= (crossed ? 64U : 16U);
    launch = loops.launch({turns, ceil_div(turns, items), size_t{streams}});
    launch.groups = items;
  } else {
    constexpr size_t most_items = size_t{1} << 30;  // some drivers count them in 32 bits
    const size_t turns = round_up(first_turns, crossed ? band_width : 1) * other_turns;
    launch = loops.launch({turns, other_turns, 0});
    launch.group = std::min(target.group_size, builder.group_limit(program));
    launch.groups = ceil_div(std::min(turns, most_items), launch.group);
  }
  launch.program = std::move(program);
  return launch;
}

/// A copy of an array, converted to a type.
inline Fusion conversion_of(const Operand& from, const Layout& to, DType type) {
  Fusion fusion{to.shape};
  const std::uint16_t load = fusion.add_load(from), none = Instruction::none;
  fusion.add_store(to, type == from.type ? load : fusion.add({Op::cast, type, {load, none, none}}));
  return fusion;
}

}  // namespace cleat::detail
