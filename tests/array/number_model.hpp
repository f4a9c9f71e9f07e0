// The element types and their arithmetic on the host, in a long double that holds every 64-bit integer.
#pragma once

#include <complex>

#include "odd_view.hpp"

namespace array_test::model {

namespace core = cleat::detail;
using core::DType;
using core::Op;
using Real = long double;
using Number = std::complex<Real>;

inline constexpr bool is_wide_enough = std::numeric_limits<Real>::digits >= 64;

inline bool is_nan(Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); }
inline bool is_finite(Number x) { return std::isfinite(x.real()) && std::isfinite(x.imag()); }

/// An integer modulo 2^64.
inline std::uint64_t bits_of(Real x) {
  const auto size = static_cast<std::uint64_t>(std::fmod(std::abs(x), 0x1p64L));
  return x < 0 ? 0 - size : size;
}

/// Wraps an integer, and rounds any other number.
template <class T>
T narrowed(Number x) {
  if constexpr (std::is_same_v<T, bool>) {
    return x != Number();
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bits_of(x.real()));
  } else if constexpr (test::is_complex<T>) {
    return static_cast<T>(x);
  } else {
    return static_cast<T>(x.real());
  }
}

/// An element type. Its functions hide the C++ type, so that one test takes any pair at run time.
struct Type {
  DType dtype;
  Real lowest, highest;
  Real epsilon, tiny;  // 0 for integers. Devices may flush numbers below `tiny`
  Number (*narrow)(Number);
  core::NodePtr (*on_host)(Number);
  /// The base array and its view.
  std::pair<core::View, core::View> (*upload)(const std::vector<Number>&, const OddView&);
  std::vector<Number> (*download)(const core::View&);

  bool is_whole() const { return epsilon == 0; }
  bool is_complex() const { return dtype.kind == core::Kind::complex; }

  /// What a cast to this type gives.
  Number from(const Type& source, Number x) const {
    if (!is_whole() || source.is_whole() || highest == 1) return narrow(x);
    return std::isnan(x.real()) ? 0 : std::clamp(std::trunc(x.real()), lowest, highest);
  }
};

template <class T>
Type type_of(Real lowest, Real highest, Real epsilon, Real tiny) {
  using test::detail::widen;
  return {core::dtype_of<T>(),
          lowest,
          highest,
          epsilon,
          tiny,
          [](Number x) { return widen(narrowed<T>(x)); },
          [](Number x) { return core::node_of(narrowed<T>(x)); },
          [](const std::vector<Number>& host, const OddView& odd) {
            const Array<T> base = up(tabulate(host.size(), [&](size_t i) { return narrowed<T>(host[i]); }));
            return std::pair(core::view_of(base), core::view_of(odd.of(base)));
          },
          [](const core::View& view) {
            const std::vector<T> got = core::array_of<T>(view).get();
            return tabulate(got.size(), [&](size_t i) { return widen<T>(got[i]); });
          }};
}

template <class T, class Part = T>
Type type_of() {
  using Limits = std::numeric_limits<Part>;
  return type_of<T>(Limits::lowest(), Limits::max(), Limits::epsilon(), Limits::is_integer ? 0 : Limits::min());
}

/// All that the device has. As documented, df64 has fewer digits below 2^-80, and in sums with the very largest float.
inline const std::vector<Type>& types() {
  static const std::vector<Type> list = [] {
    std::vector<Type> made{type_of<bool>(),
                           type_of<std::int8_t>(),
                           type_of<std::uint8_t>(),
                           type_of<std::int16_t>(),
                           type_of<std::uint16_t>(),
                           type_of<std::int32_t>(),
                           type_of<std::uint32_t>(),
                           type_of<std::int64_t>(),
                           type_of<std::uint64_t>(),
                           type_of<cleat::half>(-65504, 65504, 0x1p-10L, 0x1p-14L),
                           type_of<cleat::bfloat16>(-0x1.fep127L, 0x1.fep127L, 0x1p-7L, 0x1p-126L),
                           type_of<float>(),
                           type_of<cleat::df64>(-0x1.fffffcp127L, 0x1.fffffcp127L, 0x1p-46L, 0x1p-80L),
                           type_of<std::complex<float>, float>()};
    if (test::device().has_fp64())
      made.insert(made.end(), {type_of<double>(), type_of<std::complex<double>, double>()});
    return made;
  }();
  return list;
}

