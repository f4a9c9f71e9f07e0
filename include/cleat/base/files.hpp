// The user's folders, and whole files. A failure is an errno value: most callers carry on without the file.
#pragma once

#include <cleat/base/environment.hpp>
#include <cleat/base/system.hpp>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

namespace cleat::detail {

/// The variable's value followed by `suffix`, or nothing if the variable is empty or not set.
inline std::string path_from(const char* variable, const char* suffix = "") {
  std::string path = environment(variable).value_or("");
  if (!path.empty()) path += suffix;
  return path;
}

/// cleat's folder for settings, which may not exist yet. Empty if the user has no home.
inline std::string config_folder() {
#if defined(_WIN32)
  return path_from("APPDATA", "\\cleat");
#else
  std::string folder = path_from("XDG_CONFIG_HOME", "/cleat");
  if (starts_with(folder, "/")) return folder;
#if defined(__APPLE__)
  return path_from("HOME", "/Library/Application Support/cleat");
#else
  return path_from("HOME", "/.config/cleat");
#endif
#endif
}

/// cleat's folder for what can be made again, which may not exist yet. Empty if the user has no home.
inline std::string cache_folder() {
  std::string folder = path_from("CLEAT_CACHE_DIR");
  if (!folder.empty()) return folder;
#if defined(_WIN32)
  return path_from("LOCALAPPDATA", "\\cleat\\cache");
#else
  folder = path_from("XDG_CACHE_HOME", "/cleat");
  if (starts_with(folder, "/")) return folder;
#if defined(__APPLE__)
  return path_from("HOME", "/Library/Caches/cleat");
#else
  return path_from("HOME", "/.cache/cleat");
#endif
#endif
}

/// All before the last separator, or nothing if there is none.
inline std::string parent_folder(const std::string& path) {
#ifdef _WIN32
  const size_t end = path.find_last_of("/\\");
#else
  const size_t end = path.rfind('/');
#endif
  return path.substr(0, end == std::string::npos ? 0 : end);
}

inline std::string error_text(int error) {
  CLEAT_BEGIN_DEPRECATED
  return std::strerror(error);
  CLEAT_END_DEPRECATED
}

struct FileContents {
  std::string bytes;
  int error = 0;  // EFBIG if the file is longer than the limit

  bool is_missing() const { return error == ENOENT || error == ENOTDIR; }
};

/// Reads the rest of an open file, which may be at most `limit` bytes.
inline FileContents read_stream(std::FILE* file, size_t limit) {
  FileContents contents;
  char block[16384];
  while (const size_t count = std::fread(block, 1, sizeof block, file)) {
    contents.bytes.append(block, count);
    if (contents.bytes.size() > limit) break;
  }
  contents.error = std::ferror(file) != 0 ? errno : contents.bytes.size() > limit ? EFBIG : 0;
  if (contents.error != 0) contents.bytes.clear();
  return contents;
}

/// Reads a whole file of at most `limit` bytes.
inline FileContents read_file(const std::string& path, size_t limit) {
  std::FILE* file = open_file(path, "rb");
  if (file == nullptr) return {{}, errno};
  FileContents contents = read_stream(file, limit);
  std::fclose(file);
  return contents;
}

/// Makes the folder and those above it, for this user alone. Returns 0 if it exists afterwards.
inline int make_folders(const std::string& path) {
  if (path.empty() || file_status(path).is_folder) return 0;
  make_folders(parent_folder(path));
  if (make_private_folder(path)) return 0;
  const int error = errno;
  return file_status(path).is_folder ? 0 : error;  // another process may have made it
}

/// Follows the name of a file that is still being written, or whose writer was killed.
inline constexpr char unfinished_mark[] = ".unfinished-";

/// Replaces the file, making its folder if need be. Readers see all of the old bytes or all of the new, even if this
/// process is killed. The file is private to the user. Returns 0 on success.
inline int write_file_atomically(const std::string& path, std::string_view bytes) {
  static std::atomic<unsigned> serial{0};
  if (const int error = make_folders(parent_folder(path))) return error;
  std::string temporary;
  std::FILE* file = nullptr;
  while (file == nullptr) {  // processes in different containers can share a folder and an id
    temporary = cat({path, unfinished_mark, process_id(), "-", serial++});
    file = create_private_file(temporary);
    if (file == nullptr && errno != EEXIST) return errno;
  }
  int error = 0;
  if ((!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file) != 1) || !sync_file(file)) error = errno;
  if (std::fclose(file) != 0 && error == 0) error = errno;
  if (error == 0 && !replace_file(temporary, path)) error = errno;
  if (error != 0) remove_file(temporary);
  return error;
}

}  // namespace cleat::detail
