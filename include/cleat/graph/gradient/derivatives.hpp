// The table of derivatives: a row for each operation on elements that can give a floating-point result.
#pragma once

#include <cleat/graph/gradient/term.hpp>

#include <algorithm>
#include <complex>
#include <iterator>

namespace cleat::detail::calculus {

/// An operation's operands, and its result.
struct Point {
  Term a, b, c, y;
};
using At = const Point&;

/// The partial derivative by one operand. Of a real function of a complex number, it is `d/dx - i d/dy`.
using Partial = Term (*)(At);

struct Derivative {
  Op op;
  Partial by[3];
  bool conjugates = false;  // it is a function of the operand's conjugate
};

inline constexpr double pi = 3.14159265358979323846, ln2 = 0.69314718055994530942, ln10 = 2.30258509299404568402;

inline Term zero(At) { return 0; }
inline Term one(At) { return 1; }
inline Term minus_one(At) { return -1; }

/// Of the operand that an extremum picks. Equal arrays share it; a host number takes all, so that ReLU has the slope 0
/// at 0 and needs only its result.
inline Term share_of(const Term& own, const Term& other, const Term& y) {
  if (other.node->on_host) return y != other;
  return like(y, own == y) / (like(y, own == other) + 1);
}
inline Term first_share(At v) { return share_of(v.a, v.b, v.y); }
inline Term second_share(At v) { return share_of(v.b, v.a, v.y); }

inline Term by_divisor(At v) { return call(Op::rint, (v.y - v.a) / v.b); }
inline Term by_base(At v) { return chain(v.b, call(Op::pow, v.a, v.b - 1)); }
inline Term by_exponent(At v) { return chain(v.y, call(Op::log, v.a)); }
inline Term second(At v) { return v.b; }
inline Term first(At v) { return v.a; }

inline bool has_imag(const Term& x) { return x.node->type.kind == Kind::complex; }
inline Term over_root(const Term& x) { return has_imag(x) ? 1 / call(Op::sqrt, x) : call(Op::rsqrt, x); }
inline Term arcsine_slope(const Term& x) { return over_root((1 - x) * (1 + x)); }
inline Term over_square_norm(const Term& x, At v) {
  const Term length = call(Op::hypot, v.a, v.b);
  return x / length / length;
}
inline Term direction(const Term& x, const Term& length) { return choose(length == 0, 0, conjugate(x) / length); }

/// By reflection to 0.5 or more, recurrence to 8.5 or more, and the asymptotic series.
inline Term digamma(const Term& x) {
  const Term is_low = x < 0.5, z = choose(is_low, 1 - x, x), shifted = z + 8, u = 1 / (shifted * shifted);
  Term series = u * (1. / 12);
  for (const double factor : {-691. / 32760, 1. / 132, -1. / 240, 1. / 252, -1. / 120, 1. / 12})
    series = (series + factor) * u;
  Term sum = call(Op::log, shifted) - 0.5 / shifted - series;
  for (int k = 8; k-- > 0;) sum = sum - 1 / (z + k);
  return choose(is_low, sum - pi * call(Op::cospi, x) / call(Op::sinpi, x), sum);
}

/// The slope of `smoothstep` times `t - from`, or times 1 with no `from`.
inline Term smooth_slope(At v, const Term& from = {}) {
  const Term width = v.b - v.a, t = call(Op::minimum, call(Op::maximum, (v.c - v.a) / width, 0), 1);
  const Term slope = 6 * t * (1 - t) / width;
  return from.node ? slope * (t - from) : slope;
}

// clang-format off
inline constexpr Derivative derivatives[] = {
    {Op::cast,     {one}},
    {Op::where,    {zero, first, [](At v) { return call(Op::logical_not, v.a); }}},
    {Op::add,      {one, one}},
    {Op::subtract, {one, minus_one}},
    {Op::negative, {minus_one}},
    {Op::multiply, {second, first}},
    {Op::chain,    {second, first}},
    {Op::divide,   {[](At v) { return 1 / v.b; }, [](At v) { return -v.y / v.b; }}},
    {Op::fma,      {second, first, one}},
    {Op::mad,      {second, first, one}},
    {Op::mix,      {[](At v) { return 1 - v.c; }, [](At v) { return v.c; }, [](At v) { return v.b - v.a; }}},

    {Op::minimum, {first_share, second_share}},
    {Op::maximum, {first_share, second_share}},
    {Op::fmin,    {first_share, second_share}},
    {Op::fmax,    {first_share, second_share}},
    {Op::minmag,  {first_share, second_share}},
    {Op::maxmag,  {first_share, second_share}},
    {Op::fdim,    {[](At v) { return 0 < v.y; }, [](At v) { return -like(v.y, 0 < v.y); }}},

    {Op::abs,  {[](At v) { return has_imag(v.a) ? direction(v.a, v.y) : call(Op::sign, v.a); }}},
    {Op::fabs,        {[](At v) { return call(Op::sign, v.a); }}},
    {Op::abs_squared, {[](At v) { return 2 * conjugate(v.a); }}},
    {Op::hypot,       {[](At v) { return direction(v.a, v.y); }, [](At v) { return direction(v.b, v.y); }}},
    {Op::copysign,    {[](At v) { return call(Op::sign, v.a) * call(Op::sign, v.y); }, zero}},
    {Op::real,        {one}},
    {Op::imag,        {[](At v) {
       return has_imag(v.a) ? like(v.a, constant_node(std::complex<double>(0, -1))) : Term(0); }}},
    {Op::conj,        {one}, /*conjugates=*/true},

    {Op::sign,      {zero}},
    {Op::ceil,      {zero}},
    {Op::floor,     {zero}},
    {Op::rint,      {zero}},
    {Op::round,     {zero}},
    {Op::trunc,     {zero}},
    {Op::logb,      {zero}},
    {Op::nextafter, {one, zero}},
    {Op::modulo,    {one, by_divisor}},
    {Op::fmod,      {one, by_divisor}},
    {Op::remainder, {one, by_divisor}},

    {Op::pow,   {by_base, by_exponent}},
    {Op::powr,  {by_base, by_exponent}},
    {Op::pown,  {[](At v) { return by_base({v.a, like(v.a, v.b), {}, {}}); }, zero}},
    {Op::rootn, {[](At v) { return v.y / (like(v.a, v.b) * v.a); }, zero}},
    {Op::ldexp, {[](At v) { return call(Op::ldexp, like(v.a, 1), v.b); }, zero}},
    {Op::sqrt,  {[](At v) { return 0.5 / v.y; }}},
    {Op::rsqrt, {[](At v) { return -0.5 * v.y / v.a; }}},
    {Op::cbrt,  {[](At v) { return 1 / (3 * v.y * v.y); }}},

    {Op::exp,   {[](At v) { return v.y; }}},
    {Op::exp2,  {[](At v) { return ln2 * v.y; }}},
    {Op::exp10, {[](At v) { return ln10 * v.y; }}},
    {Op::expm1, {[](At v) { return call(Op::exp, v.a); }}},
    {Op::log,   {[](At v) { return 1 / v.a; }}},
    {Op::log2,  {[](At v) { return (1 / ln2) / v.a; }}},
    {Op::log10, {[](At v) { return (1 / ln10) / v.a; }}},
    {Op::log1p, {[](At v) { return 1 / (1 + v.a); }}},

    {Op::degrees, {[](At) { return Term(180 / pi); }}},
    {Op::radians, {[](At) { return Term(pi / 180); }}},
    {Op::sin,     {[](At v) { return call(Op::cos, v.a); }}},
    {Op::cos,     {[](At v) { return -call(Op::sin, v.a); }}},
    {Op::tan,     {[](At v) { return 1 + v.y * v.y; }}},
    {Op::sinpi,   {[](At v) { return pi * call(Op::cospi, v.a); }}},
    {Op::cospi,   {[](At v) { return -pi * call(Op::sinpi, v.a); }}},
    {Op::tanpi,   {[](At v) { return pi * (1 + v.y * v.y); }}},
    {Op::asin,    {[](At v) { return arcsine_slope(v.a); }}},
    {Op::acos,    {[](At v) { return -arcsine_slope(v.a); }}},
    {Op::atan,    {[](At v) { return 1 / (1 + v.a * v.a); }}},
    {Op::asinpi,  {[](At v) { return (1 / pi) * arcsine_slope(v.a); }}},
    {Op::acospi,  {[](At v) { return (-1 / pi) * arcsine_slope(v.a); }}},
    {Op::atanpi,  {[](At v) { return (1 / pi) / (1 + v.a * v.a); }}},
    {Op::atan2,   {[](At v) { return over_square_norm(v.b, v); }, [](At v) { return -over_square_norm(v.a, v); }}},
    {Op::atan2pi, {[](At v) { return (1 / pi) * over_square_norm(v.b, v); },
                   [](At v) { return (-1 / pi) * over_square_norm(v.a, v); }}},

    {Op::sinh,  {[](At v) { return call(Op::cosh, v.a); }}},
    {Op::cosh,  {[](At v) { return call(Op::sinh, v.a); }}},
    {Op::tanh,  {[](At v) { return (1 - v.y) * (1 + v.y); }}},
    {Op::asinh, {[](At v) { return has_imag(v.a) ? over_root(1 + v.a * v.a) : 1 / call(Op::hypot, v.a, 1); }}},
    {Op::acosh, {[](At v) { return over_root(v.a - 1) * over_root(v.a + 1); }}},
    {Op::atanh, {[](At v) { return 1 / ((1 - v.a) * (1 + v.a)); }}},

    {Op::erf,    {[](At v) { return 1.12837916709551257390 * call(Op::exp, -(v.a * v.a)); }}},
    {Op::erfc,   {[](At v) { return -1.12837916709551257390 * call(Op::exp, -(v.a * v.a)); }}},
    {Op::lgamma, {[](At v) { return digamma(v.a); }}},
    {Op::tgamma, {[](At v) { return v.y * digamma(v.a); }}},
    {Op::smoothstep, {[](At v) { return smooth_slope(v, 1); }, [](At v) { return -smooth_slope(v, 0); },
                      [](At v) { return smooth_slope(v); }}},
};
// clang-format on

/// Null for an operation without a row.
constexpr const Derivative* derivative_of(Op op) {
  for (const Derivative& row : derivatives)
    if (row.op == op) return &row;
  return nullptr;
}

/// The chain rule. A cotangent of 0 stays 0 whatever the slope, so the NaNs of a branch that was not chosen stay there.
inline std::vector<NodePtr> pull_back_elements(const Derivative& row, const Backward& backward) {
  const std::vector<NodePtr>& x = backward.node->operands;
  const Point point{x[0], x.size() > 1 ? x[1] : nullptr, x.size() > 2 ? x[2] : nullptr, backward.node};
  const Term cotangent = row.conjugates ? conjugate(backward.cotangents[0]) : backward.cotangents[0];
  std::vector<NodePtr> found(x.size());
  for (size_t k = 0; k < x.size(); ++k) {
    const Term slope = backward.is_wanted[k] ? row.by[k](point) : 0;
    if (slope.is(0)) continue;
    found[k] = slope.is(1) && !row.conjugates ? backward.cotangents[0]
                                              : (slope.is(1)                     ? cotangent
                                                 : slope.is(-1)                  ? -cotangent
                                                 : slope.node->type == bool_type ? choose(slope, cotangent, 0)
                                                                                 : chain(cotangent, conjugate(slope)))
                                                    .node;
  }
  return found;
}

}  // namespace cleat::detail::calculus
