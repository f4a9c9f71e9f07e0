// Kernel arguments that start inside a buffer.
//
// OpenCL 1.2 passes only whole buffers. A sub-buffer must start at an aligned offset, and what a kernel does is
// undefined if it writes one while it uses the parent, or another that overlaps it. Any other part is passed as a copy.
#pragma once

#include <cleat/runtime/launch/dispatch.hpp>
#include <cleat/runtime/memory/copy.hpp>

#include <algorithm>
#include <vector>

namespace cleat::detail {

inline bool starts_inside_buffer(const Argument& argument) {
  return (argument.points_at_region && argument.region.first != 0) ||
         argument.storage->get() != argument.storage->root();
}

/// The memory of all the arguments that point at one place.
struct Window {
  const Storage* storage;  // of the one that reaches furthest
  Region bytes;            // of the root buffer
  bool written;
  size_t word;  // the bytes that are written together
  Handle<cl_mem> sub_buffer{};
  cl_mem in_place = nullptr;
  Storage copy{}, original{};  // the second only if another window may write here too

  size_t size() const { return bytes.end - bytes.first; }
  size_t offset() const { return bytes.first - storage->origin(); }
  bool shares_buffer(const Window& other) const { return this != &other && storage->root() == other.storage->root(); }
  bool overlaps(const Window& other) const { return shares_buffer(other) && may_meet(bytes, other.bytes); }
  bool starts_with(const Window& other) const { return shares_buffer(other) && bytes.first == other.bytes.first; }
};

inline Window window_of(const Argument& argument) {
  const Storage& storage = *argument.storage;
  const Region own = argument.points_at_region ? argument.region : Region{0, storage.bytes()};
  return {&storage, shifted(own, storage.origin()), argument.access == Access::write, argument.word};
}

/// One for each place, the largest first. Empty memory has none.
inline std::vector<Window> windows_of(const std::vector<Argument>& arguments) {
  std::vector<Window> windows;
  for (const Argument& argument : arguments) {
    if (argument.storage == nullptr) continue;
    Window window = window_of(argument);
    if (window.size() == 0) continue;
    for (auto twin = windows.begin(); twin != windows.end(); ++twin) {
      if (!twin->starts_with(window)) continue;
      if (twin->size() > window.size()) window.storage = twin->storage, window.bytes = twin->bytes;
      window.written = window.written || twin->written;
      window.word = std::min(window.word, twin->word);
      windows.erase(twin);
      break;
    }
    auto place = windows.begin();
    while (place != windows.end() && place->size() >= window.size()) ++place;
    windows.insert(place, std::move(window));
  }
  return windows;
}

/// Gives the window a handle to its own memory, if the device can address it and those placed before it allow that.
inline void try_in_place(const Queue& queue, Window& window, const std::vector<Window>& all) {
  bool must_keep_to_itself = false;
  for (const Window& other : all) {
    if (!window.shares_buffer(other) || !(window.written || other.written)) continue;
    if (other.in_place != nullptr && window.overlaps(other)) return;
    must_keep_to_itself = true;
  }
  if (window.offset() == 0 && !must_keep_to_itself) {
    window.in_place = window.storage->get();
  } else if (window.bytes.first % info(queue.device()).base_alignment == 0) {
    const cl_buffer_region region{window.bytes.first, window.size()};
    window.sub_buffer =
        Handle<cl_mem>(clCreateSubBuffer(window.storage->root(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
    window.in_place = window.sub_buffer.get();
  }
}

inline constexpr char store_changes_source[] = R"(
__kernel void store_changes(__global T* to, ulong first, __global const T* now, __global const T* before, ulong count) {
  for (ulong i = get_global_id(0); i < count; i += get_global_size(0))
    if (now[i] != before[i]) to[first + i] = now[i];
}
)";

/// Copies back only the words that the kernel changed, so as not to undo what it wrote through another window.
inline void store_changes(const Queue& queue, const Window& window, Event* done) {
  const std::string type = cl_name({Kind::unsigned_integer, 1, static_cast<std::uint32_t>(window.word)});
  BuiltKernel& kernel = cached_kernel(queue, "store_changes " + type, [&] {
    return Source{store_changes_source, "-DT=" + type};
  });
  const size_t count = window.size() / window.word, group = traits(queue.device()).group_size;
  const Grid grid = groups_of(ceil_div(std::min(count, size_t{1} << 30), group), group);
  const Argument arguments[] = {
      accesses(*window.storage, Access::write, {window.offset(), window.offset() + window.size()}),
      value<cl_ulong>(window.offset() / window.word), reads(window.copy), reads(window.original),
      value<cl_ulong>(count)};
  dispatch(queue, kernel, fit_grid(state(grid), limits(kernel, queue), info(queue.device()), kernel.name), arguments,
           std::size(arguments), done);
}

/// Through each pointer the kernel sees the memory as it was, and its own writes through pointers to the same place.
inline void dispatch_through_windows(const Queue& queue, BuiltKernel& kernel, const GridState& sizes,
                                     std::vector<Argument> arguments, Event* done) {
  std::vector<Window> windows = windows_of(arguments);
  for (Window& window : windows) try_in_place(queue, window, windows);
  for (Window& window : windows) {
    if (window.in_place != nullptr) continue;
    const auto snapshot = [&] {
      Storage copy = allocate(queue.context(), window.size());
      copy_bytes(queue, copy, 0, *window.storage, window.offset(), window.size(), done);
      return copy;
    };
    window.copy = snapshot();
    for (const Window& other : windows)
      if (window.written && other.written && window.overlaps(other) && !window.original) window.original = snapshot();
  }

  for (Argument& argument : arguments) {
    if (argument.storage == nullptr) continue;
    const Window own = window_of(argument);
    if (own.size() == 0) argument = value<cl_mem>(nullptr);
    for (const Window& window : windows) {
      if (own.size() == 0 || !window.starts_with(own)) continue;
      if (window.copy) {
        argument = accesses(window.copy, argument.access);
      } else {
        std::memcpy(argument.bytes, &window.in_place, sizeof(cl_mem));
      }
    }
  }
  dispatch(queue, kernel, sizes, arguments.data(), arguments.size(), done);

  for (const Window& window : windows) {
    if (window.original) {
      store_changes(queue, window, done);
    } else if (window.copy && window.written) {
      copy_bytes(queue, *window.storage, window.offset(), window.copy, 0, window.size(), done);
    }
  }
}

}  // namespace cleat::detail
