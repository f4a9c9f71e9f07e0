// A contraction that is a matrix product, as a call of GEMM.
#pragma once

#include <cleat/codegen/map.hpp>
#include <cleat/graph/contraction/matrix_product.hpp>
#include <cleat/graph/primitives/gemm_epilogue.hpp>
#include <cleat/kernels/gemm/gemm.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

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

/// An Action. GEMM has one type for all three matrices, so where they differ, those of 16 bits pass through floats.
class GemmCall {
 public:
  GemmCall(const Nest& nest, const MatrixProduct& product, const std::vector<Affine>& addresses,
           const std::vector<Operand>& operands, const Fusion& fusion, Builder& builder)
      : epilogue_(fusion, {inside_out(product.batch), inside_out(product.rows), inside_out(product.columns)}),
        left_(product.left) {
    const Operand& result = fusion.stores[0];
    const bool is_uniform = operands[0].type == result.type && operands[1].type == result.type;
    const DType type = is_uniform ? result.type : computed_type(result.type);
    problem_ = gemm_problem(nest, product, addresses, type);
    for (size_t k = 0; k < 3; ++k) {
      const Operand& array = k == 0 ? result : operands[k - 1];
      const Reach reach = reach_of(array.layout);
      const Int count = reach.highest - reach.lowest + 1;
      matrix(problem_, k).offset += array.layout.offset - (array.type == type ? 0 : reach.lowest);
      if (array.type == type) continue;
      const Layout own = row_major(count, reach.lowest), scratch = row_major(count);
      conversions_[k] = map_launch(
          k == 0 ? conversion_of({scratch, type}, own, array.type) : conversion_of({own, array.type}, scratch, type),
          builder);
      scratch_bytes_[k] = static_cast<size_t>(count) * type.size;
    }
  }

  const GemmProblem& problem() const { return problem_; }

  void operator()(const Queue& queue, const Binding* bindings, Event* done) const {
    GemmProblem problem = problem_;
    for (size_t k = 0; k < 3; ++k) {
      GemmMatrix& bound = matrix(problem, k);
      bound.storage = conversions_[k] ? allocate(queue.context(), scratch_bytes_[k]) : *bindings[k].storage;
      bound.offset += conversions_[k] ? 0 : bindings[k].shift;
      const Binding widening[] = {{&bound.storage}, bindings[k]};
      if (k > 0 && conversions_[k]) conversions_[k]->enqueue(queue, widening, done);
    }
    std::vector<Argument> arguments;
    epilogue_.bind(problem, bindings + 3, arguments);
    gemm(queue, problem, done);
    const Binding rounding[] = {bindings[0], {&problem.c.storage}};
    if (conversions_[0]) conversions_[0]->enqueue(queue, rounding, done);
  }

 private:
  static Shape inside_out(const Variables& variables) { return Variables(variables.rbegin(), variables.rend()); }

  /// The matrix of the result, or of the first or the second operand.
  GemmMatrix& matrix(GemmProblem& problem, size_t binding) const {
    return binding == 0 ? problem.c : binding == 1 + left_ ? problem.a : problem.b;
  }

  FusedEpilogue epilogue_;
  size_t left_;
  GemmProblem problem_;
  std::optional<Launch> conversions_[3];
  size_t scratch_bytes_[3] = {};
};

}  // namespace cleat::detail::tile
