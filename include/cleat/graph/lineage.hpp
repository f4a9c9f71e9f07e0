// What a computed tensor came from. It has let go of its graph, and a gradient through it would silently lack a part.
#pragma once

#include <cleat/graph/node.hpp>

#include <algorithm>
#include <memory>
#include <vector>

namespace cleat::detail {

/// A number for an array's memory that is no node's serial.
inline std::uint64_t memory_serial(const Node& load) { return ~load.storage.watches().list->serial; }

class LineageWriter {
 public:
  void add(const NodePtr& node) {
    constexpr size_t most_inherited = 256;
    if (node->on_host || is_whole(node->type)) return;
    if (node.use_count() > 1) serials_.push_back(node->serial);  // or else no Tensor has it
    if (node->op() != Op::load) return;
    serials_.push_back(memory_serial(*node));
    if (!node->lineage || node->lineage.get() == last_parent_) return;
    last_parent_ = node->lineage.get();
    const size_t count = std::min(last_parent_->size(), most_inherited - inherited_);
    serials_.insert(serials_.end(), last_parent_->begin(), last_parent_->begin() + static_cast<std::ptrdiff_t>(count));
    inherited_ += count;
  }

  /// The load of the value of `computed`. An update of weights starts afresh, since no one differentiates through the
  /// steps of training before.
  std::shared_ptr<Node> load_of(const Node& computed, const View& value) {
    std::shared_ptr<Node> load = watched_load(value);
    if (!keeps_lineage(computed)) return load;
    if (!lineage_) {
      std::sort(serials_.begin(), serials_.end());
      serials_.erase(std::unique(serials_.begin(), serials_.end()), serials_.end());
      lineage_ = std::make_shared<const Lineage>(std::move(serials_));
    }
    load->lineage = lineage_;
    return load;
  }

  static bool keeps_lineage(const Node& computed) { return !computed.has_gradient && !is_whole(computed.type); }

 private:
  Lineage serials_;
  std::shared_ptr<const Lineage> lineage_;
  const Lineage* last_parent_ = nullptr;
  size_t inherited_ = 0;
};

}  // namespace cleat::detail
