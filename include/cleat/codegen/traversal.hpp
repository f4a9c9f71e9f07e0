// The loops that visit the elements of a statement's operands, and how those move through memory in vectors.
#pragma once

#include <cleat/base/arithmetic.hpp>
#include <cleat/core/axes.hpp>

#include <algorithm>
#include <vector>

namespace cleat::detail {

enum class Lanes : char {
  adjacent = 'j',  // consecutive elements, at any address
  aligned = 'a',   // consecutive elements, and every vector is aligned: one transaction on a GPU
  spread = 's',    // far apart, so that neighbouring work-items still touch neighbouring elements
  shifted = 'h',   // consecutive, and aligned in one operand, since a row's first vector starts before the row
};

/// How an operand moves with a loop. A kernel's text depends on this, and on no extent, stride or offset.
enum class Motion : char { still = '0', unit = '1', strided = 's' };

/// Loops are numbered from the innermost. In a reduction, those that the target keeps come first.
class Traversal {
 public:
  /// `operands[0]` is a target. All broadcast to `shape`, and must outlive this.
  Traversal(const Shape& shape, std::vector<const Layout*> operands) : shape_(shape), operands_(std::move(operands)) {}

  size_t operand_count() const { return operands_.size(); }
  size_t loop_count() const { return extents_.rank(); }
  std::int64_t extent(size_t loop) const { return extents_[loop]; }
  size_t vector_loop() const { return vector_loop_; }
  unsigned width() const { return width_; }
  Lanes lanes() const { return lanes_; }

  std::int64_t stride(size_t operand, size_t loop) const {
    return axes_[loop] < 0 ? 1 : axis_stride(operand, static_cast<size_t>(axes_[loop]));
  }

  Motion motion(size_t operand, size_t loop) const {
    const std::int64_t step = stride(operand, loop);
    return step == 0 ? Motion::still : step == 1 && loop == vector_loop_ ? Motion::unit : Motion::strided;
  }

  /// The turns that the loops from `first` up to `last` make together.
  size_t turns(size_t first, size_t last) const {
    size_t count = 1;
    for (size_t loop = first; loop < last; ++loop)
      count *= loop == vector_loop_ ? ceil_div(static_cast<size_t>(extents_[loop]) + most_shift(), width_)
                                    : static_cast<size_t>(extents_[loop]);
    return count;
  }

  /// The lanes that may come before a row.
  size_t most_shift() const { return lanes_ == Lanes::shifted ? width_ - 1 : 0; }

  /// Whether an operand's vectors are aligned, if they are consecutive elements.
  bool is_aligned(size_t operand) const {
    if (lanes_ != Lanes::shifted) return lanes_ == Lanes::aligned;
    std::int64_t differences = operands_[operand]->offset - operands_[leader_]->offset;
    for (size_t loop = 0; loop < loop_count(); ++loop) differences |= stride(operand, loop) - stride(leader_, loop);
    return differences % width_ == 0;
  }
  size_t leader() const { return leader_; }

  /// Shifts the vectors, which run along the last loop, to where they are aligned in `operand`. False if some operand
  /// has gaps along that loop.
  bool shift_to(size_t operand) {
    for (size_t other = 0; other < operand_count(); ++other)
      if (motion(other, vector_loop_) == Motion::strided) return false;
    if (motion(operand, vector_loop_) == Motion::still) return false;
    lanes_ = Lanes::shifted, leader_ = operand;
    return true;
  }

  /// Adds as few loops as cover the axes in `mask`. If `guide` is an operand they follow its order in memory, and
  /// otherwise row-major order.
  void add_loops(AxisSet mask, size_t guide) {
    Shape order;
    for (size_t axis = shape_.rank(); axis-- > 0;) {
      if (!has_axis(mask, axis) || shape_[axis] == 1) continue;
      order.push_back(to_index(axis));
      for (size_t place = order.rank() - 1;
           place > 0 && lies_inside(guide, axis, static_cast<size_t>(order[place - 1])); --place)
        std::swap(order[place], order[place - 1]);
    }
    const MergedAxes merged = merge_axes(shape_, order, operands_.data(), operands_.size());
    for (size_t run = 0; run < merged.axes.rank(); ++run) {
      extents_.push_back(merged.extents[run]);
      axes_.push_back(merged.axes[run]);
    }
  }

