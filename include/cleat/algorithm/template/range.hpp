// The range of indices that may precede the arguments of a kernel template.
#pragma once

#include <cleat/algorithm/template_argument.hpp>

#include <algorithm>
#include <cstdint>
#include <string>

namespace cleat::detail {

/// The values that `i` takes.
struct IndexRange {
  std::int64_t start = 0, step = 1;
  size_t count = 0;

  std::int64_t last() const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(start) +
                                     (count - 1) * static_cast<std::uint64_t>(step));
  }
  bool lies_within(size_t size) const {
    return count == 0 || (static_cast<std::uint64_t>(start) < size && static_cast<std::uint64_t>(last()) < size);
  }
};

/// The range that a count or a Slice stands for, as Python's `range` does.
inline IndexRange range_of(const TemplateArgument* given, const std::string& kernel) {
  const auto reject = [&kernel](const char* why) { refuse({"kernel '", kernel, "': ", why}); };
  constexpr char usage[] = "after a queue comes a count or a Slice, for the values of i";
  if (given == nullptr) reject(usage);
  if (given->slice == nullptr) {
    const KernelArgument& plain = given->plain;
    if (plain.form != KernelArgument::Form::value || !plain.type.is_integer() || plain.type.lanes != 1) reject(usage);
    const Scalar count = scalar_at(plain.type, plain.data);
    if (count.whole > INT64_MAX) reject("the count of indices is negative or too large");
    return {0, 1, static_cast<size_t>(count.whole)};
  }
  const Index slice(*given->slice);
  const std::int64_t step = slice.step.given ? slice.step.value : 1, start = slice.start.value, stop = slice.stop.value;
  if (step == 0) reject("the step of its range is 0");
  if (!slice.stop.given || (step < 0 && !slice.start.given)) reject("its range has an open end");
  if (step > 0 ? stop <= start : stop >= start) return {};
  const auto distance = [](std::int64_t a, std::int64_t b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t count = (distance(start, stop) - 1) / distance(step, 0) + 1;
  if (count > INT64_MAX) reject("its range has too many indices");
  return {start, step, static_cast<size_t>(count)};
}

}  // namespace cleat::detail
