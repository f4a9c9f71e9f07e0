// The node of `matmul`.
#pragma once

#include <cleat/graph/forming/operations.hpp>
#include <cleat/graph/primitives/gemm_epilogue.hpp>
#include <cleat/kernels/gemm/product.hpp>
#include <cleat/kernels/gemm/views.hpp>

#include <memory>
#include <vector>

namespace cleat::detail {

/// Both operands have two axes or more, and the node's type.
class Product : public Producer {
 public:
  explicit Product(const GemmOptions& options) : options_(options) {}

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

inline NodePtr product_node(NodePtr a, NodePtr b, const GemmOptions& options) {
  const Shape shape = product_shape(a->shape, b->shape, "matmul");
  const DType type = common_type(operand_type_of(a), operand_type_of(b)).type;
  const DType multiplied = type == bfloat_type ? float_type : type;
  if (!is_number(type) || is_whole(type))
    refuse({"matmul of ", describe(a->type), " and ", describe(b->type),
            ": it needs floating-point or complex elements. Use cast."});
  const std::int64_t inner = a->shape.back();
  if (b->shape.rank() == 1) b = reshaped(b, {inner, 1});
  // Against one matrix, a batch is only more rows.
  if (a->shape.rank() == 1 || b->shape.rank() == 2)
    a = reshaped(a, {count_along(a->shape, (1U << (a->shape.rank() - 1)) - 1), inner});
  const std::shared_ptr<Node> node =
      new_node({Op::primitive, "matmul"}, multiplied, product_shape(a->shape, b->shape, "matmul"),
               {cast_node(a, multiplied), cast_node(b, multiplied)});
  node->producer = std::make_shared<Product>(options);
  return cast_node(reshaped(node, shape), type);
}

}  // namespace cleat::detail
