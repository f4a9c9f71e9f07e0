// Each way to depend on cleat, tried by a project outside the checkout that has neither doctest nor Google Benchmark.
#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "support/compare.hpp"
#include "support/environment.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"

namespace {

std::string output_of(const test::Arguments& command, const test::ProcessOptions& options = {}) {
  const test::ProcessResult result = test::run(command, options);
  INFO(command[0], "\n", result.out, result.err);
  REQUIRE(result.status == 0);
  return result.out;
}

bool has_program(const std::string& name) { return test::run({"sh", "-c", "command -v " + name}).status == 0; }

struct Consumer {
  test::TempFolder folder;
  std::string source = folder / "my project", build = folder / "build", prefix = folder / "a prefix";

  Consumer() { output_of({CMAKE, "-E", "copy_directory", test::source_path("tests/package/consumer"), source}); }

  void install() const { output_of({CMAKE, "--install", BUILD_DIR, "--prefix", prefix}); }

  test::Arguments configure_command(test::Arguments options) const {
    options.insert(options.begin(), {CMAKE, "-S", source, "-B", build, std::string("-DCMAKE_CXX_COMPILER=") + COMPILER,
                                     "-DCMAKE_PREFIX_PATH=" + prefix});
    for (const std::string package : {"doctest", "benchmark", "CLI11"}) {
      options.push_back("-DCMAKE_DISABLE_FIND_PACKAGE_" + package + "=ON");
    }
    return options;
  }

  static std::string run(const std::string& program) {
    test::ProcessOptions options;
    options.variables = {{"CLEAT_DEVICE", test::get_variable("CLEAT_TEST_DEVICE")}};
    return output_of({program}, options);
  }

  std::string build_and_run(const test::Arguments& options, const std::string& program = "consumer") const {
    output_of(configure_command(options));
    output_of({CMAKE, "--build", build});
    return run(build + "/" + program);
  }

