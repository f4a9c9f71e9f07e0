// NumPy's Fourier transforms, of arrays and tensors.
#pragma once

#include <cleat/fft/plan.hpp>
#include <cleat/graph/node.hpp>
#include <cleat/numpy/layer.hpp>
#include <cleat/tensor/layer.hpp>

#include <cmath>
#include <optional>
#include <vector>

namespace cleat {
namespace fft {

/// The direction that is divided by the number of points. `ortho` divides both by its root.
enum class Norm { backward, ortho, forward };

}  // namespace fft

namespace detail {

constexpr DType signal_type(DType type) { return real_type(complex_type(type)); }

/// The matrix of a transform is symmetric, so its adjoint is its conjugate.
inline NodePtr transform_node(const NodePtr& x, const Transform& transform) {
  return call_node(
      "fft", x->type, x->shape, {x},
      [transform](const Queue& queue, std::vector<View> v) {
        v[0].queue = queue;
        return std::vector<View>{transformed(v[0], transform)};
      },
      [transform](const Backward& b) {
        const NodePtr turned = transform_node(node_of(conj(as_tensor(b.cotangents[0]))), transform);
        return std::vector<NodePtr>{node_of(conj(as_tensor(turned)))};
      });
}

/// Cut short, or padded with zeros.
inline Tensor resized(const Tensor& x, std::int64_t axis, std::int64_t extent) {
  if (extent <= x.shape()[axis]) return extent == x.shape()[axis] ? x : part_of(x, axis, Slice(0, extent));
  Shape missing = x.shape();
  missing[axis] = extent - missing[axis];
  return concatenate({x, as_tensor(full_node(scalar_node({x.dtype()}), missing, x.queue()))}, axis);
}

/// Of the signal along the last of the axes.
enum class Signal { complex, real_input, real_output };

struct FftCall {
  const char* name;
  bool is_inverse;
  Signal signal;
  std::optional<Shape> sizes, axes;  // a size of -1 is the default
  fft::Norm norm;
};

inline Tensor transformed_along(Tensor x, const Shape& axes, bool is_inverse, bool normalises) {
  std::vector<std::int64_t> rest;
  for (const std::int64_t axis : axes)
    if (x.shape()[axis] != 1) rest.push_back(axis);
  std::sort(rest.begin(), rest.end());
  while (!rest.empty()) {
    const auto count = static_cast<std::int64_t>(std::min<size_t>(rest.size(), 3));
    Shape from, to;
    for (std::int64_t k = -count; k < 0; ++k) from.push_back(rest.end()[k]), to.push_back(k);
    const NodePtr last = node_of(moveaxis(x, from, to));
    x = moveaxis(as_tensor(transform_node(last, {from.rank(), is_inverse, normalises})), to, from);
    rest.resize(rest.size() - from.rank());
  }
  return x;
}

inline Tensor fourier(const Tensor& given, const FftCall& call) {
  if (!is_number(given.dtype()) || given.dtype().kind == Kind::extended)
    refuse({call.name, " does not take ", to_string(given.dtype())});
  if (call.signal == Signal::real_input) require_real(given, call.name);
  Shape axes = call.axes.value_or(Shape{});
  if (!call.axes)
    for (std::int64_t k = -to_index(call.sizes ? call.sizes->rank() : given.ndim()); k < 0; ++k) axes.push_back(k);
  if (call.sizes && call.sizes->rank() != axes.rank())
    refuse({call.name, " was given ", call.sizes->rank(), " sizes for ", axes.rank(), " axes"});
  if (axes.empty() && call.signal != Signal::complex) refuse({call.name, " needs an axis"});

  Tensor x = cast(given, complex_type(given.dtype()));
  double points = 1;
  std::int64_t n = 1;
  AxisSet seen = 0;
  for (size_t k = 0; k < axes.rank(); ++k) {
    const auto axis = axes[k] = to_index(checked_axis(axes[k], x.shape(), call.name));
    if ((std::exchange(seen, seen | 1U << axis) >> axis & 1) != 0)
      refuse({call.name, " was given the axis ", axis, " twice"});
    const bool is_halved = call.signal == Signal::real_output && k + 1 == axes.rank();
    n = call.sizes && (*call.sizes)[k] != -1 ? (*call.sizes)[k]
        : is_halved                          ? 2 * (x.shape()[axis] - 1)
                                             : x.shape()[axis];
    if (n < 1) refuse({call.name, " needs at least one point along axis ", axis, ", and has ", n});
    x = resized(x, axis, is_halved ? n / 2 + 1 : n);
    points *= static_cast<double>(n);
  }
  // VkFFT indexes with 32 bits, and pads a length with a large prime factor to as much as four times that.
  if (x.size() > size_t{1} << 29)
    refuse({call.name, " of ", to_string(x.shape()), ": the limit is 2^29 elements. Transform the batch in parts."});

  const bool divides = call.norm == (call.is_inverse ? fft::Norm::backward : fft::Norm::forward);
  const bool normalises = divides && call.is_inverse;
  const auto along = [&](const Tensor& y, const Shape& some) {
    return transformed_along(y, some, call.is_inverse, normalises);
  };
  if (call.signal == Signal::real_output) {
    // The missing half is the conjugate of the other, so it only doubles the real part.
    Shape others;
    for (size_t k = 0; k + 1 < axes.rank(); ++k) others.push_back(axes[k]);
    const Tensor index = counting(x, n / 2 + 1, x.ndim() - 1 - static_cast<size_t>(axes.back()));
    x = along(x, others);
    x = real(along(resized(where(index == 0 || 2 * index == n, real(x), 2 * x), axes.back(), n), axes.back()));
  } else {
    x = along(x, axes);
    if (call.signal == Signal::real_input) x = part_of(x, axes.back(), Slice(0, n / 2 + 1));
  }
  return call.norm == fft::Norm::ortho ? x * (1 / std::sqrt(points)) : divides && !normalises ? x * (1 / points) : x;
}

inline std::optional<Shape> one_size(std::optional<std::int64_t> n, const char* name) {
  if (n && *n < 1) refuse({name, " needs at least one point, and was given ", *n});
  return n ? std::optional(Shape{*n}) : std::nullopt;
}

inline Tensor shifted_by_half(const Tensor& x, const Shape& given, int direction) {
  Shape axes = given, shifts;
  while (given.empty() && axes.rank() < x.ndim()) axes.push_back(to_index(axes.rank()));
  for (const std::int64_t axis : axes)
    shifts.push_back(x.shape()[checked_axis(axis, x.shape(), "fftshift")] / 2 * direction);
  return axes.empty() ? x : rolled(x, shifts, axes);
}

inline Tensor frequencies(const Queue& queue, DType type, std::int64_t n, double spacing, bool is_halved) {
  if (n < 1 || spacing == 0)
    refuse({"fftfreq needs at least one point and a spacing, and was given ", n, " and ", spacing});
  const Tensor index = as_tensor(
      load_node(stepped_values(queue, long_type, scalar_of(0), scalar_of(is_halved ? n / 2 + 1 : n), scalar_of(1))));
  return cast(is_halved ? index : where(2 * index < n, index, index - n), type) / (static_cast<double>(n) * spacing);
}

}  // namespace detail

namespace fft {

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared
#define CLEAT_FFT(name, is_inverse, signal, type)                                                               \
  template <class A, detail::if_array_or_tensor<A> = 0>                                                         \
  auto name(const A& x, std::optional<std::int64_t> n = std::nullopt, detail::Axis axis = -1,                   \
            Norm norm = Norm::backward) {                                                                       \
    return detail::result_of<detail::type, A>(detail::fourier(                                                  \
        x, {#name, is_inverse, detail::Signal::signal, detail::one_size(n, #name), Shape{axis.number}, norm})); \
  }                                                                                                             \
  template <class A, detail::if_array_or_tensor<A> = 0>                                                         \
  auto name##n(const A& x, const Shape& s = {}, const Shape& axes = {}, Norm norm = Norm::backward) {           \
    const auto given = [](const Shape& some) { return some.empty() ? std::nullopt : std::optional(some); };     \
    return detail::result_of<detail::type, A>(                                                                  \
        detail::fourier(x, {#name "n", is_inverse, detail::Signal::signal, given(s), given(axes), norm}));      \
  }                                                                                                             \
  template <class A, detail::if_array_or_tensor<A> = 0>                                                         \
  auto name##2(const A& x, const Shape& s = {}, const Shape& axes = {-2, -1}, Norm norm = Norm::backward) {     \
    return name##n(x, s, axes, norm);                                                                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// Each also with `2` and `n` after its name, which take sizes and axes. Empty ones are NumPy's `None`.
CLEAT_FFT(fft, false, complex, complex_type)
CLEAT_FFT(ifft, true, complex, complex_type)
CLEAT_FFT(rfft, false, real_input, complex_type)
CLEAT_FFT(irfft, true, real_output, signal_type)
CLEAT_FFT(hfft, false, real_output, signal_type)
CLEAT_FFT(ihfft, true, real_input, complex_type)
#undef CLEAT_FFT

/// With no axes, along all.
template <class A, detail::if_array_or_tensor<A> = 0>
auto fftshift(const A& x, const Shape& axes = {}) {
  return detail::result_like<A>(detail::shifted_by_half(x, axes, 1));
}
template <class A, detail::if_array_or_tensor<A> = 0>
auto ifftshift(const A& x, const Shape& axes = {}) {
  return detail::result_like<A>(detail::shifted_by_half(x, axes, -1));
}

template <class T = float>
Array<T> fftfreq(const Queue& queue, std::int64_t n, double d = 1) {
  return detail::frequencies(queue, dtype_of<T>(), n, d, false).template as<T>();
}
template <class T = float>
Array<T> rfftfreq(const Queue& queue, std::int64_t n, double d = 1) {
  return detail::frequencies(queue, dtype_of<T>(), n, d, true).template as<T>();
}

}  // namespace fft
}  // namespace cleat
