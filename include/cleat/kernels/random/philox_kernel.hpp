// The kernel of the counter-based generator Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011).
#pragma once

namespace cleat::detail {

// A block of four words gives EACH values. A work-item makes one block, or on a CPU a vector of LANES of them. Uniform
// values and integers involve no operation whose rounding a device may choose, so they are the same everywhere.
// Users' seeded results depend on this text: keep its values.
inline constexpr char philox_source[] = R"CLC(
#pragma OPENCL FP_CONTRACT OFF

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#if LANES == 1
#define OF(name) name
#else
#define OF(name) JOIN(name, LANES)
#endif
#define TO(type, x) JOIN(convert_, OF(type))(x)

static inline void philox(OF(uint)* w, uint key0, uint key1) {
#pragma unroll
  for (int turn = 0; turn < 10; ++turn, key0 += 0x9E3779B9u, key1 += 0xBB67AE85u) {
    const OF(ulong) p = TO(ulong, w[0]) * 0xD2511F53ul, q = TO(ulong, w[2]) * 0xCD9E8D57ul;
    w[0] = TO(uint, q >> 32) ^ w[1] ^ key0;
    w[1] = TO(uint, q);
    w[2] = TO(uint, p >> 32) ^ w[3] ^ key1;
    w[3] = TO(uint, p);
  }
}

#define WIDE(k) (TO(ulong, w[2 * (k) + 1]) << 32 | TO(ulong, w[2 * (k)]))
#if EACH == 4
#define BELOW_ONE(k) (TO(T, w[k] >> 8) * 0x1p-24f)
#define ABOVE_ZERO(k) (TO(T, w[k]) * 0x1p-32f + 0x1p-33f)
#else
#define BELOW_ONE(k) (TO(T, WIDE(k) >> 11) * 0x1p-53)
#define ABOVE_ZERO(k) (TO(T, WIDE(k)) * 0x1p-64 + 0x1p-65)
#endif
#define FOR_VALUES(k, step) _Pragma("unroll") for (int k = 0; k < EACH; k += step)

#ifdef STATE_ON_DEVICE
__kernel void philox_fill(__global T* restrict out, ulong n, SETTING start, SETTING scale, SETTING most,
                          __global const ulong* restrict state, long offset, long stride,
                          __global ulong* restrict next) {
  const ulong seed = state[offset], stream = state[offset + stride], position = state[offset + 2 * stride];
  if (get_global_id(0) == 0) next[0] = seed, next[1] = stream, next[2] = position + (n + EACH - 1) / EACH;
#else
__kernel void philox_fill(__global T* out, ulong n, SETTING start, SETTING scale, SETTING most, ulong seed,
                          ulong stream, ulong position) {
#endif
  const ulong first = (ulong)get_global_id(0) * (LANES * EACH);
  OF(ulong) block = position + (ulong)get_global_id(0) * LANES;
#if LANES > 1
  block += (ulong16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
#endif
  OF(uint) w[4];
  w[0] = TO(uint, block);
  w[1] = TO(uint, block >> 32);
  w[2] = (uint)stream;
  w[3] = (uint)(stream >> 32);
  philox(w, (uint)seed, (uint)(seed >> 32));

  OF(T) value[EACH];
#if defined(RAW)
  FOR_VALUES(k, 1) value[k] = w[k];
#elif defined(UNIFORM)
  FOR_VALUES(k, 1) value[k] = min(start + BELOW_ONE(k) * scale, most);
#elif defined(NORMAL)
  FOR_VALUES(k, 2) {  // Box and Muller's transform
    const OF(T) radius = scale * sqrt(max((T)-2 * log(ABOVE_ZERO(k)), (T)0)), half_turns = (T)2 * BELOW_ONE(k + 1);
    value[k] = start + radius * cospi(half_turns);
    value[k + 1] = start + radius * sinpi(half_turns);
  }
#elif EACH == 2  // An integer is the whole part of the range times a fraction of twice its own bits or more.
  FOR_VALUES(k, 1) value[k] = TO(T, start + mul_hi(WIDE(k), (OF(ulong))scale));
#else
  const OF(ulong) carry = TO(ulong, WIDE(1) * scale > ~mul_hi(WIDE(0), (OF(ulong))scale)) & 1;
  value[0] = start + (scale == 0 ? WIDE(1) : mul_hi(WIDE(1), (OF(ulong))scale) + carry);  // 2^64 has wrapped to 0
#endif

  const T* made = (const T*)value;
  if (first + LANES * EACH > n) {
#pragma unroll 4
    for (uint k = 0; k < LANES * EACH; ++k)
      if (first + k < n) out[first + k] = made[k % EACH * LANES + k / EACH];
    return;
  }
#pragma unroll
  for (int lane = 0; lane < LANES; ++lane) {
    T row[EACH];
    FOR_VALUES(k, 1) row[k] = made[k * LANES + lane];
#if EACH == 1
    out[first + lane] = row[0];
#else
    ((__global JOIN(T, EACH)*)(out + first))[lane] = JOIN(vload, EACH)(0, row);
#endif
  }
}
)CLC";

}  // namespace cleat::detail
