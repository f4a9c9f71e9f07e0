// Reading and writing by subscripts.
#include <cleat/graph/primitives/indexing.hpp>

#include "lift.hpp"

namespace pycleat {

NodePtr Array::positions() const { return core::view_node(core::positions_in(elements_->node()), layout()); }

void Array::scatter(const NodePtr& places, const NodePtr& values) const {
  check_writable();
  if (Recording::current() != 0) return replace(core::put_node(whole().value(), places, values));
  const core::View at = core::value_now(places);
  in_place([&](const core::View& all) { core::put_values(all, at, values); });
}

namespace {

/// Makes a refusal an IndexError.
template <class Call>
auto as_index_error(const Call& call) {
  try {
    return call();
  } catch (const cleat::InvalidArgument& error) {
    throw nb::index_error(error.what());
  }
}

struct Key {
  Key(nb::handle key, const Array& x) {
    if (!PyTuple_Check(key.ptr())) {
      add(key, x);
    } else {
      for (const nb::handle item : key) add(item, x);
    }
  }

  std::vector<core::Index> plain() const {
    std::vector<core::Index> indices;
    indices.reserve(subscripts.size());
    for (const core::Subscript& subscript : subscripts) indices.push_back(subscript.index);
    return indices;
  }

  std::vector<core::Subscript> subscripts;
  bool gathers = false, has_ellipsis = false;

 private:
  /// One that is out of range of 64 bits stays out of range.
  static Int integer_of(nb::handle item) {
    const Py_ssize_t number = PyNumber_AsSsize_t(item.ptr(), nullptr);
    if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return std::max<Int>(number, -INT64_MAX);
  }
  static core::Bound bound_of(nb::handle item) { return item.is_none() ? core::Bound() : integer_of(item); }

