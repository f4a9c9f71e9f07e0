// `cleat cache`
#include <cleat/runtime/compiler/disk_cache.hpp>

#include "commands.hpp"

namespace tool {
namespace {

using cleat::detail::DiskCache;

std::vector<std::string> cached_files() {
  const std::string folder = DiskCache::user_folder();
  return folder.empty() ? std::vector<std::string>{} : DiskCache(folder).files();
}

}  // namespace

Status show_cache() {
  const std::string folder = DiskCache::user_folder();
  const std::vector<std::string> files = cached_files();
  std::uint64_t bytes = 0;
  for (const std::string& path : files) {
    std::error_code gone;
    const std::uint64_t size = std::filesystem::file_size(cleat::detail::to_path(path), gone);
    if (!gone) bytes += size;
  }
  say({"folder    ", folder.empty() ? "none: set HOME or CLEAT_CACHE_DIR" : folder});
  say({"programs  ", files.size()});
  say({"size      ", cleat::detail::byte_count(bytes), " of at most ",
       cleat::detail::byte_count(DiskCache::default_limit)});
  if (DiskCache::is_turned_off()) say({"CLEAT_NO_CACHE turns the cache off."});
  if (std::filesystem::exists(cleat::detail::file_status(folder)) && !cleat::detail::is_private(folder))
    say({"It is not used, because another user owns the folder or may write to it."});
  return success;
}

Status clear_cache() {
  Status status = success;
  size_t removed = 0;
  for (const std::string& path : cached_files()) {
    std::error_code error;
    if (std::filesystem::remove(cleat::detail::to_path(path), error)) {
      ++removed;
    } else if (error) {
      std::fprintf(stderr, "cleat: cannot remove %s: %s\n", path.c_str(), error.message().c_str());
      status = fault;
    }
  }
  say({"Removed ", removed, removed == 1 ? " program." : " programs."});
  return status;
}

}  // namespace tool