  // The path of the package that CPack makes.
  std::string pack(const std::string& generator, const std::string& extension) const {
    output_of(
        {CPACK, "--config", std::string(BUILD_DIR) + "/CPackConfig.cmake", "-G", generator, "-B", folder / "packed"});
    const auto files = test::list_files(folder / "packed");
    const auto is_package = [&](const std::string& path) {
      return path.rfind(extension) == path.size() - extension.size();
    };
    const auto found = std::find_if(files.begin(), files.end(), is_package);
    REQUIRE(found != files.end());
    return *found;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Consumer, "find_package finds cleat in the unpacked archive") {
  output_of({CMAKE, "-E", "make_directory", prefix});
  output_of({"tar", "-xf", pack("TGZ", ".tar.gz"), "-C", prefix, "--strip-components=1"});
  CHECK(build_and_run({"-DFROM=find_package", "-DWANTED_VERSION=" VERSION}) == "42\n");
#ifdef HAS_TOOL
  CHECK(test::contains(output_of({prefix + "/bin/cleat", "--version"}), VERSION));
#endif
}

TEST_CASE_FIXTURE(Consumer, "find_package refuses a version that is too old") {
  install();
  const auto result = test::run(configure_command({"-DFROM=find_package", "-DWANTED_VERSION=99"}));
  CHECK(result.status != 0);
  CHECK(test::contains(result.err, "version: " VERSION));
}

TEST_CASE_FIXTURE(Consumer, "a missing OpenCL is answered with what to install") {
  install();
  test::Arguments options{"-DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON", "-DWHERE=" + test::source_path("")};
  SUBCASE("by the package") { options.emplace_back("-DFROM=find_package"); }
  SUBCASE("by the source tree") { options.emplace_back("-DFROM=add_subdirectory"); }
  const auto result = test::run(configure_command(options));
  CHECK(result.status != 0);
  CHECK(test::contains(result.err, "ocl-icd-opencl-dev"));
}

TEST_CASE_FIXTURE(Consumer, "FetchContent gets cleat from a git URL") {
  SKIP_IF(!has_program("git"), "needs git");
  // A repository of its own holds the files as they are now, committed or not.
  const std::string repository = folder / "cleat.git";
  output_of({"git", "init", "--bare", "--initial-branch=main", repository});
  for (const char* command :
       {"add --all", "-c user.name=test -c user.email=test@example.org commit --message=snapshot"}) {
    output_of({"sh", "-c", std::string(R"(git --git-dir="$0" -C "$1" --work-tree=. )") + command, repository,
               test::source_path("")});
  }
  CHECK(build_and_run({"-DFROM=FetchContent", "-DWHERE=file://" + repository}) == "42\n");
  // The compiled core is built only for a project that links it.
  for (const std::string& file : test::list_files(build)) CHECK(file.find("libcleat.a") == std::string::npos);
}

TEST_CASE_FIXTURE(Consumer, "the Debian package holds the library and names its dependencies") {
  SKIP_IF(!has_program("dpkg-shlibdeps"), "needs Debian's packaging tools");
  const std::string package = pack("DEB", ".deb");
  CHECK(test::contains(output_of({"dpkg-deb", "--field", package}), "Version: " VERSION, "opencl-clhpp-headers"));
  CHECK(test::contains(output_of({"dpkg-deb", "--contents", package}), "usr/include/cleat/cleat.hpp",
                       "usr/share/cmake/cleat/cleatConfig.cmake", "usr/share/pkgconfig/cleat.pc"));
}

TEST_CASE_FIXTURE(Consumer, "add_subdirectory gives the target" * doctest::test_suite("slow")) {
  CHECK(build_and_run({"-DFROM=add_subdirectory", "-DWHERE=" + test::source_path("")}) == "42\n");
}

TEST_CASE_FIXTURE(Consumer, "pkg-config gives the flags" * doctest::test_suite("slow")) {
  SKIP_IF(!has_program("pkg-config"), "needs pkg-config");
  prefix = folder / "prefix";  // A shell splits pkg-config's output at spaces.
  install();
  const test::ScopedVariable path("PKG_CONFIG_PATH", prefix + "/share/pkgconfig");
  CHECK(output_of({"pkg-config", "--modversion", "cleat"}) == VERSION "\n");
  output_of({"sh", "-c", R"sh("$0" -std=c++17 "$1" $(pkg-config --cflags --libs cleat) -o "$2")sh", COMPILER,
             source + "/main.cpp", folder / "consumer"});
  CHECK(run(folder / "consumer") == "42\n");
}

TEST_CASE_FIXTURE(Consumer, "add_subdirectory builds the compiled core" * doctest::test_suite("slow")) {
  CHECK(build_and_run({"-DFROM=add_subdirectory", "-DWHERE=" + test::source_path(""), "-DCOMPILED=ON",
                       "-DCMAKE_BUILD_TYPE=Debug"},
                      "compiled_consumer") == "42\n");
}

#ifdef LIB_DIR
TEST_CASE_FIXTURE(Consumer, "find_package gives the compiled core, for programs and shared libraries") {
  install();
  CHECK(build_and_run({"-DFROM=find_package", "-DCOMPILED=ON"}, "compiled_consumer") == "42\n");
}

TEST_CASE_FIXTURE(Consumer, "pkg-config gives the flags of the compiled core") {
  SKIP_IF(!has_program("pkg-config"), "needs pkg-config");
  prefix = folder / "prefix";
  install();
  const test::ScopedVariable path("PKG_CONFIG_PATH", prefix + "/" LIB_DIR "/pkgconfig");
  CHECK(test::contains(output_of({"pkg-config", "--cflags", "cleat-compiled"}), "-DCLEAT_COMPILED"));
  output_of({"sh", "-c", R"sh("$0" -std=c++17 "$1" $(pkg-config --cflags --libs cleat-compiled) -o "$2")sh", COMPILER,
             source + "/main.cpp", folder / "consumer"});
  CHECK(run(folder / "consumer") == "42\n");
}
#endif