  void add(nb::handle item, const Array& x) {
    PyObject* const raw = item.ptr();
    if (item.is_none()) return subscripts.push_back({cleat::newaxis});
    if (raw == Py_Ellipsis) return has_ellipsis = true, subscripts.push_back({cleat::ellipsis});
    if (PySlice_Check(raw))
      return subscripts.push_back(
          {cleat::Slice(bound_of(item.attr("start")), bound_of(item.attr("stop")), bound_of(item.attr("step")))});
    const bool is_list = PyList_Check(raw) || PyTuple_Check(raw);
    const std::optional<Operand> operand = is_list ? std::nullopt : Operand::from(item, x);
    if (!is_list && !(operand && (operand->array || operand->number.type == core::bool_type))) {
      if (!PyIndex_Check(raw))
        raise(PyExc_IndexError,
              {"an index is an integer, a slice, None, ... or an array, and one is ", nb::inst_name(item).c_str()});
      return subscripts.push_back({integer_of(item)});
    }
    const nb::object type = is_list && nb::len(item) == 0 ? nb::cast(core::long_type) : nb::none();
    subscripts.push_back(
        {cleat::all, (operand && operand->array ? *operand->array : Operand::uploaded(item, x, type)).value()});
    gathers = true;
  }
};

NodePtr gathered(const NodePtr& x, const Key& key) {
  if (Recording::current() == 0) finish(*x->queue);  // the checks block
  return as_index_error([&] {
    const core::Front front = current_front();
    const nb::gil_scoped_release released;
    return core::gathered_node(x, key.subscripts, front);
  });
}

Array viewed(const Array& x, const Key& key) {
  return x.view(as_index_error([&] { return core::indexed(x.layout(), key.plain()); }));
}

Array get_item(const Array& x, nb::handle given) {
  const Key key(given, x);
  if (key.gathers) return Array::of(gathered(x.value(), key));
  Array view = viewed(x, key);
  if (!view.shape().empty() || key.has_ellipsis) return view;
  // As in NumPy, a single element is a copy, so that two can be swapped and a list of them keeps no array alive.
  return Array(Recording::current() != 0 ? view.value() : started(view.value()));
}

void set_item(const Array& x, nb::handle given, nb::handle object) {
  const Key key(given, x);
  const std::optional<Operand> known = Operand::from(object, x);
  const Operand operand = known ? *known : Operand{Operand::uploaded(object, x, nb::cast(x.dtype()))};
  if (operand.array && category_of(operand.array->dtype()) == 3 && category_of(x.dtype()) != 3)
    raise(PyExc_TypeError, {"the assignment would drop an imaginary part. Use real or abs."});
  const auto value_for = [&](size_t rank) { return core::without_leading_ones(operand.as(x.dtype()), rank); };
  if (!key.gathers) {
    const Array target = viewed(x, key);
    if (operand.array && operand.array->is_same_view(target)) return;  // the end of `x[i] += 1`
    return target.write(value_for(target.shape().rank()));
  }
  const NodePtr& mask = key.subscripts[0].array;
  const bool is_one_value = !operand.array || operand.array->shape().empty();
  if (key.subscripts.size() == 1 && mask->type == core::bool_type && mask->shape == x.shape() && is_one_value)
    return x.write(core::choice_node(x.dtype(), mask, value_for(0), x.value()));
  const NodePtr places = gathered(x.positions(), key);
  x.scatter(places, value_for(places->shape.rank()));
}

Tensor taken(const Tensor& x, const Tensor& indices, std::optional<Int> axis) {
  return axis ? take(x, indices, *axis) : take(x, indices);
}

}  // namespace

void bind_indexing(nb::module_& module, nb::class_<Array>& array) {
  array.def("__getitem__", &get_item, nb::arg().none(), nb::sig("def __getitem__(self, key: object, /) -> Array"))
      .def("__setitem__", &set_item, nb::arg().none(), nb::arg(),
           nb::sig("def __setitem__(self, key: object, value: object, /) -> None"))
      .def(
          "__iter__",
          [](nb::handle self) {
            // A view can be far longer than any memory, and a list of its rows would take all of the host's.
            constexpr size_t most_rows = size_t{1} << 22;
            if (nb::len(self) > most_rows)
              core::refuse({"a loop over an array takes at most ", most_rows, " rows. Take slices, or numpy.asarray."});
            const nb::object positions = nb::module_::import_("builtins").attr("range")(nb::len(self));
            return nb::module_::import_("builtins").attr("map")(self.attr("__getitem__"), positions);
          },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[Array]"));

  module.def(
      "take",
      [](const Array& x, const Array& indices, std::optional<Int> axis) {
        if (axis) core::checked_axis(*axis, x.shape(), "take");
        return as_index_error([&] { return lift<Checks::indices>(&taken)(x, indices, axis); });
      },
      "x"_a, "indices"_a, nb::kw_only(), "axis"_a = nb::none());
  module.def(
      "take_along_axis",
      [](const Array& x, const Array& indices, Int axis) {
        const auto along =
            +[](const Tensor& from, const Tensor& at, Int own) { return take_along_axis(from, at, own); };
        return as_index_error([&] { return lift<Checks::indices>(along)(x, indices, axis); });
      },
      "x"_a, "indices"_a, nb::kw_only(), "axis"_a = -1);
  module.def(
      "add_at",
      [](const Array& x, const Array& indices, const Array& values) {
        const auto sums = +[](const Tensor& to, const Tensor& at, const Tensor& own) { return add_at(to, at, own); };
        return as_index_error([&] { return lift<Checks::indices>(sums)(x, indices, values); });
      },
      "x"_a, "indices"_a, "values"_a, "A copy of x, with the values added to the rows that the indices name.");
  module.def(
      "put_along_axis",
      [](const Array& x, const Array& indices, nb::handle values, Int axis) {
        const std::optional<Operand> operand = Operand::from(values, x);
        if (!operand) raise(PyExc_TypeError, {"put_along_axis takes an array or a number as its values"});
        const Tensor at = as_index_error([&] {
          return core::positions_along(x.shape(), indices.tensor(), axis, "put_along_axis", current_front());
        });
        x.scatter(core::node_of(take(core::as_tensor(x.positions()), at)), operand->as(x.dtype()));
      },
      "x"_a, "indices"_a, "values"_a, "axis"_a);
}

}  // namespace pycleat
