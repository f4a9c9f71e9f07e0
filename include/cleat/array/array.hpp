// Array<T> and Expr<T>: thin typed wrappers over a view and over a node.
#pragma once

#include <cleat/array/operand.hpp>
#include <cleat/runtime/buffer.hpp>
#include <cleat/runtime/launch/argument.hpp>

#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace cleat {
namespace detail {

inline void check_host_count(const char* operation, const void* host, size_t count, const Shape& shape) {
  if (count != element_count(shape))
    refuse({operation, " was given ", count, " elements for the shape ", to_string(shape), ", which has ",
            element_count(shape)});
  check_host_data(operation, host, count);
}

inline void check_single(const Shape& shape) {
  if (element_count(shape) != 1)
    refuse({"item() needs exactly one element, and the shape is ", to_string(shape), ". Use get(), or reduce first."});
}

inline const Storage& whole_storage(const View& view) {
  if (!view.is_contiguous() || view.bytes() != view.storage.bytes() / view.dtype.size * view.dtype.size)
    refuse({"buffer(): this view of shape ", to_string(view.shape), " is not the whole of its buffer, in order. ",
            "Use copy().buffer(), or pass the array itself."});
  return view.storage;
}

[[noreturn]] inline void refuse_unset(const char* what) {
  refuse({"this ", what,
          " has no value: it was made with no arguments, or has been moved from. Assign to it with = first."});
}

inline void update(const View& target, Operator operation, NodePtr operand) {
  assign(target, operation_node(operation, load_node(target), std::move(operand)), nullptr);
}

}  // namespace detail

/// A strided view of device memory that remembers its queue. Copying an Array shares its elements, as does a const one.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>, "cleat: a device element must be trivially copyable");

 public:
  using value_type = T;

  /// Has no value, like one that has been moved from: it may be copied or rebound, and any other use throws.
  Array() = default;
  /// A row-major view of the start of a buffer, or of all of it.
  Array(const Queue& queue, const Buffer<T>& buffer, const Shape& shape)
      : inside_(detail::view_over(queue, detail::storage_of(buffer), detail::dtype_of<T>(), shape)) {}
  Array(const Queue& queue, const Buffer<T>& buffer) : Array(queue, buffer, buffer.size()) {}
  /// Computes an expression into a new array.
  template <class U>
  Array(const Expr<U>& expr)
      : inside_(detail::evaluate(detail::cast_node(detail::node_for<T>(expr), detail::dtype_of<T>()))) {}

  Array(const Array&) = default;
  Array(Array&&) noexcept = default;
  ~Array() = default;
  /// Rebinds a name, and never writes elements: for that, call `assign`.
  Array& operator=(const Array&) & = default;
  Array& operator=(Array&&) & noexcept = default;

  const Shape& shape() const { return inside().shape; }
  /// In elements.
  const Shape& strides() const { return inside().strides; }
  size_t ndim() const { return inside().rank(); }
  size_t size() const { return inside().size(); }
  bool is_contiguous() const { return inside().is_contiguous(); }
  const Queue& queue() const { return inside().queue; }
  /// Refuses a view that is not the whole buffer.
  Buffer<T> buffer() const { return detail::buffer_over<T>(detail::whole_storage(inside())); }

  /// The elements in row-major order. These calls block.
  std::vector<T> get() const {
    return detail::filled_vector<T>(size(), [this](void* host) { detail::read_view(inside(), host); });
  }
  void get(T* host, size_t count) const {
    detail::check_host_count("Array::get", host, count, shape());
    detail::read_view(inside(), host);
  }
  /// The only element.
  T item() const {
    detail::check_single(shape());
    T element;
    detail::read_view(inside(), &element);
    return element;
  }

  /// Sets all the elements, in row-major order.
  Event set(const std::vector<T>& host) const {
    return detail::with_elements(host, [&](const T* data) { return set(data, host.size()); });
  }
  Event set(const T* host, size_t count) const {
    detail::check_host_count("Array::set", host, count, shape());
    Event done;
    detail::write_view(inside(), host, &done);
    return detail::or_marker(queue(), done);
  }
  Event fill(const T& element) const {
    Event done;
    detail::fill_elements(inside(), &element, &done);
    return detail::or_marker(queue(), done);
  }
  /// A number of another type is refused if it is out of range, or has a fraction that `T` would lose.
  template <class Number, detail::if_other_number<T, Number> = 0>
  Event fill(const Number& number) const {
    return fill(detail::element_from<T>(number, "Array::fill"));
  }

  /// Writes an array, an expression or a number here, converted and broadcast. It may overlap this array.
  template <class A, detail::if_operand<A> = 0>
  Event assign(const A& source) const {
    return detail::assign(inside(), detail::without_leading_ones(detail::node_for<T>(source), ndim()));
  }

