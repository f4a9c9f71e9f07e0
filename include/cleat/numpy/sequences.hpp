// Functions of samples along one axis: running products, differences, interpolation and convolution.
#pragma once

#include <cleat/algorithm/cumsum.hpp>
#include <cleat/numpy/views.hpp>

#include <cstdint>
#include <optional>

namespace cleat {

/// Which overlaps `convolve` gives: all, as many as the longer vector has elements, or only the whole ones.
enum class ConvolveMode { full, same, valid };

namespace detail {

CLEAT_API Tensor running_products(const Tensor& x, std::int64_t axis);
CLEAT_API Tensor differences(const Tensor& x, std::int64_t order, std::int64_t axis);
CLEAT_API Tensor interpolated(const Tensor& x, const Tensor& xp, const Tensor& fp, std::optional<double> left,
                              std::optional<double> right);
CLEAT_API Tensor convolved(const Tensor& a, const Tensor& v, ConvolveMode mode);

}  // namespace detail

/// As `cumsum`, with products.
template <class A, detail::if_array_or_tensor<A> = 0>
auto cumprod(const A& x, detail::Axis axis) {
  return detail::result_of<detail::sum_type, A>(detail::running_products(x, axis.number));
}
template <class A, detail::if_array_or_tensor<A> = 0>
auto cumprod(const A& x) {
  return detail::result_of<detail::sum_type, A>(detail::running_products(Tensor(x).reshape(x.size()), 0));
}

/// Each element less the one before, `order` times over. The type is kept, and bools give whether they differ.
template <class A, detail::if_array_or_tensor<A> = 0>
auto diff(const A& x, std::int64_t order = 1, detail::Axis axis = -1) {
  return detail::result_like<A>(detail::differences(x, order, axis.number));
}

/// The polyline through the points `(xp, fp)` at each `x`. `xp` must rise. Beyond it the value is `left` or `right`,
/// by default the nearest of `fp`.
template <class A, class P, class F, detail::if_arrays_or_tensors<A, P, F> = 0>
auto interp(const A& x, const P& xp, const F& fp, std::optional<double> left = {}, std::optional<double> right = {}) {
  return detail::result_of<detail::floating, A, P, F>(detail::interpolated(x, xp, fp, left, right));
}

/// The convolution of two vectors, in time that is the product of their lengths.
template <class A, class V, detail::if_arrays_or_tensors<A, V> = 0>
auto convolve(const A& a, const V& v, ConvolveMode mode = ConvolveMode::full) {
  return detail::result_of<detail::product_type, A, V>(detail::convolved(a, v, mode));
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/graph/gradient/reverse.hpp>
#include <cleat/numpy/indexing.hpp>

namespace cleat::detail {

/// The running products by doubling steps. It divides by nothing, so its gradients are right where elements are 0.
inline Tensor products_by_doubling(const Tensor& given, size_t axis) {
  Tensor x = cast(given, computed_type(given.dtype()));
  for (std::int64_t step = 1; step < x.shape()[axis]; step *= 2) {
    PadWidths widths(x.ndim());
    widths[axis].first = step;
    x = x * as_tensor(pad_node(node_of(part_of(x, to_index(axis), {{}, -step})), widths, scalar_of(1)));
  }
  return cast(x, given.dtype());
}

CLEAT_API Tensor running_products(const Tensor& x, std::int64_t given_axis) {
  const size_t axis = checked_axis(given_axis, x.shape(), "cumprod");
  const auto pull_back = [axis](const Backward& backward) {
    return pull_back_through(backward, [axis](const std::vector<NodePtr>& operands) {
      return std::vector<NodePtr>{node_of(products_by_doubling(as_tensor(operands[0]), axis))};
    });
  };
  return as_tensor(routine_node(
      "cumprod", {x.shape(), sum_type(x.dtype())}, {node_of(x)},
      [axis](const std::vector<View>& v) { return cumsum_view(v[0], to_index(axis), Op::multiply); }, pull_back));
}

CLEAT_API Tensor differences(const Tensor& x, std::int64_t order, std::int64_t axis) {
  const std::int64_t length = x.shape()[checked_axis(axis, x.shape(), "diff")];
  if (order < 0) refuse({"diff: the order cannot be negative, and is ", order});
  if (order >= length) return part_of(x, axis, {0, 0});
  Tensor result = x;
  for (std::int64_t turn = 0; turn < order; ++turn) {
    const Tensor later = part_of(result, axis, {1, {}}), earlier = part_of(result, axis, {{}, -1});
    result = x.dtype() == bool_type ? later != earlier : cast(later - earlier, x.dtype());
  }
  return result;
}

CLEAT_API Tensor interpolated(const Tensor& x, const Tensor& xp, const Tensor& fp, std::optional<double> left,
                              std::optional<double> right) {
  if (xp.ndim() != 1 || xp.shape() != fp.shape() || xp.size() == 0)
    refuse({"interp needs two vectors of one length, which is not 0, and was given ", to_string(xp.shape()), " and ",
            to_string(fp.shape())});
  require_real(x, "interp"), require_real(xp, "interp");
  const DType result = floating(common_dtype(x, xp, fp)), type = computed_type(result);
  // Integers, such as times, are subtracted before they are rounded.
  const DType exact = is_whole(x.dtype()) || is_whole(xp.dtype()) ? widest_real(x) : real_type(type);
  const Tensor at = cast(x, exact), knots = cast(xp, exact), heights = cast(fp, type);
  const std::int64_t last = xp.shape()[0] - 1;
  const Tensor below = maximum(searchsorted(knots, at, Side::right) - 1, 0), above = minimum(below + 1, last);
  const Tensor x0 = take(knots, below), y0 = take(heights, below), y1 = take(heights, above);
  const Tensor share = cast((at - x0) / (take(knots, above) - x0), real_type(type));
  Tensor y = where(at <= knots(0) || at >= knots(-1) || y0 == y1, y0, y0 + share * (y1 - y0));
  y = where(at == x0 && isnan(y), y0, where(isnan(at), cast(at, type), y));
  if (left) y = where(at < knots(0), *left, y);
  if (right) y = where(at > knots(-1), *right, y);
  return cast(y, result);
}

CLEAT_API Tensor convolved(const Tensor& a, const Tensor& v, ConvolveMode mode) {
  if (a.ndim() != 1 || v.ndim() != 1 || a.size() == 0 || v.size() == 0)
    refuse({"convolve needs two vectors with elements, and was given ", to_string(a.shape()), " and ",
            to_string(v.shape())});
  if (a.size() < v.size()) return convolved(v, a, mode);
  const std::int64_t taps = v.shape()[0], border = mode == ConvolveMode::valid ? 0 : taps - 1;
  const std::int64_t before = mode == ConvolveMode::same ? taps / 2 : border;
  const std::int64_t after = mode == ConvolveMode::same ? border - before : border;
  const DType type = product_type(common_dtype(a, v));
  const auto windows = [&](const Tensor& line) {
    return sliding_window_view(as_tensor(pad_node(node_of(line), {{before, after}}, scalar_of(0))), taps);
  };
  const Tensor terms = windows(cast(a, computed_type(type))) * flip(cast(v, computed_type(type)));
  // The border must not meet a tap that is infinite or NaN.
  return cast(sum(is_whole(type) || border == 0 ? terms : where(windows(cast(ones_like(a), bool_type)), terms, 0), -1),
              type);
}

}  // namespace cleat::detail
#endif
