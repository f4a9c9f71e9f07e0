// Keeps an Expr that a loop goes on extending from growing in time, memory and kernels, by computing what it has so
// far.
#pragma once

#include <cleat/graph/evaluate.hpp>

#include <mutex>
#include <set>
#include <tuple>

namespace cleat::detail {

/// Computes the node now, and gives a load of the result that goes stale when the node would have.
inline NodePtr computed_part(const NodePtr& node, bool is_in_rounds) {
  const View value = evaluate(node);
  std::vector<std::shared_ptr<const Watch>> watches{std::make_shared<Watch>(value.storage.watches(), Region{})};
  std::set<std::tuple<const Watches*, size_t, size_t, size_t, size_t>> watched;
  for_each_node({node}, [&](const NodePtr& each) {
    for (const auto& watch : each->watches) {
      const auto [first, end, period, length] = watch->region();
      if (watch->memory() != nullptr && watched.emplace(watch->memory(), first, end, period, length).second)
        watches.push_back(watch);
    }
    return true;
  });
  const std::shared_ptr<Node> part = watched_load(value, std::move(watches));
  part->generation = is_in_rounds ? 1 : 0;
  return part;
}

/// Whether the graph alone keeps many arrays alive. It looks only once enough loads have been added.
inline bool hoards_arrays(const NodePtr& node) {
  constexpr unsigned between_looks = 24, most_hoarded = 12;
  if (node->unchecked_loads < between_looks) return false;
  unsigned hoarded = 0;
  for_each_node({node}, [&](const NodePtr& each) {
    hoarded += each->op() == Op::load && each->storage.is_unshared() ? 1U : 0U;
    return true;
  });
  if (hoarded <= most_hoarded) node->unchecked_loads = 0;
  return hoarded > most_hoarded;
}

#if CLEAT_DEFINES_API
CLEAT_API NodePtr bounded(const NodePtr& node) {
  constexpr size_t tallest = 512;
  // A round that extends what the round before has extended and computed would build a longer kernel each time.
  const bool is_in_rounds = node->was_computed && node->generation > 0 && node->weight.nodes > 2;
  const bool has_value = !node->operation.provisional && node->op() != Op::integer_power;  // whatever it meets
  if (node->height < tallest && !(has_value && (is_in_rounds || hoards_arrays(node)))) return node;

  static std::mutex mutex;
  std::unique_lock<std::mutex> lock(mutex);
  if (node->part) return node->part;
  lock.unlock();
  NodePtr part = computed_part(node, is_in_rounds);
  lock.lock();
  if (!node->part) node->part = part;
  return part;
}
#endif

}  // namespace cleat::detail
