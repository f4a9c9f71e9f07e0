// Asking the device's own compiler about a user's source, through a small kernel that follows it.
#pragma once

#include <algorithm>
#include <cleat/base/tokenizer.hpp>
#include <cleat/runtime/launch/launch.hpp>
#include <cleat/runtime/memory/transfer.hpp>
#include <cleat/runtime/source/include_scan.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// The identifiers of spliced text, each once, but for cleat's own.
inline std::vector<std::string> exposed_names(std::string_view text) {
  std::vector<std::string> names;
  Names seen{"defined", "_Pragma"};
  for_each_identifier(text, [&](std::string_view name) {
    if (!starts_with(name, "cleat_") && !starts_with(name, "CLEAT_") && seen.emplace(name).second)
      names.emplace_back(name);
  });
  return names;
}

/// A line for each name, between `before` and `after`.
inline std::string lines_for(const std::vector<std::string>& names, std::string_view before,
                             std::string_view after = {}) {
  std::string text;
  for (const std::string& name : names) append(text, {before, name, after, "\n"});
  return text;
}

inline std::string saving_macros(const std::vector<std::string>& names) {
  return lines_for(names, "#pragma push_macro(\"", "\")");
}
inline std::string restoring_macros(const std::vector<std::string>& names) {
  return lines_for(names, "#pragma pop_macro(\"", "\")");
}

/// A user's source and then cleat's `own` text, whose words keep their meaning whatever macros the user has defined.
/// Drivers have macros for built-in functions, so the earlier meanings are restored rather than undefined.
inline Source followed_by(Source user, std::string_view own) {
  const IncludeScan scan(user.text, user.options);
  std::vector<std::string> names;
  if (scan.has_macros()) {
    for (std::string& name : exposed_names(spliced(own)))
      if (!scan.knows_all_macros() || scan.may_define(name)) names.push_back(std::move(name));
  }
  // The first of the empty lines ends the user's last one, and is lost if that ends in a backslash.
  user.text = cat({saving_macros(names), user.text, "\n\n", restoring_macros(names)});
  for (const std::string& definition : option_values(user.options, "-D"))
    if (std::find(names.begin(), names.end(), defined_name(definition)) != names.end())
      append(user.text, {"#undef ", defined_name(definition), "\n"});
  user.text += own;
  return user;
}

/// A first launch, with no room, measures the answer.
inline constexpr char probe_source[] = R"(
__kernel void cleat_probe(__global char* cleat_out, __global uint* cleat_size, uint cleat_room) {
  const uint cleat_at = get_global_id(0);
  if (cleat_at == 0) *cleat_size = sizeof(cleat_answer);
  if (cleat_at < cleat_room) cleat_out[cleat_at] = cleat_answer[cleat_at];
}
)";

/// The bytes of the array `cleat_answer`, which the source or `own` defines, or nothing if they do not compile. Blocks.
inline std::optional<std::string> probe_device(const Context& context, const Device& device, const Source& source,
                                               std::string_view own) {
  Source probe = followed_by(source, cat({own, probe_source}));
  probe.options += " -w";
  const std::string key =
      cat({"probe ", IncludeScan(probe.text, probe.options).summary(), probe.options, "\n", probe.text});
  const Queue queue(context, device);
  BuiltKernel* kernel = nullptr;
  try {
    kernel = &cached_program(queue, key, [&] { return probe; }).kernel("cleat_probe");
  } catch (const BuildError& error) {
    log_line(LogLevel::debug, {"a probe fails: ", error.what()});
    return std::nullopt;
  }
  cl_uint size = 0;
  const Storage measure = allocate_exactly(context, sizeof size, CL_MEM_COPY_HOST_PTR, &size);
  launch(queue, *kernel, groups_of(1, 1), {writes({}), writes(measure), value(size)});
  download(queue, measure, 0, &size, sizeof size);
  if (size == 0 || size > largest_source) return std::nullopt;
  std::string answer(size, '\0');
  const Storage out = allocate_exactly(context, size, CL_MEM_READ_WRITE);
  launch(queue, *kernel, groups_of(size, 1), {writes(out), writes(measure), value(size)});
  download(queue, out, 0, answer.data(), size);
  return answer;
}

/// The same, if all the context's devices agree. Their predefined macros may differ.
inline std::optional<std::string> probe(const Context& context, const Source& source, std::string_view own) {
  const Device& first = context.device();
  std::optional<std::string> answer = probe_device(context, first, source, own);
  for (const Device& device : context.devices())
    if (answer && device.name() != first.name() && probe_device(context, device, source, own) != answer) answer.reset();
  return answer;
}

}  // namespace cleat::detail
