// One call of a hand-written kernel: its named arguments, and the OpenCL C that declares them.
#pragma once

#include <cleat/codegen/builder.hpp>
#include <cleat/codegen/spelling.hpp>
#include <cleat/kernels/index/axes.hpp>
#include <cleat/kernels/index/locator.hpp>
#include <cleat/kernels/tiling.hpp>
#include <cleat/runtime/launch/index_report.hpp>
#include <cleat/runtime/launch/launch.hpp>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace cleat::detail {

/// The type in which numbers that are kept as `stored` are added up.
inline DType summed_type(DType stored) {
  return is_whole(stored) && stored.size < 4 ? int_type : computed_type(stored);
}

/// The text's functions take CLEAT_PARAMS, and its kernel is `CLEAT_KERNEL(CLEAT_KERNEL_PARAMS)`. For an array `x` of
/// any layout, `x_type` is the type in memory and `x_at(i)` the element with a row-major index. If the array has a type
/// to be computed in, `x_get(i)` and `x_set(i, value)` convert. No array may overlap one that is written.
class Routine {
 public:
  /// One name always comes with the same text, and with arguments of the same names. All the names are literals.
  Routine(Queue queue, const char* name, std::initializer_list<const char*> text)
      : queue_(std::move(queue)), name_(name), text_(text) {
    arguments_.reserve(3 * most_arrays);
    operands_.reserve(2 * most_arrays);
  }
  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;

  const Queue& queue() const { return queue_; }

  Routine& input(const char* name, const View& view, DType computed = {}) {
    return array(name, view, Access::read, computed);
  }
  /// The kernel may read it too.
  Routine& output(const char* name, const View& view, DType computed = {}) {
    return array(name, view, Access::write, computed);
  }

  /// For a view with three axes, as `x_at(batch, row, col)` with the strides `x_batch`, `x_row` and `x_col`.
  Routine& matrices(const char* name, const View& view, Access access) {
    arguments_.push_back(accesses(storages_.at(arrays_++) = view.storage, access));
    for (const std::int64_t number : {view.offset, view.strides[0], view.strides[1], view.strides[2]})
      arguments_.push_back(value<cl_long>(number));
    operands_.push_back({name, view.dtype, {}, true, access == Access::write, {}, true});
    return *this;
  }

  /// Defines `T`, which is the type as it lies in memory, with plus(), minus(), times(), over() and root().
  Routine& computes_in(DType type) {
    field_ = type;
    return *this;
  }

  template <class T>
  Routine& scalar(const char* name, T number) {
    operands_.push_back({name, dtype_of<T>()});
    arguments_.push_back(value(number));
    return *this;
  }
  /// A `long`.
  Routine& count(const char* name, size_t number) { return scalar(name, to_index(number)); }

  Routine& define(const char* macro, Piece replacement) {
    append(macros_, {"#define ", macro, " ", replacement, "\n"});
    return *this;
  }

  /// Whole lines of `#define`s.
  Routine& define(std::string_view lines) {
    macros_ += lines;
    return *this;
  }

  /// Defines `total`, `plus(a, b)` and `zero()`. The last is -0.0, since adding 0.0 would turn -0.0 into it.
  /// With `Op::multiply` they are the product and 1.
  Routine& adds_in(DType total, Op op = Op::add) {
    total_ = total, op_ = op;
    return *this;
  }

  /// Defines `POST_STRAY(index, size)`, which makes the next wait throw. With no array, `operation` is the whole
  /// message, as of an IndexSite.
  Routine& posts_strays(const char* operation, const char* array) {
    report_ = state(queue_).stream->checks().report(raw(queue_));
    site_ = report_->number_of(array != nullptr ? IndexSite{operation, {array}} : IndexSite{operation, {}});
    return *this;
  }

