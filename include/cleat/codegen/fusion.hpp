// The work of one generated kernel: instructions that run at each position of a shape, and the arrays around them.
#pragma once

#include <cleat/base/lru_cache.hpp>
#include <cleat/base/scalar.hpp>
#include <cleat/codegen/reduce/reducers.hpp>
#include <cleat/codegen/type_rules.hpp>
#include <cleat/core/axes.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace cleat::detail {

/// Where the elements of an array lie, in memory that is named only when the kernel is launched.
struct Operand {
  Layout layout;
  DType type;
};

struct Instruction {
  static constexpr std::uint16_t none = UINT16_MAX;

  Op op;  // one on elements, or `load`, `scalar` or `reduce`; in an epilogue also `input`, the value that it finishes
  DType type;
  std::uint16_t operands[3] = {none, none, none};  // earlier instructions
  std::uint16_t index = 0;                         // among the loads, the scalars or the reducers

  size_t arity() const { return operands[0] == none ? 0 : operands[1] == none ? 1 : operands[2] == none ? 2 : 3; }
};

struct Fusion {
  struct Store : Operand {
    std::uint16_t instruction;
  };

  Shape shape;          // to which all the layouts broadcast
  AxisSet reduced = 0;  // the axes of a row, which every reduction runs along
  std::vector<Instruction> instructions{};
  std::vector<Store> stores{};
  std::vector<Operand> loads{};
  std::vector<Scalar> scalars{};
  std::vector<const Reducer*> reducers{};

  /// These give the place of the new instruction.
  std::uint16_t add(const Instruction& instruction) {
    instructions.push_back(instruction);
    return static_cast<std::uint16_t>(instructions.size() - 1);
  }
  std::uint16_t add_load(const Operand& load) { return add_entry(loads, load, {Op::load, load.type}); }
  std::uint16_t add_scalar(const Scalar& scalar) { return add_entry(scalars, scalar, {Op::scalar, scalar.type}); }
  std::uint16_t add_reduction(const Reducer& reducer, DType type, std::uint16_t operand) {
    return add_entry(reducers, &reducer, {Op::reduce, type, {operand, Instruction::none, Instruction::none}});
  }
  void add_store(const Layout& layout, std::uint16_t instruction) {
    stores.push_back({{layout, instructions[instruction].type}, instruction});
  }

  /// The stores and then the loads, which is the order of a kernel's pointers.
  size_t array_count() const { return stores.size() + loads.size(); }
  const Operand& array(size_t k) const { return k < stores.size() ? stores[k] : loads[k - stores.size()]; }

  DType operand_type(const Instruction& instruction) const { return instructions[instruction.operands[0]].type; }

  /// A rough cost of one position, in bytes moved.
  size_t cost() const {
    size_t sum = 1;
    for (const Instruction& each : instructions)
      sum += each.op == Op::load ? each.type.size : is_pair(each.type) ? 32 : operation_of(each.op).cost;
    return sum;
  }
  /// Whether it is cheap enough to compute and to compile that it is worth unrolling.
  bool is_light() const { return cost() < 48 && instructions.size() < 16 + reducers.size(); }

  /// Appends bytes that tell the instructions from any others. Scalars are arguments, so a new value builds nothing.
  void append_key(std::string& key) const {
    append_bytes(key, static_cast<std::uint32_t>(instructions.size() | stores.size() << 16));
    for (const Instruction& each : instructions) {
      key.append({static_cast<char>(each.op), static_cast<char>(each.type.kind), static_cast<char>(each.type.size)});
      append_bytes(key, each.operands);
    }
    for (const Store& store : stores) append_bytes(key, store.instruction);
    for (const Reducer* reducer : reducers) key.append(reducer->name).push_back(' ');
  }

 private:
  template <class T>
  std::uint16_t add_entry(std::vector<T>& entries, const T& entry, Instruction instruction) {
    instruction.index = static_cast<std::uint16_t>(entries.size());
    entries.push_back(entry);
    return add(instruction);
  }
};

}  // namespace cleat::detail
