// Filling in the blanks of kernel text.
#pragma once

#include <cleat/base/text.hpp>

#include <initializer_list>
#include <string>
#include <string_view>

namespace cleat::detail {

struct TextField {
  std::string_view name;
  Piece value;
};

/// `text` with each `@name` replaced by that field's value. No name may be the start of another.
inline std::string with_fields(std::string_view text, std::initializer_list<TextField> fields) {
  std::string out(text);
  for (const TextField& field : fields) replace_all(out, cat({"@", field.name}), cat({field.value}));
  return out;
}

}  // namespace cleat::detail
