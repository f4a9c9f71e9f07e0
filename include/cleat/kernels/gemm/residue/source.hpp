// The OpenCL C of a product by residues, before and after its products of bytes. docs/gemm.md describes the method.
// Inputs are taken apart as bits, so only a result in double needs FP64.
#pragma once

namespace cleat::detail {

/// A line is a row of A or a column of B. `verdicts` holds the product's level, the number of tiles that the guard has
/// rejected, and from FIRST_TILE on whether it has rejected each. All of this follows `residue_tables`.
inline constexpr char residue_lines_source[] = R"(
#if IS_DOUBLE
#define FRACTION 52
#define BIAS 1023
#else
#define FRACTION 23
#define BIAS 127
#endif
enum { LEVEL, REJECTED, FIRST_TILE };

// At each level an element becomes a whole number when its digits are shifted by its exponent plus `shifts`. The rest
// is for the guard, in the unit of the line's magnitudes. `errors` bound that rounding, and count roundings of the type.
typedef struct {
  float errors[2], sum, tolerance;
  int shifts[2];
  int top;         // until the line has been surveyed: the exponent of a power of two,
  float per_unit;  // and that in the unit of the magnitudes
} Line;
)";

/// It takes ALONG_K, which says how the operand lies, and TILE, the side of a tile that has one verdict.
inline constexpr char residue_operands_source[] = R"(
#define UNROLL _Pragma("unroll")
#if IS_DOUBLE
typedef ulong Word;
#else
typedef uint Word;
#endif
#define WORDS (PARTS + HAS_LOW_PART)
typedef struct {
  Word words[WORDS];
} __attribute__((aligned(WORDS * sizeof(Word)))) Element;

#define SIGN ((Word)1 << (8 * sizeof(Word) - 1))
#define ONE ((Word)1 << FRACTION)
// The exponent and 20 bits of the fraction.
INLINE int key_of(Word x) { return (x & ~SIGN) >> (FRACTION - 20); }
INLINE int exponent_of(Word x) { return max(key_of(x) >> 20, 1); }
INLINE Word digits_of(Word x) { return (x & (ONE - 1)) | (key_of(x) >> 20 ? ONE : 0); }
// The magnitude, rounded down, over the power of two whose exponent is `top`.
INLINE float scaled(Word x, int top) { return as_float(max(key_of(x) - (top - 127) * (1 << 20), 0) << 3); }
INLINE float power_of_two(int power) { return as_float(max(power + 127, 0) << 23); }

#define OPERAND __global const Element* restrict from, long offset, long across, long deep, uint lines, uint depth
INLINE Element element_at(OPERAND, uint line, uint at) {
  Element x;
  UNROLL for (int w = 0; w < WORDS; ++w) x.words[w] = 0;
  if (line < lines && at < depth) x = from[offset + line * across + at * deep];
  return x;
}
#define ELEMENT_AT(line, at) element_at(from, offset, across, deep, lines, depth, line, at)

// Of some elements of a line: the highest exponent, that of the lowest bit, and sums in units of the highest.
typedef struct {
  int top, lowest, terms;
  float sum, squares;
} Survey;

INLINE void raise_top(Survey* s, int top) {
  const float factor = power_of_two(s->top - top);
  s->top = top, s->sum *= factor, s->squares *= factor * factor;
}

// A work-item takes RUN elements at a time, among `span` of each line. Across k, a warp takes 4 lines.
#if ALONG_K
#define RUN 4
typedef uint Bytes;
#define OWN_RUN(span) const uint line = get_global_id(0) / (span / RUN), start = get_global_id(0) % (span / RUN) * RUN
#else
#define RUN 8
typedef uint2 Bytes;
#define OWN_RUN(span)                                 \
  const uint id = get_global_id(0), block = id / 256; \
  const uint line = block / (span / 64) * 32 + id % 256 / 32 * 4 + id % 4, start = block % (span / 64) * 64 + id % 32 / 4 * RUN
#endif
#define EACH(i) UNROLL for (uint i = 0; i < RUN; ++i)

INLINE uint low_bytes(const uint x[4]) { return as_uint((uchar4)((uchar)x[0], (uchar)x[1], (uchar)x[2], (uchar)x[3])); }
INLINE void store_bytes(__global uchar* to, const uint x[RUN]) {
#if ALONG_K
  *(__global Bytes*)to = low_bytes(x);
#else
  *(__global Bytes*)to = (Bytes)(low_bytes(x), low_bytes(x + 4));
#endif
}

