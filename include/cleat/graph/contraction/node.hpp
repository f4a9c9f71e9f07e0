// The node of a contraction. One that views, operations and a reduction can say becomes those. The rest are matrix
// products, convolutions or loop nests, in one stage or two.
#pragma once

#include <cleat/codegen/nest/kernel_writer.hpp>
#include <cleat/codegen/nest/split.hpp>
#include <cleat/graph/contraction/convolution.hpp>
#include <cleat/graph/contraction/gemm_call.hpp>
#include <cleat/graph/contraction/gradient.hpp>

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

namespace cleat::detail::tile {

/// What an access reads, along some variables of its nest.
inline NodePtr accessed(const NodePtr& tensor, const Nest& nest, size_t access, const Variables& variables) {
  const Affine address = nest.address(access, row_major_strides(ints_of(tensor->shape)));
  Layout layout;
  layout.offset = nest.at_start(address);
  for (const size_t v : variables) layout.add_axis(nest.ranges[v].count(), address[v]);
  return view_node(tensor, layout);
}

/// Moves the loops that no limit mentions innermost, the one with the shortest steps through memory last.
inline void order_loops(Nest& nest, const std::vector<Affine>& addresses) {
  Ints steps(nest.variables());
  for (size_t v = nest.rank; v < nest.variables(); ++v) {
    for (const Affine& address : addresses) steps[v] = plus(steps[v], magnitude(address[v]));
    if (nest.is_limited(v)) steps[v] = int_limit;
    for (size_t u = v; u > nest.rank && steps[u - 1] < steps[u]; --u) {
      nest.swap_variables(u - 1, u);
      std::swap(steps[u - 1], steps[u]);
    }
  }
}

class ContractionProducer : public Producer {
 public:
  /// Each step of lowering gives nodes of a later stage.
  enum class Stage { written, ordered, partial };

  static NodePtr node(Contraction contraction, std::vector<NodePtr> operands, DType type, const Shape& shape,
                      const std::optional<Queue>& queue, Stage stage) {
    const auto producer = std::make_shared<const ContractionProducer>(std::move(contraction), stage);
    const std::shared_ptr<Node> made = producer_node(
        "a contraction", type, shape, std::move(operands), producer,
        [producer](const Backward& backward) { return ContractionGradient(producer->contraction_, backward)(); });
    made->queue = queue;
    return made;
  }

  ContractionProducer(Contraction contraction, Stage stage) : contraction_(std::move(contraction)), stage_(stage) {}

  NodePtr lowered(const Node& own, const std::vector<Operand>& operands, const Target& target) const override {
    if (stage_ != Stage::written) return nullptr;
    if (NodePtr convolution = ConvolutionFinder(contraction_, own).node()) return convolution;
    Contraction ordered = contraction_;
    order_loops(ordered.nest, addresses_of(ordered.nest, operands));
    const std::vector<Affine> addresses = addresses_of(ordered.nest, operands);
    if (!as_matrix_product(ordered, addresses)) {
      if (NodePtr packed = packed_product(own, ordered, addresses)) return packed;
      if (const std::optional<Split> split = split_nest(ordered.nest, addresses, {target, computed_type(own.type)}))
        return in_stages(own, ordered, *split);
    }
    return node(std::move(ordered), own.operands, own.type, own.shape, own.queue, Stage::ordered);
  }

  bool takes_epilogue(const Node& own, DType stored) const override {
    return computed_type(stored) == computed_type(own.type);
  }

  Action prepare(const Node& own, const std::vector<Operand>& operands, const Fusion& epilogue,
                 Builder& builder) const override {
    const std::vector<Affine> addresses = addresses_of(contraction_.nest, operands);
    if (const std::optional<MatrixProduct> product =
            stage_ == Stage::partial ? std::nullopt : as_matrix_product(contraction_, addresses))
      return GemmCall(contraction_.nest, *product, addresses, operands, epilogue, builder);
    return only_launch(nest_launch(contraction_, operands, epilogue, computed_type(own.type), builder));
  }

 private:
  /// A large product whose axes interleave, on copies of its operands in matrix order. Null where the copies would not
  /// pay, or would be larger than the operands.
  static NodePtr packed_product(const Node& own, const Contraction& contraction, const std::vector<Affine>& addresses) {
    const Nest& nest = contraction.nest;
    const std::optional<MatrixProduct> p = classify_product(contraction, addresses);
    if (!p || std::min({extent(nest, p->rows), extent(nest, p->columns), extent(nest, p->depth)}) < 32) return nullptr;
    const Ints sizes{extent(nest, p->batch), extent(nest, p->rows), extent(nest, p->columns), extent(nest, p->depth)};
    std::vector<NodePtr> sides;
    for (const bool is_left : {true, false}) {
      const size_t access = is_left ? p->left : 1 - p->left;
      const Variables variables = joined(p->batch, is_left ? joined(p->rows, p->depth) : joined(p->depth, p->columns));
      if (variables.size() > Shape::max_rank || extent(nest, variables) > to_index(own.operands[access]->size()))
        return nullptr;
      sides.push_back(reshaped(accessed(own.operands[access], nest, access, variables),
                               {sizes[0], sizes[is_left ? 1 : 3], sizes[is_left ? 3 : 2]}));
    }
    Contraction packed{contraction.reducer, TermKind::times, plain_nest(sizes, 3)};
    const std::vector<Affine> v = packed.nest.positions[0];
    packed.nest.positions = {{v[0], v[1], v[3]}, {v[0], v[3], v[2]}};
    tighten(packed.nest);
    const NodePtr product =
        node(std::move(packed), std::move(sides), own.type, {sizes[0], sizes[1], sizes[2]}, own.queue, Stage::ordered);
    return view_node(product, cells_in_order(own.shape, joined(p->batch, joined(p->rows, p->columns))));
  }

