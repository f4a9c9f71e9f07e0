// Finding out, once for each device, which form of the df64 functions its compiler leaves intact.
#pragma once

#include <cleat/base/builtin_headers.hpp>
#include <cleat/base/df64.hpp>
#include <cleat/runtime/state/context_state.hpp>

#include <cmath>
#include <memory>
#include <string>
#include <vector>

namespace cleat::detail {

/// The values of `CLEAT_DF64_FMA` and `CLEAT_DF64_GUARD`.
struct Df64Form {
  bool fma;
  int guard;
};

inline constexpr int strongest_df64_guard = 2;

inline std::string df64_macros(Df64Form form) {
  return cat({"#define CLEAT_DF64_FMA ", form.fma, "\n#define CLEAT_DF64_GUARD ", form.guard, "\n#line 1\n"});
}

inline constexpr char df64_check_source[] = R"(
#include <cleat-df64.h>
kernel void check_df64(global df64* all) {
  global df64* x = all + 4 * get_global_id(0);
  const df64 a = x[0], b = x[1];
  x[0] = df64_sub(df64_add(a, b), df64_from_float(a.hi));
  x[1] = df64_add(df64_mul(a, b), b);
  x[2] = df64_div(a, b);
  x[3] = df64_sqrt(a);
}
)";

/// Runs `check_df64`, and compares its results with double arithmetic on the host.
inline bool passes_df64_check(const Context& context, const Device& device, cl_kernel kernel) {
  constexpr size_t cases = 16;
  df64 given[cases][4] = {}, got[cases][4];
  for (size_t i = 0; i < cases; ++i) {
    given[i][0] = static_cast<double>(3 * i + 1) / 7;
    given[i][1] = static_cast<double>(40 - i) / 13;
  }
  cl_int status = CL_SUCCESS;
  CLEAT_BEGIN_DEPRECATED
  const Handle<cl_command_queue> queue(clCreateCommandQueue(raw(context), raw(device), 0, &status));
  CLEAT_END_DEPRECATED
  check(status, "checking df64");
  const Handle<cl_mem> buffer(clCreateBuffer(raw(context), CL_MEM_COPY_HOST_PTR, sizeof given, given, &status));
  cl_mem memory = buffer.get();
  if (status == CL_SUCCESS) status = clSetKernelArg(kernel, 0, sizeof(cl_mem), &memory);
  if (status == CL_SUCCESS)
    status = clEnqueueNDRangeKernel(queue.get(), kernel, 1, nullptr, &cases, nullptr, 0, nullptr, nullptr);
  if (status == CL_SUCCESS)
    status = clEnqueueReadBuffer(queue.get(), memory, CL_TRUE, 0, sizeof got, got, 0, nullptr, nullptr);
  check(status, "checking df64");

  for (size_t i = 0; i < cases; ++i) {
    const double a = given[i][0], b = given[i][1], root = got[i][3];
    const double ratios[] = {got[i][0] / (b + given[i][0].lo()), got[i][1] / (a * b + b), got[i][2] * b / a,
                             root * root / a};
    for (const double ratio : ratios)
      if (!(std::abs(ratio - 1) < 0x1p-43)) return false;
  }
  return true;
}

/// The fastest form for which `passes(form)`. Where the options allow reordering, a passed check may be luck.
template <class Passes>
Df64Form choose_df64_form(bool has_fma, bool may_reorder, const std::string& device, const Passes& passes) {
  for (int guard = may_reorder ? 1 : 0; guard <= strongest_df64_guard; ++guard)
    for (int fma = has_fma ? 1 : 0; fma >= 0; --fma)
      if (passes(Df64Form{fma != 0, guard})) return {fma != 0, guard};
  fail<Unsupported>({"df64 loses its precision on '", device,
                     "', whose compiler does not keep float arithmetic as written. ",
                     "Drop any fast-math build option, or use float or another device."});
}

/// The macros that fit `<cleat-df64.h>` to all the devices, for a source that includes it and does not set them.
/// `build` is the function that calls this one; it builds the check.
template <class Source, class Build>
std::string fitting_df64_macros(const Context& context, const std::vector<Device>& devices, const Source& source,
                                const Build& build) {
  const bool may_reorder =
      contains(source.options, "-cl-fast-relaxed-math") || contains(source.options, "-cl-unsafe-math");
  const char* const options = may_reorder ? "-cl-fast-relaxed-math" : "";
  Df64Form safest{true, 0};
  for (const Device& device : devices) {
    const Df64Form form = state(context).slots.template get<Df64Form>(cat({"df64 ", device.id(), options}), [&] {
      const auto features =
          query<cl_device_fp_config>(clGetDeviceInfo, raw(device), cl_device_info{CL_DEVICE_SINGLE_FP_CONFIG});
      return std::make_shared<Df64Form>(
          choose_df64_form((features & CL_FP_FMA) != 0, may_reorder, device.name(), [&](Df64Form tried) {
            const auto program = build(context, {device}, Source{df64_macros(tried) + df64_check_source, options});
            return passes_df64_check(context, device, program->kernels[0].handle.get());
          }));
    });
    safest = {safest.fma && form.fma, form.guard > safest.guard ? form.guard : safest.guard};
  }
  return df64_macros(safest);
}

}  // namespace cleat::detail
