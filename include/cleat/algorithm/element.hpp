// OpenCL C for the library's own templates: how to move an element of any type, and how to add up numbers.
#pragma once

#include <cleat/algorithm/template/signature.hpp>
#include <cleat/array/array.hpp>

#include <algorithm>
#include <cstdint>
#include <string>

namespace cleat::detail {

/// The narrower of `uint` and `ulong` that can count to `most`.
inline DType counter_type(size_t most) { return unsigned_type(most <= UINT32_MAX ? 4 : 8); }

/// Options that define `element` as plain bytes of the type's size, so that types of one size share their kernels.
CLEAT_COLD inline KernelOptions moving(const char* name, DType type) {
  const size_t word = std::min<size_t>(type.size & (~type.size + 1), 8);
  const std::string word_name = cl_name(unsigned_type(word));
  if (word == type.size) return {name, cat({"typedef ", word_name, " element;"})};
  return {name, cat({"typedef struct { ", word_name, " word[", type.size / word, "]; } element;"})};
}

/// Sums that are kept in arrays of one type. The preamble defines `stored`, that type; `total`, the type to add in;
/// and the functions `widen`, `narrow`, `plus` and `zero`.
struct Addition {
  DType total;
  KernelOptions options;
};

CLEAT_COLD inline Addition addition_in(const char* name, DType stored) {
  const bool is_half = stored == dtype_of<half>(), is_df64 = stored.kind == Kind::extended;
  const DType total = is_half ? dtype_of<float>() : stored;
  const std::string total_name = is_df64 ? cl_value_name(total) : cl_name(total);
  std::string text = cat({is_df64 ? cl_include(total) : "", "typedef ", total_name, " total;\ntypedef ",
                          is_half ? "ushort" : "total", " stored;\n"});
  text += is_half ? "total widen(stored x) { return vload_half(0, (const half*)&x); }\n"
                    "stored narrow(total x) { stored y; vstore_half(x, 0, (half*)&y); return y; }\n"
                  : "total widen(stored x) { return x; }\nstored narrow(total x) { return x; }\n";
  // Adding -0.0 changes no float, whereas adding 0.0 turns -0.0 into it.
  append(text, {"total plus(total a, total b) { return ", is_df64 ? "df64_add(a, b)" : "a + b",
                "; }\ntotal zero(void) { return ",
                is_df64              ? "df64_from_float(0.0f)"
                : total.is_integer() ? "(total)(0)"
                                     : "-(total)(0)",
                "; }\n"});
  return {total, {name, text, "", "total"}};
}

/// The same view with one axis moved to the end.
inline View with_axis_last(const View& view, size_t axis) {
  Shape axes;
  for (size_t other = 0; other < view.rank(); ++other)
    if (other != axis) axes.push_back(to_index(other));
  axes.push_back(to_index(axis));
  return view.with(transposed(view, axes));
}

/// The number of elements that one step along `axis` spans.
inline size_t size_after(const Shape& shape, size_t axis) {
  size_t size = 1;
  while (++axis < shape.rank()) size = saturating_multiply(size, static_cast<size_t>(shape[axis]));
  return size;
}

/// The elements in row-major order, contiguous and on one axis.
inline View flattened(const View& view) {
  const View dense = contiguous(view);
  return dense.with(row_major({dense.size()}, dense.offset));
}

inline std::int64_t read_long(const View& scalar) {
  std::int64_t number = 0;
  read_view(scalar, &number);
  return number;
}

template <class... A>
using if_arrays = std::enable_if_t<(is_array_like<A> && ...), int>;

}  // namespace cleat::detail
