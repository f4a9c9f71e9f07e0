#include <doctest/doctest.h>

#include <string>

#include "laptop.hpp"
#include "support/compare.hpp"
#include "support/environment.hpp"

using cleat::DeviceNotFound;

TEST_CASE("each form of selector names the documented device") {
  test::Laptop laptop;
  const char* const rows[][2] = {
      {"", "0:0"},          {":", "0:0"},        {"2", "2:0"},         {"3", "3:0"},
      {"3:", "3:0"},        {"3:1", "3:1"},      {"03:01", "3:1"},     {" 3 : 1 , 0 ", "3:1,0"},
      {"3:,1", "3:0,1"},    {"3:1050", "3:0"},   {"intel:hd", "2:0"},  {"INTEL:HD", "2:0"},
      {"nvidia", "3:1"},    {"cuda:gtx", "3:0"}, {"3:geforce", "3:1"}, {"3:geforce,geforce", "3:1,0"},
      {"1050", "3:0"},      {"llvmpipe", "4:0"}, {"core(tm)", "0:0"},  {"geforce_gtx_1050.0", "3:0"},
      {"gpu", "3:1"},       {"CPU", "0:0"},      {"auto", "3:1"},      {"pocl", "0:0"},
      {"intel:gpu", "2:0"}, {"portable", "0:0"}, {"intel", "2:0"},     {"hd graphics", "2:0"},
  };
  for (const auto& row : rows) {
    const std::string selector = row[0];
    CAPTURE(selector);
    CHECK(laptop.chosen_by(selector) == row[1]);
  }
}

TEST_CASE("a card that is named for its chip is also known by its board's name") {
  test::Laptop laptop;
  laptop.machine.platforms.emplace_back("AMD Accelerated Parallel Processing");
  laptop.add(5, "gfx1036", "Advanced Micro Devices, Inc.", CL_DEVICE_TYPE_GPU, 1).board_name = "AMD Radeon Graphics";
  laptop.add(5, "gfx1030", "Advanced Micro Devices, Inc.", CL_DEVICE_TYPE_GPU, 30).board_name = "AMD Radeon RX 6800";
  for (const char* selector : {"radeon", "RX 6800", "rx_6800", "amd:6800", "gfx1030", "gfx1030.0"})
    CHECK(laptop.chosen_by(selector) == "5:1");
  CHECK(laptop.chosen_by("radeon graphics") == "5:0");
  CHECK(test::throws<DeviceNotFound>([&] { laptop.chosen_by("vega"); }, "gfx1030 [AMD Radeon RX 6800]"));
  laptop.machine.visible = "6800";
  CHECK(laptop.chosen_by("auto") == "5:1");
}

TEST_CASE("an id selects its device and no other") {
  test::Laptop laptop;
  for (unsigned twin = 1; twin <= 11; ++twin) laptop.add(3, "GeForce GTX 1050", "NVIDIA", CL_DEVICE_TYPE_GPU, 5 + twin);
  laptop.add(3, "Super GeForce GTX 1050", "NVIDIA", CL_DEVICE_TYPE_GPU, 99);
  for (const cleat::detail::DeviceInfo* device : laptop.machine.devices)
    CHECK(laptop.chosen_by(device->id) == cleat::detail::selector_of({device}));
}

TEST_CASE("an unmet selector says where it came from and lists the choices") {
  test::Laptop laptop;
  const char* const rows[][2] = {
      {"5", "platform 5, which does not exist"},
      {"1", "platform 1 (Clover), which has no device"},
      {"clover", "platform 1 (Clover), which has no device"},
      {"3:2", "has no device '2'"},
      {"3:0,7", "has no device '7'"},
      {"3:0,0", "named already"},
      {"0:1050", "has no device '1050'"},
      {"amd:0", "platform 'amd'"},
      {"radeon", "no platform and no device"},
      {"-1", "no platform and no device"},
      {"3:1:0", "has no device '1:0'"},
      {"99999999999999999999999", "no platform and no device"},
  };
  for (const auto& row : rows) {
    const test::ScopedVariable selector("CTX", row[0]);
    CHECK(test::throws<DeviceNotFound>([&] { laptop.chosen(); }, std::string("CTX='") + row[0] + "'", row[1],
                                       "0:0  cpu-Intel", "3:1  GeForce RTX 3060"));
  }
}