  static NodePtr in_stages(const Node& own, const Contraction& whole, const Split& split) {
    const DType type = computed_type(own.type);
    const std::vector<NodePtr> tensors(own.operands.begin(),
                                       own.operands.begin() + static_cast<std::ptrdiff_t>(whole.accesses()));
    const NodePtr parts = node({whole.reducer, whole.term, split.parts, Unreached::neutral}, tensors, type,
                               {split.cuts, own.size(), split.lanes}, own.queue, Stage::partial);
    NodePtr value = reshaped(reduced(*whole.reducer, parts, own.type, 0b101), own.shape);
    if (!whole.tracks_reach()) return value;
    return choice_node(own.type, term_counts(whole.nest, type, own.queue), value,
                       whole.unreached == Unreached::last_operand ? own.operands.back() : constant_node(0));
  }

  Contraction contraction_;
  Stage stage_;
};

/// Whether nothing would be gained by a loop nest's tiles: no term is left out, and none shares a load with another.
inline bool is_plain(const Contraction& contraction) {
  const Nest& nest = contraction.nest;
  double count = 1;
  for (const Interval& range : nest.ranges) count *= static_cast<double>(range.count());
  if (!nest.limits.empty() || nest.variables() > Shape::max_rank || count > 0x1p62 || nest.positions.empty())
    return false;
  for (const std::vector<Affine>& access : nest.positions) {
    std::vector<bool> moves(nest.variables());
    for (const Affine& position : access) {
      size_t variables = 0;
      for (size_t v = 0; v < position.depth(); ++v)
        if (position[v] != 0) moves[v] = true, ++variables;
      if (variables > 1 && nest.variables() > nest.rank) return false;
    }
    for (size_t v = 0; v < nest.variables() && nest.positions.size() > 1 && nest.variables() > nest.rank; ++v)
      if (!moves[v] && nest.ranges[v].count() > 1) return false;
  }
  return true;
}

inline NodePtr plain_contraction(const Contraction& contraction, const std::vector<NodePtr>& operands, DType type) {
  const Nest& nest = contraction.nest;
  const DType arithmetic = computed_type(type);
  Variables variables(nest.variables());
  std::iota(variables.begin(), variables.end(), 0);
  std::vector<NodePtr> x;
  x.reserve(contraction.accesses());
  for (size_t k = 0; k < contraction.accesses(); ++k) x.push_back(accessed(operands[k], nest, k, variables));
  const auto apply = [&](Op op) { return typed_node({op, "a contraction"}, arithmetic, x[0], x[1]); };
  const NodePtr terms =
      contraction.term == TermKind::single  ? x[0]
      : contraction.term == TermKind::times ? apply(Op::multiply)
      : contraction.term == TermKind::plus
          ? apply(Op::add)
          : choice_node(arithmetic, apply(Op::equal), x.size() == 3 ? x[2] : constant_node(1), constant_node(0));
  if (nest.variables() == nest.rank) return cast_node(terms, type);
  return reshaped(reduced(*contraction.reducer, terms, type, (1U << nest.variables()) - (1U << nest.rank)),
                  nest.shape());
}

/// `operands` are those of the contraction's accesses, and then any default. None is a host number. They have `type`,
/// or if that is computed in float, any type that is. `queue` may be empty.
inline NodePtr contraction_node(Contraction contraction, std::vector<NodePtr> operands, DType type,
                                const std::optional<Queue>& queue) {
  const Shape shape = contraction.nest.shape();
  if (contraction.nest.empty)
    return contraction.unreached == Unreached::last_operand ? cast_node(operands.back(), type)
                                                            : full_node(scalar_node({type}), shape, queue);
  contraction.nest.terms();  // refuses a term count that overflows
  if (is_plain(contraction)) return plain_contraction(contraction, operands, type);
  if (!contraction.tracks_reach()) operands.resize(contraction.accesses()), contraction.unreached = Unreached::neutral;
  return ContractionProducer::node(std::move(contraction), std::move(operands), type, shape, queue,
                                   ContractionProducer::Stage::written);
}

}  // namespace cleat::detail::tile
