// Reductions, products, sorts, joins and NumPy's other functions, each a call of its C++ namesake.
#include "lift.hpp"

namespace pycleat {
namespace {

using OptionalAxes = std::optional<Shape>;
using OptionalAxis = std::optional<Int>;
using OptionalTensor = std::optional<Tensor>;
using Both = std::pair<Tensor, Tensor>;

core::Along along(const OptionalAxes& axes, bool keeps, double ddof = 0) {
  return {axes ? &*axes : nullptr, keeps, ddof};
}
cleat::Order order_of(bool descending) { return descending ? cleat::Order::descending : cleat::Order::ascending; }
Tensor flat(const Tensor& x) { return x.reshape(x.size()); }

/// Converts the operands to their promoted type. The GIL is taken only to refuse.
DType promote(Tensors& parts) {
  if (parts.empty()) core::refuse({"at least one array is needed"});
  DType type = parts[0].dtype();
  for (const Tensor& part : parts) {
    if (part.dtype() == type) continue;
    const nb::gil_scoped_acquire held;
    type = promoted(type, part.dtype());
  }
  for (Tensor& part : parts) part = cast(part, type);
  return type;
}

/// `function` of two operands in their promoted type, to which an integer result is narrowed.
template <class Function>
Tensor of_promoted(const Tensor& a, const Tensor& b, const Function& function) {
  Tensors both{a, b};
  const DType type = promote(both);
  return cast(function(both[0], both[1]), type);
}

Tensor product(const Tensor& a, const Tensor& b) {
  return of_promoted(a, b, [](const Tensor& p, const Tensor& q) { return matmul(p, q); });
}

template <const core::Reducer& reducer>
Tensor reduction(const Tensor& x, const OptionalAxes& axes, bool keeps) {
  return core::as_tensor(core::reduction_node(reducer, core::node_of(x), along(axes, keeps), core::Front::tensor));
}

template <const core::Reducer& reducer>
Tensor total(const Tensor& x, const OptionalAxes& axes, std::optional<DType> type, bool keeps) {
  return type ? cast(reduction<reducer>(cast(x, *type), axes, keeps), *type) : reduction<reducer>(x, axes, keeps);
}

template <core::Statistic what>
Tensor statistic(const Tensor& x, const OptionalAxes& axes, double ddof, bool keeps) {
  return core::as_tensor(core::statistic_node(what, core::node_of(x), along(axes, keeps, ddof)));
}

template <core::Skipping what>
Tensor skipping(const Tensor& x, const OptionalAxes& axes, bool keeps) {
  return core::reduced_without_nan(what, x, along(axes, keeps));
}

template <core::Skipping what>
Tensor skipping_spread(const Tensor& x, const OptionalAxes& axes, double ddof, bool keeps) {
  return core::reduced_without_nan(what, x, along(axes, keeps, ddof));
}

template <bool skips_nan>
Tensor quantile_of(const Tensor& x, const std::variant<double, std::vector<double>>& q, const OptionalAxes& axes,
                   bool keeps) {
  return core::quantiles_of(x, std::visit([](const auto& given) { return core::Fractions(given); }, q),
                            along(axes, keeps), skips_nan);
}

template <bool skips_nan>
Tensor median_of(const Tensor& x, const OptionalAxes& axes, bool keeps) {
  return quantile_of<skips_nan>(x, 0.5, axes, keeps);
}

void bind_reductions(nb::module_& module) {
  namespace reducers = core::reducers;
  using core::Skipping;
  using core::Statistic;
  using Plain = Tensor (*)(const Tensor&, const OptionalAxes&, bool);
  using Spread = Tensor (*)(const Tensor&, const OptionalAxes&, double, bool);
  const std::pair<const char*, Plain> plain[] = {
      {"min", reduction<reducers::min>},
      {"max", reduction<reducers::max>},
      {"mean", reduction<reducers::mean>},
      {"argmin", reduction<reducers::argmin>},
      {"argmax", reduction<reducers::argmax>},
      {"any", reduction<reducers::any>},
      {"all", reduction<reducers::all_of>},
      {"norm", reduction<reducers::norm>},
      {"median", median_of<false>},
      {"nanmedian", median_of<true>},
      {"nansum", skipping<Skipping::sum>},
      {"nanprod", skipping<Skipping::prod>},
      {"nanmean", skipping<Skipping::mean>},
      {"nanmin", skipping<Skipping::min>},
      {"nanmax", skipping<Skipping::max>},
      {"nanargmin", skipping<Skipping::argmin>},
      {"nanargmax", skipping<Skipping::argmax>},
      {"logsumexp", [](const Tensor& x, const OptionalAxes& axes,
                       bool keeps) { return statistic<Statistic::logsumexp>(x, axes, 0, keeps); }},
      {"count_nonzero", [](const Tensor& x, const OptionalAxes& axes, bool keeps) {
         return reduction<reducers::sum>(cleat::cast<bool>(x), axes, keeps);
       }}};
  const std::pair<const char*, Spread> spreads[] = {{"var", statistic<Statistic::var>},
                                                    {"std", statistic<Statistic::stddev>},
                                                    {"nanvar", skipping_spread<Skipping::var>},
                                                    {"nanstd", skipping_spread<Skipping::std>}};
  const auto axis = "axis"_a = nb::none();
  const auto keeps = "keepdims"_a = false;
  for (const auto& [name, function] : plain) module.def(name, lift(function), "x"_a, nb::kw_only(), axis, keeps);
  for (const auto& [name, function] : spreads)
    module.def(name, lift(function), "x"_a, nb::kw_only(), axis, "correction"_a = 0.0, keeps);
  for (const auto& [name, function] : {std::pair("sum", &total<reducers::sum>), {"prod", &total<reducers::prod>}})
    module.def(name, lift(function), "x"_a, nb::kw_only(), axis, "dtype"_a = nb::none(), keeps);
  for (const auto& [name, function] : {std::pair("quantile", &quantile_of<false>), {"nanquantile", &quantile_of<true>}})
    module.def(name, lift(function), "x"_a, "q"_a, nb::kw_only(), axis, keeps);
  module.def("softmax", lift(+[](const Tensor& x, const Shape& axes) { return softmax(x, axes); }), "x"_a,
             "axis"_a = -1);
  module.def("log_softmax", lift(+[](const Tensor& x, const Shape& axes) { return log_softmax(x, axes); }), "x"_a,
             "axis"_a = -1);
}

using Widths = std::variant<Int, std::pair<Int, Int>, std::vector<std::pair<Int, Int>>>;

Array padded(const Array& x, const Widths& given, const std::string& name, nb::handle value) {
  using cleat::PadMode;
  const auto mode = named<PadMode>(name, "mode",
                                   {{"constant", PadMode::constant},
                                    {"edge", PadMode::edge},
                                    {"reflect", PadMode::reflect},
                                    {"symmetric", PadMode::symmetric},
                                    {"wrap", PadMode::wrap},
                                    {"linear_ramp", PadMode::linear_ramp},
                                    {"maximum", PadMode::maximum},
                                    {"minimum", PadMode::minimum},
                                    {"mean", PadMode::mean},
                                    {"median", PadMode::median}});
  const std::optional<Scalar> number = number_of(value);
  if (!number) raise(PyExc_TypeError, {"constant_values must be a number"});
  const core::Widths widths = given.index() == 0   ? core::Widths(std::get<0>(given))
                              : given.index() == 1 ? core::Widths{std::get<1>(given)}
                                                   : core::Widths(std::get<2>(given));
  return Array::of(core::padded(x.tensor(), widths, mode, as_element(*number, x.dtype())));
}

void bind_joins(nb::module_& module) {
  module.def("concat", lift(+[](Tensors parts, OptionalAxis axis) {
               promote(parts);
               for (Tensor& part : parts) part = axis ? part : flat(part);
               return concatenate(parts, axis.value_or(0));
             }),
             "arrays"_a, nb::kw_only(), "axis"_a.none() = 0);
  module.def("stack", lift(+[](Tensors parts, Int axis) { return promote(parts), stack(parts, axis); }), "arrays"_a,
             nb::kw_only(), "axis"_a = 0);
  module.def("roll", lift(+[](const Tensor& x, const Shape& shift, const OptionalAxes& axes) {
               return axes ? roll(x, shift, *axes) : roll(x, shift);
             }),
             "x"_a, "shift"_a, nb::kw_only(), "axis"_a = nb::none());
  module.def("repeat", lift(+[](const Tensor& x, const Tensor& counts, OptionalAxis axis) {
               return axis ? repeat(x, counts, *axis) : repeat(x, counts);
             }),
             "x"_a, "repeats"_a, nb::kw_only(), "axis"_a = nb::none());
  module.def("repeat", lift(+[](const Tensor& x, Int count, OptionalAxis axis) {
               return axis ? repeat(x, count, *axis) : repeat(x, count);
             }),
             "x"_a, "repeats"_a, nb::kw_only(), "axis"_a = nb::none());
  module.def("tile", lift(+[](const Tensor& x, const Shape& counts) { return tiled(x, counts); }), "x"_a,
             "repetitions"_a);
  module.def("pad", &padded, "x"_a, "pad_width"_a, "mode"_a = "constant", nb::kw_only(), "constant_values"_a = 0);
  module.def("_meshgrid", lift(+[](const Tensors& vectors, const std::string& indexing) {
               return meshgrid(vectors,
                               named<cleat::Indexing>(indexing, "indexing",
                                                      {{"xy", cleat::Indexing::xy}, {"ij", cleat::Indexing::ij}}));
             }));
}

Both histogram_of(const Tensor& x, Int bins, std::optional<std::pair<double, double>> range,
                  const OptionalTensor& weights) {
  const auto [counts, edges] = core::even_histogram(
      x, bins, range ? core::BinRange(range->first, range->second) : core::BinRange(), weights ? &*weights : nullptr);
  return {counts, edges};
}

void bind_searches(nb::module_& module) {
  module.def("sort", lift(+[](const Tensor& x, Int axis, bool descending, bool) {
               return sort(x, axis, order_of(descending));
             }),
             "x"_a, nb::kw_only(), "axis"_a = -1, "descending"_a = false, "stable"_a = true);
  module.def("argsort", lift(+[](const Tensor& x, Int axis, bool descending, bool) {
               return argsort(x, axis, order_of(descending));
             }),
             "x"_a, nb::kw_only(), "axis"_a = -1, "descending"_a = false, "stable"_a = true);
  module.def("topk", lift(+[](const Tensor& x, Int k, Int axis, bool largest) {
               const auto [values, indices] = topk(x, k, axis, order_of(largest));
               return Both(values, indices);
             }),
             "x"_a, "k"_a, nb::kw_only(), "axis"_a = -1, "largest"_a = true,
             "The first k that sort would give, and where they were.");
  module.def("_searchsorted", lift(+[](const Tensor& sorted, const Tensor& values, const std::string& side) {
               return searchsorted(
                   sorted, values,
                   named<cleat::Side>(side, "side", {{"left", cleat::Side::left}, {"right", cleat::Side::right}}));
             }));
  module.def("_nonzero", lift(+[](const Tensor& x) { return nonzero(x); }));
  module.def("one_hot", lift<Checks::indices>(+[](const Tensor& x, Int classes, std::optional<DType> type) {
               return core::one_hot_of(x, classes, type.value_or(core::float_type), core::Front::tensor);
             }),
             "x"_a, "num_classes"_a, nb::kw_only(), "dtype"_a = nb::none());
  module.def("bincount", lift<Checks::indices>(+[](const Tensor& x, const OptionalTensor& weights, Int length) {
               return weights ? bincount(x, *weights, length) : bincount(x, length);
             }),
             "x"_a, "weights"_a = nb::none(), nb::kw_only(), "length"_a);
  module.def(
      "histogram", lift<Checks::indices>(+[](const Tensor& x, const Tensor& edges, const OptionalTensor& weights) {
        return Both(core::uneven_histogram(x, edges, weights ? &*weights : nullptr, core::Front::tensor).counts, edges);
      }),
      "x"_a, "bins"_a, nb::kw_only(), "weights"_a = nb::none());
  module.def("histogram", lift(&histogram_of), "x"_a, "bins"_a = 10, "range"_a = nb::none(), nb::kw_only(),
             "weights"_a = nb::none());
}

void bind_sequences(nb::module_& module) {
  module.def("_cumulative", lift(+[](const Tensor& x, Int axis, bool multiplies) {
               return multiplies ? cumprod(x, axis) : cumsum(x, axis);
             }));
  module.def("_diff", lift(+[](const Tensor& x, Int order, Int axis) { return diff(x, order, axis); }));
  module.def("interp", lift(&core::interpolated), "x"_a, "xp"_a, "fp"_a, "left"_a = nb::none(), "right"_a = nb::none());
  module.def("convolve", lift(+[](const Tensor& a, const Tensor& v, const std::string& name) {
               using Mode = cleat::ConvolveMode;
               const auto mode =
                   named<Mode>(name, "mode", {{"full", Mode::full}, {"same", Mode::same}, {"valid", Mode::valid}});
               return of_promoted(a, v, [mode](const Tensor& p, const Tensor& q) { return convolve(p, q, mode); });
             }),
             "a"_a, "v"_a, "mode"_a = "full");
  module.def("cov", lift(+[](const Tensor& m, const OptionalTensor& y, bool rowvar, double ddof) {
               return y ? cov(m, *y, {rowvar, ddof}) : cov(m, {rowvar, ddof});
             }),
             "m"_a, "y"_a = nb::none(), nb::kw_only(), "rowvar"_a = true, "ddof"_a = 1.0);
  module.def("_isclose", lift(&core::closeness));
}

void bind_matrices(nb::module_& module, nb::class_<Array>& array) {
  module.def("matmul", lift(&product), "x1"_a, "x2"_a);
  const auto as_operator = [&](const char* name, bool is_reflected, bool in_place) {
    const auto method = [=](nb::pointer_and_handle<Array> self, nb::handle other) {
      const std::optional<Operand> operand = Operand::from(other, *self.p);
      if (!operand || !operand->array) return nb::borrow(Py_NotImplemented);
      const Array result =
          is_reflected ? lift(&product)(*operand->array, *self.p) : lift(&product)(*self.p, *operand->array);
      if (!in_place) return nb::cast(result);
      if (result.shape() != self.p->shape() || result.dtype() != self.p->dtype())
        core::refuse({"@= would change the array to ", to_string(result.shape()), " of ", name_of(result.dtype())});
      self.p->write(result.value());
      return nb::borrow(self.h);
    };
    array.def(name, method, nb::sig(core::cat({"def ", name, "(self, other: Array, /) -> Array"}).c_str()));
  };
  as_operator("__matmul__", false, false), as_operator("__rmatmul__", true, false),
      as_operator("__imatmul__", false, true);
  module.def("_einsum", lift(+[](const std::string& subscripts, Tensors operands) {
               const DType type = promote(operands);
               return cast(cleat::einsum(subscripts, operands), type);
             }));
  module.def("tril", lift(+[](const Tensor& x, Int k) { return tril(x, k); }), "x"_a, nb::kw_only(), "k"_a = 0);
  module.def("triu", lift(+[](const Tensor& x, Int k) { return triu(x, k); }), "x"_a, nb::kw_only(), "k"_a = 0);
  module.def("diag", lift(&core::diagonal_or_matrix), "x"_a, "k"_a = 0);
  module.def("trace",
             lift(+[](const Tensor& x, Int offset, Int rows, Int cols) { return trace(x, offset, rows, cols); }), "x"_a,
             "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1);
  module.def("outer",
             lift(+[](const Tensor& a, const Tensor& b) { return of_promoted(a, b, cleat::outer<Tensor, Tensor>); }),
             "x1"_a, "x2"_a);
  module.def("cross", lift(+[](const Tensor& a, const Tensor& b, Int axis) {
               return of_promoted(a, b, [axis](const Tensor& p, const Tensor& q) { return cross(p, q, axis); });
             }),
             "x1"_a, "x2"_a, nb::kw_only(), "axis"_a = -1);
}

}  // namespace

void bind_functions(nb::module_& module, nb::class_<Array>& array) {
  bind_reductions(module);
  bind_joins(module);
  bind_searches(module);
  bind_sequences(module);
  bind_matrices(module, array);
}

}  // namespace pycleat
