// Random arrays from the counter-based generator Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011).
#pragma once

#include <cleat/array/array.hpp>
#include <cleat/runtime/launch.hpp>

#include <atomic>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

namespace cleat {
namespace detail {

// A work-item turns one block of four words into EACH values. Uniform values and integers involve no operation whose
// rounding a device may choose, so they are the same everywhere. Seeded results depend on this text: keep its values.
inline constexpr char philox_source[] = R"CLC(
#pragma OPENCL FP_CONTRACT OFF

static inline void philox(uint* w, uint key0, uint key1) {
#pragma unroll
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9u, key1 += 0xBB67AE85u) {
    const ulong p = (ulong)0xD2511F53u * w[0], q = (ulong)0xCD9E8D57u * w[2];
    w[0] = (uint)(q >> 32) ^ w[1] ^ key0;
    w[1] = (uint)q;
    w[2] = (uint)(p >> 32) ^ w[3] ^ key1;
    w[3] = (uint)p;
  }
}

#define WIDE(k) ((ulong)w[2 * (k) + 1] << 32 | w[2 * (k)])
#if EACH == 4
#define BELOW_ONE(k) ((float)(w[k] >> 8) * 0x1p-24f)
#define ABOVE_ZERO(k) ((float)w[k] * 0x1p-32f + 0x1p-33f)
#else
#define BELOW_ONE(k) ((T)(WIDE(k) >> 11) * (T)0x1p-53f)
#define ABOVE_ZERO(k) ((T)WIDE(k) * (T)0x1p-64f + (T)0x1p-65f)
#endif

__kernel void philox_fill(__global T* out, ulong n, ulong seed, ulong stream, ulong position, SETTING start,
                          SETTING scale, SETTING most) {
  const ulong block = position + get_global_id(0), first = (ulong)get_global_id(0) * EACH;
  uint w[4] = {(uint)block, (uint)(block >> 32), (uint)stream, (uint)(stream >> 32)};
  philox(w, (uint)seed, (uint)(seed >> 32));
  T value[EACH];
#if defined(RAW)
  for (int k = 0; k < EACH; ++k) value[k] = w[k];
#elif defined(UNIFORM)
  for (int k = 0; k < EACH; ++k) {
    const T x = start + BELOW_ONE(k) * scale;
    value[k] = x < most ? x : most;
  }
#elif defined(NORMAL)
  for (int k = 0; k < EACH; k += 2) {  // Box and Muller's transform
    const T radius = scale * sqrt(fmax(-2 * log(ABOVE_ZERO(k)), (T)0)), half_turns = 2 * BELOW_ONE(k + 1);
    value[k] = start + radius * cospi(half_turns);
    value[k + 1] = start + radius * sinpi(half_turns);
  }
#elif EACH == 2  // An integer is the whole part of the range times a fraction of twice its own bits or more.
  for (int k = 0; k < EACH; ++k) value[k] = (T)(start + mul_hi(WIDE(k), scale));
#else
  value[0] = start + mul_hi(WIDE(1), scale) + (WIDE(1) * scale > ~mul_hi(WIDE(0), scale));
#endif
#if EACH > 1
  if (first + EACH <= n) {
    STORE_ALL;
    return;
  }
#endif
#pragma unroll
  for (int k = 0; k < EACH; ++k)
    if (first + k < n) out[first + k] = value[k];
}
)CLC";

struct Distribution {
  const char* name;  // a macro of the kernel
  DType type, setting;
  size_t each;  // values from a block
  Argument start, scale, most;
};

CLEAT_NOINLINE inline BuiltKernel& philox_kernel(const Queue& queue, const Distribution& distribution) {
  const DType type = distribution.type;
  const std::string options =
      cat({"-D", distribution.name, " -DEACH=", distribution.each, " -DSETTING=", cl_name(distribution.setting),
           " -DT=", cl_name(type.is_integer() ? DType{Kind::unsigned_integer, 1, type.size} : type)});
  return cached_kernel(queue, cat({"philox ", options}), [&] {
    const size_t each = distribution.each;
    return Source{cat({"#define STORE_ALL ((__global ", cl_name(type), each, "*)out)[get_global_id(0)] = as_",
                       cl_name(type), each, "(vload", each, "(0, value))\n", philox_source}),
                  options};
  });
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
    return reals<T>("NORMAL", queue, shape, as_real<T>(mean), as_real<T>(deviation), 0);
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
    detail::launch(queue, kernel, detail::groups_of(detail::ceil_div(blocks, group), group),
                   {detail::writes(out.storage), value<cl_ulong>(out.size()), value(seed_), value(stream_),
                    value(position_.fetch_add(blocks)), distribution.start, distribution.scale, distribution.most});
    return out;
  }

  std::uint64_t seed_, stream_;
  std::atomic<std::uint64_t> position_{0};
};

}  // namespace cleat