  /// `ending()` gives any text that follows the routine's own, and depends only on the role and the tiling.
  template <class Ending>
  BuiltKernel& kernel(const char* role, const Tiling& tiling, const Ending& ending) const {
    std::string key = cat({"routine ", name_, role, " ", tiling.group, " ", tiling.items, macros_, report_ != nullptr});
    const auto add = [&key](DType type) { append(key, {static_cast<int>(type.kind), '.', type.size, ' '}); };
    add(total_), add(field_);
    key += operation_of(op_).name;
    for (const Operand& operand : operands_) {
      add(operand.type);
      if (operand.computed.size != 0) add(operand.computed);
      append(key, {operand.locator.rank, operand.locator.is_huge, ','});
    }
    return cached_kernel(queue_, key, [&] { return generated_source(queue_, source(role, tiling) + ending()); });
  }
  BuiltKernel& kernel(const Tiling& tiling) const {
    return kernel("", tiling, [] { return ""; });
  }

  /// Calls `enqueue(arguments)` with the values of CLEAT_PARAMS. Call it once.
  template <class Enqueue>
  void run(size_t n, Event* done, const Enqueue& enqueue) {
    if (report_) arguments_.insert(arguments_.end(), {value(report_->memory()), value(site_)});
    arguments_.push_back(value<cl_ulong>(n));
    const std::unique_lock<std::mutex> in_turn = report_ ? report_->begin_call() : std::unique_lock<std::mutex>();
    enqueue(arguments_);
    if (report_) expect_report(queue_, report_, done);
  }

  void run(BuiltKernel& built, const Grid& grid, size_t n, Event* done = nullptr) {
    run(n, done, [&](const std::vector<Argument>& arguments) { launch(queue_, built, grid, arguments, done); });
  }

 private:
  static constexpr size_t most_arrays = 7;

  struct Operand {
    const char* name;
    DType type, computed{};
    bool is_array = false, is_written = false;
    Locator locator{};
    bool is_matrices = false;
  };

  Routine& array(const char* name, const View& view, Access access, DType computed) {
    arguments_.push_back(accesses(storages_.at(arrays_++) = view.storage, access));
    arguments_.push_back(value<cl_long>(view.offset));
    operands_.push_back({name, view.dtype, computed, true, access == Access::write, bind_locator(view, arguments_)});
    return *this;
  }

  static std::string type_in_memory(const Speller& speller, DType type) {
    if (type.kind != Kind::opaque) return speller.stored_type(type);
    const size_t word = std::min<size_t>(type.size & (~type.size + 1), 8);
    std::string name = cl_name(unsigned_type(word));
    if (word == type.size) return name;
    speller.define(cat({"struct cleat_bytes", type.size, " { ", name, " word[", type.size / word, "]; };\n"}));
    return cat({"struct cleat_bytes", type.size});
  }

