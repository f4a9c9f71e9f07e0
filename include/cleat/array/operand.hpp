// What the library's templates accept, and how they reach the view or the node inside it.
#pragma once

#include <cleat/codegen/copy.hpp>
#include <cleat/graph/layer.hpp>
#include <cleat/runtime/launch/argument.hpp>

#include <type_traits>
#include <utility>

namespace cleat {

template <class T>
class Array;
template <class T>
class Expr;
class Tensor;

namespace detail {

template <class A>
inline constexpr bool is_array = false;
template <class T>
inline constexpr bool is_array<Array<T>> = true;

/// An Array or an Expr.
template <class A>
inline constexpr bool is_array_like = is_array<A>;
template <class T>
inline constexpr bool is_array_like<Expr<T>> = true;

template <class A>
inline constexpr bool is_operand = is_array_like<A> || is_host_number<A>;
template <class A>
inline constexpr bool is_tensor = std::is_same_v<A, Tensor>;
template <class... A>
inline constexpr bool has_tensor = (is_tensor<A> || ...);

template <class A>
using if_array_or_tensor = std::enable_if_t<is_array_like<A> || is_tensor<A>, int>;
template <class A>
using if_array_like = std::enable_if_t<is_array_like<A>, int>;
template <class A>
using if_operand = std::enable_if_t<is_operand<A>, int>;

/// The way in and out of the wrappers, for the library's own routines.
struct Inside {
  template <class A>
  static decltype(auto) of(const A& wrapper) {
    return wrapper.inside();
  }
  template <class A, class Core>
  static A wrap(Core core) {
    return A(Inside(), std::move(core));
  }
};

template <class T>
Array<T> array_of(View view) {
  return Inside::wrap<Array<T>>(std::move(view));
}
template <class T>
Expr<T> expr_of(NodePtr node) {
  return Inside::wrap<Expr<T>>(std::move(node));
}

/// A Tensor, in a template that has one among its operands.
template <class... A>
auto tensor_of(NodePtr node) {
  return Inside::wrap<std::enable_if_t<has_tensor<A...>, Tensor>>(std::move(node));
}

template <class T>
const View& view_of(const Array<T>& array) {
  return Inside::of(array);
}
/// Evaluates the expression. The result may be one of its operands, so it is only for reading.
template <class T>
View view_of(const Expr<T>& expr) {
  return view_of(Inside::of(expr));
}

template <class A>
NodePtr node_of(const A& operand) {
  if constexpr (is_array<A>) {
    return load_node(view_of(operand));
  } else if constexpr (is_array_like<A> || is_tensor<A>) {
    return Inside::of(operand);
  } else {
    return scalar_node(scalar_of(operand));
  }
}

/// As `node_of`, for the operand of a new Expr.
template <class A>
NodePtr bounded_node_of(const A& operand) {
  if constexpr (is_array_like<A> && !is_array<A>) {
    return bounded(Inside::of(operand));
  } else {
    return node_of(operand);
  }
}

/// Whether any of the subscripts in `x(...)` is an array or a tensor.
template <class... I>
inline constexpr bool gathers = ((is_array_like<I> || is_tensor<I>) || ...);

template <class I>
Subscript subscript_of(const I& index) {
  if constexpr (gathers<I>) {
    return {all, node_of(index)};
  } else {
    return {Index(index)};
  }
}

/// A copy, which must not be mistaken for a view: of arrays it is an Expr, and so cannot be written.
template <class A, class... I>
auto gathered(const A& x, const I&... indices) {
  if constexpr (has_tensor<A, I...>) {
    return tensor_of<A, I...>(gathered_node(node_of(x), {subscript_of(indices)...}, Front::tensor));
  } else {
    return expr_of<typename A::value_type>(gathered_node(node_of(x), {subscript_of(indices)...}, Front::expr));
  }
}

template <class A>
constexpr OperandType operand_type_of() {
  if constexpr (is_array_like<A>) {
    return {dtype_of<typename A::value_type>(), false};
  } else {
    return {host_type_of<A>(), true};
  }
}

template <class T, class A>
constexpr void keep_imaginary_part() {
  static_assert(is_complex<T> || operand_type_of<A>().type.kind != Kind::complex,
                "cleat: this would drop an imaginary part. Use cleat::real or cleat::abs.");
}

/// As `node_of`, for a value that is to be converted to `T` without a cast.
template <class T, class A>
NodePtr node_for(const A& operand) {
  keep_imaginary_part<T, A>();
  return node_of(operand);
}

template <class T, class Number>
using if_other_number =
    std::enable_if_t<is_host_number<T> && is_host_number<Number> && !std::is_same_v<T, Number>, int>;

/// A host number as an element, where C++ would wrap or truncate it unasked.
template <class T, class Number>
T element_from(const Number& number, const char* operation) {
  keep_imaginary_part<T, Number>();
  return load<T>(bytes_of(checked_as(scalar_of(number), dtype_of<T>(), operation), dtype_of<T>()).data);
}

}  // namespace detail
}  // namespace cleat
