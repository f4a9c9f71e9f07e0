// Complex transforms of the last axes of a view, by VkFFT.
#pragma once

#include <cleat/base/lru_cache.hpp>
#include <cleat/codegen/copy.hpp>
#include <cleat/runtime/launch/dispatch.hpp>

#include <clocale>
#include <memory>
#include <mutex>
#include <string>

#if !__has_include(<vkFFT.h>)
#error "<cleat/fft.hpp> needs vkFFT.h. Install libvkfft-dev, or add VkFFT's folder to the include path."
#endif
#ifndef VKFFT_BACKEND
#define VKFFT_BACKEND 3  // OpenCL
#endif
#include <vkFFT.h>

namespace cleat::detail {

struct Transform {
  size_t axes = 1;  // the last so many, up to 3, none of which has the extent 1
  bool is_inverse = false, normalises = false;
};

/// VkFFT's kernels and its scratch memory for one shape, and so for one queue.
class FftPlan {
 public:
  FftPlan(const View& x, const Transform& transform)
      : device_(raw(x.queue.device())),
        context_(raw(x.context())),
        bytes_(x.bytes()),
        is_inverse_(transform.is_inverse) {
    VkFFTConfiguration wanted{};
    wanted.FFTdim = transform.axes, wanted.numberBatches = x.size();
    for (size_t k = 0; k < transform.axes; ++k)
      wanted.numberBatches /= wanted.size[k] = static_cast<std::uint64_t>(x.shape[x.rank() - 1 - k]);
    wanted.device = &device_, wanted.context = &context_;
    wanted.isInputFormatted = 1, wanted.inputBuffer = &input_, wanted.buffer = &output_;
    wanted.inputBufferSize = wanted.bufferSize = &bytes_;
    wanted.doublePrecision = x.dtype.needs_fp64() ? 1 : 0, wanted.normalize = transform.normalises ? 1 : 0;
    (is_inverse_ ? wanted.makeInversePlanOnly : wanted.makeForwardPlanOnly) = 1;
    wanted.useLUT = 1;  // or else it takes native_sin, whose accuracy is up to the driver

    // It changes the process's locale while it writes kernels, and may not put it back.
    static std::mutex mutex;
    const std::lock_guard<std::mutex> lock(mutex);
    const std::string locale = std::setlocale(LC_ALL, nullptr);  // NOLINT(concurrency-mt-unsafe)
    const VkFFTResult result = initializeVkFFT(&application_, wanted);
    std::setlocale(LC_ALL, locale.c_str());  // NOLINT(concurrency-mt-unsafe)
    if (result != VKFFT_SUCCESS)
      fail<Unsupported>({"VkFFT cannot transform the last ", transform.axes, " axes of ", to_string(x.shape), " on '",
                         x.queue.device().name(), "': its error is ", static_cast<int>(result)});
  }
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan() {
    if (!process_is_exiting && !driver_is_lost) deleteVkFFT(&application_);
  }

  void run(const View& from, const View& to) {
    from.storage.prepare(to.queue, Access::read), to.storage.prepare(to.queue, Access::write);
    const std::lock_guard<std::mutex> lock(mutex_);
    input_ = from.storage.get(), output_ = to.storage.get();
    const Exit::Compiling compiling;
    const bool compiles = traits(to.queue.device()).compiles_at_launch && !std::exchange(has_run_, true);
    submit(to.queue, {"fft"}, nullptr, [&](cl_command_queue queue, cl_event* event) {
      VkFFTLaunchParams launch{};
      launch.commandQueue = &queue, launch.inputBuffer = &input_, launch.buffer = &output_;
      if (const VkFFTResult result = VkFFTAppend(&application_, is_inverse_ ? 1 : -1, &launch); result != VKFFT_SUCCESS)
        fail<Unsupported>({"'", to.queue.device().name(), "' refused VkFFT's kernel for ", to_string(to.shape),
                           ": its error is ", static_cast<int>(result)});
      if (compiles) clFinish(queue);  // so that the process cannot end under the driver's compiler
      return event != nullptr ? clEnqueueMarkerWithWaitList(queue, 0, nullptr, event) : CL_SUCCESS;
    });
    to.storage.note_write();
  }

 private:
  cl_device_id device_;
  cl_context context_;
  cl_mem input_ = nullptr, output_ = nullptr;
  std::uint64_t bytes_;
  bool is_inverse_, has_run_ = false;
  VkFFTApplication application_{};
  std::mutex mutex_;
};

/// A new contiguous array.
inline View transformed(const View& given, const Transform& transform) {
  constexpr size_t kept_plans = 32;
  View y = allocate_view(given.queue, given.dtype, given.shape);
  if (y.size() == 0) return y;
  const View x = given.is_contiguous() && given.offset == 0 ? given : copy_of(given);
  LruCache& plans =
      device_slots(x.queue).get<LruCache>("fft plans", [&] { return std::make_shared<LruCache>(kept_plans); });
  const std::string key = cat({to_string(x.shape), x.dtype.size, " ", transform.axes, transform.is_inverse,
                               transform.normalises, reinterpret_cast<std::uintptr_t>(raw(x.queue))});
  plans.get<FftPlan>(key, [&] { return std::make_shared<FftPlan>(x, transform); })->run(x, y);
  return y;
}

}  // namespace cleat::detail
