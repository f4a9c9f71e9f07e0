#include <doctest/doctest.h>

#include <atomic>
#include <cleat/base/files.hpp>
#include <string>
#include <thread>
#include <vector>

#include "support/compare.hpp"
#include "support/environment.hpp"

namespace files = cleat::detail;

TEST_CASE("an atomic write makes its folders, replaces the file and leaves nothing else") {
  const test::TempFolder folder;
  const std::string path = folder / "two words/\xC3\xA5\xE6\x97\xA5\xF0\x9F\x99\x82/file", bytes("a\0\r\n\x1A\xFF", 6);
  REQUIRE_FALSE(files::write_file_atomically(path, "a longer text that comes first"));
  REQUIRE_FALSE(files::write_file_atomically(path, bytes));
  CHECK(test::read_file(path) == bytes);
  CHECK(files::read_file(path, 6).bytes == bytes);
  CHECK(files::list_folder(files::parent_folder(path)) == std::vector<std::string>{"file"});
  CHECK(files::is_private(path));
  CHECK(std::filesystem::file_size(files::to_path(path)) == 6);
}

TEST_CASE("a write that fails says so and changes nothing") {
  const test::TempFolder folder;
  const std::string file = test::write_file(folder / "folder/file", "kept");
  CHECK(files::write_file_atomically(file + "/below", "new"));
  CHECK(files::write_file_atomically(folder / "folder", "new"));
  CHECK(test::list_files(folder.path()).size() == 1);
  CHECK(test::read_file(file) == "kept");
}

TEST_CASE("a read tells a missing file from one that is too long or is a folder") {
  const test::TempFolder folder;
  const std::string path = test::write_file(folder / "file", std::string(40001, 'x'));
  CHECK(files::read_file(path, 40001).bytes.size() == 40001);
  CHECK(files::read_file(path, 40000).error == std::errc::file_too_large);
  CHECK(files::read_file(folder / "none", 10).is_missing());
  CHECK(files::read_file(folder.path(), 10).error);
  CHECK_FALSE(files::read_file(folder.path(), 10).is_missing());
}

#ifndef _WIN32  // where a file that is open cannot be replaced
TEST_CASE("a reader never sees half of a write") {
  const test::TempFolder folder;
  const std::string path = folder / "file", first(300000, 'a'), second(200001, 'b');
  REQUIRE_FALSE(files::write_file_atomically(path, first));
  std::atomic<int> running{2}, failures{0};
  const auto write = [&](const std::string& bytes) {
    for (int i = 0; i < 10; ++i) failures += files::write_file_atomically(path, bytes) ? 1 : 0;
    --running;
  };
  std::thread a(write, first), b(write, second);
  while (running > 0) {
    const std::string seen = files::read_file(path, 1000000).bytes;
    failures += seen != first && seen != second ? 1 : 0;
  }
  a.join();
  b.join();
  CHECK(failures == 0);
}
#endif

#if defined(__linux__)
TEST_CASE("the user's folders follow XDG, then HOME, and are empty without either") {
  const test::ScopedVariable own("CLEAT_CACHE_DIR", std::nullopt), home("HOME", "/home/a b");
  const test::ScopedVariable config("XDG_CONFIG_HOME", "/x"), cache("XDG_CACHE_HOME", "relative/is/ignored");
  CHECK(files::config_folder() == "/x/cleat");
  CHECK(files::cache_folder() == "/home/a b/.cache/cleat");
  const test::ScopedVariable homeless("HOME", std::nullopt), no_config("XDG_CONFIG_HOME", "");
  CHECK(files::config_folder().empty());
  CHECK(files::cache_folder().empty());
}
#elif defined(_WIN32)
TEST_CASE("the user's folders are under APPDATA and LOCALAPPDATA") {
  const test::ScopedVariable own("CLEAT_CACHE_DIR", std::nullopt);
  const test::ScopedVariable roaming("APPDATA", "C:\\\xC3\x85sa\xE6\x97\xA5"), local("LOCALAPPDATA", "C:\\local");
  CHECK(files::config_folder() == "C:\\\xC3\x85sa\xE6\x97\xA5\\cleat");
  CHECK(files::cache_folder() == "C:\\local\\cleat\\cache");
}
#endif

TEST_CASE("UTF-16 of either byte order becomes UTF-8") {
  const std::string expected = "a\xC3\xA5\xE6\x97\xA5\xF0\x9F\x99\x82";
  CHECK(files::utf16_to_utf8(std::string("a\0\xE5\0\xE5\x65\x3D\xD8\x42\xDE", 10), false) == expected);
  CHECK(files::utf16_to_utf8(std::string("\0a\0\xE5\x65\xE5\xD8\x3D\xDE\x42\x01", 11), true) == expected);
}

TEST_CASE("half of a surrogate pair costs one character, and not the text") {
  CHECK(files::to_utf8({u'a', 0xD83D, u'/', 0xDE42, u'\0', 0xD83D}) ==
        std::string("a\xEF\xBF\xBD/\xEF\xBF\xBD\0\xEF\xBF\xBD", 12));
}
