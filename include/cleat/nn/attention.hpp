// Scaled dot-product attention.
#pragma once

#include <cleat/nn/operands.hpp>

#include <optional>

namespace cleat::nn {

struct AttentionOptions {
  /// Query `i` sees only the keys up to `i`, both counted from the first.
  bool causal = false;
  /// Bools that are true where a query sees a key, or floating-point numbers that are added to the scaled scores. It
  /// broadcasts to (batch..., queries, keys), and may be given together with `causal`.
  std::optional<Tensor> mask;
  /// By default, one over the square root of the queries' depth.
  std::optional<double> scale;
};

/// `softmax(scale * q k') v`, with memory that is linear in the lengths. Each operand is (batch..., length, depth), and
/// the batch axes broadcast. A query that sees no key gives zeros.
CLEAT_API Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionOptions& options = {});

template <class Q, class K, class V, detail::if_arrays<Q, K, V> = 0>
auto attention(const Q& q, const K& k, const V& v, const AttentionOptions& options = {}) {
  return detail::array_from<Q, K, V>(attention(Tensor(q), Tensor(k), Tensor(v), options));
}

}  // namespace cleat::nn

#if CLEAT_DEFINES_API
#include <cleat/graph/primitives/attention.hpp>

namespace cleat::nn {

CLEAT_API Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionOptions& options) {
  using detail::node_of;
  return detail::as_tensor(detail::attention_node(node_of(q), node_of(k), node_of(v),
                                                  options.mask ? node_of(*options.mask) : nullptr, options.causal,
                                                  options.scale));
}

}  // namespace cleat::nn
#endif
