// A list of all the living objects of one type, for work that must be done before the process exits.
#pragma once

#include <cleat/base/process.hpp>

#include <list>
#include <mutex>

namespace cleat::detail {

/// Make it the last member of `T`, so that only whole objects are listed. The list owns nothing.
template <class T>
class Registered {
 public:
  explicit Registered(T* owner) {
    const std::lock_guard<std::mutex> lock(registry_.mutex);
    place_ = registry_.objects.insert(registry_.objects.begin(), owner);
  }
  Registered(const Registered&) = delete;
  Registered& operator=(const Registered&) = delete;
  ~Registered() {
    if (driver_is_lost) return;
    const std::lock_guard<std::mutex> lock(registry_.mutex);
    registry_.objects.erase(place_);
  }

  template <class Method, class... Arguments>
  static void for_each(Method action, const Arguments&... arguments) {
    if (driver_is_lost) return;
    const std::lock_guard<std::mutex> lock(registry().mutex);
    for (T* object : registry().objects) (object->*action)(arguments...);
  }

 private:
  struct Registry {
    std::mutex mutex;
    std::list<T*> objects;
  };

  // Never destroyed, since a static object may outlive any other static.
  static Registry& registry() {
    static Registry* const only = new Registry;
    return *only;
  }

  Registry& registry_ = registry();  // each shared library may have its own
  typename std::list<T*>::iterator place_;
};

}  // namespace cleat::detail
