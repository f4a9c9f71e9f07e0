// The math functions of arrays and tensors. Each is a row of the table of operations.
#pragma once

#include <cleat/array/operators.hpp>

namespace cleat {

// The names are in parentheses because some C libraries define them as macros.
#define CLEAT_UNARY(name, op)                           \
  template <class A, detail::if_array_or_tensor<A> = 0> \
  auto(name)(const A& a) {                              \
    return detail::apply<detail::Op::op>(#name, a);     \
  }
#define CLEAT_BINARY(name, op)                               \
  template <class A, class B, detail::if_operands<A, B> = 0> \
  auto(name)(const A& a, const B& b) {                       \
    return detail::apply<detail::Op::op>(#name, a, b);       \
  }
#define CLEAT_TERNARY(name, op)                                          \
  template <class A, class B, class C, detail::if_operands<A, B, C> = 0> \
  auto(name)(const A& a, const B& b, const C& c) {                       \
    return detail::apply<detail::Op::op>(#name, a, b, c);                \
  }

// clang-format off
// OpenCL's functions, with the meaning and accuracy that it gives them. Of integers they give a float, which is computed
// in a wider type if it is stored in or combined with one.
CLEAT_UNARY(acos, acos) CLEAT_UNARY(acosh, acosh) CLEAT_UNARY(acospi, acospi) CLEAT_UNARY(asin, asin)
CLEAT_UNARY(asinh, asinh) CLEAT_UNARY(asinpi, asinpi) CLEAT_UNARY(atan, atan) CLEAT_UNARY(atanh, atanh)
CLEAT_UNARY(atanpi, atanpi) CLEAT_UNARY(cbrt, cbrt) CLEAT_UNARY(cos, cos) CLEAT_UNARY(cosh, cosh)
CLEAT_UNARY(cospi, cospi) CLEAT_UNARY(degrees, degrees) CLEAT_UNARY(erf, erf) CLEAT_UNARY(erfc, erfc)
CLEAT_UNARY(exp, exp) CLEAT_UNARY(exp10, exp10) CLEAT_UNARY(exp2, exp2) CLEAT_UNARY(expm1, expm1)
CLEAT_UNARY(lgamma, lgamma) CLEAT_UNARY(log, log) CLEAT_UNARY(log10, log10) CLEAT_UNARY(log1p, log1p)
CLEAT_UNARY(log2, log2) CLEAT_UNARY(logb, logb) CLEAT_UNARY(radians, radians) CLEAT_UNARY(rsqrt, rsqrt)
CLEAT_UNARY(sin, sin) CLEAT_UNARY(sinh, sinh) CLEAT_UNARY(sinpi, sinpi) CLEAT_UNARY(sqrt, sqrt) CLEAT_UNARY(tan, tan)
CLEAT_UNARY(tanh, tanh) CLEAT_UNARY(tanpi, tanpi) CLEAT_UNARY(tgamma, tgamma) CLEAT_UNARY(isfinite, isfinite)
CLEAT_UNARY(isinf, isinf) CLEAT_UNARY(isnan, isnan) CLEAT_UNARY(isnormal, isnormal) CLEAT_UNARY(signbit, signbit)
CLEAT_BINARY(atan2, atan2) CLEAT_BINARY(atan2pi, atan2pi) CLEAT_BINARY(hypot, hypot)
CLEAT_BINARY(nextafter, nextafter) CLEAT_BINARY(powr, powr) CLEAT_BINARY(ldexp, ldexp) CLEAT_BINARY(rootn, rootn)
CLEAT_TERNARY(smoothstep, smoothstep)

// Of integers these give exact integers.
CLEAT_UNARY(ceil, ceil) CLEAT_UNARY(floor, floor) CLEAT_UNARY(rint, rint) CLEAT_UNARY(round, round)
CLEAT_UNARY(trunc, trunc) CLEAT_UNARY(fabs, fabs)
CLEAT_BINARY(copysign, copysign) CLEAT_BINARY(fdim, fdim) CLEAT_BINARY(fmax, fmax) CLEAT_BINARY(fmin, fmin)
CLEAT_BINARY(fmod, fmod) CLEAT_BINARY(maxmag, maxmag) CLEAT_BINARY(minmag, minmag) CLEAT_BINARY(remainder, remainder)
CLEAT_BINARY(pow, pow) CLEAT_BINARY(pown, pown)
CLEAT_TERNARY(fma, fma) CLEAT_TERNARY(mad, mad) CLEAT_TERNARY(mix, mix)

// NumPy's names for some of them.
CLEAT_UNARY(arccos, acos) CLEAT_UNARY(arccosh, acosh) CLEAT_UNARY(arcsin, asin) CLEAT_UNARY(arcsinh, asinh)
CLEAT_UNARY(arctan, atan) CLEAT_UNARY(arctanh, atanh)
CLEAT_BINARY(arctan2, atan2) CLEAT_BINARY(power, pow)

// These keep integers as integers. `minimum` and `maximum` give NaN if either operand is NaN.
CLEAT_UNARY(abs, abs) CLEAT_UNARY(sign, sign) CLEAT_UNARY(real, real) CLEAT_UNARY(imag, imag) CLEAT_UNARY(conj, conj)
CLEAT_BINARY(minimum, minimum) CLEAT_BINARY(maximum, maximum)

#undef CLEAT_TERNARY
#undef CLEAT_BINARY
#undef CLEAT_UNARY

template <class A, detail::if_array_or_tensor<A> = 0>
auto square(const A& a) {
  return a * a;
}
// clang-format on

/// `x`, but no less than `low` and no more than `high`.
template <class A, class Low, class High, detail::if_array_or_tensor<A> = 0, detail::if_operands<A, Low, High> = 0>
auto clip(const A& x, const Low& low, const High& high) {
  return minimum(maximum(x, low), high);
}

/// `1 / (1 + exp(-x))`, computed so that nothing overflows.
template <class A, detail::if_array_or_tensor<A> = 0>
auto sigmoid(const A& x) {
  return detail::Inside::wrap<decltype(exp(x))>(detail::sigmoid_node(detail::node_of(x)));
}

}  // namespace cleat
