// The headers that a kernel may include although they are in no file.
#pragma once

#include <cleat/base/complex_source.hpp>
#include <cleat/base/df64_source.hpp>
#include <cleat/base/dtype.hpp>
#include <cleat/base/tokenizer.hpp>

#include <string>
#include <string_view>

namespace cleat::detail {

inline constexpr char complex_header[] = "pyopencl-complex.h";
inline constexpr char df64_header[] = "cleat-df64.h";

/// Defines how the helper functions of generated kernels are declared.
inline constexpr char inlining_source[] = R"(
#ifdef CLEAT_NO_INLINING
#define CLEAT_FUNCTION static
#else
#define CLEAT_FUNCTION static inline __attribute__((always_inline))
#endif
)";

inline bool is_builtin_header(std::string_view name) { return name == complex_header || name == df64_header; }

inline std::string builtin_header_text(std::string_view name) {
  if (name == df64_header) return df64_source;
  const std::vector<std::string> pieces = split(complex_source, '$');
  return cat({join(pieces, "float"), "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable",
              join(pieces, "double"), "#endif\n"});
}

/// Replaces each `#include` of a built-in header by its text. The lines after it keep their numbers.
inline std::string with_builtin_headers(const std::string& source) {
  const std::string text = spliced(source);
  std::string out;
  size_t copied = 0;
  LineCounter lines(text, {});
  Tokenizer tokens(text);
  while (const CToken token = tokens.next()) {
    const std::string_view name = included_by(token).name;
    if (!is_builtin_header(name)) continue;
    lines.move_to(token.end);
    append(out, {std::string_view(text).substr(copied, token.begin - copied), builtin_header_text(name), "#line ",
                 lines.line() + 1});
    copied = token.end;
  }
  return copied == 0 ? source : out.append(text, copied);
}

/// The header that defines `cl_value_name(type)`, or null if none is needed.
inline const char* header_of(DType type) {
  return type.kind == Kind::complex ? complex_header : type.kind == Kind::extended ? df64_header : nullptr;
}

inline std::string cl_include(DType type) {
  return header_of(type) != nullptr ? cat({"#include <", header_of(type), ">\n"}) : std::string();
}

}  // namespace cleat::detail
