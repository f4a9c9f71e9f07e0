// Random choices and permutations, from a source of random integers.
#pragma once

#include <cleat/numpy/indexing.hpp>
#include <cleat/tensor/random.hpp>

#include <cstdint>
#include <functional>
#include <optional>

namespace cleat {
namespace detail {

/// Gives `int64_t`s from 0 to below an end. It is called once, after the checks.
using IntegerDraw = std::function<Tensor(const Shape&, std::int64_t end)>;

CLEAT_API Tensor chosen_indices(const IntegerDraw& draw, std::int64_t count, const Shape& shape, bool replace,
                                const std::optional<Tensor>& p, Front front);

}  // namespace detail

/// As `Philox::choice`.
inline Drawn random_choice(const Tensor& state, std::int64_t count, const Shape& shape, bool replace = true,
                           const std::optional<Tensor>& p = {}) {
  Drawn drawn;
  const auto draw = [&](const Shape& wanted, std::int64_t end) {
    return (drawn = random_integers(state, wanted, detail::long_type, 0, end)).values;
  };
  const Tensor indices = detail::chosen_indices(draw, count, shape, replace, p, detail::Front::tensor);
  return {indices, drawn.state};
}

/// As `Philox::permutation`.
inline Drawn random_permutation(const Tensor& state, std::int64_t count) {
  return random_choice(state, count, count, /*replace=*/false);
}

}  // namespace cleat

#if CLEAT_DEFINES_API
namespace cleat::detail {

CLEAT_API Tensor chosen_indices(const IntegerDraw& draw, std::int64_t count, const Shape& shape, bool replace,
                                const std::optional<Tensor>& p, Front front) {
  check_extents(shape);
  const std::int64_t wanted = to_index(element_count(shape));
  if (count < 0 || (wanted > count && (!replace || count == 0)))
    refuse({"choice: ", wanted, " cannot be drawn from ", count, replace ? "" : " without replacement"});
  if (p && p->shape() != Shape{count})
    refuse({"choice from ", count, " needs a weight for each, and was given the shape ", to_string(p->shape())});
  if (wanted == 0 || (!p && replace)) return draw(shape, std::max<std::int64_t>(count, 1));
  const auto least = [&](const Tensor& keys) { return topk(keys, wanted, 0, Order::ascending).indices.reshape(shape); };
  if (!p) return least(draw(count, INT64_MAX));

  require_real(*p, "choice");
  const Tensor weights = cast(as_tensor(constant(node_of(*p))), p->dtype() == double_type ? double_type : float_type);
  const Tensor is_unfit = any(!(weights >= 0 && isfinite(weights))) || sum(weights > 0) < (replace ? 1 : wanted);
  const NodePtr zero = unless(node_of(is_unfit), "choice: a weight is negative or not finite, or too few are above 0",
                              calculus::filled(0, long_type, {}, *node_of(weights)), front);
  const Tensor shares = weights / max(weights);
  if (!replace) {
    // The first to finish of exponential clocks with these rates.
    const Tensor uniform = cast(draw(count, INT64_MAX), float_type) * (0x1p-63F - 0x1p-87F);
    return least(log(-log1p(-uniform)) - log(weights)) + as_tensor(zero);
  }
  // Whole shares add up exactly, and are so far below a draw's range that its remainder is even.
  const Tensor ends = cumsum(cast(shares / sum(shares) * 0x1p44F, long_type));
  return minimum(searchsorted(ends, draw(shape, INT64_MAX) % ends(-1), Side::right), count - 1) + as_tensor(zero);
}

}  // namespace cleat::detail
#endif