// Adding this rounds a float to a whole number, which is then its lowest bits.
#define ROUNDER 0x1.8p23f
// The sums leave out subnormal numbers, which is harmless only far below the top.
#define LOWEST_TOP 40

// Magnitudes are rounded down and cut off, so any unit gives a lower bound. A sample of the line gives a good one.
__kernel void residue_units(OPERAND, __global Line* restrict all, uint first) {
  const uint line = get_global_id(0);
  if (line >= lines) return;
  Element x[32];
  int top = 0, terms = 0;
  float sum = 0;
  UNROLL for (uint i = 0; i < 32; ++i) x[i] = ELEMENT_AT(line, (i * depth + i * 13 % 32 * depth / 32) / 32);
  UNROLL for (uint i = 0; i < 32 * PARTS; ++i) top = max(top, key_of(x[i / PARTS].words[i % PARTS]) >> 20);
  UNROLL for (uint i = 0; i < 32 * PARTS; ++i)
    sum += scaled(x[i / PARTS].words[i % PARTS], top), terms += key_of(x[i / PARTS].words[i % PARTS]) != 0;
  all[first + line].top = top;
  all[first + line].per_unit = top < LOWEST_TOP ? 0 : 16 * terms / sum;
}

// Also writes the magnitudes. Those of a complex line are its real parts and then its imaginary ones, and in any
// second plane the other way round.
__kernel void residue_survey(OPERAND, __global const Line* restrict all, uint first, __global uchar* restrict to, uint height,
                             uint pitch, uint planes, uint span, __global Survey* restrict surveys) {
  OWN_RUN(span);
  if (line >= height) return;
  const int unit_top = all[first + min(line, lines - 1)].top;
  const float per_unit = all[first + min(line, lines - 1)].per_unit;
  Survey s = {0, INT_MAX / 2, 0, 0, 0};
  Element next[RUN];
  EACH(i) next[i] = ELEMENT_AT(line, start + i);
  for (uint at = start; at < pitch; at += span) {
    Element x[RUN];
    EACH(i) x[i] = next[i], next[i] = ELEMENT_AT(line, at + span + i);
    int top = s.top;
    EACH(i) {
      UNROLL for (int w = 0; w < PARTS; ++w) top = max(top, key_of(x[i].words[w]) >> 20);
      // A low part that is not small counts as NaN does.
      const Word low = x[i].words[WORDS - 1];
      if (HAS_LOW_PART && low << 1 != 0 && key_of(low) > key_of(x[i].words[0]) - (23 << 20)) top = 2 * BIAS + 1;
    }
    raise_top(&s, top);
    const float factor = top < LOWEST_TOP ? 0 : 0.99999f * per_unit * power_of_two(min(top - unit_top, 64));
    UNROLL for (int w = 0; w < WORDS; ++w) {
      uint bytes[RUN];
      EACH(i) {
        const Word word = x[i].words[w], digits = digits_of(word);
        if (digits != 0) s.lowest = min(s.lowest, exponent_of(word) + (int)popcount(~digits & (digits - 1)));
        const float size = key_of(word) < 1 << 20 ? 0 : scaled(word, top);
        if (w < PARTS) s.terms += digits != 0, s.sum += size, s.squares += size * size;
        bytes[i] = as_uint(fmin(fma(size, factor, -0.4999f), 127) + ROUNDER);
      }
      for (uint plane = 0; w < PARTS && plane < planes; ++plane)
        store_bytes(to + (((ulong)plane * height + line) * PARTS + (w ^ plane)) * pitch + at, bytes);
    }
  }
  if (line < lines) surveys[(ulong)start / RUN * lines + line] = s;
}

INLINE void merge(Survey* s, const Survey given) {
  Survey other = given;
  const int top = max(s->top, other.top);
  raise_top(s, top), raise_top(&other, top);
  s->lowest = min(s->lowest, other.lowest), s->terms += other.terms, s->sum += other.sum, s->squares += other.squares;
}

