// Binds a C++ function of tensors as a Python function of arrays. It runs without the GIL.
#pragma once

#include <tuple>
#include <type_traits>

#include "array.hpp"

namespace pycleat {

/// How a parameter or a result crosses over.
template <class T>
struct Lifted {
  using Type = T;
  static T in(const T& given) { return given; }
  static T out(T result) { return result; }
};
template <>
struct Lifted<Tensor> {
  using Type = Array;
  static Tensor in(const Array& given) { return given.tensor(); }
  static Array out(const Tensor& result) { return Array::of(result); }
};
template <>
struct Lifted<Tensors> {
  using Type = Arrays;
  static Tensors in(const Arrays& given) { return tensors_of(given); }
  static Arrays out(const Tensors& results) { return arrays_of(results); }
};
template <>
struct Lifted<std::optional<Tensor>> {
  using Type = std::optional<Array>;
  static std::optional<Tensor> in(const Type& given) { return given ? std::optional(given->tensor()) : std::nullopt; }
};
template <>
struct Lifted<std::pair<Tensor, Tensor>> {
  using Type = std::pair<Array, Array>;
  static Type out(const std::pair<Tensor, Tensor>& results) {
    const Arrays both = arrays_of({results.first, results.second});
    return {both[0], both[1]};
  }
};

using Text = const std::string&;

/// Outside a recording, a function that checks indices on the device waits for the verdict.
enum class Checks { none, indices };

template <Checks checks = Checks::none, class Result, class... Parameters>
auto lift(Result (*function)(Parameters...)) {
  return [function](const typename Lifted<std::decay_t<Parameters>>::Type&... given) {
    const std::tuple<std::decay_t<Parameters>...> arguments{Lifted<std::decay_t<Parameters>>::in(given)...};
    const auto run = [&] {
      const nb::gil_scoped_release released;
      return std::apply(function, arguments);
    };
    auto result = Lifted<Result>::out(run());
    if (checks == Checks::indices && Recording::current() == 0) Queues::instance().finish_all();
    return result;
  };
}

/// The value that a keyword stands for.
template <class T>
T named(const std::string& given, const char* parameter, std::initializer_list<std::pair<const char*, T>> choices) {
  std::string known;
  for (const auto& [name, value] : choices) {
    if (given == name) return value;
    core::append(known, {known.empty() ? "'" : ", '", name, "'"});
  }
  core::refuse({parameter, " must be one of ", known, ", and is '", given, "'"});
}

}  // namespace pycleat
