// OpenCL C for the indices, edge tests, loads and stores of one tile of cells.
#pragma once

#include <cleat/codegen/nest/code.hpp>
#include <cleat/codegen/nest/schedule.hpp>

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

namespace cleat::detail::tile {

/// A tensor as a kernel's parameter.
struct Operand {
  std::string name;
  DType stored;
  Ints shape;
  Placement placement;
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
  TileAccess(Code& code, const Nest& nest, const Schedule& schedule, const Target& target)
      : code_(code), nest_(nest), schedule_(schedule), target_(target), origins_(nest.ranges) {
    for (size_t v = 0; v < nest.variables(); ++v) origins_[v].last -= schedule.span(v) - 1;
  }

  static std::string variable(size_t v) { return cat({"i", v}); }

  std::string vector_of(const std::string& scalar) const {
    return schedule_.width == 1 ? scalar : cat({scalar, schedule_.width});
  }
  std::string type() const { return vector_of(cl_name(target_.arithmetic())); }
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
      const std::string mask = vector_of(target_.type.size == 8 ? "long" : "int");
      guard.masks.push_back(code_.let(mask, cat({"convert_", mask, "(", test, ")"})));
    }
  }

  /// `value` where the guard holds, and `otherwise` elsewhere.
  static std::string guarded(const Guard& guard, std::string value, const std::string& otherwise) {
    if (!guard.masks.empty()) value = cat({join(guard.masks, " & "), " ? (", value, ") : ", otherwise});
    if (!guard.tests.empty()) value = cat({join(guard.tests, " && "), " ? (", value, ") : ", otherwise});
    return value;
  }

  /// A form's value in the type of the cells.
  std::string real_index(const Affine& form, const Ints& copy) {
    if (lane_step(form) == 0) return code_.let(type(), splat(index(form, copy)));
    return code_.let(type(), cat({"convert_", type(), "(", index_lanes(form, copy), ")"}));
  }

  /// Reads what is safe to read. Lanes that the guard's masks exclude may hold any of the tensor's values.
  std::string load(const Operand& tensor, const Affine& address, const Ints& copy, const Guard& guard = {}) {
    const Int step = lane_step(address);
    const std::string at = index(address, copy);
    std::string value = step == 0   ? splat(element_text(tensor.stored, tensor.name, at))
                        : step == 1 ? vector_load(tensor, address, at)
                                    : gather(tensor, at, step, nullptr);
    if (!guard.masks.empty()) {
      const Interval memory = broadcast_address(tensor.shape, tensor.placement.strides, tensor.shape.size())
                                  .over(plain_nest(tensor.shape, 0).ranges);
      note_index(memory.count());
      const Int last_lane = step * (schedule_.width - 1);
      const std::string inside = cat({at, " >= ", memory.first - std::min<Int>(last_lane, 0), " && ", at,
                                      " <= ", memory.last - std::max<Int>(last_lane, 0)});
      value = cat({inside, " ? ", value, " : ", gather(tensor, at, step, &memory)});
    }
    return code_.let(type(), guarded({guard.tests, {}}, value, splat("0")));
  }

  void store(const Operand& tensor, const Affine& address, const Ints& copy, const std::string& value) {
    const std::string at = index(address, copy);
    if (schedule_.width == 1) return store_element(tensor, at, value);
    const std::string pointer = cat({tensor.name, " + (", at, ")"});
    if (tensor.stored.size == 2) return code_.line({"store_halves(", value, ", ", pointer, ");"});
    if (is_aligned(tensor, address)) return code_.line({"*(global ", type(), "*)(", pointer, ") = ", value, ";"});
    code_.line({"store_vector(", value, ", ", pointer, ");"});
  }

  void store_element(const Operand& tensor, const std::string& at, const std::string& value) {
    if (tensor.stored.size == 2) return code_.line({"vstore_half(", value, ", ", at, ", ", tensor.name, ");"});
    code_.line({tensor.name, "[", at, "] = ", value, ";"});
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

  /// GPU compilers turn vloadn into scalar loads, as it promises no alignment. A CPU does not care, and the host memory
  /// under one of its buffers may not be aligned.
  bool is_aligned(const Operand& tensor, const Affine& address) const {
    if (target_.cpu || !tensor.placement.aligned) return false;
    for (size_t v = 0; v < address.depth(); ++v) {
      if (v != schedule_.vector_axis && nest_.ranges[v].count() > 1 && address[v] % schedule_.width != 0) return false;
    }
    return address.constant % schedule_.width == 0;
  }

  std::string vector_load(const Operand& tensor, const Affine& address, const std::string& at) const {
    const std::string pointer = cat({tensor.name, " + (", at, ")"});
    if (tensor.stored.size == 2) return cat({"load_halves(", pointer, ")"});
    return is_aligned(tensor, address) ? cat({"*(global const ", type(), "*)(", pointer, ")"})
                                       : cat({"load_vector(", pointer, ")"});
  }

  std::string gather(const Operand& tensor, const std::string& at, Int step, const Interval* within) const {
    std::vector<std::string> lanes;
    for (Int lane = 0; lane < schedule_.width; ++lane) {
      std::string place = offset_text(at, lane * step);
      if (within != nullptr) place = cat({"within(", place, ", ", within->first, ", ", within->last, ")"});
      lanes.push_back(element_text(tensor.stored, tensor.name, place));
    }
    return splat(join(lanes, ", "));
  }

  Code& code_;
  const Nest& nest_;
  const Schedule& schedule_;
  const Target& target_;
  std::vector<Interval> origins_;  // of each variable at the first copy
  Int largest_ = 0;
};

}  // namespace cleat::detail::tile