  /// Adds a loop of one turn, so that a single element takes the same kernel as a row.
  void add_single_turn() {
    extents_.push_back(1);
    axes_.push_back(-1);
  }

  /// If an operand is transposed against the target, makes their two innermost loops the first two. Vectors along the
  /// second then use whole cache lines of one array, and the first walks along those of the other. A CPU's vectors
  /// follow the target. A GPU's follow the operand, since it suffers far more from scattered stores than loads.
  bool cross(bool on_cpu) {
    constexpr std::int64_t line = 16;
    for (size_t operand = 1; operand < operand_count(); ++operand) {
      if (extents_[0] < line || magnitude(stride(operand, 0)) < line) continue;
      for (size_t loop = 1; loop < loop_count(); ++loop) {
        if (extents_[loop] < line || magnitude(stride(operand, loop)) != 1) continue;
        for (; loop > (on_cpu ? 0U : 1U); --loop) {
          std::swap(extents_[loop], extents_[loop - 1]);
          std::swap(axes_[loop], axes_[loop - 1]);
        }
        return true;
      }
    }
    return false;
  }

  /// Runs one loop in vectors of `width` elements, or fewer if it is a short one among several.
  void vectorise(size_t loop, unsigned width, bool on_cpu, bool crossed = false) {
    vector_loop_ = loop;
    const auto length = static_cast<size_t>(extents_[loop]);
    width_ = loop_count() == 1 ? width : static_cast<unsigned>(std::min<size_t>(width, floor_power_of_two(length)));
    lanes_ = on_cpu || width_ == 1 ? Lanes::adjacent
             : all_align(crossed)  ? Lanes::aligned
             : crossed             ? Lanes::adjacent
                                   : Lanes::spread;
  }

  void append_key(std::string& key) const {
    key.append({static_cast<char>(lanes_), static_cast<char>(width_), static_cast<char>(loop_count()),
                static_cast<char>(vector_loop_)});
    for (size_t operand = 0; operand < operand_count(); ++operand)
      for (size_t loop = 0; loop < loop_count(); ++loop) key.push_back(static_cast<char>(motion(operand, loop)));
    for (size_t operand = 0; lanes_ == Lanes::shifted && operand < operand_count(); ++operand)
      key.push_back(operand == leader_ ? 'l' : is_aligned(operand) ? 'a' : 'j');
    key.push_back(';');
  }

 private:
  std::int64_t axis_stride(size_t operand, size_t axis) const {
    return broadcast_stride(*operands_[operand], shape_.rank(), axis);
  }

  bool lies_inside(size_t guide, size_t axis, size_t other) const {
    if (guide >= operand_count()) return false;
    const std::int64_t step = magnitude(axis_stride(guide, axis));
    return step != 0 && step < magnitude(axis_stride(guide, other));
  }

  bool all_align(bool may_gather) const {
    for (size_t operand = 0; operand < operand_count(); ++operand) {
      const Motion along = motion(operand, vector_loop_);
      if (along == Motion::still || (along == Motion::strided && may_gather)) continue;
      if (along == Motion::strided || operands_[operand]->offset % width_ != 0) return false;
      for (size_t loop = 0; loop < loop_count(); ++loop)
        if (loop != vector_loop_ && stride(operand, loop) % width_ != 0) return false;
    }
    return true;
  }

  Shape shape_;
  std::vector<const Layout*> operands_;
  Shape extents_, axes_;  // of each loop: its length, and its innermost axis or -1
  size_t vector_loop_ = 0, leader_ = 0;
  unsigned width_ = 1;
  Lanes lanes_ = Lanes::adjacent;
};

}  // namespace cleat::detail
