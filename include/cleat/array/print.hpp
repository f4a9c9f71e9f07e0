// Arrays as text, laid out as NumPy's `print` lays them out.
#pragma once

#include <cleat/array/array.hpp>

#include <iosfwd>
#include <string>

namespace cleat {
namespace detail {

CLEAT_API std::string text_of(const View& view);

}  // namespace detail

/// What NumPy's `print` gives. Of more than 1,000 elements, only those at the edges are fetched and shown.
template <class A, detail::if_array_like<A> = 0>
std::string to_string(const A& x) {
  static_assert(detail::is_host_number<typename A::value_type>, "cleat: only arrays of numbers can be printed");
  return detail::text_of(detail::view_of(x));
}

template <class Traits, class A, detail::if_array_like<A> = 0>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const A& x) {
  return out << to_string(x);
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/array/print/layout.hpp>

CLEAT_API std::string cleat::detail::text_of(const View& view) { return printed(view); }
#endif