// Sixteen work-items share a line.
__kernel void residue_lines(__global const Survey* restrict surveys, uint lines, uint span, __global Line* restrict all,
                            uint first, __global int* restrict verdicts, uint verdict_count) {
  for (uint i = get_global_id(0); i < verdict_count; i += get_global_size(0)) verdicts[i] = 0;
  __local Survey shares[256];
  const uint at = get_global_id(0) / 16, lane = get_local_id(0) % 16;
  Survey s = {0, INT_MAX / 2, 0, 0, 0};
  for (uint sharer = lane; sharer < span / RUN && at < lines; sharer += 16) merge(&s, surveys[(ulong)sharer * lines + at]);
  shares[get_local_id(0)] = s;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane != 0 || at >= lines) return;
  for (uint other = 1; other < 16; ++other) merge(&s, shares[get_local_id(0) + other]);

  __global Line* const own = all + first + at;
  const int above_unit = own->per_unit == 0 ? 0 : s.top - own->top;
  Line line = {{0, 0}, 0, 0, {0, 0}, 0, 0};
  if (s.terms != 0 && (s.top < LOWEST_TOP || s.top > 2 * BIAS || above_unit > 64)) {
    line.errors[0] = line.errors[1] = line.sum = INFINITY;
  } else if (s.terms != 0) {
    const float slack = 1.001f;  // for the roundings of these sums, and of the guard's test
    const float per_unit = own->per_unit == 0 ? 1 : own->per_unit * power_of_two(above_unit);
    line.tolerance = fmin(s.terms - 1, 2 * sqrt((float)s.terms));
    UNROLL for (int level = 1; level >= 0; --level) {
      const int power = (as_int(limits[level] / (slack * sqrt(s.squares))) >> 23) - 127;
      line.shifts[level] = power - s.top - FRACTION;
      const float rounding = s.lowest + line.shifts[level] >= 0 ? 0 : HAS_LOW_PART ? 0.75f : 0.5f;
      line.errors[level] = rounding * per_unit * power_of_two(PRECISION - power);
      line.sum = slack * per_unit * (s.sum + s.terms * rounding * power_of_two(-power));
    }
  }
  *own = line;
}

INLINE long whole_of(Word x, int shift) {
  const int up = exponent_of(x) + shift, down = min(-up, 62);
  const ulong digits = digits_of(x), size = up >= 0 ? digits << up : ((digits << 1 >> down) + 1) >> 1;
  return x & SIGN ? -size : size;
}

// `x` is whole and below 2^23, so the quotient is off by too little to take the remainder past half a modulus.
INLINE float reduced(float x, __constant const float* factor) { return fma(fma(x, factor[1], ROUNDER) - ROUNDER, -factor[0], x); }

__kernel void residue_bytes(OPERAND, __global const Line* restrict all, uint first, __global uchar* restrict to, uint height,
                            uint pitch, int conjugates, __global const int* restrict verdicts, int tiles) {
  OWN_RUN(pitch);
  if (line >= height || verdicts[REJECTED] == tiles) return;
  Element x[RUN];
  EACH(i) x[i] = ELEMENT_AT(line, start + i);
  const int level = verdicts[LEVEL], shift = all[first + min(line, lines - 1)].shifts[level];
  float digits[RUN][PARTS][DIGITS];
  EACH(i) UNROLL for (int part = 0; part < PARTS; ++part) {
    ulong whole = whole_of(x[i].words[part], shift);
    if (HAS_LOW_PART) whole += whole_of(x[i].words[WORDS - 1], shift);
    // The digits are signed, which halves their sums.
    const int middle = 1 << (DIGIT_BITS - 1);
    UNROLL for (int d = 0; d < DIGITS; ++d) whole += (ulong)middle << d * DIGIT_BITS;
    UNROLL for (int d = 0; d < DIGITS; ++d)
      digits[i][part][d] = as_float(as_uint(ROUNDER) | ((uint)(whole >> d * DIGIT_BITS) & (2 * middle - 1))) - (ROUNDER + middle);
  }

  to += (ulong)line * pitch + start;
  _Pragma("unroll 1") for (int modulus = 0; modulus < MODULI + level; ++modulus) {
    __constant const float* const factor = factors[modulus];
    float residues[RUN][PARTS];
    EACH(i) UNROLL for (int part = 0; part < PARTS; ++part) {
      float sum = digits[i][part][0];
      UNROLL for (int d = 1; d < DIGITS; ++d) sum = fma(digits[i][part][d], factor[3 + d], sum);
      residues[i][part] = reduced(sum, factor);
    }
    UNROLL for (int plane = 0; plane < PARTS; ++plane, to += (ulong)height * pitch) {
      const float root = plane == conjugates ? factor[2] : -factor[2];
      uint bytes[RUN];
      EACH(i) bytes[i] = as_uint(ROUNDER + (PARTS == 1 ? residues[i][0] : reduced(fma(residues[i][PARTS - 1], root, residues[i][0]), factor)));
      store_bytes(to, bytes);
    }
  }
}

