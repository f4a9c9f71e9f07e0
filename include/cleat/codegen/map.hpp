// The kernel that computes a formula for every element of a target.
#pragma once

#include <cleat/codegen/fields.hpp>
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

CLEAT_COLD inline Source elementwise_source(const Statement& statement) {
  const StatementWriter writer(statement, "turns share streams");
  const size_t loops = statement.traversal.loop_count();
  const bool on_gpu = statement.style == Style::gpu, banded = on_gpu && statement.traversal.vector_loop() != 0;
  const auto store = [&](bool may_stream) {
    return writer.store(statement.target.dtype, writer.address("p0", 0, loops),
                        cat({"v", statement.formula.steps().size() - 1}), may_stream);
  };
  std::string whole;
  if (!on_gpu && statement.traversal.vector_loop() == 0 && statement.traversal.width() > 1 &&
      is_light(statement.formula))
    whole = with_fields(whole_vector_loop,
                        {{"body", writer.compute_full() + store(false)}, {"width", statement.traversal.width()}});
  const std::string work = with_fields(
      banded   ? banded_gpu_loops
      : on_gpu ? gpu_loops
               : cpu_loops,
      {{"indices", banded ? writer.indices("row - band * share", 1, loops) : writer.indices("turn", 0, loops)},
       {"body", cat({writer.position(), writer.compute(), store(!on_gpu)})},
       {"whole", whole},
       {"row_turns", writer.turns(0)},
       {"width", band_width}});
  return generated_source(statement.target.queue, cat({writer.prelude(), "\nkernel void elementwise(",
                                                       writer.parameters(), ") {\n", writer.setup(), work, "}\n"}));
}

/// Launches one kernel. The formula's last step has the target's type, and no load is clobbered by the target.
CLEAT_NOINLINE inline void run_elementwise(const View& target, const Formula& formula, Event* done) {
  if (target.size() == 0) return;
  const Queue& queue = target.queue;
  Statement statement(target, formula, target.shape);
  Traversal& traversal = statement.traversal;
  traversal.add_loops(~0U, 0);
  if (traversal.loop_count() == 0) traversal.add_single_turn();
  const unsigned width = statement.natural_width(target.dtype.size);
  const bool crossed = width > 1 && traversal.cross(statement.style);
  // A GPU moves no less than 32 bytes at a time.
  traversal.vectorise(crossed ? 1 : 0, crossed && statement.style == Style::gpu ? 2 * width : width, statement.style,
                      crossed);

  std::string key;
  key.reserve(128);
  statement.append_key(key.append("elementwise "));
  BuiltKernel& kernel = cached_kernel(queue, key, [&] { return elementwise_source(statement); });

  const size_t first_turns = traversal.turns(0, 1), other_turns = traversal.turns(1, traversal.loop_count());
  if (statement.style == Style::cpu) {
    const size_t turns = first_turns * other_turns;
    const size_t items = std::min(turns, cpu_items(queue, target.size() * (element_cost(formula) + target.dtype.size)));
    // A line that the statement reads is in the cache already, and one that a store fills only in part must be read.
    bool streams = target.bytes() >= streaming_bytes && traversal.width() * target.dtype.size >= (crossed ? 64U : 16U);
    for (const Step& step : formula.steps())
      streams = streams && !(step.node->view && may_overlap(target, *step.node->view));
    return statement.enqueue(kernel, groups_of(items, 1), {turns, ceil_div(turns, items), size_t{streams}}, {}, done);
  }
  constexpr size_t most_items = size_t{1} << 30;  // some drivers count them in 32 bits
  const size_t turns = round_up(first_turns, crossed ? band_width : 1) * other_turns;
  const size_t group =
      floor_power_of_two(std::min(traits(queue.device()).group_size, limits(kernel, queue).max_group_size));
  statement.enqueue(kernel, groups_of(ceil_div(std::min(turns, most_items), group), group), {turns, other_turns, 0}, {},
                    done);
}

}  // namespace cleat::detail
