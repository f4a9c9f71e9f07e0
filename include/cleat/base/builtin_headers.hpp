// The headers that a kernel may include although they are in no file.
#pragma once

#include <cleat/base/complex_source.hpp>
#include <cleat/base/df64_source.hpp>
#include <cleat/base/dtype.hpp>
#include <cleat/base/text.hpp>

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

/// What follows `#name` if the line is that directive, or else nothing.
inline std::string_view directive_argument(std::string_view line, std::string_view name) {
  line = trim(line);
  if (!starts_with(line, "#")) return {};
  line = trim(line.substr(1));
  return starts_with(line, name) ? trim(line.substr(name.size())) : std::string_view();
}

inline bool is_include_of(std::string_view line, std::string_view header) {
  const std::string_view file = directive_argument(line, "include");
  return file.size() >= header.size() + 2 && file.substr(1, header.size()) == header &&
         (file[header.size() + 1] == '>' || file[header.size() + 1] == '"');
}

CLEAT_COLD inline void append_complex_source(std::string& out, std::string_view real) {
  out += join(split(complex_source, '$'), real);
}

/// Replaces each `#include` of a built-in header by its text. The lines after it keep their numbers.
/// `cdouble_t` is defined only in a source that mentions it, so that complex floats need no FP64.
CLEAT_COLD inline std::string with_builtin_headers(std::string_view source) {
  if (!contains(source, complex_header) && !contains(source, df64_header)) return std::string(source);
  std::string out;
  unsigned long next_number = 1;
  for (const std::string& line : split(source, '\n')) {
    ++next_number;
    if (is_include_of(line, complex_header)) {
      append_complex_source(out, "float");
      if (contains(source, "cdouble_")) {
        out += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable";
        append_complex_source(out, "double");
      }
      append(out, {"#line ", next_number, "\n"});
    } else if (is_include_of(line, df64_header)) {
      append(out, {df64_source, "#line ", next_number, "\n"});
    } else {
      append(out, {line, "\n"});
      const std::string_view number = directive_argument(line, "line");
      for (size_t i = 0; i < number.size() && is_digit(number[i]); ++i)
        next_number = (i == 0 ? 0 : next_number * 10) + static_cast<unsigned long>(number[i] - '0');
    }
  }
  return out;
}

/// The name under which kernels compute with the type: `cfloat_t`, `cdouble_t`, `df64`, or else its `cl_name`.
inline std::string cl_value_name(DType type) {
  if (type.kind == Kind::complex) return type.size == 8 ? "cfloat_t" : "cdouble_t";
  return type.kind == Kind::extended ? "df64" : cl_name(type);
}

/// The `#include` line that defines `cl_value_name(type)`, if one is needed.
inline std::string cl_include(DType type) {
  if (type.kind != Kind::complex && type.kind != Kind::extended) return {};
  return cat({"#include <", type.kind == Kind::complex ? complex_header : df64_header, ">\n"});
}

}  // namespace cleat::detail
