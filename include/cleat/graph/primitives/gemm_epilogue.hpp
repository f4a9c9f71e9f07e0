// A fusion as the epilogue of a matrix product. Its strides and scalars are arguments, so that layers share kernels.
#pragma once

#include <cleat/codegen/loop_writer.hpp>
#include <cleat/kernels/gemm/problem.hpp>

#include <string>
#include <vector>

namespace cleat::detail {

/// The axes of a fusion's shape that make each index of the product, the innermost first.
struct ProductAxes {
  Shape batch, rows, columns;
};

class FusedEpilogue {
 public:
  FusedEpilogue(const Fusion& fusion, const ProductAxes& axes) : loads_(fusion.loads.size()) {
    if (fusion.instructions.size() == 1) return;
    const Speller speller(epilogue_.preamble, 1);
    ParameterWriter parameters(speller, ParameterWriter::Numbers::apart);
    for (size_t k = 0; k < loads_; ++k) {
      parameters.add_pointer(cat({"input", k}), fusion.loads[k].type, Access::read);
      numbers_.push_back(fusion.loads[k].layout.offset);
    }
    const std::vector<std::string> scalars = parameters.add_scalars(fusion.scalars);
    append_scalars(numbers_, fusion.scalars);

    std::string body;
    size_t count = 0;
    const auto let = [&](const std::string& type, const std::string& value) {
      append(body, {"  const ", type, " v", count, " = ", value, ";\n"});
      return cat({"v", count++});
    };
    const auto load = [&](size_t k) {
      const Operand& array = fusion.loads[k];
      return speller.unpack(array.type,
                            cat({"input", k, "[0", index(array.layout, axes.batch, "batch", parameters, speller),
                                 index(array.layout, axes.rows, "row", parameters, speller),
                                 index(array.layout, axes.columns, "col", parameters, speller), "]"}));
    };
    const std::string result = write_epilogue(speller, fusion, "value", scalars, load, let);
    epilogue_.code = cat({parameters.setup(), body, "  value = ", result});
    epilogue_.inputs = parameters.listed_for("X");
  }

  /// Gives the problem its epilogue, if there is one. `arguments` must outlive its launch.
  void bind(GemmProblem& problem, const Binding* loads, std::vector<Argument>& arguments) const {
    if (epilogue_.code.empty()) return;
    arguments.reserve(loads_ + numbers_.size());
    for (size_t k = 0; k < loads_; ++k) arguments.push_back(reads(*loads[k].storage));
    for (size_t k = 0; k < numbers_.size(); ++k)
      arguments.push_back(value<cl_long>(numbers_[k] + (k < loads_ ? loads[k].shift : 0)));
    problem.epilogue = &epilogue_;
    problem.epilogue_arguments = &arguments;
  }

 private:
  /// The terms of an address that one index of the product gives.
  std::string index(const Layout& layout, const Shape& axes, const char* name, ParameterWriter& parameters,
                    const Speller& speller) {
    const auto number = [&](std::int64_t value) {
      numbers_.push_back(value);
      return parameters.next_number();
    };
    const MergedAxes runs = merge_axes(layout, axes);
    std::string text, rest = cat({"(long)", name});
    for (size_t run = 0; run < runs.axes.rank(); ++run) {
      std::string coordinate = rest;
      if (run + 1 < runs.axes.rank()) {
        speller.define(quotient_source);
        const std::string extent = number(runs.extents[run]);
        rest = cat({"quotient(", rest, ", ", extent, ")"});
        coordinate = cat({"(", coordinate, " - ", rest, " * ", extent, ")"});
      }
      const std::int64_t stride = layout.strides[runs.axes[run]];
      if (stride != 0) append(text, {" + ", coordinate, stride == 1 ? "" : " * " + number(stride)});
    }
    return text;
  }

  size_t loads_;
  GemmEpilogue epilogue_;
  std::vector<std::int64_t> numbers_;
};

}  // namespace cleat::detail
