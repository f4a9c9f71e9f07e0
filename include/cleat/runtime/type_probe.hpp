// Drivers report a typedef or a struct by its own name. A small kernel asks the compiler what the name stands for.
#pragma once

#include <cleat/runtime/launch.hpp>
#include <cleat/runtime/parameter.hpp>
#include <cleat/runtime/transfer.hpp>

#include <string>
#include <vector>

namespace cleat::detail {

/// The built-in types that a name is compared with.
CLEAT_COLD inline std::vector<std::string> probe_candidates(const Device& device) {
  std::vector<std::string> names;
  for (const std::string& scalar : split("char uchar short ushort int uint long ulong half float double", ' ')) {
    if (scalar == "double" && !device.has_fp64()) continue;
    for (const char* lanes : {"", "2", "3", "4", "8", "16"})
      if (scalar != "half" || *lanes == '\0') names.push_back(scalar + lanes);
  }
  return names;
}

/// For each name it writes the size, and which candidate the name is, from 1. The second needs a compiler based on
/// Clang; with another, a name is known by its size alone.
CLEAT_COLD inline std::string probe_kernel(const std::vector<std::string>& names,
                                           const std::vector<std::string>& candidates) {
  std::string text = "\n#ifdef __clang__\n#define CLEAT_WHICH(cleat_type) 0";
  for (size_t i = 0; i < candidates.size(); ++i)
    append(text, {" + ", i + 1, " * __builtin_types_compatible_p(cleat_type, ", candidates[i], ")"});
  text += "\n#else\n#define CLEAT_WHICH(cleat_type) 0\n#endif\n__kernel void cleat_probe(__global uint* cleat_out) {\n";
  for (size_t i = 0; i < names.size(); ++i)
    append(text, {"  cleat_out[", 2 * i, "] = sizeof(", names[i], ");\n  cleat_out[", 2 * i + 1, "] = CLEAT_WHICH(",
                  names[i], ");\n"});
  return text + "}\n";
}

/// Fills in the types that `source` declares under names of its own. A type that cannot be asked about, such as a
/// struct with no definition, leaves them all unchecked. Blocks, on a queue of its own, if there is any to resolve.
CLEAT_COLD inline void resolve_types(const Context& context, const Device& device, const Source& source,
                                     std::vector<Parameter>& parameters) {
  const auto is_unresolved = [](const Parameter& parameter) {
    return parameter.passing != Passing::other && parameter.type.size == 0 && parameter.type_name != "void";
  };
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters)
    if (is_unresolved(parameter)) names.push_back(parameter.type_name);
  if (names.empty()) return;

  const std::vector<std::string> candidates = probe_candidates(device);
  Source probe{source.text + probe_kernel(names, candidates), source.options};
  const Queue queue(context, device);
  std::vector<cl_uint> answers(2 * names.size());
  const Storage out = allocate_exactly(context, answers.size() * sizeof(cl_uint), CL_MEM_READ_WRITE);
  try {
    BuiltProgram& program =
        cached_program(queue, cat({"probe ", probe.options, "\n", probe.text}), [&] { return probe; });
    launch(queue, program.kernel("cleat_probe"), groups_of(1, 1), {writes(out)});
  } catch (const BuildError&) {
    return;
  }
  download(queue, out, 0, answers.data(), out.bytes());

  const cl_uint* answer = answers.data();
  for (Parameter& parameter : parameters) {
    if (!is_unresolved(parameter)) continue;
    parameter.type = answer[1] != 0 ? *builtin_type(candidates.at(answer[1] - 1)) : DType{Kind::opaque, 1, answer[0]};
    answer += 2;
  }
}

}  // namespace cleat::detail
