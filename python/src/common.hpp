// What every part of the binding uses: nanobind, the element types, and Python's numbers and shapes.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cleat/graph/node.hpp>
#include <cleat/nn.hpp>
#include <cleat/tile.hpp>

#include <optional>
#include <string>

namespace pycleat {

namespace nb = nanobind;
namespace core = cleat::detail;
using namespace nb::literals;
using cleat::DType;
using cleat::Shape;
using cleat::Tensor;
using cleat::Tensors;
using core::Kind;
using core::NodePtr;
using core::Scalar;
using Int = std::int64_t;

/// Raises one of Python's own exceptions.
[[noreturn]] inline void raise(PyObject* type, std::initializer_list<core::Piece> message) {
  PyErr_SetString(type, ("cleat: " + core::cat(message)).c_str());
  throw nb::python_error();
}

/// As NumPy names it.
inline std::string name_of(DType type) {
  const std::pair<Kind, const char*> families[] = {{Kind::signed_integer, "int"},
                                                   {Kind::unsigned_integer, "uint"},
                                                   {Kind::real, "float"},
                                                   {Kind::complex, "complex"}};
  for (const auto& [kind, family] : families)
    if (kind == type.kind) return core::cat({family, 8 * type.size});
  return to_string(type);
}

/// Bools, integers, real numbers and complex numbers, from 0 to 3.
inline int category_of(DType type) {
  return type == core::bool_type ? 0 : type.is_integer() ? 1 : type.kind == Kind::complex ? 3 : 2;
}

/// The array API's promotion. Where that is silent, a floating-point type wins over an integer, and keeps its width.
inline DType promoted(DType a, DType b) {
  if (category_of(a) != 1 || category_of(b) != 1)
    return a == core::bool_type ? b : b == core::bool_type ? a : core::common_type({a}, {b}).type;
  if (a.kind == b.kind) return a.size > b.size ? a : b;
  const std::uint32_t size =
      a.kind == Kind::signed_integer ? std::max(a.size, 2 * b.size) : std::max(2 * a.size, b.size);
  if (size > 8) raise(PyExc_TypeError, {"no type holds both ", name_of(a), " and ", name_of(b), ". Use astype."});
  return {Kind::signed_integer, 1, size};
}

/// The type of an array that is made from such a number.
inline DType default_type(const Scalar& number) {
  constexpr DType defaults[] = {core::bool_type, core::long_type, core::float_type,
                                cleat::dtype_of<std::complex<float>>()};
  return defaults[category_of(number.type)];
}

/// A Python number changes an array's type only if it is of a higher category.
inline DType promoted(DType array, const Scalar& number) {
  return category_of(number.type) <= category_of(array) ? array : promoted(array, default_type(number));
}

/// Nothing unless it is a number of Python's or a scalar of NumPy's.
inline std::optional<Scalar> number_of(nb::handle object) {
  PyObject* const raw = object.ptr();
  if (PyBool_Check(raw)) return core::scalar_of(raw == Py_True);
  if (PyFloat_Check(raw)) return core::scalar_of(PyFloat_AsDouble(raw));
  if (PyComplex_Check(raw)) return core::scalar_of(nb::cast<std::complex<double>>(object));
  if (PyLong_Check(raw)) {
    if (Int small = 0; nb::try_cast(object, small)) return core::scalar_of(small);
    if (std::uint64_t large = 0; nb::try_cast(object, large)) return core::scalar_of(large);
    // It stays an integer, which no integer type holds.
    return Scalar{core::long_type, 0, nb::cast<double>(nb::float_(object)), 0};
  }
  const nb::module_ numpy = nb::module_::import_("numpy");
  if (!nb::isinstance(object, numpy.attr("generic"))) return std::nullopt;
  const nb::object item = object.attr("item")();
  return nb::isinstance(item, numpy.attr("generic")) ? std::nullopt : number_of(item);
}

/// As NumPy, it refuses an integer that is out of range, and rounds or truncates a float.
inline Scalar as_element(const Scalar& number, DType type) {
  if (category_of(number.type) == 3 && category_of(type) != 3 && type != core::bool_type)
    raise(PyExc_TypeError, {"a complex number cannot become ", name_of(type)});
  const Scalar whole = core::is_whole(number.type) ? number : core::scalar_of(std::trunc(number.real));
  if (type.is_integer() && !(core::holds(type, whole) && core::converted(whole, type).real == whole.real))
    raise(PyExc_OverflowError, {"the number ", number.real, " is out of range for ", name_of(type)});
  return core::converted(number, type);
}

}  // namespace pycleat

namespace nanobind::detail {

/// An integer or a sequence of them comes in, and a tuple goes out.
template <>
struct type_caster<cleat::Shape> {
  NB_TYPE_CASTER(cleat::Shape, io_name("int | collections.abc.Sequence[int]", "tuple[int, ...]"))

  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    make_caster<std::int64_t> one;
    make_caster<std::vector<std::int64_t>> list;
    if (PyIndex_Check(source.ptr()) && one.from_python(source, flags, cleanup)) return value = one.value, true;
    if (!list.from_python(source, flags, cleanup) || list.value.size() > cleat::Shape::max_rank) return false;
    return value = list.value, true;
  }

  static handle from_cpp(const cleat::Shape& shape, rv_policy, cleanup_list*) noexcept {
    PyObject* const extents = PyTuple_New(static_cast<Py_ssize_t>(shape.rank()));
    for (Py_ssize_t axis = 0; extents != nullptr && axis < static_cast<Py_ssize_t>(shape.rank()); ++axis)
      PyTuple_SetItem(extents, axis, PyLong_FromLongLong(shape[axis]));
    return extents;
  }
};

}  // namespace nanobind::detail
