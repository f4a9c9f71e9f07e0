// Lays out an array's elements as NumPy's `print` does.
#pragma once

#include <cleat/array/print/numbers.hpp>
#include <cleat/codegen/copy.hpp>

#include <string>
#include <vector>

namespace cleat::detail {

inline constexpr std::int64_t edge_items = 3;

/// Lays out formatted elements, which are in row-major order. If the array is abridged they are only its edges.
class Printer {
 public:
  Printer(const Shape& shape, bool abridged, const std::vector<std::string>& words)
      : shape_(shape), abridged_(abridged), words_(words) {}

  std::string block(size_t axis) {
    const bool cut = abridged_ && shape_[axis] > 2 * edge_items;
    const size_t indent = axis + 1, inner_axes = shape_.rank() - indent;
    std::string text = "[";
    size_t column = indent;
    for (std::int64_t i = 0; i < (cut ? 2 * edge_items + 1 : shape_[axis]); ++i) {
      const std::string item = cut && i == edge_items ? "..." : inner_axes == 0 ? words_[next_++] : block(axis + 1);
      if (i > 0 && (inner_axes > 0 || column + 1 + item.size() > line_width - shape_.rank())) {
        while (text.back() == ' ') text.pop_back();
        text.append(std::max<size_t>(inner_axes, 1), '\n').append(indent, ' ');
        column = indent;
      } else if (i > 0) {
        text.push_back(' ');
        ++column;
      }
      text += item;
      column += item.size();
    }
    return text + "]";
  }

 private:
  static constexpr size_t line_width = 75;
  const Shape& shape_;
  bool abridged_;
  const std::vector<std::string>& words_;
  size_t next_ = 0;
};

/// A view of only the first and last few elements along each long axis, as far as the rank allows.
inline Layout edges_of(const Layout& whole) {
  Layout edges;
  edges.offset = whole.offset;
  for (size_t axis = 0; axis < whole.rank(); ++axis) {
    const std::int64_t extent = whole.shape[axis], stride = whole.strides[axis];
    if (extent > 2 * edge_items) edges.add_axis(2, (extent - edge_items) * stride);
    if (extent > 1) edges.add_axis(extent > 2 * edge_items ? edge_items : extent, stride);
  }
  return edges;
}

inline std::string printed(const View& view) {
  constexpr size_t most_in_full = 1000;
  if (view.size() == 0) return "[]";
  const bool abridged = view.size() > most_in_full;
  const View shown = abridged ? view.with(edges_of(view)) : view;
  std::string bytes(shown.bytes(), '\0');
  read_view(shown, bytes.data());
  if (view.rank() == 0) return lone_word(view.dtype, bytes.data());
  return Printer(view.shape, abridged, aligned_words(view.dtype, bytes)).block(0);
}

}  // namespace cleat::detail
