// Launching a built kernel, and the cache of the kernels that cleat generates.
#pragma once

#include <cleat/runtime/build.hpp>
#include <cleat/runtime/grid.hpp>
#include <cleat/runtime/queue.hpp>
#include <cleat/runtime/storage.hpp>

#include <cstring>
#include <initializer_list>
#include <mutex>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cleat::detail {

/// One argument, ready for the driver and not checked. It does not own what it points to.
struct Argument {
  size_t size = 0;
  const void* data = nullptr;        // the value, if it is not in `bytes`
  const Storage* storage = nullptr;  // the memory that the value is a handle to
  Access access = Access::read;
  bool is_local = false;
  unsigned char bytes[16] = {};
  Region region;  // of the memory: the part that may be written
};

/// A copy of a small value.
template <class T>
Argument value(const T& x) {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(Argument::bytes));  // NOLINT: T may be a handle
  Argument argument;
  argument.size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a handle
  std::memcpy(argument.bytes, &x, argument.size);
  return argument;
}

/// A value of any size. One of more than 16 bytes is not copied, and must outlive the launch.
inline Argument value_bytes(const void* data, size_t size) {
  Argument argument;
  argument.size = size;
  if (size > sizeof argument.bytes) {
    argument.data = data;
  } else {
    std::memcpy(argument.bytes, data, size);
  }
  return argument;
}

inline Argument accesses(const Storage& storage, Access access, const Region& region = {}) {
  Argument argument = value<cl_mem>(storage ? storage.get() : nullptr);
  argument.storage = storage ? &storage : nullptr;
  argument.access = access;
  argument.region = region;
  return argument;
}
inline Argument reads(const Storage& storage) { return accesses(storage, Access::read); }
/// The kernel may read it too.
inline Argument writes(const Storage& storage) { return accesses(storage, Access::write); }

inline Argument local_bytes(size_t size) {
  Argument argument;
  argument.size = size;
  argument.is_local = true;
  return argument;
}

inline const KernelLimits& limits(const BuiltKernel& kernel, const Queue& queue) {
  return kernel.limits[state(queue).device_index];
}

[[noreturn]] CLEAT_COLD inline void refuse_local_size(const std::string& kernel, const GridState& grid,
                                                      std::initializer_list<Piece> reason) {
  refuse({"kernel '", kernel, "' on a grid of ", describe(grid.global), ": the local size ", describe(grid.local), " ",
          cat(reason)});
}

/// The sizes to give the driver, which answers a bad one with a bare status, or not at all.
CLEAT_NOINLINE inline GridState fit_grid(GridState grid, const KernelLimits& allowed, const DeviceInfo& device,
                                         const std::string& kernel) {
  const Range& required = allowed.required_group;
  if (grid.local.rank == 0 && required.rank == 0) return grid;
  if (grid.local.rank == 0) {
    grid.local = required;
    grid.local.rank = grid.global.rank;
  }
  const auto refuse_group = [&](std::initializer_list<Piece> reason) { refuse_local_size(kernel, grid, reason); };
  if (grid.local.rank != grid.global.rank) refuse_group({"has another number of dimensions"});
  if (grid.local.count() == 0) refuse_group({"is empty"});
  if (grid.local.count() > allowed.max_group_size)
    refuse_group({"is over the ", allowed.max_group_size, " work-items that '", device.name, "' allows it"});
  for (unsigned axis = 0; axis < 3; ++axis) {
    size_t& count = grid.global.sizes[axis];
    const size_t group = grid.local.sizes[axis];
    if (required.rank != 0 && group != required.sizes[axis])
      refuse_group({"is not the ", describe(required), " that the kernel requires"});
    if (group > device.max_item_sizes[axis])
      refuse_group({"is over the ", device.max_item_sizes[axis], " that the device allows in dimension ", axis});
    if (count % group == 0) continue;
    if (!grid.round_up) refuse_group({"does not divide it. Add .round_up(), and check the index in the kernel."});
    count = round_up(count, group);
  }
  return grid;
}

/// Enqueues the kernel, after whatever other queues do with its memory. An empty grid enqueues nothing.
CLEAT_NOINLINE inline void launch(const Queue& queue, BuiltKernel& kernel, const Grid& grid, const Argument* arguments,
                                  size_t count, Event* done) {
  const GridState sizes = fit_grid(state(grid), limits(kernel, queue), info(queue.device()), kernel.name);
  const Argument* const end = arguments + count;
  for (const Argument* argument = arguments; argument != end; ++argument)
    if (argument->storage) require_same_context(queue.context(), argument->storage->context(), kernel.name);
  if (sizes.global.count() == 0) return;
  for (const Argument* argument = arguments; argument != end; ++argument)
    if (argument->storage) argument->storage->prepare(queue, argument->access);

  const std::lock_guard<std::mutex> lock(kernel.mutex);
  for (cl_uint i = 0; i < count; ++i) {
    const Argument& argument = arguments[i];
    const void* data = argument.is_local ? nullptr : argument.data ? argument.data : argument.bytes;
    const cl_int status = clSetKernelArg(kernel.handle.get(), i, argument.size, data);
    if (status != CL_SUCCESS) throw_status(status, cat({"setting argument ", i + 1, " of kernel '", kernel.name, "'"}));
  }
  submit(queue, {kernel.name}, done, [&](cl_command_queue target, cl_event* event) {
    return clEnqueueNDRangeKernel(target, kernel.handle.get(), sizes.global.rank, nullptr, sizes.global.sizes,
                                  sizes.local.rank != 0 ? sizes.local.sizes : nullptr, 0, nullptr, event);
  });
  for (const Argument* argument = arguments; argument != end; ++argument)
    if (argument->storage && argument->access == Access::write) argument->storage->note_write(argument->region);
  ++state(queue.context()).launches;
}

inline void launch(const Queue& queue, BuiltKernel& kernel, const Grid& grid, std::initializer_list<Argument> arguments,
                   Event* done = nullptr) {
  launch(queue, kernel, grid, arguments.begin(), arguments.size(), done);
}

inline void launch(const Queue& queue, BuiltKernel& kernel, const Grid& grid, const std::vector<Argument>& arguments,
                   Event* done = nullptr) {
  launch(queue, kernel, grid, arguments.data(), arguments.size(), done);
}

CLEAT_COLD inline std::shared_ptr<BuiltProgram> build_for_slot(const Queue& queue, Source source) {
  source.lives_with_context = true;
  return build(queue.context(), {queue.device()}, source);
}

/// The program under `key` for the queue's device, built from the Source that `make_source()` returns the first time.
/// The key must tell it from every other: start it with the routine's name. It lives as long as the context.
template <class MakeSource>
CLEAT_NOINLINE BuiltProgram& cached_program(const Queue& queue, std::string_view key, const MakeSource& make_source) {
  return device_slots(queue).get<BuiltProgram>(key, [&] { return build_for_slot(queue, make_source()); });
}

/// The same for a program that has one kernel.
template <class MakeSource>
BuiltKernel& cached_kernel(const Queue& queue, std::string_view key, const MakeSource& make_source) {
  return cached_program(queue, key, make_source).kernels.at(0);
}

}  // namespace cleat::detail
