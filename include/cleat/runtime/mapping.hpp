// A buffer's memory, lent to the host.
#pragma once

#include <cleat/runtime/memory/storage.hpp>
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
  ~Mapping() {
    if (data_ == nullptr || detail::driver_is_lost) return;
    clEnqueueUnmapMemObject(detail::raw(queue_), storage_.get(), data_, 0, nullptr, nullptr);
    detail::state(queue_).stream->finish();  // another queue may use the buffer next
    storage_.end_mapping();
    storage_.note_write();
  }

  T* data() const { return data_; }
  size_t size() const { return size_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  friend class Buffer<T>;

  Mapping(Queue queue, detail::Storage storage, size_t size)
      : queue_(std::move(queue)), storage_(std::move(storage)), size_(size) {
    detail::require_same_context(queue_.context(), storage_.context(), "Buffer::map");
    if (size_ == 0) return;
    storage_.prepare(queue_, detail::Access::write);
    detail::require_no_stray_index(queue_);
    detail::submit(queue_, {"map", size_ * sizeof(T)}, nullptr, [&](cl_command_queue target, cl_event* event) {
      cl_int status = CL_SUCCESS;
      data_ = static_cast<T*>(clEnqueueMapBuffer(target, storage_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                                 size_ * sizeof(T), 0, nullptr, event, &status));
      return status != CL_SUCCESS ? status : detail::state(queue_).stream->settle();
    });
    storage_.begin_mapping();
  }

  Queue queue_;
  detail::Storage storage_;
  T* data_ = nullptr;
  size_t size_;
};

}  // namespace cleat
