// OpenCL C for the indices, edge tests, loads and stores of one tile of cells.
#pragma once

#include <cleat/codegen/nest/code.hpp>
#include <cleat/codegen/nest/schedule.hpp>
#include <cleat/codegen/vectors.hpp>

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

namespace cleat::detail::tile {

/// An array as a kernel's parameter.
struct NamedOperand : Operand {
  std::string name;
};

/// When a term counts, or a load is safe. Both lists are of names, and all must hold.
struct Guard {
  std::vector<std::string> tests;  // the same for every lane
  std::vector<std::string> masks;  // vectors
  bool never = false;
};

/// In the kernel, `i0`, `i1`... hold the variables of the nest at the tile's first copy, and `I` is their type. A
/// `copy` says how far each variable is from there.
class TileAccess {
 public:
  TileAccess(Code& code, const Nest& nest, const Schedule& schedule, const NestTarget& target, const Speller& speller)
      : code_(code), nest_(nest), schedule_(schedule), target_(target), speller_(speller), origins_(nest.ranges) {
    for (size_t v = 0; v < nest.variables(); ++v) origins_[v].last -= schedule.span(v) - 1;
  }

  static std::string variable(size_t v) { return cat({"i", v}); }

  std::string type() const { return speller_.type(target_.type); }
  std::string splat(const std::string& value) const { return cat({"(", type(), ")(", value, ")"}); }

  /// The narrowest type that holds every index written so far.
  std::string index_type() const { return largest_ < std::numeric_limits<int>::max() / 4 ? "int" : "long"; }
  void note_index(Int value) { largest_ = std::max(largest_, magnitude(value)); }

  /// Whether a form differs among the copies or the lanes of a tile.
  bool varies(const Affine& form) const {
    for (size_t v = 0; v < form.depth(); ++v) {
      if (form[v] != 0 && schedule_.span(v) > 1) return true;
    }
    return false;
  }

  std::string index(const Affine& form, const Ints& copy = {}) {
    std::string text = "0";
    Int reach = magnitude(form.constant);
    for (size_t v = 0; v < form.depth(); ++v) {
      if (origins_[v].count() > 1) text = sum_text(text, form[v], variable(v));
      reach = plus(reach, times(magnitude(form[v]),
                                std::max(magnitude(nest_.ranges[v].first), magnitude(nest_.ranges[v].last))));
    }
    note_index(reach);
    Int constant = moved(form, copy).constant;
    for (size_t v = 0; v < form.depth(); ++v) {
      if (origins_[v].count() == 1) constant += form[v] * origins_[v].first;
    }
    return offset_text(contains(text, " ") ? code_.let("I", text) : text, constant);
  }

  /// Adds to `guard` the part of a limit that cannot be settled now.
  void require(Guard& guard, const Limit& limit, const Ints& copy) {
    const Int step = lane_step(limit.form);
    Interval values = moved(limit.form, copy).over(origins_);
    (step < 0 ? values.first : values.last) += step * (schedule_.width - 1);
    guard.never = guard.never || values.last < 0 || values.first >= limit.bound;
    if (guard.never || (values.first >= 0 && values.last < limit.bound)) return;

    note_index(limit.bound);
    const std::string value = step == 0 ? index(limit.form, copy) : index_lanes(limit.form, copy);
    std::vector<std::string> sides;
    if (values.first < 0) sides.push_back(cat({value, " >= 0"}));
    if (values.last >= limit.bound) sides.push_back(cat({value, " < ", limit.bound}));
    const std::string test = join(sides, " && ");
    if (step == 0) {
      guard.tests.push_back(code_.let("bool", test));
    } else {
      const std::string mask = speller_.widened(target_.type.size == 8 ? "long" : "int");
      guard.masks.push_back(code_.let(mask, cat({"convert_", mask, "(", test, ")"})));
    }
  }

  /// `value` where the guard holds, and `otherwise` elsewhere.
  static std::string guarded(const Guard& guard, std::string value, const std::string& otherwise) {
    if (!guard.masks.empty()) value = cat({join(guard.masks, " & "), " ? (", value, ") : ", otherwise});
    if (!guard.tests.empty()) value = cat({join(guard.tests, " && "), " ? (", value, ") : ", otherwise});
    return value;
  }

