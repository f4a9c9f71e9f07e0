// What a Context holds, and how one is made.
#pragma once

#include <cleat/device/device_state.hpp>
#include <cleat/device/settings.hpp>
#include <cleat/runtime/context.hpp>
#include <cleat/runtime/memory/pool.hpp>
#include <cleat/runtime/state/slots.hpp>
#include <cleat/runtime/trace/trace_file.hpp>

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>
#include <vector>

namespace cleat::detail {

/// Any buffer may move to any of the devices, so the smallest sets the size of one, and the cap.
inline MemoryLimits memory_limits(const std::vector<Device>& devices, const Config& config) {
  MemoryLimits limits{0, SIZE_MAX};
  std::uint64_t smallest = UINT64_MAX;
  for (const Device& device : devices) {
    limits.total += device.global_memory();
    limits.largest = std::min(limits.largest, info(device).max_allocation);
    smallest = std::min(smallest, device.global_memory());
  }
  constexpr double default_reservation = 0.9;  // the driver needs some for itself
  if (config.memory_fraction || !config.allow_growth.value_or(true))
    limits.total = static_cast<std::uint64_t>(config.memory_fraction.value_or(default_reservation) *
                                              static_cast<double>(smallest));
  return limits;
}

struct ContextState {
  ContextState(Handle<cl_context> context, std::vector<Device> its_devices, Config settings)
      : handle(std::move(context)),
        devices(std::move(its_devices)),
        config(std::move(settings)),
        pool(handle.get(), memory_limits(devices, config)),
        device_slots(devices.size()) {
    if (!config.allow_growth.value_or(true)) pool.reserve(raw(devices[0]));
  }

  Handle<cl_context> handle;
  std::vector<Device> devices;
  Config config;  // resolved
  TraceFile* trace = TraceFile::from_environment();
  bool logs_placement = config.log_placement.value_or(false);
  Pool pool;
  Slots slots;
  std::vector<Slots> device_slots;  // in the order of `devices`
  std::atomic<std::uint64_t> builds{0}, cache_hits{0}, build_nanoseconds{0}, launches{0};
};

inline std::shared_ptr<ContextState> make_context(Handle<cl_context> handle, std::vector<Device> devices,
                                                  const Config& given) {
  Config config = resolved(given);
  for (const Device& device : devices)
    if (config.require_fp64.value_or(false) && !device.has_fp64()) throw_no_fp64(device, "require_fp64");
  return std::make_shared<ContextState>(std::move(handle), std::move(devices), std::move(config));
}

inline std::shared_ptr<ContextState> create_context(const std::vector<Device>& devices, const Config& config) {
  require_driver();
  if (devices.empty()) refuse({"a Context needs at least one device"});
  for (const Device& device : devices) {
    if (device.platform() != devices[0].platform())
      refuse({"'", devices[0].name(), "' and '", device.name(), "' are on different platforms, and so cannot share ",
              "a Context. Make one for each."});
    for (const Device* earlier = devices.data(); earlier != &device; ++earlier)
      if (*earlier == device) refuse({"a Context was given '", device.name(), "' twice"});
  }
  const std::vector<cl_device_id> ids = raw_ids(devices);
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(state(devices[0]).platform), 0};
  cl_int status = CL_SUCCESS;
  Handle<cl_context> handle(
      clCreateContext(properties, static_cast<cl_uint>(ids.size()), ids.data(), nullptr, nullptr, &status));
  check(status, cat({"creating a context on '", devices[0].name(), "'"}));
  return make_context(std::move(handle), devices, config);
}

inline std::shared_ptr<ContextState> adopt_context(cl_context native, const Config& config) {
  require_driver();
  if (native == nullptr) refuse({"Context was given a null handle"});
  const auto ids = query_list<cl_device_id>(clGetContextInfo, native, cl_context_info{CL_CONTEXT_DEVICES});
  return make_context(Handle<cl_context>::share(native), std::vector<Device>(ids.begin(), ids.end()), config);
}

}  // namespace cleat::detail

#if CLEAT_DEFINES_API
namespace cleat {
namespace detail {

CLEAT_API cl_context raw(const Context& context) { return state(context).handle.get(); }

}  // namespace detail

CLEAT_API Context::Context(const std::vector<Device>& devices, const Config& config)
    : state_(detail::create_context(devices, config)) {}
CLEAT_API Context::Context(cl_context native, const Config& config) : state_(detail::adopt_context(native, config)) {}

CLEAT_API const std::vector<Device>& Context::devices() const { return detail::held(state_, "Context").devices; }
CLEAT_API Stats Context::stats() const {
  const detail::ContextState& s = detail::state(*this);
  const double seconds = 1e-9 * static_cast<double>(s.build_nanoseconds);
  return {s.builds, s.cache_hits, seconds, s.launches, s.pool.bytes_in_use(), s.pool.bytes_peak()};
}

}  // namespace cleat
#endif
