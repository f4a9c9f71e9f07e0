// One queue's row of the trace. Commands wait here until the device has timed them.
#pragma once

#include <cleat/base/handle.hpp>
#include <cleat/runtime/trace/trace_file.hpp>

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace cleat::detail {

/// A command, as the trace and the placement log name it.
struct Command {
  std::string_view name;
  size_t bytes = 0;  // that it moves: 0 for a kernel
};

class Timeline {
 public:
  Timeline(TraceFile& file, std::string_view device) : file_(file), track_(file.add_track(device)) {}

  /// Records an operation that the host began at `enqueued`, and that runs from one command to another, or the same.
  void add(Command operation, std::uint64_t enqueued, cl_event first, cl_event last) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (added_ - written_ == capacity) write_oldest();
    Entry& entry = entries_[added_ % capacity];
    entry.name = operation.name;
    entry.bytes = operation.bytes;
    entry.enqueued = enqueued;
    entry.first = Handle<cl_event>::share(first);
    entry.last = Handle<cl_event>::share(last);
    ++added_;
    while (written_ != added_ && is_over(entries_[written_ % capacity].last.get())) write_oldest();
  }

  /// Waits for the commands, and writes them.
  void drain() {
    const std::lock_guard<std::mutex> lock(mutex_);
    while (written_ != added_) write_oldest();
  }

 private:
  static constexpr size_t capacity = 4096;

  struct Entry {
    std::string name;
    size_t bytes = 0;
    std::uint64_t enqueued = 0;
    Handle<cl_event> first, last;
  };

  static bool is_over(cl_event event) {
    cl_int status = CL_COMPLETE;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    return status <= CL_COMPLETE;
  }

  /// 0 if the queue does not profile, as an adopted one may not.
  static cl_ulong device_time(const Handle<cl_event>& event, cl_profiling_info what) {
    cl_ulong time = 0;
    return clGetEventProfilingInfo(event.get(), what, sizeof time, &time, nullptr) == CL_SUCCESS ? time : 0;
  }

  void write_oldest() {
    Entry& entry = entries_[written_++ % capacity];
    const Handle<cl_event> first = std::move(entry.first), last = std::move(entry.last);
    cl_event awaited = last.get();
    clWaitForEvents(1, &awaited);
    const cl_ulong queued = device_time(first, CL_PROFILING_COMMAND_QUEUED);
    const cl_ulong start = device_time(first, CL_PROFILING_COMMAND_START),
                   end = device_time(last, CL_PROFILING_COMMAND_END);
    const bool timed = start != 0 && end >= start;
    // The device has a clock of its own. One offset for the whole row keeps the gaps between commands true.
    if (timed && clock_offset_ == 0) clock_offset_ = entry.enqueued - (queued != 0 ? queued : start);
    file_.add_span(track_, entry.name, entry.bytes == 0 ? "kernel" : "transfer",
                   timed ? start + clock_offset_ : entry.enqueued, timed ? end - start : 0,
                   entry.bytes == 0 ? "" : cat({R"("bytes":)", entry.bytes}));
  }

  TraceFile& file_;
  unsigned track_;
  std::mutex mutex_;
  std::uint64_t clock_offset_ = 0;  // modulo 2^64
  size_t added_ = 0, written_ = 0;
  Entry entries_[capacity];
};

}  // namespace cleat::detail
