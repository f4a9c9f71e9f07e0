// The direct family: each element of C is a dot product, read straight from memory by one or more work-items.
// The same kernel adds up the parts of a split sum.
#pragma once

#include <cleat/device/traits.hpp>
#include <cleat/kernels/gemm/launch.hpp>

#include <algorithm>

namespace cleat::detail {

/// `p.lanes` work-items share an element. With ADDS_PARTS, `a` holds `p.k` layers of sums and `b` is not used.
/// A is read in vectors of DEEP depths or of TALL rows; one of the two is 1.
inline constexpr char gemm_direct_source[] = R"(
#if ADDS_PARTS
#define NAME gemm_add_parts
typedef Sum In;
#else
#define NAME gemm_direct
typedef T In;
#endif

#if WIDTH > 1
typedef JOIN(Real, WIDTH) Sums;
INLINE Sums load_vector(__global const T* from) {
#if IS_NARROW
  return widen8(as_ushort8(*(__global const uint4*)from));
#else
  return *(__global const Sums*)from;
#endif
}
#define FETCH_a(at) load_vector(a + (at))
#define FETCH_b(at) (DEEP > 1 ? load_vector(b + (at)) : (Sums)(load(b + (at))))
#define FETCH(matrix, at) FETCH_##matrix(at)
#define ADD_TERM(u, v, sum) ((u) * (v) + (sum))
#define AT_ONCE 4
#else
typedef Sum Sums;
#if ADDS_PARTS
#define FETCH(matrix, at) a[at]
#define ADD_TERM(u, v, sum) plus(sum, u)
#elif IMPLICIT
#define FETCH_a(at) gather(&p, &place, a, true, at)
#define FETCH_b(at) gather(&p, &place, b, false, at)
#define FETCH(matrix, at) FETCH_##matrix(at)
#define ADD_TERM(u, v, sum) multiply_add(u, v, sum)
#else
#define FETCH(matrix, at) conjugate_if(p.matrix.conjugate, load(matrix + (at)))
#define ADD_TERM(u, v, sum) tidy(multiply_add(u, v, sum))
#endif
#define AT_ONCE (IMPLICIT && !ADDS_PARTS ? 2 : 8)
#endif
#define TALL (WIDTH / DEEP)

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void NAME(PARAMETERS(In)) {
  __local Sums shares[ITEMS];
  const uint id = get_local_id(0), width = ITEMS / p.lanes;
  const uint lane = p.lanes_adjacent ? id % p.lanes : id / width, apart = p.lanes_adjacent ? 1 : width;
  const uint m = p.m / TALL, n = p.n, outputs = p.batches * m * n, groups = (outputs + width - 1) / width;
  const uint output = (uint)get_group_id(0) % groups * width + (p.lanes_adjacent ? id / p.lanes : id % width);
  const Place place = place_at(&p, output / n % m * TALL, output % n, output / n / m, (uint)get_group_id(0) / groups);

  Sums sum = 0;
  if (output < outputs) {
#if ADDS_PARTS
    const long a_step = (long)p.lanes * outputs, b_step = 0;
    long x = (long)lane * outputs + output, y = 0;
#elif IMPLICIT
    const uint a_step = p.lanes, b_step = p.lanes;
    uint x = place.first + lane, y = x;
#else
    const long a_step = p.lanes * DEEP * p.a.col, b_step = p.lanes * DEEP * p.b.col;
    long x = start_of(&p, &p.a, place.batch, place.row, place.first + lane * DEEP);
    long y = start_of(&p, &p.b, place.batch, place.col, place.first + lane * DEEP);
#endif
    int left = (place.depth / DEEP + p.lanes - 1 - lane) / p.lanes;
    // Several loads must be in flight at once to keep memory busy.
    for (; left >= AT_ONCE; left -= AT_ONCE, x += AT_ONCE * a_step, y += AT_ONCE * b_step) {
      Sums us[AT_ONCE], vs[AT_ONCE];
      UNROLL for (int i = 0; i < AT_ONCE; ++i) us[i] = FETCH(a, x + i * a_step), vs[i] = FETCH(b, y + i * b_step);
      UNROLL for (int i = 0; i < AT_ONCE; ++i) sum = ADD_TERM(us[i], vs[i], sum);
    }
    for (; left > 0; --left, x += a_step, y += b_step) sum = ADD_TERM(FETCH(a, x), FETCH(b, y), sum);
  }
  for (uint others = p.lanes / 2; others > 0; others /= 2) {
    if (lane >= others && lane < 2 * others) shares[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < others) sum = plus(sum, shares[id + others * apart]);
  }
  if (lane == 0 && output < outputs) {
    const Output out = OUTPUT_AT(place);
    union { Sums whole; Sum parts[WIDTH]; } each;
    each.whole = sum;
    UNROLL for (int i = 1; i < DEEP; ++i) each.parts[0] = plus(each.parts[0], each.parts[i]);
    UNROLL for (int i = 0; i < TALL; ++i) finish(&out, i, 0, each.parts[i]);
  }
}
)";

