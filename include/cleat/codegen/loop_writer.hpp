// The OpenCL C that elementwise and reduction kernels have in common: parameters, indices, loads and arithmetic.
#pragma once

#include <cleat/codegen/fields.hpp>
#include <cleat/codegen/loops.hpp>
#include <cleat/codegen/spelling.hpp>

#include <string>

namespace cleat::detail {

inline constexpr char quotient_source[] = R"(
// 64-bit division is slow, and seldom needed.
static inline long quotient(long a, long b) { return (a | b) >> 32 ? a / b : (long)((uint)a / (uint)b); }
)";

/// In the text, loop `d` has the extent `nd` and the index `id`, and step `k` is `vk`. Operand `k` is at `pk`, and has
/// the stride `sk_d`. The vector loop makes `chunks` turns: lane `j` is its element `at + j * pitch`, and exists if
/// `j * pitch <= room`. A lane that does not exist repeats lane 0, so every lane computes on real data.
class StatementWriter {
 public:
  /// `named` are the names of the kernel's own numbers, separated by spaces.
  CLEAT_COLD StatementWriter(const Statement& statement, std::string_view named)
      : statement_(statement), traversal_(statement.traversal), speller_(prelude_, statement.traversal.width()) {
    for (const std::string& name : split(named, ' ')) declare_number(name);
    for (size_t loop = 0; loop < traversal_.loop_count(); ++loop) declare_number(cat({"n", loop}));
    append(setup_, {"  const long chunks = (n", traversal_.vector_loop(), " + ", width() - 1, ") / ", width(),
                    ", pitch = ", traversal_.lanes() == Lanes::spread ? "chunks" : "1", ";\n"});
    declare_operand(0, statement.target.dtype);
    for (size_t step = 0; step < statement.formula.steps().size(); ++step) write_step(step);
    append(prelude_, {"typedef struct { long at[", numbers_, "]; } Numbers;\n"});
    parameters_ += ",\n    const Numbers numbers";
  }
  StatementWriter(const StatementWriter&) = delete;
  StatementWriter& operator=(const StatementWriter&) = delete;

  const Speller& speller() const { return speller_; }
  /// Complete only once all other text has been made.
  const std::string& prelude() const { return prelude_; }
  const std::string& parameters() const { return parameters_; }
  /// For the top of the kernel. It computes the steps that are the same for every element.
  const std::string& setup() const { return setup_; }

  /// The number of turns that a loop makes.
  std::string turns(size_t loop) const { return loop == traversal_.vector_loop() ? "chunks" : cat({"n", loop}); }

  /// Declares the indices of the loops from `first` up to `last`, given the count of their turns so far.
  CLEAT_COLD std::string indices(std::string_view turn, size_t first, size_t last) const {
    if (first == last) return {};
    std::string text = cat({"    long i", first, " = ", turn, ";\n"});
    for (size_t loop = first; loop + 1 < last; ++loop) {
      append(text, {"    long i", loop + 1, " = quotient(i", loop, ", ", turns(loop), ");\n"});
      append(text, {"    i", loop, " -= i", loop + 1, " * ", turns(loop), ";\n"});
    }
    return text;
  }

  /// Declares `at` and `room`, once the vector loop's index is known.
  CLEAT_COLD std::string position() const {
    const size_t loop = traversal_.vector_loop();
    return cat({"    const long at = i", loop, " * ", traversal_.lanes() == Lanes::spread ? 1 : width(), ", room = n",
                loop, " - 1 - at;\n"});
  }

  /// Loads the operands and computes every step.
  CLEAT_COLD std::string compute() const { return cat({declarations_, by_fullness(full_, partial_), arithmetic_}); }

  /// The same where every lane is known to exist, which is never said of spread lanes.
  CLEAT_COLD std::string compute_full() const { return cat({declarations_, full_, arithmetic_}); }

  /// The address of an operand's first lane in the memory at `base`, given the loops before `loop_count`.
  CLEAT_COLD std::string address(std::string_view base, size_t operand, size_t loop_count) const {
    std::string text(base);
    for (size_t loop = loop_count; loop-- > 0;) {
      const Motion motion = traversal_.motion(operand, loop);
      if (motion == Motion::still) continue;
      append(text, {" + ", loop == traversal_.vector_loop() ? "at" : cat({"i", loop})});
      if (motion == Motion::strided) append(text, {" * s", operand, "_", loop});
    }
    return text;
  }

  /// Stores a vector at an address that moves as the target does. `may_stream` calls for a macro `STREAMED(v, p)`,
  /// which either stores a whole vector and is true, or is false.
  CLEAT_COLD std::string store(DType type, std::string_view at, std::string_view vector,
                               bool may_stream = false) const {
    if (width() == 1) return cat({"    *(", at, ") = ", speller_.pack(type, vector), ";\n"});
    std::string scatter =
        "static inline void scatter_@vector(global @element* p, long stride, long pitch, long room, @vector v) {\n";
    for (unsigned lane = 0; lane < width(); ++lane)
      append(scatter, {"  if (", lane, " * pitch <= room) p[", lane, " * pitch * stride] = v.s",
                       "0123456789abcdef"[lane], ";\n"});
    speller_.define(typed(scatter + "}\n", type));

    const char* const whole =
        !is_unit(0)  ? "      scatter_@vector(@at, @stride, pitch, @last, packed);\n"
        : may_stream ? "      if (!STREAMED(packed, (global @vector*)(@at))) *(global @pointee*)(@at) = packed;\n"
                     : "      *(global @pointee*)(@at) = packed;\n";
    const std::string text = by_fullness(whole, "      scatter_@vector(@at, @stride, pitch, room, packed);\n");
    return cat({"    {\n    const ", speller_.stored_type(type), " packed = ", speller_.pack(type, vector), ";\n",
                placed(text, type, 0, at), "    }\n"});
  }

