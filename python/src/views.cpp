// The functions that give views. Writing to one changes the array that it is of.
#include "lift.hpp"

namespace pycleat {
namespace {

using Axes = std::optional<Shape>;

const Shape* or_all(const Axes& axes) { return axes ? &*axes : nullptr; }

Array matrix_transpose(const Array& x) {
  if (x.shape().rank() < 2)
    core::refuse({"a matrix transpose needs two axes or more, and the shape is ", to_string(x.shape())});
  return x.view(core::moved(x.layout(), -1, -2));
}

Array reshaped(const Array& x, const Shape& wanted, std::optional<bool> copy) {
  const Shape shape = core::resolved_shape(x.shape(), wanted);
  if (copy == false) return x.view(core::reshaped(x.layout(), shape));
  if (core::Layout layout; !copy && core::try_reshape(x.layout(), shape, layout)) return x.view(layout);
  return Array::of(x.value()).view(core::row_major(shape));
}

Arrays split_at(const Array& x, const std::variant<Int, std::vector<Int>>& cuts, Int given_axis) {
  const size_t axis = core::checked_axis(given_axis, x.shape(), "split");
  Arrays parts;
  core::Bound start;
  for (const Int stop :
       cuts.index() == 0 ? core::equal_cuts(x.shape(), std::get<0>(cuts), given_axis) : std::get<1>(cuts))
    parts.push_back(x.view(core::sliced(x.layout(), axis, {std::exchange(start, stop), stop})));
  parts.push_back(x.view(core::sliced(x.layout(), axis, {start, {}})));
  return parts;
}

}  // namespace

void bind_views(nb::module_& module, nb::class_<Array>& array) {
  array.def_prop_ro("mT", &matrix_transpose).def_prop_ro("T", [](const Array& x) {
    return x.view(core::transposed(x.layout()));
  });
  module.def("_broadcast_shapes", [](const Shape& a, const Shape& b) {
    core::check_extents(b);
    return core::broadcast_shapes(a, b, "broadcast_shapes");
  });
  module.def("matrix_transpose", &matrix_transpose, "x"_a)
      .def("reshape", &reshaped, "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none())
      .def("split", &split_at, "x"_a, "indices_or_sections"_a, "axis"_a = 0)
      .def(
          "permute_dims", [](const Array& x, const Shape& axes) { return x.view(core::transposed(x.layout(), axes)); },
          "x"_a, "axes"_a)
      .def(
          "expand_dims",
          [](const Array& x, const Shape& axes) {
            try {
              return x.view(core::expanded(x.layout(), axes));
            } catch (const cleat::InvalidArgument& error) {
              throw nb::index_error(error.what());  // as the standard asks
            }
          },
          "x"_a, "axis"_a)
      .def(
          "squeeze", [](const Array& x, const Axes& axes) { return x.view(core::squeezed(x.layout(), or_all(axes))); },
          "x"_a, "axis"_a = nb::none())
      .def(
          "flip", [](const Array& x, const Axes& axes) { return x.view(core::flipped(x.layout(), or_all(axes))); },
          "x"_a, nb::kw_only(), "axis"_a = nb::none())
      .def(
          "moveaxis",
          [](const Array& x, const Shape& from, const Shape& to) { return x.view(core::moved(x.layout(), from, to)); },
          "x"_a, "source"_a, "destination"_a)
      .def(
          "diagonal",
          [](const Array& x, Int offset, Int rows, Int cols) {
            return x.view(core::diagonal_of(x.layout(), offset, rows, cols));
          },
          "x"_a, "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1)
      .def(
          "broadcast_to",
          [](const Array& x, const Shape& shape) {
            core::check_extents(shape);
            return x.view(core::broadcast(x.layout(), shape, "broadcast_to"),
                          core::element_count(shape) <= core::element_count(x.shape()));
          },
          "x"_a, "shape"_a)
      .def(
          "sliding_window_view",
          [](const Array& x, const Shape& window, const Axes& axes) {
            return x.view(core::windowed(x.layout(), window, axes.value_or(Shape{})), false);
          },
          "x"_a, "window_shape"_a, "axis"_a = nb::none())
      .def("bitcast", lift(+[](const Tensor& x, DType type) { return x.view(type); }), "x"_a, "dtype"_a,
           "A copy of the same bytes as another type. If that has another size, the last axis grows or shrinks.");
}

}  // namespace pycleat
