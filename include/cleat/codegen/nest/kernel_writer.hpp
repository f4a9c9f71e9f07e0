// The loop nest emitter: a contraction and its epilogue as one kernel, with its sizes written into it.
#pragma once

#include <cleat/codegen/instruction_text.hpp>
#include <cleat/codegen/nest/grouped_axes.hpp>
#include <cleat/codegen/nest/tile_access.hpp>

#include <string>
#include <vector>

namespace cleat::detail::tile {

inline constexpr char index_helpers[] = R"(
I larger(I a, I b) { return a > b ? a : b; }
I smaller(I a, I b) { return a < b ? a : b; }
I within(I a, I first, I last) { return smaller(larger(a, first), last); }
I floor_div(I a, I b) { return (a < 0 ? a - b + 1 : a) / b; }
)";

/// The kernel's pointers are the result, the contraction's operands, and the epilogue's loads.
class KernelWriter {
 public:
  KernelWriter(const Contraction& contraction, const std::vector<Operand>& operands, const Fusion& epilogue,
               const NestTarget& target)
      : contraction_(contraction),
        epilogue_(epilogue),
        target_(target),
        axes_(ungroup(contraction.nest)),
        nest_(axes_.nest),
        addresses_(addresses_of(nest_, operands)),
        schedule_(Scheduler(nest_, addresses_, target).run()),
        speller_(prelude_, static_cast<unsigned>(schedule_.width)),
        access_(code_, nest_, schedule_, target, speller_),
        result_{epilogue.stores[0], "out"},
        tracks_reach_(contraction.tracks_reach()) {
    for (const std::vector<Operand>* list : {&operands, &epilogue.loads})
      for (const Operand& operand : *list) operands_.push_back({operand, cat({"in", operands_.size()})});
  }

  Int items() const { return ceil_div(schedule_.tiles(nest_), schedule_.tiles_per_item); }

  std::string source() {
    ParameterWriter parameters(speller_);
    parameters.add_pointer(result_.name, result_.type, Access::write, true);
    for (const NamedOperand& tensor : operands_) parameters.add_pointer(tensor.name, tensor.type, Access::read, true);
    scalars_ = parameters.add_scalars(epilogue_.scalars);
    const std::vector<Ints> cells = copies(0, nest_.rank);
    open_tile();
    write_loops(cells);
    for (size_t i = 0; i < cells.size(); ++i) write_result(cells[i], i);
    code_.close();
    const std::string index = access_.index_type();
    return cat({prelude_, "typedef ", index, " I;\ntypedef u", index, " U;\ntypedef ", speller_.widened(index),
                " IV;\n", index_helpers, parameters.numbers_type(), "\nkernel void tile_contraction(",
                parameters.list(), ") {\n", parameters.setup(), code_.text(), "}\n"});
  }

 private:
  /// Every combination of copies of the variables from `first` up to `end`.
  std::vector<Ints> copies(size_t first, size_t end) const {
    std::vector<Ints> all{Ints(nest_.variables())};
    for (size_t v = first; v < end; ++v) {
      std::vector<Ints> longer;
      for (Ints copy : all) {
        for (; copy[v] < schedule_.span(v); copy[v] += schedule_.step(v)) longer.push_back(copy);
      }
      all = std::move(longer);
    }
    return all;
  }

  /// By how many cells the last tile along an axis would overhang. It is moved back by that much, so that no read needs
  /// a test, and does not store the cells that it then shares with its neighbour.
  Int overhang(size_t axis) const {
    return schedule_.tiles_along(nest_, axis) * schedule_.span(axis) - nest_.ranges[axis].count();
  }

  void open_tile() {
    const Int tiles = schedule_.tiles(nest_);
    const Int run = schedule_.tiles_per_item;
    access_.note_index(product(nest_.shape()));
    if (run == 1) {
      code_.line({"const I tile = (I)get_global_id(0);"});
      code_.open({"if (tile < ", tiles, ")"});
    } else {
      code_.line({"const I first = (I)get_global_id(0) * ", run, ", end = smaller(first + ", run, ", ", tiles, ");"});
      code_.open({"for (I tile = first; tile < end; ++tile)"});
    }
    // Subtracting in place of `%` also keeps out an instruction, freeze, that Oclgrind cannot run.
    std::string rest = "tile";
    Int inner = tiles;
    for (size_t axis = 0; axis < nest_.rank; ++axis) {
      const Int count = schedule_.tiles_along(nest_, axis);
      if (count == 1) continue;
      inner /= count;
      const std::string number = inner == 1 ? rest : code_.let("I", cat({"(I)((U)", rest, " / ", inner, ")"}));
      if (inner > 1) rest = code_.let("I", sum_text(rest, -inner, number));
      std::string start = sum_text("0", schedule_.span(axis), number);
      if (overhang(axis) > 0) {
        code_.line({"const bool last", axis, " = ", number, " == ", count - 1, ";"});
        append(start, {" - (last", axis, " ? ", overhang(axis), " : 0)"});
      }
      code_.line({"const I ", TileAccess::variable(axis), " = ", start, ";"});
    }
  }

