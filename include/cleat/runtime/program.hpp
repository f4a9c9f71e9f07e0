// A user's own OpenCL C.
#pragma once

#include <cleat/runtime/compiler/build.hpp>
#include <cleat/runtime/launch/binding.hpp>
#include <cleat/runtime/source/kernel_signature.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace cleat {
namespace detail {

struct ProgramState {
  ProgramState(Context owner, Source text)
      : context(std::move(owner)),
        source(std::move(text)),
        built(build(context, context.devices(), source)),
        resolved(built->kernels.size(), '\0') {}

  /// The named kernel, with the types of its parameters resolved.
  BuiltKernel& kernel(std::string_view name) {
    require_driver();
    BuiltKernel& found = built->kernel(name);
    const std::lock_guard<std::mutex> lock(mutex);
    char& done = resolved[static_cast<size_t>(&found - built->kernels.data())];
    if (done == 0) resolve_parameters(context, source, found);
    done = 1;
    return found;
  }

  Context context;
  Source source;
  std::shared_ptr<BuiltProgram> built;
  std::mutex mutex;
  std::string resolved;  // a flag for each kernel
};

}  // namespace detail

/// A kernel of a program. Threads may call one kernel at the same time.
class Kernel {
 public:
  /// Checks the arguments against the kernel's signature, and enqueues it.
  template <class... Arguments>
  Event operator()(const Queue& queue, const Grid& grid, const Arguments&... arguments) const {
    detail::require_same_context(detail::held(program_, "Kernel").context, queue.context(), kernel_->name);
    detail::Argument bound[sizeof...(Arguments) + 1];  // one more than needed, since an array cannot be empty
    // One expression, so that any temporary that `get` makes lives until the kernel is enqueued.
    using Given = std::initializer_list<detail::KernelArgument>;
    return detail::call_kernel(queue, *kernel_, grid, kernel_->parameters,
                               Given{detail::AsArgument<Arguments>::get(arguments)...}.begin(), bound,
                               sizeof...(Arguments));
  }

  const std::string& name() const { return built().name; }
  cl::Kernel native() const { return detail::wrap<cl::Kernel>(built().handle.get()); }

 private:
  friend class Program;
  Kernel(std::shared_ptr<detail::ProgramState> program, std::string_view name)
      : program_(std::move(program)), kernel_(&detail::held(program_, "Program").kernel(name)) {}
  const detail::BuiltKernel& built() const {
    if (!program_) detail::refuse_moved_from("Kernel");
    return *kernel_;
  }

  std::shared_ptr<detail::ProgramState> program_;
  detail::BuiltKernel* kernel_;
};

/// A shared handle to source that has been built for all the devices of a context.
class Program {
 public:
  /// Throws `BuildError`, or `Unsupported` if the source needs FP64 and a device lacks it.
  Program(const Context& context, std::string_view source, std::string options = "")
      : state_(detail::shared(new detail::ProgramState(
            context, detail::Source{detail::checked_text(source, "a program's source"), std::move(options)}))) {}

  Kernel kernel(std::string_view name) const { return Kernel(state_, name); }
  const Context& context() const { return detail::held(state_, "Program").context; }
  cl::Program native() const { return detail::wrap<cl::Program>(detail::held(state_, "Program").built->handle.get()); }

 private:
  std::shared_ptr<detail::ProgramState> state_;
};

}  // namespace cleat
