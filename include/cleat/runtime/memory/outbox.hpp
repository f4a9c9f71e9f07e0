// Uploads that do not wait for the queue. The host fills pinned memory while the device works on what came before.
#pragma once

#include <cleat/runtime/memory/pinned_memory.hpp>

#include <cstring>
#include <iterator>
#include <mutex>

namespace cleat::detail {

class Outbox {
 public:
  static constexpr size_t largest = size_t{64} << 20;

  /// Done with `host` when it returns. False if there is no pinned memory.
  bool send(const Queue& queue, cl_mem to, const void* host, size_t bytes) {
    const std::lock_guard<std::mutex> lock(mutex_);
    Slot& slot = slots_[sent_++ % std::size(slots_)];
    if (cl_event earlier = slot.taken.get()) check(clWaitForEvents(1, &earlier), "waiting for an upload");
    if (!slot.pinned.reserve(queue, bytes)) return false;
    std::memcpy(slot.pinned.data(), host, bytes);
    Event done;
    submit(queue, {"upload", bytes}, &done, [&](cl_command_queue target, cl_event* event) {
      return clEnqueueWriteBuffer(target, to, CL_FALSE, 0, bytes, slot.pinned.data(), 0, nullptr, event);
    });
    slot.taken = Handle<cl_event>::share(state(done)->last.get());
    queue.flush();
    return true;
  }

 private:
  struct Slot {
    PinnedMemory pinned;
    Handle<cl_event> taken;
  };

  std::mutex mutex_;
  size_t sent_ = 0;
  // With one to three arrays to a batch, each slot keeps to one size.
  Slot slots_[6];
};

}  // namespace cleat::detail