  void write_loops(const std::vector<Ints>& cells) {
    const std::string neutral = speller_.constant(neutral_of(contraction_.reducer->op, target_.type));
    for (size_t i = 0; i < cells.size(); ++i) {
      code_.line({access_.type(), " value", i, " = ", neutral, ";"});
      if (tracks_reach_) code_.line({access_.type(), " reached", i, " = ", access_.splat("0"), ";"});
    }

    Guard outside;
    for (const Limit& limit : nest_.limits) {
      if (limit.form.depth() <= nest_.rank && !access_.varies(limit.form)) access_.require(outside, limit, {});
    }
    size_t blocks = 0;
    if (!outside.tests.empty()) {
      code_.open({"if (", join(outside.tests, " && "), ")"});
      ++blocks;
    }
    for (size_t v = nest_.rank; v < nest_.variables(); ++v) {
      if (schedule_.copies[v] > 1) continue;
      open_loop(v);
      ++blocks;
    }
    for (const Ints& turn : copies(nest_.rank, nest_.variables())) {
      for (size_t i = 0; i < cells.size(); ++i) {
        Ints copy = turn;
        std::copy_n(cells[i].begin(), nest_.rank, copy.begin());
        write_term(copy, i);
      }
    }
    for (; blocks > 0; --blocks) code_.close();
  }

  /// A limit that is the same for the whole tile bounds its innermost loop, and costs nothing inside it.
  void open_loop(size_t v) {
    std::string first = cat({nest_.ranges[v].first});
    std::string last = cat({nest_.ranges[v].last});
    access_.note_index(plus(magnitude(nest_.ranges[v].first), magnitude(nest_.ranges[v].last)));
    for (const Limit& each : nest_.limits) {
      if (each.form.depth() != v + 1 || access_.varies(each.form)) continue;
      const Limit limit = Nest::rising(each, v);
      const Int step = limit.form[v];
      const auto bound = [&](Int shift) {
        const std::string top = access_.index(limit.form.without(v).scaled(-1).shifted(shift));
        return step == 1 ? top : cat({"floor_div(", top, ", ", step, ")"});
      };
      access_.note_index(step);
      first = code_.let("I", cat({"larger(", first, ", ", bound(step - 1), ")"}));
      last = code_.let("I", cat({"smaller(", last, ", ", bound(limit.bound - 1), ")"}));
    }
    const std::string name = TileAccess::variable(v);
    code_.open({"for (I ", name, " = ", first, "; ", name, " <= ", last, "; ++", name, ")"});
  }

  void write_term(const Ints& copy, size_t cell) {
    Guard guard;
    for (const Limit& limit : nest_.limits) {
      if (access_.varies(limit.form)) access_.require(guard, limit, copy);
    }
    if (guard.never) return;

    std::vector<std::string> values;
    for (size_t i = 0; i < addresses_.size(); ++i) {
      Guard safe;
      for (size_t axis = 0; axis < operands_[i].layout.shape.size(); ++axis) {
        const Affine& position = nest_.positions[i][axis];
        if (access_.varies(position)) access_.require(safe, {position, operands_[i].layout.shape[axis]}, copy);
      }
      values.push_back(access_.load(operands_[i], addresses_[i], copy, safe));
    }
    const std::string value = cat({"value", cell});
    code_.line({value, " = ", TileAccess::guarded(guard, aggregated(value, term(values)), value), ";"});
    const std::string reached = cat({"reached", cell});
    if (tracks_reach_) code_.line({reached, " = ", TileAccess::guarded(guard, access_.splat("1"), reached), ";"});
  }