 private:
  unsigned width() const { return traversal_.width(); }
  bool is_unit(size_t operand) const { return traversal_.motion(operand, traversal_.vector_loop()) == Motion::unit; }

  /// Fills in the types in which an element lies in memory, alone and in vectors.
  CLEAT_COLD std::string typed(std::string_view text, DType type) const {
    return with_fields(text,
                       {{"vector", speller_.stored_type(type)}, {"element", speller_.narrow().stored_type(type)}});
  }

  /// Fills in all that a load or a store of an operand needs.
  CLEAT_COLD std::string placed(std::string_view text, DType type, size_t operand, std::string_view at) const {
    const std::string stride = is_unit(operand) ? "1" : cat({"s", operand, "_", traversal_.vector_loop()});
    return with_fields(
        typed(text, type),
        {{"at", at}, {"stride", stride}, {"last", width() - 1}, {"pointee", pointee(type)}, {"k", operand}});
  }

  /// The type through which consecutive elements move as one vector.
  CLEAT_COLD std::string pointee(DType type) const {
    std::string stored = speller_.stored_type(type);
    if (traversal_.lanes() != Lanes::adjacent) return stored;
    speller_.define(cat({"typedef ", stored, " __attribute__((aligned(", type.size, "))) loose_", stored, ";\n"}));
    return "loose_" + stored;
  }

  CLEAT_COLD std::string by_fullness(const std::string& full, const std::string& partial) const {
    if (full.empty() || traversal_.lanes() == Lanes::spread) return partial;
    return cat({"    if (room >= ", width() - 1, ") {\n", full, "    } else {\n", partial, "    }\n"});
  }

  void declare_number(std::string_view name) {
    append(setup_, {"  const long ", name, " = numbers.at[", numbers_++, "];\n"});
  }

  CLEAT_COLD void declare_operand(size_t operand, DType type) {
    speller_.narrow().type(type);
    append(parameters_,
           {operand == 0 ? "global " : ",\n    global const ", speller_.narrow().stored_type(type), "* p", operand});
    append(setup_, {"  p", operand, " += numbers.at[", numbers_++, "];\n"});
    for (size_t loop = 0; loop < traversal_.loop_count(); ++loop)
      if (traversal_.motion(operand, loop) == Motion::strided) declare_number(cat({"s", operand, "_", loop}));
  }

  /// The value of a load. Any vector that it needs is loaded with the others, before the arithmetic.
  CLEAT_COLD std::string load_of(size_t operand, DType type) {
    const std::string at = address(cat({"p", operand}), operand, traversal_.loop_count());
    if (width() == 1 || traversal_.motion(operand, traversal_.vector_loop()) == Motion::still)
      return speller_.splat(type, speller_.narrow().unpack(type, cat({"*(", at, ")"})));

    std::string gather =
        "static inline @vector gather_@vector(global const @element* p, long stride, long pitch, long room) {\n  "
        "return (@vector)(p[0]";
    for (unsigned lane = 1; lane < width(); ++lane)
      append(gather, {",\n    p[", lane, " * pitch <= room ? ", lane, " * pitch * stride : 0]"});
    speller_.define(typed(gather + ");\n}\n", type));

    declarations_ += placed("    @vector m@k;\n", type, operand, at);
    full_ += placed(is_unit(operand) ? "      m@k = *(global const @pointee*)(@at);\n"
                                     : "      m@k = gather_@vector(@at, @stride, pitch, @last);\n",
                    type, operand, at);
    partial_ += placed("      m@k = gather_@vector(@at, @stride, pitch, room);\n", type, operand, at);
    return speller_.unpack(type, cat({"m", operand}));
  }

  CLEAT_COLD void write_step(size_t index) {
    const Step& step = statement_.formula.steps()[index];
    const Node& node = *step.node;
    std::string names[3], text;
    bool varies = false;
    for (size_t i = 0; i < 3 && step.operands[i] != Step::none; ++i) {
      names[i] = cat({"v", step.operands[i]});
      varies = varies || varies_[step.operands[i]] != 0;
    }
    if (node.view) {
      declare_operand(++loads_, node.type);
      text = load_of(loads_, node.type);
      varies = !address("", loads_, traversal_.loop_count()).empty();
    } else if (node.operation.op == Op::scalar) {
      append(parameters_, {", const ", cl_name(computed_type(node.type)), " c", index});
      text = speller_.parameter(node.type, cat({"c", index}));
    } else if (node.operation.op == Op::cast) {
      text = speller_.cast(node.operands[0]->type, node.type, names[0]);
    } else if (node.operation.op == Op::where) {
      text = speller_.where(node.type, names[0], names[1], names[2]);
    } else {
      text = speller_.apply(node.operation, node.operands[0]->type, names[0], names[1], names[2]);
    }
    varies_.push_back(varies ? '\1' : '\0');
    append(varies ? arithmetic_ : setup_,
           {varies ? "    " : "  ", "const ", speller_.type(node.type), " v", index, " = ", text, ";\n"});
  }

  const Statement& statement_;
  const Traversal& traversal_;
  std::string prelude_ = quotient_source;
  Speller speller_;
  std::string parameters_, setup_, declarations_, full_, partial_, arithmetic_;
  std::string varies_;  // a flag for each step
  size_t loads_ = 0, numbers_ = 0;
};

}  // namespace cleat::detail
