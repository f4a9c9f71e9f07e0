// A list of all the living objects of one type, for work that must be done before the process exits.
#pragma once

#include <cleat/base/compiler.hpp>
#include <cleat/base/process.hpp>

#include <mutex>
#include <utility>

namespace cleat::detail {

/// Make it the last member of `T`, so that only whole objects are listed. The list owns nothing.
template <class T>
class Listed {
 public:
  explicit Listed(T* owner) : owner_(owner) {
    const std::lock_guard<std::mutex> lock(list_.mutex);
    next_ = std::exchange(list_.first, this);
  }
  Listed(const Listed&) = delete;
  Listed& operator=(const Listed&) = delete;
  ~Listed() {
    if (driver_is_lost) return;
    const std::lock_guard<std::mutex> lock(list_.mutex);
    Listed** link = &list_.first;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  template <class Method, class... Arguments>
  static void for_each(Method action, const Arguments&... arguments) {
    if (driver_is_lost) return;
    const std::lock_guard<std::mutex> lock(list().mutex);
    for (const Listed* item = list().first; item != nullptr; item = item->next_) (item->owner_->*action)(arguments...);
  }

 private:
  struct List {
    std::mutex mutex;
    Listed* first = nullptr;
  };
  // Never destroyed, since a static object may outlive any other static.
  static List& list() {
    static List* const only = new List;
    return *only;
  }

  T* owner_;
  List& list_ = list();  // each shared library may have its own
  Listed* next_ = nullptr;
};

/// Has `action` run when the main thread exits, before any static is destroyed, and before the actions given earlier.
/// Call this to initialise a variable at namespace scope. On Windows the driver's threads are gone by then.
template <void (*action)()>
bool run_before_exit() {
#ifdef _WIN32
  return false;
#else
  struct Guard {
    ~Guard() { action(); }
  };
  static thread_local const Guard guard;
  return true;
#endif
}

}  // namespace cleat::detail
