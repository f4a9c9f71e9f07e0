// Complex numbers in OpenCL C, under the names that PyOpenCL's snippets use.
#pragma once

namespace cleat::detail {

/// Defines `cfloat_t` or `cdouble_t` and its functions, once each `$` is replaced by `float` or `double`.
inline constexpr char complex_source[] = R"CL(
#ifndef CLEAT_COMPLEX_$
#define CLEAT_COMPLEX_$
typedef union __attribute__((aligned(2 * sizeof($)))) {
  struct { $ real, imag; };
  struct { $ x, y; };
} c$_t;

static inline c$_t c$_new($ real, $ imag) { c$_t z; z.real = real; z.imag = imag; return z; }
#define c$_cast(z) c$_new((z).real, (z).imag)
static inline c$_t c$_fromreal($ x) { return c$_new(x, 0); }
static inline $ c$_real(c$_t z) { return z.real; }
static inline $ c$_imag(c$_t z) { return z.imag; }
static inline $ c$_abs(c$_t z) { return hypot(z.real, z.imag); }
static inline $ c$_abs_squared(c$_t z) { return z.real * z.real + z.imag * z.imag; }
static inline c$_t c$_neg(c$_t z) { return c$_new(-z.real, -z.imag); }
static inline c$_t c$_conj(c$_t z) { return c$_new(z.real, -z.imag); }

static inline c$_t c$_add(c$_t z, c$_t w) { return c$_new(z.real + w.real, z.imag + w.imag); }
static inline c$_t c$_sub(c$_t z, c$_t w) { return c$_new(z.real - w.real, z.imag - w.imag); }
static inline c$_t c$_mul(c$_t z, c$_t w) {
  return c$_new(z.real * w.real - z.imag * w.imag, z.real * w.imag + z.imag * w.real);
}
static inline c$_t c$_fma(c$_t z, c$_t w, c$_t sum) { return c$_add(c$_mul(z, w), sum); }

// An `r` marks the side on which the operand is real.
static inline c$_t c$_addr(c$_t z, $ x) { return c$_new(z.real + x, z.imag); }
static inline c$_t c$_radd($ x, c$_t z) { return c$_addr(z, x); }
static inline c$_t c$_mulr(c$_t z, $ x) { return c$_new(z.real * x, z.imag * x); }
static inline c$_t c$_rmul($ x, c$_t z) { return c$_mulr(z, x); }
static inline c$_t c$_divider(c$_t z, $ x) { return c$_new(z.real / x, z.imag / x); }

// A power of four that brings z away from the ends of the range, where sums overflow and products lose digits.
static inline $ c$_range_factor(c$_t z) {
  const $ size = fmax(fabs(z.real), fabs(z.imag));
  return isinf(4 * size) ? 0.25f : size < 0x1p-100f ? 0x1p60f : 1.0f;
}

// Scales by the divisor's larger part (Smith's method), so that no square overflows.
static inline c$_t c$_divide(c$_t p, c$_t q) {
  if (q.real == 0 && q.imag == 0) return c$_new(p.real / fabs(q.real), p.imag / fabs(q.real));
  const bool steep = fabs(q.real) < fabs(q.imag);
  const $ above = c$_range_factor(p), below = c$_range_factor(q);
  const c$_t z = c$_mulr(steep ? c$_new(p.imag, -p.real) : p, above);
  const c$_t w = c$_mulr(steep ? c$_new(q.imag, -q.real) : q, below);
  const $ slope = isinf(w.real) && isinf(w.imag) ? 0 : w.imag / w.real, scale = w.real + w.imag * slope;
  const c$_t ratio = c$_new((z.real + z.imag * slope) / scale, (z.imag - z.real * slope) / scale);
  return above == below ? ratio : c$_mulr(ratio, below / above);
}
static inline c$_t c$_rdivide($ x, c$_t z) { return c$_divide(c$_fromreal(x), z); }

static inline c$_t c$_sqrt(c$_t z) {
  if (isinf(z.imag)) return c$_new(INFINITY, z.imag);
  const $ factor = c$_range_factor(z), back = factor < 1 ? 2.0f : factor > 1 ? 0x1p-30f : 1.0f;
  const $ large = back * sqrt((fabs(z.real) * factor + c$_abs(c$_mulr(z, factor))) / 2);
  const $ small = large == 0 ? 0 : fabs(z.imag) / (2 * large);
  return z.real < 0 ? c$_new(small, copysign(large, z.imag)) : c$_new(large, copysign(small, z.imag));
}

// y exp(x), where exp(x) alone may overflow.
static inline $ c$_times_exp($ y, $ x) {
  const $ root = exp(x / 2);
  return y == 0 ? y : y * root * root;
}
static inline c$_t c$_exp(c$_t z) {
  const $ radius = exp(z.real);
  if (z.imag == 0) return c$_new(radius, z.imag);
  if (isinf(z.real) && !isfinite(z.imag)) return c$_new(radius, z.real < 0 ? 0 : NAN);
  const $ c = cos(z.imag), s = sin(z.imag);
  return isinf(radius) ? c$_new(c$_times_exp(c, z.real), c$_times_exp(s, z.real)) : c$_new(radius * c, radius * s);
}
static inline c$_t c$_log(c$_t z) {
  const $ factor = c$_range_factor(z), size = c$_abs(c$_mulr(z, factor)), angle = atan2(z.imag, z.real);
  if (factor != 1) return c$_new(log(size) - log(factor), angle);
  if (!(size > 0.75f && size < 1.5f)) return c$_new(log(size), angle);
  // Near the unit circle, rounding the size would take all the digits of its logarithm.
  const $ a = fmax(fabs(z.real), fabs(z.imag)), b = fmin(fabs(z.real), fabs(z.imag));
  return c$_new(log1p((a - 1) * (a + 1) + b * b) / 2, angle);
}

// A real exponent needs no logarithm, so that powers which are real or whole come out so.
static inline c$_t c$_pow(c$_t z, c$_t w) {
  if (w.real == 0 && w.imag == 0) return c$_new(1, 0);
  if (z.real == 0 && z.imag == 0 && w.real > 0) return c$_new(0, 0);
  if (w.imag == 0 && fabs(w.real) <= 128 && w.real == trunc(w.real)) {
    c$_t power = c$_new(1, 0), square = z;
    for (int n = (int)fabs(w.real); n != 0; n >>= 1, square = c$_mul(square, square))
      if (n & 1) power = c$_mul(power, square);
    if (isfinite(power.real) && isfinite(power.imag) && (power.real != 0 || power.imag != 0))
      return w.real < 0 ? c$_rdivide(1, power) : power;
  }
  const $ size = c$_abs(z);
  if (w.imag != 0 || (isinf(size) && isfinite(z.real) && isfinite(z.imag))) return c$_exp(c$_mul(w, c$_log(z)));
  const $ radius = pow(size, w.real), half_turns = z.imag == 0 && z.real > 0 ? 0 : w.real * atan2pi(z.imag, z.real);
  const $ part = fabs(half_turns - trunc(half_turns));  // not every driver's sinpi and cospi have exact zeros
  const $ c = part == 0.5f ? 0 : cospi(half_turns), s = part == 0 ? 0 : sinpi(half_turns);
  return c$_new(c == 0 ? c : radius * c, s == 0 ? s : radius * s);
}
static inline c$_t c$_powr(c$_t z, $ x) { return c$_pow(z, c$_fromreal(x)); }
static inline c$_t c$_rpow($ x, c$_t z) { return c$_pow(c$_fromreal(x), z); }

// (a sinh(x), b cosh(x)), where those may overflow alone.
static inline c$_t c$_hyperbolic($ x, $ a, $ b) {
  if (!(fabs(x) > 80)) return c$_new(a * sinh(x), b * cosh(x));
  return c$_new(c$_times_exp(sign(x) * a / 2, fabs(x)), c$_times_exp(b / 2, fabs(x)));
}
// Infinities and NaN give what annex G of C99 asks.
static inline c$_t c$_sinh(c$_t z) {
  if (!isfinite(z.imag) && (z.real == 0 || isinf(z.real))) return c$_new(z.real, NAN);
  return z.imag == 0 && isnan(z.real) ? z : c$_hyperbolic(z.real, cos(z.imag), sin(z.imag));
}
static inline c$_t c$_cosh(c$_t z) {
  if (!isfinite(z.imag)) return c$_new(isinf(z.real) ? INFINITY : NAN, z.real == 0 ? 0 : NAN);
  if (z.imag == 0 && isnan(z.real)) return z;
  const c$_t w = c$_hyperbolic(z.real, sin(z.imag), cos(z.imag));
  return c$_new(w.imag, w.real);
}
static inline c$_t c$_tanh(c$_t z) {
  if (!isfinite(z.imag)) return isinf(z.real) ? c$_new(sign(z.real), 0) : c$_new(z.real == 0 ? z.real : NAN, NAN);
  if (z.imag == 0 && isnan(z.real)) return z;
  const $ c = cos(z.imag), s = sin(z.imag);
  if (fabs(z.real) > 20) return c$_new(sign(z.real), 4 * s * c * exp(-2 * fabs(z.real)));
  const $ h = sinh(z.real), scale = h * h + c * c;
  return c$_new(h * cosh(z.real) / scale, s * c / scale);
}

// The circular functions are the hyperbolic ones of iz.
static inline c$_t c$_cos(c$_t z) { return c$_cosh(c$_new(-z.imag, z.real)); }
static inline c$_t c$_sin(c$_t z) {
  const c$_t w = c$_sinh(c$_new(-z.imag, z.real));
  return c$_new(w.imag, -w.real);
}
static inline c$_t c$_tan(c$_t z) {
  const c$_t w = c$_tanh(c$_new(-z.imag, z.real));
  return c$_new(w.imag, -w.real);
}

// The inverses are Kahan's, in "Branch Cuts for Complex Elementary Functions". Far out they are logarithms.
static inline bool c$_is_far(c$_t z) { return fmax(fabs(z.real), fabs(z.imag)) > 0x1p40f; }
static inline $ c$_log_twice_size(c$_t z) { return c$_log(z).real + log(($)2); }
static inline c$_t c$_asin(c$_t z) {
  if (c$_is_far(z)) return c$_new(atan2(z.real, fabs(z.imag)), copysign(c$_log_twice_size(z), z.imag));
  const c$_t p = c$_sqrt(c$_new(1 - z.real, -z.imag)), q = c$_sqrt(c$_new(1 + z.real, z.imag));
  return c$_new(z.real == 0 ? z.real : atan2(z.real, p.real * q.real - p.imag * q.imag),
                asinh(p.real * q.imag - p.imag * q.real));
}
static inline c$_t c$_acos(c$_t z) {
  if (c$_is_far(z)) return c$_new(atan2(fabs(z.imag), z.real), copysign(c$_log_twice_size(z), -z.imag));
  const c$_t p = c$_sqrt(c$_new(1 - z.real, -z.imag)), q = c$_sqrt(c$_new(1 + z.real, z.imag));
  return c$_new(z.real == 0 ? acos(($)0) : 2 * atan2(p.real, q.real), asinh(q.real * p.imag - q.imag * p.real));
}
static inline c$_t c$_acosh(c$_t z) {
  const c$_t w = c$_acos(z);
  return c$_new(fabs(w.imag), copysign(w.real, z.imag));
}
static inline c$_t c$_asinh(c$_t z) {
  const c$_t w = c$_asin(c$_new(z.imag, z.real));
  return c$_new(w.imag, w.real);
}
static inline c$_t c$_atanh(c$_t z) {
  const $ x = fabs(z.real), y = fabs(z.imag), size = hypot(x / 2, y / 2), gap = hypot(1 - x, y);
  if (c$_is_far(z))
    return c$_new(copysign(isinf(size) ? 0 : x / 4 / size / size, z.real),
                  isnan(size) || isnan(y) ? NAN : copysign(acos(($)0), z.imag));
  const $ along = x == 0 ? 0 : gap < 0.5f ? (log(hypot(1 + x, y)) - log(gap)) / 2 : log1p(4 * x / gap / gap) / 4;
  return c$_new(copysign(along, z.real), atan2(2 * z.imag, (1 - x) * (1 + x) - y * y) / 2);
}
static inline c$_t c$_atan(c$_t z) {
  const c$_t w = c$_atanh(c$_new(z.imag, z.real));
  return c$_new(w.imag, w.real);
}

static inline c$_t c$_expm1(c$_t z) {
  if (!(fabs(z.real) < 1)) return c$_addr(c$_exp(z), -1);
  const $ s = sin(z.imag / 2);
  return c$_new(expm1(z.real) * cos(z.imag) - 2 * s * s + 0, exp(z.real) * sin(z.imag));
}
static inline c$_t c$_log1p(c$_t z) {
  if (!(c$_abs(z) < 0.5f)) return c$_log(c$_addr(z, 1));
  return c$_new(log1p(z.real * (2 + z.real) + z.imag * z.imag) / 2, atan2(z.imag, 1 + z.real));
}
static inline c$_t c$_log2(c$_t z) { return c$_divider(c$_log(z), log(($)2)); }
static inline c$_t c$_log10(c$_t z) { return c$_divider(c$_log(z), log(($)10)); }
#endif
)CL";

}  // namespace cleat::detail
