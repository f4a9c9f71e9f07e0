// Netlib's level-3 BLAS testers, run on GEMM with their usual threshold and their tests of refused arguments.
#include <string>

#include "support/support.hpp"

namespace {

std::string tester_input(char type) {
  const bool complex = type == 'C' || type == 'Z';
  std::string input = "'summary'\n6\n'snapshots'\n-1\nF\nF\nT\n16.0\n";
  input += test::get_variable("CLEAT_TEST_SLOW") ? "9\n0 1 2 3 5 9 31 63 65\n" : "4\n0 1 9 65\n";
  input += complex ? "3\n(0.0,0.0) (1.0,0.0) (0.7,-0.9)\n" : "3\n0.0 1.0 0.7\n";
  input += complex ? "3\n(0.0,0.0) (1.0,0.0) (1.3,-1.1)\n" : "3\n0.0 1.0 1.3\n";
  return input + type + "GEMM  T\n";
}

void check_netlib(const std::string& tester, char type) {
  const test::TempFolder folder;
  test::ProcessOptions options;
  options.input = tester_input(type);
  options.timeout_seconds = 1200;
  options.variables = {{"CLEAT_DEVICE", test::config().device.value_or("auto")}};
  const std::string preload = "LD_PRELOAD=" NETLIB_SHIM, program = NETLIB_DIR "/" + tester;
  const auto result = test::run({"env", "-C", folder.path(), preload, program}, options);
  INFO(result.err);
  REQUIRE(result.status == 0);
  CHECK(test::contains(result.out, "GEMM by cleat"));
  const std::string summary = test::read_file(folder / "summary"), routine = type + std::string("GEMM ");
  CHECK(test::contains(summary, routine + " PASSED THE TESTS OF ERROR-EXITS",
                       routine + " PASSED THE COMPUTATIONAL TESTS"));
}

}  // namespace

TEST_CASE("Netlib's tester passes in float") { check_netlib("xblat3s", 'S'); }

TEST_CASE("Netlib's tester passes in complex float") { check_netlib("xblat3c", 'C'); }

TEST_CASE("Netlib's tester passes in double") {
  SKIP_WITHOUT_FP64();
  check_netlib("xblat3d", 'D');
}

TEST_CASE("Netlib's tester passes in complex double") {
  SKIP_WITHOUT_FP64();
  check_netlib("xblat3z", 'Z');
}
