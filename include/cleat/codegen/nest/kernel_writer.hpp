// Writes the kernel of a group: find the tile, run the loops, finish each cell, store it.
#pragma once

#include <cleat/codegen/nest/grouped_axes.hpp>
#include <cleat/codegen/nest/prelude.hpp>
#include <cleat/codegen/nest/tile_access.hpp>
#include <cleat/graph/contraction/matrix_product.hpp>

#include <string>
#include <vector>

namespace cleat::detail::tile {

/// The kernel takes the result, then a pointer and an offset for each of `tensors`.
struct KernelText {
  std::string source;
  NodeIds tensors;
  Int items = 0;
};

class KernelWriter : private CellSource {
 public:
  KernelWriter(const Graph& graph, const std::vector<Placement>& inputs, const Group& group, const Target& target)
      : graph_(graph),
        group_(group),
        target_(target),
        contraction_(group.contraction ? *graph[*group.contraction].contraction : no_contraction(graph, inputs, group)),
        axes_(ungroup(contraction_.nest)),
        nest_(axes_.nest),
        addresses_(addresses_of(graph, inputs, contraction_.tensors, nest_)),
        loads_(load_addresses(graph, inputs, group)),
        schedule_(Scheduler(nest_, group.contraction ? addresses_ : loads_, target).run()),
        access_(code_, nest_, schedule_, target),
        tensors_(contraction_.tensors) {
    tensors_.insert(tensors_.end(), group.loads.begin(), group.loads.end());
    const auto operand = [&](std::string name, NodeId id) {
      return Operand{std::move(name), target.stored(graph[id]), graph[id].shape, placement_of(graph, inputs, id)};
    };
    for (const NodeId id : tensors_) operands_.push_back(operand(cat({"in", operands_.size()}), id));
    result_ = operand("out", group.root());
    tracks_reach_ = group.contraction && needs_reach(contraction_, graph[graph[*group.contraction].operands[0]]);
  }

  KernelText run() {
    std::string parameters = cat({"global ", cl_name(result_.stored), "* restrict out"});
    for (const Operand& tensor : operands_) {
      append(parameters, {",\n    global const ", cl_name(tensor.stored), "* restrict ", tensor.name, ", long ",
                          tensor.name, "_offset"});
      code_.line({tensor.name, " += ", tensor.name, "_offset;"});
    }
    const Int items = ceil_div(schedule_.tiles(nest_), schedule_.tiles_per_item);
    const std::vector<Ints> cells = copies(0, nest_.rank);
    open_tile();
    if (group_.contraction) write_loops(cells);
    for (size_t i = 0; i < cells.size(); ++i) write_result(cells[i], i);
    code_.close();

    const char* const name = group_.contraction ? "tile_contraction" : "tile_cells";
    return {cat({prelude(target_, schedule_.width, access_.index_type()), "\nkernel void ", name, "(", parameters,
                 ") {\n", code_.text(), "}\n"}),
            tensors_, items};
  }

 private:
  static Contraction no_contraction(const Graph& graph, const std::vector<Placement>& inputs, const Group& group) {
    const Ints shape = merged_shape(graph, inputs, group);
    return {Aggregation::sum, TermKind::single, {}, plain_nest(shape, shape.size())};
  }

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
    const std::string neutral = access_.splat(real_text(neutral_value(contraction_.aggregation), target_.arithmetic()));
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
      for (size_t axis = 0; axis < operands_[i].shape.size(); ++axis) {
        const Affine& position = nest_.positions[i][axis];
        if (access_.varies(position)) access_.require(safe, {position, operands_[i].shape[axis]}, copy);
      }
      values.push_back(access_.load(operands_[i], addresses_[i], copy, safe));
    }
    const std::string value = cat({"value", cell});
    code_.line({value, " = ", TileAccess::guarded(guard, aggregated(value, term(values)), value), ";"});
    const std::string reached = cat({"reached", cell});
    if (tracks_reach_) code_.line({reached, " = ", TileAccess::guarded(guard, access_.splat("1"), reached), ";"});
  }

  std::string term(const std::vector<std::string>& x) const {
    if (x.size() < 2) return x.empty() ? access_.splat("1") : x[0];
    if (contraction_.term == TermKind::times) return cat({x[0], " * ", x[1]});
    if (contraction_.term == TermKind::plus) return cat({"(", x[0], " + ", x[1], ")"});
    return cat(
        {"(", x[0], " == ", x[1], " ? ", x.size() == 3 ? x[2] : access_.splat("1"), " : ", access_.splat("0"), ")"});
  }

  std::string aggregated(const std::string& value, const std::string& term) {
    if (contraction_.aggregation == Aggregation::sum) return cat({value, " + ", term});
    if (contraction_.aggregation == Aggregation::product) return cat({value, " * (", term, ")"});
    std::string x = code_.let(access_.type(), term);
    if (nest_.variables() == nest_.rank) return x;
    const char* const beats = contraction_.aggregation == Aggregation::minimum ? " < " : " > ";
    return cat({x, beats, value, " || ", x, " != ", x, " ? ", x, " : ", value});
  }

  void write_result(const Ints& copy, size_t cell) {
    copy_ = copy;
    const Aggregate aggregate{cat({"value", cell}), tracks_reach_ ? cat({"reached", cell}) : ""};
    const std::string value = write_cell(code_, graph_, group_, aggregate, target_.arithmetic(), access_.type(), *this);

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
                              cat({value, ".s", "0123456789abcdef"[lane]}));
      }
      code_.close();
      code_.open({"else"});
    }
    access_.store(result_, address, copy, value);
    if (shared_lanes > 0) code_.close();
    if (!owned.empty()) code_.close();
  }

  std::string load(size_t i) override {
    return access_.load(operands_[addresses_.size() + i], axes_.restated(loads_[i]), copy_);
  }

  std::string coordinate(size_t axis) override { return access_.real_index(axes_.coordinates[axis], copy_); }

  const Graph& graph_;
  const Group& group_;
  const Target& target_;
  const Contraction contraction_;
  const UngroupedNest axes_;
  const Nest& nest_;
  const std::vector<Affine> addresses_;
  const std::vector<Affine> loads_;
  const Schedule schedule_;
  Code code_;
  TileAccess access_;
  NodeIds tensors_;
  std::vector<Operand> operands_;
  Operand result_;
  bool tracks_reach_ = false;
  Ints copy_;  // of the cell being finished
};

}  // namespace cleat::detail::tile
