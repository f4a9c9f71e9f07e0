// What may stand between the parentheses of `m(...)`.
#pragma once

#include <cleat/core/shape.hpp>

#include <cstdint>
#include <optional>
#include <type_traits>

namespace cleat {
namespace detail {

/// An integer of any type, or `{}` for none.
struct Bound {
  constexpr Bound() = default;
  constexpr Bound(std::nullopt_t) {}
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  constexpr Bound(Integer position) : value(to_index(position)), given(true) {}

  std::int64_t value = 0;
  bool given = false;
};

struct NewAxis {};
struct Ellipsis {};
struct Index;

}  // namespace detail

/// Python's `start:stop:step`, with `{}` for a part left out. Negative positions count from the end.
class Slice {
 public:
  constexpr Slice() = default;
  constexpr Slice(detail::Bound start, detail::Bound stop, detail::Bound step = {})
      : start_(start), stop_(stop), step_(step) {}

 private:
  friend struct detail::Index;
  detail::Bound start_, stop_, step_;
};

/// Python's `:`.
inline constexpr Slice all{};
/// Inserts an axis of extent 1.
inline constexpr detail::NewAxis newaxis{};
/// Python's `...`: as many `all` as the rank calls for.
inline constexpr detail::Ellipsis ellipsis{};

namespace detail {

struct Index {
  enum class Form { position, slice, new_axis, rest };

  template <class Integer, std::enable_if_t<is_count<Integer>, int> = 0>
  Index(Integer position) : form(Form::position), start(position) {}
  Index(const Slice& slice) : form(Form::slice), start(slice.start_), stop(slice.stop_), step(slice.step_) {}
  Index(NewAxis) : form(Form::new_axis) {}
  Index(Ellipsis) : form(Form::rest) {}

  Form form;
  Bound start, stop, step;
};

/// The positions that a slice picks.
struct Picked {
  std::int64_t first, count, step;
};

inline Picked picked_by(const Index& slice, std::int64_t extent) {
  const std::int64_t step = slice.step.given ? slice.step.value : 1;
  if (step == 0) refuse({"the step of a Slice cannot be 0"});
  const std::int64_t lowest = step > 0 ? 0 : -1, highest = lowest + extent;
  const auto place = [&](Bound bound, std::int64_t otherwise) {
    if (!bound.given) return otherwise;
    const std::int64_t position = bound.value < 0 ? bound.value + extent : bound.value;
    return position < lowest ? lowest : position > highest ? highest : position;
  };
  const std::int64_t first = place(slice.start, step > 0 ? lowest : highest);
  const std::int64_t distance = place(slice.stop, step > 0 ? highest : lowest) - first;
  if (step > 0 ? distance <= 0 : distance >= 0) return {0, 0, 1};
  const std::int64_t count = (distance - (step > 0 ? 1 : -1)) / step + 1;
  return {first, count, count > 1 ? step : 1};
}

}  // namespace detail
}  // namespace cleat
