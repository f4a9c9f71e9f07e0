#include <doctest/doctest.h>

#include <cleat/device/settings.hpp>
#include <limits>
#include <string>
#include <vector>

#include "support/compare.hpp"
#include "support/environment.hpp"

using cleat::InvalidArgument;
using cleat::detail::resolved;

namespace {

cleat::Config parsed(const std::string& bytes, const std::vector<std::string>& expected_warnings = {}) {
  std::vector<std::string> warnings;
  cleat::Config config = cleat::detail::parse_settings(bytes, "my file", warnings).config;
  CHECK(test::same(warnings, expected_warnings));
  return config;
}

std::string as_utf16(const std::string& ascii, bool big_endian) {
  std::string bytes;
  for (const char c : ascii) bytes += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return bytes;
}

}  // namespace

TEST_CASE("a settings file means the same however it was typed or saved") {
  const std::string clean =
      "version = 1\ndevice = intel:hd\nmemory_fraction = 0.4\nallow_growth = false\nrequire_fp64 = true\n";
  const std::string windows = "device=intel:hd\r\nmemory_fraction=40%\r\nallow_growth=0\r\nrequire_fp64=1";
  const std::string commented =
      "# mine\n\n\t device\t=\t'intel:hd'  # laptop\n; too\nmemory_fraction = 40 % ; share\n// and\n"
      "allow_growth = no#\n\"require_fp64\" = \"on\"";
  const std::string spellings[] = {
      clean,
      windows,
      "\xEF\xBB\xBF" + windows,
      "\xFF\xFE" + as_utf16(windows, false),
      "\xFE\xFF" + as_utf16(windows, true),
      as_utf16(clean, false),
      "\xFF\xFE" + as_utf16("# half of a pair: ", false) + "\x3D\xD8" + as_utf16("\n" + clean, false),
      "DEVICE = \"intel:hd\"\rMemory-Fraction = 0,4\rallow growth = OFF\rCLEAT_REQUIRE_FP64 = Yes\r",
      commented,
      "device\xC2\xA0= \xE2\x80\x9Cintel:hd\xE2\x80\x9D\nmemory_fraction = .400\nallow_growth = n\nrequire_fp64 = y",
  };
  for (const std::string& spelling : spellings) {
    CAPTURE(spelling);
    const cleat::Config config = parsed(spelling);
    CHECK(config.device == "intel:hd");
    CHECK(config.memory_fraction == 0.4);
    CHECK(config.allow_growth == false);
    CHECK(config.require_fp64 == true);
    CHECK_FALSE(config.interactive.has_value());
  }
}

// As `cleat setup` of release 0.1 left it. Every later release must read it.
TEST_CASE("a settings file of version 1 reads whole") {
  const cleat::Config config = parsed(
      "require_fp64 = yes\ninteractive = no\nsoft_placement = yes\nlog_placement = no\nmemory_fraction = 40%\n"
      "allow_growth = no\nversion = 1\ndevice = gfx1030.0\n");
  CHECK(config.device == "gfx1030.0");
  CHECK(config.require_fp64 == true);
  CHECK(config.interactive == false);
  CHECK(config.soft_placement == true);
  CHECK(config.log_placement == false);
  CHECK(config.memory_fraction == 0.4);
  CHECK(config.allow_growth == false);
}

TEST_CASE("a bad line is refused with its file, number and cause") {
  const std::string rows[][2] = {
      {"device nvidia", "key = value"},
      {"= 1", "key = value"},
      {"device = \"nvidia", "never closed"},
      {"device = 'a' b", "follows"},
      {"interactive = maybe", "'maybe' is neither yes nor no"},
      {"interactive =", "'' is neither yes nor no"},
      {"memory_fraction = 40", "40%"},
      {"memory_fraction = 0", "above 0"},
      {"memory_fraction = -0.4", "above 0"},
      {"memory_fraction = 0.4.1", "'0.4.1'"},
      {"memory_fraction = 4 GB", "'4 GB'"},
      {"memory_fraction = nan", "'nan'"},
      {"memory_fraction = 0." + std::string(400, '9'), "share"},
      {"version = 2", "reads version 1"},
      {std::string("ab\0c", 4), "not text"},
  };
  for (const auto& row : rows)
    CHECK(test::throws<InvalidArgument>([&] { parsed("# first\r\n\r\n" + row[0]); }, "my file:3: ", row[1]));
}

TEST_CASE("an unknown key warns and suggests the nearest, and a repeated one warns and wins") {
  CHECK(parsed("memory_fracton = 0.5\ndevice = a\nverison = 1\ndevice = b",
               {"my file:1: unknown key 'memory_fracton' is ignored. Did you mean 'memory_fraction'?",
                "my file:3: unknown key 'verison' is ignored. Did you mean 'version'?",
                "my file:4: device = 'b' overrides an earlier line"})
            .device == "b");
}

TEST_CASE("a field comes from the program, else the environment, else the file") {
  const test::TempFolder folder;
  const test::ScopedVariable file("CLEAT_CONFIG", folder / "config");
  CHECK_FALSE(resolved({}).device.has_value());
  test::write_file(folder / "config", "device = file\nmemory_fraction = 10%\nlog_placement = on\nsoft_placement = on");
  CHECK(resolved({}).device == "file");
  const test::ScopedVariable third("PYOPENCL_CTX", "third");
  CHECK(resolved({}).device == "third");
  const test::ScopedVariable second("CTX", "second");
  CHECK(resolved({}).device == "second");
  const test::ScopedVariable first("CLEAT_DEVICE", "first"), share("CLEAT_MEMORY_FRACTION", "0,2");
  const test::ScopedVariable log("CLEAT_LOG_PLACEMENT", "0"), soft("CLEAT_SOFT_PLACEMENT", "");
  cleat::Config config = resolved({});
  CHECK(config.device == "first");
  CHECK(config.memory_fraction == 0.2);
  CHECK(config.log_placement == false);
  CHECK(config.soft_placement == true);

  config.device = "program";
  config.memory_fraction = 1;
  config.log_placement = true;
  config = resolved(config);
  CHECK(config.device == "program");
  CHECK(config.memory_fraction == 1.0);
  CHECK(config.log_placement == true);
}

TEST_CASE("a bad variable or field is refused by name") {
  cleat::Config config;
  for (const double fraction : {0.0, -1.0, 1.01, std::numeric_limits<double>::quiet_NaN()}) {
    config.memory_fraction = fraction;
    CHECK(test::throws<InvalidArgument>([&] { resolved(config); }, "Config::memory_fraction"));
  }
  const test::ScopedVariable growth("CLEAT_ALLOW_GROWTH", "2");
  CHECK(test::throws<InvalidArgument>([] { resolved({}); }, "CLEAT_ALLOW_GROWTH='2'"));
}

TEST_CASE("a settings file that is too large or is a folder is refused") {
  const test::TempFolder folder;
  const std::string path = test::write_file(folder / "config", std::string(1000000, '#'));
  const test::ScopedVariable file("CLEAT_CONFIG", path);
  CHECK_FALSE(resolved({}).device.has_value());
  test::write_file(path, std::string(1000001, '#'));
  CHECK(test::throws<InvalidArgument>([] { resolved({}); }, path, "1 MB"));
  const test::ScopedVariable wrong("CLEAT_CONFIG", folder.path());
  CHECK(test::throws<InvalidArgument>([] { resolved({}); }, folder.path(), "cannot be read"));
}
