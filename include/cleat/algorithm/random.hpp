// Random arrays from the counter-based generator Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011).
#pragma once

#include <cleat/algorithm/element.hpp>
#include <cleat/array/array.hpp>
#include <cleat/runtime/launch/launch.hpp>

#include <atomic>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

namespace cleat {
namespace detail {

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

__kernel void philox_fill(__global T* out, ulong n, ulong seed, ulong stream, ulong position, SETTING start,
                          SETTING scale, SETTING most) {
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

struct Distribution {
  const char* name;  // a macro of the kernel
  DType type, setting;
  size_t each;  // values from a block
  Argument start, scale, most;
};

inline size_t philox_lanes(const Queue& queue) { return traits(queue.device()).style == Style::cpu ? 16 : 1; }

CLEAT_NOINLINE inline BuiltKernel& philox_kernel(const Queue& queue, const Distribution& distribution) {
  const DType type = distribution.type;
  const std::string options = cat({"-w -D", distribution.name, " -DEACH=", distribution.each,
                                   " -DLANES=", philox_lanes(queue), " -DSETTING=", cl_name(distribution.setting),
                                   " -DT=", cl_name(type.is_integer() ? unsigned_type(type.size) : type)});
  return cached_kernel(queue, cat({"philox ", options}), [&] { return Source{philox_source, options}; });
}

}  // namespace detail

/// A stream of random numbers. Each draw takes the next blocks of it, whichever device or thread it is for, and a copy
/// goes on from the same place on its own.
class Philox {
 public:
  /// Generators that differ in `seed` or in `stream`, such as the rank of a process, are independent.
  explicit Philox(std::uint64_t seed, std::uint64_t stream = 0) : seed_(seed), stream_(stream) {}
  Philox(const Philox& other) : seed_(other.seed_), stream_(other.stream_), position_(other.position()) {}
  Philox& operator=(const Philox& other) {
    seed_ = other.seed_;
    stream_ = other.stream_;
    position_ = other.position();
    return *this;
  }

  /// The blocks of 128 bits used so far. To resume a run, `advance` a new generator by this.
  std::uint64_t position() const { return position_; }
  void advance(std::uint64_t blocks) { position_ += blocks; }

  /// Floats or doubles in `[low, high)`, the same on every device.
  template <class T>
  Array<T> uniform(const Queue& queue, const Shape& shape, double low = 0, double high = 1) {
    const T start = as_real<T>(low), end = as_real<T>(high);
    if (!(start <= end) || !std::isfinite(end - start))
      detail::refuse({"Philox::uniform from ", low, " to ", high, ": the range must be finite and not reversed"});
    return reals<T>("UNIFORM", queue, shape, start, end - start, std::nextafter(end, start));
  }

  /// Normally distributed floats or doubles, the same on every device within rounding.
  template <class T>
  Array<T> normal(const Queue& queue, const Shape& shape, double mean = 0, double deviation = 1) {
    if (!(deviation >= 0)) detail::refuse({"Philox::normal: the deviation must be 0 or more, and is ", deviation});
    const T centre = as_real<T>(mean), scale = as_real<T>(deviation);
    if (!std::isfinite(centre) || !std::isfinite(scale))
      detail::refuse({"Philox::normal: the mean ", mean, " and the deviation ", deviation, " must be finite in ",
                      detail::describe(detail::dtype_of<T>())});
    return reals<T>("NORMAL", queue, shape, centre, scale, 0);
  }

  /// Integers in `[low, high)`, the same on every device.
  template <class T, class Low, class High, detail::if_integers<T, Low, High> = 0>
  Array<T> integers(const Queue& queue, const Shape& shape, Low low, High high) {
    if (!is_less(low, high)) detail::refuse({"Philox::integers: none is at least ", low, " and below ", high});
    if (is_less(low, std::numeric_limits<T>::min()) || (high > 0 && is_less(std::numeric_limits<T>::max(), high - 1)))
      detail::refuse({"Philox::integers from ", low, " to below ", high, " do not fit a ",
                      detail::describe(detail::dtype_of<T>())});
    const auto start = static_cast<std::uint64_t>(+low), count = static_cast<std::uint64_t>(+high) - start;
    return detail::array_of<T>(
        draw(queue, shape,
             {"INTEGERS", detail::dtype_of<T>(), detail::dtype_of<std::uint64_t>(), sizeof(T) == 8 ? 1 : 2,
              detail::value(start), detail::value(count), detail::value(count)}));
  }

  /// The generator's own 32-bit words.
  template <class T = std::uint32_t>
  Array<T> random_raw(const Queue& queue, const Shape& shape) {
    static_assert(std::is_same_v<T, std::uint32_t>, "cleat: Philox's words are of 32 bits");
    const detail::Argument unused = detail::value(T{});
    return detail::array_of<T>(
        draw(queue, shape, {"RAW", detail::dtype_of<T>(), detail::dtype_of<T>(), 4, unused, unused, unused}));
  }

 private:
  template <class A, class B>
  static bool is_less(A a, B b) {
    if ((+a > 0) != (+b > 0)) return +b > 0;
    if (+a > 0) return static_cast<std::uint64_t>(+a) < static_cast<std::uint64_t>(+b);
    return static_cast<std::int64_t>(+a) < static_cast<std::int64_t>(+b);
  }

  template <class T>
  static T as_real(double x) {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                  "cleat: draw floats or doubles, and cast them to another type");
    return static_cast<T>(x);
  }

  template <class T>
  Array<T> reals(const char* name, const Queue& queue, const Shape& shape, T start, T scale, T most) {
    return detail::array_of<T>(draw(queue, shape,
                                    {name, detail::dtype_of<T>(), detail::dtype_of<T>(), 16 / sizeof(T),
                                     detail::value(start), detail::value(scale), detail::value(most)}));
  }

  CLEAT_NOINLINE detail::View draw(const Queue& queue, const Shape& shape, const detail::Distribution& distribution) {
    using detail::value;
    detail::View out = detail::allocate_view(queue, distribution.type, shape);
    if (out.size() == 0) return out;
    detail::BuiltKernel& kernel = detail::philox_kernel(queue, distribution);
    const size_t blocks = detail::ceil_div(out.size(), distribution.each);
    const size_t group = detail::traits(queue.device()).group_size;
    detail::launch(queue, kernel,
                   detail::groups_of(detail::ceil_div(blocks, group * detail::philox_lanes(queue)), group),
                   {detail::writes(out.storage), value<cl_ulong>(out.size()), value(seed_), value(stream_),
                    value(position_.fetch_add(blocks)), distribution.start, distribution.scale, distribution.most});
    return out;
  }

  std::uint64_t seed_, stream_;
  std::atomic<std::uint64_t> position_{0};
};

}  // namespace cleat
