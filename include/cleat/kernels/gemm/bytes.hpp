// Products of int8_t, with sums of 32 bits.
#pragma once

#include <cleat/kernels/gemm/views.hpp>
#include <cleat/kernels/index/join.hpp>

#include <utility>

namespace cleat::detail {

inline View with_matrices_transposed(View view) {
  std::swap(view.shape[-1], view.shape[-2]);
  std::swap(view.strides[-1], view.strides[-2]);
  return view;
}

/// The rows of a view, or of a copy with zeros after each, in aligned runs of `four_bytes_type`.
inline View in_fours(View view) {
  constexpr std::int64_t run = 16;
  bool is_aligned = view.strides[-1] == 1 && view.shape[-1] % run == 0 && view.offset % run == 0;
  for (size_t axis = 0; axis + 1 < view.rank(); ++axis)
    is_aligned = is_aligned && (view.shape[axis] == 1 || (view.strides[axis] > 0 && view.strides[axis] % run == 0));
  if (!is_aligned) {
    PadWidths widths(view.rank());
    widths.back().second = (run - view.shape[-1] % run) % run;
    view = widths.back().second == 0 ? copy_of(view) : pad_view(view, widths, "");
  }
  view.dtype = four_bytes_type;
  view.offset /= 4, view.shape[-1] /= 4;
  for (size_t axis = 0; axis + 1 < view.rank(); ++axis) view.strides[axis] /= 4;
  return view;
}

/// Both have two axes or more.
inline View multiply_bytes(const View& a, const View& b, const GemmOptions& options) {
  View c = allocate_view(a.queue, int_type, product_shape(a.shape, b.shape, "matmul"));
  multiply_views(in_fours(a), with_matrices_transposed(in_fours(with_matrices_transposed(b))), c, {1, 0, options},
                 nullptr);
  return c;
}

}  // namespace cleat::detail
