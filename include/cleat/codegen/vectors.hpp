// Loads and stores of vectors, as they lie in memory. `Speller` unpacks and packs them.
#pragma once

#include <cleat/codegen/spelling.hpp>

#include <string>
#include <string_view>

namespace cleat::detail {

/// The OpenCL C of whether a vector may lack lanes, and of which it has. Both are empty if it has all.
struct LaneMask {
  std::string is_partial, exists;
};

class Vectors {
 public:
  using Text = std::string_view;

  Vectors(const Speller& speller, DType type) : speller_(speller), type_(type) {}

  /// Consecutive elements, to be read or assigned to. `is_aligned` makes them one transaction on a GPU, whereas
  /// `vloadn` is moved in pieces by GPUs and by PoCL.
  std::string whole(Text address, bool is_aligned) const {
    std::string type = speller_.stored_type(type_);
    if (!is_aligned && speller_.width() > 1) {
      speller_.define(cat({"typedef ", type, " __attribute__((aligned(", type_.size, "))) loose_", type, ";\n"}));
      type.insert(0, "loose_");
    }
    return cat({"*(global ", type, "*)(", address, ")"});
  }

  /// Lane `j` is `j * pitch * stride` elements on, and exists if `j * pitch <= room`. One that does not repeats lane 0.
  std::string gather(Text address, Text stride, Text pitch, Text room) const {
    std::string text =
        "static inline @vector gather_@vector(global const @element* p, long stride, long pitch, long room) {\n  "
        "return (@vector)(p[0]";
    for (unsigned lane = 1; lane < speller_.width(); ++lane)
      append(text, {",\n    p[", lane, " * pitch <= room ? ", lane, " * pitch * stride : 0]"});
    speller_.define(typed(text + ");\n}\n"));
    return cat({typed("gather_@vector("), address, ", ", stride, ", ", pitch, ", ", room, ")"});
  }

  /// The statement that stores the lanes which exist.
  std::string scatter(Text address, Text stride, Text pitch, Text room, Text vector) const {
    std::string text =
        "static inline void scatter_@vector(global @element* p, long stride, long pitch, long room, @vector v) {\n";
    for (unsigned lane = 0; lane < speller_.width(); ++lane)
      append(text,
             {"  if (", lane, " * pitch <= room) p[", lane, " * pitch * stride] = ", speller_.lane("v", lane), ";\n"});
    speller_.define(typed(text + "}\n"));
    return cat({typed("scatter_@vector("), address, ", ", stride, ", ", pitch, ", ", room, ", ", vector, ");\n"});
  }

  /// The same for consecutive elements, of which those from `first` to `last` exist. The others repeat the nearest.
  std::string gather_between(Text address, Text first, Text last) const {
    std::string text =
        "static inline @vector gather_between_@vector(global const @element* p, int first, int last) {\n  return "
        "(@vector)(";
    for (unsigned lane = 0; lane < speller_.width(); ++lane)
      append(text, {lane == 0 ? "" : ", ", "p[clamp(", lane, ", first, last)]"});
    speller_.define(typed(text + ");\n}\n"));
    return cat({typed("gather_between_@vector("), address, ", ", first, ", ", last, ")"});
  }

  std::string scatter_between(Text address, Text first, Text last, Text vector) const {
    std::string text =
        "static inline void scatter_between_@vector(global @element* p, int first, int last, @vector v) {\n";
    for (unsigned lane = 0; lane < speller_.width(); ++lane)
      append(text,
             {"  if (first <= ", lane, " && ", lane, " <= last) p[", lane, "] = ", speller_.lane("v", lane), ";\n"});
    speller_.define(typed(text + "}\n"));
    return cat({typed("scatter_between_@vector("), address, ", ", first, ", ", last, ", ", vector, ");\n"});
  }

 private:
  std::string typed(Text text) const {
    return with_fields(text,
                       {{"vector", speller_.stored_type(type_)}, {"element", speller_.narrow().stored_type(type_)}});
  }

  Speller speller_;
  DType type_;
};

}  // namespace cleat::detail
