// Recognises the contractions that are dense convolutions or their gradients, whatever the order of their axes.
#pragma once

#include <cleat/graph/contraction/matrix_product.hpp>
#include <cleat/graph/primitives/convolution.hpp>

#include <algorithm>
#include <memory>
#include <vector>

namespace cleat::detail::tile {

/// A contraction of 16-bit floats has a float as its value. Their own kernels serve only if it is stored as they are.
class ContractedConvolution : public Convolution {
 public:
  using Convolution::Convolution;

  bool takes_epilogue(const Node& node, DType stored) const override {
    return stored == computed_type(node.type) || (node.operands[0]->type == stored && node.operands[1]->type == stored);
  }

  Action prepare(const Node& node, const std::vector<Operand>& operands, const Fusion& fusion,
                 Builder& builder) const override {
    const DType type = fusion.stores[0].type;
    std::vector<Operand> wide = operands;
    for (Operand& operand : wide)
      if (operand.type != type) operand = {row_major(operand.layout.shape), type};
    return [=, count = 3 + fusion.loads.size(), convolve = Convolution::prepare(node, wide, fusion, builder)](
               const Queue& queue, const Binding* given, Event* done) {
      std::vector<Binding> bindings(given, given + count);
      Storage copies[2];
      for (size_t k = 0; k < 2; ++k) {
        if (operands[k].type == type) continue;
        View narrow{operands[k].layout, queue, *given[1 + k].storage, operands[k].type};
        narrow.offset += given[1 + k].shift;
        bindings[1 + k] = {&(copies[k] = converted(narrow, type).storage)};
      }
      convolve(queue, bindings.data(), done);
    };
  }
};

/// One operand is *windowed*: along one to three axes it is read at a sum of a cell's coordinate and a loop.
class ConvolutionFinder {
 public:
  ConvolutionFinder(const Contraction& contraction, const Node& own) : contraction_(contraction), own_(own) {}

  /// Null if it is none, or so thin that a loop nest is as good.
  NodePtr node() {
    if (contraction_.reducer != &reducers::sum || contraction_.term != TermKind::times || contraction_.tracks_reach())
      return nullptr;
    nest_ = contraction_.nest;
    if (!find_windows() || !sort_variables()) return nullptr;
    // A window that only clips a loop's ends is padding. One that skips most of the loop is a strided gradient's.
    const bool moves =
        std::any_of(loops_.begin(), loops_.end(), [this](size_t v) { return 2 * nest_.turns(v) <= size(v); });
    const ConvRole role = moves                                           ? ConvRole::input_gradient
                          : extent(nest_, loops_) > extent(nest_, cells_) ? ConvRole::weight_gradient
                                                                          : ConvRole::forward;
    const Variables &batch = moves                       ? others_
                             : role == ConvRole::forward ? owned_
                                                         : shared_,
                    &channels = role == ConvRole::forward ? shared_ : owned_, &filters = moves ? shared_ : others_;
    ConvGeometry g{extent(nest_, batch), 1, extent(nest_, channels), extent(nest_, filters),
                   static_cast<unsigned>(axes_.size())};
    for (size_t k = 0; k < axes_.size(); ++k)
      if (!measure(k, role, g.axes[3 - axes_.size() + k])) return nullptr;
    constexpr Int thinnest = 8;
    if ((moves ? g.channels : g.filters) < thinnest || !fits_kernels(g)) return nullptr;

    const std::array<ConvRole, 2> roles = operand_roles(role);
    const NodePtr windowed = moves ? view(true, {}, joined(channels, filters)) : view(true, batch, channels);
    const NodePtr other = role == ConvRole::forward ? view(false, loops_, joined(channels, filters))
                                                    : view(false, joined(batch, loops_), filters);
    const bool is_uniform = windowed->type == own_.type && other->type == own_.type;
    const NodePtr result =
        producer_node("a contraction", is_uniform ? own_.type : computed_type(own_.type), conv_shape(g, role),
                      {reshaped(moves ? other : windowed, conv_shape(g, roles[0])),
                       reshaped(moves ? windowed : other, conv_shape(g, roles[1]))},
                      std::make_shared<ContractedConvolution>(g, role, GemmOptions{}));
    const Variables order = role == ConvRole::weight_gradient
                                ? joined(cells_, joined(channels, filters))
                                : joined(joined(batch, cells_), moves ? channels : filters);
    return cast_node(view_node(result, cells_in_order(own_.shape, order)), own_.type);
  }

 private:
  Int size(size_t v) const { return nest_.ranges[v].count(); }
  Affine& position(size_t k) { return nest_.positions[windowed_][axes_[k]]; }

  static Variables variables_of(const Affine& form) {
    Variables found;
    for (size_t v = 0; v < form.depth(); ++v)
      if (form[v] != 0) found.push_back(v);
    return found;
  }

