// Preloaded into a process, this kills it halfway through its first fwrite to a file under CLEAT_TEST_KILL_UNDER.
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

bool is_watched(FILE* file) {
  const char* folder = std::getenv("CLEAT_TEST_KILL_UNDER");
  char path[4096] = {};
  const std::string link = "/proc/self/fd/" + std::to_string(fileno(file));
  return folder != nullptr && readlink(link.c_str(), path, sizeof path - 1) > 0 && std::strstr(path, folder) != nullptr;
}

}  // namespace

extern "C" size_t fwrite(const void* data, size_t size, size_t count, FILE* file) {
  static const auto next = reinterpret_cast<size_t (*)(const void*, size_t, size_t, FILE*)>(dlsym(RTLD_NEXT, "fwrite"));
  if (is_watched(file)) {
    next(data, 1, size * count / 2, file);
    std::fflush(file);
    std::raise(SIGKILL);
  }
  return next(data, size, count, file);
}
