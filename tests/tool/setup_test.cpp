#include <filesystem>
#include <string>

#include "tool.hpp"

namespace {

struct SettingsFile {
  test::TempFolder folder;
  std::string path = folder / "my settings \xC3\xA5/config";
  test::ScopedVariable variable{"CLEAT_CONFIG", path};
};

}  // namespace

TEST_CASE("setup checks the device, shows the code and saves a choice that programs then get") {
  const SettingsFile file;
  const test::ProcessResult result = test::command({"setup", "--device", test::device().id()});
  CHECK(result.status == 0);
  CHECK(test::contains(result.out, "A[x,y : X,Y] = +(B[x,z] * C[z,y])", "matches the host", "Saved"));
  CHECK(test::read_file(file.path) == "version = 1\ndevice = " + test::device().id() + "\n");
  CHECK(cleat::create_some_context().device() == test::device());
}

TEST_CASE("setup keeps the file's other lines, and replaces a choice that no longer matches") {
  const SettingsFile file;
  test::write_file(
      file.path,
      "\xEF\xBB\xBF# mine\r\nDevice = 'gone' # the old one\r\n\r\nmemory_fraction=40%\r\ncolour = red\r\ndevice = 9");
  const test::ProcessResult result = test::command({"setup", "-d", test::device().id()}, {{"CTX", "7"}});
  CHECK(result.status == 0);
  CHECK(test::contains(result.out, "CTX='7' overrides it"));
  CHECK(test::read_file(file.path) ==
        "# mine\r\ndevice = " + test::device().id() +
            "  # the old one\r\n\r\nmemory_fraction=40%\r\ncolour = red\r\nversion = 1\r\n");
}

TEST_CASE("a setup that fails leaves the file as it was") {
  const SettingsFile file;
  std::string text = "device = old\nsoft_placement = on\n";
  test::Arguments arguments{"setup", "--device", test::device().id()};
  test::Variables variables;
  int status = 2;
  std::string cause;
  SUBCASE("no such device") {
    arguments.back() = cause = "no such card";
    status = 3;
  }
  SUBCASE("no terminal") {
    arguments = {"setup"};
    cause = "--device";
  }
  SUBCASE("a file of a newer format") {
    text += "version = 2\n";
    cause = "config:3";
  }
#ifdef STAGED_DRIVER_PATH
  SUBCASE("a wrong product") {
    SKIP_IF(test::on_simulator(), "the simulator reports the unwritten result");
    variables = {{"OPENCL_LAYERS", STAGED_DRIVER_PATH}};
    cause = "differs";
    status = 1;
  }
#endif
  test::write_file(file.path, text);
  const test::ProcessResult result = test::command(arguments, variables);
  CHECK(result.status == status);
  CHECK(test::contains(result.err, cause));
  CHECK(test::read_file(file.path) == text);
  CHECK(test::list_files(file.folder.path()).size() == 1);
}

#ifndef _WIN32
TEST_CASE("setup writes through a link to the file") {
  const SettingsFile file;
  const std::string link = file.folder / "link";
  std::filesystem::create_symlink(test::write_file(file.path, ""), link);
  CHECK(test::command({"setup", "--device", test::device().id()}, {{"CLEAT_CONFIG", link}}).status == 0);
  CHECK(std::filesystem::is_symlink(link));
  CHECK(test::contains(test::read_file(file.path), test::device().id()));
}

TEST_CASE("on a terminal setup shows a menu, and saves one device or several") {
  const SettingsFile file;
  test::ProcessOptions options;
  options.variables = {{"POCL_DEVICES", "pthread basic"}, {"CLEAT_VISIBLE_DEVICES", "basic,pthread"}};
  const nlohmann::json devices = test::listing(options.variables).at("devices");
  SKIP_IF(devices.size() != 2, "needs PoCL's two devices");
  options.terminal = true;
  options.input = "\nneither\n0\n";
  const test::ProcessResult result = test::command_with({"setup"}, options);
  CHECK(result.status == 0);
  CHECK(test::contains(result.err, "Choose platform:", "Choose device:", "'neither' is not"));
  CHECK(test::listing(options.variables).at("chosen") == devices[0]["selector"]);

  options.input = "\n1,0\n";
  CHECK(test::command_with({"setup"}, options).status == 0);
  CHECK(test::listing(options.variables).at("chosen") == devices[1]["selector"].get<std::string>() + ",0");
}
#endif
