// Functions of arrays and expressions, element by element. Each builds a lazy Expr.
#pragma once

#include <cleat/array/operators.hpp>
#include <cleat/graph/forming/whole_math.hpp>

namespace cleat {
namespace detail {

/// Applies `op`, unless all the operands are integers or bools. Then `Whole` gives the exact result.
template <Op op, class Whole, class... A>
auto apply_or_whole(const char* name, const A&... operands) {
  if constexpr ((is_whole(checked_operand_type<A>().type) && ...)) {
    constexpr DType type = Whole::type(operand_type_of<A>()...);
    return expr_of<TypeOf<type.kind, type.size>>(Whole::node(name, type, node_of(operands)...));
  } else {
    return apply<op>(name, operands...);
  }
}

}  // namespace detail

template <class A, detail::if_array_like<A> = 0>
auto square(const A& a) {
  return a * a;
}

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
#define CLEAT_TERNARY(name, ...)                                         \
  template <class A, class B, class C, detail::if_operands<A, B, C> = 0> \
  auto(name)(const A& a, const B& b, const C& c) {                       \
    return detail::__VA_ARGS__(#name, a, b, c);                          \
  }
#define CLEAT_MATH_3(name) CLEAT_TERNARY(name, apply<detail::Op::math>)
#define CLEAT_EXACT_3(name, whole) CLEAT_TERNARY(name, apply_or_whole<detail::Op::math, detail::whole>)
#define CLEAT_EXACT_1(name, whole)                                            \
  template <class A, detail::if_array_like<A> = 0>                            \
  auto(name)(const A& a) {                                                    \
    return detail::apply_or_whole<detail::Op::math, detail::whole>(#name, a); \
  }
#define CLEAT_EXACT_2(name, op, function, whole)                                   \
  template <class A, class B, detail::if_operands<A, B> = 0>                       \
  auto(name)(const A& a, const B& b) {                                             \
    return detail::apply_or_whole<detail::Op::op, detail::whole>(#function, a, b); \
  }

// OpenCL's math functions, with the meaning and accuracy that it gives them. Of integers they give a float, which is
// computed in a wider type if it is stored in or combined with one.
// clang-format off
CLEAT_MATH_1(acos) CLEAT_MATH_1(acosh) CLEAT_MATH_1(acospi) CLEAT_MATH_1(asin) CLEAT_MATH_1(asinh) CLEAT_MATH_1(asinpi)
CLEAT_MATH_1(atan) CLEAT_MATH_1(atanh) CLEAT_MATH_1(atanpi) CLEAT_MATH_1(cbrt) CLEAT_MATH_1(cos) CLEAT_MATH_1(cosh)
CLEAT_MATH_1(cospi) CLEAT_MATH_1(degrees) CLEAT_MATH_1(erf) CLEAT_MATH_1(erfc) CLEAT_MATH_1(exp) CLEAT_MATH_1(exp10)
CLEAT_MATH_1(exp2) CLEAT_MATH_1(expm1) CLEAT_MATH_1(lgamma) CLEAT_MATH_1(log) CLEAT_MATH_1(log10) CLEAT_MATH_1(log1p)
CLEAT_MATH_1(log2) CLEAT_MATH_1(logb) CLEAT_MATH_1(radians) CLEAT_MATH_1(rsqrt) CLEAT_MATH_1(sin) CLEAT_MATH_1(sinh)
CLEAT_MATH_1(sinpi) CLEAT_MATH_1(sqrt) CLEAT_MATH_1(tan) CLEAT_MATH_1(tanh) CLEAT_MATH_1(tanpi) CLEAT_MATH_1(tgamma)
CLEAT_MATH_2(atan2) CLEAT_MATH_2(atan2pi) CLEAT_MATH_2(hypot) CLEAT_MATH_2(nextafter) CLEAT_MATH_2(powr)
CLEAT_MATH_3(smoothstep)
CLEAT_BINARY(ldexp, math_with_int, ldexp)
CLEAT_BINARY(rootn, math_with_int, rootn)
CLEAT_UNARY(isfinite, predicate, isfinite)
CLEAT_UNARY(isinf, predicate, isinf)
CLEAT_UNARY(isnan, predicate, isnan)
CLEAT_UNARY(isnormal, predicate, isnormal)
CLEAT_UNARY(signbit, predicate, signbit)

// Of integers these give exact integers.
CLEAT_EXACT_1(ceil, WholeRounding)
CLEAT_EXACT_1(floor, WholeRounding)
CLEAT_EXACT_1(rint, WholeRounding)
CLEAT_EXACT_1(round, WholeRounding)
CLEAT_EXACT_1(trunc, WholeRounding)
CLEAT_EXACT_1(fabs, WholeMagnitude)
CLEAT_EXACT_2(copysign, math, copysign, WholeCopysign)
CLEAT_EXACT_2(fdim, math, fdim, WholeExcess)
CLEAT_EXACT_2(fmax, math, fmax, WholeOperator<detail::Op::maximum>)
CLEAT_EXACT_2(fmin, math, fmin, WholeOperator<detail::Op::minimum>)
CLEAT_EXACT_2(fmod, math, fmod, WholeOperator<detail::Op::modulo>)
CLEAT_EXACT_2(maxmag, math, maxmag, WholeByMagnitude<detail::Op::maximum>)
CLEAT_EXACT_2(minmag, math, minmag, WholeByMagnitude<detail::Op::minimum>)
CLEAT_EXACT_2(remainder, math, remainder, WholeRemainder)
CLEAT_EXACT_2(pow, math, pow, WholePower)
CLEAT_EXACT_2(power, math, pow, WholePower)
CLEAT_EXACT_2(pown, math_with_int, pown, WholePower)
CLEAT_EXACT_3(fma, WholeMultiplyAdd)
CLEAT_EXACT_3(mad, WholeMultiplyAdd)
CLEAT_EXACT_3(mix, WholeMix)

// NumPy's names for some of them.
CLEAT_UNARY(arccos, math, acos)
CLEAT_UNARY(arccosh, math, acosh)
CLEAT_UNARY(arcsin, math, asin)
CLEAT_UNARY(arcsinh, math, asinh)
CLEAT_UNARY(arctan, math, atan)
CLEAT_UNARY(arctanh, math, atanh)
CLEAT_BINARY(arctan2, math, atan2)

// These keep integers as integers. `minimum` and `maximum` give NaN if either operand is NaN.
CLEAT_UNARY(abs, abs, abs)
CLEAT_UNARY(sign, sign, sign)
CLEAT_UNARY(real, real, real)
CLEAT_UNARY(imag, imag, imag)
CLEAT_UNARY(conj, conj, conj)
CLEAT_BINARY(minimum, minimum, minimum)
CLEAT_BINARY(maximum, maximum, maximum)
// clang-format on

#undef CLEAT_EXACT_3
#undef CLEAT_EXACT_2
#undef CLEAT_EXACT_1
#undef CLEAT_MATH_3
#undef CLEAT_MATH_2
#undef CLEAT_MATH_1
#undef CLEAT_TERNARY
#undef CLEAT_BINARY
#undef CLEAT_UNARY

    /// `x`, but no less than `low` and no more than `high`.
    template <
        class A, class Low, class High,
        std::enable_if_t<detail::is_array_like<A> && detail::is_operand<Low> && detail::is_operand<High>, int> = 0>
    auto clip(const A& x, const Low& low, const High& high) {
  return minimum(maximum(x, low), high);
}

}  // namespace cleat
