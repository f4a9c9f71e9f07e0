// Reading a compiler's options.
#pragma once

#include <cleat/base/text.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// The values of the options with a `flag` such as -I, which may stand apart from it and may be in double quotes.
inline std::vector<std::string> option_values(std::string_view options, std::string_view flag) {
  std::vector<std::string> values;
  std::string word;
  bool quoted = false;
  for (const char c : cat({options, " "})) {
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted || !is_space(c)) {
      word.push_back(c);
    } else if (word != flag) {
      if (starts_with(word, flag)) values.push_back(word.substr(flag.size()));
      word.clear();
    }
  }
  return values;
}

/// The name of the macro that the value of a -D option defines.
inline std::string_view defined_name(std::string_view definition) {
  return definition.substr(0, definition.find_first_of("=("));
}

}  // namespace cleat::detail
