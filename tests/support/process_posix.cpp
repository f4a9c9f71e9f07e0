#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include "support/environment.hpp"
#include "support/process.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS does not declare it.

namespace test {
namespace {

std::vector<char*> pointers_to(Arguments& words) {
  std::vector<char*> result;
  for (std::string& word : words) result.push_back(word.data());
  result.push_back(nullptr);
  return result;
}

// The loader that comes with CUDA cuts this list short in the environment as it reads it.
const std::optional<std::string> drivers_at_start = get_variable("OCL_ICD_FILENAMES");

Arguments child_environment(const ProcessOptions& options) {
  Arguments result;
  for (char** entry = environ; *entry != nullptr; ++entry) result.emplace_back(*entry);
  auto variables = options.variables;
  variables.emplace(variables.begin(), "OCL_ICD_FILENAMES", drivers_at_start);
  for (const auto& [name, value] : variables) {
    const std::string prefix = name + "=";
    const auto is_named = [&](const std::string& entry) { return entry.rfind(prefix, 0) == 0; };
    result.erase(std::remove_if(result.begin(), result.end(), is_named), result.end());
    if (value) result.push_back(prefix + *value);
  }
  return result;
}

class PseudoTerminal {
 public:
  explicit PseudoTerminal(const std::string& typed) : master_(posix_openpt(O_RDWR | O_NOCTTY)) {
    if (master_ < 0 || grantpt(master_) != 0 || unlockpt(master_) != 0) throw std::runtime_error("no pseudo-terminal");
    slave_ = open(ptsname(master_), O_RDWR | O_NOCTTY | O_CLOEXEC);
    termios mode{};
    tcgetattr(slave_, &mode);
    mode.c_lflag &= ~static_cast<tcflag_t>(ECHO);
    mode.c_oflag &= ~static_cast<tcflag_t>(OPOST);
    tcsetattr(slave_, TCSANOW, &mode);

    // A terminal's end of input lasts for one read, so type enough of them for any number of questions.
    const std::string keys = typed + std::string(16, static_cast<char>(mode.c_cc[VEOF]));
    if (write(master_, keys.data(), keys.size()) < 0) throw std::runtime_error("cannot type on the pseudo-terminal");
  }
  PseudoTerminal(const PseudoTerminal&) = delete;
  PseudoTerminal& operator=(const PseudoTerminal&) = delete;
  ~PseudoTerminal() {
    close(slave_);
    close(master_);
  }

  int slave() const { return slave_; }

  void drain_into(std::string& screen) const {
    char chunk[4096];
    for (pollfd ready{master_, POLLIN, 0}; poll(&ready, 1, 0) > 0;) {
      const ssize_t count = read(master_, chunk, sizeof chunk);
      if (count <= 0) break;
      screen.append(chunk, static_cast<std::size_t>(count));
    }
  }

 private:
  int master_;
  int slave_ = -1;
};

pid_t spawn(Arguments command, const ProcessOptions& options, const TempFolder& streams,
            const PseudoTerminal* terminal) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::string in = write_file(streams / "in", options.input.value_or(""));
  const std::string out = write_file(streams / "out", ""), err = write_file(streams / "err", "");
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_APPEND, 0);
  if (terminal != nullptr) {
    posix_spawn_file_actions_adddup2(&actions, terminal->slave(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, terminal->slave(), STDERR_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_APPEND, 0);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, in.c_str(), O_RDONLY, 0);
    if (!options.input) posix_spawn_file_actions_addclose(&actions, STDIN_FILENO);
  }
  Arguments environment = child_environment(options);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.at(0).c_str(), &actions, nullptr, pointers_to(command).data(),
                                 pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot start " + command[0]);
  return child;
}

}  // namespace

ProcessResult run(const Arguments& command, const ProcessOptions& options) {
  const TempFolder streams;
  std::optional<PseudoTerminal> terminal;
  if (options.terminal) terminal.emplace(options.input.value_or(""));
  const pid_t child = spawn(command, options, streams, terminal ? &*terminal : nullptr);

  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(options.timeout_seconds);
  ProcessResult result;
  int status = 0;
  for (bool running = true; running;) {
    usleep(2000);
    running = waitpid(child, &status, WNOHANG) == 0;
    if (terminal) terminal->drain_into(result.err);
    if (running && Clock::now() > deadline) result.timed_out = kill(child, SIGKILL) == 0;
  }
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  result.out = read_file(streams / "out");
  result.err += read_file(streams / "err");
  return result;
}

}  // namespace test
