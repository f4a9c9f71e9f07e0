// How a kernel finds the element of a strided view that has a row-major index.
#pragma once

#include <cleat/core/axes.hpp>
#include <cleat/core/layout.hpp>
#include <cleat/runtime/launch/dispatch.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace cleat::detail {

/// What a kernel's text depends on, of the layout of its `k`-th argument.
struct Locator {
  size_t rank = 0;       // 0 if the view is contiguous, and needs no locator
  bool is_huge = false;  // it has over 2^32 elements

  /// The names of the kernel's parameters, all `long`, for which `bind_locator` gives the values.
  std::vector<std::string> parameters(size_t k) const {
    std::vector<std::string> names;
    for (size_t axis = 0; axis < rank; ++axis) {
      names.push_back(cat({"cleat_step", k, "_", axis}));
      if (axis > 0) names.push_back(cat({"cleat_extent", k, "_", axis}));
    }
    return names;
  }

  /// Defines `cleat_locate<k>(CLEAT_ARGS, index)`, which counts from the view's offset.
  std::string source(size_t k) const {
    if (rank == 0) return {};
    const char* const index = is_huge ? "ulong" : "uint";  // dividing longs is far slower
    std::string text = cat(
        {"CLEAT_FUNCTION long cleat_locate", k, "(CLEAT_PARAMS, ", index, " cleat_index) {\n  long cleat_at = 0;\n"});
    for (size_t axis = rank; --axis > 0;)
      append(text, {"  cleat_at += (long)cleat_index * cleat_step", k, "_", axis, ";\n  cleat_index /= (", index,
                    ")cleat_extent", k, "_", axis, ";\n"});
    return cat({text, "  return cleat_at + (long)cleat_index * cleat_step", k, "_0;\n}\n"});
  }
};

inline Locator bind_locator(const Layout& given, std::vector<Argument>& arguments) {
  if (given.is_contiguous()) return {};
  const Layout layout = with_merged_axes(given);
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    // An axis's step is its stride less the span of the next axis, so that locating an element needs no remainders.
    const std::int64_t span = axis + 1 < layout.rank() ? layout.shape[axis + 1] * layout.strides[axis + 1] : 0;
    arguments.push_back(value<cl_long>(layout.strides[axis] - span));
    if (axis > 0) arguments.push_back(value<cl_long>(layout.shape[axis]));
  }
  return {layout.rank(), layout.size() > UINT32_MAX};
}

/// The macros through which kernels and their functions see the arguments. The last is always `cleat_n`, a count.
class ParameterMacros {
 public:
  /// Only the kernel says `restrict`, which holds for the functions that are inlined into it.
  void add(std::string_view type, std::string_view name, bool is_restricted = false) {
    append(of_kernel_, {type, is_restricted ? " restrict " : " ", name, ", "});
    append(of_function_, {type, " ", name, ", "});
    append(names_, {name, ", "});
  }

  std::string source() const {
    return cat({"#define CLEAT_KERNEL_PARAMS ", of_kernel_, "long cleat_n\n#define CLEAT_PARAMS ", of_function_,
                "long cleat_n\n#define CLEAT_ARGS ", names_, "cleat_n\n"});
  }

 private:
  std::string of_kernel_, of_function_, names_;
};

}  // namespace cleat::detail
