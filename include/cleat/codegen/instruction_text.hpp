// The OpenCL C of a fusion's instructions and parameters, which is the same in every emitter.
#pragma once

#include <cleat/codegen/launches.hpp>
#include <cleat/codegen/spelling.hpp>

#include <string>
#include <vector>

namespace cleat::detail {

/// Declares a kernel's pointers and numbers in the order of a Launch, and reads the numbers.
class ParameterWriter {
 public:
  enum class Numbers { together, apart };  // in one struct, or each an argument

  explicit ParameterWriter(const Speller& speller, Numbers numbers = Numbers::together)
      : speller_(speller.narrow()), form_(numbers) {}

  /// Pointers come before all other numbers.
  void add_pointer(const std::string& name, DType type, Access access, bool is_alone = false) {
    speller_.type(type);
    pointers_.emplace_back(cat({"global ", access == Access::read ? "const " : "", speller_.stored_type(type),
                                is_alone ? "* restrict" : "*"}),
                           name);
    append(setup_, {"  ", name, " += ", next_number(), ";\n"});
  }

  void add_number(std::string_view name) { append(setup_, {"  const long ", name, " = ", next_number(), ";\n"}); }
  std::string next_number() {
    return form_ == Numbers::apart ? cat({"number", numbers_++}) : cat({"numbers.at[", numbers_++, "]"});
  }

  /// Gives the expression for each, as one lane.
  std::vector<std::string> add_scalars(const std::vector<Scalar>& scalars) {
    std::vector<std::string> values;
    for (const Scalar& scalar : scalars) {
      const DType type = computed_type(scalar.type);
      const std::string name = speller_.stored_type(type), word = next_number();
      speller_.type(type);
      const std::string stored = type.size > 8    ? cat({"as_double2((long2)(", word, ", ", next_number(), "))"})
                                 : type.size == 8 ? cat({"as_", name, "(", word, ")"})
                                                  : cat({"as_", name, 8 / type.size, "(", word, ").s0"});
      values.push_back(speller_.unpack(type, stored));
    }
    return values;
  }

  /// These are complete once all has been added.
  std::string numbers_type() const { return cat({"typedef struct { long at[", numbers_, "]; } Numbers;\n"}); }
  std::string list() const {
    std::string text;
    for (const auto& [type, name] : pointers_) append(text, {type, " ", name, ",\n    "});
    return text + "const Numbers numbers";
  }
  /// `macro(type, name)` for each parameter, with the numbers apart.
  std::string listed_for(std::string_view macro) const {
    std::string text;
    for (const auto& [type, name] : pointers_) append(text, {" ", macro, "(", type, ", ", name, ")"});
    for (size_t k = 0; k < numbers_; ++k) append(text, {" ", macro, "(long, number", k, ")"});
    return text;
  }
  const std::string& setup() const { return setup_; }

 private:
  Speller speller_;
  Numbers form_;
  std::vector<std::pair<std::string, std::string>> pointers_;
  std::string setup_;
  size_t numbers_ = 0;
};

/// The value of an operation on elements, given the names of its operands.
inline std::string operation_text(const Speller& speller, const Fusion& fusion, const Instruction& instruction,
                                  const std::vector<std::string>& names) {
  const auto name = [&](size_t k) { return k < instruction.arity() ? names[instruction.operands[k]] : ""; };
  if (instruction.op == Op::cast) return speller.cast(fusion.operand_type(instruction), instruction.type, name(0));
  if (instruction.op == Op::where) return speller.where(instruction.type, name(0), name(1), name(2));
  return speller.apply(instruction.op, fusion.operand_type(instruction), name(0), name(1), name(2));
}

/// Writes an epilogue, and gives the name of what it stores. `input` is the value that it finishes, `load(k)` that of a
/// load, and `let(type, value)` declares a constant and names it.
template <class Load, class Let>
std::string write_epilogue(const Speller& speller, const Fusion& fusion, const std::string& input,
                           const std::vector<std::string>& scalars, const Load& load, const Let& let) {
  std::vector<std::string> names;
  for (const Instruction& each : fusion.instructions) {
    const std::string value = each.op == Op::input    ? input
                              : each.op == Op::load   ? load(each.index)
                              : each.op == Op::scalar ? speller.splat(each.type, scalars[each.index])
                                                      : operation_text(speller, fusion, each, names);
    names.push_back(let(speller.type(each.type), value));
  }
  return names[fusion.stores[0].instruction];
}

}  // namespace cleat::detail
