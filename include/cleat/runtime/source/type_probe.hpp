// Drivers report a typedef or a struct by its own name. A probe asks the compiler what the name stands for.
#pragma once

#include <cleat/runtime/launch/parameter.hpp>
#include <cleat/runtime/source/probe.hpp>
#include <optional>
#include <string>
#include <vector>

namespace cleat::detail {

/// The built-in types that a name is compared with.
inline std::vector<std::string> probe_candidates(const Context& context) {
  bool has_fp64 = true;
  for (const Device& device : context.devices()) has_fp64 &= device.has_fp64();
  std::vector<std::string> names;
  for (const std::string& scalar : split("char uchar short ushort int uint long ulong half float double", ' ')) {
    if (scalar == "double" && !has_fp64) continue;
    for (const char* lanes : {"", "2", "3", "4", "8", "16"})
      if (scalar != "half" || *lanes == '\0') names.push_back(scalar + lanes);
  }
  return names;
}

// Telling types apart takes a compiler that is based on Clang. With another, a name is known by its size alone.
// CLEAT_ELEMENT is the type of an array's element, or else the type itself.
inline constexpr char type_probe_macros[] = R"(
#ifdef __clang__
#define CLEAT_IS(cleat_a, cleat_b) __builtin_types_compatible_p(cleat_a, cleat_b)
#define CLEAT_OBJECT(cleat_type) (*(cleat_type*)0)
#define CLEAT_IS_ARRAY(cleat_type) \
  (__builtin_classify_type(CLEAT_OBJECT(cleat_type)) == 5 || __builtin_classify_type(CLEAT_OBJECT(cleat_type)) == 14)
#define CLEAT_ELEMENT(cleat_type) \
  __typeof__(*__builtin_choose_expr(CLEAT_IS_ARRAY(cleat_type), CLEAT_OBJECT(cleat_type), (cleat_type*)0))
#else
#define CLEAT_IS(cleat_a, cleat_b) 0
#define CLEAT_ELEMENT(cleat_type) cleat_type
#endif
#define CLEAT_BYTES(cleat_n) (char)(cleat_n), (char)((cleat_n) >> 8), (char)((cleat_n) >> 16), (char)((cleat_n) >> 24)
#define CLEAT_DESCRIBE(cleat_type) CLEAT_BYTES(sizeof(cleat_type)), CLEAT_WHICH(cleat_type)
)";

/// Gives a `name` to a type, which may be a row such as `float[3]`.
inline std::string typedef_of(std::string_view spelling, std::string_view name) {
  const size_t extents = std::min(spelling.find('['), spelling.size());
  return cat({"typedef ", spelling.substr(0, extents), " ", name, spelling.substr(extents), ";"});
}

/// A parameter, and its type as source that follows the user's may spell it.
struct TypeQuestion {
  Parameter* parameter;
  std::string spelling;
};

/// How much a probe asks. A compiler may refuse to look into a type, such as `half`, and an incomplete one has no size.
enum class TypeDetail { elements, size, existence };

/// Resolves all the types, or none and returns false.
inline bool probe_types(const Context& context, const Source& source, const std::vector<TypeQuestion>& questions,
                        TypeDetail detail) {
  constexpr size_t most_axes = 4, record = 5;
  const std::vector<std::string> candidates = probe_candidates(context);
  std::string own = cat({type_probe_macros, "#define CLEAT_WHICH(cleat_type) 0"}), list;
  for (size_t i = 0; i < candidates.size(); ++i)
    append(own, {" + ", i + 1, " * CLEAT_IS(cleat_type, ", candidates[i], ")"});
  for (size_t k = 0; k < questions.size(); ++k) {
    const auto name = [k](size_t axis) { return cat({"cleat_probed", k, "_", axis}); };
    append(own, {"\n", typedef_of(questions[k].spelling, name(0))});
    const size_t axes = detail == TypeDetail::elements ? most_axes : 0;
    for (size_t axis = 0; axis < axes; ++axis)
      append(own, {"\ntypedef CLEAT_ELEMENT(", name(axis), ") ", name(axis + 1), ";"});
    if (detail != TypeDetail::existence)
      append(list, {"CLEAT_DESCRIBE(", name(0), "), CLEAT_DESCRIBE(", name(axes), "), "});
  }
  const std::optional<std::string> answer =
      probe(context, source, cat({own, "\n__constant char cleat_answer[] = {", list, "0};"}));
  if (!answer) return false;

  for (size_t k = 0; k < questions.size(); ++k) {
    Parameter& parameter = *questions[k].parameter;
    parameter.is_resolved = true;
    if (detail == TypeDetail::existence) continue;
    const auto describe_at = [&](size_t at) {
      const auto byte = [&](size_t i) { return std::uint32_t{static_cast<unsigned char>(answer->at(at + i))}; };
      Parameter described;
      described.type.size = byte(0) | byte(1) << 8 | byte(2) << 16 | byte(3) << 24;
      if (byte(4) != 0) resolve_builtin(described, candidates.at(byte(4) - 1));
      return described;
    };
    const Parameter whole = describe_at(2 * record * k), element = describe_at(2 * record * k + record);
    parameter.type = whole.type;
    parameter.part = element.type == whole.type ? whole.part : element.type;
  }
  return true;
}

/// Fills in the types that `source` declares under names of its own. One that cannot be asked about stays unresolved,
/// and does not keep the others from being resolved. Blocks, on a queue of its own, if there is any question.
inline void resolve_types(const Context& context, const Source& source, const std::vector<TypeQuestion>& questions) {
  if (questions.empty() || probe_types(context, source, questions, TypeDetail::elements)) return;
  for (const TypeQuestion& question : questions) {
    const std::vector<TypeQuestion> alone(1, question);
    if (questions.size() > 1 && probe_types(context, source, alone, TypeDetail::elements)) continue;
    if (!probe_types(context, source, alone, TypeDetail::size) && question.parameter->passing != Passing::value)
      probe_types(context, source, alone, TypeDetail::existence);
  }
}

}  // namespace cleat::detail
