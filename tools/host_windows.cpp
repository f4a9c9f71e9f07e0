#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
// It needs windows.h first.
#include <shellapi.h>

#include <cleat/base/error.hpp>
#include <cleat/base/files.hpp>
#include <cwchar>
#include <iterator>
#include <thread>

#include "commands.hpp"
#include "host.hpp"

namespace tool {
namespace {

using cleat::detail::narrow;
using cleat::detail::widen;

/// A word as the C runtime's parser of command lines wants it.
std::wstring in_quotes(const std::wstring& word) {
  std::wstring text = L"\"";
  size_t backslashes = 0;
  for (const wchar_t c : word) {
    if (c == L'"') text.append(backslashes + 1, L'\\');
    backslashes = c == L'\\' ? backslashes + 1 : 0;
    text.push_back(c);
  }
  return text.append(backslashes, L'\\') + L'"';
}

/// A temporary file that a child can inherit, and that goes when it is closed.
class Capture {
 public:
  Capture() {
    wchar_t folder[MAX_PATH + 1], path[MAX_PATH + 1];
    SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
    if (GetTempPathW(MAX_PATH, folder) != 0 && GetTempFileNameW(folder, L"cle", 0, path) != 0) {
      file_ = CreateFileW(path, GENERIC_READ | GENERIC_WRITE, 0, &inherited, CREATE_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE,
                          nullptr);
    }
    if (file_ == INVALID_HANDLE_VALUE) throw cleat::Error("cannot make a temporary file", 0);
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { CloseHandle(file_); }

  HANDLE handle() const { return file_; }
  std::string text() const {
    SetFilePointer(file_, 0, nullptr, FILE_BEGIN);
    std::string bytes;
    char block[4096];
    for (DWORD count = 0; ReadFile(file_, block, sizeof block, &count, nullptr) && count != 0;)
      bytes.append(block, count);
    return bytes;
  }

 private:
  HANDLE file_ = INVALID_HANDLE_VALUE;
};

}  // namespace

std::vector<std::string> arguments_in_reverse(int, char**) {
  int count = 0;
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> words;
  while (count > 1) words.push_back(narrow(wide[--count]));
  LocalFree(wide);
  return words;
}

void set_variable(const char* name, const std::optional<std::string>& value) {
  _wputenv_s(widen(name).c_str(), widen(value.value_or("")).c_str());
}

ChildResult run_self(const std::vector<std::string>& arguments, double timeout_seconds) {
  std::wstring path(32768, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
  std::wstring line = in_quotes(path);
  for (const std::string& word : arguments) line += L" " + in_quotes(widen(word));

  const Capture out, err;
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdOutput = out.handle();
  start.hStdError = err.handle();
  PROCESS_INFORMATION child{};
  SetErrorMode(SEM_FAILCRITICALERRORS |
               SEM_NOGPFAULTERRORBOX);  // the child inherits this, and crashes without a dialog
  if (!CreateProcessW(path.c_str(), line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &start, &child))
    throw cleat::Error(cat({"cannot start a child process: error ", GetLastError()}), 0);

  ChildResult result;
  DWORD code = 0;
  constexpr DWORD first_exception_code = 0x80000000;
  if (WaitForSingleObject(child.hProcess, static_cast<DWORD>(timeout_seconds * 1000)) != WAIT_OBJECT_0) {
    TerminateProcess(child.hProcess, 1);
    result.accident = cat({"did not finish in ", timeout_seconds, " s"});
  } else if (GetExitCodeProcess(child.hProcess, &code) && code >= first_exception_code) {
    result.accident = cat({"crashed (exception ", code, ")"});
  }
  result.status = static_cast<int>(code);
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  result.out = out.text();
  result.err = err.text();
  return result;
}

// Recent graphics drivers register with their adapter instead, so this key may be empty on a healthy machine.
Registry registered_drivers() {
  const std::string name = "SOFTWARE\\Khronos\\OpenCL\\Vendors";
  Registry registry{"HKEY_LOCAL_MACHINE\\" + name, {}};
  HKEY key = nullptr;
  if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, widen(name).c_str(), 0, KEY_READ, &key) != ERROR_SUCCESS) return registry;
  for (DWORD index = 0;; ++index) {
    wchar_t library[1024];
    DWORD length = static_cast<DWORD>(std::size(library)), type = 0, disabled = 0, size = sizeof disabled;
    const LSTATUS status =
        RegEnumValueW(key, index, library, &length, nullptr, &type, reinterpret_cast<BYTE*>(&disabled), &size);
    if (status != ERROR_SUCCESS && status != ERROR_MORE_DATA) break;
    if (status == ERROR_SUCCESS && type == REG_DWORD && disabled == 0)
      registry.entries.push_back({registry.place, narrow(library), ""});
  }
  RegCloseKey(key);
  return registry;
}

LoadResult load_library(const std::string& name) {
  const HMODULE library = LoadLibraryW(widen(name).c_str());
  if (library != nullptr) return {"", GetProcAddress(library, "clGetExtensionFunctionAddress") != nullptr};
  const DWORD error = GetLastError();
  if (error != ERROR_MOD_NOT_FOUND) return {cat({"error ", error}), false};
  // Worded as on POSIX. Windows does not say which dependency is missing.
  return {(std::filesystem::exists(cleat::detail::file_status(name)) ? "another DLL" : name) +
              ": cannot open shared object file",
          false};
}

std::vector<Card> installed_cards(const std::string&) {
  std::vector<Card> cards;
  DISPLAY_DEVICEW adapter{};
  adapter.cb = sizeof adapter;
  for (DWORD index = 0; EnumDisplayDevicesW(nullptr, index, &adapter, 0); ++index) {
    if (const wchar_t* vendor = std::wcsstr(adapter.DeviceID, L"VEN_"))
      cards.push_back({static_cast<unsigned>(std::wcstoul(vendor + 4, nullptr, 16)), narrow(adapter.DeviceString)});
  }
  return cards;
}

std::vector<LockedNode> locked_nodes(const std::string&) { return {}; }

}  // namespace tool
