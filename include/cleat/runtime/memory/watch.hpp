// Noticing that part of a block of memory has been written. A lazy expression watches the parts that it will read.
#pragma once

#include <cleat/base/arithmetic.hpp>
#include <cleat/base/process.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace cleat::detail {

/// The bytes from `first` up to `end`; with a `period`, only the first `length` of each period. By default, all.
struct Region {
  size_t first = 0, end = SIZE_MAX;
  size_t period = 0, length = 0;
};

inline Region shifted(const Region& region, size_t bytes) {
  return {region.first + bytes, saturating_add(region.end, bytes), region.period, region.length};
}

/// False only if no byte is in both.
inline bool may_meet(const Region& a, const Region& b) {
  if (a.first >= b.end || b.first >= a.end || a.first == a.end || b.first == b.end) return false;
  if (a.period == 0 || a.period != b.period) return true;
  const size_t gap = (b.first % a.period + a.period - a.first % a.period) % a.period;
  return gap < a.length || gap + b.length > a.period;
}

class Watch;

/// The watches on one block.
class Watches {
 public:
  void note_write(const Region& region);

  /// Tells this array's memory from any that there has been, which an address does not.
  const std::uint64_t serial = ++count_;

 private:
  friend class Watch;
  static inline std::atomic<std::uint64_t> count_{0};
  std::mutex mutex_;
  Watch* first_ = nullptr;
};

/// The watches on a block, for memory that starts `origin` bytes into it.
struct WatchesFrom {
  std::shared_ptr<Watches> list;
  size_t origin;
};

/// It does not keep the memory alive.
class Watch {
 public:
  Watch(const WatchesFrom& memory, const Region& region) : list_(memory.list), region_(shifted(region, memory.origin)) {
    require_driver();
    const std::lock_guard<std::mutex> lock(memory.list->mutex_);
    link_ = &memory.list->first_;
    next_ = std::exchange(*link_, this);
    if (next_ != nullptr) next_->link_ = &next_;
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() {
    const std::shared_ptr<Watches> list = list_.lock();
    if (!list || driver_is_lost) return;
    const std::lock_guard<std::mutex> lock(list->mutex_);
    if (next_ != nullptr) next_->link_ = link_;
    *link_ = next_;
  }

  bool was_written() const { return written_; }
  /// Null once the memory is gone.
  const Watches* memory() const { return list_.lock().get(); }
  const Region& region() const { return region_; }

 private:
  friend class Watches;
  std::weak_ptr<Watches> list_;
  Region region_;
  Watch* next_ = nullptr;
  Watch** link_ = nullptr;  // the pointer to this one
  std::atomic<bool> written_{false};
};

inline void Watches::note_write(const Region& region) {
  const std::lock_guard<std::mutex> lock(mutex_);
  for (Watch* watch = first_; watch != nullptr; watch = watch->next_)
    if (may_meet(region, watch->region_)) watch->written_ = true;
}

}  // namespace cleat::detail
