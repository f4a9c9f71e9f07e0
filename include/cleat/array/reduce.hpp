// Reductions of arrays and expressions. Each starts at the call, fused with its input, and returns a new array.
#pragma once

#include <cleat/array/operators.hpp>
#include <cleat/codegen/reduce/reduction.hpp>

#include <algorithm>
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

/// The mean of integers as a provisional float, from their exact sum. 64-bit ones are added as two words, neither of
/// which can overflow.
inline NodePtr whole_mean(const NodePtr& input, const Shape* axes, bool keep_axes) {
  const auto exact = [](Op op, const NodePtr& a, const NodePtr& b) { return operation_node({op, "mean"}, a, b); };
  const auto rounded = [](Op op, const NodePtr& a, const NodePtr& b) {
    return make_node({op, "mean", true}, float_type, plain_cast(a, float_type, true), plain_cast(b, float_type, true));
  };
  const auto sum = [&](const NodePtr& terms) {
    return load_node(reduce({"mean", Op::add}, terms, sum_type(terms->type), axes, keep_axes));
  };
  NodePtr total = sum(input->type.size < 8 ? input : cast_node(input, dtype_of<std::uint32_t>()));
  if (input->type.size == 8) {
    // With the low word signed, the two cannot cancel once they are rounded.
    const NodePtr word = constant_node(32),
                  carry = exact(Op::shift_right, exact(Op::add, total, constant_node(0x80000000U)), word);
    const NodePtr high = exact(Op::add, sum(exact(Op::shift_right, input, word)), carry);
    total = rounded(Op::add, rounded(Op::multiply, high, constant_node(0x1p32F)), cast_node(total, int_type));
  }
  const size_t count = element_count(input->shape) / std::max<size_t>(element_count(total->shape), 1);
  return rounded(Op::divide, total, constant_node(count));
}

/// The norm of integers as a provisional float, from that in the widest type that the device has.
inline NodePtr whole_norm(const NodePtr& input, const Shape* axes, bool keep_axes) {
  const DType wide = input->queue->device().has_fp64() ? double_type : dtype_of<df64>();
  const View norms = reduce({"norm", Op::add, Finish::root}, input, wide, axes, keep_axes);
  return make_node({Op::cast, "norm", true}, float_type, load_node(norms));
}

template <Reduction what, class A>
auto reduce(const A& x, const Shape* axes, bool keep_axes) {
  constexpr Reducer reducer = reducers[static_cast<size_t>(what)];
  constexpr DType given = checked_operand_type<A>().type, type = reduced_type(what, given);
  constexpr DType result = reducer.finds_index ? long_type : type;
  static_assert(type.kind != Kind::complex || reducer.op == Op::add || reducer.op == Op::multiply,
                "cleat: complex numbers have no order. Reduce their cleat::abs or cleat::real.");
  if constexpr (is_whole(given) && reducer.finish != Finish::none) {
    return expr_of<float>((what == Reduction::mean ? whole_mean : whole_norm)(node_of(x), axes, keep_axes));
  } else {
    return array_of<TypeOf<result.kind, result.size>>(reduce(reducer, node_of(x), type, axes, keep_axes));
  }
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
/// The mean of nothing is NaN. Of integers, this and `norm` give an `Expr<float>` over sums that are computed at the
/// call, which has the accuracy of a wider type if it is stored in or combined with one.
CLEAT_REDUCTION(mean)
/// The square root of the sum of squared magnitudes, which may be out of range themselves.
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
