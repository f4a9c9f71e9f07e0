// Turns the arguments of one call of a user's kernel into what the driver takes.
#pragma once

#include <cleat/runtime/argument.hpp>
#include <cleat/runtime/launch.hpp>
#include <cleat/runtime/transfer.hpp>

#include <vector>

namespace cleat::detail {

/// OpenCL 1.2 passes only whole buffers. Memory that starts inside one is given as a sub-buffer where its offset is
/// aligned for that, and otherwise as a copy, which is copied back if the kernel may write it.
struct Window {
  Handle<cl_mem> sub_buffer;
  Storage copy;
};

inline Access access_of(const Parameter& parameter) { return parameter.read_only ? Access::read : Access::write; }

CLEAT_COLD inline Handle<cl_mem> try_sub_buffer(const Queue& queue, const KernelArgument& given) {
  if (given.offset % info(queue.device()).base_alignment != 0) return {};
  // This fails, among other times, when the buffer is an adopted sub-buffer itself.
  const cl_buffer_region region{given.offset, given.bytes};
  return Handle<cl_mem>(clCreateSubBuffer(given.storage->get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
}

/// A copy would hide one argument's writes from another that overlaps it, or undo them.
CLEAT_COLD inline void check_copy_is_faithful(const std::string& kernel, const std::vector<Parameter>& parameters,
                                              const KernelArgument* given, size_t copied) {
  const KernelArgument& a = given[copied];
  for (size_t i = 0; i < parameters.size(); ++i) {
    const KernelArgument& b = given[i];
    if (b.storage == nullptr || !same_memory(*a.storage, *b.storage)) continue;
    const bool overlap = a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
    const bool same = a.offset == b.offset && a.bytes == b.bytes;
    if (overlap && !same && !parameters[copied].read_only && !parameters[i].read_only)
      refuse_argument(kernel, parameters[copied],
                      {"a view that overlaps '", parameters[i].name, "' at an offset that the device cannot address. ",
                       "Declare the one that is only read const, or pass the whole array and an offset."});
  }
}

CLEAT_COLD inline void launch_through_windows(const Queue& queue, BuiltKernel& kernel, const Grid& grid,
                                              const std::vector<Parameter>& parameters, const KernelArgument* given,
                                              Argument* bound, Event& done) {
  std::vector<Window> windows(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (given[i].offset == 0 || given[i].bytes == 0) continue;
    Window& window = windows[i];
    window.sub_buffer = try_sub_buffer(queue, given[i]);
    if (window.sub_buffer) {
      bound[i] = value(window.sub_buffer.get());
      bound[i].storage = given[i].storage;
      bound[i].access = access_of(parameters[i]);
      bound[i].region = {given[i].offset, given[i].offset + given[i].bytes};
      continue;
    }
    check_copy_is_faithful(kernel.name, parameters, given, i);
    for (size_t twin = 0; twin < i; ++twin)
      if (windows[twin].copy && same_memory(*given[twin].storage, *given[i].storage) &&
          given[twin].offset == given[i].offset && given[twin].bytes == given[i].bytes)
        window.copy = windows[twin].copy;
    if (!window.copy) {
      window.copy = allocate(queue.context(), given[i].bytes);
      copy_bytes(queue, window.copy, 0, *given[i].storage, given[i].offset, given[i].bytes, &done);
    }
    bound[i] = accesses(window.copy, access_of(parameters[i]));
  }
  launch(queue, kernel, grid, bound, parameters.size(), &done);
  for (size_t i = 0; i < parameters.size(); ++i)
    if (windows[i].copy && !parameters[i].read_only)
      copy_bytes(queue, *given[i].storage, given[i].offset, windows[i].copy, 0, given[i].bytes, &done);
}

[[noreturn]] CLEAT_COLD inline void refuse_count(const std::string& kernel, const std::vector<Parameter>& parameters,
                                                 size_t count) {
  std::string names;
  for (const Parameter& parameter : parameters) append(names, {names.empty() ? "" : ", ", parameter.name});
  refuse({"kernel '", kernel, "' takes ", parameters.size(), " arguments", names.empty() ? "" : cat({" (", names, ")"}),
          ", and was given ", count});
}

/// Checks the arguments and launches. `bound` is room for as many as are given.
CLEAT_NOINLINE inline Event call_kernel(const Queue& queue, BuiltKernel& kernel, const Grid& grid,
                                        const std::vector<Parameter>& parameters, const KernelArgument* given,
                                        Argument* bound, size_t count) {
  using Form = KernelArgument::Form;
  if (count != parameters.size()) refuse_count(kernel.name, parameters, count);
  size_t local_total = limits(kernel, queue).local_bytes;
  bool needs_windows = false;
  for (size_t i = 0; i < count; ++i) {
    const Parameter& parameter = parameters[i];
    check_form(given[i], parameter, kernel.name);
    switch (given[i].form) {
      case Form::value:
        bound[i] = convert_value(given[i], parameter, kernel.name);
        break;
      case Form::native:
        bound[i] = given[i].data ? value_bytes(given[i].data, sizeof(cl_mem)) : value<cl_mem>(nullptr);
        break;
      case Form::memory:
        if (!given[i].contiguous)
          refuse_argument(kernel.name, parameter, {"a view with gaps or in another order. Pass its copy()."});
        bound[i] =
            accesses(*given[i].storage, access_of(parameter), {given[i].offset, given[i].offset + given[i].bytes});
        needs_windows = needs_windows || given[i].offset != 0;
        break;
      case Form::local:
        // PoCL aborts the process on too much.
        local_total = saturating_add(local_total, given[i].bytes);
        if (local_total > info(queue.device()).local_memory)
          refuse_argument(kernel.name, parameter,
                          {"local memory that makes ", local_total, " bytes in all, and '", queue.device().name(),
                           "' has ", info(queue.device()).local_memory});
        bound[i] = local_bytes(std::max<size_t>(given[i].bytes, given[i].type.size));
        break;
    }
  }
  Event done;
  if (needs_windows) {
    launch_through_windows(queue, kernel, grid, parameters, given, bound, done);
  } else {
    launch(queue, kernel, grid, bound, count, &done);
  }
  if (state(done) == nullptr) done = queue.marker();
  return done;
}

}  // namespace cleat::detail
