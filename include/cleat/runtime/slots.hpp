// Named objects of any type that live and die with a context: kernels, plans, tuning data.
#pragma once

#include <cleat/base/compiler.hpp>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace cleat::detail {

/// An object in a slot must not hold a Context, or a Queue or Storage, which do: the context would never die.
class Slots {
 public:
  /// The object under `key`, which `make()` returns in a shared_ptr the first time. One key is always one type.
  /// Threads that race may each make one, and all get the first to be finished.
  template <class T, class Make>
  T& get(std::string_view key, const Make& make) {
    void* found = find(key);
    return *static_cast<T*>(found != nullptr ? found : keep(key, make()));
  }

 private:
  CLEAT_NOINLINE void* find(std::string_view key) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found = objects_.find(key);
    return found == objects_.end() ? nullptr : found->second.get();
  }

  CLEAT_COLD void* keep(std::string_view key, std::shared_ptr<void> object) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return objects_.emplace(key, std::move(object)).first->second.get();
  }

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<void>, std::less<>> objects_;
};

}  // namespace cleat::detail
