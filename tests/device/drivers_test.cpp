// The chooser in a process of its own, on the installed drivers.
#include <doctest/doctest.h>

#include <cleat/device/choose.hpp>
#include <cleat/device/layer.hpp>
#include <cstdio>
#include <string>

#include "support/compare.hpp"
#include "support/environment.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"

// Prints the choice, then the next byte of standard input.
TEST_CHILD(choose) {
  for (const cleat::Device& device : cleat::detail::choose_devices({})) std::printf("%s ", device.name().c_str());
  std::printf("next=%d\n", std::getchar());
  return 0;
}

TEST_CHILD(count_devices) {
  std::printf("%zu %d", cleat::devices().size(), cleat::is_gpu_available() ? 1 : 0);
  return 0;
}

TEST_CASE("every device has an id that selects it, and that hides the others") {
  const std::vector<cleat::Device> all = cleat::devices();
  REQUIRE_FALSE(all.empty());
  for (const cleat::Device& device : all) {
    cleat::Config config;
    config.device = device.id();
    CHECK(cleat::detail::choose_devices(config) == std::vector<cleat::Device>{device});
    CHECK(cleat::Device(device.native()).id() == device.id());
    CHECK(device.platform().devices().at(cleat::detail::info(device).device_index) == device);
    CHECK(cleat::platforms().at(cleat::detail::info(device).platform_index) == device.platform());
    CHECK(device.has_fp64() == device.has_extension("cl_khr_fp64"));
    CHECK_FALSE(device.has_extension("cl_khr"));
    const test::ScopedVariable visible("CLEAT_VISIBLE_DEVICES", device.id());
    CHECK(cleat::devices() == std::vector<cleat::Device>{device});
    CHECK(cleat::is_gpu_available() == device.is_gpu());
  }
}

#ifdef __linux__
namespace {

/// PoCL's two CPU devices, `basic` and then the better `pthread`, and no other.
test::ProcessOptions two_devices(const std::string& input, bool terminal) {
  test::ProcessOptions options;
  options.variables = {{"POCL_DEVICES", "pthread basic"},
                       {"POCL_MAX_PTHREAD_COUNT", "2"},
                       {"CLEAT_VISIBLE_DEVICES", "basic,pthread"},
                       {"CLEAT_LOG", "off"}};
  options.input = input;
  options.terminal = terminal;
  return options;
}

bool has_two_devices() { return test::run_child("count_devices", {}, two_devices("", false)).out == "2 0"; }

}  // namespace

TEST_CASE("on a terminal the prompt asks, and prints the selector that avoids the question") {
  SKIP_IF(!has_two_devices(), "needs PoCL's two devices");
  const test::ProcessResult asked = test::run_child("choose", {}, two_devices("\n9\n0\nx", true));
  CHECK(test::contains(asked.err, "Choose platform:\n[", "Choose device:\n[0] basic", "Choice [1]: ", "'9' is not"));
  CHECK(test::contains(asked.out, "basic", "next=120"));
  const size_t start = asked.err.find("CTX='") + 5;
  test::ProcessOptions again = two_devices("x", true);
  again.variables.emplace_back("CTX", asked.err.substr(start, asked.err.find('\'', start) - start));
  const test::ProcessResult told = test::run_child("choose", {}, again);
  CHECK(told.out == asked.out);
  CHECK(told.err.empty());
  CHECK(test::contains(test::run_child("choose", {}, two_devices("", true)).out, "pthread"));
}

TEST_CASE("without a terminal nothing is asked and no byte is read") {
  SKIP_IF(!has_two_devices(), "needs PoCL's two devices");
  test::ProcessOptions options = two_devices("0\n0\n", false);
  const test::ProcessResult piped = test::run_child("choose", {}, options);
  CHECK(test::contains(piped.out, "pthread", "next=48"));
  CHECK(piped.err.empty());
  options.input = std::nullopt;
  const test::ProcessResult closed = test::run_child("choose", {}, options);
  CHECK(test::contains(closed.out, "pthread"));
  CHECK(closed.err.empty());
}

TEST_CASE("with an empty vendors folder there is no device, and the error says what to install") {
  const test::TempFolder vendors;
  test::ProcessOptions options;
  options.variables = {
      {"OCL_ICD_VENDORS", vendors.path()}, {"OCL_ICD_FILENAMES", std::nullopt}, {"LD_PRELOAD", std::nullopt}};
  CHECK(test::run_child("count_devices", {}, options).out == "0 0");
  CHECK(test::contains(test::run_child("choose", {}, options).err, "no OpenCL driver", "pocl-opencl-icd"));
}
#endif

TEST_CASE("soft placement warns, unless the log is off") {
  test::ProcessOptions options;
  options.variables = {{"CTX", "no such device"}, {"CLEAT_SOFT_PLACEMENT", "yes"}};
  const test::ProcessResult warned = test::run_child("choose", {}, options);
  CHECK(warned.status == 0);
  CHECK(test::contains(warned.err, "cleat: warning: using '", "CTX='no such device'"));
  options.variables.emplace_back("CLEAT_LOG", "OFF");
  CHECK(test::run_child("choose", {}, options).err.find("cleat") == std::string::npos);
}
