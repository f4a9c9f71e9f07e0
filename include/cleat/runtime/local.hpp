// Local memory, as a kernel's argument.
#pragma once

#include <cleat/runtime/grid.hpp>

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

}  // namespace cleat
