// Softmax, variance and their kin, written from operations and reductions so that nothing overflows on the way.
#pragma once

#include <cleat/graph/forming/reductions.hpp>

#include <algorithm>
#include <cmath>

namespace cleat::detail {

/// Forms nodes in one floating-point type, along one set of axes.
class StatisticWriter {
 public:
  StatisticWriter(const char* name, const NodePtr& input, const Along& along)
      : name_(name), input_(input), along_(along), axes_(axis_set(along.axes, input->shape, name)) {
    require_numbers(*input, name);
  }

  NodePtr softmax() const {
    if (input_->size() == 0) return cast_node(input_, floating(input_->type));
    const NodePtr powers = apply(Op::exp, below_top());
    return rounded(apply(Op::multiply, powers, apply(Op::divide, constant_node(1), reduce(reducers::sum, powers))));
  }

  NodePtr log_softmax() const {
    if (input_->size() == 0) return cast_node(input_, floating(input_->type));
    const NodePtr x = below_top();
    return rounded(apply(Op::subtract, x, apply(Op::log, reduce(reducers::sum, apply(Op::exp, x)))));
  }

  NodePtr logsumexp() const {
    const NodePtr x = real_input();
    NodePtr top = constant_node(0);
    if (x->size() != 0) {
      top = constant(reduce(reducers::max, x));
      top = where_node(apply(Op::isfinite, top), top, constant_node(0));  // Inf - Inf would be NaN
    }
    const NodePtr total = reduce(reducers::sum, apply(Op::exp, apply(Op::subtract, x, top)));
    return without_axes(rounded(apply(Op::add, apply(Op::log, total), top)), axes_, along_);
  }

  // The mean was rounded, so the deviations have a mean of their own. These two take that off.
  NodePtr var() const {
    const NodePtr d = deviations(), drift = apply(Op::abs_squared, reduce(reducers::mean, d));
    const NodePtr square = reduce(reducers::mean, apply(Op::abs_squared, d));
    const NodePtr mean = where_node(apply(Op::isinf, square), square, positive(apply(Op::subtract, square, drift)));
    return without_axes(
        rounded(along_.ddof == 0 ? mean : apply(Op::multiply, mean, constant_node(count() / freedom()))), axes_,
        along_);
  }

  NodePtr stddev() const {
    const NodePtr d = deviations(), length = reduce(reducers::norm, d), one = constant_node(1);
    const NodePtr drift =
        apply(Op::multiply, apply(Op::abs, reduce(reducers::mean, d)), constant_node(std::sqrt(count())));
    const NodePtr ratio = where_node(apply(Op::less, drift, length), apply(Op::divide, drift, length), one);
    const NodePtr kept =
        apply(Op::multiply, length, apply(Op::sqrt, apply(Op::subtract, one, apply(Op::abs_squared, ratio))));
    return without_axes(rounded(apply(Op::divide, kept, constant_node(std::sqrt(freedom())))), axes_, along_);
  }

 private:
  NodePtr apply(Op op, const NodePtr& a, const NodePtr& b = {}) const { return promoted_node({op, name_}, a, b); }
  NodePtr reduce(const Reducer& reducer, const NodePtr& x) const {
    return reduced(reducer, x, reducer.values(x->type), axes_);
  }
  NodePtr widened(const NodePtr& x) const { return settled(cast_node(x, computed_type(floating(x->type)))); }
  NodePtr rounded(const NodePtr& x) const { return cast_node(x, real_type(floating(input_->type))); }
  NodePtr positive(const NodePtr& x) const { return apply(Op::maximum, x, constant_node(0)); }
  double count() const { return static_cast<double>(count_along(input_->shape, axes_)); }
  double freedom() const { return std::max(count() - along_.ddof, 0.0); }

  NodePtr real_input() const {
    if (input_->type.kind == Kind::complex) refuse({name_, " is not defined for ", describe(input_->type)});
    return widened(input_);
  }

  /// How far each integer of `a` is above that of `b`. Large ones would lose their differences as floats.
  NodePtr exact_distance(const NodePtr& a, const NodePtr& b) const {
    return widened(typed_node({Op::subtract, name_}, ulong_type, a, b));
  }

  NodePtr below_top() const {
    if (is_whole(input_->type)) return apply(Op::negative, exact_distance(reduce(reducers::max, input_), input_));
    const NodePtr x = real_input();
    return apply(Op::subtract, x, constant(reduce(reducers::max, x)));  // the result does not depend on it
  }

  NodePtr deviations() const {
    const bool is_exact = is_whole(input_->type) && input_->size() != 0;
    const NodePtr x = is_exact ? exact_distance(input_, reduce(reducers::min, input_)) : widened(input_);
    return apply(Op::subtract, x, reduce(reducers::mean, x));
  }

  const char* name_;
  const NodePtr& input_;
  const Along& along_;
  AxisSet axes_;
};

#if CLEAT_DEFINES_API
CLEAT_API NodePtr statistic_node(Statistic what, const NodePtr& input, const Along& along) {
  switch (what) {
    case Statistic::softmax:
      return StatisticWriter("softmax", input, along).softmax();
    case Statistic::log_softmax:
      return StatisticWriter("log_softmax", input, along).log_softmax();
    case Statistic::logsumexp:
      return StatisticWriter("logsumexp", input, along).logsumexp();
    case Statistic::var:
      return StatisticWriter("var", input, along).var();
    default:
      return StatisticWriter("stddev", input, along).stddev();
  }
}

/// From `exp(-|x|)`, which cannot overflow, so that tiny results keep their digits.
CLEAT_API NodePtr sigmoid_node(const NodePtr& input) {
  const auto apply = [](Op op, const NodePtr& a, const NodePtr& b = {}) {
    return operation_node({op, "sigmoid"}, a, b);
  };
  if (input->type.kind == Kind::complex) refuse({"sigmoid is not defined for ", describe(input->type)});
  const NodePtr x = cast_node(input, computed_type(input->type)), one = constant_node(1);
  // `fabs` would have the slope 0 at 0.
  const NodePtr is_low = apply(Op::less, x, constant_node(0));
  const NodePtr power = apply(Op::exp, is_whole(x->type) ? apply(Op::negative, promoted_node({Op::fabs, "sigmoid"}, x))
                                                         : where_node(is_low, x, apply(Op::negative, x)));
  const NodePtr top = where_node(is_low, power, one);
  return cast_node(apply(Op::divide, top, apply(Op::add, power, one)), floating(input->type));
}
#endif

}  // namespace cleat::detail
