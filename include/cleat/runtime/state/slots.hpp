// Named objects of any type that live and die with a context: kernels, plans, tuning data.
#pragma once

#include <cleat/base/process.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace cleat::detail {

/// An object in a slot must not hold a Context, or a Queue or Storage, which do: the context would never die.
class Slots {
 public:
  /// The object under `key`, which `make()` returns in a shared_ptr the first time. One key is always one type.
  /// Threads that race may each make one, and all get the first to be finished.
  template <class T, class Make>
  T& get(std::string_view key, const Make& make) {
    void* found = find(key, nullptr);
    if (found != nullptr) return *static_cast<T*>(found);
    const std::shared_ptr<void> made = make();
    return *static_cast<T*>(find(key, &made));
  }

 private:
  struct Slot {
    std::string key;
    std::shared_ptr<void> object;
  };

  /// If there is no such slot and `made` is given, it is kept.
  void* find(std::string_view key, const std::shared_ptr<void>* made) {
    require_driver();
    const std::lock_guard<std::mutex> lock(mutex_);
    if (const auto found = slots_.find(key); found != slots_.end()) return found->second->object.get();
    if (made == nullptr) return nullptr;
    auto slot = std::make_unique<Slot>(Slot{std::string(key), *made});
    slots_.emplace(slot->key, std::move(slot));
    return made->get();
  }

  std::mutex mutex_;
  std::unordered_map<std::string_view, std::unique_ptr<Slot>>
      slots_;  // a key views its slot's, so a search copies nothing
};

}  // namespace cleat::detail
