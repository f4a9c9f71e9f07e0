#include <complex>
#include <filesystem>

#include "numpy/fuzz/read.hpp"
#include "numpy/helpers.hpp"

namespace numpy_test {

using namespace std::string_literals;

std::string npy_file(const std::string& dictionary, const std::string& elements, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size() % 256), length[1] = static_cast<char>(dictionary.size() / 256);
  return "\x93NUMPY"s + version + '\0' + length + dictionary + elements;
}

std::string dictionary_of(const std::string& type, const std::string& shape, const char* is_fortran = "False") {
  return "{'descr': " + type + ", 'fortran_order': " + is_fortran + ", 'shape': " + shape + ", }  \n";
}

TEST_CASE("what is saved is loaded") {
  const test::TempFolder folder;
  const std::string path = folder / "m.npy";
  const cleat::Queue& queue = test::queue();
  save(path, numbered({2, 3}).transpose() * 100);
  CHECK(test::read_file(path).size() == 128 + 24);
  CHECK(is<int>(load(queue, path), {3, 2}, {0, 300, 100, 400, 200, 500}));
  CHECK(is<short>(cleat::load<short>(queue, path)(2), {2}, {200, 500}));
  REFUSES(cleat::load<std::uint8_t>(queue, path), "the value 300 would change");
  REFUSES(cleat::load<float>(queue, path), "it holds int");
  save(path, cleat::cast<cleat::bfloat16>(up({1.5F, no_number})));
  CHECK(is<float>(cleat::cast<float>(cleat::load<cleat::bfloat16>(queue, path)), {2}, {1.5F, no_number}));
  save(path, up({cleat::df64(0.1)})(0));
  CHECK(static_cast<double>(cleat::load<cleat::df64>(queue, path).item()) == static_cast<double>(cleat::df64(0.1)));
  REFUSES(cleat::load<float>(queue, path), "would change");
  save(path, numbered({0, 3}) > 0);
  CHECK(is<bool>(load(queue, path), {0, 3}, {}));
}

TEST_CASE("every version, byte order and order of axes is read") {
  const test::TempFolder folder;
  const auto loaded = [&](const std::string& bytes) {
    return load(test::queue(), test::write_file(folder / "x", bytes));
  };
  for (const char version : {'\1', '\2', '\3'})
    CHECK(is<short>(loaded(npy_file(dictionary_of("'>i2'", "(2, 3)", "True"), "\0\1\0\2\0\3\0\4\0\5\1\0"s, version)),
                    {2, 3}, {1, 3, 5, 2, 4, 256}));
  CHECK(is<std::complex<float>>(loaded(npy_file(dictionary_of("'>c8'", "()"), "\x3f\x80\0\0\xc0\0\0\0"s)), {},
                                {{1, -2}}));
  CHECK(is<bool>(loaded(npy_file(R"({"shape":(2L,),"fortran_order":False,u"descr":"|b1"})", "\0\7 and more"s)), {2},
                 {false, true}));
}

TEST_CASE("a file that is damaged, or is something else, is refused with the cause") {
  const test::TempFolder folder;
  const auto refuses = [&](const std::string& bytes, const char* cause) {
    REFUSES(load(test::queue(), test::write_file(folder / "bad.npy", bytes)), "bad.npy", cause);
  };
  const std::string good = npy_file(dictionary_of("'<i4'", "(2,)"), "12345678");
  for (size_t length = 0; length < good.size(); ++length) refuses(good.substr(0, length), "cut short");
  refuses(npy_file(dictionary_of("'<f8'", "(4611686018427387904, 4)"), "x"), "needs more than the 1 bytes");
  refuses(npy_file(dictionary_of("'|O'", "(1,)"), "\x80\2"), "pickled");
  refuses(npy_file(dictionary_of("[('a', '<i4')]", "(1,)"), "1234"), "records");
  refuses(npy_file(dictionary_of("'<U3'", "(1,)"), ""), "'U3'");
  refuses(npy_file(dictionary_of("'<i4'", "(-1,)"), ""), "damaged");
  refuses(npy_file("{'descr': '<i4'}", ""), "lacks");
  refuses(npy_file("{}", "", 4), "version 4.0");
  refuses("\x93NUMPY\2\0\xff\xff\xff\xff{"s, "claims to be");
  refuses("\x80\4\x95", "pickle");
  refuses("PK\3\4", ".npz");
  refuses("1,2,3\n", "not a .npy");
  REFUSES(load(test::queue(), folder / "none.npy"), "none.npy");
}

TEST_CASE("mutated headers are read or refused") {
  const std::string good = npy_file(dictionary_of("'<f4'", "(12, 3)"), "");
  test::Random random(1);
  size_t accepted = 0;
  for (int turn = 0; turn < 20000; ++turn) {
    std::string bytes = good;
    for (size_t edits = 1 + random.index(3); edits > 0; --edits)
      bytes[random.index(bytes.size())] =
          random.index(2) == 0 ? good[random.index(good.size())] : static_cast<char>(random.index(256));
    accepted += npy_fuzz::reads(bytes) ? 1U : 0U;
  }
  CHECK(accepted > 100);
}

TEST_CASE("a save that fails leaves the old file, and one that works keeps its permissions and links") {
  namespace fs = std::filesystem;
  const test::TempFolder folder;
  const std::string path = test::write_file(folder / "old.npy", "old");
  REFUSES((save(path, take(Tensor(numbered(2)), {5})), 0), "index 5");
  CHECK(test::read_file(path) == "old");
  REFUSES((save(folder / "no/such.npy", numbered(2)), 0), "cannot save", "such.npy");
  REFUSES((save(folder / ".", numbered(2)), 0), "not the name of a file");
#ifndef _WIN32
  const fs::perms chosen = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  fs::permissions(path, chosen);
  fs::create_symlink(path, folder / "link");
  save(folder / "link", numbered(2));
  CHECK(is<int>(load(test::queue(), path), {2}, {0, 1}));
  CHECK(fs::status(path).permissions() == chosen);
  CHECK(std::distance(fs::directory_iterator(folder / "."), fs::directory_iterator()) == 2);
#endif
}

}  // namespace numpy_test
