// What users pass to kernels, and its check against a declared parameter.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/runtime/buffer.hpp>
#include <cleat/runtime/launch/launch.hpp>
#include <cleat/runtime/launch/parameter.hpp>

#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace cleat {

/// An argument for a `__local T*` parameter: room for `count` elements in each work-group.
template <class T>
class Local {
 public:
  template <class Size, detail::if_integers<Size> = 0>
  explicit Local(Size count) : count_(detail::to_size(count, "the size of a Local")) {}
  size_t size() const { return count_; }

 private:
  size_t count_;
};

namespace detail {

/// An argument as the user gave it. It points into the user's object.
struct KernelArgument {  // NOLINT(clang-analyzer-optin.performance.Padding): in the order that callers fill it
  enum class Form : std::uint8_t { value, memory, local, native };
  Form form = Form::value;
  DType type;                        // of the value, or of the elements
  const void* data = nullptr;        // the value or the native handle; null for a null pointer
  const Storage* storage = nullptr;  // the memory
  size_t offset = 0, bytes = 0;      // within the memory; `bytes` also of local memory
  bool contiguous = true;
};

/// Says how a `T` is passed. Higher layers specialise it for their own types.
template <class T, class = void>
struct AsArgument {
  static KernelArgument get(const T& x) {
    using Form = KernelArgument::Form;
    if constexpr (std::is_null_pointer_v<T>) {
      return {Form::native, {}};
    } else if constexpr (std::is_same_v<T, cl_mem> || std::is_same_v<T, cl_sampler>) {
      return {Form::native, {}, &x};
    } else if constexpr (std::is_base_of_v<cl::Memory, T> || std::is_same_v<T, cl::Sampler>) {
      return {Form::native, {}, &x()};
    } else if constexpr (std::is_enum_v<T>) {
      return {Form::value, dtype_of<std::underlying_type_t<T>>(), &x};
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_array_v<T>,
                    "cleat: a kernel cannot reach host memory. Pass a Buffer, an Array, a number or a plain struct.");
      static_assert(!std::is_same_v<T, long double>, "cleat: devices have no long double. Pass a double.");
      return {Form::value, dtype_of<T>(), &x};
    }
  }
};

template <class T>
struct AsArgument<Buffer<T>> {
  static KernelArgument get(const Buffer<T>& x) {
    return {KernelArgument::Form::memory, dtype_of<T>(), nullptr, &storage_of(x), 0, x.size() * sizeof(T)};
  }
};

template <class T>
struct AsArgument<Local<T>> {
  static KernelArgument get(const Local<T>& x) {
    return {KernelArgument::Form::local, dtype_of<T>(), nullptr, nullptr, 0, saturating_multiply(x.size(), sizeof(T))};
  }
};

/// Whether bytes of the `given` type may be read as the `declared` one.
inline bool types_match(DType given, DType declared) {
  if (declared.size == 0 || given == declared) return true;
  if (given.size != declared.size) return false;
  if (given.kind == Kind::opaque || declared.kind == Kind::opaque) return true;
  const auto one_way = [](DType a, DType b) {
    if (a.kind == Kind::boolean) return b.is_integer();
    if (a.kind == Kind::complex || a.kind == Kind::extended) return b.kind == Kind::real && b.lanes == 2;
    // cl_half is an unsigned short.
    return a.kind == Kind::real && a.size == 2U * a.lanes && b.kind == Kind::unsigned_integer && b.lanes == a.lanes;
  };
  return one_way(given, declared) || one_way(declared, given);
}

/// Whether a pointer may point at elements of the `given` type. Bytes are flags or text, whose sign means nothing.
inline bool points_at(const Parameter& parameter, DType given) {
  if (!parameter.is_resolved) return given.kind == Kind::opaque;
  const auto fits = [given](DType declared) {
    return types_match(given, declared) || (given.size == 1 && declared.size == 1);
  };
  return fits(parameter.type) || (parameter.part.size != 0 && fits(parameter.part));
}

[[noreturn]] inline void refuse_argument(std::string_view kernel, const Parameter& parameter,
                                         std::initializer_list<Piece> given) {
  refuse({"kernel '", kernel, "': parameter '", parameter.passing == Passing::local ? "__local " : "",
          parameter.type_name, parameter.passing == Passing::value ? " " : "* ", parameter.name, "' was given ",
          cat(given), parameter.is_resolved ? "" : ". The device's compiler does not tell what that type is."});
}

/// A host scalar of any type, without loss.
struct Number {
  bool is_integer = false, negative = false;
  std::uint64_t bits = 0;  // of an integer, in two's complement
  double real = 0, imaginary = 0;
};

template <class T>
T load(const void* data, size_t index = 0) {
  T x;
  std::memcpy(&x, static_cast<const char*>(data) + index * sizeof x, sizeof x);
  return x;
}

