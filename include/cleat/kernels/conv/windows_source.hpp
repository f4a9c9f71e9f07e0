// Where the elements of a convolution's implicit matrices lie, as OpenCL C.
#pragma once

namespace cleat::detail {

/// A is the unfolded array, which has a row for each pixel and a column for each tap and channel. An element's address
/// and its place along each axis are sums of two Spots, one from its row and one from its column. So a loader works out
/// the Spots along C once, and those along k once for each slice. It takes:
///
///   RANK      the axes
///   Offset    an unsigned type that counts the elements of any of the arrays. Its sums may wrap on the way.
///   BY_TAPS   1 if A is the transpose of the unfolded array, as for the gradient of the weights
///   ADJOINT   1 if B is the weights with their channels as columns, as for the gradient of the input
///   CACHES_A  1 if A passes through the first-level cache, where neighbouring taps find it: for very few columns
///   SCATTERS  1 if that gradient has strides. The inputs that are equal modulo the strides are then a phase, which
///             only some of the taps reach. Each is a matrix of the batch, so that nothing is multiplied by a gap.
inline constexpr char conv_windows_source[] = R"(
#define EACH_AXIS _Pragma("unroll") for (int i = RANK - 1; i >= 0; --i)

typedef struct {
  uint value, magic, shift;
} Divisor;

// PoCL's mul_hi takes four multiplications.
#if defined(__x86_64__) || defined(__aarch64__)
#define high_word(a, b) (uint)((ulong)(a) * (b) >> 32)
#else
#define high_word mul_hi
#endif

// `n` is below 2^31.
INLINE uint divide(uint n, Divisor by) { return (high_word(n, by.magic) + n) >> by.shift; }
INLINE uint take_digit(uint* n, Divisor base) {
  const uint whole = *n;
  *n = divide(whole, base);
  return whole - *n * base.value;
}

// Pixel j and tap u meet at cell `origin + j * step + u * tap_step` of the array that is unfolded.
typedef struct {
  ulong pitch, weight_pitch;
  Divisor pixels, taps;
  uint extent, origin, step, tap_step;
  // For phases. A phase's taps are `period` apart, and there are fewer if the first is not below `longer`.
  Divisor phases, stride, fewer_taps;
  uint input, dilation, period, longer, first_taps, rest_before, rotation;
} Axis;

typedef struct {
  ulong a_start, b_start, image_pitch, b_pitch, b_group;
  Divisor channels, groups;
  uint depth, unused;
  Axis axes[RANK];
} Windows;

// One matrix of the batch: a group, and a phase.
typedef struct {
  ulong a_start, b_start;
  uint group, depth, origin[RANK], first_input[RANK];
  Divisor taps[RANK];
} Layer;

INLINE void enter_phase(Layer* layer, const Windows* w, int i, uint* batch) {
  const Axis* const axis = &w->axes[i];
  uint phase = take_digit(batch, axis->phases) + axis->rotation;
  if (phase >= axis->phases.value) phase -= axis->phases.value;
  const uint carry = phase + axis->rest_before >= axis->stride.value;
  const uint wanted = phase + axis->rest_before - carry * axis->stride.value;
  uint tap = 0, back = 0;
  for (; tap < axis->first_taps; ++tap) {
    back = tap * axis->dilation;
    if (take_digit(&back, axis->stride) == wanted) break;
  }
  const bool is_longer = tap < axis->longer;
  layer->taps[i].value = is_longer ? axis->taps.value : axis->fewer_taps.value;
  layer->taps[i].magic = is_longer ? axis->taps.magic : axis->fewer_taps.magic;
  layer->taps[i].shift = is_longer ? axis->taps.shift : axis->fewer_taps.shift;
  layer->depth *= tap < axis->first_taps ? layer->taps[i].value : 0;
  layer->origin[i] += carry - back;
  layer->first_input[i] = phase;
  layer->b_start += tap * axis->weight_pitch;
}

INLINE Layer layer_of(const Windows* w, uint batch) {
  Layer layer;
  layer.group = take_digit(&batch, w->groups);
  layer.a_start = w->a_start + (ulong)layer.group * w->channels.value;
  layer.b_start = w->b_start + layer.group * w->b_group;
  layer.depth = SCATTERS ? w->channels.value : w->depth;
  EACH_AXIS layer.origin[i] = w->axes[i].origin, layer.taps[i] = w->axes[i].taps, layer.first_input[i] = 0;
#if SCATTERS
  // Mesa would not unroll this as a loop, and crashes on a variable index into an argument.
  if (RANK == 3) enter_phase(&layer, w, RANK - 1, &batch);
  enter_phase(&layer, w, 1, &batch);
  enter_phase(&layer, w, 0, &batch);
#endif
  return layer;
}

// The row of the result for a row of a phase. Past the end of an axis it is negative.
INLINE int scattered_row(const Windows* w, const Layer* layer, uint pixel) {
  uint row = 0, pitch = 1;
  bool is_inside = true;
  EACH_AXIS {
    const uint cell = layer->first_input[i] + take_digit(&pixel, w->axes[i].pixels) * w->axes[i].stride.value;
    is_inside &= cell < w->axes[i].input;
    row += cell * pitch;
    pitch *= w->axes[i].input;
  }
  return is_inside ? row + pixel * pitch : -1;
}

typedef struct {
  Offset offset;
  uint cells[RANK];
} Spot;

INLINE Spot pixel_spot(const Windows* w, const Layer* layer, uint pixel) {
  Spot spot = {0};
  EACH_AXIS {
    spot.cells[i] = layer->origin[i] + take_digit(&pixel, w->axes[i].pixels) * w->axes[i].step;
    spot.offset += (Offset)(int)spot.cells[i] * (Offset)w->axes[i].pitch;
  }
  spot.offset += pixel * (Offset)w->image_pitch;
  return spot;
}

INLINE Spot tap_spot(const Windows* w, const Layer* layer, uint index, bool in_weights) {
  Spot spot = {take_digit(&index, w->channels)};
  EACH_AXIS {
    const Axis* const axis = &w->axes[i];
    const uint tap = i > 0 ? take_digit(&index, layer->taps[i]) : index;
    spot.cells[i] = tap * axis->tap_step;
    spot.offset += in_weights ? tap * (Offset)(axis->period * axis->weight_pitch) : (Offset)(int)spot.cells[i] * (Offset)axis->pitch;
  }
  return spot;
}

// Of a row of A or a column of B.
INLINE Spot side_spot(const Windows* w, const Layer* layer, bool is_a, uint index) {
  if (is_a) return BY_TAPS ? tap_spot(w, layer, index, false) : pixel_spot(w, layer, index);
  const Spot spot = {ADJOINT ? index * (Offset)w->b_pitch : index};
  return spot;
}

INLINE Spot depth_spot(const Windows* w, const Layer* layer, bool is_a, uint index) {
  if (is_a && BY_TAPS) return pixel_spot(w, layer, index);
  if (is_a || ADJOINT) return tap_spot(w, layer, index, !is_a);
  const Spot spot = {index * (Offset)w->b_pitch};
  return spot;
}

// False in the padding, which is read as zeros.
INLINE bool is_stored(const Windows* w, bool is_a, Spot side, Spot depth) {
  bool is_inside = true;
  EACH_AXIS is_inside &= !is_a || side.cells[i] + depth.cells[i] < w->axes[i].extent;
  return is_inside;
}
)";

}  // namespace cleat::detail
