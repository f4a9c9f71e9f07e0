#include <cleat/kernels/gemm/tuning/tile_search.hpp>
#include "gemm/reference.hpp"

namespace gemm_test {

// Format version 1, which every later release must read.
constexpr char tuning_version_1[] =
    "cleat gemm tuning 1\n"
    "float portable 32 32 8 4 4 2 4 900000000\n"
    "complex<double> cpu 2048 192 384 8 24 1 1 13500\n"
    "end 6d42e293d56a97b1\n";

// The same, from release 0.1: every type, and NVIDIA's families.
constexpr char tuning_of_an_h100[] =
    "cleat gemm tuning 1\n"
    "float tensor 32 32 32 16 16 4 4 190000\n"
    "double tensor 32 32 32 16 16 4 3 140000\n"
    "half warpgroup 64 64 64 64 64 5 2 1100000\n"
    "complex<float> tensor 32 32 16 16 16 4 4 50000\n"
    "complex<double> tensor 32 32 8 16 16 4 4 48000\n"
    "df64 portable 16 32 8 4 4 2 16 7480\n"
    "tf32 tensor 64 64 32 32 32 3 4 470000\n"
    "end ed4eada70008fe61\n";

std::string tuning_file() { return cleat::detail::tuning_path(cleat::detail::info(test::device())); }

/// The portable tile that a new context takes for a large product of floats.
std::string portable_tile_in_new_context() {
  const cleat::Queue queue(test::new_context());
  cleat::detail::GemmProblem p;
  p.type = cleat::detail::dtype_of<float>(), p.m = p.n = p.k = 512, p.options.kernel = GemmKernel::portable;
  return describe(cleat::detail::plan_for(queue, p).tile);
}

/// A configuration folder of the test's own.
struct OwnConfiguration {
  test::TempFolder folder;
  test::ScopedVariable on_unix{"XDG_CONFIG_HOME", folder / "config"}, on_windows{"APPDATA", folder / "config"};
};

TEST_CASE("a tuning file of version 1 reads whole, and is written the same") {
  const cleat::detail::ParsedTuning parsed = cleat::detail::parse_tuning(tuning_version_1);
  CHECK(parsed.complaint == "");
  REQUIRE(parsed.tuning.tiles.at(cleat::detail::GemmMath::c128).size() == 1);
  CHECK(describe(parsed.tuning.tiles.at(cleat::detail::GemmMath::c128)[0]) == "cpu 2048 192 384 8 24 1 1");
  CHECK(parsed.tuning.tiles.at(cleat::detail::GemmMath::c128)[0].rate == 13.5);
  CHECK(tuning_text(parsed.tuning) == tuning_version_1);
  CHECK(tuning_text(cleat::detail::parse_tuning(tuning_of_an_h100).tuning) == tuning_of_an_h100);
}

TEST_CASE("any cut or flipped byte makes a tuning file unusable") {
  const std::string whole = tuning_version_1;
  for (size_t at = 0; at + 1 < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    CHECK(cleat::detail::parse_tuning(flipped).complaint != "");
    CHECK(cleat::detail::parse_tuning(whole.substr(0, at)).complaint != "");
  }
}

TEST_CASE("a new context takes its tiles from the tuning file") {
  SKIP_IF(cleat::detail::traits(test::device()).group_size < 64, "the tile in the file needs groups of 64");
  const OwnConfiguration own;
  CHECK(portable_tile_in_new_context() != "portable 32 32 8 4 4 2 4");
  REQUIRE_FALSE(cleat::detail::write_file_atomically(tuning_file(), tuning_version_1));
  CHECK(portable_tile_in_new_context() == "portable 32 32 8 4 4 2 4");
}

TEST_CASE("a stored tile that the device cannot run is passed over") {
  const OwnConfiguration own;
  const std::string standard = portable_tile_in_new_context();
  cleat::detail::GemmTuning tuning;
  tuning.tiles[cleat::detail::GemmMath::f32] = {{GemmKernel::portable, 1024, 1024, 64, 4, 4, 2, 1, 1e6},
                                                {GemmKernel::portable, 48, 32, 0, 4, 4, 2, 1, 1e6}};
  REQUIRE_FALSE(cleat::detail::write_file_atomically(tuning_file(), tuning_text(tuning)));
  CHECK(portable_tile_in_new_context() == standard);
}

TEST_CHILD(multiply_with_a_damaged_tuning_file) {
  const OwnConfiguration own;
  if (cleat::detail::write_file_atomically(tuning_file(), std::string(tuning_version_1).substr(0, 40))) return 2;
  return agrees_with_host<float>({5, 4, 3}) ? 0 : 1;
}

TEST_CASE("a damaged tuning file is ignored with a warning") {
  const auto child = test::run_child("multiply_with_a_damaged_tuning_file", {});
  CHECK(child.status == 0);
  CHECK(test::contains(child.err, "warning: ignoring", ".gemm", "damaged"));
}

TEST_CASE("the tuner refuses no time, and keeps a newer release's file") {
  const OwnConfiguration own;
  const test::ScopedVariable quiet("CLEAT_LOG", "off");
  CHECK(test::throws<cleat::InvalidArgument>([] { cleat::tune_gemm(test::queue(), {0, false}); }, "positive"));
  REQUIRE_FALSE(cleat::detail::write_file_atomically(tuning_file(), "cleat gemm tuning 2\n"));
  CHECK(test::throws<cleat::InvalidArgument>([] { cleat::tune_gemm(test::queue(), {1, false}); }, "version 2"));
  CHECK(test::read_file(tuning_file()) == "cleat gemm tuning 2\n");
}

TEST_CASE("the tuner stores what it measured, keeps other types, and leaves results right") {
  SKIP_ON_SIMULATOR();
  const OwnConfiguration own;
  REQUIRE_FALSE(cleat::detail::write_file_atomically(tuning_file(), tuning_version_1));
  const cleat::Queue queue(test::new_context());
  const cleat::TuneReport report = cleat::tune_gemm(queue, {0.01, false});
  REQUIRE(report.types.size() == 1);
  CHECK(report.types[0].type == "float");
  CHECK(report.types[0].candidates == 1);
  CHECK(report.types[0].tuned_gflops > 0);
  CHECK(report.path == tuning_file());

  const cleat::detail::ParsedTuning stored = cleat::detail::read_tuning(report.path);
  REQUIRE_FALSE(stored.tuning.tiles.at(cleat::detail::GemmMath::f32).empty());
  CHECK(stored.tuning.tiles.at(cleat::detail::GemmMath::f32)[0].family == report.types[0].kernel);
  CHECK(stored.tuning.tiles.at(cleat::detail::GemmMath::c128).size() == 1);
  CHECK(agrees_with_host<float>({136, 72, 40}, queue));
}

TEST_CASE("the neighbours of a tile that the tuner tries are right" * doctest::test_suite("slow")) {
  SKIP_ON_SIMULATOR();
  using namespace cleat::detail;
  const DeviceInfo device = info(test::device());
  for (const GemmMath math : {GemmMath::f32, GemmMath::f16}) {
    const GemmTile start = default_tiles(math, device, traits(test::device())).at(0);
    for (const GemmTile& tile : neighbours_of(start, static_cast<unsigned>(vector_width(info(math).type, device)))) {
      INFO(describe(tile));
      if (tile_fits(tile, math, device, traits(test::device()))) CHECK(gives_right_result(test::queue(), math, tile));
    }
  }
}

}  // namespace gemm_test