// `bounds` are the products of the magnitudes, as `bound_epilogue` gives them. A work-item judges 16 rows of 4 columns.
__kernel void residue_guard(__global const uchar* restrict bounds, uint m, uint n, uint pitch,
                            __global const Line* restrict all, __global int* verdicts) {
  const uint top = get_global_id(0) / (pitch / 4) * 16, left = get_global_id(0) % (pitch / 4) * 4;
  if (top >= m || left >= n) return;
  float4 cols[4];
  UNROLL for (uint i = 0; i < 4; ++i) cols[i] = *(__global const float4*)(all + min(left + i, n - 1));
  bool fails[2] = {false, false};
  _Pragma("unroll 4") for (uint y = top; y < min(top + 16, m); ++y) {
    const float4 row = *(__global const float4*)(all + n + y);
    uchar4 least = (uchar4)(255);
    UNROLL for (ulong part = 0; part < PARTS; ++part) least = min(least, *(__global const uchar4*)(bounds + (part * m + y) * pitch + left));
    const uint codes[4] = {least.x, least.y, least.z, least.w};
    UNROLL for (uint i = 0; i < 4; ++i) {
      const float allowed = codes[i] == 0 ? 0 : fmin(row.w, cols[i].w) * as_float((codes[i] + 127 * 8 - 1) << 20);
      fails[0] |= left + i < n && !(row.x * cols[i].z + cols[i].x * row.z <= allowed);
      fails[1] |= left + i < n && !(row.y * cols[i].z + cols[i].y * row.z <= allowed);
    }
  }
  volatile __global int* const own = verdicts + FIRST_TILE + top / TILE * ((n + TILE - 1) / TILE) + left / TILE;
  if (fails[1]) {
    if (atomic_xchg(own, 1) == 0) atomic_inc(verdicts + REJECTED);
  } else if (fails[0]) {
    atomic_or(verdicts + LEVEL, 1);
  }
}
)";

/// A sum as a byte: a float with three bits of fraction, rounded down, or 0.
inline constexpr char bound_epilogue[] =
    "value = max((as_int((float)(value & ~(value >> 4))) >> 20) - (127 * 8 - 1), 0)";

/// 128 more than a sum, modulo its plane's modulus.
inline constexpr char residue_epilogue[] = R"(
  __constant const uint* const divider = dividers[(uint)batch / PARTS];
  const uint positive = value + divider[3];
  value = positive - (mul_hi(positive, divider[1]) >> divider[2]) * divider[0])";

/// A GEMM kernel, whose A is the residues of C. Its B is the lines: those of the columns, and from its offset on those
/// of the rows. A work-item finishes a run in each of BM rows.
inline constexpr char residue_rebuild_source[] = R"(
#if IS_DOUBLE
#define to_real convert_double
#define power_of_two(power) as_double((long)((power) + BIAS) << FRACTION)
#else
#define to_real convert_float
#define power_of_two(power) as_float(((power) + BIAS) << FRACTION)
#endif
// As ldexp, for a whole number.
INLINE Real raised(Real x, int power) {
  const int within = clamp(power, 2 - 2 * BIAS, 2 * BIAS);
  return x * power_of_two(within >> 1) * power_of_two(within - (within >> 1));
}
#define HALF_BITS (3 * LIMB_BITS)

