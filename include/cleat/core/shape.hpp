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

/// What may give an extent, an axis or a position. A bool in that place was meant as an option or a mask.
template <class T>
inline constexpr bool is_count = std::is_integral_v<T> && !std::is_same_v<T, bool>;

/// The number of an axis, counted from the end if it is negative.
struct Axis {
  template <class T, std::enable_if_t<is_count<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int>), int> = 0>
  constexpr Axis(T given) : number(to_index(+given)) {}

  std::int64_t number;
};

}  // namespace detail

/// Up to 16 integers of any types, as in `Shape{rows, 3}`. `Shape{}` has rank 0. It also serves as a list of axes.
class Shape {
 public:
  static constexpr size_t max_rank = 16;

  Shape() = default;
  template <class... Integers,
            std::enable_if_t<(sizeof...(Integers) > 0) && (detail::is_count<Integers> && ...), int> = 0>
  Shape(Integers... extents) : extents_{detail::to_index(extents)...}, rank_(sizeof...(extents)) {}
  template <class Integer, std::enable_if_t<detail::is_count<Integer>, int> = 0>
  Shape(const std::vector<Integer>& extents) {
    for (const Integer extent : extents) push_back(detail::to_index(extent));
  }

  /// The number of axes. As for any container, `size()` is the same.
  size_t rank() const { return rank_; }
  size_t size() const { return rank_; }
  bool empty() const { return rank_ == 0; }
  /// A negative axis counts from the end, and one out of range is an `InvalidArgument`.
  std::int64_t operator[](detail::Axis axis) const { return extents_[place(axis.number)]; }
  std::int64_t& operator[](detail::Axis axis) { return extents_[place(axis.number)]; }
  std::int64_t back() const { return (*this)[-1]; }
  const std::int64_t* begin() const { return extents_; }
  const std::int64_t* end() const { return extents_ + rank_; }

  void push_back(std::int64_t extent) {
    if (rank_ == max_rank) detail::refuse({"an array has at most ", max_rank, " axes"});
    extents_[rank_++] = extent;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (size_t axis = 0; axis < a.rank_; ++axis)
      if (a.extents_[axis] != b.extents_[axis]) return false;
    return true;
  }
  friend bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }

 private:
  size_t place(std::int64_t axis) const {
    const auto position = static_cast<std::uint64_t>(axis);
    return position < rank_ ? static_cast<size_t>(position) : place_from_end(axis);
  }
  size_t place_from_end(std::int64_t axis) const;

  std::int64_t extents_[max_rank] = {};
  size_t rank_ = 0;
};

/// As Python writes a tuple: `()`, `(3,)` or `(3, 4)`.
inline std::string to_string(const Shape& shape) {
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

/// For a shape that no allocation vouches for. Empty axes do not excuse the others, which strides multiply.
inline void check_countable(const Shape& shape, std::string_view operation) {
  double count = 1;
  for (const std::int64_t extent : shape) count *= extent == 0 ? 1 : static_cast<double>(extent);
  if (count > 0x1p62) refuse({operation, ": the extents ", to_string(shape), " multiply to more than 2^62"});
}

/// The position of an axis that may be counted from the end.
inline size_t checked_axis(std::int64_t axis, const Shape& shape, std::string_view operation) {
  const auto rank = static_cast<std::int64_t>(shape.rank());
  if (axis < -rank || axis >= rank)
    refuse({operation, ": axis ", axis, " is out of range for the shape ", to_string(shape)});
  return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

/// The shape that NumPy's broadcasting gives to two operands.
inline Shape broadcast_shapes(const Shape& a, const Shape& b, std::string_view operation) {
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
  check_countable(result, operation);
  return result;
}

}  // namespace detail

inline size_t Shape::place_from_end(std::int64_t axis) const {
  return detail::checked_axis(axis, *this, "Shape::operator[]");
}

}  // namespace cleat
