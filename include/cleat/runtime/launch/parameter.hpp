// A kernel's declared parameters.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/base/handle.hpp>
#include <cleat/base/tokenizer.hpp>

#include <optional>
#include <string>
#include <vector>

namespace cleat::detail {

/// The disk cache stores these numbers.
enum class Passing {
  value = 0,
  global = 1,  // a pointer to __global or __constant memory
  local = 2,
  other = 3,  // an image or a sampler, or anything at all if the driver does not say
};

struct Parameter {
  std::string name;
  std::string type_name;  // without qualifiers or a star
  Passing passing = Passing::other;
  bool read_only = false, is_volatile = false;
  bool is_resolved = false;  // the following are known
  DType type;                // of the value or the pointee. Its size is 0 for void, and for an incomplete struct.
  DType part;                // what a vector or a row is made of. Its size is 0 for other types.
};

/// The type that a name built into OpenCL C stands for, in the spelling of drivers: "uint", not "unsigned int".
inline std::optional<DType> builtin_type(std::string_view name) {
  struct Builtin {
    const char* name;
    Kind kind;
    unsigned size;
  };
  constexpr Kind is = Kind::signed_integer, iu = Kind::unsigned_integer, real = Kind::real;
  constexpr Builtin scalars[] = {{"char", is, 1},   {"uchar", iu, 1},   {"short", is, 2},   {"ushort", iu, 2},
                                 {"int", is, 4},    {"uint", iu, 4},    {"long", is, 8},    {"ulong", iu, 8},
                                 {"half", real, 2}, {"float", real, 4}, {"double", real, 8}};
  if (name == "bool") return dtype_of<bool>();
  if (name == "df64") return dtype_of<df64>();
  if (name == "cfloat_t") return dtype_of<std::complex<float>>();
  if (name == "cdouble_t") return dtype_of<std::complex<double>>();
  for (const Builtin& scalar : scalars) {
    if (!starts_with(name, scalar.name)) continue;
    const std::string_view suffix = name.substr(std::string_view(scalar.name).size());
    // A vector of three lies in memory as one of four.
    const unsigned lanes = suffix.empty()                   ? 1
                           : suffix == "2"                  ? 2
                           : suffix == "3" || suffix == "4" ? 4
                           : suffix == "8"                  ? 8
                           : suffix == "16"                 ? 16
                                                            : 0;
    if (lanes != 0) return DType{scalar.kind, static_cast<std::uint8_t>(lanes), scalar.size * lanes};
  }
  return std::nullopt;
}

/// Resolves the parameter if `name` is built in, or comes from a built-in header.
inline void resolve_builtin(Parameter& parameter, std::string_view name) {
  const std::optional<DType> type = builtin_type(name);
  parameter.is_resolved = type || name == "void";
  parameter.type = type.value_or(DType{});
  parameter.part = {};
  // Three numbers in a row are not a vector of three, which is padded.
  if (type && type->lanes > 1 && !ends_with(name, "3")) parameter.part = {type->kind, 1, type->size / type->lanes};
}

inline bool is_handle_type(std::string_view name) {
  return is_one_of(name, "sampler_t queue_t") || (starts_with(name, "image") && ends_with(name, "_t"));
}

/// Drivers spell a pointer to rows with its qualifiers, as `const __global float[3]*`.
inline void take_reported_type(Parameter& parameter, std::string_view reported) {
  parameter.type_name.clear();
  Tokenizer tokens(reported);
  for (CToken before, token = tokens.next(); token; token = tokens.next()) {
    parameter.read_only |= token.is("const");
    if (token.is("const volatile restrict __global __constant __local __private * ( )")) continue;
    append(parameter.type_name, {before.is_identifier() && token.is_identifier() ? " " : "", token.text});
    before = token;
  }
  resolve_builtin(parameter, parameter.type_name);
}

/// Fills in what the driver knows of a kernel's parameters, if its program was built from source with
/// -cl-kernel-arg-info.
inline void query_parameters(cl_kernel kernel, std::vector<Parameter>& parameters) {
  for (cl_uint i = 0; i < parameters.size(); ++i) {
    Parameter& parameter = parameters[i];
    cl_kernel_arg_address_qualifier address = 0;
    const cl_int status =
        clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof address, &address, nullptr);
    if (status == CL_KERNEL_ARG_INFO_NOT_AVAILABLE) continue;
    check(status, "clGetKernelArgInfo");
    using What = cl_kernel_arg_info;
    parameter.name = query_text(clGetKernelArgInfo, kernel, i, What{CL_KERNEL_ARG_NAME});
    const std::string type = query_text(clGetKernelArgInfo, kernel, i, What{CL_KERNEL_ARG_TYPE_NAME});
    const auto qualifiers =
        query<cl_kernel_arg_type_qualifier>(clGetKernelArgInfo, kernel, i, What{CL_KERNEL_ARG_TYPE_QUALIFIER});
    parameter.read_only = address == CL_KERNEL_ARG_ADDRESS_CONSTANT || (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0;
    take_reported_type(parameter, type);
    if (is_handle_type(type)) continue;
    parameter.passing = address == CL_KERNEL_ARG_ADDRESS_PRIVATE ? Passing::value
                        : address == CL_KERNEL_ARG_ADDRESS_LOCAL ? Passing::local
                                                                 : Passing::global;
  }
}

}  // namespace cleat::detail