#define CLEAT_COMPOUND_ASSIGNMENT(symbol, op)                                                      \
  template <class A, detail::if_operand<A> = 0>                                                    \
  const Array& operator symbol(const A& operand) const {                                           \
    static_assert(detail::is_host_number<T>, "cleat: expressions need elements that are numbers"); \
    detail::update(inside(), {detail::Op::op, "operator" #symbol}, detail::node_for<T>(operand));  \
    return *this;                                                                                  \
  }
  CLEAT_COMPOUND_ASSIGNMENT(+=, add)
  CLEAT_COMPOUND_ASSIGNMENT(-=, subtract)
  CLEAT_COMPOUND_ASSIGNMENT(*=, multiply)
  CLEAT_COMPOUND_ASSIGNMENT(/=, divide)
  CLEAT_COMPOUND_ASSIGNMENT(%=, modulo)
  CLEAT_COMPOUND_ASSIGNMENT(&=, bit_and)
  CLEAT_COMPOUND_ASSIGNMENT(|=, bit_or)
  CLEAT_COMPOUND_ASSIGNMENT(^=, bit_xor)
  CLEAT_COMPOUND_ASSIGNMENT(<<=, shift_left)
  CLEAT_COMPOUND_ASSIGNMENT(>>=, shift_right)
#undef CLEAT_COMPOUND_ASSIGNMENT

  /// A new contiguous array with the same elements.
  Array copy() const { return detail::array_of<T>(detail::copy_of(inside())); }
  /// A copy that belongs to another queue, of any context, device or platform.
  Array to(const Queue& other) const { return detail::array_of<T>(detail::copy_to(inside(), other)); }
  /// The same elements, with work on them going to another queue of the same context.
  Array with_queue(const Queue& other) const {
    detail::require_same_context(inside().context(), other.context(), "with_queue");
    detail::check_new_view(other, inside().dtype, shape());
    return detail::array_of<T>({inside(), other, inside().storage, inside().dtype});
  }

  /// A view, by integers, `Slice`, `all`, `newaxis` and `ellipsis`.
  template <class... Indices, std::enable_if_t<!detail::gathers<Indices...>, int> = 0>
  Array operator()(const Indices&... indices) const {
    return with(detail::indexed(inside(), {detail::Index(indices)...}));
  }
  /// With masks or arrays of integers among them, a copy as NumPy gives it, which cannot be written. Blocks.
  template <class... Indices, std::enable_if_t<detail::gathers<Indices...>, int> = 0>
  auto operator()(const Indices&... indices) const {
    return detail::gathered(*this, indices...);
  }
  /// A view with the axes reversed, or in the given order.
  Array transpose() const { return with(detail::transposed(inside())); }
  Array transpose(const Shape& axes) const { return with(detail::transposed(inside(), axes)); }
  /// A view with another shape, in which one extent may be -1. Throws if that would take a copy.
  Array reshape(const Shape& extents) const { return with(detail::reshaped(inside(), extents)); }
  /// The same memory as elements of another type. If that has another size, the last axis grows or shrinks.
  template <class U>
  Array<U> view() const {
    const detail::Layout layout = detail::retyped(inside(), dtype_of<T>(), dtype_of<U>());
    detail::check_new_view(queue(), dtype_of<U>(), layout.shape);
    return detail::array_of<U>({layout, queue(), inside().storage, dtype_of<U>()});
  }

 private:
  friend struct detail::Inside;
  Array(detail::Inside, detail::View view) : inside_(std::move(view)) {}
  Array with(const detail::Layout& layout) const { return detail::array_of<T>(inside().with(layout)); }
  const detail::View& inside() const {
    if (!inside_ || !inside_->storage) detail::refuse_unset("Array");
    return *inside_;
  }

  std::optional<detail::View> inside_;
};

/// A value that is computed, usually in one kernel, each time it is used. It keeps its operands alive, and throws
/// `InvalidArgument` if it is used after cleat has written to one of them.
template <class T>
class Expr {
 public:
  using value_type = T;

  /// Has no value, as for an Array.
  Expr() = default;
  Expr(const Array<T>& array) : inside_(detail::node_of(array)) {}
  template <class U>
  Expr(const Expr<U>& other) : inside_(detail::cast_node(detail::node_for<T>(other), detail::dtype_of<T>())) {}

  Expr(const Expr&) = default;
  Expr(Expr&&) noexcept = default;
  ~Expr() = default;
  Expr& operator=(const Expr&) & = default;
  Expr& operator=(Expr&&) & noexcept = default;

  const Shape& shape() const { return detail::shape_of(inside()); }
  size_t ndim() const { return shape().rank(); }
  size_t size() const { return detail::element_count(shape()); }
  /// That of its first array.
  const Queue& queue() const { return detail::queue_of(inside()); }

  std::vector<T> get() const { return readable().get(); }
  void get(T* host, size_t count) const { readable().get(host, count); }
  T item() const {
    detail::check_single(shape());
    return readable().item();
  }
  Array<T> copy() const { return *this; }
  Array<T> to(const Queue& other) const { return readable().to(other); }

  /// Views, as of an Array. They stay lazy.
  template <class... Indices, std::enable_if_t<!detail::gathers<Indices...>, int> = 0>
  Expr operator()(const Indices&... indices) const {
    return detail::expr_of<T>(detail::indexed(detail::bounded(inside()), {detail::Index(indices)...}, front));
  }
  template <class... Indices, std::enable_if_t<detail::gathers<Indices...>, int> = 0>
  auto operator()(const Indices&... indices) const {
    return detail::gathered(*this, indices...);
  }
  Expr transpose() const { return detail::expr_of<T>(detail::transposed(inside(), nullptr, front)); }
  Expr transpose(const Shape& axes) const { return detail::expr_of<T>(detail::transposed(inside(), &axes, front)); }
  Expr reshape(const Shape& extents) const { return detail::expr_of<T>(detail::reshaped(inside(), extents, front)); }

 private:
  friend struct detail::Inside;
  static constexpr detail::Front front = detail::Front::expr;
  Expr(detail::Inside, detail::NodePtr node) : inside_(std::move(node)) {}
  Array<T> readable() const { return detail::array_of<T>(detail::view_of(inside())); }
  const detail::NodePtr& inside() const {
    if (!inside_) detail::refuse_unset("Expr");
    return inside_;
  }

  detail::NodePtr inside_;
};

template <class T>
Array(const Expr<T>&) -> Array<T>;

/// Computes an expression into a new array. An array is returned as it is.
template <class A, detail::if_array_like<A> = 0>
Array<typename A::value_type> eval(const A& x) {
  detail::Inside::of(x);  // refuses one that has no value
  return x;
}

namespace detail {

inline KernelArgument argument_for(const View& view) {
  const bool whole = view.is_contiguous();
  return {KernelArgument::Form::memory,   view.dtype,   nullptr, &view.storage,
          whole ? view.byte_offset() : 0, view.bytes(), whole};
}

template <class T>
struct AsArgument<Array<T>> {
  static KernelArgument get(const Array<T>& array) { return argument_for(view_of(array)); }
};

template <class T>
struct AsArgument<Expr<T>> {
  /// The computed array lives in the default argument, and so until the end of the caller's statement.
  static KernelArgument get(const Expr<T>& expr, std::optional<Array<T>>&& computed = {}) {
    return AsArgument<Array<T>>::get(computed.emplace(expr));
  }
};

}  // namespace detail
}  // namespace cleat