/// How many work-items keep a device busy on memory.
inline size_t items_to_fill(const DeviceInfo& device, const Traits& traits) {
  return device.compute_units * (traits.style == Style::gpu ? 8 * traits.group_size : 1);
}

/// Whether the larger operand is best read along k.
inline bool reads_along_k(const GemmProblem& p) {
  return (p.m <= p.n || form_of_a(p, 1).along_k) && (p.n < p.m || form_of_b(p, 1).along_k);
}

/// The vectors in which A is read: of so many depths, or of so many rows.
struct DirectVectors {
  size_t deep = 1, tall = 1;
};

/// A GPU reads a large matrix in 16 bytes at a time, if that is aligned and the other operand is a vector.
inline DirectVectors direct_vectors(const GemmProblem& p, const DeviceInfo& device, const Traits& traits) {
  const size_t run = chunk_of(p.type);
  const OperandForm a = form_of_a(p, run), b = form_of_b(p, run);
  const bool is_large = p.k >= ceil_div(16 * items_to_fill(device, traits), p.outputs());
  if (traits.style != Style::gpu || is_pair(p.type) || p.type == four_bytes_type || p.implicit != nullptr || p.n != 1 ||
      !is_large || !a.wide)
    return {};
  if (a.along_k) return {b.along_k && b.wide && p.k % run == 0 ? run : 1, 1};
  return {1, p.m % run == 0 ? run : 1};
}

/// The work-items that share an element of C.
inline size_t direct_lanes(size_t outputs, size_t depth, bool adjacent, const DeviceInfo& device,
                           const Traits& traits) {
  if (traits.style == Style::cpu) return 1;
  // Memory is read in lines, so about 32 neighbours must stay side by side: across the lanes, or across the outputs.
  const size_t side_by_side = std::min<size_t>(32, traits.group_size);
  const size_t wanted = std::max(adjacent ? side_by_side : 1, items_to_fill(device, traits) / outputs);
  const size_t most = traits.group_size / (adjacent ? 1 : std::min(side_by_side, floor_power_of_two(outputs)));
  return floor_power_of_two(std::max<size_t>(1, std::min({wanted, most, depth / 4})));
}

inline GemmLaunch direct_launch(const GemmProblem& p, const GemmPlan& plan, const DeviceInfo& device,
                                const Traits& traits, bool adds_parts = false) {
  GemmLaunch spec;
  spec.name = "gemm_direct";
  spec.sources = {adds_parts ? "" : loader_for(p, GemmKernel::direct, ""), gemm_direct_source};
  spec.items = traits.group_size;
  const DirectVectors vectors = adds_parts ? DirectVectors{} : direct_vectors(p, device, traits);
  const size_t deep = plan.depth % vectors.deep == 0 ? vectors.deep : 1, tall = vectors.tall;
  spec.options = cat(
      {"-DBM=1 -DBN=1 -DITEMS=", spec.items, " -DADDS_PARTS=", adds_parts, " -DDEEP=", deep, " -DWIDTH=", deep * tall});
  add_dot_product(spec, p, device);
  spec.sum = computed_type(p.type);
  spec.lanes_adjacent = !adds_parts && reads_along_k(p);
  const size_t lanes = direct_lanes(p.outputs() / tall, plan.depth / deep, spec.lanes_adjacent, device, traits);
  spec.lanes = static_cast<unsigned>(lanes);
  spec.groups = ceil_div(p.outputs() / tall, spec.items / lanes) * plan.splits;
  return spec;
}

}  // namespace cleat::detail
