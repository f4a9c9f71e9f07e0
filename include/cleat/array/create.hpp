// Making arrays.
#pragma once

#include <cleat/array/array.hpp>
#include <cleat/array/fields.hpp>

#include <cmath>
#include <vector>

namespace cleat {
namespace detail {

CLEAT_NOINLINE inline View uploaded(const Queue& queue, DType type, const void* host, size_t count,
                                    const Shape& wanted) {
  Shape shape = wanted;
  for (const std::int64_t extent : wanted)
    if (extent == -1) shape = resolved_shape(count, wanted);
  check_extents(shape);
  check_host_count("to_device", host, count, shape);
  View view = allocate_view(queue, type, shape);
  write_view(view, host);
  return view;
}

/// The type in which `first + i * step` is computed, wide enough that only the result is rounded or wrapped.
constexpr DType ramp_type(DType type) { return is_whole(type) ? long_type : parameter_type(type); }

inline constexpr char ramp_kernel[] = R"(
kernel void ramp(global @element* out, long count, @parameter first, @parameter step) {
  for (long i = get_global_id(0); i < count; i += get_global_size(0)) {
    const @wide a = @first, d = @step, n = @position, rise = @rise, x = @sum;
    out[i] = @result;
  }
}
)";

CLEAT_COLD inline std::string ramp_source(DType type) {
  std::string prelude;
  const Speller speller(prelude, 1);
  const DType wide = ramp_type(type);
  const std::string kernel = with_fields(ramp_kernel, {{"wide", speller.type(wide)},
                                                       {"element", speller.stored_type(type)},
                                                       {"parameter", speller.stored_type(wide)},
                                                       {"first", speller.unpack(wide, "first")},
                                                       {"step", speller.unpack(wide, "step")},
                                                       {"position", speller.cast(long_type, wide, "i")},
                                                       {"rise", speller.apply({Op::multiply, ""}, wide, "n", "d")},
                                                       {"sum", speller.apply({Op::add, ""}, wide, "a", "rise")},
                                                       {"result", speller.pack(type, speller.cast(wide, type, "x"))}});
  return prelude + kernel;
}

/// `first`, `first + step` and so on.
CLEAT_NOINLINE inline View ramp(const Queue& queue, DType type, std::int64_t count, const Scalar& first,
                                const Scalar& step) {
  View view = allocate_view(queue, type, count);
  if (count == 0) return view;
  BuiltKernel& kernel =
      cached_kernel(queue, "ramp " + describe(type), [&] { return generated_source(queue, ramp_source(type)); });
  const size_t group = traits(queue.device()).group_size, items = std::min(view.size(), size_t{1} << 30);
  launch(queue, kernel, groups_of(ceil_div(items, group), group),
         {writes(view.storage), value<cl_long>(count), Statement::argument_of(converted(first, ramp_type(type))),
          Statement::argument_of(converted(step, ramp_type(type)))});
  return view;
}

CLEAT_NOINLINE inline View arange(const Queue& queue, DType type, const Scalar& start, const Scalar& stop,
                                  const Scalar& step) {
  const double steps = std::ceil((stop.real - start.real) / step.real);
  if (step.real == 0 || !(steps < 0x1p62))
    refuse({"arange from ", start.real, " to ", stop.real, " in steps of ", step.real, " never ends"});
  std::int64_t count = steps > 0 ? static_cast<std::int64_t>(steps) : 0;
  if (is_whole(start.type) && is_whole(stop.type) && is_whole(step.type) && steps >= 0) {
    // A double cannot tell large integers apart.
    const std::uint64_t span = step.real > 0 ? stop.whole - start.whole : start.whole - stop.whole;
    const std::uint64_t stride = step.real > 0 ? step.whole : 0 - step.whole;
    if (count > 0 || span <= INT64_MAX) count = to_index(span / stride + (span % stride != 0 ? 1 : 0));
  }
  return ramp(queue, type, count, start, step);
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
template <class A, detail::if_array_like<A> = 0>
Array<typename A::value_type> zeros_like(const A& x) {
  return zeros<typename A::value_type>(x.queue(), x.shape());
}
template <class A, detail::if_array_like<A> = 0>
Array<typename A::value_type> ones_like(const A& x) {
  return ones<typename A::value_type>(x.queue(), x.shape());
}

/// `start`, `start + step` and so on, short of `stop`.
template <class T, class Start, class Stop, class Stride = int>
Array<T> arange(const Queue& queue, Start start, Stop stop, Stride step = 1) {
  static_assert(detail::is_host_number<T>, "cleat: arange needs elements that are numbers");
  using detail::scalar_of;
  return detail::array_of<T>(
      detail::arange(queue, detail::dtype_of<T>(), scalar_of(start), scalar_of(stop), scalar_of(step)));
}
template <class T, class Stop>
Array<T> arange(const Queue& queue, Stop stop) {
  return arange<T>(queue, 0, stop);
}

/// `count` evenly spaced values, of which the first is `start` and the last `stop`.
template <class T>
Array<T> linspace(const Queue& queue, double start, double stop, size_t count) {
  static_assert(detail::is_host_number<T> && !std::is_integral_v<T>, "cleat: linspace needs floating-point elements");
  using detail::scalar_of;
  const double step = count > 1 ? (stop - start) / static_cast<double>(count - 1) : 0;
  const detail::View view =
      detail::ramp(queue, detail::dtype_of<T>(), detail::to_index(count), scalar_of(start), scalar_of(step));
  if (count > 1) detail::fill(view.with(detail::indexed(view, {-1})), scalar_of(stop));
  return detail::array_of<T>(view);
}

/// The identity matrix.
template <class T>
Array<T> eye(const Queue& queue, size_t n) {
  Array<T> matrix = zeros<T>(queue, {n, n});
  matrix.reshape(-1)(Slice({}, {}, n + 1)).fill(T(1));
  return matrix;
}

}  // namespace cleat
