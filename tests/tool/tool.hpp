// Running the `cleat` command.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace test {

using Variables = decltype(ProcessOptions::variables);

inline ProcessResult command_with(Arguments arguments, const ProcessOptions& options) {
  arguments.insert(arguments.begin(), get_variable("CLEAT_TEST_TOOL").value_or(CLEAT_TOOL_PATH));
  ProcessResult result = run(arguments, options);
  result.out.erase(std::remove(result.out.begin(), result.out.end(), '\r'), result.out.end());
  return result;
}

inline ProcessResult command(const Arguments& arguments, const Variables& variables = {}) {
  ProcessOptions options;
  options.variables = variables;
  return command_with(arguments, options);
}

inline nlohmann::json listing(const Variables& variables = {}) {
  return nlohmann::json::parse(command({"devices", "--json"}, variables).out);
}

}  // namespace test
