// A buffer's memory, lent to the host.
#pragma once

#include <cleat/runtime/memory/transfer.hpp>
#include <cleat/runtime/queue.hpp>

#include <utility>

namespace cleat {

template <class T>
class Buffer;

/// A range of a buffer's elements that the host may read and write. It unmaps when it is destroyed, and until then any
/// other use of the buffer is refused.
template <class T>
class Mapping {
 public:
  Mapping(Mapping&& other) noexcept
      : queue_(std::move(other.queue_)),
        storage_(std::move(other.storage_)),
        data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)) {}
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping() { detail::unmap_bytes(queue_, storage_, data_); }

  T* data() const { return data_; }
  size_t size() const { return size_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  friend class Buffer<T>;

  Mapping(Queue queue, detail::Storage storage, size_t size)
      : queue_(std::move(queue)),
        storage_(std::move(storage)),
        data_(static_cast<T*>(detail::map_bytes(queue_, storage_, size * sizeof(T)))),
        size_(size) {}

  Queue queue_;
  detail::Storage storage_;
  T* data_;
  size_t size_;
};

}  // namespace cleat
