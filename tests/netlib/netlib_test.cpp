// Netlib's BLAS testers, with their usual threshold and their tests of refused arguments.
#include <string>
#include <vector>

#include "support/support.hpp"

namespace {

using Names = std::vector<std::string>;

bool is_complex(char type) { return type == 'C' || type == 'Z'; }

/// Runs a tester, checks that it called cleat's routines, and gives its report.
std::string report_of(int level, char type, const std::string& input, const Names& routines) {
  const test::TempFolder folder;
  test::ProcessOptions options;
  options.input = input;
  options.timeout_seconds = 1200;
  options.variables = {{"CLEAT_DEVICE", test::config().device.value_or("auto")}};
  const std::string program = NETLIB_DIR "/xblat" + std::to_string(level) + static_cast<char>(type - 'A' + 'a');
  const std::string preload = "LD_PRELOAD=" NETLIB_SHIM;
  const auto result = test::run({"env", "-C", folder.path(), preload, program}, options);
  INFO(result.err);
  REQUIRE(result.status == 0);
  for (const std::string& routine : routines) CHECK(test::contains(result.out, routine + " by cleat"));
  return level == 1 ? result.out : test::read_file(folder / "summary");
}

void check_level(int level, char type, Names routines) {
  const bool is_slow = test::get_variable("CLEAT_TEST_SLOW").has_value();
  std::string input = "'summary'\n6\n'snapshots'\n-1\nF\nF\nT\n16.0\n";
  input += is_slow ? "9\n0 1 2 3 5 9 31 63 65\n" : level == 3 ? "4\n0 1 9 65\n" : "3\n0 1 35\n";
  if (level == 2) input += is_slow ? "1\n0\n4\n1 2 -1 -2\n" : "1\n0\n2\n1 -2\n";
  input += is_complex(type) ? "3\n(0.0,0.0) (1.0,0.0) (0.7,-0.9)\n" : "3\n0.0 1.0 0.7\n";
  input += is_complex(type) ? "3\n(0.0,0.0) (1.0,0.0) (1.3,-1.1)\n" : "3\n0.0 1.0 1.3\n";
  for (std::string& routine : routines) input += (routine.insert(0, 1, type) + "   ").substr(0, 6) + " T\n";
  const std::string summary = report_of(level, type, input, routines);
  for (const std::string& routine : routines) {
    const std::string name = (routine + "   ").substr(0, 6);
    CHECK(test::contains(summary, name + " PASSED THE TESTS OF ERROR-EXITS", name + " PASSED THE COMPUTATIONAL TESTS"));
  }
}

void check_netlib(char type) {
  const std::string t(1, type), real = type == 'C' ? "S" : type == 'Z' ? "D" : "";
  const std::string first = report_of(1, type, "",
                                      {t + "AXPY", t + "COPY", t + "SWAP", t + "SCAL", "I" + t + "AMAX",
                                       real + t + "NRM2", real + t + "ASUM", t + (is_complex(type) ? "DOTC" : "DOT")});
  INFO(first);
  CHECK((test::contains(first, "PASS") && first.find("FAIL") == std::string::npos));
  if (is_complex(type)) {
    check_level(2, type, {"GEMV", "HEMV", "TRMV", "TRSV", "GERC", "GERU", "HER", "HER2"});
    check_level(3, type, {"GEMM", "HEMM", "SYMM", "TRMM", "TRSM", "HERK", "SYRK", "HER2K", "SYR2K"});
  } else {
    check_level(2, type, {"GEMV", "SYMV", "TRMV", "TRSV", "GER", "SYR", "SYR2"});
    check_level(3, type, {"GEMM", "SYMM", "TRMM", "TRSM", "SYRK", "SYR2K"});
  }
}

}  // namespace

TEST_CASE("Netlib's testers pass in float") { check_netlib('S'); }

TEST_CASE("Netlib's testers pass in complex float") { check_netlib('C'); }

TEST_CASE("Netlib's testers pass in double") {
  SKIP_WITHOUT_FP64();
  check_netlib('D');
}

TEST_CASE("Netlib's testers pass in complex double") {
  SKIP_WITHOUT_FP64();
  check_netlib('Z');
}
