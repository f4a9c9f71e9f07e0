// Each of the doctor's cases, staged in a temporary folder.
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cleat/base/files.hpp>

#include <cstdio>
#include <string>

#include "tool.hpp"

namespace {

/// A machine with no driver and no GPU, until a test adds them.
struct Stage {
  test::TempFolder root;
  test::Variables variables{{"OCL_ICD_VENDORS", root / "vendors"},
                            {"OCL_ICD_FILENAMES", std::nullopt},
                            {"RUSTICL_ENABLE", std::nullopt},
                            {"LD_PRELOAD", std::nullopt}};

  Stage() { test::write_file(root / "vendors/README", ""); }
  std::string add_icd(const std::string& name, const std::string& text) const {
    return test::write_file(root / ("vendors/" + name), text);
  }
  void add_card(const std::string& vendor) const {
    test::write_file(root / "sys/bus/pci/devices/0000:03:00.0/class", "0x030000\n");
    test::write_file(root / "sys/bus/pci/devices/0000:03:00.0/vendor", vendor + "\n");
  }
  /// False if the package is not installed.
  bool add_installed(const std::string& icd) const {
    const cleat::detail::FileContents file = cleat::detail::read_file("/etc/OpenCL/vendors/" + icd, 4096);
    if (!file.error) add_icd(icd, file.bytes);
    return !file.error;
  }

  /// The report, which must end in a fault.
  std::string faults() const {
    const test::ProcessResult result = test::command({"doctor", "--root", root.path()}, variables);
    CHECK(result.status == 1);
    return result.out;
  }
};

/// The doctor on the real drivers, in a machine that shows no GPU.
test::ProcessResult examine(const test::Variables& variables, const std::string& timeout = "300") {
  const test::TempFolder root;
  return test::command({"doctor", "--root", root.path(), "--timeout", timeout}, variables);
}

}  // namespace

TEST_CASE("doctor runs a kernel on each device, and passes a sound machine") {
  const test::ProcessResult result = examine({});
  for (const cleat::Device& device : cleat::devices())
    CHECK(test::contains(result.out, device.name() + " builds and runs a kernel"));
  SKIP_IF(test::contains(result.out, "is installed, but no .icd"), "a GPU's driver is left out of this run");
  CHECK(test::contains(result.out, "No fault found"));
  CHECK(result.status == 0);
}

TEST_CASE("doctor: no driver is registered") {
  CHECK(test::contains(Stage().faults(), "no OpenCL driver is registered", "apt install pocl-opencl-icd"));
}

TEST_CASE("doctor: an .icd file is wrong, or its library or a dependency is missing") {
  const Stage stage;
  stage.add_icd("gone.icd", "libno-such-driver.so.1\n");
  stage.add_icd("needy.icd", NEEDY_DRIVER_PATH);
  stage.add_icd("empty.icd", "");
  stage.add_icd("notepad.icd", STAGED_DRIVER_PATH "\r\n");
  stage.add_icd("other.icd", "libm.so.6\n");
  CHECK(test::contains(stage.faults(), "gone.icd names libno-such-driver.so.1, which is missing",
                       "needs libstaged_driver.so, and that is missing",
                       "install the package that has libstaged_driver.so", "empty.icd names no library",
                       "notepad.icd has spaces or a Windows line ending", "not an OpenCL driver"));
}

TEST_CASE("doctor: a vendor's library has no .icd file, until the fix is applied") {
  Stage stage;
  test::write_file(stage.root / "lib/libamdocl64.so", test::read_file(STAGED_DRIVER_PATH));
  stage.variables.emplace_back("LD_LIBRARY_PATH",
                               stage.root / "lib:" + test::get_variable("LD_LIBRARY_PATH").value_or("/lib"));
  const std::string cause = "AMD's driver libamdocl64.so is installed, but no .icd";
  CHECK(test::contains(stage.faults(), cause, "echo libamdocl64.so > '" + stage.root / "vendors/amd.icd'"));
  stage.variables.emplace_back("OCL_ICD_FILENAMES", "libamdocl64.so");  // which not every loader reads
  CHECK(test::contains(stage.faults(), cause));
  stage.add_icd("amd.icd", "libamdocl64.so\n");
  CHECK_FALSE(test::contains(stage.faults(), cause));
}

TEST_CASE("doctor: a GPU that no platform lists") {
  const Stage stage;
  stage.add_card("0x1a03");  // a server's management controller
  CHECK(test::contains(stage.faults(), "found no GPU"));
  stage.add_card("0x13b5");
  CHECK(test::contains(stage.faults(), "a GPU by Arm (PCI device 0000:03:00.0) that no platform lists", "libmali",
                       "a / at the end of OCL_ICD_VENDORS"));
}