  std::string term(const std::vector<std::string>& x) const {
    const DType type = target_.type;
    if (x.size() < 2) return x.empty() ? access_.splat("1") : x[0];
    if (contraction_.term == TermKind::times) return speller_.apply(Op::multiply, type, x[0], x[1]);
    if (contraction_.term == TermKind::plus) return speller_.apply(Op::add, type, x[0], x[1]);
    return speller_.where(type, speller_.apply(Op::equal, type, x[0], x[1]), x.size() == 3 ? x[2] : access_.splat("1"),
                          access_.splat("0"));
  }

  /// A product stays in one expression with its sum, so that the two may be fused.
  std::string aggregated(const std::string& value, const std::string& term) {
    const Op op = contraction_.reducer->op;
    if (rule_of(op) != Rule::extremum) return speller_.apply(op, target_.type, value, term);
    std::string x = code_.let(access_.type(), term);
    return nest_.variables() == nest_.rank ? x : speller_.apply(op, target_.type, x, value);
  }

  /// The value of an array that has one element for each cell.
  std::string load_beside(size_t operand, const Ints& copy) {
    return access_.load(operands_[operand], axes_.restated({ints_of(operands_[operand].layout.strides)}), copy);
  }

  void write_result(const Ints& copy, size_t cell) {
    std::string total = cat({"value", cell});
    if (tracks_reach_) {
      const bool has_default = contraction_.unreached == Unreached::last_operand;
      total = cat({"(reached", cell, " != 0 ? ", total, " : ",
                   has_default ? load_beside(addresses_.size(), copy) : access_.splat("0"), ")"});
    }
    const size_t first_load = operands_.size() - epilogue_.loads.size();
    const std::string value = write_epilogue(
        speller_, epilogue_, total, scalars_, [&](size_t k) { return load_beside(first_load + k, copy); },
        [&](const std::string& type, const std::string& text) { return code_.let(type, text); });
    std::vector<std::string> owned;
    Int shared_lanes = 0;
    for (size_t axis = 0; axis < nest_.rank; ++axis) {
      const Int shared = overhang(axis) - copy[axis];
      if (shared >= schedule_.step(axis)) {
        owned.push_back(cat({"!last", axis}));
      } else if (shared > 0) {
        shared_lanes = shared;
      }
    }
    const Affine address = cell_address(nest_);
    if (!owned.empty()) code_.open({"if (", join(owned, " && "), ")"});
    if (shared_lanes > 0) {
      code_.open({"if (last", schedule_.vector_axis, ")"});
      for (Int lane = shared_lanes; lane < schedule_.width; ++lane) {
        access_.store_element(result_, access_.index(address.shifted(lane), copy),
                              speller_.lane(value, static_cast<size_t>(lane)));
      }
      code_.close();
      code_.open({"else"});
    }
    access_.store(result_, address, copy, value);
    if (shared_lanes > 0) code_.close();
    if (!owned.empty()) code_.close();
  }

  const Contraction& contraction_;
  const Fusion& epilogue_;
  const NestTarget& target_;
  const UngroupedNest axes_;
  const Nest& nest_;
  const std::vector<Affine> addresses_;
  const Schedule schedule_;
  std::string prelude_;
  const Speller speller_;
  Code code_;
  TileAccess access_;
  NamedOperand result_;
  std::vector<NamedOperand> operands_;
  std::vector<std::string> scalars_;
  bool tracks_reach_;
};

inline Launch nest_launch(const Contraction& contraction, const std::vector<Operand>& operands, const Fusion& epilogue,
                          DType arithmetic, Builder& builder) {
  const NestTarget target(builder.target(), arithmetic);
  KernelWriter writer(contraction, operands, epilogue, target);
  const std::string source = writer.source();
  Launch launch;
  launch.program = builder.find(source, [&source]() -> const std::string& { return source; });
  launch.group = std::min(static_cast<size_t>(target.group_size), builder.group_limit(launch.program));
  launch.groups = detail::ceil_div(static_cast<size_t>(writer.items()), launch.group);
  launch.add_pointer(0, Access::write, 0);
  for (const std::vector<Operand>* list : {&operands, &epilogue.loads})
    for (const Operand& operand : *list)
      launch.add_pointer(launch.pointers.size(), Access::read, operand.layout.offset);
  append_scalars(launch.numbers, epilogue.scalars);
  return launch;
}

}  // namespace cleat::detail::tile
