// A convolution or one of its gradients as a matrix product whose operands are never unfolded.
#pragma once

#include <cleat/kernels/conv/geometry.hpp>
#include <cleat/kernels/conv/loaders.hpp>
#include <cleat/kernels/conv/windows_source.hpp>
#include <cleat/kernels/gemm/reshape.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>

namespace cleat::detail {

/// The kernels' `Divisor`, `Axis` and `Windows`.
struct DivisorArgument {
  cl_uint value, magic, shift;
};
struct AxisArgument {
  cl_ulong pitch, weight_pitch;
  DivisorArgument pixels, taps;
  cl_uint extent, origin, step, tap_step;
  DivisorArgument phases, stride, fewer_taps;
  cl_uint input, dilation, period, longer, first_taps, rest_before, rotation;
};
struct WindowsArgument {
  cl_ulong a_start, b_start, image_pitch, b_pitch, b_group;
  DivisorArgument channels, groups;
  cl_uint depth, unused;
  AxisArgument axes[3];
};

/// Granlund and Montgomery's division by a multiplication and a shift.
inline DivisorArgument divisor_argument(std::int64_t number) {
  const auto value = static_cast<std::uint64_t>(std::max<std::int64_t>(number, 1));
  cl_uint shift = 0;
  while (std::uint64_t{1} << shift < value) ++shift;
  return {static_cast<cl_uint>(value), static_cast<cl_uint>((((std::uint64_t{1} << shift) - value) << 32) / value + 1),
          shift};
}

/// Without its pitches. The gradient of the input slides over y, backwards and by single steps.
inline AxisArgument axis_argument(const WindowAxis& axis, ConvRole role) {
  const auto word = [](std::int64_t number) { return static_cast<cl_uint>(number); };
  AxisArgument own{};
  if (role != ConvRole::input_gradient) {
    own.pixels = divisor_argument(axis.output), own.taps = divisor_argument(axis.window);
    own.extent = word(axis.input), own.origin = word(-axis.before);
    own.step = word(axis.stride), own.tap_step = word(axis.dilation);
    return own;
  }
  const std::int64_t stride = axis.stride, common = std::gcd(stride, axis.dilation), period = stride / common;
  const std::int64_t rest = (axis.before % stride + stride) % stride;
  own.pixels = divisor_argument((axis.input + stride - 1) / stride);
  own.taps = divisor_argument((axis.window + period - 1) / period);
  own.extent = word(axis.output), own.origin = word((axis.before - rest) / stride);
  own.step = 1, own.tap_step = word(-axis.dilation / common);
  own.phases = divisor_argument(std::min(stride, axis.input));
  own.stride = divisor_argument(stride), own.fewer_taps = divisor_argument(axis.window / period);
  own.input = word(axis.input), own.dilation = word(axis.dilation), own.period = word(period);
  own.longer = word(axis.window % period), own.first_taps = word(std::min(axis.window, period));
  own.rest_before = word(rest);
  // The phase of the first tap has the most taps, and so starts first.
  own.rotation = word(stride <= axis.input ? (stride - rest) % stride : 0);
  return own;
}

/// One of the two operands or the result, which is contiguous.
struct ConvArray {
  Storage storage;
  std::int64_t offset = 0;
};

/// The product as if the window were one tap that is never padded. Its batch is the groups.
inline GemmProblem pointwise_problem(const ConvGeometry& g, ConvRole role, DType type, const ConvArray& a,
                                     const ConvArray& b, const ConvArray& c) {
  const auto matrix = [&](const ConvArray& array, std::int64_t width) {
    return GemmMatrix{array.storage, array.offset, g.groups * width, 1, {g.groups > 1 ? width : 0}};
  };
  const auto count = [](std::int64_t number) { return static_cast<size_t>(number); };
  const size_t channels = count(g.channels), filters = count(g.filters), taps = count(taps_of(g));
  GemmProblem p;
  p.type = type;
  p.batch[0] = count(g.groups);
  if (role == ConvRole::forward) {
    p.m = count(output_pixels(g)), p.n = filters, p.k = taps * channels;
    p.a = matrix(a, g.channels), p.b = matrix(b, g.filters), p.c = matrix(c, g.filters);
  } else if (role == ConvRole::input_gradient) {
    p.m = count(input_pixels(g)), p.n = channels, p.k = taps * filters;
    p.a = matrix(a, g.filters), p.b = transposed(matrix(b, g.filters)), p.c = matrix(c, g.channels);
  } else {
    p.m = taps * channels, p.n = filters, p.k = count(output_pixels(g));
    p.a = transposed(matrix(a, g.channels)), p.b = matrix(b, g.filters), p.c = matrix(c, g.filters);
  }
  return p;
}

/// Makes a `pointwise_problem` read through windows, as `implicit` describes, which must outlive it.
inline void unfold(GemmProblem& p, const ConvGeometry& g, ConvRole role, ImplicitOperands& implicit) {
  const bool is_adjoint = role == ConvRole::input_gradient;
  const std::int64_t channels = is_adjoint ? g.filters : g.channels;
  const unsigned rank = std::max(g.rank, 2U);
  const auto wide = [](std::int64_t number) { return static_cast<cl_ulong>(number); };
  WindowsArgument w{};
  w.a_start = wide(p.a.offset), w.b_start = wide(p.b.offset);
  w.b_pitch = wide(g.groups * g.filters), w.b_group = wide(g.filters);
  w.channels = divisor_argument(channels), w.groups = divisor_argument(g.groups);
  w.image_pitch = wide(g.groups * channels);
  cl_ulong weight_pitch = wide(g.channels) * w.b_pitch;
  if (is_adjoint) p.m = static_cast<size_t>(g.batch), p.k = static_cast<size_t>(channels);
  for (unsigned i = rank; i-- > 0;) {
    const WindowAxis& axis = g.axes[3 - rank + i];
    AxisArgument& own = w.axes[i] = axis_argument(axis, role);
    own.pitch = w.image_pitch, own.weight_pitch = weight_pitch;
    w.image_pitch *= own.extent, weight_pitch *= wide(axis.window);
    if (is_adjoint) p.m *= own.pixels.value, p.k *= own.taps.value, p.batch[1] *= own.phases.value;
    implicit.scatters |= is_adjoint && axis.stride > 1;
  }
  w.depth = static_cast<cl_uint>(p.k);
  // Runs must not cross from one tap into the next, so alignment goes by the channels of a group.
  (role == ConvRole::weight_gradient ? p.a.col_stride : p.a.row_stride) = channels;

  const cl_ulong b_size = role == ConvRole::weight_gradient ? p.k * w.b_pitch : weight_pitch;
  const bool is_large = std::max(w.image_pitch * wide(g.batch), b_size) > UINT32_MAX;
  implicit.options = cat({" -DRANK=", rank, " -DOffset=", is_large ? "ulong" : "uint",
                          " -DBY_TAPS=", role == ConvRole::weight_gradient, " -DADJOINT=", is_adjoint,
                          " -DSCATTERS=", implicit.scatters, " -DCACHES_A=", p.n <= 16});
  implicit.indexing = conv_windows_source;
  implicit.loader_start = conv_loader_source;
  implicit.loader_for = conv_loader_for;
  implicit.argument.assign(reinterpret_cast<const char*>(&w),
                           offsetof(WindowsArgument, axes) + rank * sizeof(AxisArgument));
  p.implicit = &implicit;
}

}  // namespace cleat::detail
