// The df64 type and its functions in OpenCL C.
#pragma once

namespace cleat::detail {

/// The text of `<cleat-df64.h>`. Two macros fit it to a device, and without them it takes the slow, safe course:
/// `CLEAT_DF64_FMA` is 1 where `fma` rounds once, and `CLEAT_DF64_GUARD` says how to hide a value from the optimiser.
/// No function assigns to a struct parameter: Mesa's compiler would change the caller's variable.
inline constexpr char df64_source[] = R"CL(
#ifndef CLEAT_DF64_H
#define CLEAT_DF64_H
typedef struct __attribute__((aligned(8))) { float hi, lo; } df64;

// The algorithms recover rounding errors, which a compiler that reorders arithmetic would simplify to zero.
static inline float df64_keep(float x) {
#if !defined(CLEAT_DF64_GUARD) || CLEAT_DF64_GUARD == 2
  volatile float kept = x;
  return kept;
#elif CLEAT_DF64_GUARD == 1
  return as_float(as_uint(x) ^ (uint)(get_num_groups(2) >> 31));
#else
  return x;
#endif
}
static inline float df64_plus(float a, float b) { return df64_keep(a + b); }
static inline float df64_minus(float a, float b) { return df64_keep(a - b); }

static inline df64 df64_new(float hi, float lo) { df64 x; x.hi = hi; x.lo = lo; return x; }
static inline df64 df64_from_float(float x) { return df64_new(x, 0.0f); }
static inline float df64_to_float(df64 x) { return x.hi; }

// Exact, for a power of two.
static inline df64 df64_scale(df64 x, float factor) { return df64_new(x.hi * factor, x.lo * factor); }

// These test bits, so that they hold when the compiler assumes finite numbers.
static inline int df64_isfinite(df64 x) { return (as_uint(x.hi) & 0x7fffffffu) < 0x7f800000u; }
static inline int df64_isinf(df64 x) { return (as_uint(x.hi) & 0x7fffffffu) == 0x7f800000u; }
static inline int df64_isnan(df64 x) { return (as_uint(x.hi) & 0x7fffffffu) > 0x7f800000u; }

// The exact sum of two floats, of which the first is not the smaller.
static inline df64 df64_ordered_sum(float a, float b) {
  const float sum = df64_plus(a, b);
  return df64_new(sum, df64_minus(b, df64_minus(sum, a)));
}

// The exact sum of any two floats.
static inline df64 df64_two_sum(float a, float b) {
  const float sum = df64_plus(a, b), b_part = df64_minus(sum, a), a_part = df64_minus(sum, b_part);
  return df64_new(sum, df64_plus(df64_minus(a, a_part), df64_minus(b, b_part)));
}

// The exact product of two floats. Neither form has a rounded product that could be contracted with a later sum.
static inline df64 df64_two_product(float x, float y) {
#if defined(CLEAT_DF64_FMA) && CLEAT_DF64_FMA
  const float product = df64_keep(fma(x, y, 0.0f));
  return df64_new(product, df64_keep(fma(x, y, -product)));
#else
  // Near the top of the range an upper half, or the product of both, would round to infinity.
  const float larger = fabs(x) > fabs(y) ? x : y, b = fabs(x) > fabs(y) ? y : x;
  const int is_large = fmax(fabs(larger), fabs(x * y)) > 0x1p127f;
  const float a = is_large ? 0.5f * larger : larger;
  const float a1 = as_float((as_uint(a) + 0x800u) & 0xfffff000u), a2 = df64_minus(a, a1);
  const float b1 = as_float((as_uint(b) + 0x800u) & 0xfffff000u), b2 = df64_minus(b, b1);
  const df64 product = df64_ordered_sum(df64_keep(a1 * b1), df64_plus(a1 * b2, a2 * b1));
  return df64_scale(df64_new(product.hi, df64_plus(product.lo, a2 * b2)), is_large ? 2.0f : 1.0f);
#endif
}

// Error terms turn Inf into NaN and lose the sign of zero. Those results come from plain float arithmetic.
static inline df64 df64_settle(df64 x, float plain) {
  const int sound = df64_isfinite(x) & ((x.hi != 0.0f) | (plain != 0.0f));
  return df64_new(sound ? x.hi : plain, sound ? x.lo : 0.0f);
}

static inline df64 df64_neg(df64 x) { return df64_new(-x.hi, -x.lo); }
static inline df64 df64_abs(df64 x) { return df64_new(fabs(x.hi), x.hi < 0.0f ? -x.lo : x.lo); }

static inline df64 df64_add(df64 a, df64 b) {
  const df64 high = df64_two_sum(a.hi, b.hi), low = df64_two_sum(a.lo, b.lo);
  const df64 sum = df64_ordered_sum(high.hi, df64_plus(high.lo, low.hi));
  return df64_settle(df64_ordered_sum(sum.hi, df64_plus(sum.lo, low.lo)), high.hi);
}
static inline df64 df64_sub(df64 a, df64 b) { return df64_add(a, df64_neg(b)); }

static inline df64 df64_mul(df64 a, df64 b) {
  const df64 high = df64_two_product(a.hi, b.hi);
  const float cross = df64_keep(a.hi * b.lo + (a.lo * b.hi + a.lo * b.lo));
  return df64_settle(df64_ordered_sum(high.hi, df64_plus(high.lo, cross)), a.hi * b.hi);
}

// Long division with three digits, since a device's own division may be off by several units. Here and in the root, the
// largest numbers are scaled down, or else the product that checks a digit could overflow.
static inline df64 df64_div(df64 dividend, df64 divisor) {
  const float factor = fabs(dividend.hi) > 0x1p127f ? 0.5f : 1.0f;
  const df64 a = df64_scale(dividend, factor), b = df64_scale(divisor, factor);
  const float first = df64_keep(a.hi / b.hi);
  df64 rest = df64_sub(a, df64_mul(b, df64_from_float(first)));
  const float second = df64_keep(rest.hi / b.hi);
  rest = df64_sub(rest, df64_mul(b, df64_from_float(second)));
  const df64 sum = df64_ordered_sum(first, second);
  return df64_settle(df64_ordered_sum(sum.hi, df64_plus(sum.lo, df64_keep(rest.hi / b.hi))), first);
}

static inline df64 df64_newton_root(df64 x, float root) {
  const df64 rest = df64_sub(x, df64_two_product(root, root));
  return df64_ordered_sum(root, df64_keep(0.5f * rest.hi / root));
}
static inline df64 df64_sqrt(df64 square) {
  const int is_large = square.hi > 0x1p127f;
  const df64 x = df64_scale(square, is_large ? 0.25f : 1.0f);
  const float root = df64_keep(sqrt(x.hi));
  return df64_scale(df64_settle(df64_newton_root(x, df64_newton_root(x, root).hi), root), is_large ? 2.0f : 1.0f);
}

static inline int df64_eq(df64 a, df64 b) { return (a.hi == b.hi) & (a.lo == b.lo); }
static inline int df64_ne(df64 a, df64 b) { return !df64_eq(a, b); }
static inline int df64_lt(df64 a, df64 b) { return (a.hi < b.hi) | ((a.hi == b.hi) & (a.lo < b.lo)); }
static inline int df64_le(df64 a, df64 b) { return (a.hi < b.hi) | ((a.hi == b.hi) & (a.lo <= b.lo)); }
static inline int df64_gt(df64 a, df64 b) { return df64_lt(b, a); }
static inline int df64_ge(df64 a, df64 b) { return df64_le(b, a); }
static inline df64 df64_min(df64 a, df64 b) { return (df64_isnan(a) | df64_lt(a, b)) ? a : b; }
static inline df64 df64_max(df64 a, df64 b) { return (df64_isnan(a) | df64_lt(b, a)) ? a : b; }

static inline df64 df64_floor(df64 x) {
  const float whole = floor(x.hi);
  return df64_settle(df64_ordered_sum(whole, whole == x.hi ? floor(x.lo) : 0.0f), whole);
}
static inline df64 df64_ceil(df64 x) { return df64_neg(df64_floor(df64_neg(x))); }
static inline df64 df64_trunc(df64 x) { return x.hi < 0.0f ? df64_ceil(x) : df64_floor(x); }

static inline df64 df64_from_ulong(ulong n) {
  const df64 top = df64_two_sum((float)(uint)(n >> 48) * 0x1p48f, (float)((uint)(n >> 24) & 0xffffffu) * 0x1p24f);
  return df64_add(top, df64_from_float((float)((uint)n & 0xffffffu)));
}
// This compares nothing: Mesa says that an int which was widened to a long is never below a literal.
static inline df64 df64_from_long(long n) {
  const ulong flip = (ulong)(n >> 63);
  return df64_scale(df64_from_ulong(((ulong)n ^ flip) - flip), copysign(1.0f, (float)n));
}
// Just below 2^64, the high part alone is out of range.
static inline ulong df64_to_ulong(df64 number) {
  const df64 x = df64_trunc(number);
  if (!(x.hi > 0.0f)) return 0;
  if (x.hi >= 0x1p64f) return x.hi == 0x1p64f && x.lo < 0.0f ? (ulong)(long)x.lo : ULONG_MAX;
  return (ulong)x.hi + (ulong)(long)x.lo;
}
static inline long df64_to_long(df64 number) {
  const ulong size = df64_to_ulong(df64_abs(number));
  return number.hi < 0.0f ? (long)(0 - min(size, 1UL << 63)) : (long)min(size, (ulong)LONG_MAX);
}

// One step of Horner's rule, with the coefficient hi + lo.
static inline df64 df64_horner(df64 sum, df64 x, float hi, float lo) {
  return df64_add(df64_mul(sum, x), df64_new(hi, lo));
}

// x + k log 2, for a whole k.
static inline df64 df64_add_log2s(df64 x, float k) {
  const df64 most = df64_add(x, df64_two_product(k, 0x1.62e43p-1f));
  return df64_add(most, df64_mul(df64_from_float(k), df64_new(-0x1.05c61p-29f, -0x1.950d88p-54f)));
}

// In each series below, the terms under 2^-20 are summed in plain float.
static inline df64 df64_exp(df64 x) {
  if (df64_isnan(x)) return x;
  if (fabs(x.hi) > 104.0f) return df64_from_float(x.hi > 0.0f ? INFINITY : 0.0f);
  const float k = rint(x.hi * M_LOG2E_F);
  const df64 r = df64_add_log2s(x, -k);
  const float t = r.hi;
  df64 sum = df64_from_float((1.0f + t / 8 * (1.0f + t / 9 * (1.0f + t / 10 * (1.0f + t / 11)))) / 5040);
  sum = df64_horner(sum, r, 0x1.6c16c2p-10f, -0x1.27d27ep-35f);
  sum = df64_horner(sum, r, 0x1.111112p-7f, -0x1.dddddep-32f);
  sum = df64_horner(sum, r, 0x1.555556p-5f, -0x1.555556p-30f);
  sum = df64_horner(sum, r, 0x1.555556p-3f, -0x1.555556p-28f);
  sum = df64_horner(df64_horner(df64_horner(sum, r, 0.5f, 0.0f), r, 1.0f, 0.0f), r, 1.0f, 0.0f);
  const float hi = ldexp(sum.hi, (int)k);
  return df64_settle(df64_new(hi, ldexp(sum.lo, (int)k)), hi);
}

// With x = m 2^k and s = (m - 1) / (m + 1), log m = 2 (s + s^3 / 3 + s^5 / 5 + ...).
static inline df64 df64_log(df64 x) {
  if (!df64_isfinite(x) || x.hi <= 0.0f) return df64_from_float(log(x.hi));
  const int k = ilogb(x.hi) + (ldexp(x.hi, -ilogb(x.hi)) > M_SQRT2_F);
  const df64 m = df64_new(ldexp(x.hi, -k), ldexp(x.lo, -k)), one = df64_from_float(1.0f);
  const df64 s = df64_div(df64_sub(m, one), df64_add(m, one)), z = df64_mul(s, s);
  const float t = z.hi;
  df64 sum = df64_from_float(1.0f / 9 + t * (1.0f / 11 + t * (1.0f / 13 + t * (1.0f / 15 + t / 17))));
  sum = df64_horner(sum, z, 0x1.24924ap-3f, -0x1.b6db6ep-28f);
  sum = df64_horner(sum, z, 0x1.99999ap-3f, -0x1.99999ap-29f);
  sum = df64_horner(sum, z, 0x1.555556p-2f, -0x1.555556p-27f);
  sum = df64_mul(df64_horner(sum, z, 1.0f, 0.0f), s);
  return df64_add_log2s(df64_scale(sum, 2.0f), (float)k);
}

// sin(x + quarters * pi / 2). Each round of the reduction removes about 22 bits, with pi / 2 held in five floats.
static inline df64 df64_turned_sin(df64 angle, int quarters) {
  df64 x = angle;
  if (!df64_isfinite(x)) return df64_from_float(NAN);
  for (int turn = 0; turn < 7 && fabs(x.hi) > 0.79f; ++turn) {
    const float k = rint(x.hi * 0x1.45f304p-1f);
    quarters += (int)(k - 4.0f * floor(0.25f * k));
    x = df64_add(x, df64_two_product(k, -0x1.921fb6p+0f));
    x = df64_add(x, df64_two_product(k, 0x1.777a5cp-25f));
    x = df64_add(x, df64_two_product(k, 0x1.ee59dap-50f));
    x = df64_sub(x, df64_mul(df64_from_float(k), df64_new(0x1.98a2ep-77f, 0x1.b839a2p-104f)));
  }
  const df64 z = df64_neg(df64_mul(x, x));
  const float t = z.hi;
  df64 sum;
  if (quarters & 1) {
    sum = df64_from_float((1.0f + t / 132 * (1.0f + t / 182 * (1.0f + t / 240))) / 3628800);
    sum = df64_horner(sum, z, 0x1.a01a02p-16f, -0x1.7f97fap-42f);
    sum = df64_horner(sum, z, 0x1.6c16c2p-10f, -0x1.27d27ep-35f);
    sum = df64_horner(sum, z, 0x1.555556p-5f, -0x1.555556p-30f);
    sum = df64_horner(df64_horner(sum, z, 0.5f, 0.0f), z, 1.0f, 0.0f);
  } else {
    sum = df64_from_float((1.0f + t / 156 * (1.0f + t / 210)) / 39916800);
    sum = df64_horner(sum, z, 0x1.71de3ap-19f, 0x1.55b1ccp-45f);
    sum = df64_horner(sum, z, 0x1.a01a02p-13f, -0x1.7f97fap-39f);
    sum = df64_horner(sum, z, 0x1.111112p-7f, -0x1.dddddep-32f);
    sum = df64_horner(sum, z, 0x1.555556p-3f, -0x1.555556p-28f);
    sum = df64_mul(df64_horner(sum, z, 1.0f, 0.0f), x);
  }
  return quarters & 2 ? df64_neg(sum) : sum;
}
static inline df64 df64_sin(df64 x) { return df64_turned_sin(x, 0); }
static inline df64 df64_cos(df64 x) { return df64_turned_sin(x, 1); }
#endif
)CL";

}  // namespace cleat::detail
