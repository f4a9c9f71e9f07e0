// What a Queue holds, and the way of every command through it.
#pragma once

#include <cleat/runtime/queue.hpp>
#include <cleat/runtime/state/context_state.hpp>
#include <cleat/runtime/state/event_state.hpp>
#include <cleat/runtime/state/exit.hpp>
#include <cleat/runtime/state/stream.hpp>

#include <memory>
#include <utility>

namespace cleat::detail {

struct QueueState {
  QueueState(Context owner, size_t device, Handle<cl_command_queue> queue)
      : context(std::move(owner)),
        device_index(device),
        stream(std::make_shared<Stream>(std::move(queue), state(context).trace, context.devices()[device],
                                        context.devices().size() > 1)) {}
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;
  ~QueueState() {
    stream->retire();
    if (stream->checks().any() && !driver_is_lost && !process_is_exiting) warn_of_stray_index(stream->checks().get());
  }

  Context context;
  size_t device_index;
  std::shared_ptr<Stream> stream;
};

inline size_t device_index(const Context& context, const Device& device) {
  for (size_t i = 0; i < context.devices().size(); ++i)
    if (context.devices()[i] == device) return i;
  refuse({"Queue: '", device.id(), "' is not a device of this context, which is on '", context.device().id(), "'"});
}

inline std::shared_ptr<QueueState> create_queue(const Context& context, const Device& device, Profiling profiling) {
  const size_t index = device_index(context, device);
  const bool timed = profiling == Profiling::on || state(context).trace != nullptr;
  return std::make_shared<QueueState>(
      context, index, create_command_queue(raw(context), raw(device), timed ? CL_QUEUE_PROFILING_ENABLE : 0));
}

inline std::shared_ptr<QueueState> adopt_queue(const Context& context, cl_command_queue native) {
  if (native == nullptr) refuse({"Queue was given a null handle"});
  using What = cl_command_queue_info;
  if (query<cl_context>(clGetCommandQueueInfo, native, What{CL_QUEUE_CONTEXT}) != raw(context))
    refuse({"Queue: the native queue belongs to another context. Adopt its own with Context(native)."});
  const auto properties = query<cl_command_queue_properties>(clGetCommandQueueInfo, native, What{CL_QUEUE_PROPERTIES});
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
    refuse({"Queue: the native queue is out of order, and cleat relies on order. Use several in-order queues."});
  const Device device(query<cl_device_id>(clGetCommandQueueInfo, native, What{CL_QUEUE_DEVICE}));
  return std::make_shared<QueueState>(context, device_index(context, device), Handle<cl_command_queue>::share(native));
}

/// The context's slots for the queue's device.
inline Slots& device_slots(const Queue& queue) {
  return state(queue.context()).device_slots[state(queue).device_index];
}

inline void log_placement(Command operation, const Device& device) {
  const std::string what = operation.bytes == 0 ? cat({"kernel '", operation.name, "'"})
                                                : cat({operation.name, " of ", byte_count(operation.bytes)});
  std::fputs(cat({"cleat: ", what, " on ", device.name(), " (", device.id(), ")\n"}).c_str(), stderr);
}

/// Tells the placement log and the trace of an operation that has been enqueued. The events matter only to a trace.
inline void observe(const Queue& queue, Command operation, std::uint64_t began, cl_event first, cl_event last) {
  if (state(queue.context()).logs_placement) log_placement(operation, queue.device());
  if (Timeline* timeline = state(queue).stream->timeline()) timeline->add(operation, began, first, last);
}

inline void submit_call(const Queue& queue, Command operation, Event* done, const void* closure,
                        cl_int (*enqueue)(const void*, cl_command_queue, cl_event*)) {
  Exit::hold_if_exiting();
  const Stream& stream = *state(queue).stream;
  stream.make_ready();
  const bool traced = stream.timeline() != nullptr;
  const std::uint64_t began = traced ? host_nanoseconds() : 0;
  cl_event event = nullptr;
  cl_int status = CL_SUCCESS;
  // Drivers allocate at first use, so this is where a full device shows.
  do {
    status = enqueue(closure, stream.get(), done != nullptr || traced ? &event : nullptr);
  } while (means_out_of_memory(status) && state(queue.context()).pool.release_idle());
  check(status, operation.name);
  Handle<cl_event> command(event);
  observe(queue, operation, began, event, event);
  if (done != nullptr) extend(*done, std::move(command), state(queue).stream);
}

/// Every command goes through here. `enqueue(queue, event)` makes the call and returns its status. If `done` is not
/// null it is extended to cover the command; events cost time, so pass one only if the caller returns it.
template <class Enqueue>
void submit(const Queue& queue, Command operation, Event* done, const Enqueue& enqueue) {
  submit_call(queue, operation, done, &enqueue, [](const void* closure, cl_command_queue target, cl_event* event) {
    return (*static_cast<const Enqueue*>(closure))(target, event);
  });
}

/// Call before handing the host any result of the queue's work.
inline void require_no_stray_index(const Queue& queue) {
  if (state(queue).stream->checks().any()) queue.finish();
}

/// Ends a call whose kernels may post to the queue's `report`. `done` covers them, and may be null.
inline void expect_report(const Queue& queue, const std::shared_ptr<IndexReport>& report, const Event* done) {
  PendingChecks& checks = state(queue).stream->checks();
  checks.add({{report, report->count_call()}});
  if (done != nullptr && state(*done) != nullptr) state(*done)->checks = checks.get();
}

}  // namespace cleat::detail

#if CLEAT_DEFINES_API
namespace cleat {
namespace detail {

CLEAT_API cl_command_queue raw(const Queue& queue) { return state(queue).stream->get(); }

}  // namespace detail

CLEAT_API Queue::Queue(const Context& context, const Device& device, Profiling profiling)
    : state_(detail::create_queue(context, device, profiling)) {}
CLEAT_API Queue::Queue(const Context& context, cl_command_queue native)
    : state_(detail::adopt_queue(context, native)) {}

CLEAT_API const Context& Queue::context() const { return detail::held(state_, "Queue").context; }
CLEAT_API const Device& Queue::device() const {
  const detail::QueueState& own = detail::held(state_, "Queue");
  return own.context.devices()[own.device_index];
}

CLEAT_API void Queue::finish() const {
  detail::Stream& stream = *detail::state(*this).stream;
  const detail::IndexChecks checks = stream.checks().get();
  detail::check(stream.finish(), "finishing a queue");
  detail::throw_stray_index(checks);
}

CLEAT_API Event Queue::marker() const {
  cl_event raw = nullptr;
  detail::check(clEnqueueMarkerWithWaitList(detail::raw(*this), 0, nullptr, &raw), "enqueueing a marker");
  Event event;
  detail::extend(event, detail::Handle<cl_event>(raw), state_->stream);
  return event;
}

CLEAT_API void Queue::wait_for(const Event& event) const {
  const detail::EventState* other = detail::state(event);
  if (other == nullptr || other->stream == detail::state(*this).stream) return;
  cl_event last = other->last.get();
  if (detail::query<cl_context>(clGetEventInfo, last, cl_event_info{CL_EVENT_CONTEXT}) != detail::raw(context()))
    return event.wait();
  cl_command_queue source =
      other->stream ? other->stream->get()
                    : detail::query<cl_command_queue>(clGetEventInfo, last, cl_event_info{CL_EVENT_COMMAND_QUEUE});
  if (source != nullptr) detail::check(clFlush(source), "flushing an event's queue");
  state_->stream->wait_for(last);
  state_->stream->checks().add(other->checks);
}

}  // namespace cleat
#endif
