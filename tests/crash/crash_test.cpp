// A process that is killed while it writes one of cleat's files must cost the next process nothing but time.
#include <cleat/cleat.hpp>
#include <csignal>
#include <cstdio>

#include "support/support.hpp"

namespace {

struct Crash {
  test::TempFolder folder;
  test::ProcessOptions normal, killed;

  Crash() {
    normal.variables = {{"XDG_CONFIG_HOME", folder.path()}};
    killed = normal;
    killed.variables.insert(killed.variables.end(),
                            {{"LD_PRELOAD", KILL_ON_WRITE}, {"CLEAT_TEST_KILL_UNDER", folder.path()}});
  }
};

constexpr int killed_status = 128 + SIGKILL;

}  // namespace

TEST_CHILD(build_and_run) {
  const cleat::Buffer<int> x(test::context(), 1);
  cleat::Program(test::context(), "kernel void set(global int* x) { *x = 7; }")
      .kernel("set")(test::queue(), cleat::Grid(1), x);
  std::printf("%d, %s", x.get(test::queue())[0], test::context().stats().cache_hits == 0 ? "built" : "cached");
  return 0;
}

TEST_CASE_FIXTURE(Crash, "a process killed while it writes the cache leaves no entry") {
  const test::ScopedVariable on("CLEAT_NO_CACHE", std::nullopt), where("CLEAT_CACHE_DIR", folder / "cache");
  REQUIRE(test::run_child("build_and_run", {}, killed).status == killed_status);
  for (const std::string expected : {"7, built", "7, cached"}) {
    const test::ProcessResult result = test::run_child("build_and_run", {}, normal);
    CHECK(result.out == expected);
    CHECK(result.err.empty());
  }
}

TEST_CHILD(tune) {
  cleat::TuneOptions options;
  options.seconds = 0.05;
  options.progress = false;
  std::printf("%s", cleat::tune_gemm(test::queue(), options).path.c_str());
  return 0;
}

TEST_CASE_FIXTURE(Crash, "a process killed while it writes the tuning file leaves the old one") {
  const std::string path = test::run_child("tune", {}, normal).out, before = test::read_file(path);
  REQUIRE(test::run_child("tune", {}, killed).status == killed_status);
  CHECK(test::read_file(path) == before);
  const test::ProcessResult next = test::run_child("tune", {}, normal);
  CHECK(next.status == 0);
  CHECK(next.err.empty());
}

#ifdef CLEAT_TOOL
TEST_CASE_FIXTURE(Crash, "setup killed while it writes the settings leaves the old ones") {
  const std::string before = "# mine\nmemory_fraction = 0.5\n",
                    path = test::write_file(folder / "cleat/config", before);
  const test::Arguments setup{CLEAT_TOOL, "setup", "--device", test::config().device.value_or("auto")};
  REQUIRE(test::run(setup, killed).status == killed_status);
  CHECK(test::read_file(path) == before);
  CHECK(test::run(setup, normal).status == 0);
  CHECK(test::contains(test::read_file(path), "# mine\n", "memory_fraction = 0.5\n", "device = "));
}
#endif
