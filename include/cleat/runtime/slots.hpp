// Named objects of any type that live and die with a context: kernels, plans, tuning data.
#pragma once

#include <cleat/base/process.hpp>
#include <cleat/base/shared.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace cleat::detail {

/// An object in a slot must not hold a Context, or a Queue or Storage, which do: the context would never die.
class Slots {
 public:
  Slots() = default;
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  ~Slots() {
    for (Slot* slot : buckets_)
      while (slot != nullptr) delete std::exchange(slot, slot->next);
  }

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
  // A table that only grows, in place of a standard map, which would add a twentieth to every user's build.
  struct Slot {
    std::string key;
    std::shared_ptr<void> object;
    Slot* next;
  };
  static constexpr size_t bucket_count = 512;

  /// If there is no such slot and `made` is given, it is kept.
  void* find(std::string_view key, const std::shared_ptr<void>* made) {
    require_driver();
    Slot*& first = buckets_[std::hash<std::string_view>()(key) % bucket_count];
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const Slot* slot = first; slot != nullptr; slot = slot->next)
      if (slot->key == key) return slot->object.get();
    if (made == nullptr) return nullptr;
    first = new Slot{std::string(key), *made, first};
    return made->get();
  }

  std::mutex mutex_;
  Slot* buckets_[bucket_count] = {};
};

}  // namespace cleat::detail
