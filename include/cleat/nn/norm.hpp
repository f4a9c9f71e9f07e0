// Layer, RMS and batch normalisation. Channels come last, and 16-bit floats are worked on as floats.
#pragma once

#include <cleat/nn/operands.hpp>
#include <cleat/tensor/gradient.hpp>

namespace cleat::nn {

/// `(x - mean) / sqrt(variance + epsilon) * scale + offset`, along the last axis. `scale` and `offset` are as long as
/// it.
CLEAT_API Tensor layer_norm(const Tensor& x, const Tensor& scale, const Tensor& offset, double epsilon = 1e-5);

/// `x / sqrt(mean(x * x) + epsilon) * scale`, along the last axis.
CLEAT_API Tensor rms_norm(const Tensor& x, const Tensor& scale, double epsilon = 1e-5);

/// The mean and the variance of each channel, over all other axes. For 16-bit floats they are floats.
struct Moments {
  Tensor mean, variance;
};
CLEAT_API Moments moments(const Tensor& x);

/// As `layer_norm`, but by the moments of each channel: those of `x` itself, as in training, or those that are given.
CLEAT_API Tensor batch_norm(const Tensor& x, const Tensor& scale, const Tensor& offset, double epsilon = 1e-5);
CLEAT_API Tensor batch_norm(const Tensor& x, const Tensor& scale, const Tensor& offset, const Moments& given,
                            double epsilon = 1e-5);

template <class X, class S, class O, detail::if_arrays<X, S, O> = 0>
auto layer_norm(const X& x, const S& scale, const O& offset, double epsilon = 1e-5) {
  return detail::array_from<X>(layer_norm(Tensor(x), scale, offset, epsilon));
}

template <class X, class S, detail::if_arrays<X, S> = 0>
auto rms_norm(const X& x, const S& scale, double epsilon = 1e-5) {
  return detail::array_from<X>(rms_norm(Tensor(x), scale, epsilon));
}

template <class X, class S, class O, detail::if_arrays<X, S, O> = 0>
auto batch_norm(const X& x, const S& scale, const O& offset, double epsilon = 1e-5) {
  return detail::array_from<X>(batch_norm(Tensor(x), scale, offset, epsilon));
}

template <class X, class S, class O, detail::if_arrays<X, S, O> = 0>
auto batch_norm(const X& x, const S& scale, const O& offset, const Moments& given, double epsilon = 1e-5) {
  return detail::array_from<X>(batch_norm(Tensor(x), scale, offset, given, epsilon));
}

}  // namespace cleat::nn

#if CLEAT_DEFINES_API
namespace cleat {
namespace detail {

/// One call's input, with its checks. Its result has the input's type, whatever that of the weights.
class Normaliser {
 public:
  Normaliser(const char* name, const Tensor& given, double epsilon) : name_(name), given_(given), epsilon_(epsilon) {
    require_real_floats(given.dtype(), name);
    if (given.ndim() == 0) refuse({name, " needs an axis of channels, and the shape is ()"});
    if (!(epsilon >= 0)) refuse({name, ": epsilon cannot be negative or NaN"});
    x = cast(given, computed_type(given.dtype()));
  }

  Tensor x;

  Tensor per_channel(const Tensor& values, const char* what) const {
    require_real_floats(values.dtype(), name_);
    if (values.shape() != Shape{x.shape().back()} && !values.shape().empty())
      refuse({name_, " of ", to_string(x.shape()), ": the ", what, " has the shape ", to_string(values.shape()),
              ", and needs one element for each of the ", x.shape().back(), " channels"});
    return cast(values, x.dtype());
  }

  Tensor scaled(const Tensor& values, const Tensor& mean_square) const {
    return values * rsqrt(mean_square + epsilon_);
  }
  Tensor scaled(const Tensor& values, const Tensor& mean_square, const Tensor& scale) const {
    return scaled(values, mean_square) * per_channel(scale, "scale");
  }
  Tensor rounded(const Tensor& y) const { return cast(y, given_.dtype()); }
  Tensor shifted(const Tensor& y, const Tensor& offset) const { return rounded(y + per_channel(offset, "offset")); }

 private:
  const char* name_;
  const Tensor& given_;
  double epsilon_;
};

/// `x` with all axes but the last as one.
inline Tensor as_rows(const Tensor& x) {
  return x.reshape({count_along(x.shape(), (1U << (x.ndim() - 1)) - 1), x.shape().back()});
}

}  // namespace detail

CLEAT_API Tensor nn::layer_norm(const Tensor& x, const Tensor& scale, const Tensor& offset, double epsilon) {
  const detail::Normaliser own("layer_norm", x, epsilon);
  const Tensor centred = own.x - mean(own.x, -1, keepdims);
  return own.shifted(own.scaled(centred, mean(square(centred), -1, keepdims), scale), offset);
}

CLEAT_API Tensor nn::rms_norm(const Tensor& x, const Tensor& scale, double epsilon) {
  const detail::Normaliser own("rms_norm", x, epsilon);
  return own.rounded(own.scaled(own.x, mean(square(own.x), -1, keepdims), scale));
}

CLEAT_API nn::Moments nn::moments(const Tensor& x) {
  const Tensor rows = detail::as_rows(detail::Normaliser("moments", x, 0).x), centre = mean(rows, 0);
  // The last term is 0. In this form the gradient needs no further pass over the rows, and is right to any order.
  return {centre, mean(square(rows - stop_gradient(centre)), 0) - square(centre - stop_gradient(centre))};
}

CLEAT_API Tensor nn::batch_norm(const Tensor& x, const Tensor& scale, const Tensor& offset, double epsilon) {
  return batch_norm(x, scale, offset, moments(detail::Normaliser("batch_norm", x, epsilon).x), epsilon);
}

CLEAT_API Tensor nn::batch_norm(const Tensor& x, const Tensor& scale, const Tensor& offset, const Moments& given,
                                double epsilon) {
  const detail::Normaliser own("batch_norm", x, epsilon);
  const Tensor centre = own.per_channel(given.mean, "mean"), fixed = stop_gradient(centre);
  const Tensor factor = own.scaled(own.per_channel(scale, "scale"), own.per_channel(given.variance, "variance"));
  // The last term is 0. In this form the gradients of the mean and of the offset share one pass over x.
  const Tensor drift = where(isfinite(centre * factor), (centre - fixed) * factor, 0);
  return own.rounded((own.x - fixed) * factor + (own.per_channel(offset, "offset") - drift));
}

}  // namespace cleat
#endif
