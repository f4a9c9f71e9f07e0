// Reductions of arrays and expressions. Each starts at the call, fused with its input, and returns a new array.
#pragma once

#include <cleat/array/operators.hpp>
#include <cleat/array/reduction.hpp>

#include <cstdint>

namespace cleat {
namespace detail {

struct KeepDims {
  explicit KeepDims() = default;
};

enum class Reduction { sum, prod, mean, norm, min, max, argmin, argmax, any, all_of };

inline constexpr Reducer reducers[] = {
    {"sum", Op::add},
    {"prod", Op::multiply},
    {"mean", Op::add, Finish::divide},
    {"norm", Op::add, Finish::root},
    {"min", Op::minimum},
    {"max", Op::maximum},
    {"argmin", Op::minimum, Finish::none, true},
    {"argmax", Op::maximum, Finish::none, true},
    {"any", Op::maximum},
    {"all_of", Op::minimum},
};

/// The type of the values that a reduction of `type` gives, or finds the index of.
constexpr DType reduced_type(Reduction what, DType type) {
  if (what == Reduction::sum || what == Reduction::prod) return sum_type(type);
  if (what == Reduction::mean) return floating(type);
  if (what == Reduction::norm) return real_type(floating(type));
  return what == Reduction::any || what == Reduction::all_of ? bool_type : type;
}

template <Reduction what, class A>
auto reduce(const A& x, const Shape* axes, bool keep_axes) {
  constexpr Reducer reducer = reducers[static_cast<size_t>(what)];
  constexpr DType given = checked_operand_type<A>().type, type = reduced_type(what, given);
  constexpr DType result = reducer.finds_index ? long_type : type;
  static_assert(type.kind != Kind::complex || reducer.op == Op::add || reducer.op == Op::multiply,
                "cleat: complex numbers have no order. Reduce their cleat::abs or cleat::real.");
  return array_of<TypeOf<result.kind, result.size>>(reduce(reducer, node_of(x), type, axes, keep_axes));
}

}  // namespace detail

/// Leaves the reduced axes in the result, with extent 1, so that it broadcasts against the input.
inline constexpr detail::KeepDims keepdims{};

// Each takes no axis, which means all; or one, counted from the end if negative; or a list such as `{0, 2}`.
#define CLEAT_REDUCTION(name)                                          \
  template <class A, detail::if_array_like<A> = 0>                     \
  auto(name)(const A& x) {                                             \
    return detail::reduce<detail::Reduction::name>(x, nullptr, false); \
  }                                                                    \
  template <class A, detail::if_array_like<A> = 0>                     \
  auto(name)(const A& x, detail::KeepDims) {                           \
    return detail::reduce<detail::Reduction::name>(x, nullptr, true);  \
  }                                                                    \
  template <class A, detail::if_array_like<A> = 0>                     \
  auto(name)(const A& x, const Shape& axes) {                          \
    return detail::reduce<detail::Reduction::name>(x, &axes, false);   \
  }                                                                    \
  template <class A, detail::if_array_like<A> = 0>                     \
  auto(name)(const A& x, const Shape& axes, detail::KeepDims) {        \
    return detail::reduce<detail::Reduction::name>(x, &axes, true);    \
  }

/// As accurate as a pairwise sum. Bools and integers give 64-bit integers, in `prod` too.
CLEAT_REDUCTION(sum)
CLEAT_REDUCTION(prod)
/// Integers are added exactly, and give `float`. The mean of nothing is NaN.
CLEAT_REDUCTION(mean)
/// The square root of the sum of squared magnitudes, which may be out of range themselves. Integers give `float`.
CLEAT_REDUCTION(norm)
/// NaN if any element is. These four refuse to reduce an axis of extent 0.
CLEAT_REDUCTION(min)
CLEAT_REDUCTION(max)
/// The `int64_t` position of the first extreme element, or of the first NaN, in row-major order of the reduced axes.
CLEAT_REDUCTION(argmin)
CLEAT_REDUCTION(argmax)
/// Whether any element is other than zero, and whether all are.
CLEAT_REDUCTION(any)
CLEAT_REDUCTION(all_of)
#undef CLEAT_REDUCTION

/// NumPy's `dot`, with the types of `sum`. For two matrices `matmul` is far faster.
template <class A, class B, detail::if_array_like<A> = 0, detail::if_array_like<B> = 0>
auto dot(const A& a, const B& b) {
  constexpr detail::DType type = detail::sum_type(detail::converted_type<detail::Op::where, A, B>());
  return detail::array_of<detail::TypeOf<type.kind, type.size>>(
      detail::dot(detail::node_of(a), detail::node_of(b), type));
}

/// The inner product of all the elements, with those of `a` conjugated.
template <class A, class B, detail::if_array_like<A> = 0, detail::if_array_like<B> = 0>
auto vdot(const A& a, const B& b) {
  using Left = Expr<typename A::value_type>;
  using Right = Expr<typename B::value_type>;
  return dot(detail::apply<detail::Op::conj>("vdot", Left(a).reshape(-1)), Right(b).reshape(-1));
}

}  // namespace cleat
