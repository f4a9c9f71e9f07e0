// The node of `matmul`.
#pragma once

#include <cleat/graph/forming/reductions.hpp>
#include <cleat/graph/primitives/gemm_epilogue.hpp>
#include <cleat/kernels/gemm/bytes.hpp>
#include <cleat/kernels/gemm/product.hpp>
#include <cleat/kernels/gemm/views.hpp>

#include <memory>
#include <vector>

namespace cleat::detail {

/// Both operands have two axes or more, and the node's type.
class Product : public Producer {
 public:
  explicit Product(const GemmOptions& options) : options_(options) {}

  const GemmOptions& options() const { return options_; }

  bool takes_epilogue(const Node& node, DType stored) const override {
    return stored == node.type && !is_pair(stored) && node.shape.rank() <= 2 + batch_axes;
  }
  bool works_in_place() const override { return true; }

  Action prepare(const Node& node, const std::vector<Operand>& operands, const Fusion& fusion,
                 Builder&) const override {
    const size_t rank = node.shape.rank();
    return [operands, result = row_major(node.shape), terms = GemmTerms{1, 0, options_},
            is_plain = fusion.instructions.size() == 1,
            epilogue = FusedEpilogue(fusion, {axes_inside_out(rank - 2), {rank - 2}, {rank - 1}})](
               const Queue& queue, const Binding* bindings, Event* done) {
      const auto view = [&](const Layout& layout, const Binding& bound) {
        return View{
            {layout.shape, layout.strides, layout.offset + bound.shift}, queue, *bound.storage, operands[0].type};
      };
      const View c = view(result, bindings[0]), a = view(operands[0].layout, bindings[1]),
                 b = view(operands[1].layout, bindings[2]);
      if (is_plain) return multiply_views(a, b, c, terms, done);
      GemmProblem problem;
      std::vector<Argument> arguments;
      describe_product(problem, a, b, c, terms);
      epilogue.bind(problem, bindings + 3, arguments);
      gemm(queue, std::move(problem), done);
    };
  }

 private:
  GemmOptions options_;
};

/// The conjugate transpose of each matrix.
inline NodePtr adjoint_node(const NodePtr& node) {
  Layout layout = row_major(node->shape);
  std::swap(layout.shape[-1], layout.shape[-2]);
  std::swap(layout.strides[-1], layout.strides[-2]);
  const NodePtr swapped = view_node(node, layout);
  return node->type.kind == Kind::complex ? operation_node({Op::conj, "conj"}, swapped) : swapped;
}

inline NodePtr product_node(NodePtr a, NodePtr b, const GemmOptions& options);

inline NodePtr matrix_product_node(const NodePtr& a, const NodePtr& b, const GemmOptions& options) {
  const auto pullback = [options](const Backward& back) -> std::vector<NodePtr> {
    const NodePtr &left = back.node->operands[0], &right = back.node->operands[1], &cotangent = back.cotangents[0];
    return {back.is_wanted[0] ? product_node(cotangent, adjoint_node(right), options) : nullptr,
            back.is_wanted[1] ? product_node(adjoint_node(left), cotangent, options) : nullptr};
  };
  return producer_node("matmul", a->type, product_shape(a->shape, b->shape, "matmul"), {a, b},
                       std::make_shared<Product>(options), pullback);
}

/// Sums that wrap, and for bools whether any term is true. Both operands have two axes or more.
inline NodePtr whole_product_node(const NodePtr& a, const NodePtr& b, DType type) {
  const bool of_bools = type == bool_type;
  const NodePtr terms = typed_node({of_bools ? Op::bit_and : Op::multiply, "matmul"}, type,
                                   indexed(a, {ellipsis, newaxis}, Front::tensor),
                                   indexed(b, {ellipsis, newaxis, all, all}, Front::tensor));
  return reduced(of_bools ? reducers::any : reducers::sum, terms, type, 1U << (terms->shape.rank() - 2));
}

/// Whether the GEMM families take a product of whole numbers. They copy its operands, which a thin one does not repay.
inline bool is_byte_product(const Node& a, const Node& b, const GemmOptions& options) {
  const bool is_thick = std::min({a.shape[-2], a.shape[-1], b.shape[-1]}) >= 16;
  return a.type == dtype_of<std::int8_t>() && b.type == a.type && a.size() != 0 && b.size() != 0 &&
         (is_thick || options.kernel != GemmKernel::automatic);
}

inline NodePtr product_node(NodePtr a, NodePtr b, const GemmOptions& options) {
  const Shape shape = product_shape(a->shape, b->shape, "matmul");
  const DType type = common_type(operand_type_of(a), operand_type_of(b)).type;
  require_numbers(*a, "matmul"), require_numbers(*b, "matmul");
  const std::int64_t inner = a->shape.back();
  if (b->shape.rank() == 1) b = reshaped(b, {inner, 1});
  // Against one matrix, a batch is only more rows.
  if (a->shape.rank() == 1 || b->shape.rank() == 2)
    a = reshaped(a, {count_along(a->shape, (1U << (a->shape.rank() - 1)) - 1), inner});
  if (is_byte_product(*a, *b, options)) {
    const auto run = [options](const Queue&, const std::vector<View>& both) {
      return std::vector<View>{multiply_bytes(both[0], both[1], options)};
    };
    return reshaped(call_node("matmul", int_type, product_shape(a->shape, b->shape, "matmul"), {a, b}, run), shape);
  }
  if (is_whole(type)) return reshaped(whole_product_node(a, b, product_type(type)), shape);
  return reshaped(matrix_product_node(cast_node(a, type), cast_node(b, type), options), shape);
}

}  // namespace cleat::detail
