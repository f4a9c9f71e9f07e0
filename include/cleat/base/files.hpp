// The user's folders, and whole files. A failure is an error code: most callers carry on without the file.
#pragma once

#include <cleat/base/environment.hpp>
#include <cleat/base/system.hpp>
#include <cleat/base/text.hpp>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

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

/// The cause of a failure of the C library.
inline std::error_code last_error() { return {errno, std::generic_category()}; }

/// For `fs::exists` and its like. A file that is out of reach does not exist.
inline fs::file_status file_status(const std::string& path) {
  std::error_code ignored;
  return fs::status(to_path(path), ignored);
}

/// The absolute path without links. Empty if there is no such file.
inline std::string real_path(const std::string& path) {
  std::error_code ignored;
  return path_text(fs::canonical(to_path(path), ignored));
}

inline std::string parent_folder(const std::string& path) { return path_text(to_path(path).parent_path()); }

/// The names that do not begin with a dot, in no order. A folder that cannot be read has none.
inline std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(to_path(path), error), end; !error && entry != end; entry.increment(error))
    if (std::string name = path_text(entry->path().filename()); name[0] != '.') names.push_back(std::move(name));
  return names;
}

struct FileContents {
  std::string bytes;
  std::error_code error;  // `file_too_large` if the file is longer than the limit

  bool is_missing() const {
    return error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
  }
};

/// Reads the rest of an open file, which may be at most `limit` bytes.
inline FileContents read_stream(std::FILE* file, size_t limit) {
  FileContents contents;
  char block[16384];
  while (const size_t count = std::fread(block, 1, sizeof block, file)) {
    contents.bytes.append(block, count);
    if (contents.bytes.size() > limit) break;
  }
  if (contents.bytes.size() > limit) contents.error = std::make_error_code(std::errc::file_too_large);
  if (std::ferror(file) != 0) contents.error = last_error();
  if (contents.error) contents.bytes.clear();
  return contents;
}

/// Reads a whole file of at most `limit` bytes.
inline FileContents read_file(const std::string& path, size_t limit) {
  std::FILE* file = open_file(path, "rb");
  if (file == nullptr) return {{}, last_error()};
  FileContents contents = read_stream(file, limit);
  std::fclose(file);
  return contents;
}

/// Makes the folder and those above it, for this user alone. `fs::create_directories` takes no mode.
inline std::error_code make_folders(const std::string& path) {
  if (path.empty() || fs::is_directory(file_status(path))) return {};
  if (const std::string parent = parent_folder(path); parent != path) {
    if (const std::error_code error = make_folders(parent)) return error;
  }
  if (make_private_folder(path)) return {};
  const std::error_code error = last_error();
  return fs::is_directory(file_status(path)) ? std::error_code() : error;  // another process may have made it
}

/// Follows the name of a file that is still being written, or whose writer was killed.
inline constexpr char unfinished_mark[] = ".unfinished-";

/// Replaces the file with the parts, end to end. Readers see all of the old bytes or all of the new, even if this
/// process is killed. `create` makes a file that does not exist yet.
template <class Create>
std::error_code replace_file(const std::string& path, std::initializer_list<std::string_view> parts,
                             const Create& create) {
  static std::atomic<unsigned> serial{0};
  std::string temporary;
  std::FILE* file = nullptr;
  while (file == nullptr) {  // processes in different containers can share a folder and an id
    temporary = cat({path, unfinished_mark, process_id(), "-", serial++});
    file = create(temporary);
    if (file == nullptr && errno != EEXIST) return last_error();
  }
  std::error_code error, ignored;
  for (const std::string_view bytes : parts)
    if (!error && !bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file) != 1) error = last_error();
  if (!error && !sync_file(file)) error = last_error();
  if (std::fclose(file) != 0 && !error) error = last_error();
  if (!error) fs::rename(to_path(temporary), to_path(path), error);
  if (error) fs::remove(to_path(temporary), ignored);
  return error;
}

/// For cleat's own files, which are private to the user. It makes the folder if need be.
inline std::error_code write_file_atomically(const std::string& path, std::string_view bytes) {
  if (const std::error_code error = make_folders(parent_folder(path))) return error;
  return replace_file(path, {bytes}, create_private_file);
}

}  // namespace cleat::detail
