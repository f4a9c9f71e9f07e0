// Functions of arrays and expressions, element by element. Each builds a lazy Expr.
#pragma once

#include <cleat/array/operators.hpp>

namespace cleat {

// The names are in parentheses because some C libraries define them as macros.
#define CLEAT_UNARY(name, op, function)                 \
  template <class A, detail::if_array_like<A> = 0>      \
  auto(name)(const A& a) {                              \
    return detail::apply<detail::Op::op>(#function, a); \
  }
#define CLEAT_BINARY(name, op, function)                     \
  template <class A, class B, detail::if_operands<A, B> = 0> \
  auto(name)(const A& a, const B& b) {                       \
    return detail::apply<detail::Op::op>(#function, a, b);   \
  }
#define CLEAT_MATH_1(name) CLEAT_UNARY(name, math, name)
#define CLEAT_MATH_2(name) CLEAT_BINARY(name, math, name)
#define CLEAT_MATH_3(name)                                               \
  template <class A, class B, class C, detail::if_operands<A, B, C> = 0> \
  auto(name)(const A& a, const B& b, const C& c) {                       \
    return detail::apply<detail::Op::math>(#name, a, b, c);              \
  }

// OpenCL's math functions, with the meaning and accuracy that it gives them. Integers become float.
// clang-format off
CLEAT_MATH_1(acos) CLEAT_MATH_1(acosh) CLEAT_MATH_1(acospi) CLEAT_MATH_1(asin) CLEAT_MATH_1(asinh)
CLEAT_MATH_1(asinpi) CLEAT_MATH_1(atan) CLEAT_MATH_1(atanh) CLEAT_MATH_1(atanpi) CLEAT_MATH_1(cbrt) CLEAT_MATH_1(ceil)
CLEAT_MATH_1(cos) CLEAT_MATH_1(cosh) CLEAT_MATH_1(cospi) CLEAT_MATH_1(degrees) CLEAT_MATH_1(erf) CLEAT_MATH_1(erfc)
CLEAT_MATH_1(exp) CLEAT_MATH_1(exp10) CLEAT_MATH_1(exp2) CLEAT_MATH_1(expm1) CLEAT_MATH_1(fabs) CLEAT_MATH_1(floor)
CLEAT_MATH_1(lgamma) CLEAT_MATH_1(log) CLEAT_MATH_1(log10) CLEAT_MATH_1(log1p) CLEAT_MATH_1(log2) CLEAT_MATH_1(logb)
CLEAT_MATH_1(radians) CLEAT_MATH_1(rint) CLEAT_MATH_1(round) CLEAT_MATH_1(rsqrt) CLEAT_MATH_1(sin) CLEAT_MATH_1(sinh)
CLEAT_MATH_1(sinpi) CLEAT_MATH_1(sqrt) CLEAT_MATH_1(tan) CLEAT_MATH_1(tanh) CLEAT_MATH_1(tanpi) CLEAT_MATH_1(tgamma)
CLEAT_MATH_1(trunc)
CLEAT_MATH_2(atan2) CLEAT_MATH_2(atan2pi) CLEAT_MATH_2(copysign) CLEAT_MATH_2(fdim) CLEAT_MATH_2(fmax)
CLEAT_MATH_2(fmin) CLEAT_MATH_2(fmod) CLEAT_MATH_2(hypot) CLEAT_MATH_2(maxmag) CLEAT_MATH_2(minmag)
CLEAT_MATH_2(nextafter) CLEAT_MATH_2(pow) CLEAT_MATH_2(powr) CLEAT_MATH_2(remainder)
CLEAT_MATH_3(fma) CLEAT_MATH_3(mad) CLEAT_MATH_3(mix) CLEAT_MATH_3(smoothstep)
CLEAT_BINARY(ldexp, math_with_int, ldexp)
CLEAT_BINARY(pown, math_with_int, pown)
CLEAT_BINARY(rootn, math_with_int, rootn)
CLEAT_UNARY(isfinite, predicate, isfinite)
CLEAT_UNARY(isinf, predicate, isinf)
CLEAT_UNARY(isnan, predicate, isnan)
CLEAT_UNARY(isnormal, predicate, isnormal)
CLEAT_UNARY(signbit, predicate, signbit)

// NumPy's names for some of them.
CLEAT_UNARY(arccos, math, acos)
CLEAT_UNARY(arccosh, math, acosh)
CLEAT_UNARY(arcsin, math, asin)
CLEAT_UNARY(arcsinh, math, asinh)
CLEAT_UNARY(arctan, math, atan)
CLEAT_UNARY(arctanh, math, atanh)
CLEAT_BINARY(arctan2, math, atan2)
CLEAT_BINARY(power, math, pow)

// These keep integers as integers. `minimum` and `maximum` give NaN if either operand is NaN.
CLEAT_UNARY(abs, abs, abs)
CLEAT_UNARY(sign, sign, sign)
CLEAT_UNARY(real, real, real)
CLEAT_UNARY(imag, imag, imag)
CLEAT_UNARY(conj, conj, conj)
CLEAT_BINARY(minimum, minimum, minimum)
CLEAT_BINARY(maximum, maximum, maximum)
// clang-format on

#undef CLEAT_MATH_3
#undef CLEAT_MATH_2
#undef CLEAT_MATH_1
#undef CLEAT_BINARY
#undef CLEAT_UNARY

            template <class A, detail::if_array_like<A> = 0>
            auto square(const A& a) {
  return a * a;
}

/// `x`, but no less than `low` and no more than `high`.
template <class A, class Low, class High,
          std::enable_if_t<detail::is_array_like<A> && detail::is_operand<Low> && detail::is_operand<High>, int> = 0>
auto clip(const A& x, const Low& low, const High& high) {
  return minimum(maximum(x, low), high);
}

}  // namespace cleat