// Gives the 62 highest bits of the number that has these residues less `excess`, with the last one set if any lower is, and adds
// their place to `exponent`.
INLINE long rebuilt(const int residues[MODULI + 1], uint excess, int level, int part, int* exponent) {
  int sums[8];
  UNROLL for (int l = 0; l < 8; ++l) {
    uint sum = 0;  // which wraps, and comes back
    UNROLL for (int i = 0; i < MODULI + level; ++i) sum -= excess * (uint)weights[level][part][i][l];
    UNROLL for (int i = 0; i < MODULI + level; ++i) sum += residues[i] * (uint)weights[level][part][i][l];
    sums[l] = as_int(sum);
  }
  const int periods = (sums[7] + (1 << (LIMB_BITS - 1))) >> LIMB_BITS;
  UNROLL for (int l = 0; l < 7; ++l) sums[l] -= periods * weights[level][part][MODULI + 1][l];

  const long unit = 1 << LIMB_BITS, mask = (1L << HALF_BITS) - 1;
  long low = sums[0] + unit * (sums[1] + unit * (sums[2] & (unit - 1)));
  long high = (sums[2] >> LIMB_BITS) + (low >> HALF_BITS) + sums[3] + unit * (sums[4] + unit * (sums[5] + unit * sums[6]));
  low &= mask;
  const bool is_negative = high < 0;
  if (is_negative) high = -high - (low != 0), low = -low & mask;
  const int dropped = max(HALF_BITS + 2 - (int)clz(high), 0);
  const long size = high << (HALF_BITS - dropped) | low >> dropped | ((low & ((1L << dropped) - 1)) != 0);
  *exponent += dropped;
  return is_negative ? -size : size;
}

INLINE Sum sum_at_level(const int bytes[(MODULI + 1) * PARTS], int level, int exponent) {
  Real parts[2];
  UNROLL for (int part = 0; part < PARTS; ++part) {
    int residues[MODULI + 1], power = exponent;
    UNROLL for (int i = 0; i <= MODULI; ++i) {
      const int first = bytes[PARTS * i], second = bytes[PARTS * i + PARTS - 1];
      residues[i] = PARTS == 1 ? first : part == 0 ? first + second : first - second;
    }
    const long whole = rebuilt(residues, part == 0 ? 128 * PARTS : 0, level, part, &power);
    parts[part] = raised(to_real(whole), power);
    if (HAS_LOW_PART) parts[1] = isinf(parts[0]) ? 0 : raised(to_real(whole - convert_long(to_real(whole))), power);
  }
#if PARTS == 2 || HAS_LOW_PART
  return (Sum)(parts[0], parts[1]);
#else
  return parts[0];
#endif
}

#if RUN == 1
typedef uchar Bytes;
#elif RUN == 2
typedef ushort Bytes;
#else
typedef uint Bytes;
#endif

__kernel void residue_rebuild(PARAMETERS(uchar)) {
  const uint runs = ((uint)p.n + RUN - 1) / RUN, top = (uint)get_global_id(0) / runs * BM, col = (uint)get_global_id(0) % runs * RUN;
  const Place own = place_at(&p, top, col, 0, 0), place = place_at(&p, 0, 0, 0, 0);
  if (top >= p.m || SKIPS(own)) return;
  const Output out = OUTPUT_AT(place);
  __global const Line* const lines = (__global const Line*)b;
  const int level = verdicts[LEVEL];
  int exponents[RUN];
  UNROLL for (uint i = 0; i < RUN; ++i) exponents[i] = -lines[min(col + i, out.cols - 1)].shifts[level] - 2 * (FRACTION + BIAS);

  _Pragma("unroll 1") for (uint row = top; row < min(top + BM, out.rows); ++row) {
    __global const uchar* const from = a + row * p.a.row + col;
    uint runs_of_bytes[(MODULI + 1) * PARTS];
    UNROLL for (uint plane = 0; plane < (MODULI + 1) * PARTS; ++plane)
      runs_of_bytes[plane] = plane < (MODULI + level) * PARTS ? *(__global const Bytes*)(from + plane * (uint)p.a.batch[0]) : 0;
    const int shift = lines[p.b.offset + row].shifts[level];
    Sum sums[RUN];
    UNROLL for (uint i = 0; i < RUN; ++i) {
      int bytes[(MODULI + 1) * PARTS];
      UNROLL for (int plane = 0; plane < (MODULI + 1) * PARTS; ++plane) bytes[plane] = runs_of_bytes[plane] >> 8 * i & 255;
      sums[i] = level == 0 ? sum_at_level(bytes, 0, exponents[i] - shift) : sum_at_level(bytes, 1, exponents[i] - shift);
    }
    finish_run(&out, row, col, sums);
  }
}
)";

}  // namespace cleat::detail