  static std::string conversions(const Speller& speller, const Operand& array) {
    constexpr char getter[] = R"(
CLEAT_FUNCTION @computed @name_read(@name_type stored) { const @own kept = @unpacked; return @widened; }
#define @name_get(i) @name_read(@name_at(i))
)";
    constexpr char setter[] = R"(
CLEAT_FUNCTION @name_type @name_written(@computed given) { const @own kept = @narrowed; return @packed; }
#define @name_set(i, given) (@name_at(i) = @name_written(given))
)";
    const DType own = computed_type(array.type);
    return with_fields(cat({getter, array.is_written ? setter : ""}),
                       {{"name", array.name},
                        {"computed", speller.type(array.computed)},
                        {"own", speller.type(own)},
                        {"unpacked", speller.unpack(array.type, "stored")},
                        {"widened", speller.cast(own, array.computed, "kept")},
                        {"narrowed", speller.cast(array.computed, own, "given")},
                        {"packed", speller.pack(array.type, "kept")}});
  }

  std::string addition(const Speller& speller) const {
    constexpr char text[] = R"(
typedef @type total;
CLEAT_FUNCTION total plus(total a, total b) { return @sum; }
CLEAT_FUNCTION total zero(void) { const total a = @nought; return @neutral; }
)";
    return with_fields(text, {{"type", speller.type(total_)},
                              {"sum", speller.apply(op_, total_, "a", "b")},
                              {"nought", speller.constant(converted(scalar_of(op_ == Op::add ? 0 : 1), total_))},
                              {"neutral", op_ == Op::add ? speller.apply(Op::negative, total_, "a") : "a"}});
  }

  std::string arithmetic(const Speller& speller) const {
    constexpr char text[] =
        "CLEAT_FUNCTION T @name(T a@second) { const @type x = @x, y = @y, z = @z; return @packed; }\n";
    std::string functions = cat({"typedef ", speller.stored_type(field_), " T;\n"});
    for (const auto& [name, op] : {std::pair("plus", Op::add),
                                   {"minus", Op::subtract},
                                   {"times", Op::multiply},
                                   {"over", Op::divide},
                                   {"root", Op::sqrt}})
      functions += with_fields(text, {{"name", name},
                                      {"second", op == Op::sqrt ? "" : ", T b"},
                                      {"type", speller.type(field_)},
                                      {"x", speller.unpack(field_, "a")},
                                      {"y", speller.unpack(field_, op == Op::sqrt ? "a" : "b")},
                                      {"z", speller.apply(op, field_, "x", op == Op::sqrt ? "" : "y")},
                                      {"packed", speller.pack(field_, "z")}});
    return functions;
  }

  std::string source(const char* role, const Tiling& tiling) const {
    std::string prelude = inlining_source, types, functions;
    const Speller speller(prelude, 1);
    ParameterMacros macros;
    for (size_t k = 0; k < operands_.size(); ++k) {
      const Operand& operand = operands_[k];
      const std::string name = operand.name;
      if (!operand.is_array) {
        macros.add(cl_name(operand.type), name);
        continue;
      }
      append(types, {"typedef ", type_in_memory(speller, operand.type), " ", name, "_type;\n"});
      macros.add(cat({"__global ", operand.is_written ? "" : "const ", name, "_type*"}), name, true);
      macros.add("long", name + "_offset");
      if (operand.is_matrices) {
        for (const char* axis : {"_batch", "_row", "_col"}) macros.add("long", name + axis);
        append(functions,
               {"#define ", name, "_at(cleat_z, cleat_i, cleat_j) ", name, "[", name, "_offset + (cleat_z) * ", name,
                "_batch + (cleat_i) * ", name, "_row + (cleat_j) * ", name, "_col]\n"});
        continue;
      }
      for (const std::string& parameter : operand.locator.parameters(k)) macros.add("long", parameter);
      append(functions, {operand.locator.source(k), "#define ", name, "_at(i) ", name, "[", name, "_offset + ",
                         operand.locator.rank == 0 ? "(i)" : cat({"cleat_locate", k, "(CLEAT_ARGS, i)"}), "]\n",
                         operand.computed.size == 0 ? "" : conversions(speller, operand)});
    }
    if (total_.size != 0) functions += addition(speller);
    if (field_.size != 0) functions += arithmetic(speller);
    if (report_) {
      macros.add("__global long*", "report");
      macros.add("int", "site");
      append(functions,
             {index_report_source, "#define POST_STRAY(index, size) cleat_post_stray(report, site, 0, index, size)\n"});
    }
    std::string text = cat({prelude, types, macros.source(), macros_, functions,
                            tiling_macros(cat({name_, *role == '\0' ? "" : "_", role}), tiling)});
    for (const char* part : text_) text += part;
    return text;
  }

  Queue queue_;
  const char* name_;
  std::vector<const char*> text_;
  std::vector<Operand> operands_;
  std::vector<Argument> arguments_;
  std::array<Storage, most_arrays> storages_;  // which `arguments_` point at
  size_t arrays_ = 0;
  std::string macros_;
  DType total_, field_;
  Op op_ = Op::add;
  std::shared_ptr<IndexReport> report_;
  cl_int site_ = 0;
};

}  // namespace cleat::detail
