// Environment variables and files. All strings are UTF-8.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace test {

std::optional<std::string> get_variable(const std::string& name);

/// Removes the variable when `value` is std::nullopt.
void set_variable(const std::string& name, const std::optional<std::string>& value);

/// Sets or removes a variable until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::optional<std::string>& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> previous_;
};

/// A new, empty folder that is removed with its contents at the end of the scope.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

/// Throws when the file cannot be read.
std::string read_file(const std::string& path);

/// Creates the folders on the way, and returns `path`.
std::string write_file(const std::string& path, const std::string& bytes);

/// Moves the time of the file's last write back.
void make_older(const std::string& path, int hours);

/// The sorted paths of all files under `folder`, at any depth. Empty when there is no such folder.
std::vector<std::string> list_files(const std::string& folder);

/// The path of a file of the repository, given from its root. CLEAT_TEST_SOURCE_DIR overrides the root.
std::string source_path(const std::string& relative);

/// This process's resident memory in bytes, or 0 where the system does not tell.
std::size_t resident_bytes();

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool under_sanitizer = true;
#else
inline constexpr bool under_sanitizer = false;
#endif

namespace detail {

/// Points cleat's and the drivers' settings and caches away from the user's own, into `home`.
void isolate(const TempFolder& home);

/// Has `cleanup` run at the end of main, while the drivers are still loaded.
void after_all_tests(void (*cleanup)());

}  // namespace detail
}  // namespace test
