#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cleat/base/error.hpp>
#include <cleat/base/files.hpp>
#include <csignal>
#include <cstdlib>
#include <iterator>
#include <memory>
#include <thread>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include "commands.hpp"
#include "host.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS does not declare it.

namespace tool {
namespace {

namespace detail = cleat::detail;

std::string own_path() {
#ifdef __APPLE__
  char path[4096];
  std::uint32_t size = sizeof path;
  return _NSGetExecutablePath(path, &size) == 0 ? path : "cleat";
#else
  return "/proc/self/exe";
#endif
}

/// A nameless file. Unlike a pipe, it never fills up and stalls the child.
class Capture {
 public:
  Capture() : file_(std::tmpfile()) {
    if (file_ == nullptr) throw cleat::Error("cannot make a temporary file: " + detail::last_error().message(), 0);
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { std::fclose(file_); }

  int descriptor() const { return fileno(file_); }
  std::string text() const {
    return std::fseek(file_, 0, SEEK_SET) == 0 ? detail::read_stream(file_, SIZE_MAX).bytes : std::string();
  }

 private:
  std::FILE* file_;
};

pid_t spawn_self(std::vector<std::string> words, const Capture& out, const Capture& err) {
  words.insert(words.begin(), own_path());
  std::vector<char*> argv(words.size() + 1);
  std::transform(words.begin(), words.end(), argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, null_file, O_RDONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw cleat::Error("cannot start a child process: " + std::generic_category().message(error), 0);
  return child;
}

bool wait_for_child(pid_t child, double seconds, int& status) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

std::vector<std::string> sorted_paths(const std::string& folder) {
  std::vector<std::string> paths = detail::list_folder(folder);
  for (std::string& path : paths) path = cat({folder, detail::ends_with(folder, "/") ? "" : "/", path});
  std::sort(paths.begin(), paths.end());
  return paths;
}

Registration read_icd(const std::string& path) {
  const detail::FileContents file = detail::read_file(path, 4096);
  if (file.error) return {path, "", "cannot be read: " + file.error.message()};
  const std::string library = file.bytes.substr(0, file.bytes.find('\n'));
  if (detail::trim(library).empty()) return {path, "", "names no library"};
  if (detail::trim(library) != library) return {path, "", "has spaces or a Windows line ending around its library"};
  return {path, library, ""};
}

unsigned hex_in_file(const std::string& path) {
  return static_cast<unsigned>(std::strtoul(detail::read_file(path, 64).bytes.c_str(), nullptr, 16));
}

/// Device files that only one vendor's kernel driver makes.
constexpr struct {
  unsigned vendor;
  const char* path;
} vendor_nodes[] = {{pci_nvidia, "/dev/nvidiactl"}, {pci_amd, "/dev/kfd"}, {pci_arm, "/dev/mali0"}};

/// Each device file that a driver may need, with its vendor.
std::vector<Card> device_nodes(const std::string& root) {
  std::vector<Card> nodes;
  for (const auto& node : vendor_nodes)
    if (std::filesystem::exists(detail::file_status(root + node.path)))
      nodes.push_back({node.vendor, root + node.path});
  for (const std::string& path : sorted_paths(root + "/dev/dri")) {
    const std::string name = path.substr(path.rfind('/') + 1);
    if (detail::starts_with(name, "renderD"))
      nodes.push_back({hex_in_file(cat({root, "/sys/class/drm/", name, "/device/vendor"})), path});
  }
  return nodes;
}

}  // namespace

std::vector<std::string> arguments_in_reverse(int argc, char** argv) {
  return {std::make_reverse_iterator(argv + argc), std::make_reverse_iterator(argv + 1)};
}

void set_variable(const char* name, const std::optional<std::string>& value) {
  value ? setenv(name, value->c_str(), 1) : unsetenv(name);
}

ChildResult run_self(const std::vector<std::string>& arguments, double timeout_seconds) {
  const Capture out, err;
  const pid_t child = spawn_self(arguments, out, err);
  ChildResult result;
  int status = 0;
  if (!wait_for_child(child, timeout_seconds, status)) {
    kill(child, SIGKILL);
    wait_for_child(child, 2, status);  // a process that is stuck in the kernel's driver does not die
    result.accident = cat({"did not finish in ", timeout_seconds, " s"});
  } else if (WIFSIGNALED(status)) {
    result.accident = cat({"crashed (", strsignal(WTERMSIG(status)), ")"});
  } else {
    result.status = WEXITSTATUS(status);
  }
  result.out = out.text();
  result.err = err.text();
  return result;
}

// Debian's ocl-icd and Khronos's loader each read some of these variables.
Registry registered_drivers() {
  std::string folder = detail::path_from("OPENCL_VENDOR_PATH");
  if (folder.empty()) folder = "/etc/OpenCL/vendors";
  const std::string chosen = detail::path_from("OCL_ICD_VENDORS");
  Registry registry{chosen.empty() ? folder : chosen, {}, true};
  if (chosen.empty() || std::filesystem::is_directory(detail::file_status(chosen))) {
    for (const std::string& path : sorted_paths(registry.place))
      if (detail::ends_with(path, ".icd")) registry.entries.push_back(read_icd(path));
  } else if (detail::ends_with(chosen, ".icd")) {
    registry.entries.push_back(read_icd(
        std::filesystem::exists(detail::file_status(chosen)) || chosen[0] == '/' ? chosen : folder + "/" + chosen));
  } else {
    registry.entries.push_back({"OCL_ICD_VENDORS", chosen, ""});
  }
  for (const std::string& library : detail::split(detail::path_from("OCL_ICD_FILENAMES"), ':'))
    if (!library.empty()) registry.entries.push_back({"OCL_ICD_FILENAMES", library, ""});
  return registry;
}

LoadResult load_library(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return {dlerror(), false};
  return {"", dlsym(library, "clGetExtensionFunctionAddress") != nullptr ||
                  dlsym(library, "clIcdGetPlatformIDsKHR") != nullptr};
}

std::vector<Card> installed_cards(const std::string& root) {
  constexpr unsigned display_class = 3;
  std::vector<Card> cards;
  for (const std::string& path : sorted_paths(root + "/sys/bus/pci/devices"))
    if (hex_in_file(path + "/class") >> 16 == display_class)
      cards.push_back({hex_in_file(path + "/vendor"), "PCI device " + path.substr(path.rfind('/') + 1)});
  for (const Card& node : device_nodes(root)) cards.push_back(node);
  return cards;
}

std::vector<LockedNode> locked_nodes(const std::string& root) {
  std::vector<LockedNode> locked;
  for (const Card& node : device_nodes(root)) {
    if (access(node.evidence.c_str(), R_OK | W_OK) == 0) continue;
    const std::string error = detail::last_error().message();
    struct stat status {};
    stat(node.evidence.c_str(), &status);
    const group* owner = getgrgid(status.st_gid);
    locked.push_back({node.vendor, node.evidence, owner != nullptr ? owner->gr_name : cat({status.st_gid}), error});
  }
  return locked;
}

}  // namespace tool