  /// The only limits may be the ends of the windowed axes.
  bool find_windows() {
    for (size_t access = 0; access < 2; ++access) {
      for (size_t axis = 0; axis < nest_.positions[access].size(); ++axis) {
        const Variables sum = variables_of(nest_.positions[access][axis]);
        if (sum.size() < 2) continue;
        if (sum.size() > 2 || sum[0] >= nest_.rank || sum[1] < nest_.rank || (!axes_.empty() && windowed_ != access))
          return false;
        windowed_ = access;
        axes_.push_back(axis), cells_.push_back(sum[0]), loops_.push_back(sum[1]);
      }
    }
    if (axes_.empty() || axes_.size() > 3) return false;
    raw_ = row_major(own_.operands[windowed_]->shape);
    return std::all_of(nest_.limits.begin(), nest_.limits.end(), [this](const Limit& limit) {
      return std::any_of(axes_.begin(), axes_.end(), [&](size_t axis) {
        const Affine gap = Affine(limit.form).add(nest_.positions[windowed_][axis], -1);
        return gap.depth() == 0 && gap.constant == 0 && limit.bound == raw_.shape[axis];
      });
    });
  }

  bool sort_variables() {
    for (size_t v = 0; v < nest_.variables(); ++v) {
      const auto uses = [&](size_t access) {
        const std::vector<Affine>& positions = nest_.positions[access];
        return std::count_if(positions.begin(), positions.end(), [v](const Affine& each) { return each[v] != 0; });
      };
      const auto here = uses(windowed_), there = uses(1 - windowed_);
      const bool is_cell = v < nest_.rank;
      if (size(v) == 1 && here + there == 0) continue;
      if (here > 1 || there > 1 || here + there != (is_cell ? 1 : 2)) return false;
      const Variables& sliding = is_cell ? cells_ : loops_;
      if (std::find(sliding.begin(), sliding.end(), v) == sliding.end())
        (!is_cell ? shared_ : here == 1 ? owned_ : others_).push_back(v);
    }
    return axes_.size() + shared_.size() + std::max(owned_.size(), others_.size()) <= Shape::max_rank;
  }

  /// Turns the axis and its loop the way that the role has them, and crops what lies before the first window.
  bool measure(size_t k, ConvRole role, WindowAxis& axis) {
    const size_t cell = cells_[k], loop = loops_[k];
    const bool moves = role == ConvRole::input_gradient;
    std::int64_t &length = raw_.shape[axes_[k]], &step = raw_.strides[axes_[k]];
    if (position(k)[cell] < 0) {
      position(k) = position(k).scaled(-1).shifted(length - 1);
      raw_.offset += (length - 1) * std::exchange(step, -step);
    }
    if ((position(k)[loop] < 0) != moves) {
      nest_.substitute(loop, Affine::variable(loop).scaled(-1));
      nest_.ranges[loop] = {-nest_.ranges[loop].last, -nest_.ranges[loop].first};
    }
    const Int start = nest_.at_start(position(k)), by_cell = position(k)[cell], by_loop = position(k)[loop];
    if (!moves && start > 0) raw_.offset += start * step, length -= start;
    const Int before = std::max<Int>(-start, 0);
    axis = moves                       ? WindowAxis{size(cell), size(loop), length, -by_loop, 1, start}
           : role == ConvRole::forward ? WindowAxis{length, size(cell), size(loop), by_cell, by_loop, before}
                                       : WindowAxis{length, size(loop), size(cell), by_loop, by_cell, before};
    const Interval reach = position(k).over(nest_.ranges);
    return length > 0 && (!moves || (by_cell == 1 && start >= 0)) && plus(reach.last, -reach.first) < INT32_MAX / 2;
  }

  /// An operand along some variables. The windowed one has its windowed axes whole, between the two lists.
  NodePtr view(bool is_windowed, const Variables& first, const Variables& last) const {
    const size_t access = is_windowed ? windowed_ : 1 - windowed_;
    Ints strides = row_major_strides(ints_of(own_.operands[access]->shape));
    for (size_t k = 0; is_windowed && k < axes_.size(); ++k) strides[axes_[k]] = 0;
    const Affine address = nest_.address(access, strides);
    Layout layout;
    layout.offset = nest_.at_start(address) + (is_windowed ? raw_.offset : 0);
    for (const size_t v : first) layout.add_axis(size(v), address[v]);
    for (size_t k = 0; is_windowed && k < axes_.size(); ++k)
      layout.add_axis(raw_.shape[axes_[k]], raw_.strides[axes_[k]]);
    for (const size_t v : last) layout.add_axis(size(v), address[v]);
    return view_node(own_.operands[access], layout);
  }

  const Contraction& contraction_;
  const Node& own_;
  Nest nest_;
  size_t windowed_ = 0;
  Layout raw_;                // of the windowed operand
  std::vector<size_t> axes_;  // its windowed axes
  Variables cells_, loops_;   // along each of those
  Variables owned_, others_;  // the other cells: those of the windowed operand, and of the other
  Variables shared_;          // the other loops
};

}  // namespace cleat::detail::tile