  /// Reads what is safe to read. Lanes that the guard's masks exclude may hold any of the tensor's values.
  std::string load(const NamedOperand& tensor, const Affine& address, const Ints& copy, const Guard& guard = {}) {
    const Int step = lane_step(address);
    const std::string at = index(address, copy);
    const Vectors vectors(speller_, tensor.type);
    const std::string pointer = cat({tensor.name, " + (", at, ")"}), type = speller_.type(tensor.type);
    std::string value =
        step == 0 ? speller_.splat(tensor.type, element(tensor, at))
                  : speller_.unpack(tensor.type,
                                    step == 1 ? vectors.whole(pointer, is_aligned(tensor, address))
                                              : vectors.gather(pointer, cat({step}), "1", cat({schedule_.width})));
    if (!guard.masks.empty()) {
      const Reach reach = reach_of({tensor.layout.shape, tensor.layout.strides});
      note_index(reach.highest - reach.lowest + 1);
      const Int last_lane = step * (schedule_.width - 1);
      std::vector<std::string> lanes;
      lanes.reserve(static_cast<size_t>(schedule_.width));
      for (Int lane = 0; lane < schedule_.width; ++lane)
        lanes.push_back(element(
            tensor, cat({"within(", offset_text(at, lane * step), ", ", reach.lowest, ", ", reach.highest, ")"})));
      value = cat({at, " >= ", reach.lowest - std::min<Int>(last_lane, 0), " && ", at,
                   " <= ", reach.highest - std::max<Int>(last_lane, 0), " ? ", value, " : ", splat(join(lanes, ", "))});
    }
    return code_.let(type, guarded({guard.tests, {}}, value, splat("0")));
  }

  void store(const NamedOperand& tensor, const Affine& address, const Ints& copy, const std::string& value) {
    const std::string pointer = cat({tensor.name, " + (", index(address, copy), ")"});
    code_.line({Vectors(speller_, tensor.type).whole(pointer, is_aligned(tensor, address)), " = ",
                speller_.pack(tensor.type, value), ";"});
  }

  void store_element(const NamedOperand& tensor, const std::string& at, const std::string& value) {
    code_.line({tensor.name, "[", at, "] = ", speller_.narrow().pack(tensor.type, value), ";"});
  }

 private:
  Int lane_step(const Affine& form) const { return schedule_.width == 1 ? 0 : form[schedule_.vector_axis]; }

  static Affine moved(Affine form, const Ints& copy) {
    for (size_t v = 0; v < copy.size(); ++v) form.constant = plus(form.constant, times(form[v], copy[v]));
    return form;
  }

  /// A vector of a form's value in each lane.
  std::string index_lanes(const Affine& form, const Ints& copy) {
    std::vector<std::string> steps;
    steps.reserve(static_cast<size_t>(schedule_.width));
    for (Int lane = 0; lane < schedule_.width; ++lane) steps.push_back(cat({lane * lane_step(form)}));
    return code_.let("IV", cat({"(IV)(", index(form, copy), ") + (IV)(", join(steps, ", "), ")"}));
  }

  /// A CPU does not care, and the host memory under one of its buffers may not be aligned.
  bool is_aligned(const NamedOperand& tensor, const Affine& address) const {
    if (target_.cpu || tensor.layout.offset % schedule_.width != 0) return false;
    for (size_t v = 0; v < address.depth(); ++v) {
      if (v != schedule_.vector_axis && nest_.ranges[v].count() > 1 && address[v] % schedule_.width != 0) return false;
    }
    return address.constant % schedule_.width == 0;
  }

  std::string element(const NamedOperand& tensor, const std::string& at) const {
    return speller_.narrow().unpack(tensor.type, cat({tensor.name, "[", at, "]"}));
  }

  Code& code_;
  const Nest& nest_;
  const Schedule& schedule_;
  const NestTarget& target_;
  const Speller& speller_;
  std::vector<Interval> origins_;  // of each variable at the first copy
  Int largest_ = 0;
};

}  // namespace cleat::detail::tile
