// The completion of enqueued work.
#pragma once

#include <cleat/base/handle.hpp>
#include <cleat/runtime/stream.hpp>

#include <memory>
#include <utility>

namespace cleat {

class Event;

namespace detail {

struct EventState {
  Handle<cl_event> first, last;  // `first` is null when there is one command
  std::shared_ptr<Stream> stream;
  mutable IndexChecks checks;  // set before the event is handed out
};

inline const EventState* state(const Event& event);
inline void extend(Event& event, Handle<cl_event> command, const std::shared_ptr<Stream>& stream);

}  // namespace detail

/// Covers all the commands of one call. A default-made event covers none, and is complete.
class Event {
 public:
  Event() = default;
  /// Adopts and retains an event that the caller made.
  explicit Event(cl_event native) {
    if (native != nullptr) detail::extend(*this, detail::Handle<cl_event>::share(native), nullptr);
  }
  explicit Event(const cl::Event& native) : Event(native.get()) {}

  /// Blocks until the work is done.
  void wait() const {
    if (!state_) return;
    detail::require_driver();
    cl_event last = state_->last.get();
    detail::check(clWaitForEvents(1, &last), "waiting for an event");
    detail::throw_stray_index(state_->checks);
  }

  /// Waits, then gives the device's time from the start of the first command to the end of the last. The queue must
  /// have been made with `Profiling::on`.
  double seconds() const {
    if (!state_) return 0;
    detail::require_driver();
    if (state_->stream && !profiles(state_->stream->get())) refuse_untimed();
    wait();
    const cl_ulong start = time((state_->first ? state_->first : state_->last).get(), CL_PROFILING_COMMAND_START);
    const cl_ulong end = time(state_->last.get(), CL_PROFILING_COMMAND_END);
    return end > start ? 1e-9 * static_cast<double>(end - start) : 0;
  }

  /// The last command's event.
  cl::Event native() const { return state_ ? detail::wrap<cl::Event>(state_->last.get()) : cl::Event(); }

 private:
  [[noreturn]] static void refuse_untimed() {
    detail::refuse({"Event::seconds needs a queue made as Queue(ctx, ctx.device(), cleat::Profiling::on)"});
  }

  // Some drivers answer with zeros where they should refuse.
  static bool profiles(cl_command_queue queue) {
    const auto properties = detail::query<cl_command_queue_properties>(clGetCommandQueueInfo, queue,
                                                                       cl_command_queue_info{CL_QUEUE_PROPERTIES});
    return (properties & CL_QUEUE_PROFILING_ENABLE) != 0;
  }

  static cl_ulong time(cl_event event, cl_profiling_info what) {
    cl_ulong nanoseconds = 0;
    const cl_int status = clGetEventProfilingInfo(event, what, sizeof nanoseconds, &nanoseconds, nullptr);
    if (status == CL_PROFILING_INFO_NOT_AVAILABLE) refuse_untimed();
    detail::check(status, "reading an event's time");
    return nanoseconds;
  }

  friend const detail::EventState* detail::state(const Event&);
  friend void detail::extend(Event&, detail::Handle<cl_event>, const std::shared_ptr<detail::Stream>&);
  std::shared_ptr<detail::EventState> state_;
};

namespace detail {

inline const EventState* state(const Event& event) { return event.state_.get(); }

/// Makes an event that has not been handed out yet cover one more command.
inline void extend(Event& event, Handle<cl_event> command, const std::shared_ptr<Stream>& stream) {
  if (!event.state_) event.state_ = std::make_shared<EventState>();
  EventState& covered = *event.state_;
  if (!covered.first) covered.first = std::move(covered.last);
  covered.last = std::move(command);
  covered.stream = stream;
  if (stream && stream->checks().any()) covered.checks = stream->checks().get();
}

}  // namespace detail
}  // namespace cleat
