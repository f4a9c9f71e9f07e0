// What a Program and its kernels hold.
#pragma once

#include <cleat/runtime/compiler/build.hpp>
#include <cleat/runtime/launch/binding.hpp>
#include <cleat/runtime/program.hpp>
#include <cleat/runtime/source/kernel_signature.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace cleat::detail {

struct ProgramState {
  ProgramState(Context owner, Source text)
      : context(std::move(owner)), source(std::move(text)), built(build(context, context.devices(), source)) {}

  /// The named kernel, with the types of its parameters resolved.
  BuiltKernel& kernel(std::string_view name) {
    require_driver();
    BuiltKernel& found = built->kernel(name);
    const std::lock_guard<std::mutex> lock(mutex);
    if (resolved.count(found.name) == 0) resolve_parameters(context, source, found);
    resolved.emplace(found.name);
    return found;
  }

  Context context;
  Source source;
  std::shared_ptr<BuiltProgram> built;
  std::mutex mutex;
  Names resolved;  // the kernels whose parameters are
};

}  // namespace cleat::detail

#if CLEAT_DEFINES_API
namespace cleat {

CLEAT_API Kernel::Kernel(std::shared_ptr<detail::ProgramState> program, std::string_view name)
    : program_(std::move(program)), kernel_(&detail::held(program_, "Program").kernel(name)) {}

CLEAT_API Event Kernel::call(const Queue& queue, const Grid& grid, detail::Span<detail::KernelArgument> given,
                             detail::Argument* bound) const {
  detail::require_same_context(detail::held(program_, "Kernel").context, queue.context(), kernel_->name);
  return detail::call_kernel(queue, *kernel_, grid, kernel_->parameters, given.begin(), bound, given.size());
}

CLEAT_API const std::string& Kernel::name() const {
  if (!program_) detail::refuse_moved_from("Kernel");
  return kernel_->name;
}

CLEAT_API cl_kernel Kernel::raw() const {
  if (!program_) detail::refuse_moved_from("Kernel");
  return kernel_->handle.get();
}

CLEAT_API Program::Program(const Context& context, std::string_view source, std::string options)
    : state_(std::make_shared<detail::ProgramState>(
          context, detail::Source{detail::checked_text(source, "a program's source"), std::move(options)})) {}

CLEAT_API const Context& Program::context() const { return detail::held(state_, "Program").context; }

CLEAT_API cl_program Program::raw() const { return detail::held(state_, "Program").built->handle.get(); }

}  // namespace cleat
#endif
