// Recognises the contractions that are matrix products, and packs those whose axes lie in an awkward order.
#pragma once

#include <cleat/codegen/nest/contraction.hpp>
#include <cleat/kernels/gemm/problem.hpp>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace cleat::detail::tile {

/// Variables of a nest that together make one index of a matrix product, the slowest first.
using Variables = std::vector<size_t>;

struct MatrixProduct {
  Variables batch, rows, columns, depth;
  size_t left = 0;  // the access that is A; the other is B
};

inline Int extent(const Nest& nest, const Variables& variables) {
  Int count = 1;
  for (const size_t v : variables) count = times(count, nest.ranges[v].count());
  return count;
}

inline Variables joined(Variables first, const Variables& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Where the cells lie in an array whose axes are these coordinates of theirs.
inline Layout cells_in_order(const Shape& shape, const Variables& order) {
  Layout layout = canonical(row_major(shape));
  Int stride = 1;
  for (size_t k = order.size(); k-- > 0; stride *= shape[order[k]]) layout.strides[order[k]] = stride;
  return layout;
}

/// The step of `address` along `variables` taken as one index, or nothing if the steps are uneven.
inline std::optional<Int> merged_stride(const Nest& nest, const Variables& variables, const Affine& address) {
  for (size_t i = 1; i < variables.size(); ++i) {
    if (address[variables[i - 1]] != times(address[variables[i]], nest.ranges[variables[i]].count())) {
      return std::nullopt;
    }
  }
  return variables.empty() ? 0 : address[variables.back()];
}

/// Sorts the variables of a sum of products by the accesses that depend on them. Products with a thin side are left
/// to the general kernels, which do not pad them to whole tiles.
inline std::optional<MatrixProduct> classify_product(const Contraction& contraction, const std::vector<Affine>& at) {
  const Nest& nest = contraction.nest;
  if (contraction.reducer != &reducers::sum || contraction.term != TermKind::times || !nest.limits.empty()) {
    return std::nullopt;
  }
  MatrixProduct product;
  for (size_t v = 0; v < nest.variables(); ++v) {
    if (nest.ranges[v].count() == 1) continue;
    (v >= nest.rank  ? product.depth
     : at[1][v] == 0 ? product.rows
     : at[0][v] == 0 ? product.columns
                     : product.batch)
        .push_back(v);
  }
  constexpr Int thinnest = 4;
  for (const Variables* side : {&product.rows, &product.columns, &product.depth}) {
    if (extent(nest, *side) < thinnest) return std::nullopt;
  }
  if (product.rows.back() > product.columns.back()) {  // keep the rows of C contiguous
    std::swap(product.rows, product.columns);
    product.left = 1;
  }
  return product;
}

/// The contraction as one call of GEMM on its tensors as they lie, if it can be that. `at` has their addresses.
inline std::optional<MatrixProduct> as_matrix_product(const Contraction& contraction, std::vector<Affine> at) {
  std::optional<MatrixProduct> product = classify_product(contraction, at);
  if (!product) return std::nullopt;
  const Nest& nest = contraction.nest;
  at.push_back(cell_address(nest));
  const auto merges = [&](const Variables& variables) {
    return std::all_of(at.begin(), at.end(),
                       [&](const Affine& address) { return merged_stride(nest, variables, address).has_value(); });
  };
  // Slow axes that do not merge with the rest, such as the images of a strided convolution, count as a batch.
  for (Variables* side : {&product->rows, &product->columns}) {
    while (!merges(*side)) {
      product->batch.push_back(side->front());
      side->erase(side->begin());
      if (extent(nest, *side) < 16) return std::nullopt;
    }
  }
  std::sort(product->batch.begin(), product->batch.end());
  if ((product->batch.size() > batch_axes && !merges(product->batch)) || !merges(product->depth)) return std::nullopt;
  return product;
}

}  // namespace cleat::detail::tile