inline Number read_number(DType type, const void* data) {
  Number x;
  if (type.kind == Kind::extended) {
    x.real = load<df64>(data);
    return x;
  }
  if (type.kind == Kind::real || type.kind == Kind::complex) {
    const bool pair = type.kind == Kind::complex;
    const size_t size = pair ? type.size / 2 : type.size;
    x.real = size == 2 ? double{load<half>(data)} : size == 4 ? double{load<float>(data)} : load<double>(data);
    if (pair) x.imaginary = size == 4 ? double{load<float>(data, 1)} : load<double>(data, 1);
    return x;
  }
  x.is_integer = true;
  x.bits = type.size == 1   ? load<std::uint8_t>(data)
           : type.size == 2 ? load<std::uint16_t>(data)
           : type.size == 4 ? load<std::uint32_t>(data)
                            : load<std::uint64_t>(data);
  const std::uint64_t sign = std::uint64_t{1} << (8 * type.size - 1);
  x.negative = type.kind == Kind::signed_integer && (x.bits & sign) != 0;
  if (x.negative) x.bits |= ~(sign - 1);
  x.real = x.negative ? -static_cast<double>(0 - x.bits) : static_cast<double>(x.bits);
  return x;
}

inline Argument to_integer(Number x, const Parameter& parameter, std::string_view kernel) {
  if (!x.is_integer) {
    if (x.real != std::trunc(x.real)) refuse_argument(kernel, parameter, {x.real, ", which is not a whole number"});
    if (std::abs(x.real) >= 0x1p64 || x.real < -0x1p63)
      refuse_argument(kernel, parameter, {x.real, ", which does not fit"});
    x.negative = x.real < 0;
    x.bits = x.negative ? 0 - static_cast<std::uint64_t>(-x.real) : static_cast<std::uint64_t>(x.real);
  }
  const DType type = parameter.type;
  const bool is_signed = type.kind == Kind::signed_integer;
  const std::uint64_t most = type.kind == Kind::boolean ? 1 : UINT64_MAX >> (64 - 8 * type.size + (is_signed ? 1 : 0));
  if (x.negative ? !is_signed || ~x.bits > most : x.bits > most)
    refuse_argument(kernel, parameter,
                    {x.negative ? "-" : "", x.negative ? 0 - x.bits : x.bits, ", which does not fit"});
  return type.size == 1   ? value(static_cast<std::uint8_t>(x.bits))
         : type.size == 2 ? value(static_cast<std::uint16_t>(x.bits))
         : type.size == 4 ? value(static_cast<std::uint32_t>(x.bits))
                          : value(x.bits);
}

/// Whether the bytes of a value may be passed unconverted. The driver refuses an unresolved struct of the wrong size.
inline bool takes_as_it_is(const Parameter& parameter, DType given) {
  if (!parameter.is_resolved) return given.kind == Kind::opaque;
  const bool is_plain_number = is_number(given) && given.kind != Kind::complex && given.kind != Kind::extended;
  return types_match(given, parameter.type) && !(is_plain_number && parameter.type.kind == Kind::opaque);
}

/// A by-value argument as the parameter's type: a number is converted, and anything else must match.
inline Argument convert_value(const KernelArgument& given, const Parameter& parameter, std::string_view kernel) {
  const DType type = parameter.type;
  if (given.type == type || !is_number(given.type) || !is_number(type)) {
    if (!takes_as_it_is(parameter, given.type)) refuse_argument(kernel, parameter, {"a ", describe(given.type)});
    return value_bytes(given.data, given.type.size);
  }
  const Number x = read_number(given.type, given.data);
  if (type.kind == Kind::complex)
    return type.size == 16 ? value(std::complex<double>(x.real, x.imaginary))
                           : value(std::complex<float>(static_cast<float>(x.real), static_cast<float>(x.imaginary)));
  if (given.type.kind == Kind::complex) refuse_argument(kernel, parameter, {"a ", describe(given.type)});
  if (type.kind == Kind::extended) return value(df64(x.real));
  if (type.kind != Kind::real) return to_integer(x, parameter, kernel);
  return type.size == 8 ? value(x.real) : type.size == 4 ? value(static_cast<float>(x.real)) : value(half(x.real));
}

/// Refuses an argument of the wrong form, or memory of the wrong elements.
inline void check_form(const KernelArgument& given, const Parameter& parameter, std::string_view kernel) {
  using Form = KernelArgument::Form;
  if (parameter.passing == Passing::other) return;
  const Passing passing = given.form == Form::value   ? Passing::value
                          : given.form == Form::local ? Passing::local
                                                      : Passing::global;
  const bool has_elements = given.form == Form::memory || given.form == Form::local;
  if (passing == parameter.passing && (!has_elements || points_at(parameter, given.type))) return;
  if (given.form == Form::native) refuse_argument(kernel, parameter, {"a native handle"});
  refuse_argument(kernel, parameter,
                  {given.form == Form::value   ? "a "
                   : given.form == Form::local ? "local memory of "
                                               : "a buffer of ",
                   describe(given.type)});
}

}  // namespace detail
}  // namespace cleat
