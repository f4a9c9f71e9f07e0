// Turns a group whose contraction is a matrix product into a call of GEMM, with the rest of the group as its epilogue.
#pragma once

#include <cleat/codegen/nest/code.hpp>
#include <cleat/graph/contraction/matrix_product.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// All but the memory: the offsets of A and B count from those of their tensors.
struct GemmCall {
  GemmProblem problem;
  std::string epilogue;  // empty if there is none
  NodeIds tensors;       // A, B, then the epilogue's inputs
};

/// The epilogue's view of a cell. Sizes appear in it only where they must, so that layers share their kernels.
class EpilogueSource : public CellSource {
 public:
  EpilogueSource(Code& code, const Nest& nest, const MatrixProduct& product, std::string type,
                 std::vector<Affine> addresses)
      : code_(code), nest_(nest), product_(product), type_(std::move(type)), addresses_(std::move(addresses)) {}

  std::string load(size_t i) override {
    return code_.let(type_, cat({"load(input", i, " + (", index(addresses_[i]), "))"}));
  }

  std::string coordinate(size_t axis) override {
    return code_.let(type_, cat({"(", type_, ")(", index(Affine::variable(axis)), ")"}));
  }

 private:
  std::string index(const Affine& form) {
    std::string text = "0";
    const auto add = [&](const Variables& variables, const std::string& name) {
      if (const std::optional<Int> stride = merged_stride(nest_, variables, form)) {
        text = sum_text(text, *stride, "(long)" + name);
        return;
      }
      std::string rest = "(long)" + name;
      Int inner = extent(nest_, variables);
      for (const size_t v : variables) {
        inner /= nest_.ranges[v].count();
        const std::string coordinate = code_.let("long", cat({rest, " / ", inner}));
        rest = code_.let("long", sum_text(rest, -inner, coordinate));
        text = sum_text(text, form[v], coordinate);
      }
    };
    add(product_.batch, "batch");
    add(product_.rows, "row");
    add(product_.columns, "col");
    return text;
  }

  Code& code_;
  const Nest& nest_;
  const MatrixProduct& product_;
  std::string type_;
  std::vector<Affine> addresses_;
};

inline GemmProblem gemm_problem(const Nest& nest, const MatrixProduct& product, const std::vector<Affine>& addresses,
                                DType type) {
  const auto size = [&](const Variables& variables) { return static_cast<size_t>(extent(nest, variables)); };
  const auto matrix = [&](const Affine& address, const Variables& rows, const Variables& columns) {
    GemmMatrix result;
    result.offset = nest.at_start(address);
    result.row_stride = address[rows.back()];
    result.col_stride = address[columns.back()];
    for (size_t i = 0; i < std::min(product.batch.size(), batch_axes); ++i) {
      result.batch_strides[i] = address[product.batch[product.batch.size() - 1 - i]];
    }
    return result;
  };
  GemmProblem problem;
  problem.type = type;
  problem.m = size(product.rows);
  problem.n = size(product.columns);
  problem.k = size(product.depth);
  for (size_t i = 0; i < product.batch.size(); ++i) {
    problem.batch[std::min(i, batch_axes - 1)] *= size({product.batch[product.batch.size() - 1 - i]});
  }
  problem.a = matrix(addresses[product.left], product.rows, product.depth);
  problem.b = matrix(addresses[1 - product.left], product.depth, product.columns);
  problem.c = matrix(cell_address(nest), product.rows, product.columns);
  return problem;
}

inline std::optional<GemmCall> as_gemm_call(const Graph& graph, const std::vector<Placement>& inputs,
                                            const Group& group, const Target& target) {
  if (!group.contraction || graph[*group.contraction].partial) return std::nullopt;
  const Contraction& contraction = *graph[*group.contraction].contraction;
  const std::vector<Affine> addresses = addresses_of(graph, inputs, contraction.tensors, contraction.nest);
  const std::optional<MatrixProduct> product = as_matrix_product(contraction, addresses);
  if (!product) return std::nullopt;

  GemmCall call{gemm_problem(contraction.nest, *product, addresses, target.type),
                {},
                {contraction.tensors[product->left], contraction.tensors[1 - product->left]}};
  if (group.members.size() == 1) return call;
  call.tensors.insert(call.tensors.end(), group.loads.begin(), group.loads.end());
  Code code;
  const std::string type = cl_name(target.arithmetic());
  EpilogueSource source(code, contraction.nest, *product, type, load_addresses(graph, inputs, group));
  const std::string result = write_cell(code, graph, group, {"value", ""}, target.arithmetic(), type, source);
  call.epilogue = cat({code.text(), "  value = ", result, ";\n"});
  return call;
}

}  // namespace cleat::detail::tile
