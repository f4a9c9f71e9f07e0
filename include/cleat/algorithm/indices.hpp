// Arrays of indices: checking them, and gathering by them.
#pragma once

#include <cleat/algorithm/element.hpp>
#include <cleat/algorithm/own_templates.hpp>

#include <cstdint>
#include <type_traits>

namespace cleat::detail {

template <class I>
View index_view(const I& indices) {
  using T = typename I::value_type;
  static_assert(std::is_integral_v<T> && !std::is_same_v<T, bool>,
                "cleat: indices must be integers. To select by a mask, use copy_if.");
  return view_of(indices);
}

/// The indices as int64_t, once all are known to be in `[lowest, extent)`. Blocks.
CLEAT_NOINLINE inline View checked_indices(const View& given, std::int64_t lowest, std::int64_t extent,
                                           const char* operation) {
  // A uint64_t too large for an int64_t reads as negative, and must not pass as counting from the end.
  const bool is_ulong = given.dtype == dtype_of<std::uint64_t>();
  View indices = is_ulong ? given : converted(given, dtype_of<std::int64_t>());
  indices.dtype = dtype_of<std::int64_t>();
  if (indices.size() == 0) return indices;
  const Fold* first_stray =
      own_fold("check_indices", dtype_of<std::int64_t>(),
               {"const long *index, long lowest, long extent", "index[i] >= lowest && index[i] < extent ? LONG_MAX : i",
                "min(a, b)", "LONG_MAX"});
  const std::int64_t position = read_long(first_stray->reduce({indices, is_ulong ? 0 : lowest, extent}));
  if (position == INT64_MAX) return indices;
  const View flat = flattened(indices);
  const std::int64_t index = read_long(flat.with(row_major({}, flat.offset + position)));
  const std::string text = is_ulong ? cat({static_cast<std::uint64_t>(index)}) : cat({index});
  if (extent == INT64_MAX) refuse({operation, ": ", text, ", at position ", position, ", cannot number a bin"});
  refuse({operation, ": index ", text, ", at position ", position, ", is out of range for ", extent, " elements"});
}

/// `shape` with one axis replaced by all those of `inserted`.
inline Shape with_axis_replaced(const Shape& shape, size_t axis, const Shape& inserted) {
  Shape result;
  for (size_t k = 0; k < axis; ++k) result.push_back(shape[k]);
  for (const std::int64_t extent : inserted) result.push_back(extent);
  for (size_t k = axis + 1; k < shape.rank(); ++k) result.push_back(shape[k]);
  return result;
}

/// Takes slices of `x` along an axis of the shape that it is `regarded` as. The int64_t indices are in range.
CLEAT_NOINLINE inline View gather(const View& x, const Shape& regarded, size_t axis, const View& indices) {
  View out = allocate_view(x.queue, x.dtype, with_axis_replaced(regarded, axis, indices.shape));
  if (out.size() == 0) return out;
  own_elementwise("element *out, const element *x, const long *index, long count, long extent, long inner",
                  "const long row = inner == 1 ? i : i / inner, block = row < count ? 0 : row / count;\n"
                  "const long at = index[row - block * count];\n"
                  "out[i] = x[(block * extent + (at < 0 ? at + extent : at) - row) * inner + i];",
                  moving("take", x.dtype))
      ->run({out, x, indices, indices.size(), regarded[axis], size_after(regarded, axis)});
  return out;
}

}  // namespace cleat::detail
