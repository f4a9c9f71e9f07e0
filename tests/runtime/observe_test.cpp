// The placement log, the trace, the log levels and the dump of kernels.
#include <cleat/runtime/trace/trace_file.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "sources.hpp"

// Its queue is never destroyed, and its last launch is never waited for.
TEST_CHILD(small_job) {
  static const auto* const queue = new cleat::Queue(test::new_context());
  const cleat::Program program(queue->context(), test::affine_source);
  const cleat::Buffer<int> data(queue->context(), 67);
  data.fill(*queue, 1);
  const bool right = static_cast<bool>(test::affine_is_right(program, *queue));
  program.kernel("affine")(*queue, cleat::Grid(67), data, data, 1, 1);
  return right ? 0 : 1;
}

namespace {

/// What the job writes to standard error with one variable set.
std::string said_with(const std::string& name, const std::string& value) {
  test::ProcessOptions options;
  options.variables = {{"CLEAT_TEST_DEVICE", test::device().id()}, {name, value}};
  const test::ProcessResult result = test::run_child("small_job", {}, options);
  CHECK(result.status == 0);
  CHECK(result.out.empty());
  return result.err;
}

}  // namespace

TEST_CASE("the library is silent by default, and says more at each level") {
  CHECK(said_with("CLEAT_LOG", "").find("cleat") == std::string::npos);
  CHECK(test::contains(said_with("CLEAT_LOG", "Info"), "cleat: using '" + test::device().name(),
                       "cleat: build affine: "));
}

TEST_CASE("the placement log has a line for each operation, with its device") {
  const std::string place = " on " + test::device().name() + " (" + test::device().id() + ")\n";
  std::string expected;
  for (const char* line :
       {"fill of 268 bytes", "upload of 268 bytes", "kernel 'affine'", "download of 268 bytes", "kernel 'affine'"})
    expected.append("cleat: ").append(line).append(place);
  CHECK(test::contains(said_with("CLEAT_LOG_PLACEMENT", "on"), expected));
}

TEST_CASE("the trace has builds, transfers and kernels, also those in flight at exit") {
  SKIP_IF(test::on_simulator(), "the simulator cannot be called at exit");
  const test::TempFolder folder;
  said_with("CLEAT_TRACE", folder / "my trace \xC3\xA5.json");
  const nlohmann::json trace = nlohmann::json::parse(test::read_file(folder / "my trace \xC3\xA5.json"));
  std::vector<std::string> spans;
  double last_kernel_end = 0;
  for (const nlohmann::json& event : trace.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    spans.push_back(event.at("cat").get<std::string>() + " " + event.at("name").get<std::string>());
    if (event["cat"] == "transfer") CHECK(event.at("args").at("bytes") == 268);
    if (event["cat"] != "kernel" || test::on_llvmpipe()) continue;  // which reports no times
    CHECK(event.at("dur").get<double>() > 0);
    CHECK(event.at("ts").get<double>() > last_kernel_end);
    last_kernel_end = event["ts"].get<double>() + event["dur"].get<double>();
  }
  std::sort(spans.begin(), spans.end());
  CHECK(test::same(spans, {"build build affine", "kernel affine", "kernel affine", "transfer download", "transfer fill",
                           "transfer upload"}));
}

TEST_CASE("a trace that cannot be written is a warning") {
  const test::TempFolder folder;
  CHECK(test::contains(said_with("CLEAT_TRACE", folder / "none/trace.json"), "warning", "CLEAT_TRACE",
                       "cannot be written"));
}

TEST_CASE("any name in a trace is valid JSON") {
  const std::string name("a\"b\\c\n\x01\0\xC3\xA5\xF0\x9F\x99\x82", 14);
  CHECK(nlohmann::json::parse(cleat::detail::json_string(name)).get<std::string>() == name);
  CHECK(nlohmann::json::parse(cleat::detail::json_string("\xAE x \xE6\x97")).get<std::string>() == "? x ??");
}

TEST_CASE("kernels are dumped to a folder or to standard error") {
  const test::TempFolder folder;
  said_with("CLEAT_DUMP_KERNELS", folder / "kernels");
  CHECK(test::contains(test::read_file(test::list_files(folder.path()).at(0)), test::affine_source));
  CHECK(test::contains(said_with("CLEAT_DUMP_KERNELS", "1"), test::affine_source));
}
