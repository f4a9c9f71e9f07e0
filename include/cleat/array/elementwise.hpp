// The kernel that computes a formula for every element of a target.
#pragma once

#include <cleat/array/statement_writer.hpp>

#include <string>

namespace cleat::detail {

/// Each work-item makes `share` turns: in a row on a CPU, and a grid apart on a GPU.
CLEAT_COLD inline Source elementwise_source(const Statement& statement) {
  const StatementWriter writer(statement, "turns share");
  const size_t loops = statement.traversal.loop_count();
  const std::string body = cat({writer.position(), writer.compute(),
                                writer.store(statement.target.dtype, writer.address("p0", 0, loops),
                                             cat({"v", statement.formula.steps().size() - 1}))});
  std::string text =
      cat({writer.prelude(), "\nkernel void elementwise(", writer.parameters(), ") {\n", writer.setup()});
  if (statement.style == Style::gpu) {
    append(text, {"  for (long turn = get_global_id(0); turn < turns; turn += get_global_size(0)) {\n",
                  writer.indices("turn", 0, loops), body, "  }\n}\n"});
  } else {
    append(text, {"  long turn = get_global_id(0) * share;\n"
                  "  const long end = min(turn + share, turns);\n"
                  "  while (turn < end) {\n",
                  writer.indices("turn", 0, loops), "    const long row_end = min(", writer.turns(0),
                  ", i0 + end - turn);\n"
                  "    for (turn += row_end - i0; i0 < row_end; ++i0) {\n",
                  body, "    }\n  }\n}\n"});
  }
  return generated_source(statement.target.queue, text);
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
  const bool crossed = width > 1 && traversal.cross();
  // A GPU moves no less than 32 bytes at a time.
  traversal.vectorise(crossed ? 1 : 0, crossed && statement.style == Style::gpu ? 2 * width : width, statement.style,
                      crossed);

  std::string key;
  key.reserve(128);
  statement.append_key(key.append("elementwise "));
  BuiltKernel& kernel = cached_kernel(queue, key, [&] { return elementwise_source(statement); });

  const size_t turns = traversal.turns(0, traversal.loop_count());
  size_t group = 1, groups = 0;
  if (statement.style == Style::gpu) {
    constexpr size_t most_items = size_t{1} << 30;  // some drivers count them in 32 bits
    group = floor_power_of_two(std::min(traits(queue.device()).group_size, limits(kernel, queue).max_group_size));
    groups = ceil_div(std::min(turns, most_items), group);
  } else {
    groups = std::min(turns, cpu_items(queue, target.size() * (element_cost(formula) + target.dtype.size)));
  }
  statement.enqueue(kernel, groups_of(groups, group), {turns, ceil_div(turns, groups * group)}, {}, done);
}

}  // namespace cleat::detail
