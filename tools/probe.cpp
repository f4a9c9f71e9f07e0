// The steps that `cleat doctor` runs in child processes.
#include <cleat/device/device_state.hpp>
#include <cleat/runtime/layer.hpp>
#include <vector>

#include "commands.hpp"
#include "host.hpp"

namespace tool {

Status probe_library(const std::string& library) {
  const LoadResult result = load_library(library);
  if (result.is_driver) return success;
  std::fputs(result.error.empty() ? "it is not an OpenCL driver" : result.error.c_str(), stderr);
  return fault;
}

Status probe_kernel(const std::string& selector) {
  // The user's settings are checked apart, and must not make a sound device look broken.
  for (const cleat::detail::SettingKey& key : cleat::detail::setting_keys) set_variable(key.variable, std::nullopt);
  for (const char* name : {"CLEAT_VISIBLE_DEVICES", "CLEAT_TRACE"}) set_variable(name, std::nullopt);
  set_variable("CLEAT_CONFIG", null_file);
  set_variable("CLEAT_NO_CACHE", "1");

  cleat::Config config;
  config.device = selector;
  const cleat::Queue queue(cleat::create_some_context(config));
  constexpr int count = 67;
  const cleat::Buffer<int> data(queue.context(), std::vector<int>(count, 5));
  const cleat::Program program(queue.context(),
                               "__kernel void probe(__global int* x) { x[get_global_id(0)] *= get_global_id(0); }");
  program.kernel("probe")(queue, cleat::Grid(count), data);
  int expected = 0;
  for (const int value : data.get(queue))
    if (value != std::exchange(expected, expected + 5)) throw cleat::Error("it gave a wrong result", CL_INVALID_VALUE);
  return success;
}

}  // namespace tool
