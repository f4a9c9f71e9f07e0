// Making arrays, and the ways between them and the host.
#include "array.hpp"

#include <nanobind/ndarray.h>

#include "lift.hpp"

namespace pycleat {
namespace {

using Bytes = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using ConstBytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

Scalar required_number(nb::handle object, const char* operation) {
  const std::optional<Scalar> number = number_of(object);
  if (!number) raise(PyExc_TypeError, {operation, " needs a number, and was given ", nb::inst_name(object).c_str()});
  return *number;
}

void check_size(const Shape& shape, DType type, size_t bytes) {
  core::check_extents(shape);
  if (core::saturating_multiply(core::element_count(shape), type.size) != bytes)
    core::refuse({bytes, " bytes do not hold the shape ", to_string(shape), " of ", name_of(type)});
}

nb::object item_of(const Array& x) {
  if (core::element_count(x.shape()) != 1)
    raise(PyExc_TypeError, {"only an array of one element is a number, and this has the shape ", to_string(x.shape()),
                            ". For a truth value, use any or all."});
  core::ScalarBytes bytes{};
  core::read_view(x.finished(), bytes.data);
  const Scalar number = core::scalar_at(x.dtype(), bytes.data);
  switch (x.dtype().kind) {
    case Kind::boolean:
      return nb::bool_(number.whole != 0);
    case Kind::signed_integer:
      return nb::int_(static_cast<Int>(number.whole));
    case Kind::unsigned_integer:
      return nb::int_(number.whole);
    case Kind::complex:
      return nb::cast(std::complex(number.real, number.imag));
    default:
      return nb::float_(number.real);
  }
}

nb::object exact_item_of(const Array& x) {
  if (Recording::current() != 0) Recording::check_leaving(x.value());
  return item_of(x);
}

Array on_device(const Array& x, const cleat::Device& device) {
  const cleat::Queue& queue = queue_for(device);
  if (queue == x.queue()) return x;
  Recording::check_leaving(x.value());
  return Array(core::load_node(core::copy_to(x.finished(), queue)));
}

/// A method whose work is done by a function of the package's Python.
auto in_python(const char* function) {
  return [function](nb::handle self, const nb::args& arguments, const nb::kwargs& keywords) {
    return nb::module_::import_("pycleat._host").attr(function)(self, *arguments, **keywords);
  };
}

void bind_creation(nb::module_& module) {
  module.def(
      "_upload",
      [](const ConstBytes& bytes, const Shape& shape, DType type, const OptionalDevice& device, bool meanwhile) {
        check_size(shape, type, bytes.size());
        const cleat::Queue& queue = queue_for(device);
        if (!meanwhile) finish(queue);
        const auto copied = [&] {
          const nb::gil_scoped_release released;
          if (meanwhile)
            return core::View{core::row_major(shape), queue, core::upload_meanwhile(queue, bytes.data(), bytes.size()),
                              type};
          core::View view = core::allocate_view(queue, type, shape);
          core::write_view(view, bytes.data());
          return view;
        };
        return Array(core::load_node(copied()));
      },
      "data"_a, "shape"_a, "dtype"_a, "device"_a.none(), "meanwhile"_a = false,
      "With `meanwhile` it waits for no earlier work.");
  module.def(
      "_download",
      [](const Array& x, const Bytes& bytes) {
        check_size(x.shape(), x.dtype(), bytes.size());
        if (Recording::current() != 0) Recording::check_leaving(x.value());
        const core::View view = x.finished();
        const nb::gil_scoped_release released;
        core::read_view(view, bytes.data());
      },
      "x"_a, "data"_a.noconvert());

  module.def(
      "full",
      [](const Shape& shape, nb::handle value, std::optional<DType> type, const OptionalDevice& device) {
        const Scalar number = required_number(value, "full"),
                     element = as_element(number, type.value_or(default_type(number)));
        core::check_new_view(queue_for(device), element.type, shape);
        return Array::of(core::full_node(core::scalar_node(element), shape, queue_for(device)));
      },
      "shape"_a, "fill_value"_a, nb::kw_only(), "dtype"_a = nb::none(), "device"_a = nb::none());
  module.def(
      "_arange",
      [](nb::handle start, nb::handle stop, nb::handle step, DType type, const OptionalDevice& device) {
        return Array(
            core::load_node(core::stepped_values(queue_for(device), type, required_number(start, "arange"),
                                                 required_number(stop, "arange"), required_number(step, "arange"))));
      },
      "start"_a, "stop"_a, "step"_a, "dtype"_a, "device"_a.none());
  module.def(
      "_linspace",
      [](double start, double stop, Int count, DType type, const OptionalDevice& device) {
        if (category_of(type) != 2) raise(PyExc_TypeError, {"linspace needs a floating-point type"});
        return Array(core::load_node(core::spaced_values(queue_for(device), type, start, stop, count)));
      },
      "start"_a, "stop"_a, "num"_a, "dtype"_a, "device"_a.none());
  module.def(
      "astype",
      [](nb::pointer_and_handle<Array> x, DType type, bool copy, const OptionalDevice& device) {
        if (!copy && type == x.p->dtype() && (!device || queue_for(device) == x.p->queue()))
          return nb::borrow<nb::typed<nb::object, Array>>(x.h);
        if (category_of(x.p->dtype()) == 3 && category_of(type) != 3 && type != core::bool_type)
          raise(PyExc_TypeError, {"astype would drop an imaginary part. Use real or abs."});
        const Array converted = Array::of(core::cast_node(x.p->value(), type));
        return nb::borrow<nb::typed<nb::object, Array>>(nb::cast(device ? on_device(converted, *device) : converted));
      },
      nb::arg(), nb::arg(), nb::kw_only(), "copy"_a = true, "device"_a = nb::none(),
      nb::sig("def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device | None = None) -> Array"));
  module.def("_save", [](const std::string& path, const Array& x) { core::save_view(path, x.finished()); });
  module.def(
      "_load",
      [](const std::string& path, std::optional<DType> type, const OptionalDevice& device) {
        return Array(core::load_node(core::loaded_view(queue_for(device), path, type)));
      },
      "path"_a, "dtype"_a.none(), "device"_a.none());
}

}  // namespace

void bind_array(nb::module_& module, nb::class_<Array>& array) {
  bind_creation(module);
  array.def_prop_ro("shape", &Array::shape)
      .def_prop_ro("dtype", &Array::dtype)
      .def_prop_ro("ndim", [](const Array& x) { return x.shape().rank(); })
      .def_prop_ro("size", [](const Array& x) { return core::element_count(x.shape()); })
      .def_prop_ro("device", [](const Array& x) { return x.queue().device(); })
      .def("__len__",
           [](const Array& x) {
             if (x.shape().empty()) raise(PyExc_TypeError, {"an array of rank 0 has no length"});
             return x.shape()[0];
           })
      .def("item", &exact_item_of, nb::sig("def item(self) -> complex"), "The only element, as a Python number.")
      .def("__bool__", [](const Array& x) { return nb::bool_(item_of(x)); })
      .def("__int__", [](const Array& x) { return nb::int_(item_of(x)); })
      .def("__float__", [](const Array& x) { return nb::float_(exact_item_of(x)); })
      .def("__complex__", [](const Array& x) { return nb::cast<std::complex<double>>(exact_item_of(x)); })
      .def("__index__",
           [](const Array& x) {
             if (!x.dtype().is_integer() || !x.shape().empty())
               raise(PyExc_TypeError, {"only an array of integers of rank 0 is an index"});
             return nb::int_(item_of(x));
           })
      .def("__str__", [](const Array& x) { return core::text_of(x.finished()); })
      .def("__repr__",
           [](const Array& x) {
             const std::string text = x.is_traced() ? "shape=" + to_string(x.shape()) : core::text_of(x.finished());
             return core::cat(
                 {"Array(", core::join(core::split(text, '\n'), "\n      "), ", dtype=", name_of(x.dtype()), ")"});
           })
      .def("__copy__", [](const Array& x) { return Array::of(x.value()); })
      .def(
          "to_device",
          [](const Array& x, const cleat::Device& device, nb::handle stream) {
            if (!stream.is_none()) core::refuse({"to_device takes no stream"});
            return on_device(x, device);
          },
          nb::arg(), nb::kw_only(), "stream"_a = nb::none(),
          nb::sig("def to_device(self, device: Device, /, *, stream: None = None) -> Array"))
      .def("__dlpack_device__", [](const Array&) { return std::pair(4, 0); })  // kDLOpenCL
      .def("__array__", in_python("to_numpy"),
           nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> typing.Any"))
      .def("__dlpack__", in_python("to_dlpack"), nb::sig("def __dlpack__(self, **keywords: typing.Any) -> object"))
      .def("__array_namespace__", in_python("namespace_of"),
           nb::sig("def __array_namespace__(self, *, api_version: str | None = None) -> typing.Any"))
      .def("__reduce__", in_python("pickled"), nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"))
      .def("__format__", in_python("formatted"), nb::sig("def __format__(self, spec: str, /) -> str"));
  array.attr("__array_priority__") = 1000;  // NumPy's operators then leave a mixed pair to these

  module.def("_store", &Array::store);
}

}  // namespace pycleat
