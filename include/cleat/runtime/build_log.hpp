// What a compiler says about a program.
#pragma once

#include <cleat/base/builtin_headers.hpp>
#include <cleat/device/device.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// Removes the digits that `text` starts with, and gives their value, or 0 if there are none.
inline size_t take_number(std::string_view& text) {
  size_t number = 0;
  for (; !text.empty() && is_digit(text[0]); text.remove_prefix(1))
    number = number * 10 + static_cast<size_t>(text[0] - '0');
  return number;
}

/// NVIDIA's compiler ignores `#line`, and names every place `<kernel>:LINE`. This gives the places that were meant.
CLEAT_COLD inline std::string with_line_directives_applied(std::string_view log, std::string_view source) {
  constexpr std::string_view unnamed = "<kernel>";
  std::vector<std::string> places;
  std::string file(unnamed);
  size_t number = 1;
  for (const std::string& line : split(source, '\n')) {
    places.push_back(cat({file, ":", number++}));
    std::string_view rest = directive_argument(line, "line");
    if (const size_t next = take_number(rest)) number = next;
    if (const std::vector<std::string> quoted = split(rest, '"'); quoted.size() > 2) file = quoted[1];
  }
  std::vector<std::string> lines = split(log, '\n');
  for (std::string& line : lines) {
    if (!starts_with(line, cat({unnamed, ":"}))) continue;
    std::string_view rest = std::string_view(line).substr(unnamed.size() + 1);
    const size_t actual = take_number(rest);
    if (actual != 0 && actual <= places.size()) line = cat({places[actual - 1], rest});
  }
  return join(lines, "\n");
}

CLEAT_COLD inline std::string build_log(cl_program program, const Device& device, std::string_view source = {}) {
  std::string log =
      query_text(clGetProgramBuildInfo, program, raw(device), cl_program_build_info{CL_PROGRAM_BUILD_LOG});
  return traits(device).driver == Driver::nvidia ? with_line_directives_applied(log, source) : log;
}

/// Whether a compiler's log has an error about double. Warnings about constants such as 0.5 do not count.
CLEAT_COLD inline bool blames_fp64(std::string_view log) {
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
