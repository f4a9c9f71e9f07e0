// The main function of every test program: doctest's runner in an isolated environment, or a TEST_CHILD.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "support/environment.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"

namespace test {
namespace {

struct Program {
  std::string path;
  std::map<std::string, detail::ChildMain> children;
  std::vector<void (*)()> cleanups;
  std::map<std::string, int> skips_by_reason;
  std::string current_skip;
  int passed = 0, failed = 0, skipped = 0;
};

Program& program() {
  static Program instance;
  return instance;
}

struct Tally : doctest::IReporter {
  explicit Tally(const doctest::ContextOptions&) {}

  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    Program& p = program();
    if (stats.failure_flags != 0) {
      ++p.failed;
    } else if (p.current_skip.empty()) {
      ++p.passed;
    } else {
      ++p.skipped;
      ++p.skips_by_reason[p.current_skip];
    }
    p.current_skip.clear();
  }

  void test_run_end(const doctest::TestRunStats&) override {
    const Program& p = program();
    for (const auto& [reason, count] : p.skips_by_reason) std::printf("[skipped] %d: %s\n", count, reason.c_str());
    std::printf("[cases] %d passed, %d failed, %d skipped\n", p.passed, p.failed, p.skipped);
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
};

REGISTER_LISTENER("tally", 1, Tally);

void clean_up() {
  for (const auto cleanup : program().cleanups) cleanup();
}

int child_main(const std::string& name, const Arguments& arguments) {
  try {
    const int status = program().children.at(name)(arguments);
    clean_up();
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}

int tests_main(int argc, char** argv) {
  const TempFolder home;
  detail::isolate(home);
  doctest::Context runner(argc, argv);
  bool names_tests = false;
  for (const std::string& word : Arguments(argv + 1, argv + argc)) {
    for (const char* option : {"-tc=", "-ts=", "--test-case=", "--test-suite="})
      names_tests |= word.rfind(option, 0) == 0;
  }
  if (!names_tests && !get_variable("CLEAT_TEST_SLOW")) runner.addFilter("test-suite-exclude", "slow");
  const int status = runner.run();
  clean_up();
  return status;
}

}  // namespace

void skip(const std::string& reason) { program().current_skip = reason; }

void detail::after_all_tests(void (*cleanup)()) { program().cleanups.push_back(cleanup); }

bool detail::register_child(const char* name, ChildMain child) {
  return program().children.emplace(name, child).second;
}

ProcessResult run_child(const std::string& name, const Arguments& arguments, const ProcessOptions& options) {
  Arguments command{program().path, "--child", name};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run(command, options);
}

}  // namespace test

int main(int argc, char** argv) {
  test::program().path = argv[0];
  if (argc > 2 && std::string(argv[1]) == "--child") return test::child_main(argv[2], {argv + 3, argv + argc});
  return test::tests_main(argc, argv);
}
