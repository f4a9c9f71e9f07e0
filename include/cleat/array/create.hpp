// Making arrays.
#pragma once

#include <cleat/array/array.hpp>

#include <initializer_list>
#include <vector>

namespace cleat {
namespace detail {

CLEAT_API View stepped_values(const Queue& queue, DType type, const Scalar& start, const Scalar& stop,
                              const Scalar& step);
CLEAT_API View spaced_values(const Queue& queue, DType type, double start, double stop, std::int64_t count);

inline View uploaded(const Queue& queue, DType type, const void* host, size_t count, const Shape& wanted) {
  Shape shape = wanted;
  for (const std::int64_t extent : wanted)
    if (extent == -1) shape = resolved_shape(count, wanted);
  check_extents(shape);
  check_host_count("to_device", host, count, shape);
  View view = allocate_view(queue, type, shape);
  write_view(view, host);
  return view;
}

}  // namespace detail

/// A copy of host data, with one axis or with the given shape, in which one extent may be -1.
template <class T>
Array<T> to_device(const Queue& queue, const std::vector<T>& host, const Shape& shape) {
  return detail::with_elements(host, [&](const T* data) {
    return detail::array_of<T>(detail::uploaded(queue, detail::dtype_of<T>(), data, host.size(), shape));
  });
}
template <class T>
Array<T> to_device(const Queue& queue, const std::vector<T>& host) {
  return to_device(queue, host, host.size());
}
template <class T>
Array<T> to_device(const Queue& queue, std::initializer_list<T> host, const Shape& shape = -1) {
  return detail::array_of<T>(detail::uploaded(queue, detail::dtype_of<T>(), host.begin(), host.size(), shape));
}
/// A matrix, from its rows.
template <class T>
Array<T> to_device(const Queue& queue, std::initializer_list<std::initializer_list<T>> rows) {
  const size_t width = rows.size() == 0 ? 0 : rows.begin()->size();
  std::vector<T> host;
  for (const std::initializer_list<T>& row : rows) {
    if (row.size() != width)
      detail::refuse({"to_device was given rows of ", width, " and of ", row.size(), " elements"});
    host.insert(host.end(), row);
  }
  return to_device(queue, host, {rows.size(), width});
}
/// A copy of as many elements as the shape has. A plain count is a shape too.
template <class T>
Array<T> to_device(const Queue& queue, const T* host, const Shape& shape) {
  detail::check_extents(shape);
  return detail::array_of<T>(detail::uploaded(queue, detail::dtype_of<T>(), host, detail::element_count(shape), shape));
}

/// With any contents.
template <class T>
Array<T> empty(const Queue& queue, const Shape& shape) {
  return detail::array_of<T>(detail::allocate_view(queue, detail::dtype_of<T>(), shape));
}
template <class T>
Array<T> full(const Queue& queue, const Shape& shape, const T& element) {
  Array<T> array = empty<T>(queue, shape);
  detail::fill_elements(detail::view_of(array), &element);
  return array;
}
/// A number of another type is refused if it is out of range, or has a fraction that `T` would lose.
template <class T, class Number, detail::if_other_number<T, Number> = 0>
Array<T> full(const Queue& queue, const Shape& shape, const Number& number) {
  return full<T>(queue, shape, detail::element_from<T>(number, "full"));
}
template <class T>
Array<T> zeros(const Queue& queue, const Shape& shape) {
  return full<T>(queue, shape, T{});
}
template <class T>
Array<T> ones(const Queue& queue, const Shape& shape) {
  return full<T>(queue, shape, T(1));
}

/// New contiguous arrays with the type, shape and queue of `x`.
template <class A, detail::if_array_like<A> = 0>
Array<typename A::value_type> empty_like(const A& x) {
  return empty<typename A::value_type>(x.queue(), x.shape());
}
template <class A, detail::if_array_like<A> = 0>
Array<typename A::value_type> full_like(const A& x, const typename A::value_type& element) {
  return full(x.queue(), x.shape(), element);
}
template <class A, class Number, detail::if_array_like<A> = 0,
          detail::if_other_number<typename A::value_type, Number> = 0>
Array<typename A::value_type> full_like(const A& x, const Number& number) {
  return full_like(x, detail::element_from<typename A::value_type>(number, "full_like"));
}
template <class A, detail::if_array_like<A> = 0>
Array<typename A::value_type> zeros_like(const A& x) {
  return zeros<typename A::value_type>(x.queue(), x.shape());
}
template <class A, detail::if_array_like<A> = 0>
Array<typename A::value_type> ones_like(const A& x) {
  return ones<typename A::value_type>(x.queue(), x.shape());
}

/// `start`, `start + step` and so on, short of `stop`. `T` must hold them all.
template <class T, class Start, class Stop, class Stride = int>
Array<T> arange(const Queue& queue, Start start, Stop stop, Stride step = 1) {
  static_assert(detail::is_host_number<T>, "cleat: arange needs elements that are numbers");
  using detail::scalar_of;
  return detail::array_of<T>(
      detail::stepped_values(queue, detail::dtype_of<T>(), scalar_of(start), scalar_of(stop), scalar_of(step)));
}
template <class T, class Stop>
Array<T> arange(const Queue& queue, Stop stop) {
  return arange<T>(queue, 0, stop);
}

/// `count` evenly spaced values, of which the first is `start` and the last `stop`.
template <class T>
Array<T> linspace(const Queue& queue, double start, double stop, size_t count) {
  static_assert(detail::is_host_number<T> && !std::is_integral_v<T>, "cleat: linspace needs floating-point elements");
  return detail::array_of<T>(detail::spaced_values(queue, detail::dtype_of<T>(), start, stop, detail::to_index(count)));
}

/// The identity matrix.
template <class T>
Array<T> eye(const Queue& queue, size_t n) {
  Array<T> matrix = zeros<T>(queue, {n, n});
  matrix.reshape(-1)(Slice({}, {}, n + 1)).fill(T(1));
  return matrix;
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/kernels/ramp.hpp>

namespace cleat::detail {

CLEAT_API View stepped_values(const Queue& queue, DType type, const Scalar& start, const Scalar& stop,
                              const Scalar& step) {
  return arange(queue, type, start, stop, step);
}

CLEAT_API View spaced_values(const Queue& queue, DType type, double start, double stop, std::int64_t count) {
  return linspace(queue, type, start, stop, count);
}

}  // namespace cleat::detail
#endif
