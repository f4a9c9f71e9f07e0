// The node of a convolution or of one of its gradients.
#pragma once

#include <cleat/codegen/copy.hpp>
#include <cleat/graph/forming/operations.hpp>
#include <cleat/graph/primitives/gemm_epilogue.hpp>
#include <cleat/kernels/conv/convolve.hpp>

#include <array>
#include <memory>
#include <vector>

namespace cleat::detail {

/// The roles that compute the two operands of a role.
inline std::array<ConvRole, 2> operand_roles(ConvRole role) {
  return {role == ConvRole::input_gradient ? ConvRole::forward : ConvRole::input_gradient,
          role == ConvRole::weight_gradient ? ConvRole::forward : ConvRole::weight_gradient};
}

class Convolution : public Producer {
 public:
  Convolution(const ConvGeometry& geometry, ConvRole role, const GemmOptions& options)
      : geometry_(geometry), role_(role), options_(options) {}

  bool takes_epilogue(const Node& node, DType stored) const override { return stored == node.type; }
  bool works_in_place() const override { return true; }

  Action prepare(const Node& node, const std::vector<Operand>& operands, const Fusion& fusion,
                 Builder&) const override {
    return [self = *this, operands, epilogue = grouped_epilogue(fusion, node.shape.rank())](
               const Queue& queue, const Binding* bindings, Event* done) {
      const auto packed = [&](size_t k) -> ConvArray {
        const Layout& layout = operands[k].layout;
        const Binding& bound = bindings[1 + k];
        if (layout.is_contiguous()) return {*bound.storage, layout.offset + bound.shift};
        const Layout shifted{layout.shape, layout.strides, layout.offset + bound.shift};
        return {copy_of({shifted, queue, *bound.storage, operands[k].type}, done).storage};
      };
      GemmProblem problem = pointwise_problem(self.geometry_, self.role_, operands[0].type, packed(0), packed(1),
                                              {*bindings[0].storage, bindings[0].shift});
      problem.options = self.options_;
      problem.written = bindings[0].written;
      std::vector<Argument> arguments;
      epilogue.bind(problem, bindings + 3, arguments);
      convolve(queue, std::move(problem), self.geometry_, self.role_, done);
    };
  }

 private:
  /// The product's batch is the groups, so the last axis is cut in two.
  FusedEpilogue grouped_epilogue(Fusion fusion, size_t rank) const {
    const std::int64_t width = role_ == ConvRole::input_gradient ? geometry_.channels : geometry_.filters;
    for (Operand& load : fusion.loads) {
      Layout& layout = load.layout;
      layout.add_axis(width, layout.strides[rank - 1]);
      layout.shape[rank - 1] = geometry_.groups;
      layout.strides[rank - 1] *= width;
    }
    return {fusion, {{rank - 1}, axes_inside_out(rank - 1), {rank}}};
  }

  ConvGeometry geometry_;
  ConvRole role_;
  GemmOptions options_;
};

/// `a` and `b` are the other two of x, w and y, in that order, except that the gradient of the input takes y and then
/// w. They have the geometry's shapes, and are converted to their common type.
inline NodePtr convolution_node(const ConvGeometry& g, ConvRole role, NodePtr a, NodePtr b,
                                const GemmOptions& options) {
  const char* const name = role == ConvRole::input_gradient ? "conv_transpose" : "conv";
  const DType type = common_type(operand_type_of(a), operand_type_of(b)).type;
  if (!is_number(type) || is_whole(type) || is_pair(type))
    refuse({name, " of ", describe(a->type), " and ", describe(b->type),
            ": it needs half, bfloat16, float or double elements. Use cast."});
  const std::array<ConvRole, 2> roles = operand_roles(role);
  if (a->shape != conv_shape(g, roles[0]) || b->shape != conv_shape(g, roles[1]))
    refuse({name, " of ", to_string(a->shape), " and ", to_string(b->shape), ": it needs ",
            to_string(conv_shape(g, roles[0])), " and ", to_string(conv_shape(g, roles[1]))});
  check_countable(conv_shape(g, role), name);
  if (!fits_kernels(g))
    fail<Unsupported>({name, " of ", to_string(a->shape), " and ", to_string(b->shape), ": the limit is ", INT32_MAX,
                       " for the pixels of a batch, and for the weights of a filter or a channel. Work on smaller ",
                       "pieces."});

  // The sum of y times the convolution of x and w is linear in each, and each role is its gradient by one of them.
  const auto pullback = [g, role, roles, options](const Backward& back) {
    const auto array_of = [&](ConvRole wanted) {
      return wanted == role ? back.cotangents[0] : back.node->operands[wanted == roles[0] ? 0 : 1];
    };
    std::vector<NodePtr> gradients(2);
    for (size_t k = 0; k < 2; ++k) {
      const std::array<ConvRole, 2> from = operand_roles(roles[k]);
      if (back.is_wanted[k])
        gradients[k] = convolution_node(g, roles[k], array_of(from[0]), array_of(from[1]), options);
    }
    return gradients;
  };
  return producer_node(name, type, conv_shape(g, role), {cast_node(std::move(a), type), cast_node(std::move(b), type)},
                       std::make_shared<Convolution>(g, role, options), pullback);
}

}  // namespace cleat::detail
