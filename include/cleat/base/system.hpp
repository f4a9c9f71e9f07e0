// The few system calls that the standard library lacks, under one spelling for POSIX and Windows. Paths are UTF-8 on
// both. Those that return a bool or a pointer leave the cause of a failure in errno.
#pragma once

#include <cleat/base/unicode.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <string>

#ifdef _WIN32
#include <direct.h>
#include <io.h>
#include <process.h>
// As <windows.h> declares them.
extern "C" __declspec(dllimport) int __stdcall GetConsoleMode(void*, unsigned long*);
struct HINSTANCE__;
extern "C" __declspec(dllimport) int __stdcall GetModuleHandleExW(unsigned long, const wchar_t*, HINSTANCE__**);
#else
#include <unistd.h>
#endif
#ifdef __linux__
#include <sys/syscall.h>
#endif

namespace cleat::detail {

/// False where the system does not tell.
inline bool is_main_thread() {
#ifdef __linux__
  return ::syscall(SYS_gettid) == ::getpid();
#else
  return false;
#endif
}

#ifdef _WIN32
CLEAT_BEGIN_DEPRECATED

inline int process_id() { return _getpid(); }

/// Whether this copy of cleat is in the program itself, and not in a DLL.
inline bool is_in_program() {
  constexpr unsigned long uncounted = 2, by_address = 4;
  static const wchar_t here = 0;
  HINSTANCE__ *program = nullptr, *own = nullptr;
  return GetModuleHandleExW(uncounted, nullptr, &program) != 0 &&
         GetModuleHandleExW(uncounted | by_address, &here, &own) != 0 && own == program;
}

inline bool has_terminal() {
  unsigned long mode = 0;  // _isatty alone is true of NUL too
  return _isatty(0) != 0 && _isatty(2) != 0 && GetConsoleMode(reinterpret_cast<void*>(_get_osfhandle(0)), &mode) != 0;
}

inline bool is_private(const std::string& path) { return _waccess(widen(path).c_str(), 0) == 0; }

inline std::FILE* open_file(const std::string& path, const char* mode) {
  return _wfopen(widen(path).c_str(), widen(mode).c_str());
}

inline std::FILE* create_private_file(const std::string& path) {
  const int file = _wopen(widen(path).c_str(), _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY, _S_IREAD | _S_IWRITE);
  return file < 0 ? nullptr : _fdopen(file, "wb");
}

inline bool sync_file(std::FILE* file) { return std::fflush(file) == 0 && _commit(_fileno(file)) == 0; }
inline bool make_private_folder(const std::string& path) { return _wmkdir(widen(path).c_str()) == 0; }
CLEAT_END_DEPRECATED
#else

inline int process_id() { return ::getpid(); }

/// Whether a person can be asked a question. A background job that read the terminal would be stopped.
inline bool has_terminal() {
  if (::isatty(0) == 0 || ::isatty(2) == 0) return false;
  const pid_t foreground = ::tcgetpgrp(0);
  return foreground <= 0 || foreground == ::getpgrp();
}

/// Whether the file exists, this user owns it, and no other may write to it.
inline bool is_private(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

inline std::FILE* open_file(const std::string& path, const char* mode) { return std::fopen(path.c_str(), mode); }

/// Fails if the file exists.
inline std::FILE* create_private_file(const std::string& path) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  return file < 0 ? nullptr : ::fdopen(file, "wb");
}

inline bool sync_file(std::FILE* file) { return std::fflush(file) == 0 && ::fsync(::fileno(file)) == 0; }
inline bool make_private_folder(const std::string& path) { return ::mkdir(path.c_str(), 0700) == 0; }

#endif

}  // namespace cleat::detail
