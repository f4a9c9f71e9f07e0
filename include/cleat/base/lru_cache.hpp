// A map of bounded size, which forgets what was used longest ago.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace cleat::detail {

/// Any thread may use it. What it forgets lives on while someone holds it.
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  /// Null if the key is not there. One cache holds one type.
  template <class T>
  std::shared_ptr<T> find(std::string_view key) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return std::static_pointer_cast<T>(found->second->object);
  }

  /// Does nothing if the key is there. Returns any object that has made room.
  std::shared_ptr<void> insert(std::string_view key, std::shared_ptr<void> object) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (places_.count(key) != 0) return nullptr;
    entries_.push_front({std::string(key), std::move(object)});
    places_.emplace(entries_.front().key, entries_.begin());
    if (entries_.size() <= capacity_) return nullptr;
    std::shared_ptr<void> oldest = std::move(entries_.back().object);
    places_.erase(entries_.back().key);
    entries_.pop_back();
    return oldest;
  }

  /// The object under `key`, which `make()` returns the first time. Threads that race may each make one.
  template <class T, class Make>
  std::shared_ptr<T> get(std::string_view key, const Make& make) {
    std::shared_ptr<T> object = find<T>(key);
    if (!object) insert(key, object = make());
    return object;
  }

  size_t size() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return entries_.size();
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<void> object;
  };

  size_t capacity_;
  mutable std::mutex mutex_;
  std::list<Entry> entries_;  // the latest first
  std::unordered_map<std::string_view, std::list<Entry>::iterator> places_;
};

/// Appends a value's bytes to a cache's key. It must have no padding.
template <class T>
void append_bytes(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value),
             sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a handle
}

}  // namespace cleat::detail
