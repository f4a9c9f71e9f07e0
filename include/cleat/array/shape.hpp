// The extents of an array, and other short lists of integers with one entry for each axis.
#pragma once

#include <cleat/base/arithmetic.hpp>
#include <cleat/base/error.hpp>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <type_traits>
#include <vector>

namespace cleat {
namespace detail {

/// An integer of any type as an index. One too large for that stays too large, and does not turn negative.
template <class Integer>
constexpr std::int64_t to_index(Integer value) {
  if constexpr (std::is_unsigned_v<Integer> && sizeof(Integer) >= sizeof(std::int64_t)) {
    if (value > static_cast<Integer>(INT64_MAX)) return INT64_MAX;
  }
  return static_cast<std::int64_t>(value);
}

}  // namespace detail

/// Up to 16 integers of any types, as in `Shape{rows, 3}`. `Shape{}` has rank 0. It also serves as a list of axes.
class Shape {
 public:
  static constexpr size_t max_rank = 16;

  Shape() = default;
  template <class... Integers,
            std::enable_if_t<(sizeof...(Integers) > 0) && (std::is_integral_v<Integers> && ...), int> = 0>
  Shape(Integers... extents) : extents_{detail::to_index(extents)...}, rank_(sizeof...(extents)) {}
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Shape(const std::vector<Integer>& extents) {
    for (const Integer extent : extents) push_back(detail::to_index(extent));
  }

  /// The number of axes. As for any container, `size()` is the same.
  size_t rank() const { return rank_; }
  size_t size() const { return rank_; }
  bool empty() const { return rank_ == 0; }
  std::int64_t operator[](size_t axis) const { return extents_[axis]; }
  std::int64_t& operator[](size_t axis) { return extents_[axis]; }
  std::int64_t back() const { return extents_[rank_ - 1]; }
  const std::int64_t* begin() const { return extents_; }
  const std::int64_t* end() const { return extents_ + rank_; }

  void push_back(std::int64_t extent) {
    if (rank_ == max_rank) detail::refuse({"an array has at most ", max_rank, " axes"});
    extents_[rank_++] = extent;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (size_t axis = 0; axis < a.rank_; ++axis)
      if (a[axis] != b[axis]) return false;
    return true;
  }
  friend bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }

 private:
  std::int64_t extents_[max_rank] = {};
  size_t rank_ = 0;
};

/// As Python writes a tuple: `()`, `(3,)` or `(3, 4)`.
CLEAT_COLD inline std::string to_string(const Shape& shape) {
  std::string text = "(";
  for (size_t axis = 0; axis < shape.rank(); ++axis) detail::append(text, {axis == 0 ? "" : ", ", shape[axis]});
  return text += shape.rank() == 1 ? ",)" : ")";
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Shape& shape) {
  return out << to_string(shape);
}

namespace detail {

/// The product of the extents, or SIZE_MAX if that overflows.
inline size_t element_count(const Shape& shape) {
  size_t count = 1;
  for (const std::int64_t extent : shape) count = saturating_multiply(count, static_cast<size_t>(extent));
  return count;
}

inline void check_extents(const Shape& shape) {
  for (const std::int64_t extent : shape)
    if (extent < 0) refuse({"the shape ", to_string(shape), " has a negative extent"});
}

/// The position of an axis that may be counted from the end.
inline size_t checked_axis(std::int64_t axis, const Shape& shape, std::string_view operation) {
  const auto rank = static_cast<std::int64_t>(shape.rank());
  if (axis < -rank || axis >= rank)
    refuse({operation, ": axis ", axis, " is out of range for the shape ", to_string(shape)});
  return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

/// The shape that NumPy's broadcasting gives to two operands.
CLEAT_NOINLINE inline Shape broadcast_shapes(const Shape& a, const Shape& b, std::string_view operation) {
  const bool a_is_longer = a.rank() >= b.rank();
  Shape result = a_is_longer ? a : b;
  const Shape& other = a_is_longer ? b : a;
  for (size_t axis = 0; axis < other.rank(); ++axis) {
    std::int64_t& extent = result[axis + result.rank() - other.rank()];
    if (extent == 1) {
      extent = other[axis];
    } else if (other[axis] != 1 && other[axis] != extent) {
      refuse({operation, " of ", to_string(a), " and ", to_string(b), ": the shapes do not broadcast, as extents ",
              a_is_longer ? extent : other[axis], " and ", a_is_longer ? other[axis] : extent,
              " differ and neither is 1"});
    }
  }
  return result;
}

}  // namespace detail
}  // namespace cleat
