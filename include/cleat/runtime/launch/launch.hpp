// Launching a built kernel on any memory, in groups that the device allows it.
#pragma once

#include <cleat/device/traits.hpp>
#include <cleat/runtime/launch/dispatch.hpp>
#include <cleat/runtime/launch/windows.hpp>

#include <initializer_list>
#include <vector>

namespace cleat::detail {

/// Enqueues the kernel, after whatever other queues do with its memory. An empty grid enqueues nothing.
inline void launch(const Queue& queue, BuiltKernel& kernel, const Grid& grid, const Argument* arguments, size_t count,
                   Event* done) {
  const GridState sizes = fit_grid(state(grid), limits(kernel, queue), info(queue.device()), kernel.name);
  const Context& context = queue.context();
  bool needs_windows = false;
  for (const Argument* argument = arguments; argument != arguments + count; ++argument) {
    if (argument->storage == nullptr) continue;
    require_same_context(context, argument->storage->context(), kernel.name);
    needs_windows = needs_windows || starts_inside_buffer(*argument);
  }
  if (sizes.global.count() == 0) return;
  if (needs_windows) return dispatch_through_windows(queue, kernel, sizes, {arguments, arguments + count}, done);
  dispatch(queue, kernel, sizes, arguments, count, done);
}

inline void launch(const Queue& queue, BuiltKernel& kernel, const Grid& grid, std::initializer_list<Argument> arguments,
                   Event* done = nullptr) {
  launch(queue, kernel, grid, arguments.begin(), arguments.size(), done);
}

inline void launch(const Queue& queue, BuiltKernel& kernel, const Grid& grid, const std::vector<Argument>& arguments,
                   Event* done = nullptr) {
  launch(queue, kernel, grid, arguments.data(), arguments.size(), done);
}

/// For a kernel that is built for groups of `group`: if the device allows it fewer, lowers the group size of `traits`
/// and returns true, and the caller builds again. Nothing is remembered, so no result depends on earlier calls.
inline bool narrow_groups(Traits& traits, size_t group, const BuiltKernel& kernel, const Queue& queue) {
  const size_t allowed = limits(kernel, queue).max_group_size;
  if (group <= allowed) return false;
  traits.group_size = floor_power_of_two(allowed);
  return true;
}

}  // namespace cleat::detail
