#include <cleat/device/device_state.hpp>
#include <cleat/runtime/compiler/build.hpp>
#include <cleat/runtime/memory/transfer_commands.hpp>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "pocl.hpp"
#include "sources.hpp"

using cleat::detail::DiskCache;
using cleat::detail::IncludeScan;

namespace {

using Fields = std::vector<std::string>;

/// Turns the disk cache on, in a folder with an awkward name.
struct CacheFolder {
  test::TempFolder root;
  std::string path = root / "my cache \xC3\xA5\xE6\x97\xA5";
  test::ScopedVariable on{"CLEAT_NO_CACHE", std::nullopt}, place{"CLEAT_CACHE_DIR", path};
};

/// How a new context comes by the program, whose result is checked.
std::string origin_of(const std::string& source = test::affine_source, const std::string& options = "") {
  const cleat::Queue queue{cleat::Context(test::device())};
  CHECK(test::affine_is_right(cleat::Program(queue.context(), source, options), queue));
  const cleat::Stats stats = queue.context().stats();
  CHECK(stats.builds + stats.cache_hits == 1);
  return stats.cache_hits == 1 ? "cache" : "source";
}

}  // namespace

TEST_CASE("a program is built once, and again when its source or options change") {
  const CacheFolder cache;
  CHECK(origin_of() == "source");
  CHECK(origin_of() == "cache");
  CHECK(origin_of(test::affine_source, "-DOTHER") == "source");
  CHECK(origin_of(test::affine_source + std::string(" ")) == "source");
  const test::ScopedVariable off("CLEAT_NO_CACHE", "yes");
  CHECK(origin_of() == "source");
  CHECK(test::list_files(cache.path).size() == 3);
}

TEST_CASE("the key names the device and its driver") {
  const cleat::detail::DeviceInfo info = cleat::detail::info(test::device());
  CHECK(test::contains(cleat::detail::cache_key({test::device()}, "", "", ""), info.name, info.driver_version,
                       info.version, test::device().platform().version()));
}

TEST_CASE("editing an included file, at any depth, rebuilds") {
  SKIP_IF(test::is_pocl_under_wine(), "the driver cannot read Windows paths");
  const CacheFolder cache;
  const test::TempFolder headers;
  test::write_file(headers / "outer.h", "#include \"sub/inner.h\"\n");
  const auto run = [&](int value) {
    test::write_file(headers / "sub/inner.h", "#define VALUE " + std::to_string(value) + "\n");
    const cleat::Queue queue{cleat::Context(test::device())};
    const cleat::Buffer<int> out(queue.context(), 1);
    cleat::Program(queue.context(), "#include <outer.h>\n__kernel void k(__global int* out) { *out = VALUE; }",
                   "-I " + headers.path())
        .kernel("k")(queue, cleat::Grid(1), out);
    CHECK(out.get(queue)[0] == value);
    return queue.context().stats().cache_hits;
  };
  CHECK(run(1) == 0);
  CHECK(run(1) == 1);
  CHECK(run(2) == 0);
}

TEST_CASE("the scan finds includes however they are written, and gives up on what it cannot follow") {
  const test::TempFolder root;
  test::write_file(root / "two words/a.h", "#include \"../two words/a.h\"\n");
  const std::string options = "-DX=1 -I\"" + root / "two words" + "\"";
  for (const char* text :
       {"#include <a.h>", " # include\"a.h\"", "#/* c */include <a.h>", "#inc\\\nlude <a.h>", "%:include <a.h>"}) {
    const IncludeScan scan(text, options);
    CHECK(scan.complete());
    CHECK(test::contains(scan.summary(), "a.h\n"));
  }
  for (const char* text :
       {"#include NAME", "#include <missing.h>", "#include <a.h", "#include", "#if __has_include(<b.h>)", "__TIME__"})
    CHECK_FALSE(IncludeScan(text, options).complete());
  CHECK_FALSE(IncludeScan("", "-include a.h").complete());
  CHECK(IncludeScan("// these include the edges", "").complete());
}

TEST_CASE("a damaged entry is rebuilt and replaced") {
  const CacheFolder cache;
  origin_of();
  const std::string path = test::list_files(cache.path).at(0), whole = test::read_file(path);
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string& damaged : {whole.substr(0, whole.size() / 2), flipped, std::string()}) {
    test::write_file(path, damaged);
    CHECK(origin_of() == "source");
    CHECK(origin_of() == "cache");
  }
}

TEST_CASE("no cut and no changed byte of an entry is loaded") {
  const test::TempFolder root;
  const DiskCache cache(root / "cache");
  const Fields fields{std::string("1\n\0binary", 9), "", "12"};
  cache.store("key", fields);
  const std::string path = cache.files().at(0), whole = test::read_file(path);
  CHECK(cache.load("key") == fields);
  CHECK(cache.load("other").empty());
  for (size_t at = 0; at < whole.size(); ++at) {
    test::write_file(path, whole.substr(0, at));
    REQUIRE(cache.load("key").empty());
    test::write_file(path, whole.substr(0, at) + static_cast<char>(whole[at] ^ 1) + whole.substr(at + 1));
    REQUIRE(cache.load("key").empty());
  }
}

