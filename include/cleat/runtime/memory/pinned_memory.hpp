// Host memory that a device reaches at the full speed of the bus.
#pragma once

#include <cleat/runtime/state/queue_state.hpp>

namespace cleat::detail {

/// It holds no Context, so a slot may keep it. It is not device memory, and is not on the pool's account.
class PinnedMemory {
 public:
  PinnedMemory() = default;
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory() { unmap(); }

  /// Makes room for at least `bytes`, dropping the contents if it has to grow. False if the driver refuses.
  bool reserve(const Queue& queue, size_t bytes) {
    if (data_ != nullptr && bytes <= bytes_) return true;
    unmap();
    if (!queue_) queue_ = create_command_queue(raw(queue.context()), raw(queue.device()), 0);
    memory_ = Handle<cl_mem>(clCreateBuffer(raw(queue.context()), CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, nullptr));
    if (!memory_) return false;
    bytes_ = bytes;
    data_ = clEnqueueMapBuffer(queue_.get(), memory_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr,
                               nullptr, nullptr);
    return data_ != nullptr;
  }

  char* data() const { return static_cast<char*>(data_); }

 private:
  void unmap() {
    if (data_ == nullptr || driver_is_lost) return;
    clEnqueueUnmapMemObject(queue_.get(), memory_.get(), std::exchange(data_, nullptr), 0, nullptr, nullptr);
    clFinish(queue_.get());
  }

  Handle<cl_command_queue> queue_;  // to map and unmap with
  Handle<cl_mem> memory_;
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace cleat::detail
