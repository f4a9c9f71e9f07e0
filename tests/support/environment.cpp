#include "support/environment.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <stdexcept>
#include <utility>

#ifndef _WIN32
#include <unistd.h>
#endif

namespace test {
namespace {

namespace fs = std::filesystem;

fs::path to_path(const std::string& text) {
#ifdef __cpp_char8_t
  return std::u8string(text.begin(), text.end());
#else
  return fs::u8path(text);
#endif
}

std::string to_text(const fs::path& path) {
  const auto text = path.u8string();
  return {text.begin(), text.end()};
}

void set_default(const std::string& name, const std::string& value) {
  if (!get_variable(name)) set_variable(name, value);
}

}  // namespace

std::optional<std::string> get_variable(const std::string& name) {
#ifdef _WIN32
  if (const wchar_t* value = _wgetenv(to_path(name).c_str())) return to_text(value);
#else
  if (const char* value = std::getenv(name.c_str())) return value;
#endif
  return std::nullopt;
}

void set_variable(const std::string& name, const std::optional<std::string>& value) {
#ifdef _WIN32
  _wputenv_s(to_path(name).c_str(), to_path(value.value_or("")).c_str());
#else
  value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
#endif
}

ScopedVariable::ScopedVariable(std::string name, const std::optional<std::string>& value)
    : name_(std::move(name)), previous_(get_variable(name_)) {
  set_variable(name_, value);
}

ScopedVariable::~ScopedVariable() { set_variable(name_, previous_); }

TempFolder::TempFolder() {
  std::random_device entropy;
  do {
    path_ = to_text(fs::temp_directory_path() / ("cleat-test-" + std::to_string(entropy())));
  } while (!fs::create_directory(to_path(path_)));
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(to_path(path_), ignored);
}

std::string read_file(const std::string& path) {
  std::ifstream file(to_path(path), std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string write_file(const std::string& path, const std::string& bytes) {
  fs::create_directories(to_path(path).parent_path());
  std::ofstream file(to_path(path), std::ios::binary);
  if (!(file << bytes << std::flush)) throw std::runtime_error("cannot write " + path);
  return path;
}

void make_older(const std::string& path, int hours) {
  fs::last_write_time(to_path(path), fs::last_write_time(to_path(path)) - std::chrono::hours(hours));
}

std::vector<std::string> list_files(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code missing;
  for (const auto& entry : fs::recursive_directory_iterator(to_path(folder), missing)) {
    if (entry.is_regular_file()) files.push_back(to_text(entry.path()));
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::string source_path(const std::string& relative) {
  return get_variable("CLEAT_TEST_SOURCE_DIR").value_or(CLEAT_SOURCE_DIR) + "/" + relative;
}

std::size_t resident_bytes() {
#ifdef __linux__
  std::size_t total_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
#else
  return 0;
#endif
}

void detail::isolate(const TempFolder& home) {
  for (const char* name : {"CLEAT_DEVICE", "CTX", "PYOPENCL_CTX"}) {
    if (const auto selector = get_variable(name)) set_default("CLEAT_TEST_DEVICE", *selector);
    set_variable(name, std::nullopt);
  }
  for (const char* name : {"CLEAT_ALLOW_GROWTH", "CLEAT_CACHE_DIR", "CLEAT_CONFIG", "CLEAT_INTERACTIVE", "CLEAT_LOG",
                           "CLEAT_LOG_PLACEMENT", "CLEAT_MEMORY_FRACTION", "CLEAT_REQUIRE_FP64", "CLEAT_SOFT_PLACEMENT",
                           "CLEAT_TRACE", "CLEAT_VISIBLE_DEVICES"}) {
    set_variable(name, std::nullopt);
  }
  set_variable("HOME", home.path());
  for (const char* name : {"XDG_CONFIG_HOME", "APPDATA"}) set_variable(name, home / "config");
  for (const char* name : {"XDG_CACHE_HOME", "LOCALAPPDATA"}) set_variable(name, home / "cache");

  // Nothing would ever read a cache that dies with the process, and asking PoCL for a binary compiles it again.
  set_variable("CLEAT_NO_CACHE", "1");

  // The drivers' own caches live in the build folder, which makes a second run quick.
  const std::string cache = CLEAT_DRIVER_CACHE_DIR;
  set_default("POCL_CACHE_DIR", cache + "/pocl");
  set_default("MESA_SHADER_CACHE_DIR", cache);
  set_default("CUDA_CACHE_PATH", cache + "/nvidia");
}

}  // namespace test
