#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <list>
#include <mutex>
#include <stdexcept>

#include "support/environment.hpp"
#include "support/process.hpp"

namespace test {
namespace {

std::wstring wide(const std::string& text) {
  std::wstring result(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  result.resize(static_cast<size_t>(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, result.data(), size)));
  return result;
}

// The C runtime's rule: backslashes are doubled only before a quote.
std::string quoted(const std::string& word) {
  std::string result = "\"";
  size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') result.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    result += c;
  }
  return result.append(backslashes, '\\') + '"';
}

HANDLE open_stream(const std::string& path, DWORD access) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  return CreateFileW(wide(path).c_str(), access, sharing, &inherited, OPEN_EXISTING, 0, nullptr);
}

std::string without_returns(const std::string& text) {
  std::string result;
  for (const char c : text) {
    if (c != '\r') result += c;
  }
  return result;
}

HANDLE spawn(const Arguments& command, const ProcessOptions& options, const TempFolder& streams) {
  // The child inherits this process's variables and handles, so only one thread may prepare them at a time.
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  std::list<ScopedVariable> variables;
  for (const auto& [name, value] : options.variables) variables.emplace_front(name, value);

  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  if (options.input) startup.hStdInput = open_stream(write_file(streams / "in", *options.input), GENERIC_READ);
  startup.hStdOutput = open_stream(write_file(streams / "out", ""), GENERIC_WRITE);
  startup.hStdError = open_stream(write_file(streams / "err", ""), GENERIC_WRITE);

  std::wstring line;
  for (const std::string& word : command) line += wide(quoted(word) + " ");
  PROCESS_INFORMATION child{};
  const BOOL started =
      CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup, &child);
  for (HANDLE handle : {startup.hStdInput, startup.hStdOutput, startup.hStdError, child.hThread}) CloseHandle(handle);
  while (!variables.empty()) variables.pop_front();
  if (!started) throw std::runtime_error("cannot start " + command.at(0));
  return child.hProcess;
}

}  // namespace

ProcessResult run(const Arguments& command, const ProcessOptions& options) {
  if (options.terminal) throw std::runtime_error("the tests have no pseudo-terminal on Windows");
  const TempFolder streams;
  HANDLE child = spawn(command, options, streams);
  ProcessResult result;
  result.timed_out = WaitForSingleObject(child, static_cast<DWORD>(options.timeout_seconds * 1000)) == WAIT_TIMEOUT;
  if (result.timed_out && TerminateProcess(child, 137)) WaitForSingleObject(child, INFINITE);
  DWORD status = 0;
  GetExitCodeProcess(child, &status);
  CloseHandle(child);
  result.status = static_cast<int>(status);
  result.out = without_returns(read_file(streams / "out"));
  result.err = without_returns(read_file(streams / "err"));
  return result;
}

}  // namespace test
