// The context: devices of one platform, with their memory and their compiled kernels.
#pragma once

#include <cleat/device/config.hpp>
#include <cleat/device/device.hpp>
#include <cleat/device/fp64.hpp>

#include <cstdint>
#include <memory>
#include <vector>

namespace cleat {

/// What a context has done so far.
struct Stats {
  std::uint64_t builds = 0;        ///< Programs compiled from source.
  std::uint64_t cache_hits = 0;    ///< Programs loaded from the disk cache instead.
  double build_seconds = 0;        ///< The time that both took.
  std::uint64_t launches = 0;      ///< Kernels enqueued.
  std::uint64_t bytes_in_use = 0;  ///< Device memory in live buffers, arrays and scratch.
  std::uint64_t bytes_peak = 0;    ///< The most that has been in use at once.
};

class Context;

namespace detail {

struct ContextState;
CLEAT_API cl_context raw(const Context& context);
inline ContextState& state(const Context& context);

}  // namespace detail

/// A shared handle. Buffers, programs and queues keep their context alive.
class Context {
 public:
  explicit Context(const Device& device, const Config& config = {}) : Context(std::vector<Device>{device}, config) {}
  /// The devices must be of one platform.
  CLEAT_API explicit Context(const std::vector<Device>& devices, const Config& config = {});
  /// Adopts and retains a context that the caller made.
  CLEAT_API explicit Context(cl_context native, const Config& config = {});
  explicit Context(const cl::Context& native, const Config& config = {}) : Context(native.get(), config) {}

  /// The first device, which a queue takes by default.
  const Device& device() const { return devices().front(); }
  CLEAT_API const std::vector<Device>& devices() const;
  cl::Context native() const { return detail::wrap<cl::Context>(detail::raw(*this)); }

  CLEAT_API Stats stats() const;

  friend bool operator==(const Context& a, const Context& b) { return a.state_ == b.state_; }
  friend bool operator!=(const Context& a, const Context& b) { return !(a == b); }

 private:
  friend detail::ContextState& detail::state(const Context&);
  std::shared_ptr<detail::ContextState> state_;
};

namespace detail {

inline ContextState& state(const Context& context) {
  require_driver();
  return held(context.state_, "Context");
}

/// Refuses objects of two contexts in one `operation`.
inline void require_same_context(const Context& a, const Context& b, std::string_view operation) {
  if (a != b)
    refuse({operation, " was given objects of two contexts, on '", a.device().name(), "' and on '", b.device().name(),
            "'. Make them all from one Context, or move an array with to(queue)."});
}

}  // namespace detail
}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/runtime/state/context_state.hpp>
#endif