// Root may open anything until it gives that right up.
TEST_CHILD(doctor_unprivileged) {
  if (geteuid() == 0 && prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) != 0) return 77;
  const test::ProcessResult result = test::command({"doctor", "--root", arguments.at(0)});
  std::fputs(result.out.c_str(), stdout);
  return result.status;
}

TEST_CASE("doctor: no permission on the render node") {
  const Stage stage;
  test::write_file(stage.root / "sys/class/drm/renderD128/device/vendor", "0x1002\n");
  REQUIRE(chmod(test::write_file(stage.root / "dev/dri/renderD128", "").c_str(), 0) == 0);
  test::ProcessOptions options;
  options.variables = stage.variables;
  const test::ProcessResult result = test::run_child("doctor_unprivileged", {stage.root.path()}, options);
  SKIP_IF(result.status == 77, "root cannot drop its rights here");
  CHECK(result.status == 1);
  CHECK(test::contains(result.out, "no permission to read and write " + stage.root / "dev/dri/renderD128",
                       "usermod -aG"));
}

TEST_CASE("doctor: rusticl is not enabled" * doctest::test_suite("mesa")) {
  const Stage stage;
  SKIP_IF(!stage.add_installed("rusticl.icd"), "needs Mesa's rusticl");
  CHECK(test::contains(stage.faults(), "rusticl is installed but not enabled", "export RUSTICL_ENABLE="));
  stage.add_card("0x13b5");
  CHECK(test::contains(stage.faults(), "export RUSTICL_ENABLE=panfrost"));
}

TEST_CASE("doctor: a selector or a settings file matches nothing, or is mistyped") {
  const test::TempFolder folder;
  const auto with_file = [&](const char* name, const char* text) {
    return test::Variables{{"CLEAT_CONFIG", test::write_file(folder / name, text)}};
  };
  const std::pair<test::Variables, std::string> cases[] = {
      {{{"CTX", "voodoo"}, {"CLEAT_SOFT_PLACEMENT", "1"}}, "CTX='voodoo' names no platform"},
      {{{"CLEAT_VISIBLE_DEVICES", "voodoo"}}, "hidden by CLEAT_VISIBLE_DEVICES"},
      {with_file("a", "\ndevice = voodoo"), "a:2: device = 'voodoo' names no platform"},
      {with_file("b", "allow_growth = perhaps"), "b:1: allow_growth = 'perhaps'"},
      {with_file("c", "devcie = gpu"), "Did you mean 'device'?"},
  };
  for (const auto& [variables, cause] : cases) {
    const test::ProcessResult result = examine(variables);
    CHECK(result.status == 1);
    CHECK(test::contains(result.out, cause, "builds and runs a kernel"));
  }
}

TEST_CASE("doctor: a driver that crashes while listing is named") {
  Stage stage;
  stage.add_installed("pocl.icd");
  const std::string culprit = stage.add_icd("broken.icd", STAGED_DRIVER_PATH);
  stage.variables.emplace_back("STAGED_FAULT", "crash_listing");
  const std::string report = stage.faults();
  CHECK(test::contains(report, "listing the devices of " + culprit + " crashed", "1 fault found"));
}

TEST_CASE("doctor: a platform that fails to list is reported, and the others still work" *
          doctest::test_suite("mesa")) {
  Stage stage;
  SKIP_IF(!stage.add_installed("pocl.icd") || !stage.add_installed("rusticl.icd"), "needs PoCL and Mesa's rusticl");
  stage.variables.insert(stage.variables.end(),
                         {{"OPENCL_LAYERS", STAGED_DRIVER_PATH}, {"STAGED_FAULT", "broken_platform"}});
  CHECK(test::contains(stage.faults(), "FAULT  the platform 'rusticl' cannot list its devices",
                       "builds and runs a kernel"));
}

TEST_CASE("doctor: a driver that crashes, hangs or computes nothing is reported, and the doctor goes on") {
  const char* const cases[][3] = {{"crash_running", "300", " crashed (Segmentation fault)"},
                                  {"hang", "3", "did not finish in 3 s"},
                                  {"", "300", " failed: it gave a wrong result"}};
  for (const auto& [fault, timeout, cause] : cases) {
    const test::ProcessResult result =
        examine({{"OPENCL_LAYERS", STAGED_DRIVER_PATH}, {"STAGED_FAULT", fault}}, timeout);
    CHECK(result.status == 1);
    CHECK(test::contains(result.out, cause, "Settings", " found."));
  }
}