inline const Type& type_for(DType dtype) {
  return *std::find_if(types().begin(), types().end(), [dtype](const Type& type) { return type.dtype == dtype; });
}

/// A small number, one at or near an end of the type's range, or one of any size. None is subnormal in `float`.
inline Number random_number(test::Random& random, const Type& type) {
  using Limits = std::numeric_limits<Real>;
  const auto part = [&]() -> Real {
    const auto pick = [&](std::initializer_list<Real> list) { return list.begin()[random.index(list.size())]; };
    const size_t kind = random.index(4);
    if (kind == 0) return random.integer(-3, 3);
    if (type.is_whole() && kind == 1) return pick({type.lowest, type.lowest + 1, type.highest - 1, type.highest});
    if (type.is_whole()) return pick({-1, 1}) * static_cast<Real>(random.bits() >> random.index(64));
    if (kind == 1)
      return pick({-1, 1}) * pick({type.highest, type.tiny, 0.5, 255.5, 0x1p31L, 0x1p63L, 0x1p64L, Limits::infinity(),
                                   Limits::quiet_NaN()});
    const auto exponent = static_cast<int>(kind == 2 ? random.integer(-8, 8)
                                                     : random.integer(std::ilogb(type.tiny), std::ilogb(type.highest)));
    return pick({-1, 1}) * std::ldexp(Real{random.real(1, 1.99)}, exponent < -126 && exponent > -152 ? 0 : exponent);
  };
  const Real real = part();
  return type.narrow({real, type.is_complex() ? part() : 0});
}

/// The result for integers by their values, which may be out of range, but is right modulo 2^64.
inline Real on_integers(Op op, Real a, Real b, unsigned width) {
  const std::uint64_t p = bits_of(a), q = bits_of(b);
  const bool shifts = b >= 0 && b < width;
  // clang-format off
  switch (op) {
    case Op::add: return p + q;
    case Op::subtract: return p - q;
    case Op::multiply: return p * q;
    case Op::divide: return b == 0 ? 0 : (a - std::fmod(a, b)) / b;
    case Op::modulo: return b == 0 ? 0 : std::fmod(a, b);
    case Op::bit_and: return p & q;
    case Op::bit_or: return p | q;
    case Op::bit_xor: return p ^ q;
    case Op::shift_left: return shifts ? p << q : 0;
    default: return std::floor(std::ldexp(a, shifts ? -static_cast<int>(b) : -64));
  }
  // clang-format on
}

/// The result before it is rounded or wrapped to the type.
inline Number apply(core::Operator operation, const Type& type, Number x, Number y) {
  const Op op = operation.op;
  const Real a = x.real(), b = y.real();
  if (type.is_whole() && op >= Op::add && op <= Op::bit_xor && op != Op::negative)
    return on_integers(op, a, b, 8 * type.dtype.size);
  // clang-format off
  switch (op) {
    case Op::add: return x + y;
    case Op::subtract: return x - y;
    case Op::multiply: return type.is_complex() ? x * y : a * b;
    case Op::divide: return type.is_complex() ? x / y : a / b;
    case Op::negative: return -x;
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    case Op::equal: return x == y ? 1 : 0;
    case Op::minimum: return a < b || std::isnan(a) ? a : b;
    case Op::maximum: return a > b || std::isnan(a) ? a : b;
    case Op::abs: return std::abs(x);
    case Op::conj: return std::conj(x);
    default: break;
  }
  // clang-format on
  if (op == Op::sqrt) return type.is_complex() ? std::sqrt(x) : std::sqrt(a);
  return type.is_complex() ? std::log(x) : std::log(a);
}

}  // namespace array_test::model
