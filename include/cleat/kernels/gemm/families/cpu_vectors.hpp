// What the kernels for CPUs share: native vectors, and even shares of work.
#pragma once

#include <cleat/base/arithmetic.hpp>
#include <cleat/base/dtype.hpp>
#include <cleat/device/info.hpp>

#include <algorithm>

namespace cleat::detail {

/// Takes WIDTH, the reals in a vector.
inline constexpr char gemm_vectors_source[] = R"(
typedef JOIN(Real, WIDTH) Vector;

#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define hint(address) __builtin_prefetch((const void*)(size_t)(address), 0, 2)
#else
#define hint(address)
#endif

#if IS_NARROW
// PoCL's vload_halfn and vstore_halfn fault at an address that is not aligned for the whole vector.
#define load_vector(from) JOIN(widen, WIDTH)(JOIN(vload, WIDTH)(0, (__global const ushort*)(from)))
#define store_vector(x, to) JOIN(vstore, WIDTH)(JOIN(narrow, WIDTH)(x), 0, (__global ushort*)(to))
#elif defined(__clang__)
// PoCL's vloadn and vstoren move a wide vector in pieces.
typedef Vector __attribute__((aligned(sizeof(Real)))) Unaligned;
#define load_vector(from) (*(__global const Unaligned*)(from))
#define store_vector(x, to) (*(__global Unaligned*)(to) = (x))
#else
#define load_vector(from) JOIN(vload, WIDTH)(0, (__global const Real*)(from))
#define store_vector(x, to) JOIN(vstore, WIDTH)(x, 0, (__global Real*)(to))
#endif
)";

inline size_t real_size(DType type) { return type.needs_fp64() ? 8 : 4; }

/// The reals in a native vector.
inline size_t vector_width(DType type, const DeviceInfo& device) {
  return floor_power_of_two(std::clamp<size_t>(device.native_float_width, 4, 16)) * 4 / real_size(type);
}

/// The size of each of `count` parts of `extent`, in whole units.
inline size_t even_part(size_t extent, size_t count, size_t unit) { return round_up(ceil_div(extent, count), unit); }

}  // namespace cleat::detail
