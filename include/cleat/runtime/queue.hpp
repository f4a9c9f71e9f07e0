// The in-order queue through which all work reaches a device.
#pragma once

#include <cleat/runtime/context.hpp>
#include <cleat/runtime/event.hpp>

#include <memory>

namespace cleat {

/// Whether a queue's events record times.
enum class Profiling { off, on };

class Queue;

namespace detail {

struct QueueState;
CLEAT_API cl_command_queue raw(const Queue& queue);
inline const QueueState& state(const Queue& queue);

}  // namespace detail

/// A shared handle. When the last copy goes, including those that arrays hold, it waits for its work.
class Queue {
 public:
  explicit Queue(const Context& context, Profiling profiling = Profiling::off)
      : Queue(context, context.device(), profiling) {}
  CLEAT_API Queue(const Context& context, const Device& device, Profiling profiling = Profiling::off);
  /// Adopts and retains an in-order queue that the caller made.
  CLEAT_API Queue(const Context& context, cl_command_queue native);
  Queue(const Context& context, const cl::CommandQueue& native) : Queue(context, native.get()) {}

  CLEAT_API const Context& context() const;
  CLEAT_API const Device& device() const;
  cl::CommandQueue native() const { return detail::wrap<cl::CommandQueue>(detail::raw(*this)); }

  /// Starts the work enqueued so far.
  void flush() const { detail::check(clFlush(detail::raw(*this)), "flushing a queue"); }
  /// Blocks until the work enqueued so far is done.
  CLEAT_API void finish() const;

  /// An event that completes with the work enqueued so far.
  CLEAT_API Event marker() const;

  /// Makes later work wait for `event`. It blocks only for an event of another context, which no queue can wait for.
  CLEAT_API void wait_for(const Event& event) const;

  friend bool operator==(const Queue& a, const Queue& b) { return a.state_ == b.state_; }
  friend bool operator!=(const Queue& a, const Queue& b) { return !(a == b); }

 private:
  friend const detail::QueueState& detail::state(const Queue&);
  std::shared_ptr<detail::QueueState> state_;
};

namespace detail {

inline const QueueState& state(const Queue& queue) {
  require_driver();
  return held(queue.state_, "Queue");
}

/// `event`, or a marker if it covers nothing: a call that had nothing to do still ends after the work before it.
inline Event or_marker(const Queue& queue, const Event& event) { return state(event) ? event : queue.marker(); }

}  // namespace detail
}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/runtime/state/queue_state.hpp>
#endif
