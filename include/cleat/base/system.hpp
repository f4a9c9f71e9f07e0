// The few system calls that cleat needs, under one spelling for POSIX and Windows. Paths are UTF-8 on both.
// Those that return a bool or a pointer leave the cause of a failure in errno.
#pragma once

#include <cleat/base/text.hpp>
#include <cleat/base/unicode.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#ifdef _WIN32
#include <direct.h>
#include <io.h>
#include <process.h>
#include <sys/utime.h>
// As <windows.h> declares them. The C library's rename does not replace a file.
extern "C" __declspec(dllimport) int __stdcall GetConsoleMode(void*, unsigned long*);
struct HINSTANCE__;
extern "C" __declspec(dllimport) int __stdcall GetModuleHandleExW(unsigned long, const wchar_t*, HINSTANCE__**);
extern "C" __declspec(dllimport) int __stdcall MoveFileExW(const wchar_t*, const wchar_t*, unsigned long);
#else
#include <dirent.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sys/syscall.h>
#endif

namespace cleat::detail {

struct FileStatus {
  bool exists = false, is_folder = false, is_regular = false;
  bool is_private = false;  // this user owns it, and no other may write to it
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // in seconds since 1970
};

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

inline FileStatus file_status(const std::string& path) {
  struct _stat64 status {};
  if (_wstat64(widen(path).c_str(), &status) != 0) return {};
  return {true, (status.st_mode & _S_IFDIR) != 0,           (status.st_mode & _S_IFREG) != 0,
          true, static_cast<std::uint64_t>(status.st_size), status.st_mtime};
}

inline std::string real_path(const std::string& path) {
  wchar_t full[4096];
  return file_status(path).exists && _wfullpath(full, widen(path).c_str(), 4096) != nullptr ? narrow(full) : "";
}

inline std::FILE* open_file(const std::string& path, const char* mode) {
  return _wfopen(widen(path).c_str(), widen(mode).c_str());
}

inline std::FILE* create_private_file(const std::string& path) {
  const int file = _wopen(widen(path).c_str(), _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY, _S_IREAD | _S_IWRITE);
  return file < 0 ? nullptr : _fdopen(file, "wb");
}

inline bool sync_file(std::FILE* file) { return std::fflush(file) == 0 && _commit(_fileno(file)) == 0; }
inline bool make_private_folder(const std::string& path) { return _wmkdir(widen(path).c_str()) == 0; }
inline bool remove_file(const std::string& path) { return _wremove(widen(path).c_str()) == 0; }
inline bool touch_file(const std::string& path) { return _wutime(widen(path).c_str(), nullptr) == 0; }

inline bool replace_file(const std::string& from, const std::string& to) {
  constexpr unsigned long replace_existing = 1;
  if (MoveFileExW(widen(from).c_str(), widen(to).c_str(), replace_existing) != 0) return true;
  errno = EACCES;
  return false;
}

inline std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  _wfinddata64_t entry{};
  const intptr_t search = _wfindfirst64(widen(path + "/*").c_str(), &entry);
  if (search == -1) return names;
  do {
    if (entry.name[0] != L'.') names.push_back(narrow(entry.name));
  } while (_wfindnext64(search, &entry) == 0);
  _findclose(search);
  return names;
}

CLEAT_END_DEPRECATED
#else

inline int process_id() { return ::getpid(); }

/// Whether a person can be asked a question. A background job that read the terminal would be stopped.
inline bool has_terminal() {
  if (::isatty(0) == 0 || ::isatty(2) == 0) return false;
  const pid_t foreground = ::tcgetpgrp(0);
  return foreground <= 0 || foreground == ::getpgrp();
}

inline FileStatus file_status(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  return {true,
          S_ISDIR(status.st_mode),
          S_ISREG(status.st_mode),
          status.st_uid == ::geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0,
          static_cast<std::uint64_t>(status.st_size),
          status.st_mtime};
}

/// The absolute path without links. Empty if there is no such file.
inline std::string real_path(const std::string& path) {
  char full[4096];
  return ::realpath(path.c_str(), full) != nullptr ? full : "";
}

inline std::FILE* open_file(const std::string& path, const char* mode) { return std::fopen(path.c_str(), mode); }

/// Fails if the file exists.
inline std::FILE* create_private_file(const std::string& path) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  return file < 0 ? nullptr : ::fdopen(file, "wb");
}

inline bool sync_file(std::FILE* file) { return std::fflush(file) == 0 && ::fsync(::fileno(file)) == 0; }
inline bool make_private_folder(const std::string& path) { return ::mkdir(path.c_str(), 0700) == 0; }
inline bool remove_file(const std::string& path) { return ::unlink(path.c_str()) == 0; }
inline bool touch_file(const std::string& path) { return ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0; }

inline bool replace_file(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

/// The names that do not begin with a dot, in no order. A folder that cannot be read has none.
inline std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  DIR* folder = ::opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = ::readdir(folder))
    if (entry->d_name[0] != '.') names.push_back(std::string(entry->d_name));
  ::closedir(folder);
  return names;
}

#endif

}  // namespace cleat::detail
