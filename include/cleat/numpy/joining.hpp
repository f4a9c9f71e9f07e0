// New arrays from whole copies of others: joined, stacked, rolled, repeated and tiled.
#pragma once

#include <cleat/algorithm/select.hpp>
#include <cleat/numpy/views.hpp>

#include <array>
#include <complex>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace cleat {

/// Whether the first two vectors of `meshgrid` run along the columns and the rows, or along axes 0 and 1.
enum class Indexing { xy, ij };

namespace detail {

CLEAT_API Tensor rolled(const Tensor& x, const Shape& shift, const Shape& axes);
CLEAT_API Tensor repeated(const Tensor& x, std::int64_t count, std::int64_t axis);
CLEAT_API Tensor repeated_by(const Tensor& x, const Tensor& counts, std::int64_t axis);
CLEAT_API Tensor tiled_tensor(const Tensor& x, const Shape& counts);

/// An array or an expression of `T`, so that one list in braces can hold both.
template <class T>
struct Part {
  template <class A, if_array_like<A> = 0,
            std::enable_if_t<dtype_of<typename A::value_type>() == dtype_of<T>(), int> = 0>
  Part(const A& x) : value(x) {}

  Tensor value;
};

template <class T>
Tensors values_of(std::initializer_list<Part<T>> parts) {
  Tensors values;
  for (const Part<T>& part : parts) values.push_back(part.value);
  return values;
}

}  // namespace detail

/// The parts, which have one shape, along a new axis. They are converted to their common type.
CLEAT_API Tensor stack(const Tensors& parts, detail::Axis axis = 0);

template <class T>
Array<T> stack(const std::vector<Array<T>>& parts, detail::Axis axis = 0) {
  return detail::result_like<Array<T>>(stack(Tensors(parts.begin(), parts.end()), axis));
}

// No template can deduce `T` from a list such as `{x, x * 2}`, whose members differ in type. The `int` leaves a
// call that names `T` to the overloads for arrays.
#define CLEAT_LIST_FUNCTION(name, ...)                                                           \
  template <int = 0, class T = __VA_ARGS__>                                                      \
  Array<T> name(std::initializer_list<detail::Part<__VA_ARGS__>> parts, detail::Axis axis = 0) { \
    return detail::result_like<Array<T>>(name(detail::values_of(parts), axis));                  \
  }
#define CLEAT_LISTS_OF(type) CLEAT_LIST_FUNCTION(stack, type) CLEAT_LIST_FUNCTION(concatenate, type)
// clang-format off
CLEAT_LISTS_OF(bool) CLEAT_LISTS_OF(std::int8_t) CLEAT_LISTS_OF(std::uint8_t) CLEAT_LISTS_OF(std::int16_t)
CLEAT_LISTS_OF(std::uint16_t) CLEAT_LISTS_OF(std::int32_t) CLEAT_LISTS_OF(std::uint32_t) CLEAT_LISTS_OF(std::int64_t)
CLEAT_LISTS_OF(std::uint64_t) CLEAT_LISTS_OF(half) CLEAT_LISTS_OF(bfloat16) CLEAT_LISTS_OF(float) CLEAT_LISTS_OF(double)
CLEAT_LISTS_OF(df64) CLEAT_LISTS_OF(std::complex<float>) CLEAT_LISTS_OF(std::complex<double>)
#undef CLEAT_LISTS_OF
#undef CLEAT_LIST_FUNCTION
    // clang-format on

    /// With the elements moved on along some axes, or in row-major order. Those that pass the end come in at the start.
    template <class A, detail::if_array_or_tensor<A> = 0>
    auto roll(const A& x, const Shape& shift, const Shape& axes) {
  return detail::result_like<A>(detail::rolled(x, shift, axes));
}
template <class A, detail::if_array_or_tensor<A> = 0>
auto roll(const A& x, const Shape& shift) {
  return detail::result_like<A>(detail::rolled(Tensor(x).reshape(x.size()), shift, 0).reshape(x.shape()));
}

/// Each slice along an axis, or else each element, `count` times in a row.
template <class A, detail::if_array_or_tensor<A> = 0>
auto repeat(const A& x, std::int64_t count, detail::Axis axis) {
  return detail::result_like<A>(detail::repeated(x, count, axis.number));
}
template <class A, detail::if_array_or_tensor<A> = 0>
auto repeat(const A& x, std::int64_t count) {
  return detail::result_like<A>(detail::repeated(Tensor(x).reshape(x.size()), count, 0));
}

/// The same with a count for each. Blocks to add them up.
template <class A, class C, detail::if_arrays_or_tensors<A, C> = 0>
auto repeat(const A& x, const C& counts, detail::Axis axis) {
  return detail::result_like<detail::Lead<A, C>>(detail::repeated_by(x, counts, axis.number));
}
template <class A, class C, detail::if_arrays_or_tensors<A, C> = 0>
auto repeat(const A& x, const C& counts) {
  return detail::result_like<detail::Lead<A, C>>(detail::repeated_by(Tensor(x).reshape(x.size()), counts, 0));
}

/// NumPy's `tile`: all of `x`, so many times along each of the last axes.
template <class A, detail::if_array_or_tensor<A> = 0>
auto tiled(const A& x, const Shape& counts) {
  return detail::result_like<A>(detail::tiled_tensor(x, counts));
}

/// Each vector, repeated over the grid that they all span.
CLEAT_API Tensors meshgrid(const Tensors& vectors, Indexing indexing = Indexing::xy);

