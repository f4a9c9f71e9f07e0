// The part of a queue that events and memory blocks may hold on to: it does not keep the context alive.
#pragma once

#include <cleat/base/handle.hpp>
#include <cleat/device/device_state.hpp>
#include <cleat/runtime/launch/index_report.hpp>
#include <cleat/runtime/state/registry.hpp>
#include <cleat/runtime/trace/timeline.hpp>

#include <atomic>
#include <memory>
#include <utility>

namespace cleat::detail {

/// An in-order command queue. All that exist are listed, so that their work can be finished before the process exits.
class Stream {
 public:
  /// `trace` may be null. `has_siblings`: the context has other devices.
  Stream(Handle<cl_command_queue> queue, TraceFile* trace, const Device& device, bool has_siblings)
      : queue_(std::move(queue)),
        timeline_(trace != nullptr ? new Timeline(*trace, device.id()) : nullptr),
        simulated_(traits(device).driver == Driver::oclgrind),
        forgetful_(forgets_flushed_work(info(device))),
        waits_on_host_(has_siblings && cannot_wait(info(device))) {
    watch_for_forks();
  }

  cl_command_queue get() const { return queue_.get(); }
  /// Null unless the context is traced.
  Timeline* timeline() const { return timeline_.get(); }

  PendingChecks& checks() const { return checks_; }

  /// Waits for the work, and writes it to any trace.
  cl_int finish() {
    if (simulated_ && process_is_exiting)
      return CL_SUCCESS;  // each call to Oclgrind uses a thread-local, now destroyed
    const cl_int status = forgetful_ ? wait_for_marker() : clFinish(get());
    if (timeline_) timeline_->drain();
    return status;
  }

  /// Call after a blocking command, which may have returned early if another thread flushed this queue.
  cl_int settle() const { return forgetful_ ? wait_for_marker() : CL_SUCCESS; }

  /// Finishes the work, for good: nothing more is enqueued, so no one need wait for this stream again.
  void retire() {
    if (!driver_is_lost) finish();
    retired_ = true;
  }
  bool retired() const { return retired_; }

  /// Call before enqueueing. Drivers add dependencies of their own to move buffers, so any command may have to wait.
  void make_ready() const {
    if (waits_on_host_) finish_all();
  }

  /// Makes later commands wait for `event`, whose queue has been flushed.
  void wait_for(cl_event event) const {
    if (waits_on_host_) return check(clWaitForEvents(1, &event), "ordering two queues");
    check(clEnqueueBarrierWithWaitList(get(), 1, &event, nullptr), "ordering two queues");
  }

  /// Makes what is enqueued here from now on wait for all that `other` has been given so far.
  void follow(const Stream& other) const {
    if (&other == this || other.retired()) return;
    cl_event raw = nullptr;
    check(clEnqueueMarkerWithWaitList(other.get(), 0, nullptr, &raw), "ordering two queues");
    const Handle<cl_event> marker(raw);
    check(clFlush(other.get()), "ordering two queues");
    wait_for(raw);
  }

  static void finish_all() { Registered<Stream>::for_each(&Stream::finish); }

 private:
  cl_int wait_for_marker() const {
    cl_event raw = nullptr;
    const cl_int status = clEnqueueMarkerWithWaitList(get(), 0, nullptr, &raw);
    if (status != CL_SUCCESS) return status;
    const Handle<cl_event> marker(raw);
    return clWaitForEvents(1, &raw);
  }

  Handle<cl_command_queue> queue_;
  std::unique_ptr<Timeline> timeline_;
  mutable PendingChecks checks_;
  bool simulated_, forgetful_, waits_on_host_;
  std::atomic<bool> retired_{false};
  Registered<Stream> registered_{this};
};

}  // namespace cleat::detail
