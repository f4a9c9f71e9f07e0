// Running other programs, and parts of the test program itself, as child processes.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace test {

using Arguments = std::vector<std::string>;

struct ProcessOptions {
  /// Changes to the parent's environment. std::nullopt removes a variable.
  std::vector<std::pair<std::string, std::optional<std::string>>> variables;

  /// Standard input, followed by its end. std::nullopt closes standard input instead.
  std::optional<std::string> input = "";

  /// POSIX only: standard input and standard error are a pseudo-terminal without echo, on which `input` is typed.
  bool terminal = false;

  /// The child is killed after this time.
  double timeout_seconds = 300;
};

struct ProcessResult {
  int status = 0;  ///< The exit status, or 128 plus the signal that ended the child.
  bool timed_out = false;
  std::string out;
  std::string err;
};

/// Runs `command`, whose first word is looked up in PATH, and waits for it. Several threads may call this at once.
ProcessResult run(const Arguments& command, const ProcessOptions& options = {});

/// Runs the function that TEST_CHILD registered as `name` in a new process of this test program.
ProcessResult run_child(const std::string& name, const Arguments& arguments = {}, const ProcessOptions& options = {});

namespace detail {

using ChildMain = int (*)(const Arguments&);
bool register_child(const char* name, ChildMain child);

}  // namespace detail
}  // namespace test

/// Defines the main function of a child process. It receives `arguments` and returns the exit status.
#define TEST_CHILD(name)                                                                             \
  static int child_##name(const ::test::Arguments& arguments);                                       \
  static const bool child_##name##_registered = ::test::detail::register_child(#name, child_##name); \
  static int child_##name([[maybe_unused]] const ::test::Arguments& arguments)