/// The arrays must have one element type.
template <class A, class B, detail::if_arrays_or_tensors<A, B> = 0>
auto meshgrid(const A& x, const B& y, Indexing indexing = Indexing::xy) {
  const Tensors grids = meshgrid({Tensor(x), Tensor(y)}, indexing);
  return std::array{detail::result_like<detail::Lead<A, B>>(grids[0]),
                    detail::result_like<detail::Lead<B, A>>(grids[1])};
}
template <class A, class B, class C, detail::if_arrays_or_tensors<A, B, C> = 0>
auto meshgrid(const A& x, const B& y, const C& z, Indexing indexing = Indexing::xy) {
  const Tensors grids = meshgrid({Tensor(x), Tensor(y), Tensor(z)}, indexing);
  return std::array{detail::result_like<detail::Lead<A, B, C>>(grids[0]),
                    detail::result_like<detail::Lead<B, A, C>>(grids[1]),
                    detail::result_like<detail::Lead<C, A, B>>(grids[2])};
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/numpy/indexing.hpp>

namespace cleat {
namespace detail {

CLEAT_API Tensor rolled(const Tensor& x, const Shape& shift, const Shape& axes) {
  if (shift.rank() != axes.rank() && shift.rank() != 1 && axes.rank() != 1)
    refuse(
        {"roll: the shifts ", to_string(shift), " and the axes ", to_string(axes), " must be as many, or either one"});
  Tensor result = x;
  for (size_t k = 0; k < (axes.rank() == 1 ? shift : axes).rank(); ++k) {
    const auto axis = to_index(checked_axis(axes[k % axes.rank()], x.shape(), "roll"));
    const std::int64_t cut = x.size() == 0 ? 0 : -(shift[k % shift.rank()] % x.shape()[axis]);
    if (cut != 0) result = concatenate({part_of(result, axis, {cut, {}}), part_of(result, axis, {{}, cut})}, axis);
  }
  return result;
}

/// `count` copies of each slice along an axis, or with `whole` of all of them.
inline Tensor copied_along(const Tensor& x, size_t axis, std::int64_t count, bool whole, const char* operation) {
  if (count < 0) refuse({operation, ": a count cannot be negative, and one is ", count});
  if (count == 1) return x;
  Shape shape = x.shape();
  shape[axis] = to_index(saturating_multiply(static_cast<size_t>(shape[axis]), static_cast<size_t>(count)));
  check_countable(shape, operation);
  const size_t outer = count_along(x.shape(), (1U << (whole ? axis : axis + 1)) - 1);
  const size_t inner = outer == 0 ? 0 : x.size() / outer;
  return broadcast_to(x.reshape({outer, 1, inner}), {outer, count, inner}).reshape(shape);
}

CLEAT_API Tensor repeated(const Tensor& x, std::int64_t count, std::int64_t axis) {
  return copied_along(x, checked_axis(axis, x.shape(), "repeat"), count, false, "repeat");
}

CLEAT_API Tensor repeated_by(const Tensor& x, const Tensor& counts, std::int64_t axis) {
  const std::int64_t extent = x.shape()[checked_axis(axis, x.shape(), "repeat")];
  if (!is_whole(counts.dtype()) || !broadcasts_to(counts.shape(), extent))
    refuse({"repeat of ", to_string(x.shape()), " needs one integer or ", extent, " as counts, and was given ",
            to_string(counts.shape()), " of ", to_string(counts.dtype())});
  const Tensor each = broadcast_to(cast(counts, long_type), extent);
  const Tensor ends = as_tensor(load_node(value_now(node_of(cumsum(each)))));
  unless(node_of(each < 0 || ends < 0), "repeat: a count is negative, or they add up to too many", nullptr,
         Front::expr);
  const std::int64_t total = extent == 0 ? 0 : ends(-1).as<std::int64_t>().item();
  return take(x, searchsorted(ends, counting(x, total), Side::right), axis);
}

CLEAT_API Tensor tiled_tensor(const Tensor& x, const Shape& counts) {
  Tensor result = x;
  while (result.ndim() < counts.rank()) result = result(newaxis);
  for (size_t k = counts.rank(); k-- > 0;)
    result = copied_along(result, result.ndim() - counts.rank() + k, counts[k], true, "tiled");
  return result;
}

}  // namespace detail

CLEAT_API Tensor stack(const Tensors& parts, detail::Axis axis) {
  if (parts.empty()) detail::refuse({"stack needs at least one array"});
  Tensors slices;
  slices.reserve(parts.size());
  for (const Tensor& part : parts) {
    if (part.shape() != parts[0].shape())
      detail::refuse(
          {"stack of ", to_string(parts[0].shape()), " and ", to_string(part.shape()), ": the shapes differ"});
    slices.push_back(expand_dims(part, axis.number));
  }
  return concatenate(slices, axis);
}

CLEAT_API Tensors meshgrid(const Tensors& vectors, Indexing indexing) {
  const auto axis_of = [&](size_t k) { return indexing == Indexing::xy && k < 2 && vectors.size() > 1 ? 1 - k : k; };
  Shape whole;
  for (size_t axis = 0; axis < vectors.size(); ++axis) whole.push_back(detail::to_index(vectors[axis_of(axis)].size()));
  Tensors grids;
  for (size_t k = 0; k < vectors.size(); ++k)
    grids.push_back(broadcast_to(vectors[k].reshape(detail::collapsed(whole, ~(1U << axis_of(k)))), whole));
  return grids;
}

}  // namespace cleat
#endif
