// The table of reductions.
#pragma once

#include <cleat/codegen/type_rules.hpp>

namespace cleat::detail {

/// What becomes of a total before it is stored.
enum class Finish : char { none, divide, root, index };

struct Reducer {
  const char* name;
  Op op;                   // all commute, so a kernel may take the elements in any order
  DType (*values)(DType);  // the type that elements are combined in, given their own
  Finish finish = Finish::none;
  bool needs_elements = false;

  /// That of the first extreme element.
  constexpr bool finds_index() const { return finish == Finish::index; }
  constexpr DType result(DType elements) const { return finds_index() ? long_type : values(elements); }
};

constexpr DType same_type(DType type) { return type; }
constexpr DType norm_type(DType type) { return real_type(floating(type)); }
constexpr DType truth_type(DType) { return bool_type; }

namespace reducers {
inline constexpr Reducer sum{"sum", Op::add, sum_type};
inline constexpr Reducer prod{"prod", Op::multiply, sum_type};
inline constexpr Reducer mean{"mean", Op::add, floating, Finish::divide};
inline constexpr Reducer norm{"norm", Op::add, norm_type, Finish::root};
inline constexpr Reducer min{"min", Op::minimum, same_type, Finish::none, true};
inline constexpr Reducer max{"max", Op::maximum, same_type, Finish::none, true};
inline constexpr Reducer argmin{"argmin", Op::minimum, same_type, Finish::index, true};
inline constexpr Reducer argmax{"argmax", Op::maximum, same_type, Finish::index, true};
inline constexpr Reducer any{"any", Op::maximum, truth_type};
inline constexpr Reducer all_of{"all_of", Op::minimum, truth_type};
}  // namespace reducers

}  // namespace cleat::detail
