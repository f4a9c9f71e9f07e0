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

// Scales by the divisor's larger part (Smith's method), so that no square overflows.
static inline c$_t c$_divide(c$_t p, c$_t q) {
  if (q.real == 0 && q.imag == 0) return c$_new(p.real / fabs(q.real), p.imag / fabs(q.real));
  const bool steep = fabs(q.real) < fabs(q.imag);
  const c$_t z = steep ? c$_new(p.imag, -p.real) : p, w = steep ? c$_new(q.imag, -q.real) : q;
  const $ slope = w.imag / w.real, scale = w.real + w.imag * slope;
  return c$_new((z.real + z.imag * slope) / scale, (z.imag - z.real * slope) / scale);
}

// An `r` marks the side on which the operand is real.
static inline c$_t c$_addr(c$_t z, $ x) { return c$_new(z.real + x, z.imag); }
static inline c$_t c$_radd($ x, c$_t z) { return c$_addr(z, x); }
static inline c$_t c$_mulr(c$_t z, $ x) { return c$_new(z.real * x, z.imag * x); }
static inline c$_t c$_rmul($ x, c$_t z) { return c$_mulr(z, x); }
static inline c$_t c$_divider(c$_t z, $ x) { return c$_new(z.real / x, z.imag / x); }
static inline c$_t c$_rdivide($ x, c$_t z) { return c$_divide(c$_fromreal(x), z); }

static inline c$_t c$_sqrt(c$_t z) {
  if (isinf(z.imag)) return c$_new(INFINITY, z.imag);
  const $ large = sqrt(fabs(z.real) / 2 + hypot(z.real / 2, z.imag / 2));
  const $ small = large == 0 ? 0 : fabs(z.imag) / (2 * large);
  return z.real < 0 ? c$_new(small, copysign(large, z.imag)) : c$_new(large, copysign(small, z.imag));
}
static inline c$_t c$_exp(c$_t z) {
  const $ radius = exp(z.real);
  return z.imag == 0 ? c$_new(radius, z.imag) : c$_new(radius * cos(z.imag), radius * sin(z.imag));
}
static inline c$_t c$_log(c$_t z) { return c$_new(log(c$_abs(z)), atan2(z.imag, z.real)); }
static inline c$_t c$_pow(c$_t z, c$_t w) {
  if (w.real == 0 && w.imag == 0) return c$_new(1, 0);
  if (z.real == 0 && z.imag == 0 && w.real > 0) return c$_new(0, 0);
  return c$_exp(c$_mul(w, c$_log(z)));
}
static inline c$_t c$_powr(c$_t z, $ x) { return c$_pow(z, c$_fromreal(x)); }
static inline c$_t c$_rpow($ x, c$_t z) { return c$_pow(c$_fromreal(x), z); }

static inline c$_t c$_sinh(c$_t z) { return c$_new(sinh(z.real) * cos(z.imag), cosh(z.real) * sin(z.imag)); }
static inline c$_t c$_cosh(c$_t z) { return c$_new(cosh(z.real) * cos(z.imag), sinh(z.real) * sin(z.imag)); }
static inline c$_t c$_tanh(c$_t z) {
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
#endif
)CL";

}  // namespace cleat::detail
