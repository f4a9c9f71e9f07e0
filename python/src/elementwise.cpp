// The functions and operators on elements, with the array API's types.
#include <cleat/graph/forming/operations.hpp>

#include "array.hpp"

namespace pycleat {
namespace {

using core::Op;

/// The type to which a function's operands are converted, and in which its result is unless that is a bool or a part.
enum class Takes {
  common,    // the promoted one
  signless,  // the same, but no bool
  floats,    // the same, with integers as float32
  values,    // the same, but integers stay as they are, and compare by value
  truths,    // bool
};

struct Function {
  const char* name;
  unsigned arity;
  Takes takes;
  Op op = Op::cast;
  const char* method = nullptr;  // of its operator, without underscores
  Tensor (*composed)(const Tensor&, const Tensor&) = nullptr;
};

Tensor sign_of(const Tensor& x, const Tensor&) {
  if (x.dtype().kind != Kind::complex) return sign(x) + 0;  // never -0
  const Tensor size = abs(x), parts = x(cleat::ellipsis, cleat::newaxis).view(size.dtype());
  const Tensor divisor = where(isnan(x), NAN, where(size == 0, 1, size))(cleat::ellipsis, cleat::newaxis);
  return where(size == 0, 0, (parts / divisor).view(x.dtype()).reshape(x.shape()));
}

Tensor rounded(const Tensor& x, const Tensor&) {
  if (x.dtype().kind != Kind::complex) return rint(x);
  return rint(x(cleat::ellipsis, cleat::newaxis).view(core::real_type(x.dtype()))).view(x.dtype()).reshape(x.shape());
}

Tensor log_of_sum(const Tensor& a, const Tensor& b) {
  return where(a == b, a + std::log(2.0), maximum(a, b) + log1p(exp(-abs(a - b))));
}

/// The standard has a zero for an infinite divisor, where Python may have -1.
Tensor floored(const Tensor& a, const Tensor& b) {
  return core::is_whole(a.dtype()) ? floor_divide(a, b) : where(isinf(b), a / b, floor_divide(a, b));
}

Tensor powered(const Tensor& a, const Tensor& b) {
  const Tensor result = pow(a, b);
  core::check_computable(*core::node_of(result));
  return result;
}

#define PYCLEAT_OF_A_AND_B(value) \
  []([[maybe_unused]] const Tensor& a, [[maybe_unused]] const Tensor& b) { return value; }
// clang-format off
const Function functions[] = {
    {"add",                 2, Takes::common,   Op::add,         "add"},
    {"subtract",            2, Takes::signless, Op::subtract,    "sub"},
    {"multiply",            2, Takes::common,   Op::multiply,    "mul"},
    {"divide",              2, Takes::floats,   Op::divide,      "truediv"},
    {"floor_divide",        2, Takes::signless, Op::cast,        "floordiv", floored},
    {"remainder",           2, Takes::signless, Op::cast,        "mod",      PYCLEAT_OF_A_AND_B(mod(a, b))},
    {"pow",                 2, Takes::signless, Op::cast,        "pow",      powered},
    {"bitwise_and",         2, Takes::common,   Op::bit_and,     "and"},
    {"bitwise_or",          2, Takes::common,   Op::bit_or,      "or"},
    {"bitwise_xor",         2, Takes::common,   Op::bit_xor,     "xor"},
    {"bitwise_left_shift",  2, Takes::signless, Op::shift_left,  "lshift"},
    {"bitwise_right_shift", 2, Takes::signless, Op::shift_right, "rshift"},
    {"equal",               2, Takes::values,   Op::equal,       "eq"},
    {"not_equal",           2, Takes::values,   Op::not_equal,   "ne"},
    {"less",                2, Takes::values,   Op::less,        "lt"},
    {"less_equal",          2, Takes::values,   Op::less_equal,  "le"},
    {"greater",             2, Takes::values,   Op::cast,        "gt",       PYCLEAT_OF_A_AND_B(a > b)},
    {"greater_equal",       2, Takes::values,   Op::cast,        "ge",       PYCLEAT_OF_A_AND_B(a >= b)},
    {"logical_and",         2, Takes::truths,   Op::bit_and},
    {"logical_or",          2, Takes::truths,   Op::bit_or},
    {"logical_xor",         2, Takes::truths,   Op::bit_xor},
    {"minimum",             2, Takes::common,   Op::minimum},
    {"maximum",             2, Takes::common,   Op::maximum},
    {"logaddexp",           2, Takes::floats,   Op::cast,        nullptr,    log_of_sum},
    {"negative",            1, Takes::signless, Op::negative,    "neg"},
    {"positive",            1, Takes::signless, Op::cast,        "pos",      PYCLEAT_OF_A_AND_B(a)},
    {"abs",                 1, Takes::common,   Op::abs,         "abs"},
    {"bitwise_invert",      1, Takes::common,   Op::bit_not,     "invert"},
    {"logical_not",         1, Takes::truths,   Op::logical_not},
    {"square",              1, Takes::common,   Op::cast,        nullptr,    PYCLEAT_OF_A_AND_B(square(a))},
    {"sign",                1, Takes::signless, Op::cast,        nullptr,    sign_of},
    {"round",               1, Takes::common,   Op::cast,        nullptr,    rounded},
    {"reciprocal",          1, Takes::floats,   Op::cast,        nullptr,    PYCLEAT_OF_A_AND_B(1 / a)},
    {"sigmoid",             1, Takes::floats,   Op::cast,        nullptr,    PYCLEAT_OF_A_AND_B(sigmoid(a))},
    {"angle",               1, Takes::floats,   Op::cast,        nullptr,    PYCLEAT_OF_A_AND_B(angle(a))},
};

/// These have the names that the table of operations gives them.
constexpr Op of_any_numbers[] = {Op::ceil, Op::floor, Op::trunc, Op::real, Op::imag, Op::conj, Op::fmin, Op::fmax, Op::fmod};
constexpr Op of_floats[] = {
    Op::acos, Op::acosh, Op::asin, Op::asinh, Op::atan, Op::atan2, Op::atanh, Op::cbrt, Op::copysign, Op::cos, Op::cosh,
    Op::erf, Op::erfc, Op::exp, Op::exp2, Op::expm1, Op::hypot, Op::isfinite, Op::isinf, Op::isnan, Op::lgamma, Op::log,
    Op::log10, Op::log1p, Op::log2, Op::nextafter, Op::rsqrt, Op::signbit, Op::sin, Op::sinh, Op::sqrt, Op::tan, Op::tanh};
// clang-format on
#undef PYCLEAT_OF_A_AND_B

NodePtr node_for(const Function& f, const Operand& a, const Operand& b) {
  const auto own_type = [](const Operand& x) { return x.array ? x.array->dtype() : x.number.type; };
  const bool by_value = f.takes == Takes::values && core::is_whole(own_type(a)) && core::is_whole(own_type(b));
  const DType common = f.takes == Takes::truths || by_value ? core::bool_type : promoted(a, b);
  const DType type = f.takes == Takes::floats ? core::floating(common) : common;
  if (f.takes == Takes::signless && type == core::bool_type)
    raise(PyExc_TypeError, {f.name, " is not defined for bools. Use astype, or a logical function."});
  const NodePtr x = a.as(by_value ? own_type(a) : type), y = f.arity == 1 ? x : b.as(by_value ? own_type(b) : type);
  const NodePtr result = f.composed != nullptr ? core::node_of(f.composed(core::as_tensor(x), core::as_tensor(y)))
                                               : core::operation_node({f.op, f.name}, x, f.arity == 1 ? nullptr : y);
  return result->type.is_integer() ? core::cast_node(result, type) : result;
}

/// An expression that has grown too large is cut at its operands, so that a loop keeps building the same kernels.
template <class Form>
Array lazily(const Form& form, std::initializer_list<const Operand*> operands) {
  const NodePtr node = form();
  if (node->is_small || Recording::current() != 0) return Array::of(node);
  for (const Operand* operand : operands)
    if (operand->array) operand->array->store();
  return Array::of(form());
}

Array applied(const Function& f, const Operand& a, const Operand& b) {
  return lazily([&] { return node_for(f, a, b); }, {&a, &b});
}

Operand required_operand(nb::handle object, const Array& beside, const char* operation) {
  std::optional<Operand> operand = Operand::from(object, beside);
  if (!operand)
    raise(PyExc_TypeError, {operation, " takes arrays and numbers, and was given ", nb::inst_name(object).c_str()});
  return std::move(*operand);
}

nb::object not_implemented() { return nb::borrow(Py_NotImplemented); }

void bind_operator(nb::class_<Array>& array, const Function& f) {
  const auto define = [&](const char* prefix, const auto& method) {
    const std::string name = core::cat({"__", prefix, f.method, "__"});
    const bool takes_any = f.op == Op::equal || f.op == Op::not_equal;
    const std::string signature =
        core::cat({"def ", name, "(self, other: ", takes_any ? "object" : "Array | complex", ", /) -> Array"});
    array.def(name.c_str(), method, nb::arg().none(), nb::sig(signature.c_str()));
  };
  define("", [f](const Array& self, nb::handle other) {
    const std::optional<Operand> b = Operand::from(other, self);
    return b ? nb::cast(applied(f, {self}, *b)) : not_implemented();
  });
  if (f.takes == Takes::values) return;
  define("r", [f](const Array& self, nb::handle other) {
    const std::optional<Operand> a = Operand::from(other, self);
    return a ? nb::cast(applied(f, *a, {self})) : not_implemented();
  });
  define("i", [f](nb::pointer_and_handle<Array> self, nb::handle other) {
    const std::optional<Operand> b = Operand::from(other, *self.p);
    if (!b) return not_implemented();
    NodePtr result = applied(f, {*self.p}, *b).value();
    if (category_of(result->type) > category_of(self.p->dtype()))
      raise(PyExc_TypeError, {f.name, " gives ", name_of(result->type), ", which an array of ",
                              name_of(self.p->dtype()), " cannot take in place"});
    self.p->write(core::cast_node(std::move(result), self.p->dtype()));
    return nb::borrow(self.h);
  });
}

void bind_function(nb::module_& module, nb::class_<Array>& array, const Function& f) {
  const std::string signature = core::cat(
      {"def ", f.name, f.arity == 1 ? "(x: Array" : "(x1: Array | complex, x2: Array | complex", ", /) -> Array"});
  if (f.arity == 1) {
    const auto unary = [f](const Array& x) {
      const Operand only{x};
      return applied(f, only, only);
    };
    module.def(f.name, unary, nb::sig(signature.c_str()));
    if (f.method != nullptr) array.def(core::cat({"__", f.method, "__"}).c_str(), unary);
    return;
  }
  const auto binary = [f](nb::handle a, nb::handle b) {
    const nb::handle beside = nb::isinstance<Array>(a) ? a : b;
    if (!nb::isinstance<Array>(beside)) raise(PyExc_TypeError, {f.name, " needs at least one array. Use asarray."});
    const auto& first = nb::cast<const Array&>(beside);
    return applied(f, required_operand(a, first, f.name), required_operand(b, first, f.name));
  };
  module.def(f.name, binary, nb::sig(signature.c_str()));
  if (f.method != nullptr) bind_operator(array, f);
}

}  // namespace

void bind_elementwise(nb::module_& module, nb::class_<Array>& array) {
  const auto plain = [](Op op, Takes takes) {
    return Function{core::operation_of(op).name, core::operation_of(op).arity, takes, op};
  };
  for (const Function& f : functions) bind_function(module, array, f);
  for (const Op op : of_any_numbers) bind_function(module, array, plain(op, Takes::common));
  for (const Op op : of_floats) bind_function(module, array, plain(op, Takes::floats));
  array.attr("__hash__") = nb::none();

  module.def(
      "where",
      [](const Array& condition, nb::handle first, nb::handle second) {
        const Operand test{condition}, a = required_operand(first, condition, "where"),
                                       b = required_operand(second, condition, "where");
        const DType type = promoted(a, b);
        return lazily([&] { return core::choice_node(type, condition.value(), a.as(type), b.as(type)); },
                      {&test, &a, &b});
      },
      nb::sig("def where(condition: Array, x1: Array | complex, x2: Array | complex, /) -> Array"));
}

}  // namespace pycleat
