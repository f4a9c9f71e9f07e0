// The part of a queue that events and memory blocks may hold on to: it does not keep the context alive.
#pragma once

#include <cleat/base/handle.hpp>

#include <atomic>
#include <mutex>
#include <utility>

namespace cleat::detail {

/// An in-order command queue. All that exist are listed, so that their work can be finished before the process exits.
class Stream {
 public:
  explicit Stream(Handle<cl_command_queue> queue) : queue_(std::move(queue)) {
    const std::lock_guard<std::mutex> lock(list_.mutex);
    next_ = std::exchange(list_.first, this);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    const std::lock_guard<std::mutex> lock(list_.mutex);
    Stream** link = &list_.first;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  cl_command_queue get() const { return queue_.get(); }

  /// Finishes the work, for good: nothing more is enqueued, so no one need wait for this stream again.
  void retire() {
    clFinish(get());
    retired_ = true;
  }
  bool retired() const { return retired_; }

  /// Makes what is enqueued here from now on wait for all that `other` has been given so far.
  CLEAT_NOINLINE void follow(const Stream& other) const {
    if (&other == this || other.retired()) return;
    cl_event raw = nullptr;
    check(clEnqueueMarkerWithWaitList(other.get(), 0, nullptr, &raw), "ordering two queues");
    const Handle<cl_event> marker(raw);
    check(clFlush(other.get()), "ordering two queues");
    check(clEnqueueBarrierWithWaitList(get(), 1, &raw, nullptr), "ordering two queues");
  }

  static void finish_all() {
    const std::lock_guard<std::mutex> lock(list().mutex);
    for (const Stream* stream = list().first; stream != nullptr; stream = stream->next_) clFinish(stream->get());
  }

 private:
  struct List {
    std::mutex mutex;
    Stream* first = nullptr;
  };
  // Never destroyed, since a static queue may outlive any other static.
  static List& list() {
    static List* const streams = new List;
    return *streams;
  }

  Handle<cl_command_queue> queue_;
  List& list_ = list();  // each shared library may have its own
  std::atomic<bool> retired_{false};
  Stream* next_ = nullptr;
};

#if !defined(_WIN32)
// PoCL crashes if it still compiles or runs a kernel when its statics are destroyed. Some of those are made late, and
// so die before any static or atexit handler of ours. Only the main thread's thread-locals are sure to go first.
struct FinishAtExit {
  ~FinishAtExit() { Stream::finish_all(); }
};
inline const bool finishes_at_exit = [] {
  static thread_local const FinishAtExit guard;
  return true;
}();
#endif

}  // namespace cleat::detail
