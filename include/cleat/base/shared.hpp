// Shared ownership that is quick to compile. Each std::make_shared<T> costs every user a control block class of its
// own, even in a function that is never called.
#pragma once

#include <cleat/base/compiler.hpp>

#include <memory>

namespace cleat::detail {

template <class T>
void destroy(void* object) {
  delete static_cast<T*>(object);
}

inline std::shared_ptr<void> take_ownership(void* object, void (*deleter)(void*)) { return {object, deleter}; }

/// Takes over an object made with `new`: `shared(new T(...))`.
template <class T>
std::shared_ptr<T> shared(T* object) {
  return {take_ownership(object, destroy<T>), object};
}

}  // namespace cleat::detail
