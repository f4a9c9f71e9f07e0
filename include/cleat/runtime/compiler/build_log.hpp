// What a compiler says about a program.
#pragma once

#include <cleat/base/tokenizer.hpp>
#include <cleat/device/device_state.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// NVIDIA's compiler ignores `#line`, and names every place `<kernel>:LINE`. This gives the places that were meant.
inline std::string with_line_directives_applied(std::string_view log, std::string_view source) {
  constexpr std::string_view unnamed = "<kernel>";
  const std::string text = spliced(source);
  std::vector<std::string> places, lines = split(log, '\n');
  LineCounter counter(text, unnamed);
  for (size_t start = 0; start < text.size(); start = std::min(text.find('\n', start), text.size()) + 1) {
    counter.move_to(start);
    places.push_back(cat({counter.file(), ":", counter.line()}));
  }
  for (std::string& line : lines) {
    if (!starts_with(line, cat({unnamed, ":"}))) continue;
    size_t actual = 0;
    const char* rest = std::from_chars(line.data() + unnamed.size() + 1, line.data() + line.size(), actual).ptr;
    if (actual != 0 && actual <= places.size()) line = cat({places[actual - 1], rest});
  }
  return join(lines, "\n");
}

inline std::string build_log(cl_program program, const Device& device, std::string_view source = {}) {
  std::string log =
      query_text(clGetProgramBuildInfo, program, raw(device), cl_program_build_info{CL_PROGRAM_BUILD_LOG});
  return traits(device).driver == Driver::nvidia ? with_line_directives_applied(log, source) : log;
}

/// Whether a compiler's log has an error about double. Warnings about constants such as 0.5 do not count.
inline bool blames_fp64(std::string_view log) {
  for (const std::string& line : split(lower(log), '\n')) {
    if (!contains(line, "error")) continue;
    if (contains(line, "fp64") || contains(line, "cdouble")) return true;
    for (const char* stem : {"double", "convert_double", "as_double"})
      for (const char* lanes : {"", "2", "3", "4", "8", "16"})
        if (contains(line, cat({"'", stem, lanes, "'"}))) return true;
  }
  return false;
}

}  // namespace cleat::detail