TEST_CASE("the default is a discrete GPU, then an integrated one, then a CPU, then software") {
  test::Laptop laptop;
  CHECK(laptop.chosen() == "3:1");
  const char* const rows[][2] = {{"0,1,2,4", "3:0"}, {"0,1,4", "2:0"}, {"4,0", "0:0"}, {"4", "4:0"}};
  for (const auto& row : rows) {
    laptop.machine.visible = row[0];
    CHECK(laptop.chosen() == row[1]);
  }
}

TEST_CASE("compute units of different vendors are not compared by count") {
  test::Laptop laptop;
  laptop.add(2, "Intel(R) Arc(TM) A380", "Intel", CL_DEVICE_TYPE_GPU, 128);
  laptop.add(4, "Microsoft Basic Render Driver", "Microsoft", CL_DEVICE_TYPE_GPU, 9999);
  CHECK(laptop.chosen() == "3:1");
}

TEST_CASE("hidden devices cannot be chosen, and the others keep their numbers") {
  test::Laptop laptop;
  laptop.machine.visible = " RTX , 0,intel_r_hd_graphics_630.0";
  CHECK(cleat::detail::offered(laptop.machine).size() == 3);
  CHECK(laptop.chosen_by("3:1") == "3:1");
  CHECK(laptop.chosen_by("3") == "3:1");
  CHECK(test::throws<DeviceNotFound>([&] { laptop.chosen_by("3:0"); }, "GTX 1050", "CLEAT_VISIBLE_DEVICES"));
  for (const char* nothing : {"", "-1", "radeon", "9"}) {
    laptop.machine.visible = nothing;
    CHECK(test::throws<DeviceNotFound>([&] { laptop.chosen_by("auto"); }, "CLEAT_VISIBLE_DEVICES"));
  }
}

TEST_CASE("require_fp64 passes over devices without it") {
  test::Laptop laptop;
  laptop.config.require_fp64 = true;
  laptop.machine.visible = "0,1";
  CHECK(laptop.chosen() == "0:0");
  CHECK(test::throws<DeviceNotFound>([&] { laptop.chosen_by("gpu"); }, "Config::device 'gpu'", "HD Graphics", "FP64"));
  laptop.machine.visible = "1";
  CHECK(test::throws<DeviceNotFound>([&] { laptop.chosen_by("auto"); }, "HD Graphics", "FP64"));
}

TEST_CASE("a device below OpenCL 1.2 is not offered") {
  test::Laptop laptop;
  laptop.add(1, "Radeon RX 580", "AMD", CL_DEVICE_TYPE_GPU, 999).version = "OpenCL 1.1 Mesa 22.3.6";
  CHECK(laptop.chosen() == "3:1");
  CHECK(test::throws<DeviceNotFound>([&] { laptop.chosen_by("radeon"); }, "RX 580", "OpenCL 1.2"));
}

TEST_CASE("soft placement takes the best device that qualifies") {
  test::Laptop laptop;
  laptop.config.soft_placement = laptop.config.require_fp64 = true;
  CHECK(laptop.chosen_by("3:0") == "3:0");
  CHECK(laptop.chosen_by("hd graphics") == "3:1");
  CHECK(test::contains(laptop.choice().reason, "'hd graphics'", "FP64", "soft placement"));
}

TEST_CASE("with no driver, the error says what to install") {
  cleat::detail::Machine empty;
  CHECK(test::throws<DeviceNotFound>([&] { cleat::detail::choose(empty, {}, nullptr); }, "no OpenCL driver",
                                     "pocl-opencl-icd", "cleat doctor"));
}

TEST_CASE("falling to a CPU beside a GPU earns a warning, and asking for the CPU does not") {
  test::Laptop laptop;
  const auto warning = [&](const std::string& sign) {
    return cleat::detail::idle_gpu_warning(laptop.machine, laptop.choice(), sign);
  };
  const test::TempFolder root;
  CHECK(cleat::detail::sign_of_gpu(root.path()).empty());
  const std::string node = test::write_file(root / "dev/nvidiactl", "");
  CHECK(cleat::detail::sign_of_gpu(root.path()) == node);
  CHECK(warning(node).empty());

  laptop.machine.devices.resize(2);
  laptop.config.require_fp64 = laptop.machine.require_fp64 = true;
  CHECK(test::contains(warning(""), "HD Graphics", "FP64"));

  laptop.machine.devices.resize(1);
  CHECK(warning("").empty());
  CHECK(test::contains(warning(node), "cpu-Intel", node, "cleat doctor"));
  laptop.config.device = "cpu";
  CHECK(warning(node).empty());
}
