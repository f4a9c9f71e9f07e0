// The element type for devices with no FP64, or slow FP64.
#pragma once

#include <cfloat>
#include <limits>
#include <type_traits>

namespace cleat {

/// A number held as the sum of two floats: about 48 bits of precision, in the range of `float`. Devices compute with
/// it in float instructions alone. On the host it converts from and to `double`, in which host arithmetic is done.
class alignas(8) df64 {
 public:
  df64() = default;
  /// Rounds. A value beyond the range of `float` becomes infinite.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  df64(T value) : hi_(rounded(static_cast<double>(value))), lo_(0) {
    if (!(hi_ >= -FLT_MAX && hi_ <= FLT_MAX) || hi_ == 0) return;
    // Rounding twice gives each value one representation, also when the low part is half a unit of the high one.
    const double sum = double{hi_} + double{rounded(static_cast<double>(value) - double{hi_})};
    if (sum >= -double{FLT_MAX} && sum <= double{FLT_MAX}) hi_ = rounded(sum);
    lo_ = rounded(sum - double{hi_});
  }
  operator double() const { return lo_ == 0 ? double{hi_} : double{hi_} + double{lo_}; }

  /// The nearest float, and what remains.
  float hi() const { return hi_; }
  float lo() const { return lo_; }

 private:
  static float rounded(double x) {
    constexpr double overflow = 0x1.ffffffp127;
    constexpr float infinity = std::numeric_limits<float>::infinity();
    // Volatile, because optimisers have been known to drop a conversion to float that is widened again.
    const volatile float result = x >= overflow ? infinity : x <= -overflow ? -infinity : static_cast<float>(x);
    return result;
  }

  float hi_, lo_;
};

}  // namespace cleat
