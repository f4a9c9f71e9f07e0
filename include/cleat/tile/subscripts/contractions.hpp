// Writes an einsum as a Tile function, with one contraction for each pair of tensors.
#pragma once

#include <cleat/tile/subscripts/order.hpp>
#include <cleat/tile/subscripts/subscripts.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace cleat::detail::tile {

class EinsumWriter {
 public:
  /// No size may be 0.
  EinsumWriter(const Einsum& einsum, const std::vector<Ints>& shapes) : einsum_(einsum) {
    for (size_t i = 0; i < shapes.size(); ++i) tensors_.push_back(declare(einsum.operands[i], shapes[i]));
    for (const size_t label : einsum.output) output_ |= bit(label);
  }

  std::string run() {
    std::vector<std::string> inputs;
    inputs.reserve(tensors_.size());
    for (const Tensor& tensor : tensors_) inputs.push_back(tensor.name);
    if (tensors_.size() == 1) {
      contract({tensors_[0]}, einsum_.output);
    } else {
      sum_lone_labels();
      multiply_pairs();
    }
    return cat({"function (", join(inputs, ", "), ") -> (T", names_ - 1, ") {\n", body_, "}\n"});
  }

 private:
  struct Tensor {
    std::string name;
    std::string polys;
    Labels labels;  // each once, without those of axes of size 1
    LabelSet set = 0;
  };

  static LabelSet bit(size_t label) { return LabelSet{1} << label; }

  Tensor declare(const Labels& axes, const Ints& shape) {
    Tensor tensor{cat({"T", names_++}), {}, {}};
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      append(tensor.polys, {axis == 0 ? "" : ", ", shape[axis] == 1 ? "0" : cat({"i", axes[axis]})});
      if (shape[axis] == 1 || (tensor.set & bit(axes[axis])) != 0) continue;
      tensor.labels.push_back(axes[axis]);
      tensor.set |= bit(axes[axis]);
    }
    return tensor;
  }

  Tensor contract(const std::vector<Tensor>& factors, const Labels& axes) {
    const Ints shape = einsum_.shape_of(axes);
    Tensor result = declare(axes, shape);
    std::vector<std::string> sizes, accesses;
    for (const Int size : shape) sizes.push_back(cat({size}));
    for (const Tensor& factor : factors) accesses.push_back(cat({factor.name, "[", factor.polys, "]"}));
    append(body_,
           {"  ", result.name, "[", result.polys, " : ", join(sizes, ", "), "] = +(", join(accesses, " * "), ");\n"});
    return result;
  }

  /// The labels that the output or a tensor other than these two still needs.
  LabelSet wanted_beyond(size_t a, size_t b) const {
    LabelSet wanted = output_;
    for (size_t i = 0; i < tensors_.size(); ++i) wanted |= i == a || i == b ? 0 : tensors_[i].set;
    return wanted;
  }

  static void keep(Labels& kept, const Tensor& tensor, LabelSet wanted) {
    for (const size_t label : tensor.labels) {
      if ((wanted & bit(label)) != 0) kept.push_back(label);
    }
  }

  void sum_lone_labels() {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      Labels kept;
      keep(kept, tensors_[i], wanted_beyond(i, i));
      if (kept.size() < tensors_[i].labels.size()) tensors_[i] = contract({tensors_[i]}, kept);
    }
  }

  void multiply_pairs() {
    std::vector<LabelSet> sets;
    sets.reserve(tensors_.size());
    for (const Tensor& tensor : tensors_) sets.push_back(tensor.set);
    const Order order = choose_order(sets, output_, einsum_.sizes);
    for (const auto& [first, second] : order) {
      const Tensor a = tensors_[first], b = tensors_[second];
      const LabelSet wanted = wanted_beyond(first, second);
      Labels axes;  // batch, rows, columns: the order of a matrix product
      keep(axes, a, wanted & b.set);
      keep(axes, a, wanted & ~b.set);
      keep(axes, b, wanted & ~a.set);
      tensors_[first].set = tensors_[second].set = 0;
      const bool last = tensors_.size() + 1 == sets.size() + order.size();
      tensors_.push_back(contract({a, b}, last ? einsum_.output : axes));
    }
  }

  const Einsum& einsum_;
  LabelSet output_ = 0;
  size_t names_ = 0;
  std::vector<Tensor> tensors_;  // numbered as in an Order; those that are used up have no labels
  std::string body_;
};

}  // namespace cleat::detail::tile
