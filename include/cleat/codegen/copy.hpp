// Copying and filling views of any element type, on a device and to and from the host.
#pragma once

#include <cleat/core/view.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace cleat::detail {

/// Copies bit for bit between views of one type that do not overlap. `from` must broadcast to the shape of `to`.
CLEAT_API void copy_elements(const View& to, const View& from, Event* done = nullptr);
/// The same from each part to its place in `whole`. No two places overlap.
CLEAT_API void copy_parts(const View& whole, const std::vector<Layout>& places, const std::vector<View>& parts);
/// A new contiguous array with the same elements.
CLEAT_API View copy_of(const View& view, Event* done = nullptr);
/// The view itself, or a copy with elements of another type.
CLEAT_API View converted(const View& view, DType type);
/// Blocks until the elements are in `host`, in row-major order.
CLEAT_API void read_view(const View& view, void* host);
/// Sets the elements from `host`, in row-major order.
CLEAT_API void write_view(const View& view, const void* host, Event* done = nullptr);
/// Sets every element to the bytes at `element`.
CLEAT_API void fill_elements(const View& view, const void* element, Event* done = nullptr);
/// A copy on another queue. Between contexts it passes through the host, a part at a time.
CLEAT_API View copy_to(const View& view, const Queue& queue);

/// The view itself if it is contiguous, or else a copy.
inline View contiguous(const View& view) { return view.is_contiguous() ? view : copy_of(view); }

/// The input itself, or a copy on the output's queue if the two may overlap.
inline View apart_from(const View& output, const View& input, Event* done = nullptr) {
  const bool overlaps = same_memory(input.storage, output.storage) ? may_overlap(input, output)
                                                                   : share_memory(input.storage, output.storage);
  return overlaps ? copy_of({input, output.queue, input.storage, input.dtype}, done) : input;
}

/// The same bytes as unsigned integers, along one more axis if an element is several of them.
inline View as_words(View view) {
  const std::uint32_t size = view.dtype.size, word = std::min(size & (0 - size), 8U), count = size / word;
  view.dtype = {Kind::unsigned_integer, 1, word};
  if (count == 1) return view;
  view.offset *= count;
  for (size_t axis = 0; axis < view.rank(); ++axis) view.strides[axis] *= count;
  view.add_axis(count, 1);
  return view;
}

}  // namespace cleat::detail

#if CLEAT_DEFINES_API
#include <cleat/codegen/map.hpp>
#include <cleat/runtime/launch/argument.hpp>
#include <cleat/runtime/memory/transfer.hpp>

namespace cleat::detail {

inline void require_convertible(DType from, DType to) {
  if (!is_number(from) || !is_number(to))
    refuse({"elements of ", describe(from), " cannot be converted to ", describe(to)});
}

/// Runs a map whose one store is `target`, with at most one load, from `source`.
inline void run_map(const Fusion& fusion, const View& target, const Storage* source, Event* done) {
  if (target.size() == 0) return;
  Builder builder(target.queue);
  const Binding bindings[] = {{&target.storage, 0, region_of(target)}, {source}};
  map_launch(fusion, builder).enqueue(target.queue, bindings, done);
}

CLEAT_API void copy_elements(const View& to, const View& from, Event* done) {
  if (to.size() == from.size() && to.is_contiguous() && from.is_contiguous())
    return copy_bytes(to.queue, to.storage, to.byte_offset(), from.storage, from.byte_offset(), to.bytes(), done);
  const View source = as_words(from), target = as_words(to);
  run_map(conversion_of({source, source.dtype}, target, target.dtype), target, &from.storage, done);
}

CLEAT_API void copy_parts(const View& whole, const std::vector<Layout>& places, const std::vector<View>& parts) {
  constexpr size_t most_in_launch = 8, most_axes = 4;  // so that the kernel's arguments fit any device
  for (size_t first = 0, end = 0; first < parts.size(); first = end) {
    const Shape& shape = places[first].shape;
    const size_t last = std::min(parts.size(), first + (shape.rank() <= most_axes ? most_in_launch : 1));
    for (end = first + 1; end < last && places[end].shape == shape;) ++end;
    if (end == first + 1 || places[first].size() == 0) {
      copy_elements(whole.with(places[first]), parts[first]);
      continue;
    }
    Fusion fusion{as_words(parts[first]).shape};
    std::vector<Binding> bindings(end - first, {&whole.storage});
    for (size_t k = first; k < end; ++k) {
      const View source = as_words(parts[k]);
      fusion.add_store(as_words(whole.with(places[k])), fusion.add_load({source, source.dtype}));
      bindings.push_back({&parts[k].storage});
    }
    Builder builder(whole.queue);
    map_launch(fusion, builder).enqueue(whole.queue, bindings.data(), nullptr);
  }
}

CLEAT_API View copy_of(const View& view, Event* done) {
  View result = allocate_view(view.queue, view.dtype, view.shape);
  copy_elements(result, view, done);
  return result;
}

CLEAT_API View converted(const View& view, DType type) {
  if (view.dtype == type) return view;
  require_convertible(view.dtype, type);
  View result = allocate_view(view.queue, type, view.shape);
  run_map(conversion_of({view, view.dtype}, result, type), result, &view.storage, nullptr);
  return result;
}

CLEAT_API void read_view(const View& view, void* host) {
  const View packed = contiguous(view);
  download(packed.queue, packed.storage, packed.byte_offset(), host, packed.bytes());
}

CLEAT_API void write_view(const View& view, const void* host, Event* done) {
  if (view.is_contiguous()) return upload(view.queue, view.storage, view.byte_offset(), host, view.bytes(), done);
  const View packed = allocate_view(view.queue, view.dtype, view.shape);
  upload(view.queue, packed.storage, 0, host, packed.bytes(), done);
  copy_elements(view, packed, done);
}

CLEAT_API void fill_elements(const View& view, const void* element, Event* done) {
  const size_t size = view.dtype.size;
  // A CPU driver's own fill uses one core.
  if (view.bytes() >= streaming_bytes && traits(view.queue.device()).style == Style::cpu && size <= 8 &&
      size == floor_power_of_two(size)) {
    const View words = as_words(view);
    Fusion fusion{words.shape};
    fusion.add_store(words, fusion.add_scalar({words.dtype, scalar_at(words.dtype, element).whole}));
    return run_map(fusion, words, nullptr, done);
  }
  if (view.is_contiguous())
    return fill_bytes(view.queue, view.storage, view.byte_offset() / size, view.size(), element, size, done);
  const View one = allocate_view(view.queue, view.dtype, {});
  fill_elements(one, element, done);
  copy_elements(view, one, done);
}

CLEAT_API View copy_to(const View& view, const Queue& queue) {
  View result = allocate_view(queue, view.dtype, view.shape);
  if (queue.context() == view.context()) {
    copy_elements(result, view);
    return result;
  }
  const View packed = contiguous(view);
  const size_t bytes = packed.bytes();
  std::string part(std::min(bytes, size_t{64} << 20), '\0');
  for (size_t at = 0; at < bytes; at += part.size()) {
    const size_t count = std::min(part.size(), bytes - at);
    download(packed.queue, packed.storage, packed.byte_offset() + at, part.data(), count);
    upload(queue, result.storage, at, part.data(), count);
  }
  return result;
}

}  // namespace cleat::detail
#endif