TEST_CASE("arguments are checked the same on a cached program") {
  const CacheFolder cache;
  const char* source = "typedef float real; __kernel void k(__global real* out, real x, int n) { *out = x * n; }";
  for (const std::uint64_t hits : {0U, 2U}) {
    const cleat::Queue queue{cleat::Context(test::device())};
    const cleat::Kernel kernel = cleat::Program(queue.context(), source).kernel("k");
    CHECK(queue.context().stats().cache_hits == hits);
    const cleat::Buffer<float> out(queue.context(), 1);
    const cleat::Buffer<int> ints(queue.context(), 1);
    kernel(queue, cleat::Grid(1), out, 3, 2.0);
    CHECK(out.get(queue)[0] == 6.F);
    CHECK(test::throws<cleat::InvalidArgument>([&] { kernel(queue, cleat::Grid(1), ints, 3, 2); }, "'real* out'"));
    CHECK(test::throws<cleat::InvalidArgument>([&] { kernel(queue, cleat::Grid(1), out, 3, 2.5); }, "'int n'"));
  }
}

TEST_CASE("with nowhere to write, programs run uncached") {
  const CacheFolder cache;
  const test::ScopedVariable below_a_file("CLEAT_CACHE_DIR", test::write_file(cache.root / "file", "") + "/cache");
  CHECK(origin_of() == "source");
  CHECK(origin_of() == "source");
  const test::ScopedVariable own("CLEAT_CACHE_DIR", std::nullopt), xdg("XDG_CACHE_HOME", std::nullopt);
  const test::ScopedVariable home("HOME", std::nullopt), windows("LOCALAPPDATA", std::nullopt);
  CHECK(origin_of() == "source");
  CHECK(origin_of() == "source");
}

TEST_CASE("the cache keeps to its limit by dropping what has gone unused the longest") {
  const test::TempFolder root;
  const DiskCache cache(root / "cache", 3500);
  const Fields fields{std::string(1000, 'x')};
  for (const char* key : {"a", "b", "c"}) {
    cache.store(key, fields);
    for (const std::string& path : cache.files()) test::make_older(path, 1);
  }
  const std::string foreign = test::write_file(root / "cache/notes.bin", std::string(9000, 'x'));
  const std::string abandoned = test::write_file(root / "cache/0123456789abcdef.bin.unfinished-1-0", "x");
  test::make_older(abandoned, 2);
  CHECK(cache.load("a") == fields);
  cache.store("d", fields);
  cache.store("too large", {std::string(3500, 'x')});
  CHECK(cache.load("b").empty());
  for (const char* key : {"a", "c", "d"}) CHECK(cache.load(key) == fields);
  CHECK(cache.files().size() == 3);
  CHECK(test::read_file(foreign).size() == 9000);
}

TEST_CHILD(use_cache) {
  const cleat::Queue queue(test::new_context());
  return test::still_works(queue) ? 10 + static_cast<int>(queue.context().stats().cache_hits) : 1;
}

TEST_CASE("a kernel of cleat's own is there for a second context while the first still lives") {
  const CacheFolder cache;
  const cleat::Queue queues[] = {cleat::Queue(cleat::Context(test::device())),
                                 cleat::Queue(cleat::Context(test::device()))};
  for (const cleat::Queue& queue : queues) {
    const int value = 7;
    const cleat::Buffer<int> data(queue.context(), 67);
    cleat::detail::fill_by_kernel(queue, cleat::detail::storage_of(data), 0, 67, &value, sizeof value, nullptr);
    CHECK(data.get(queue) == std::vector<int>(67, value));
  }
  CHECK(queues[1].context().stats().cache_hits == 1);
}

TEST_CHILD(outlive_twin) {
  const cleat::Queue queue(test::new_context());
  if (!test::still_works(queue)) return 1;
  const cleat::Program survivor(queue.context(), test::affine_source);
  return test::still_works(queue) && test::affine_is_right(survivor, queue)
             ? 10 + static_cast<int>(queue.context().stats().cache_hits)
             : 1;
}

TEST_CASE("two programs from one entry are independent, also with PoCL's own cache off") {
  SKIP_IF(test::is_pocl_under_wine(), "variables do not reach the driver");
  const CacheFolder cache;
  const test::ScopedVariable off("POCL_KERNEL_CACHE", "0");
  CHECK(test::run_child("outlive_twin").status == 12);
}

TEST_CASE("eight processes start on an empty cache, and all succeed") {
  const CacheFolder cache;
  for (const int worst : {10, 11}) {
    std::vector<int> statuses(8);
    std::vector<std::thread> threads;
    threads.reserve(statuses.size());
    for (int& status : statuses) threads.emplace_back([&status] { status = test::run_child("use_cache").status; });
    for (std::thread& thread : threads) thread.join();
    for (const int status : statuses) CHECK((status >= worst && status <= 11));
    CHECK(test::list_files(cache.path).size() == 1);
  }
}

#ifndef _WIN32
#include <sys/resource.h>

#include <csignal>

TEST_CASE("the cache is private, and what others may write to is not trusted") {
  using std::filesystem::perms;
  const CacheFolder cache;
  origin_of();
  const std::string entry = test::list_files(cache.path).at(0), folder = DiskCache::user_folder();
  CHECK(std::filesystem::status(entry).permissions() == (perms::owner_read | perms::owner_write));
  CHECK(std::filesystem::status(folder).permissions() == perms::owner_all);
  std::filesystem::permissions(entry, perms::all);
  CHECK(origin_of() == "source");
  CHECK(origin_of() == "cache");
  std::filesystem::permissions(folder, perms::all);
  CHECK(origin_of() == "source");
}

// A limit on the size of files stands for a full disk.
TEST_CHILD(store_on_full_disk) {
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit limit{100, 100};
  setrlimit(RLIMIT_FSIZE, &limit);
  DiskCache(arguments.at(0)).store("key", {std::string(50000, 'x')});
  return 0;
}

TEST_CASE("a full disk is no error, and leaves no part of an entry") {
  const test::TempFolder root;
  CHECK(test::run_child("store_on_full_disk", {root / "cache"}).status == 0);
  CHECK(test::list_files(root.path()).empty());
}
#endif
