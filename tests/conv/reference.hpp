// A convolution and its gradients on the host, a term at a time.
#pragma once

#include <array>
#include <cleat/base/scalar.hpp>
#include <cleat/kernels/conv/geometry.hpp>
#include <cleat/kernels/gemm/options.hpp>
#include <cleat/runtime/launch/argument.hpp>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "support/support.hpp"

namespace conv_test {

using cleat::DType;
using cleat::GemmKernel;
using cleat::detail::ConvGeometry;
using cleat::detail::ConvRole;
using cleat::detail::WindowAxis;
using Int = std::int64_t;

inline constexpr ConvRole roles[] = {ConvRole::forward, ConvRole::input_gradient, ConvRole::weight_gradient};

/// An axis with the same padding at both ends.
inline WindowAxis axis(Int input, Int window, Int stride = 1, Int padding = 0, Int dilation = 1) {
  return {input, (input + 2 * padding - (window - 1) * dilation - 1) / stride + 1, window, stride, dilation, padding};
}

inline ConvGeometry geometry(Int batch, Int groups, Int channels, Int filters, const std::vector<WindowAxis>& axes) {
  ConvGeometry g{batch, groups, channels, filters, static_cast<unsigned>(axes.size())};
  std::copy(axes.begin(), axes.end(), g.axes.end() - g.rank);
  return g;
}

/// Calls `visit(x, w, y)` with the places of the three elements of each term.
template <class Visit>
void for_each_term(const ConvGeometry& g, const Visit& visit) {
  const auto& [p, q, r] = g.axes;
  const Int outputs = p.output * q.output * r.output, taps = p.window * q.window * r.window;
  for (Int pixel = 0; pixel < g.batch * outputs; ++pixel) {
    for (Int tap = 0; tap < taps; ++tap) {
      const Int i =
          pixel / (q.output * r.output) % p.output * p.stride + tap / (q.window * r.window) * p.dilation - p.before;
      const Int j = pixel / r.output % q.output * q.stride + tap / r.window % q.window * q.dilation - q.before;
      const Int k = pixel % r.output * r.stride + tap % r.window * r.dilation - r.before;
      if (i < 0 || i >= p.input || j < 0 || j >= q.input || k < 0 || k >= r.input) continue;
      const Int cell = ((pixel / outputs * p.input + i) * q.input + j) * r.input + k;
      for (Int group = 0; group < g.groups; ++group)
        for (Int c = 0; c < g.channels; ++c)
          for (Int f = group * g.filters; f < (group + 1) * g.filters; ++f)
            visit((cell * g.groups + group) * g.channels + c, (tap * g.channels + c) * g.groups * g.filters + f,
                  pixel * g.groups * g.filters + f);
    }
  }
}

/// The elements of the array that a role computes.
inline size_t size_of(const ConvGeometry& g, ConvRole role) {
  const bool is_weights = role == ConvRole::weight_gradient, is_input = role == ConvRole::input_gradient;
  Int size = g.groups * (is_weights ? g.channels * g.filters : g.batch * (is_input ? g.channels : g.filters));
  for (const WindowAxis& own : g.axes) size *= is_weights ? own.window : is_input ? own.input : own.output;
  return static_cast<size_t>(size);
}

/// Seeded numbers that the type holds exactly.
inline std::vector<double> random_values(DType type, size_t count, std::uint64_t seed) {
  std::vector<double> values = test::random_vector<double>(count, seed);
  using namespace cleat::detail;
  for (double& value : values) value = scalar_at(type, bytes_of(scalar_of(value), type).data).real;
  return values;
}

/// Random operands of a role, with its result.
struct Sample {
  DType type;
  std::vector<double> a, b, sums, magnitudes;

  Sample(const ConvGeometry& g, ConvRole role, DType of)
      : type(of),
        a(random_values(of, size_of(g, role == roles[1] ? roles[0] : roles[1]), 1)),
        b(random_values(of, size_of(g, role == roles[2] ? roles[0] : roles[2]), 2)),
        sums(size_of(g, role)),
        magnitudes(sums.size()) {
    const double *const left = a.data(), *const right = b.data();
    double *const sum = sums.data(), *const magnitude = magnitudes.data();
    for_each_term(g, [&](Int x, Int w, Int y) {
      const bool is_forward = role == ConvRole::forward, is_input = role == ConvRole::input_gradient;
      const double term = left[is_input ? y : x] * right[is_forward || is_input ? w : y];
      const Int at = is_forward ? y : is_input ? x : w;
      sum[at] += term;
      magnitude[at] += term < 0 ? -term : term;
    });
  }

  /// Whether each element is within the rounding of sums in float or double, and of one conversion to the type.
  test::Verdict matches(const std::vector<double>& got, bool tf32 = false) const {
    using namespace cleat::detail;
    if (got.size() != sums.size()) return {cat({got.size(), " elements, not ", sums.size()})};
    const double summed = tf32 ? 0x1p-10 : type == double_type ? 0x1p-49 : 0x1p-21;
    const double stored = std::ldexp(1.0, -element_type(type).digits);
    for (size_t i = 0; i < sums.size(); ++i)
      if (!(std::abs(got[i] - sums[i]) <= summed * magnitudes[i] + stored * (std::abs(sums[i]) + 0x1p-14)))
        return {cat({"element ", i, " of ", sums.size(), " is ", got[i], ", not ", sums[i]})};
    return {};
  }
};

inline std::string name_of(const ConvGeometry& g, ConvRole role) {
  std::string name = cleat::detail::cat({"role ", static_cast<int>(role), ", batch ", g.batch, ", ", g.groups,
                                         " groups of ", g.channels, " to ", g.filters});
  for (size_t i = 3 - g.rank; i < 3; ++i) {
    const WindowAxis& own = g.axes[i];
    cleat::detail::append(
        name, {", axis (", own.input, " ", own.window, " ", own.stride, " ", own.before, " ", own.dilation, ")"});
  }
  return name;
}

}  // namespace conv_test
