// What pycleat.nn gives out.
#include "lift.hpp"

namespace pycleat {
namespace {

namespace nn = cleat::nn;
using Border = std::variant<std::string, std::vector<nn::Padding::Width>>;

nn::Padding padding_of(const Border& border) {
  if (border.index() == 1) return std::get<1>(border);
  return named<nn::Padding::Rule>(std::get<0>(border), "padding",
                                  {{"valid", nn::Padding::valid}, {"same", nn::Padding::same}});
}

template <Tensor (*pool)(const Tensor&, const Shape&, const nn::PoolOptions&)>
Tensor pooled(const Tensor& x, const Shape& window, const std::optional<Shape>& strides, const Border& border) {
  return pool(x, window, {strides.value_or(Shape{}), padding_of(border)});
}

}  // namespace

void bind_networks(nb::module_& module) {
  const auto padding = "padding"_a = "valid";
  const auto epsilon = "epsilon"_a = 1e-5;
  module.def("_conv",
             lift(+[](const Tensor& x, const Tensor& w, const Shape& strides, const Border& border,
                      const Shape& dilation, Int groups) {
               return nn::conv(x, w, {strides, dilation, padding_of(border), groups});
             }),
             "x"_a, "w"_a, nb::kw_only(), "strides"_a = 1, padding, "dilation"_a = 1, "groups"_a = 1,
             "The cross-correlation of x, which is (batch, sizes..., C), with w, which is (window..., C / groups, F).");
  module.def(
      "_conv_transpose",
      lift(+[](const Tensor& x, const Tensor& w, const Shape& strides, const Border& border, const Shape& dilation,
               Int groups, const std::optional<Shape>& extra) {
        return nn::conv_transpose(x, w, {strides, dilation, padding_of(border), groups, extra.value_or(Shape{})});
      }),
      "x"_a, "w"_a, nb::kw_only(), "strides"_a = 1, padding, "dilation"_a = 1, "groups"_a = 1,
      "output_padding"_a = nb::none(), "The gradient of conv by its input. w is (window..., F / groups, C).");
  for (const auto& [name, pool] : {std::pair("_max_pool", &pooled<nn::max_pool>), {"_avg_pool", &pooled<nn::avg_pool>}})
    module.def(name, lift(pool), "x"_a, "window"_a, nb::kw_only(), "strides"_a = nb::none(), padding);
  module.def("_layer_norm", lift(+[](const Tensor& x, const Tensor& scale, const Tensor& offset, double own) {
               return nn::layer_norm(x, scale, offset, own);
             }),
             "x"_a, "scale"_a, "offset"_a, epsilon);
  module.def("_rms_norm",
             lift(+[](const Tensor& x, const Tensor& scale, double own) { return nn::rms_norm(x, scale, own); }), "x"_a,
             "scale"_a, epsilon);
  module.def("_moments", lift(+[](const Tensor& x) {
               const nn::Moments found = nn::moments(x);
               return std::pair(found.mean, found.variance);
             }),
             "x"_a);
  module.def(
      "_batch_norm",
      lift(+[](const Tensor& x, const Tensor& scale, const Tensor& offset, double own,
               const std::optional<Tensor>& mean, const std::optional<Tensor>& variance) {
        if (mean.has_value() != variance.has_value())
          core::refuse({"batch_norm takes both a mean and a variance, or neither"});
        return mean ? nn::batch_norm(x, scale, offset, {*mean, *variance}, own) : nn::batch_norm(x, scale, offset, own);
      }),
      "x"_a, "scale"_a, "offset"_a, epsilon, nb::kw_only(), "mean"_a = nb::none(), "variance"_a = nb::none());
  module.def("_attention",
             lift(+[](const Tensor& q, const Tensor& k, const Tensor& v, bool causal, const std::optional<Tensor>& mask,
                      std::optional<double> scale) {
               return nn::attention(q, k, v, {causal, mask, scale});
             }),
             "q"_a, "k"_a, "v"_a, nb::kw_only(), "causal"_a = false, "mask"_a = nb::none(), "scale"_a = nb::none());
}

}  // namespace pycleat
