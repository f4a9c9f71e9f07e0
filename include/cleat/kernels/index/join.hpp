// New arrays made of whole others: end to end, or with a border.
#pragma once

#include <cleat/codegen/copy.hpp>
#include <cleat/kernels/index/axes.hpp>

#include <cstdint>
#include <utility>
#include <vector>

namespace cleat::detail {

inline ArraySpec concatenate_spec(const std::vector<ArraySpec>& parts, std::int64_t given_axis) {
  if (parts.empty()) refuse({"concatenate needs at least one array"});
  const ArraySpec& first = parts[0];
  const size_t axis = checked_axis(given_axis, first.shape, "concatenate");
  ArraySpec whole = first;
  whole.shape[axis] = 0;
  for (const ArraySpec& part : parts) {
    Shape rest = part.shape;
    if (rest.rank() == first.shape.rank()) rest[axis] = first.shape[axis];
    if (rest != first.shape)
      refuse({"concatenate of ", to_string(first.shape), " and ", to_string(part.shape),
              ": the shapes may differ only along axis ", axis});
    if (part.dtype != first.dtype)
      refuse({"concatenate of ", describe(first.dtype), " and ", describe(part.dtype), ": use cast"});
    whole.shape[axis] =
        to_index(static_cast<std::uint64_t>(whole.shape[axis]) + static_cast<std::uint64_t>(part.shape[axis]));
    check_countable(whole.shape, "concatenate");
  }
  return whole;
}

inline View concatenate_views(const std::vector<View>& parts, std::int64_t axis) {
  std::vector<ArraySpec> specs;
  specs.reserve(parts.size());
  for (const View& part : parts) {
    require_same_context(parts[0], part, "concatenate");
    specs.push_back(spec_of(part));
  }
  const ArraySpec whole = concatenate_spec(specs, axis);
  View out = allocate_view(parts[0].queue, whole.dtype, whole.shape);
  std::vector<Layout> places;
  places.reserve(parts.size());
  Layout place = out;
  for (const View& part : parts) {
    place.shape = part.shape;
    places.push_back(place);
    place.offset += place.shape[axis] * place.strides[axis];
  }
  copy_parts(out, places, parts);
  return out;
}

/// The elements to add before and after each axis.
using PadWidths = std::vector<std::pair<std::int64_t, std::int64_t>>;

inline ArraySpec pad_spec(const ArraySpec& x, const PadWidths& widths) {
  if (widths.size() != x.shape.rank())
    refuse({"pad of ", to_string(x.shape), " needs a pair of widths for each axis, and was given ", widths.size()});
  ArraySpec padded = x;
  for (size_t axis = 0; axis < widths.size(); ++axis) {
    const auto [before, after] = widths[axis];
    if (before < 0 || after < 0)
      refuse({"pad: a width cannot be negative, and axis ", axis, " has ", before, " and ", after});
    padded.shape[axis] = to_index(saturating_add(
        saturating_add(static_cast<size_t>(before), static_cast<size_t>(after)), static_cast<size_t>(x.shape[axis])));
  }
  check_countable(padded.shape, "pad");
  return padded;
}

inline Layout inside_border(const Shape& padded, const Shape& inner, const PadWidths& widths) {
  Layout inside{inner, row_major(padded).strides};
  for (size_t axis = 0; axis < widths.size(); ++axis) inside.offset += widths[axis].first * inside.strides[axis];
  return inside;
}

inline View pad_view(const View& x, const PadWidths& widths, const void* element) {
  View out = allocate_view(x.queue, x.dtype, pad_spec(spec_of(x), widths).shape);
  fill_elements(out, element);
  copy_elements(out.with(inside_border(out.shape, x.shape, widths)), x);
  return out;
}

}  // namespace cleat::detail
