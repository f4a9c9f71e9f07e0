// A kernel made of an argument list and a statement for each element.
#pragma once

#include <cleat/algorithm/template/call.hpp>
#include <cleat/algorithm/template/source.hpp>
#include <cleat/algorithm/template/users.hpp>
#include <cleat/kernels/tiling.hpp>

#include <algorithm>
#include <string>
#include <string_view>

namespace cleat {
namespace detail {

inline constexpr char elementwise_serial_source[] = R"CLC(
__kernel void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS, long chunk) {
  const long first = get_global_id(0) * chunk, end = first + chunk < cleat_n ? first + chunk : cleat_n;
  for (long i = first; i < end; ++i) cleat_operation(CLEAT_ARGS, i);
}
)CLC";

// The first `wide_groups` take CLEAT_ITEMS elements for each work-item, whose loads are then in flight together.
inline constexpr char elementwise_grouped_source[] = R"CLC(
__kernel void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS, long wide_groups) {
  const long group = get_global_id(0) / CLEAT_GROUP, id = get_global_id(0) % CLEAT_GROUP;  // a launch may split groups
  if (CLEAT_ITEMS > 1 && group < wide_groups) {
    const long first = group * (CLEAT_GROUP * CLEAT_ITEMS) + id;
#pragma unroll
    for (int k = 0; k < CLEAT_ITEMS; ++k) cleat_operation(CLEAT_ARGS, first + k * CLEAT_GROUP);
  } else {
    const long i = (group + wide_groups * (CLEAT_ITEMS - 1)) * CLEAT_GROUP + id;
    if (i < cleat_n) cleat_operation(CLEAT_ARGS, i);
  }
}
)CLC";

class Elementwise {
 public:
  CLEAT_COLD Elementwise(std::string_view arguments, std::string_view operation, const KernelOptions& options)
      : signature_(make_signature("ElementwiseKernel", arguments, {{"operation", std::string(operation)}}, options)) {}

  /// For a user's template. It builds the kernel of the usual call, so that its errors show now.
  CLEAT_COLD void prepare(const Context& context) {
    prepare_for_user(context, signature_, [&] { kernel(Queue(context), Variant::plain(signature_)); });
  }

  CLEAT_NOINLINE Event run(TemplateArguments arguments, const Context* context = nullptr) const {
    const TemplateCall call(signature_, arguments, context);
    const size_t n = call.size(), units = info(call.queue().device()).compute_units;
    if (n == 0) return call.queue().marker();
    const Tiling tiling = elementwise_tiling(traits(call.queue().device()));
    size_t groups = 0, setting = 0;
    if (tiling.serial) {
      setting = std::min(ceil_div(n, 8 * units), tiling.tile);
      groups = ceil_div(n, setting);
    } else {
      setting = n / tiling.tile >= 8 * units ? n / tiling.tile : 0;  // a small launch needs every work-item it can get
      groups = setting + ceil_div(n - setting * tiling.tile, tiling.group);
    }
    Event done;
    call.run(kernel(call.queue(), call.variant()), groups_of(groups, tiling.group), {value<cl_ulong>(setting)}, &done);
    call.finish(&done);
    return done;
  }

 private:
  BuiltKernel& kernel(const Queue& queue, const Variant& variant) const {
    const Tiling tiling = elementwise_tiling(traits(queue.device()));
    return template_kernel(queue, signature_, variant, tiling.group, "each", [&] {
      TemplateSource source(signature_, variant);
      source.add_function({"void", "cleat_operation", "", "do {", "; } while (0);"}, signature_.snippets[0]);
      return source.finish(tiling, "each", {tiling.serial ? elementwise_serial_source : elementwise_grouped_source});
    });
  }

  Signature signature_;
};

}  // namespace detail

/// Runs `operation` once for each index `i` below `n`, the size of the arrays, in no particular order.
class ElementwiseKernel {
 public:
  /// Builds the kernel, or throws `BuildError`.
  ElementwiseKernel(const Context& context, std::string_view arguments, std::string_view operation,
                    const KernelOptions& options = {})
      : context_(context), core_(arguments, operation, options) {
    core_.prepare(context);
  }

  /// Runs on the queue of the first array, or on a queue and a count or `Slice` of indices that precede the arguments.
  template <class... Arguments>
  Event operator()(const Arguments&... arguments) const {
    return core_.run({detail::TemplateArgument(arguments)...}, &context_);
  }

 private:
  Context context_;
  detail::Elementwise core_;
};

}  // namespace cleat
