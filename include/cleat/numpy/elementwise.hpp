// NumPy's functions of elements that OpenCL lacks. Like the operators, they stay lazy.
#pragma once

#include <cleat/numpy/result.hpp>

namespace cleat {
namespace detail {

CLEAT_API Tensor floored_remainder(const Tensor& a, const Tensor& b);
CLEAT_API Tensor floored_quotient(const Tensor& a, const Tensor& b);
CLEAT_API Tensor closeness(const Tensor& a, const Tensor& b, double rtol, double atol, bool equal_nan);

}  // namespace detail

/// Python's `%`: the remainder that has the sign of `b`.
template <class A, class B, detail::if_operands<A, B> = 0>
auto mod(const A& a, const B& b) {
  return detail::Inside::wrap<decltype(a % b)>(
      detail::node_of(detail::floored_remainder(detail::operand_tensor(a), detail::operand_tensor(b))));
}

/// Python's `//`: the quotient, rounded down.
template <class A, class B, detail::if_operands<A, B> = 0>
auto floor_divide(const A& a, const B& b) {
  return detail::Inside::wrap<decltype(a / b)>(
      detail::node_of(detail::floored_quotient(detail::operand_tensor(a), detail::operand_tensor(b))));
}

/// The argument of a complex number, from -pi to pi.
template <class A, detail::if_array_or_tensor<A> = 0>
auto angle(const A& z) {
  return atan2(imag(z), real(z));
}

/// Whether `|a - b| <= atol + rtol * |b|`. An infinity is close only to itself.
template <class A, class B, detail::if_operands<A, B> = 0>
auto isclose(const A& a, const B& b, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false) {
  return detail::Inside::wrap<decltype(a == b)>(
      detail::node_of(detail::closeness(detail::operand_tensor(a), detail::operand_tensor(b), rtol, atol, equal_nan)));
}

/// Whether all elements are close. Blocks.
template <class A, class B, detail::if_operands<A, B> = 0>
bool allclose(const A& a, const B& b, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false) {
  return all_of(Tensor(isclose(a, b, rtol, atol, equal_nan))).template as<bool>().item();
}

}  // namespace cleat

#if CLEAT_DEFINES_API
namespace cleat::detail {

/// Whether the truncated quotient, which leaves `rest`, lies above the true one.
inline Tensor was_rounded_up(const Tensor& rest, const Tensor& b) {
  const Tensor is_negative = (is_whole(rest.dtype()) ? b : cast(b, rest.dtype())) < 0;
  return where(is_negative, rest > 0, rest < 0);
}

CLEAT_API Tensor floored_remainder(const Tensor& a, const Tensor& b) {
  const Tensor rest = as_tensor(operation_node({Op::modulo, "mod"}, node_of(a), node_of(b)));
  check_result(*node_of(b), rest.dtype(), "mod");
  const Tensor divisor = cast(b, rest.dtype());
  Tensor result = where(was_rounded_up(rest, b), rest + divisor, rest);
  if (is_whole(rest.dtype())) return result;
  // A zero takes the divisor's sign too.
  return where(divisor < 0, -(0 - result), result + 0);
}

CLEAT_API Tensor floored_quotient(const Tensor& a, const Tensor& b) {
  const Tensor rest = as_tensor(operation_node({Op::modulo, "floor_divide"}, node_of(a), node_of(b)));
  if (is_whole(rest.dtype())) return a / b - cast(was_rounded_up(rest, b), rest.dtype());
  // The exact remainder tells a quotient that has been rounded up to a whole number from one that is whole.
  const DType type = computed_type(rest.dtype());
  const Tensor x = cast(cast(a, rest.dtype()), type), y = cast(cast(b, rest.dtype()), type), ratio = x / y;
  const Tensor whole = rint((x - cast(rest, type)) / y) - was_rounded_up(rest, b);
  return cast(where(isinf(ratio), ratio, copysign(whole, ratio)), rest.dtype());
}

CLEAT_API Tensor closeness(const Tensor& a, const Tensor& b, double rtol, double atol, bool equal_nan) {
  const DType common = common_type(operand_type_of(node_of(a)), operand_type_of(node_of(b))).type;
  const DType type = computed_type(floating(common));
  const Tensor x = cast(a, type), y = cast(b, type);
  const Tensor bound =
      cast(operand_tensor(atol), real_type(type)) + cast(operand_tensor(rtol), real_type(type)) * abs(y);
  if (is_whole(common)) return cast(fdim(a, b), type) + cast(fdim(b, a), type) <= bound;
  const Tensor is_near = (abs(x - y) <= bound && isfinite(y)) || x == y;
  return equal_nan ? is_near || (isnan(x) && isnan(y)) : is_near;
}

}  // namespace cleat::detail
#endif
